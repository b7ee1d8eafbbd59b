"""Reports on real traces of tests/diff_program/steps.cu, whose work is known."""

from support.harness import BUILD, SOURCE, GpuCase

PROGRAM = BUILD / "tests" / "programs" / "steps"
STEPS = 40
LARGE = 320 << 20
SMALL = 64 << 10
MS = 1_000_000


def by_kernel(rows, key="kernel"):
    return {row[key].split("(")[0]: row for row in rows}


class Reports(GpuCase):
    def trace(self, name, *options, think_ms=0):
        trace = self.record(*options, PROGRAM, 100_000, think_ms, timeout=30)
        print(self.ran.stderr)
        self.keep(trace, f"steps-{name}.wstrace")
        return trace

    def test_a_plain_trace_accounts_for_time_launches_and_memory(self):
        trace = self.trace("plain", think_ms=2)
        print(self.warpscope("stats", trace, "-r", "gaps,latency,memory,conditions").stdout)

        with self.subTest("gaps"):
            gaps = self.report(trace, "gaps")
            [process] = self.info(trace)["processes"]
            lifetime = process["end_ns"] - process["start_ns"]
            self.assertEqual(sum(row["total_ns"] for row in gaps), lifetime)
            think_ns = sum(row["total_ns"] for row in gaps if row["range"] == "think")
            self.assertGreaterEqual(think_ns, 0.99 * STEPS * 2 * MS)
            self.assertLessEqual(think_ns, self.by_name(trace, "ranges")["think"]["total_ns"])
            self.assertIn("start-up", [row["cause"] for row in gaps])

        with self.subTest("kernels in each range"):
            rows = by_kernel(self.report(trace, "range-kernels"))
            per_step = {name: row["calls_per_range"] for name, row in rows.items()}
            self.assertEqual(per_step, {"stream": 1, "grind": 1, "tick": 16})

        with self.subTest("latency"):
            rows = by_kernel(self.report(trace, "latency"), "name")
            self.assertEqual(rows["tick"]["calls"], STEPS * 16)
            # `grind` is launched just after `stream`, and waits for it.
            stream_ns = self.by_name(trace, "kernels")["stream"]["med_ns"]
            self.assertGreater(rows["grind"]["med_ns"], 0.8 * stream_ns)

        with self.subTest("memory"):
            [device] = [row for row in self.report(trace, "memory") if row["kind"] == "device"]
            self.assertEqual(device["peak_bytes"], 2 * LARGE + SMALL)
            self.assertEqual(device["unfreed_bytes"], SMALL)

    def test_samples_tell_a_streaming_kernel_from_the_computing_one_after_it(self):
        trace = self.trace("sampled", "--gpu-metrics")
        rows = by_kernel(self.report(trace, "sampled"))
        self.assertAlmostEqual(rows["stream"]["dram_bytes"] / (2 * LARGE), 1, delta=0.05)
        self.assertLess(rows["grind"]["dram_bytes"], 0.02 * 2 * LARGE)
        self.assertGreater(rows["grind"]["sm_active_pct"], 90)
        [step] = self.report(trace, "sampled-ranges")
        self.assertAlmostEqual(step["dram_bytes"] / (2 * LARGE), 1, delta=0.05)

    def test_the_summary_has_sections_and_leaves_measured_launches_out_of_times(self):
        options = ("--set", "quick", "--metrics", "inst_executed", "--launch-count", 2)
        trace = self.trace("sections", *options)
        self.assertIn("What limits each kernel", self.ran.stderr)
        sections = self.warpscope("stats", trace, "--report", "sections").stdout
        self.assertIn("Achieved Occupancy", sections)
        stream = self.by_name(trace, "kernels")["stream"]
        self.assertEqual(stream["calls"], STEPS)
        self.assertLess(stream["timed"], STEPS)
        self.assertLess(stream["max_ns"], 2 * stream["min_ns"])

    def test_the_hottest_line_of_the_computing_kernel_is_its_loop(self):
        source = SOURCE / "tests" / "diff_program" / "steps.cu"
        [loop] = [n for n, text in enumerate(source.read_text().split("\n"), 1) if "0.999F" in text]
        rows = self.report(self.trace("source", "--source"), "lines", "--kernel", "grind")
        self.assertEqual(rows[0]["line"], loop)
