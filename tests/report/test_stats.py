"""`warpscope stats` and `warpscope info`, as scripts and people meet them."""

import csv
import io
import json
import re
from pathlib import Path

from report.scripted import ScriptedCase, event, process, run
from support.harness import FIXTURES

EVERY_RECORD = FIXTURES / "version1.wstrace"
WORK = [
    event("range", "step", 0, 9000),
    event("call", "cudaLaunchKernel", 100, 50),
    event("kernel", "_Z5scalePfi", 1000, 1000),
    event("kernel", "_Z5scalePfi", 3000, 3000),
    event("kernel", "add", 8000, 1000),
]
PROMISED_KEYS = {
    "kernels": "name calls total_ns avg_ns med_ns min_ns max_ns stddev_ns",
    "api": "name calls total_ns avg_ns med_ns min_ns max_ns stddev_ns",
    "transfers": "name calls total_ns bytes",
    "ranges": "name calls total_ns kernels gpu_ns",
    "gpu-trace": "name start_ns duration_ns device stream correlation grid block",
    "metrics": "kernel metric unit launches min max avg",
    "sampled": "kernel launches dram_bytes sm_active_pct",
    "lines": "kernel file line samples top_stall",
}


def read_csv(text):
    return list(csv.DictReader(io.StringIO(text)))


