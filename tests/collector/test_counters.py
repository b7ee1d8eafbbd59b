"""Counters and samples. The fake gives each counter as a multiple of its kernel's blocks."""

import os
import pty
import subprocess
import unittest

from support.fakes import SANITIZED, FakeCase, app
from support.harness import LIBRARY

ONE_PASS = "dram__bytes_read.sum"
THREE_PASSES = "dram__bytes_read.sum,lts__t_sectors.sum,lts__t_bytes.sum"
PER_BLOCK = {"dram__bytes_read.sum": 8, "lts__t_bytes.sum": 16, "lts__t_sectors.sum": 24}
STEP = "push:s launch:a:1 copy launch:b:2 threads:1 { launch:c:3 } pop"


class CounterCase(FakeCase):
    def measure(self, script, metrics, **options):
        """By variables, so that it also runs with a sanitised library."""
        env = {f"WARPSCOPE_{name.upper()}": value for name, value in options.items()}
        self.trace = self.injected(script, {"WARPSCOPE_METRICS": metrics, **env})
        return self.measured(self.trace)

    def measured(self, trace):
        """The blocks of each measured launch, once its values are seen to be its own."""
        rows = self.report(trace, "launch-metrics")
        expected = [PER_BLOCK[row["metric"]] * row["grid"][0] for row in rows]
        self.assertEqual([row["value"] for row in rows], expected)
        return [row["grid"][0] for row in rows if row["metric"] == ONE_PASS]


