"""Counters neither change what the program computes nor deadlock it."""

import unittest

from support.fakes import THREAD_SANITIZED, FakeCase, linked

FIRST = "dram__bytes_read.sum"
SECOND = "lts__t_bytes.sum"
TWO_PASSES = f"{FIRST},{SECOND}"


class HazardCase(FakeCase):
    def measure(self, script, metrics=TWO_PASSES, **options):
        """What the program says, and the values of each measured launch by its blocks."""
        env = {f"WARPSCOPE_{name.upper()}": value for name, value in options.items()}
        self.trace = self.injected(script, {"WARPSCOPE_METRICS": metrics, **env})
        values = {}
        for row in self.report(self.trace, "launch-metrics"):
            if row["value"] is not None:
                values.setdefault(row["grid"][0], []).append(row["value"])
        return self.ran.stdout.splitlines(), values


class Results(HazardCase):
    def test_a_loaders_writes_survive_and_each_kernel_has_its_effect_once(self):
        script = "beside-loader { repeat:3 { bump:device:# } } say-word:device"
        for free_mib in (80 << 10, 100):
            with self.subTest(free_mib=free_mib):
                self.env["FAKE_FREE_MIB"] = str(free_mib)
                said, values = self.measure(script)
                self.assertEqual(said, ["intact", "3"])
                self.assertEqual(values, {n: [8 * n, 16 * n] for n in (1, 2, 3)})
                self.assert_whole(self.trace, {"bump": 3})
                self.assertEqual(
                    sum(r["allocations"] for r in self.report(self.trace, "memory")), 2
                )

    def test_a_kernel_that_writes_pinned_memory_runs_once_and_has_one_pass(self):
        said, values = self.measure("beside-loader { bump:pinned:1:hidden } say-word:pinned")
        self.assertEqual((said, values), (["intact", "1"], {1: [8]}))
        self.assertIn("bump has only the counters of one pass", self.warnings(self.trace))

    @unittest.skipIf(THREAD_SANITIZED, "ThreadSanitizer has a thread of its own")
    def test_with_no_other_thread_that_kernel_has_every_pass(self):
        said, values = self.measure("bump:pinned:1:hidden say-word:pinned")
        self.assertEqual((said, values), (["1"], {1: [8, 16]}))

    def test_measure_does_not_undo_a_loaders_writes(self):
        script = f"launch beside-loader {{ measure:{SECOND}:once {{ bump:device }} }}"
        said = self.execute(*linked(script + " say-word:device")).stdout
        self.assertIn("only the counters of one pass", said)
        self.assertEqual(said.splitlines()[-2:], ["intact", "1"])


class Interruptions(HazardCase):
    """Other threads' launches wait their turn while measuring is told to pause."""

    PAUSES = "repeat:20 { profiler-start sleep:5 profiler-stop sleep:2 }"
    WAITS = "await:pinned set:pinned sync say-flag"

    def test_nothing_is_measured_once_a_capture_has_ended(self):
        self.env["FAKE_WAIT_MS"] = "2000"
        script = f"beside:3 {{ do {{ launch }} {self.PAUSES} }} {self.WAITS}"
        for metrics in (FIRST, TWO_PASSES):
            with self.subTest(metrics):
                said, values = self.measure(script, metrics, capture="api")
                self.assertEqual((said, list(values)), (["saw flag"], [1]))
                self.assertNotIn("CUPTI measured", self.warnings(self.trace))

    def test_a_stream_capture_lets_no_launch_into_another_ones_measurement(self):
        captures = "repeat:20 { sleep:5 capture { launch:node } }"
        _, values = self.measure(f"beside:3 {{ do {{ launch }} {captures} }}", FIRST)
        self.assertEqual(set(values[1]), {8})
        self.assertNotIn("CUPTI measured", self.warnings(self.trace))

    def test_no_graph_meets_the_profiler_where_it_starts_or_at_exit(self):
        self.env["FAKE_SLOW_MEMSET"] = "1"  # so that calls overlap
        graph = "capture { launch:node:11 }"
        forever = "detach { repeat:9999 { launch } } detach { repeat:9999 { graph } }"
        beside = graph + " beside { do { graph } beside:2 { do { launch } %s } }"
        for script, options in (
            (f"{graph} {forever} sleep:100 exit", []),
            (beside % "sleep:200", ["--delay", "100ms"]),
            (beside % self.PAUSES, ["--capture", "api", "--replay", "application"]),
        ):
            for attempt in range(3):
                with self.subTest(script, attempt=attempt):
                    trace = self.trace_of(script, "--metrics", FIRST, *options)
                    self.assertNotIn("CUPTI measured", self.warnings(trace))

    def test_instructions_are_counted_for_the_launches_that_are_stated(self):
        self.env["FAKE_SLOW_MEMSET"] = "1"
        launches = "detach { repeat:9999 { launch:a:3 } } " * 2
        captures = "repeat:20 { sleep:2 capture { launch:node } }"
        trace = self.trace_of(f"{launches} {captures} sleep:50 exit", "--instructions")
        rows = self.report(trace, "instructions")
        self.assertEqual({row["executed"] / row["counted_launches"] for row in rows}, {3 * 8})

    def test_a_chosen_launch_gets_its_turn_among_calls_that_always_overlap(self):
        self.env["FAKE_SLOW_MEMSET"] = "1"
        script = "beside:8 { do { launch } sleep:20 launch:chosen:7 }"
        self.assertEqual(self.measure(script, FIRST, kernel="chosen")[1], {7: [56]})

    def test_a_session_does_not_break_a_stream_capture_that_began_before_it(self):
        for option in (f"metrics:{FIRST}", "instructions:1", "source:1"):
            with self.subTest(option):
                name = option.split(":")[0]
                session = f"session:{name}:{option} {{ launch:node }}"
                later = f"session:later-{name}:metrics:{FIRST} {{ launch:k:2 }}"
                said = self.execute(*linked(f"launch capture {{ {session} }} {later}")).stdout
                self.assertNotIn("broken", said)
                (row,) = self.report(f"later-{name}", "launch-metrics")
                self.assertEqual(row["value"], 16)

    def test_a_kernel_that_waits_in_a_pause_within_a_step_is_not_held_up(self):
        self.env["FAKE_WAIT_MS"] = "2000"
        pause = "profiler-stop clear:pinned await:pinned set:pinned sync profiler-start"
        script = f"profiler-start repeat:4 {{ push:s launch {pause} pop }} say-flag"
        said, _ = self.measure(script, capture="api", step="s")
        self.assertEqual(said, ["saw flag"])
        self.assertIn("launched in a pause", self.warnings(self.trace))