class Stats(ScriptedCase):
    def report_names(self):
        listing = self.warpscope("stats", "--help").stdout.split("Reports:")[1]
        return [line.split()[0] for line in listing.strip().split("\n")]

    def test_json_and_csv_give_the_same_whole_numbers(self):
        trace = self.write(process(WORK))
        row = self.report(trace, "kernels")[0]
        expected = {"name": "scale(float*, int)", "calls": 2, "total_ns": 4000, "avg_ns": 2000}
        expected |= {"med_ns": 2000, "min_ns": 1000, "max_ns": 3000, "stddev_ns": 1414}
        self.assertEqual({key: row[key] for key in expected}, expected)
        text = self.warpscope("stats", trace, "--report", "kernels", "--format", "csv").stdout
        self.assertEqual(read_csv(text)[0], {key: str(value) for key, value in row.items()})

    def test_every_report_comes_in_every_format_whether_or_not_it_has_rows(self):
        names = self.report_names()
        self.assertLessEqual(set(PROMISED_KEYS), set(names))
        for trace in (EVERY_RECORD, self.write(run())):
            everything = ("stats", trace, "--report", ",".join(names))
            as_json = self.json(*everything)
            self.warpscope(*everything)
            self.warpscope(*everything, "--format", "markdown")
            tables = self.warpscope(*everything, "--format", "csv").stdout
            for name, table in zip(names, re.split(r"(?m)^# .*\n", tables)[1:], strict=True):
                with self.subTest(trace=trace.name, report=name):
                    self.assertEqual(len(read_csv(table)), len(as_json[name]))
                    keys = table.split("\n")[0].split(",")
                    self.assertEqual(len(keys), len(set(keys)))
                    self.assertLessEqual(set(PROMISED_KEYS.get(name, "").split()), set(keys))

    def test_released_csv_columns_keep_their_places(self):
        trace = FIXTURES / "metrics" / "triton_full.wstrace"
        for line in Path(__file__).with_name("version1_columns.txt").read_text().splitlines():
            name, header = line.split()
            with self.subTest(name):
                text = self.warpscope("stats", trace, "-r", name, "--format", "csv").stdout
                released = header.split(",")
                self.assertEqual(next(csv.reader(io.StringIO(text)))[: len(released)], released)

    def test_an_absent_shared_memory_configuration_has_a_note(self):
        for name, is_absent in ("triton_full", True), ("sgemm_full", False):
            trace = FIXTURES / "metrics" / f"{name}.wstrace"
            text = self.warpscope("stats", trace, "-r", "sections").stdout
            self.assertEqual("CUPTI does not report the shared memory" in text, is_absent)

    def test_hostile_names_stay_text(self):
        names = ['say "hi", twice', "two\nlines", "\x1b[2Jwipe", "=1+1", "x" * 65536, "ядро"]
        events = [event("range", name, i, 100 - i) for i, name in enumerate([*names, b"bad\xff"])]
        trace = self.write(process(events))
        self.assertEqual(
            [row["name"] for row in self.report(trace, "ranges")], [*names, "bad\\xff"]
        )

        rows = read_csv(self.warpscope("stats", trace, "-r", "ranges", "--format", "csv").stdout)
        defused = [*names[:2], "\\x1b[2Jwipe", "'=1+1", *names[4:], "bad\\xff"]
        self.assertEqual([row["name"] for row in rows], defused)

        lines = self.warpscope("stats", trace, "-r", "ranges").stdout.splitlines()
        self.assertEqual(len(lines), 2 + len(events))
        self.assertTrue(all(line.isprintable() and len(line) <= 100 for line in lines), lines)

    def test_loss_shows_in_every_format(self):
        trace = self.write(process(WORK, dropped=7))
        for options in ([], ["-r", "kernels"], ["-r", "gpu-trace", "--format", "markdown"]):
            self.assertIn("dropped 7 records", self.warpscope("stats", trace, *options).stdout)
        self.assertIn("dropped 7 records", self.json("stats", trace)["warnings"][0])
        done = self.warpscope("stats", trace, "-r", "kernels", "--format", "csv")
        self.assertIn("dropped 7 records", done.stderr)
        self.assertEqual(len(read_csv(done.stdout)), 2)

    def test_filters_and_the_limit_reach_the_rows(self):
        trace = self.write(process(WORK), process([event("kernel", "other", 5000, 1)], pid=200))

        def starts(*options):
            return [row["start_ns"] for row in self.report(trace, "gpu-trace", *options)]

        self.assertEqual(starts(), [1000, 3000, 5000, 8000])
        self.assertEqual(starts("--from", "3us", "--until", "8us"), [3000, 5000])
        self.assertEqual(starts("--kernel", r"^scale\(float"), [1000, 3000])
        self.assertEqual(starts("--process", "200"), [5000])
        self.assertEqual(starts("--device", "1,2"), [])
        limited = self.json("stats", trace, "-r", "gpu-trace,api", "--limit", 1)
        self.assertEqual((len(limited["gpu-trace"]), limited["truncated"]), (1, ["gpu-trace"]))

    def test_several_traces_add_up(self):
        traces = [self.write(process(WORK, pid=pid)) for pid in (100, 200)]
        reports = self.json("stats", *traces, "-r", "kernels,ranks")
        self.assertEqual([row["calls"] for row in reports["kernels"]], [4, 2])
        self.assertEqual(sorted(row["pid"] for row in reports["ranks"]), [100, 200])

    def test_the_summary_fits_the_width_it_is_given(self):
        name = "_Z4gemmI" + "".join(f"Li{i}E" for i in range(60)) + "Evv"
        trace = self.write(process([*WORK, event("kernel", name, 0, 10)]))
        for width in (60, 80, 132):
            text = self.warpscope("stats", trace, env={"COLUMNS": width}).stdout
            self.assertLessEqual(max(map(len, text.splitlines())), width, text)
            self.assertIn("gemm<0, 1", text)
        self.assertIn("58, 59>()", self.warpscope("stats", trace, "--full-names").stdout)

    def test_each_mistake_gets_one_message_that_names_it(self):
        trace = self.write(process(WORK))
        (self.folder / "notes.txt").write_text("not a trace")
        for arguments, words in (
            ([], "name a trace"),
            (["missing.wstrace"], "missing.wstrace"),
            (["notes.txt"], "notes.txt"),
            ([trace, "--report", "kernel"], "the reports are kernels, "),
            ([trace, "--format", "xml"], "table, csv, json"),
            ([trace, "--kernel", "a("], "--kernel"),
            ([trace, "--limit", "few"], "--limit"),
            ([trace, "--from", "2", "--until", "1"], "--until must be later"),
        ):
            with self.subTest(arguments):
                done = self.warpscope("stats", *arguments, status=2)
                self.assertEqual((done.stdout, done.stderr.count("\n")), ("", 1))
                self.assertIn(words, done.stderr)

    def test_a_million_range_names_each_get_a_row(self):
        count = 1_000_000
        trace = self.write(process(event("range", f"step {i}", i, i + 1) for i in range(count)))
        text = self.warpscope("stats", trace, timeout=400).stdout
        self.assertIn(f"step {count - 1}\n", text)
        self.assertIn(f"and {count - 8:,} more rows", text)


class Info(ScriptedCase):
    def test_a_whole_trace_is_complete(self):
        info = self.info(self.write(run(3), process(WORK)))
        self.assertEqual([info[key] for key in ("complete", "records", "dropped")], [True, 5, 0])
        self.assertEqual(info["warnings"], [])
        self.assertEqual(info["counts"]["kernels"], 3)
        self.assertEqual(info["runs"][0]["exit_code"], 3)
        self.assertEqual(info["processes"][0]["devices"][0]["sm_count"], 132)

    def test_one_process_cut_short_makes_the_trace_incomplete(self):
        trace = self.write(process(WORK), process(WORK, pid=200, dropped=2, cut_short=True))
        info = self.info(trace)
        self.assertEqual((info["complete"], info["dropped"]), (False, 2))
        self.assertEqual(
            {p["pid"]: p["complete"] for p in info["processes"]}, {100: True, 200: False}
        )
        self.assertRegex(self.warpscope("info", trace).stdout, r"process 200 .* was cut short")

    def test_every_kind_of_metadata_makes_valid_json(self):
        text = self.warpscope("info", EVERY_RECORD, "--format", "json").stdout
        info = json.loads(text.encode())
        self.assertEqual(sum(info["counts"].values()), info["records"])
