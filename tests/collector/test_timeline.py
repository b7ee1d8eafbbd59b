"""What the library records, however it is loaded."""

import shutil
import string
import unittest

from support.fakes import APP, SANITIZED, FakeCase, app, library_path, linked
from support.harness import LIBRARY

WORK = "push:r repeat:3 { launch:k } pop sync"


class Loading(FakeCase):
    def assert_recorded_once(self, command, **env):
        trace = self.new_trace()
        self.assertEqual(self.execute(*command, env={"WARPSCOPE_OUTPUT": trace, **env}).stderr, "")
        self.assert_whole(trace, {"k": 3})
        self.assertEqual(len(self.info(trace)["processes"]), 1)
        return trace

    def test_injected(self):
        trace = self.assert_recorded_once(app("sync " + WORK), CUDA_INJECTION64_PATH=LIBRARY)
        self.assertEqual(self.counts(trace, "ranges", "kernels"), {"r": 3})

    def test_preloaded(self):
        trace = self.assert_recorded_once(app(WORK), LD_PRELOAD=LIBRARY)
        self.assertEqual(self.counts(trace, "ranges", "kernels"), {"r": 3})

    def test_linked(self):
        trace = self.assert_recorded_once(linked(WORK))
        self.assertEqual(self.counts(trace, "ranges", "kernels"), {"r": 3})

    def test_three_copies_at_once_record_once(self):
        copies = [shutil.copy(LIBRARY, self.folder / f"libwarpscope.so.copy{n}") for n in (1, 2)]
        trace = self.assert_recorded_once(
            linked(WORK), CUDA_INJECTION64_PATH=copies[0], NVTX_INJECTION64_PATH=copies[1]
        )
        self.assertEqual(self.counts(trace, "ranges"), {"r": 1})

    def test_merely_linked_it_records_nothing(self):
        self.assertEqual(self.execute(*linked("say-active " + WORK)).stdout, "idle\n")
        self.assertEqual(list(self.folder.iterdir()), [])

    @unittest.skipIf(SANITIZED, "a sanitiser has threads of its own")
    def test_preloaded_into_a_helper_it_starts_no_thread_and_writes_no_file(self):
        done = self.execute(*app("say-status:Threads"), env={"LD_PRELOAD": LIBRARY})
        self.assertEqual((done.stdout, list(self.folder.iterdir())), ("1\n", []))

    def test_the_default_file_is_named_after_the_process(self):
        done = self.execute(*app("say-status:Pid " + WORK), env={"LD_PRELOAD": LIBRARY})
        self.assert_whole(f"warpscope-{done.stdout.strip()}.wstrace", {"k": 3})

    def test_without_run_a_file_is_added_to(self):
        for _ in range(2):
            self.execute(*linked(WORK), env={"WARPSCOPE_OUTPUT": "%q{TAG}.wstrace", "TAG": "a"})
        self.assert_whole("a.wstrace", {"k": 6})

    def test_a_bad_variable_is_named_and_the_program_runs_on(self):
        trace = self.injected(WORK + " say:done", {"WARPSCOPE_API": "most"})
        self.assertEqual(self.ran.stdout, "done\n")
        self.assertRegex(self.ran.stderr, r"^[^\n]*WARPSCOPE_API[^\n]*none, work, all[^\n]*\n$")
        self.assertFalse(trace.exists())

    def test_the_log_goes_to_a_file_when_asked(self):
        self.injected(WORK, {"WARPSCOPE_LOG_LEVEL": "info", "WARPSCOPE_LOG_FILE": "log.txt"})
        self.assertEqual(self.ran.stderr, "")
        self.assertIn("dropped 0", (self.folder / "log.txt").read_text())