class Waiting(HazardCase):
    WAITS = "launch:k:2 await:pinned launch:k:3 set:pinned sync launch:k:4"

    def test_a_kernel_that_is_handed_pinned_memory_and_those_behind_it_are_let_through(self):
        for metrics in (FIRST, TWO_PASSES):
            with self.subTest(metrics):
                said, values = self.measure(f"{self.WAITS} say-flag", metrics)
                self.assertEqual((said, list(values)), (["saw flag"], [2, 4]))
                self.assertIn("await was not measured", self.warnings(self.trace))
                self.assertIn("earlier GPU work had not ended", self.warnings(self.trace))

    def test_so_are_those_behind_one_that_began_to_wait_before_the_capture(self):
        self.env["FAKE_WAIT_MS"] = "6000"
        script = "await:pinned profiler-start launch:k:3 set:pinned sync launch:k:4 say-flag"
        for replay in ("kernel", "application"):
            with self.subTest(replay):
                trace = self.trace_of(
                    script, "--metrics", FIRST, "--capture", "api", "--replay", replay
                )
                self.assertEqual(self.ran.stdout, "saw flag\n")
                self.assertEqual([r["grid"][0] for r in self.report(trace, "launch-metrics")], [4])

    def test_a_step_that_differs_hides_no_waiting_kernel_from_the_next(self):
        waits = "clear:pinned await:pinned set:pinned sync"
        for first, later in (
            ("launch:k:2 launch:k:3", f"launch:k:2 {waits} launch:k:4"),
            (f"launch:k:2 {waits} launch:other:3", f"launch:k:2 {waits} launch:k:4"),
        ):
            with self.subTest(first):
                steps = f"push:s {first} pop " * 2 + f"push:s {later} pop " * 6
                said, values = self.measure(f"{steps} say-flag", step="s")
                self.assertEqual((said, list(values)), (["saw flag"], [2, 4]))

    def test_a_blocked_launch_is_named_with_the_flag_that_frees_it(self):
        self.env["FAKE_WAIT_MS"] = "5000"
        script = "await:device launch:k:2 set:device sync launch:k:3 say-flag"
        self.assertEqual(self.measure(script, FIRST)[0], ["timed out"])
        self.assertIn("--exclude-kernel 'await'", self.ran.stderr)
        said, values = self.measure(script, FIRST, exclude_kernel="await")
        self.assertEqual((said, list(values)), (["saw flag"], [3]))

    def test_source_sampling_does_not_wait_for_a_waiting_kernel(self):
        script = "await:pinned repeat:20 { launch } set:pinned sync say-flag"
        self.injected(script, {"WARPSCOPE_SOURCE": 1})
        self.assertEqual(self.ran.stdout, "saw flag\n")

    def test_a_session_does_not_wait_for_a_waiting_kernel(self):
        script = "await:pinned session:s { set:pinned sync sleep:1000 launch } say-flag"
        self.assertEqual(self.execute(*linked(script)).stdout.splitlines()[-1], "saw flag")
        self.assertEqual(self.counts("s"), {"k": 1})
        self.assertIn("GPU was busy", self.warnings("s"))
        self.assertGreaterEqual(self.info("s")["processes"][0]["unrecorded_ns"], 1e9)

    def test_slow_collection_shows_progress_in_a_file(self):
        self.measure("launch sleep:3500 launch")
        self.assertIn("warpscope: measured 1 launch of 2 passes", self.ran.stderr)
