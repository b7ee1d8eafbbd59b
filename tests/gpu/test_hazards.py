"""Counters neither change a program's results nor deadlock it. Each program checks its own."""

import os
import unittest

from gpu.places import PROGRAMS, script
from support.harness import NO_AUTOMATIC_RANGES, GpuCase

HAZARDS = PROGRAMS / "hazards"
LATE = PROGRAMS / "late"
REQUESTS = "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum"
# It takes eight passes.
THROUGHPUT = "sm__throughput.avg.pct_of_peak_sustained_elapsed"
MANY_PASSES = f"{REQUESTS},{THROUGHPUT}"
WARPS_PER_BLOCK = 8


class HazardCase(GpuCase):
    def values(self, trace, metric):
        """That metric for each launch that has it, by kernel."""
        found = {}
        for row in self.report(trace, "launch-metrics"):
            if row["metric"] == metric and row["value"] is not None:
                name = row["kernel"].replace("(anonymous namespace)::", "").removeprefix("void ")
                found.setdefault(name.split("(")[0], []).append(row["value"])
        return found


class Results(HazardCase):
    def test_a_loaders_writes_survive_and_every_kind_of_memory_is_put_back(self):
        trace = self.record("--metrics", MANY_PASSES, HAZARDS, "loader")
        self.assertNotIn("one pass", self.warnings(trace))
        requests = self.values(trace, REQUESTS)
        for number, blocks in {1: 1, 2: 2, 3: 3, 4: 4, 5: 3}.items():
            self.assertEqual(requests[f"bump<{number}>"], [WARPS_PER_BLOCK * blocks])
        self.assertEqual(len(self.values(trace, THROUGHPUT)), 7)
        self.assertEqual([row["calls"] for row in self.report(trace, "kernels")], [1] * 7)
        self.assertEqual(self.info(trace)["dropped"], 0)
        bare = self.record(HAZARDS, "loader")
        for key in ("allocations", "peak_bytes"):
            self.assertEqual(*[[r[key] for r in self.report(t, "memory")] for t in (trace, bare)])

    def test_effects_outside_device_memory_happen_once(self):
        for options in ([], ["--kernel", "."]):
            with self.subTest(options):
                trace = self.record("--metrics", MANY_PASSES, *options, HAZARDS, "outside-effects")
                self.assertEqual(self.ran.stdout, "said\n")
                self.assertEqual(list(self.values(trace, THROUGHPUT)), ["bump<1>"])
                self.assertIn("bump_hidden has only the counters of one pass", self.warnings(trace))

    def test_other_threads_keep_their_results_where_measuring_pauses_or_ends(self):
        for options in (
            f"--metrics {MANY_PASSES} --capture api",
            f"--metrics {REQUESTS} --capture api",
            f"--metrics {MANY_PASSES} --duration 2s",
        ):
            with self.subTest(options):
                trace = self.record(*options.split(), HAZARDS, "interrupted")
                self.assertEqual(set(self.values(trace, REQUESTS)["bump<1>"]), {WARPS_PER_BLOCK})
                self.assertNotIn("CUPTI measured", self.warnings(trace))

    def test_other_threads_stay_out_of_the_counters_at_exit(self):
        options = ["--metrics", REQUESTS, "--kernel", "bump<1>"]
        trace = self.record(*options, HAZARDS, "leave-threads-launching")
        self.assertIn("other threads went on", " ".join(self.ran.stderr.split()))
        self.assertEqual(set(self.values(trace, REQUESTS)["bump<1>"]), {WARPS_PER_BLOCK})
        self.assertNotIn("CUPTI measured", self.warnings(trace))

    def test_a_pinning_data_loader_gets_right_batches_and_counters(self):
        trace = self.record(
            "--set", "basic", "--launch-count", 12, *script(self, "loader.py", "torch")
        )
        self.assertEqual(self.ran.stdout, "0\n")
        self.assertEqual(sum(map(len, self.values(trace, THROUGHPUT).values())), 12)
        self.assertEqual(self.warnings(trace), "")

    def test_measure_does_not_undo_a_loaders_writes(self):
        said = self.execute(LATE, "measure-beside-loader").stdout.splitlines()
        requests, throughput = (line for line in said if NO_AUTOMATIC_RANGES not in line)
        self.assertEqual(float(requests), 1)
        self.assertGreater(float(throughput), 0)
        said = self.execute(LATE, "measure-once-beside-loader").stdout
        self.assertIn("only the counters of one pass", said)


