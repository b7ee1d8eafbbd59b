"""The page's tables for a span, a step or a range, against `stats`."""

import html
import json
import sys
from pathlib import Path

from export.browser import SHIFT
from export.page_case import STEPS, TRANSPOSE, TWO_RANKS, PageCase, markdown_tables
from export.samples import US
from support.fakes import FakeCase
from support.harness import FIXTURES

TOTALS = ["kernels", "transfers", "api", "gaps"]
RANGES = ["ranges", "range-kernels"]
OWNERS = ["code", "operators", "modules"]
READINGS = ["memory", "conditions"]
PAUSES = Path(__file__).parents[1] / "host" / "programs" / "pauses.py"


class Spans(PageCase):
    def show(self, from_ns, to_ns):
        self.go(f"location.hash = '{from_ns}-{to_ns}'")

    def test_it_opens_on_the_typical_step_of_a_real_loop(self):
        self.open(STEPS)
        steady = [step for step in self.report(STEPS, "steps") if not step["warm_up"]]
        typical = sorted(steady, key=lambda step: step["duration_ns"])[(len(steady) - 1) // 2]
        start, ns = typical["start_ns"], typical["duration_ns"]
        self.assertEqual(self.setting("span"), f"{start}-{start + ns}")
        self.assertIn(f"Step {typical['step']} (typical)", self.tiles())
        self.assertEqual(self.tiles()["GPU busy"], f"{100 * typical['busy_ns'] / ns:.1f}%")
        tables = self.check_against_stats(TOTALS + RANGES)
        self.assertEqual(sum(int(row["Calls"]) for row in tables["kernels"]), typical["kernels"])

    def test_the_totals_follow_a_zoom_where_the_page_is_embedded_as_in_a_notebook(self):
        self.open(STEPS)
        notebook = self.folder / "notebook.html"
        page = html.escape(self.page.read_text())
        notebook.write_text(f'<iframe width=1300 height=900 srcdoc="{page}"></iframe>')
        self.browser.navigate(notebook.as_uri())
        inner = "document.querySelector('iframe')?.contentDocument"
        self.browser.wait_until(f"{inner}?.body?.dataset.state === 'ready'")
        tiles = f"{inner}.querySelector('#tiles').textContent"
        self.browser.wait_until(f"{tiles}.includes('(typical)')")
        self.browser.evaluate(
            f"{inner}.querySelector('#tracks').dispatchEvent("
            "new WheelEvent('wheel', {deltaY: -600, clientX: 600, bubbles: true}))"
        )
        self.browser.wait_until(f"!{tiles}.includes('(typical)')")

    def test_gaps_in_a_real_graph_have_the_lines_that_stats_gives_them(self):
        trace = FIXTURES / "programs" / "graph-decode.wstrace"
        self.open(trace)
        steps = self.report(trace, "steps")
        self.show(steps[60]["start_ns"] + 1000, steps[70]["start_ns"])
        lines = {row["Line"]: row for row in self.check_against_stats(["gaps", "code"])["code"]}
        self.assertEqual(lines["llm.py:32"]["GPU idle"], "0 ns")

    def test_the_typical_step_is_none_that_measuring_held_up(self):
        trace = FIXTURES / "programs" / "sgemm-lines.wstrace"
        self.open(trace)
        start, end = map(int, self.setting("span").split("-"))
        lengths = {step["start_ns"]: step["duration_ns"] for step in self.report(trace, "steps")}
        self.assertEqual(end - start, lengths[start])

    def test_a_click_on_the_strip_picks_a_step_and_keys_lead_to_its_neighbours(self):
        self.open(STEPS)
        steps, strip = self.report(STEPS, "steps"), self.browser.box("#steps")
        self.browser.click(strip["left"] + strip["width"] * 5.5 / len(steps), strip["top"] + 10)
        for keys, number in ([], 5), (["ArrowRight", "]"], 7), (["["], 6), (["Home", "["], 0):
            self.browser.keys(*keys)
            self.assertEqual(int(self.setting("span").split("-")[0]), steps[number]["start_ns"])
        self.assertIn("Step 0 (warm-up)", self.tiles())
        self.browser.press_button("Steps")
        self.assertEqual(self.text("#coverage"), "Every step of the run.")
        self.browser.press_button("12")
        self.assertIn("Step 12", self.tiles())

    def test_steps_in_a_window_keep_their_numbers(self):
        steps = self.report(STEPS, "steps")
        self.open(STEPS, options=("--from", f"{steps[5]['start_ns'] - 1000}ns"))
        self.browser.press_button("Steps")
        self.browser.press_button("12")
        self.assertEqual(int(self.setting("span").split("-")[0]), steps[12]["start_ns"])
        self.assertRegex(" ".join(self.tiles()), r"Step 12\b")

    def test_any_span_of_two_real_ranks_on_one_gpu(self):
        self.open(TWO_RANKS)
        self.check_against_stats([*TOTALS, "ranks"])
        (gpu,) = self.report(TWO_RANKS, "busy")
        first, last = gpu["start_ns"], gpu["start_ns"] + gpu["span_ns"]
        for span in (1, first + gpu["span_ns"] // 3), (last - 77_777_777, last + 10**9):
            self.show(*span)
            self.check_against_stats([*TOTALS, *READINGS, "ranks"])

    def test_a_drag_and_a_click_on_a_range_choose_the_span(self):
        self.open("steps", window_us=(2000, 6000))
        y, quarter = self.browser.box("#tracks")["top"] + 100, self.x_at(0.25) - self.x_at(0)
        self.browser.drag(self.x_at(0.3), y, 2 * quarter, SHIFT)
        tables = self.check_against_stats(TOTALS + RANGES)
        self.assertEqual([row["Calls"] for row in tables["kernels"]], ["2", "2"])
        self.browser.click(*self.hover_until("step", share=0.7))
        self.assertEqual(self.tiles()["Range step"], "900.0 us")
        self.assertEqual(self.setting("span"), f"{4000 * US}-{4900 * US}")
        self.check_against_stats(TOTALS + RANGES)
        self.browser.press_button("Cover the whole run")
        self.assertEqual(self.text("#coverage"), "The whole run.")
        self.assertIn("24 launches", self.text("#tiles"))

    def test_overlap_untimed_work_pauses_batches_and_hosts(self):
        self.open("steps", "other-host", window_us=(10_200, 21_400))
        self.check_against_stats([*TOTALS, *RANGES, "ranks"])
        self.open("paused", window_us=(250, 9700))
        self.check_against_stats(["kernels", "transfers", "gaps"])

    def test_metrics_and_sections_of_real_launches_with_and_without_counters(self):
        self.open(TRANSPOSE)
        launches = self.report(TRANSPOSE, "gpu-trace")
        measured = [row["start_ns"] for row in launches if row["disturbed"] and row["grid"]]
        for from_ns, note in (measured[1], "with counters"), (measured[-1] + 1, "without counters"):
            self.show(from_ns, launches[-1]["start_ns"])
            self.check_against_stats([*TOTALS, "metrics"])
            window = "--from", f"{from_ns}ns", "--until", f"{launches[-1]['start_ns']}ns"
            options = "--report", "sections", "--format", "markdown", "--full-names", *window
            (rows,) = markdown_tables(self.warpscope("stats", TRANSPOSE, *options).stdout)
            self.browser.press_button("Kernel sections")
            self.assertIn(note, self.text(".chooser span"))
            self.assertEqual(len(self.browser.texts("option")), len({r["Kernel"] for r in rows}))
            kernel = self.browser.evaluate("document.querySelector('select').title")
            values = self.browser.texts("#report td:last-child")
            self.assertEqual(
                list(zip(self.column(1), values, strict=True)),
                [(row["Metric"], row["Avg"]) for row in rows if row["Kernel"] == kernel],
            )

    def test_lines_operators_modules_and_sampled_states(self):
        self.open("training")
        tables = self.check_against_stats(TOTALS + RANGES + OWNERS)
        product = tables["operators"][0]
        self.assertEqual(
            [product[heading] for heading in ("Operator", "Calls", "GPU time", "Backward")],
            ["aten::mm", "4", "2.40 ms", "1.40 ms"],
        )
        self.assertEqual(tables["modules"][0]["GPU time"], "2.60 ms")
        for span in (11_500, 14_500), (24_900, 97_100), (5000, 127_000):
            self.show(*(us * US for us in span))
            self.check_against_stats(["gaps", "transfers", "unified-memory", *READINGS, *OWNERS])

    def test_an_exported_window_and_a_filter_narrow_the_span(self):
        self.open("training", window_us=(0, 60_000), options=("--from", "24.4ms"))
        self.check_against_stats(TOTALS + OWNERS)
        self.assertIn("--from 24400000ns", self.text("#coverage"))
        self.open("training", window_us=(0, 60_000), options=("--kernel", "gemm"))
        self.check_against_stats(["kernels", "operators"], "--kernel", "gemm")
        self.browser.press_button("Idle time")
        self.assertIn("not the chosen span", self.text("#coverage"))

    def test_a_page_with_merged_events_says_that_it_cannot_follow(self):
        self.open("steps", window_us=(2000, 6000), options=("--max-events", "50"))
        self.browser.press_button("Kernels")
        self.assertIn("24 launches", self.text("#tiles"))
        self.assertEqual(
            self.text("#coverage"),
            "The whole run, not the chosen span. "
            "warpscope stats --report kernels --from 2000000ns --until 6000000ns",
        )

    def test_a_click_on_an_idle_stretch_gives_its_causes_and_their_lines(self):
        self.open("training", window_us=(30_000, 36_000))
        self.browser.click(*self.hover_until("GPU busy", share=0.3))
        self.assertEqual(self.text("#details h3"), "The GPU was idle")
        # From the end of the second step's update, at 28,331 us, to the copy at 34,030 us.
        details = self.pairs("#details")
        self.assertEqual((details["start"], details["duration"]), ("28.331000 ms", "5.70 ms"))
        self.assertEqual(self.browser.texts(".causes dt")[0], "sleeping, in input")
        self.assertEqual(self.browser.texts(".causes code")[0], "data.py:5")
        frames = self.browser.texts("#details > .frames li")
        self.assertEqual(frames, ["load (data.py:5)", "main (train.py:29)"])
        self.browser.click(*self.hover_until("GPU busy", share=0.75))
        self.assertEqual(self.text("#details"), "")


class RecordedThreads(FakeCase, PageCase):
    def test_idle_time_from_samples_of_a_real_thread(self):
        self.open(self.record(sys.executable, PAUSES, "lock"))
        tables = self.check_against_stats(["gaps", "code"])
        self.assertIn("pauses.py:", json.dumps(tables["code"]))