class Records(FakeCase):
    def test_a_kernel_keeps_its_shape_and_time_with_every_size_of_record(self):
        for version in (24, 130001, 130100):
            with self.subTest(version):
                script = "launch:first device:1 stream:9 launch:_Z4axpyPf:64:5000 sync"
                env = {"FAKE_CUPTI_VERSION": version, "FAKE_DEVICES": 2}
                row = self.report(self.trace_of(script, env=env), "gpu-trace")[1]
                expected = {"name": "axpy(float*)", "duration_ns": 5000, "device": 1, "stream": 9}
                expected |= {"grid": [64, 1, 1], "block": [256, 1, 1], "registers": 32}
                self.assertEqual({key: row[key] for key in expected}, expected)

    def test_copies_keep_their_kind_and_bytes(self):
        trace = self.trace_of(
            "copy:100 copy:28 peer-copy:7 memset:5", env={"CUDA_VISIBLE_DEVICES": "0,1"}
        )
        self.assertEqual(
            self.counts(trace, "transfers", "bytes"), {"HtoD": 128, "PtoP": 7, "memset": 5}
        )

    def test_with_one_gpu_peer_copies_are_traced_once_they_are_possible(self):
        # No GPU could make the first copy. That it is missing shows that the costly kind was off.
        one_gpu = {"CUDA_VISIBLE_DEVICES": "3"}
        for call in (
            "cuCtxCreate_v4",
            "cuIpcOpenMemHandle_v2",
            "cuMemImportFromShareableHandle",
            "cuMemPoolImportPointer",
            "cuImportExternalMemory",
        ):
            with self.subTest(call):
                trace = self.trace_of(f"peer-copy:100 driver-call:{call} peer-copy:7", env=one_gpu)
                self.assertEqual(self.counts(trace, "transfers", "bytes"), {"PtoP": 7})

    def test_memory_imported_before_a_capture_has_its_copies_traced(self):
        script = "driver-call:cuIpcOpenMemHandle_v2 profiler-start peer-copy:7 profiler-stop"
        trace = self.trace_of(
            script, "--capture", "api", "--api", "none", env={"CUDA_VISIBLE_DEVICES": "3"}
        )
        self.assertEqual(self.counts(trace, "transfers", "bytes"), {"PtoP": 7})

    def test_timestamps_go_to_the_device_only_on_request_and_where_that_is_safe(self):
        device = ["--timestamps", "device"]
        for options, version, place, warned in (
            ([], 130001, "host", False),
            (device, 130001, "device", False),
            (device, 130000, "host", True),
        ):
            with self.subTest(options=options, version=version):
                env = {"FAKE_CUPTI_VERSION": version}
                trace = self.trace_of("launch say-timestamps", *options, env=env)
                self.assertEqual(self.ran.stdout, place + "\n")
                self.assertEqual("is ignored" in str(self.info(trace)["warnings"]), warned)

    def test_cupti_looks_for_full_buffers_by_itself_only_in_plain_tracing(self):
        for options, delivery in (
            ([], "timer"),
            (["--capture", "api"], "request"),
            (["--source"], "request"),
            (["--instructions"], "request"),
            (["--gpu-metrics"], "request"),
            (["--metrics", "launch__grid_size"], "request"),
        ):
            with self.subTest(options=options):
                self.trace_of("at-exit { say-delivery } launch say-delivery", *options)
                self.assertEqual(self.ran.stdout.split(), [delivery, "request"])

    def test_each_api_level_lists_its_calls_and_all_tie_work_to_ranges(self):
        work = {"cudaLaunchKernel": 1, "cuLaunchKernel": 1, "cudaDeviceSynchronize": 1}
        for level, calls in {"none": {}, "work": work, "all": work | {"cudaGetDevice": 1}}.items():
            with self.subTest(level):
                trace = self.trace_of(
                    "push:r trivial launch driver-launch pop sync", "--api", level
                )
                self.assertEqual(self.counts(trace, "api"), calls)
                self.assertEqual(self.counts(trace, "ranges", "kernels"), {"r": 2})

    def test_a_wait_lasts_until_its_kernel_ends_on_one_clock(self):
        trace = self.trace_of("launch:k:1:200e6 sync")
        (kernel,), (launch, wait) = self.report(trace, "gpu-trace"), self.report(trace, "api-trace")
        self.assertEqual(kernel["correlation"], launch["correlation"])
        slack_ns = 100_000
        self.assertGreater(kernel["start_ns"], launch["start_ns"] - slack_ns)
        self.assertGreater(
            wait["start_ns"] + wait["duration_ns"], kernel["start_ns"] + 200e6 - slack_ns
        )

    def test_failed_and_captured_launches_are_not_missed(self):
        self.assert_whole(self.trace_of("failed-launch capture { launch } launch:ran"), {"ran": 1})

    def test_records_without_valid_times_are_counted_but_not_timed(self):
        trace = self.trace_of("launch:k:1:700 zero-launch reversed-launch sync")
        row = self.by_name(trace, "kernels")["k"]
        self.assertEqual((row["calls"], row["total_ns"], row["min_ns"]), (3, 700, 700))
        self.assertIn("no valid times for 2", self.warnings(trace))

    def test_correlation_ids_go_on_past_their_wrap(self):
        env = {"FAKE_FIRST_CORRELATION": 2**32 - 5}
        trace = self.trace_of("push:r repeat:10 { launch } pop sync", env=env)
        ids = [row["correlation"] for row in self.report(trace, "gpu-trace")]
        self.assertEqual(ids, [n for n in range(2**32 - 5, 2**32 + 6) if n != 2**32])
        self.assertEqual(self.counts(trace, "ranges", "kernels"), {"r": 10})

    @unittest.skipIf(SANITIZED, "a sanitiser has its own clock_gettime")
    def test_a_step_of_the_wall_clock_is_taken_out(self):
        for seconds in (3600, -3600):
            with self.subTest(seconds):
                script = f"push:r launch sleep:300 step-clock:{seconds} sleep:300 launch pop sync"
                trace = self.injected(script)
                first, second = self.report(trace, "gpu-trace")
                self.assertTrue(0.6e9 < second["start_ns"] - first["start_ns"] < 60e9)
                self.assertEqual(second["duration_ns"], 1000)
                self.assertIn("wall clock stepped", self.warnings(trace))

    def test_allocations_give_the_exact_peak(self):
        trace = self.trace_of(
            "malloc:4096:100 push:big malloc:8192:900 pop free:8192:900 malloc:12288:50"
        )
        (row,) = self.report(trace, "memory")
        self.assertEqual((row["peak_bytes"], row["unfreed_bytes"]), (1000, 150))

    def test_a_reset_frees_its_contexts_memory_but_a_last_one_hides_no_leak(self):
        for script, peak, unfreed in (
            ("malloc:4096:900 reset malloc:8192:700", 900, 700),
            ("malloc:4096:900 reset", 900, 900),
            ("repeat:4 { malloc:#e5:900 launch reset }", 900, 900),
            ("malloc:4096:900 device:1 launch reset device:0 malloc:8192:700", 1600, 1600),
        ):
            with self.subTest(script):
                (row,) = self.report(self.trace_of(script, "--api", "none"), "memory")
                self.assertEqual((row["peak_bytes"], row["unfreed_bytes"]), (peak, unfreed))

    def test_memory_that_may_have_been_freed_in_a_pause_gives_no_peak_and_no_leak(self):
        for step, peak, unfreed in (
            ("push:step malloc:#e4:900 launch pop free:#e4:900", None, None),
            ("push:step malloc:4096:900 launch pop free:4096:900", 900, None),
            ("push:step malloc:#e4:900 launch free:#e4:900 pop", 900, 0),
        ):
            with self.subTest(step):
                trace = self.trace_of(f"launch repeat:5 {{ {step} sleep:2 }}", "--capture", "step")
                (row,) = self.report(trace, "memory")
                self.assertEqual((row["peak_bytes"], row["unfreed_bytes"]), (peak, unfreed))
                shown = self.warpscope("stats", "--report", "memory", trace).stdout
                self.assertIn("warning: memory that was allocated or freed while nothing", shown)
                self.warpscope("export", "--to", "chrome", "-f", "-o", "t.json", trace)
                self.assertIn("freed while nothing", (self.folder / "t.json").read_text())

    def test_memory_that_outlasts_the_duration_is_not_called_a_leak(self):
        trace = self.trace_of(
            "malloc:4096:900 launch sleep:900 free:4096:900", "--duration", "300ms"
        )
        (row,) = self.report(trace, "memory")
        self.assertEqual((row["peak_bytes"], row["unfreed_bytes"]), (900, None))

    def test_a_range_that_never_ended_is_counted_but_not_timed(self):
        trace = self.trace_of("repeat:2 { push:step sleep:20 pop } push:step launch sync")
        (row,) = self.report(trace, "ranges")
        self.assertEqual((row["calls"], row["timed"], row["kernels"]), (3, 2, 1))
        self.assertGreater(row["min_ns"], 19e6)
        self.assertEqual(
            [row["disturbed"] for row in self.report(trace, "range-trace")], [False] * 3
        )

    def test_the_gpu_is_not_said_to_wait_beside_a_kernel_that_never_ended(self):
        loop = "stream:1 repeat:30 { launch:a sleep:5 }"
        stuck = "stream:2 launch:long:1:9e9"
        for script, hides in ((f"{stuck} {loop}", True), (f"{loop} {stuck} sleep:200", False)):
            with self.subTest(script):
                trace = self.trace_of(script, "--drain-timeout", "50ms")
                self.assertIn(
                    "no times (long)", self.warpscope("stats", "-r", "gaps", trace).stdout
                )
                shown = " ".join(self.warpscope("advise", trace).stdout.split())
                self.assertEqual("no times (long) is not known" in shown, hides)
                self.assertEqual("Fixing it would save" in shown, not hides)

    def test_advice_on_a_window_of_the_start_up_says_what_it_is(self):
        trace = self.trace_of("copy launch:setup sleep:50 repeat:30 { launch:a sync sleep:10 }")
        steps = self.report(trace, "steps")
        for step, early in ((steps[0], True), (steps[-1], False)):
            shown = self.warpscope("advise", "--until", f"{step['start_ns']}ns", trace).stdout
            self.assertEqual("The chosen time is all start-up" in shown, early)

    def test_a_window_of_the_memory_trace_knows_what_was_allocated_before_it(self):
        trace = self.trace_of("malloc:4096:100 malloc:8192:900 sleep:5 free:8192:900")
        cut = f"{self.report(trace, 'memory-trace')[2]['start_ns']}ns"
        early, late = (
            self.report(trace, "memory-trace", edge, cut) for edge in ("--until", "--from")
        )
        self.assertEqual([row["used_bytes"] for row in early], [100, 1000])
        self.assertEqual([(row["bytes"], row["used_bytes"]) for row in late], [(900, 100)])

    def test_only_listed_variables_are_stored(self):
        env = {"CUDA_VISIBLE_DEVICES": "GPU-listed", "MY_TOKEN": "hunter2"}
        stored = self.trace_of("launch", env=env).read_bytes()
        self.assertIn(b"GPU-listed", stored)
        self.assertNotIn(b"hunter2", stored)