class FullMemory(HazardCase):
    def test_with_no_room_to_save_memory_there_is_a_result_or_the_reason(self):
        trace = self.record("--metrics", MANY_PASSES, HAZARDS, "crowded", 600)
        if not self.values(trace, THROUGHPUT):
            self.assertIn("no room to save", self.warnings(trace))

    @unittest.skipUnless(os.environ.get("TEST_LONG"), "it pins tens of GiB; set TEST_LONG=1")
    def test_memory_that_does_not_fit_twice_is_saved_on_the_host_with_progress(self):
        (gpu,) = self.info(self.record(HAZARDS, "loader"))["processes"][0]["devices"]
        # About 16 GiB of what is in use then has no room on the GPU, whatever its size.
        spare_mib = (gpu["memory_bytes"] >> 21) - 8 * 1024
        trace = self.record("--metrics", MANY_PASSES, HAZARDS, "crowded", spare_mib)
        print(self.ran.stderr[:600])
        self.assertEqual(len(self.values(trace, THROUGHPUT)["bump<1>"]), 2)
        self.assertRegex(self.ran.stderr, "warpscope: (collecting counters|measured)")

    def test_a_session_on_a_full_gpu_names_the_cause(self):
        self.assertIn("MiB is free", self.execute(LATE, "with-full-memory").stdout)


class Waiting(HazardCase):
    def assert_only_the_free_kernels_are_measured(self, trace):
        expected = {"bump<1>": [WARPS_PER_BLOCK], "bump<3>": [3 * WARPS_PER_BLOCK]}
        self.assertEqual(self.values(trace, REQUESTS), expected)
        self.assertIn("not measured", self.warnings(trace))

    def test_kernel_replay_lets_waiting_work_through(self):
        for way, metrics in (("host", REQUESTS), ("stream", MANY_PASSES), ("value", REQUESTS)):
            with self.subTest(way):
                trace = self.record("--metrics", metrics, HAZARDS, "waiting", way)
                self.assert_only_the_free_kernels_are_measured(trace)

    def test_step_replay_lets_waiting_work_through(self):
        for way in ("host", "stream", "value"):
            with self.subTest(way):
                options = ["--metrics", REQUESTS, "--step", "step"]
                trace = self.record(*options, HAZARDS, "waiting", way, 4)
                self.assert_only_the_free_kernels_are_measured(trace)

    def test_application_replay_lets_waiting_work_through(self):
        options = ["--metrics", REQUESTS, "--replay", "application"]
        trace = self.record(*options, "--kernel", "bump", HAZARDS, "waiting", "host")
        self.assert_only_the_free_kernels_are_measured(trace)
        trace = self.record(*options, HAZARDS, "waiting", "host")
        if self.lacks_automatic_ranges(trace):
            self.assert_only_the_free_kernels_are_measured(trace)
        else:
            self.assertEqual(list(self.values(trace, REQUESTS)), ["bump<1>"])

    def test_measure_lets_a_harness_through(self):
        self.assertEqual(self.execute(LATE, "measure-in-harness").stdout.split(), ["-1", "-1", "1"])

    def test_source_sampling_does_not_wait_for_a_waiting_kernel(self):
        self.record("--source", HAZARDS, "waiting", "host", 4)

    def test_a_blocked_launch_is_named_with_the_flag_that_frees_it(self):
        self.record("--metrics", REQUESTS, HAZARDS, "waiting-on-device")
        self.assertIn("--exclude-kernel 'await_flag'", self.ran.stderr)
        self.record(
            "--metrics", REQUESTS, "--exclude-kernel", "await_flag", HAZARDS, "waiting-on-device"
        )
        self.assertEqual(self.ran.stdout, "1\n")

    def test_a_session_does_not_wait_for_a_waiting_kernel(self):
        self.execute(LATE, "behind-waiting-kernel")
        trace = self.folder / "late.wstrace"
        self.assertEqual(self.by_name(trace, "kernels")["tick"]["calls"], 10)
        self.assertIn("GPU was busy", self.warnings(trace))


class LateSessions(HazardCase):
    def test_the_first_does_not_break_a_capture_that_is_under_way(self):
        self.execute(LATE, "during-capture")
        self.assertEqual(self.by_name(self.folder / "late.wstrace", "kernels")["tick"]["calls"], 2)

    def test_nor_does_one_with_counters_which_measures_the_graph_afterwards(self):
        self.execute(LATE, "during-capture", REQUESTS)
        self.assertEqual(self.values(self.folder / "late.wstrace", REQUESTS), {"tick": [0, 0]})

    def test_freeing_memory_that_was_imported_earlier_does_not_crash(self):
        self.execute(LATE, "after-import")
        (row,) = self.report(self.folder / "late.wstrace", "memory")
        self.assertEqual((row["allocations"], row["unfreed_bytes"]), (1, 0))
