"""Reports on traces of tests/diff_program/steps.cu that were recorded on an H200.

tests/gpu/test_reports.py keeps them. Only the folder in their command line was changed.
"""

from support.harness import FIXTURES, Case

STEPS = 40
LARGE = 320 << 20
SMALL = 64 << 10


def steps(name):
    return FIXTURES / "reports" / f"steps-{name}.wstrace"


def by_kernel(rows):
    return {row["kernel"].split("(")[0]: row for row in rows}


class Steps(Case):
    def test_the_parts_of_the_gaps_add_up_to_the_recording(self):
        for name in ("plain", "sampled", "sections"):
            with self.subTest(name):
                [process] = self.info(steps(name))["processes"]
                gaps = self.report(steps(name), "gaps")
                self.assertEqual(
                    sum(row["total_ns"] for row in gaps), process["end_ns"] - process["start_ns"]
                )
                self.assertEqual(
                    gaps[0]["total_ns"], self.report(steps(name), "busy")[0]["busy_ns"]
                )

    def test_each_step_has_its_launches(self):
        rows = by_kernel(self.report(steps("plain"), "range-kernels"))
        per_step = {name: row["calls_per_range"] for name, row in rows.items()}
        self.assertEqual(per_step, {"stream": 1, "grind": 1, "tick": 16})

    def test_memory_has_the_peak_and_the_buffer_that_was_never_freed(self):
        [device] = self.report(steps("plain"), "memory")
        self.assertEqual(
            (device["peak_bytes"], device["unfreed_bytes"]), (2 * LARGE + SMALL, SMALL)
        )

    def test_samples_give_the_streaming_kernel_its_bytes_and_its_neighbour_none(self):
        rows = by_kernel(self.report(steps("sampled"), "sampled"))
        self.assertAlmostEqual(rows["stream"]["dram_bytes"] / (2 * LARGE), 1, delta=0.01)
        self.assertLess(rows["grind"]["dram_bytes"], 0.001 * 2 * LARGE)
        self.assertEqual([name for name, row in rows.items() if row["blurred"]], ["tick"])

    def test_a_measured_launch_is_counted_but_not_timed(self):
        stream = self.by_name(steps("sections"), "kernels")["stream"]
        self.assertEqual((stream["calls"], stream["timed"]), (STEPS, STEPS - 1))
        rows = self.report(steps("sections"), "sections", "--kernel", "stream")
        [read] = [row for row in rows if row["metric"] == "dram__bytes_read.sum"]
        self.assertAlmostEqual(read["avg"] / LARGE, 1, delta=0.01)

    def test_the_time_that_measuring_took_is_no_regression(self):
        for name in ("sampled", "sections"):
            with self.subTest(name):
                self.warpscope("diff", steps("plain"), steps(name), "--fail-over", "5%")