class Ranges(FakeCase):
    def test_a_range_owns_what_it_launched_not_what_ran_during_it(self):
        trace = self.trace_of("push:a push:b launch:k:1:50e6 pop launch pop push:c sync pop")
        self.assertEqual(
            self.counts(trace, "ranges", "gpu_ns"), {"a": 50_001_000, "b": 50e6, "c": 0}
        )

    def test_another_threads_work_goes_to_its_own_ranges_or_else_the_main_threads(self):
        trace = self.trace_of("push:main threads:2 { launch push:own launch launch pop } pop")
        self.assertEqual(self.counts(trace, "ranges", "kernels"), {"main": 2, "own": 4})

    def test_a_start_end_range_spans_threads(self):
        trace = self.trace_of(
            "launch threads:1 { start:job } push:r launch pop threads:1 { launch end } launch"
        )
        self.assertEqual(self.counts(trace, "ranges", "kernels"), {"job": 2, "r": 1})

    def test_domains_are_stacks_of_their_own(self):
        trace = self.trace_of(
            "domain-push:lib:inner:4278255360 push:own launch domain-pop:lib launch pop"
        )
        rows = {row["domain"] or "": row for row in self.report(trace, "ranges")}
        self.assertEqual({name: row["kernels"] for name, row in rows.items()}, {"lib": 1, "": 2})
        self.assertIn("inner", rows["lib"]["name"])

    def test_graph_nodes_go_to_the_range_that_captured_them_and_the_one_that_launched(self):
        script = (
            "push:all capture { launch push:part launch launch pop } push:go graph graph pop pop"
        )
        self.assertEqual(
            self.counts(self.trace_of(script), "ranges", "kernels"), {"all": 6, "part": 4, "go": 6}
        )

    def test_odd_names_survive(self):
        trace = self.trace_of("push-wide pop push-long:65536 pop null-names mark:here")
        names = {row["name"] for row in self.report(trace, "range-trace")}
        self.assertEqual(names, {"größe 漢 🚀", "x" * 65536, "", "here"})

    def test_names_of_every_short_length_survive(self):
        names = [(string.ascii_letters * 3)[length : 2 * length] for length in range(1, 70)]
        names += [(string.ascii_letters * 3)[:length] for length in range(120, 140)]
        trace = self.trace_of(" ".join(f"push:{name} pop" for name in names))
        self.assertEqual([row["name"] for row in self.report(trace, "range-trace")], names)

    def test_push_and_pop_return_the_depth(self):
        self.trace_of("say-push say-push say-pop say-pop say-pop")
        self.assertEqual(self.ran.stdout.split(), ["0", "1", "1", "0", "-1"])

    def test_threads_and_streams_keep_their_names(self):
        trace = self.trace_of(
            "launch name-stream:7:copy-lane threads:1 { name-thread:loader launch }"
        )
        self.warpscope("export", trace, "--to", "chrome", "-o", "out.json")
        for name in ("copy-lane", "loader"):
            self.assertIn(name, (self.folder / "out.json").read_text())

    def test_they_are_recorded_with_no_gpu(self):
        env = {"FAKE_DRIVER": "no-gpu", "LD_LIBRARY_PATH": library_path("driver")}
        trace = self.record(APP, "push:r", "launch", "pop", env=env)
        self.assertEqual(self.counts(trace, "ranges"), {"r": 1})
        self.assertIn("No GPU work was recorded", self.ran.stderr)

    def test_they_can_be_left_out(self):
        self.assertEqual(self.counts(self.trace_of(WORK, "--nvtx", "off"), "ranges"), {})