class KernelReplay(CounterCase):
    def test_each_of_several_threads_gets_its_own_values(self):
        for metrics in (ONE_PASS, THREE_PASSES):
            with self.subTest(metrics):
                grids = self.measure("threads:4 { repeat:60 { memset launch:k:# } }", metrics)
                self.assertEqual(sorted(grids), sorted([*range(1, 61)] * 4))
                self.assert_whole(self.trace, {"k": 240})

    def test_filters_choose_launches_and_only_those_lose_their_times(self):
        script = "repeat:5 { launch:_Z3addv:#:100 launch:other:9:100 }"
        for metrics in (ONE_PASS, THREE_PASSES):
            with self.subTest(metrics):
                grids = self.measure(
                    script, metrics, kernel=r"^add\(", launch_skip=1, launch_count=2
                )
                self.assertEqual(grids, [2, 3])
                self.assertEqual(
                    self.counts(self.trace, key="total_ns"), {"add": 300, "other": 500}
                )

    def test_cupti_12_which_wants_a_suffix_on_every_name_works_too(self):
        self.env |= {"FAKE_CUPTI_VERSION": "24", "FAKE_DRIVER_VERSION": "12060"}
        self.assertEqual(self.measure("launch:k:5", THREE_PASSES), [5])
        self.assertEqual(self.warnings(self.trace), "")

    def test_the_count_can_apply_to_each_kernel(self):
        script = "repeat:3 { launch:a:# launch:b:1# }"
        self.assertEqual(self.measure(script, ONE_PASS, launch_count=1, per_kernel=1), [1, 11])

    def test_a_filter_that_matches_nothing_is_reported(self):
        self.assertEqual(self.measure("launch", ONE_PASS, kernel="typo"), [])
        self.assertIn("none of 1 launches matches --kernel 'typo'", self.warnings(self.trace))

    def test_two_devices_and_a_reset(self):
        self.env["FAKE_DEVICES"] = "2"
        script = "launch:k:1 device:1 launch:k:2 device:0 launch:k:3 reset launch:k:4"
        self.assertEqual(sorted(self.measure(script, ONE_PASS)), [1, 2, 3, 4])

    def test_nccl_kernels_are_skipped_with_a_note(self):
        script = "launch:k:1 launch:ncclDevKernel:2 capture { launch:ncclDevKernel } "
        script += "graph graph launch:k:3"
        self.assertEqual(self.measure(script, ONE_PASS), [1, 3])
        self.assertIn("NCCL", self.warnings(self.trace))

    def test_a_failed_launch_does_not_shift_the_values(self):
        self.assertEqual(self.measure("launch:k:1 failed-launch:k:2 launch:k:3", ONE_PASS), [1, 3])

    def test_launch_values_need_no_counters(self):
        env = {"WARPSCOPE_METRICS": "launch__grid_size", "FAKE_FAIL": "cuptiRangeProfilerEnable:35"}
        rows = self.report(self.injected("launch:k:6 launch:k:8 launch:k:6", env), "metrics")
        self.assertEqual([(row["launches"], row["avg"]) for row in rows], [(2, 6), (1, 8)])

    def test_long_collection_shows_progress_on_a_terminal(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        env = self.env | {"LD_PRELOAD": str(LIBRARY), "WARPSCOPE_METRICS": THREE_PASSES}
        script = app("launch launch sleep:3700")
        subprocess.run(script, env=env, cwd=self.folder, stderr=terminal, check=True)
        os.close(terminal)
        self.assertIn(b"measured 2 launches of 3 passes", os.read(screen, 4096))

    def test_denied_or_busy_counters_get_one_message_and_tracing_goes_on(self):
        causes = {
            "CAP_SYS_ADMIN": {"FAKE_FAIL": "cuptiProfilerInitialize:35"},
            "dcgmi profile --pause": {"FAKE_FAIL": "cuptiRangeProfilerStart:26"},
            "MIG": {"FAKE_FAIL": "cuptiRangeProfilerEnable:43"},
            "MPS": {"FAKE_MPS": 1},
        }
        for cure, env in causes.items():
            for source in ({"WARPSCOPE_METRICS": ONE_PASS}, {"WARPSCOPE_GPU_METRICS": 1}):
                if "Range" in str(env) and "WARPSCOPE_METRICS" not in source:
                    continue
                with self.subTest(cure=cure, source=source):
                    trace = self.injected("repeat:3 { launch }", env | source)
                    self.assertEqual(self.counts(trace, key="total_ns"), {"k": 3000})
                    self.assertEqual(self.ran.stderr.count("\n"), 1, self.ran.stderr)
                    self.assertIn(cure, self.ran.stderr)


class UnlikeVersions(CounterCase):
    """Some pairs of CUPTI and driver see a kernel only in a range of its own."""

    def setUp(self):
        super().setUp()
        self.env["FAKE_CUPTI_VERSION"] = "130200"

    def test_another_threads_memset_never_meets_a_kernels_own_range(self):
        self.env["FAKE_SLOW_MEMSET"] = "1"
        script = "threads:3 { repeat:12 { memset:64 memset:64 launch:k:1 } }"
        for mode in ("kernel", "loop", "application"):
            with self.subTest(mode):
                trace = self.trace_of(script, "--metrics", ONE_PASS, "--replay", mode)
                self.assertEqual(self.counts(trace), {"k": 36})
                self.assertTrue(self.measured(trace))

    def test_kernel_replay_measures_each_and_says_that_durations_are_padded(self):
        script = "threads:2 { repeat:3 { launch:k:# failed-launch:k:9 } }"
        for version in ("130200", "24"):
            for metrics in (ONE_PASS, THREE_PASSES):
                with self.subTest(version=version, metrics=metrics):
                    self.env["FAKE_CUPTI_VERSION"] = version
                    self.assertEqual(sorted(self.measure(script, metrics)), [1, 1, 2, 2, 3, 3])
                    self.assertIn("cannot see kernels through", self.warnings(self.trace))
                    self.assertEqual(self.counts(self.trace), {"k": 6})

    def test_a_replayed_kernel_has_its_effect_once(self):
        self.assertEqual(self.measure("bump:device:2 say-word:device", THREE_PASSES), [2])
        self.assertEqual(self.ran.stdout, "1\n")

    def test_step_replay_measures_each(self):
        self.assertEqual(self.measure(f"repeat:4 {{ {STEP} }}", THREE_PASSES, step="s"), [1, 2, 3])

    @unittest.skipIf(SANITIZED, "the command line is not sanitised, and cannot load these fakes")
    def test_application_replay_measures_each(self):
        trace = self.trace_of(STEP, "--metrics", THREE_PASSES, "--replay", "application")
        self.assertEqual(self.measured(trace), [1, 2, 3])

    def test_a_driver_of_the_same_version_needs_none_of_that(self):
        self.env["FAKE_DRIVER_VERSION"] = "13020"
        self.assertEqual(self.measure("launch:k:5", THREE_PASSES), [5])
        self.assertEqual(self.warnings(self.trace), "")


class StepReplay(CounterCase):
    def test_each_repeat_supplies_a_pass_and_later_ones_run_undisturbed(self):
        self.assertEqual(self.measure(f"repeat:6 {{ {STEP} }}", THREE_PASSES, step="s"), [1, 2, 3])
        self.assert_whole(self.trace, {"a": 6, "b": 6, "c": 6})
        self.assertEqual(self.counts(self.trace, key="total_ns")["a"], (6 - 3) * 1000)

    def test_filters_apply_within_the_step(self):
        self.assertEqual(
            self.measure(f"repeat:4 {{ {STEP} }}", THREE_PASSES, step="s", kernel="b"), [2]
        )

    def test_an_odd_first_repeat_is_passed_over(self):
        script = f"push:s launch:tuning:9 pop repeat:4 {{ {STEP} }}"
        self.assertEqual(self.measure(script, THREE_PASSES, step="s"), [1, 2, 3])

    def test_too_few_repeats_are_reported(self):
        self.assertEqual(self.measure(f"repeat:3 {{ {STEP} }}", THREE_PASSES, step="s"), [])
        self.assertIn("ran 3 times, too few: these metrics need 4", self.warnings(self.trace))

    def test_unlike_repeats_are_reported_and_not_mixed(self):
        self.assertEqual(
            self.measure("repeat:20 { push:s launch:k:# pop }", THREE_PASSES, step="s"), []
        )
        self.assertIn(
            "launch 1 was (11,1,1)x(256,1,1) k instead of (10,1,1)", self.warnings(self.trace)
        )

    def test_a_step_that_never_runs_is_reported(self):
        self.measure("launch", ONE_PASS, step="typo")
        self.assertIn("no range or scope named 'typo'", self.warnings(self.trace))

    def test_nccl_kernels_and_untouched_graphs_in_a_step_are_skipped(self):
        script = "capture { launch node:3 } repeat:4 { push:s launch:a:5 launch:ncclDevKernel "
        script += "graph launch:b:6 pop }"
        self.assertEqual(self.measure(script, THREE_PASSES, step="s"), [5, 6])


@unittest.skipIf(SANITIZED, "the command line is not sanitised, and cannot load these fakes")
class SeveralRuns(CounterCase):
    def test_application_replay_runs_the_program_once_for_each_pass(self):
        for options, grids in (([], [1, 2, 3]), (["--kernel", "a|c"], [1, 3])):
            with self.subTest(options):
                options += ["--metrics", THREE_PASSES, "--replay", "application"]
                trace = self.trace_of(STEP + " say:ran", *options)
                self.assertEqual((self.measured(trace), self.ran.stdout), (grids, "ran\n" * 3))
                self.assertEqual(self.counts(trace), {"a": 1, "b": 1, "c": 1})

    def test_application_replay_keeps_processes_apart(self):
        options = ["--metrics", THREE_PASSES, "--replay", "application"]
        trace = self.trace_of("repeat:2 { fork { launch:k:# } wait }", *options)
        self.assertEqual(self.measured(trace), [1, 2])

    def test_unlike_runs_are_reported_and_not_mixed(self):
        options = ["--metrics", THREE_PASSES, "--replay", "application"]
        trace = self.trace_of("if-exists:ran { launch:extra } launch touch:ran", *options)
        self.assertEqual(self.measured(trace), [])
        self.assertIn("run 2 of the program differed", self.warnings(trace))

    def test_top_measures_warm_launches_of_the_slowest_kernels_and_keeps_all_times(self):
        script = "repeat:8 { launch:slow:#:9000 launch:quick:50:10 } launch:once:70:20000"
        trace = self.trace_of(script, "--metrics", THREE_PASSES, "--top", 2, "--launch-count", 3)
        self.assertEqual(self.measured(trace), [3, 4, 5, 70])
        self.assert_whole(trace, {"slow": 8, "quick": 8, "once": 1})
        self.assertEqual(self.counts(trace, key="total_ns")["slow"], 8 * 9000)

    def test_top_measures_the_shapes_that_hold_nine_tenths_of_a_kernels_time(self):
        script = "repeat:8 { launch:k:1:1e4 launch:k:2:70e4 launch:k:3:25e4 launch:k:4:4e4 sync }"
        trace = self.trace_of(script, "--metrics", THREE_PASSES, "--top", "1")
        self.assertEqual(self.measured(trace), [2, 3] * 3)
        self.assert_whole(trace, {"k": 32})

    def test_top_does_not_join_launches_that_differ(self):
        script = "if-exists:ran { launch:k:2 exit } launch:k:1 touch:ran"
        trace = self.trace_of(script, "--metrics", ONE_PASS, "--top", "1")
        self.assertEqual(self.measured(trace), [])
        self.assertIn("two runs differed", self.warnings(trace))


class Sampling(FakeCase):
    def test_each_kernel_gets_its_share_of_the_samples(self):
        env = {"WARPSCOPE_GPU_METRICS_INTERVAL": "1ms"}
        trace = self.injected("launch:a:1:100e6 sync sleep:50 launch:b:1:50e6", env)
        rows = {row["kernel"]: row["dram_bytes"] for row in self.report(trace, "sampled")}
        # The fake reads a byte and writes three each nanosecond. The two end samples are estimates.
        self.assertAlmostEqual(rows["a"], 4 * 100e6, delta=4e6)
        self.assertAlmostEqual(rows["b"], 4 * 50e6, delta=4e6)

    def test_an_overflow_is_reported_and_sampling_goes_on(self):
        # At the default interval, a sanitised build on a busy machine loses further samples.
        env = {"WARPSCOPE_GPU_METRICS_INTERVAL": "500us", "FAKE_PM_OVERFLOW": 1}
        trace = self.injected("launch:first sleep:2000 launch:later:1:20e6", env)
        self.assertIn("gaps", self.warnings(trace))
        later = next(row for row in self.report(trace, "sampled") if row["kernel"] == "later")
        self.assertAlmostEqual(later["dram_bytes"], 4 * 20e6, delta=2e6)

    def test_source_samples_are_counted_once_at_their_line(self):
        (row,) = self.report(
            self.injected("launch:k:1:5e6 reset launch:k:1:2e6", {"WARPSCOPE_SOURCE": 1}), "lines"
        )
        self.assertEqual((row["file"], row["line"], row["samples"]), ("/src/fake.cu", 42, 7000))

    def test_without_line_information_offsets_are_given(self):
        env = {"WARPSCOPE_SOURCE": 1, "FAKE_FAIL": "cuptiGetSassToSourceCorrelation"}
        text = self.warpscope(
            "stats", self.injected("launch:k:1:5e6", env), "--report", "lines"
        ).stdout
        self.assertRegex(text, r"(?s)0x0*40.*-lineinfo")

    def test_page_faults_and_migrations_are_recorded_and_advised_on(self):
        # CUPTI's kinds: 1 HtoD, 2 DtoH, 3 CPU fault (its value is an address), 4 GPU faults.
        moves = "unified:3:123456 unified:4:30 unified:1:4096:2 unified:2:512:2"
        script = f"launch:k:1:100e6 repeat:50 {{ {moves} sleep:2 }} sync"
        trace = self.injected(script, {"WARPSCOPE_UNIFIED_MEMORY": 1})
        rows = self.report(trace, "unified-memory")
        self.assertEqual(
            {row["name"]: row["faults"] or row["bytes"] for row in rows},
            {"CPU faults": 50, "GPU faults": 50 * 30, "HtoD": 50 * 4096, "DtoH": 50 * 512},
        )
        self.assertIn("page-faults", [f["rule"] for f in self.json("advise", trace)["findings"]])

    def test_a_throttled_and_shared_gpu_is_reported(self):
        script = "repeat:10 { launch:k:100000:100e6 } sync"
        trace = self.trace_of(script, env={"FAKE_THROTTLE": 0x40, "FAKE_OTHER_PROCESSES": 2})
        self.assertRegex(self.ran.stderr, r"(?s)throttled.*shared with 2|shared with 2.*throttled")
        self.assertIn("throttled", [f["rule"] for f in self.json("advise", trace)["findings"]])
        (row,) = self.report(trace, "conditions")
        self.assertEqual((row["temperature_max_c"], row["sm_clock_med_mhz"]), (61, 1500))
