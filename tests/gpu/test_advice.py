"""Each example's planted fault is the top finding, and its fixed twin draws none."""

from support.harness import BUILD, GpuCase

EXAMPLES = BUILD / "examples"


class AdviceTest(GpuCase):
    def linked(self, program):
        """A short path for the program, since kept traces become fixtures."""
        if not (self.folder / program).exists():
            (self.folder / program).symlink_to(EXAMPLES / program)
        return "./" + program

    def advise(self, name, options, program, variant):
        trace = self.record(*options, "--", self.linked(program), variant, timeout=60)
        self.keep(trace, name + ".wstrace")
        self.assertIn("correct", self.ran.stdout)
        advice = self.json("advise", trace)
        print(name, [(row["rule"], row["saving_ns"]) for row in advice["findings"]])
        for row in advice["findings"]:
            self.assertLessEqual(row["saving_ns"], row["involved_ns"], row)
        return advice

    def check(self, rule, program, kernel=None):
        """With a kernel, that kernel's counters are collected. Returns the fixed twin's advice."""
        options = ["--set", "detailed", "--kernel", kernel] if kernel else []
        slow, fast = (rule, rule + "-fixed") if program.endswith("_faults") else ("slow", "fast")
        before = self.advise(rule, options, program, slow)
        summary = self.ran.stderr
        after = self.advise(rule + "-fixed", options, program, fast)
        self.assertEqual([row["rule"] for row in before["findings"]][:1], [rule], before)
        self.assertIn("1. " + rule, summary)
        self.assertEqual(after["findings"], [])
        return after

    def test_sync_in_loop(self):
        self.check("sync-in-loop", "host_faults")

    def test_launch_bound(self):
        self.check("launch-bound", "host_faults")

    def test_alloc_in_loop(self):
        self.check("alloc-in-loop", "host_faults")

    def test_cold_start(self):
        self.check("cold-start", "host_faults")

    def test_failed_call(self):
        self.check("failed-call", "host_faults")

    def test_transfer_bound(self):
        self.check("transfer-bound", "copy_faults")

    def test_pageable_copy(self):
        self.check("pageable-copy", "copy_faults")

    def test_small_copies(self):
        self.check("small-copies", "copy_faults")

    def test_no_overlap(self):
        self.check("no-overlap", "copy_faults")

    def test_small_grid(self):
        self.check("small-grid", "kernel_faults")

    def test_tail_wave(self):
        self.check("tail-wave", "kernel_faults")

    def test_low_occupancy(self):
        self.check("low-occupancy", "matrix_add")

    def test_uncoalesced(self):
        fixed = self.check("uncoalesced", "memory_access", "weigh")
        self.assertEqual(fixed["verdicts"][0]["verdict"], "memory-bound", fixed)

    def test_bank_conflict(self):
        self.check("bank-conflict", "transpose", "transpose")

    def test_divergence(self):
        fixed = self.check("divergence", "divergence", "process")
        self.assertEqual(fixed["verdicts"][0]["verdict"], "compute-bound", fixed)

    def test_spill(self):
        self.check("spill", "spills", "digest")

    def test_barrier_stall(self):
        self.check("barrier-stall", "kernel_faults", "mirror_table")

    def test_latency_bound(self):
        self.check("latency-bound", "kernel_faults", "invert")

    def test_each_step_of_the_reduction_sums_correctly_and_the_last_is_fastest(self):
        steps = ["slow", "packed", "sequential", "fast"]
        trace = self.record("--set", "detailed", "--kernel", "sum_", EXAMPLES / "reduction", *steps)
        self.keep(trace, "reduction.wstrace")
        self.assertEqual(self.ran.stdout.count("correct"), len(steps))
        verdicts = self.json("advise", trace)["verdicts"]
        print([(row["kernel"], row["verdict"], row["roof_pct"]) for row in verdicts])
        self.assertIn("sum_unrolled", verdicts[-1]["kernel"])
        self.assertEqual(verdicts[-1]["verdict"], "memory-bound")