class Capture(FakeCase):
    def test_by_the_profiler_api(self):
        part = "profiler-start launch:in:1:50e6 profiler-stop launch:out sleep:#00"
        trace = self.trace_of(
            f"push:outer launch:out repeat:4 {{ {part} }} pop", "--capture", "api"
        )
        self.assert_whole(trace, {"in": 4})
        self.assertEqual(self.counts(trace, "api"), {"cudaLaunchKernel": 4})
        self.assertEqual(self.counts(trace, "ranges", "gpu_ns"), {"outer": 200e6})

    def test_by_a_range(self):
        script = (
            "push:cold launch:out pop repeat:2 { push:hot threads:1 { launch:in } pop launch:out }"
        )
        trace = self.trace_of(script, "--capture", "hot")
        self.assert_whole(trace, {"in": 2})
        self.assertEqual(self.counts(trace, "ranges"), {"hot": 2})

    def test_a_call_that_lasts_from_one_capture_into_the_next_is_kept(self):
        first = "trivial push:r launch:k:1:1e9 detach { sync touch:done } sleep:400 pop"
        wait = "repeat:3000 { if-exists:done { exit } sleep:10 }"
        trace = self.trace_of(f"{first} push:r {wait}", "--capture", "r")
        self.assertEqual(self.counts(trace, "api")["cudaDeviceSynchronize"], 1)

    def test_a_capture_that_never_opens_is_explained(self):
        self.assertIn("named 'typo'", self.warnings(self.trace_of(WORK, "--capture", "typo")))

    def test_a_delay_skips_the_start(self):
        trace = self.trace_of("launch:early sleep:2500 launch:late", "--delay", "2")
        self.assert_whole(trace, {"late": 1})

    def test_after_the_duration_the_trace_is_complete_and_the_program_runs_on(self):
        script = "launch:early sleep:2000 launch:late say:ran-on raise:9"
        trace = self.trace_of(script, "--duration", "1s", status=128 + 9)
        self.assertEqual((self.counts(trace), self.ran.stdout), ({"early": 1}, "ran-on\n"))
        self.assertTrue(self.info(trace)["complete"])
