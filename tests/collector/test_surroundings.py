"""Whatever surrounds the program, it is unharmed, and no loss is silent."""

import os
import re
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor

from support.fakes import FAKES, SANITIZED, FakeCase, app, library_path
from support.harness import LIBRARY, SOURCE, WARPSCOPE

MIB = 1 << 20
# Sanitisers make the same work many times slower, and hold on to freed memory.
MANY = 20_000 if SANITIZED else 1_000_000


class OtherClients(FakeCase):
    def test_one_that_came_first_is_reported(self):
        trace = self.injected("other-subscribes launch say:done")
        self.assertEqual(self.ran.stdout, "subscribe 0\ndone\n")
        for place in (self.ran.stderr, self.warnings(trace)):
            self.assertIn("another profiler", place)

    def test_one_that_takes_the_buffers_later_is_reported(self):
        script = "launch sleep:400 other-subscribes other-takes-buffers repeat:5 { launch }"
        trace = self.injected(script)
        self.assertEqual(self.ran.stdout, "subscribe 39\n")
        self.assertEqual((self.counts(trace), self.info(trace)["dropped"]), ({"k": 1}, 5))
        for place in (self.ran.stderr, self.warnings(trace)):
            self.assertIn("Another profiler", place)


class Installations(FakeCase):
    def assert_explained(self, cause, **env):
        trace = self.injected("push:r launch pop say:done", env)
        self.assertEqual(self.ran.stdout, "done\n")
        self.assertEqual(self.counts(trace, "ranges"), {"r": 1})
        self.assertEqual(self.ran.stderr.count("\n"), 1, self.ran.stderr)
        for place in (self.ran.stderr, self.warnings(trace)):
            self.assertIn(cause, place)

    def test_cupti_is_missing(self):
        self.assert_explained("WARPSCOPE_CUPTI", WARPSCOPE_CUPTI="/nowhere/libcupti.so")

    def test_cupti_is_too_new_for_the_driver(self):
        cupti = FAKES / "cupti" / "libcupti.so.13"
        self.assert_explained("too new", FAKE_DRIVER_VERSION=12060, WARPSCOPE_CUPTI=cupti)

    def test_cupti_is_too_old(self):
        self.assert_explained("older than CUDA 12.6", FAKE_CUPTI_VERSION=22)

    def test_nvml_is_missing(self):
        trace = self.injected("launch", {"LD_LIBRARY_PATH": library_path("driver", "cupti")})
        self.assert_whole(trace, {"k": 1})

    def test_cupti_stops_itself(self):
        trace = self.injected("launch sleep:400 fatal-error launch sleep:200")
        self.assertEqual(self.counts(trace), {"k": 1})
        self.assertIn("CUPTI stopped", self.warnings(trace))

    def test_graph_launches_that_another_tool_took_are_reported(self):
        trace = self.injected("capture { launch } other-takes-buffers repeat:7 { graph } sync")
        self.assertIn("no record for 7 of the graph launches", self.warnings(trace))

    def test_copies_that_another_tool_took_are_reported(self):
        trace = self.injected("copy sync sleep:400 other-takes-buffers repeat:30 { copy } sync")
        self.assertIn("no record for the last 30 copies", self.warnings(trace))
        self.assertIn(
            "last 30 copies", self.warpscope("stats", "--report", "transfers", trace).stdout
        )

    def test_after_a_fatal_error_no_sampler_or_profiler_calls_cupti(self):
        for options in ([], ["--gpu-metrics"], ["--source"], ["--metrics", "lts__t_bytes.sum"]):
            with self.subTest(options):
                trace = self.trace_of("launch sync sleep:200 fatal-error sleep:100", *options)
                self.assertIn("CUPTI stopped", self.warnings(trace))

    def test_cupti_drops_records(self):
        trace = self.injected("repeat:10 { launch }", {"FAKE_CUPTI_DROPS": 3})
        self.assertEqual((self.counts(trace), self.info(trace)["dropped"]), ({"k": 7}, 3))

    def test_each_cupti_call_fails_in_turn(self):
        listed = (SOURCE / "cupti_backend/load/cupti_functions.hpp").read_text()
        functions = re.findall(r"X\((\w+)\)", listed.split("#define")[1])[1:]
        script = (
            "capture { launch } repeat:4 { push:s launch:k:2:1e5 copy pop } graph sync say:done"
        )
        counters = {"WARPSCOPE_METRICS": "lts__t_bytes.sum"}
        modes = {
            r"Pm": ({"WARPSCOPE_GPU_METRICS": 1}, "sampled"),
            r"PC|GetCubin|GetSass|ProfilerGetCounter": ({"WARPSCOPE_SOURCE": 1}, "lines"),
            r"RangeProfiler(Push|Pop)": (counters | {"WARPSCOPE_STEP": "s"}, "metrics"),
            r"RangeProfiler|Profiler|Device|GetDevice": (counters, "metrics"),
            r"": ({"WARPSCOPE_UNIFIED_MEMORY": 1}, "kernels"),
        }

        def attempt(function):
            env, report = next(mode for start, mode in modes.items() if re.match(start, function))
            trace = self.folder / f"{function}.wstrace"
            env = env | {"FAKE_FAIL": "cupti" + function, "WARPSCOPE_DRAIN_TIMEOUT": "200ms"}
            env |= {"WARPSCOPE_OUTPUT": trace, "LD_PRELOAD": LIBRARY}
            done = self.execute(*app(script), env=env)
            return done.stdout, self.info(trace), self.counts(trace), self.report(trace, report)

        self.assertGreater(len(functions), 50)
        with ThreadPoolExecutor(4) as pool:
            for function, (output, info, kernels, rows) in zip(
                functions, pool.map(attempt, functions), strict=True
            ):
                with self.subTest(function):
                    self.assertEqual((output, info["complete"]), ("done\n", True))
                    self.assertTrue(
                        info["warnings"] or (kernels == {"k": 5} and rows), "a silent loss"
                    )


class Hosts(FakeCase):
    def test_one_that_closes_every_descriptor_and_reuses_the_numbers(self):
        trace = self.injected("launch sleep:400 close-descriptors:own.txt launch sleep:400 launch")
        self.assert_whole(trace, {"k": 3})
        self.assertEqual((self.folder / "own.txt").read_bytes(), b"")

    def test_one_that_changes_directory(self):
        (self.folder / "elsewhere").mkdir()
        script = "launch chdir:elsewhere close-descriptors:own.txt launch"
        self.injected(script, {"WARPSCOPE_OUTPUT": "relative.wstrace"})
        self.assert_whole("relative.wstrace", {"k": 2})

    def test_an_unwritable_output_is_reported_and_the_program_runs_on(self):
        self.injected("launch say:done", {"WARPSCOPE_OUTPUT": "no/such/folder"})
        self.assertEqual(self.ran.stdout, "done\n")
        self.assertIn("cannot write", self.ran.stderr)

    def test_200_short_lived_threads(self):
        # NVTX sets itself up with no lock, which ThreadSanitizer would report.
        trace = self.injected("pop repeat:20 { threads:10 { push:r launch launch pop } }")
        self.assert_whole(trace, {"k": 400})
        self.assertEqual(self.counts(trace, "ranges", "kernels"), {"r": 400})

    def test_a_stream_capture_is_not_broken(self):
        script = "launch capture { launch threads:1 { launch } sleep:300 launch } graph"
        for options in ([], ["--metrics", "dram__bytes_read.sum"], ["--source"]):
            with self.subTest(options):
                self.assertEqual(self.counts(self.trace_of(script, *options)), {"k": 4})
                self.assertEqual(self.ran.stdout, "")


class Volume(FakeCase):
    def assert_flat_memory(self, block, repeats):
        """Runs the block in two halves, and compares the peaks."""
        half = f"repeat:{repeats // 2} {{ {block} }} say-status:VmHWM"
        script = f"capture {{ repeat:1000 {{ launch:node:1:1 }} }} {half} {half.replace('#', 'b#')}"
        env = {
            "WARPSCOPE_BUFFER_LIMIT": "4M",
            "WARPSCOPE_CONDITIONS": "off",
            "WARPSCOPE_CPU": "off",
        }
        trace = self.injected(script, env, timeout=300)
        first, second = (int(kib) * 1024 for kib in self.ran.stdout.split())
        if not SANITIZED:
            self.assertLess(second - first, 8 * MIB)
        # Dropping would keep memory flat too. Only a writer that a busy machine starves drops any.
        info = self.info(trace)
        self.assertLess(info["dropped"], info["records"] / 2)
        return trace

    def test_a_million_distinct_range_names(self):
        info = self.info(self.assert_flat_memory("push:step# pop", MANY))
        # The capture makes 1,000 launches and three other calls.
        self.assertEqual(info["records"] + info["dropped"], MANY + 1003)

    def test_a_graph_replayed_to_millions_of_kernels(self):
        trace = self.assert_flat_memory("graph", 2 * MANY // 1000)
        self.assertEqual(self.counts(trace)["node"] + self.info(trace)["dropped"], 2 * MANY)

    def test_ranges_that_are_too_deep_to_own_their_work_get_a_caveat(self):
        for leaks, owned in (63, 63), (70, 63):
            trace = self.trace_of(f"repeat:{leaks} {{ push:leak push:forward launch pop }}")
            self.assertEqual(self.counts(trace, "ranges", "kernels")["forward"], owned)
            text = self.warpscope("stats", trace, "--report", "ranges").stdout
            self.assertEqual("some ranges lack their GPU work" in text, owned < leaks)

    def test_idle_threads_do_not_use_up_the_buffer_limit(self):
        script = "mark threads:70 { repeat:400 { push:r pop } sleep:1500 launch }"
        self.assertEqual(self.counts(self.trace_of(script, "--buffer-limit", "1M")), {"k": 70})

    def test_a_slow_kernel_keeps_its_range_behind_many_later_launches(self):
        script = f"push:r launch:slow:1:1e9 pop stream:8 repeat:{MANY // 5} {{ launch:k:1:1 }}"
        # A fast machine would otherwise fill the limit, and have the records taken by force.
        trace = self.injected(script, {"WARPSCOPE_BUFFER_LIMIT": "256M"})
        self.assertEqual(self.counts(trace, "ranges", "gpu_ns"), {"r": 1e9})


class Disks(FakeCase):
    LAUNCHES = max(MANY // 5, 60_000)
    SCRIPT = f"repeat:{LAUNCHES} {{ push:r launch:k:#:1 pop }}"
    QUIET = {"WARPSCOPE_CONDITIONS": "off", "WARPSCOPE_CPU": "off", "WARPSCOPE_COMPRESSION": "none"}

    def assert_accounted(self, trace, cause):
        """Each launch makes a range, a call and a kernel."""
        info = self.info(trace)
        self.assertGreater(info["dropped"], 0)
        self.assertEqual(info["records"] + info["dropped"], 3 * self.LAUNCHES)
        for report in ("kernels", "api"):
            self.assertIn(cause, self.warpscope("stats", trace, "--report", report).stdout)

    def test_a_full_one_loses_records_and_counts_them(self):
        trace = self.injected("limit-files:100000 " + self.SCRIPT, self.QUIET)
        self.assertLessEqual(trace.stat().st_size, 100000)
        self.assert_accounted(trace, "could not be written")

    def test_a_process_that_finds_it_full_says_so(self):
        self.trace_of("limit-files:1000 launch")
        self.assertIn("(ulimit -f). This process may be missing", self.ran.stderr)

    def test_processes_that_found_it_full_are_said_to_be_missing(self):
        trace = self.new_trace()
        run = [WARPSCOPE, "run", "-o", trace, *app("repeat:400 { fork { launch _exit:0 } wait }")]
        self.execute("bash", "-c", 'ulimit -f 50; exec "$@"', "bash", *run)
        info = self.info(trace)
        self.assertLess(len(info["processes"]), 400)
        self.assertIn("Processes that began after that may be missing", str(info["warnings"]))

    def test_a_stalled_one_holds_up_neither_the_program_nor_its_memory(self):
        pipe = self.folder / "pipe"
        os.mkfifo(pipe)
        env = self.env | self.QUIET | {"LD_PRELOAD": str(LIBRARY), "WARPSCOPE_OUTPUT": str(pipe)}
        env |= {"WARPSCOPE_BUFFER_LIMIT": "1M", "WARPSCOPE_LOG_LEVEL": "off"}
        script = f"say-status:VmHWM {self.SCRIPT} say-status:VmHWM"
        with subprocess.Popen(app(script), env=env, stdout=subprocess.PIPE) as program:
            with pipe.open("rb") as disk:
                before, after = (int(program.stdout.readline()) * 1024 for _ in range(2))
                (self.folder / "slow.wstrace").write_bytes(disk.read())
        self.assertEqual(program.returncode, 0)
        if not SANITIZED:
            self.assertLess(after - before, 24 * MIB)
        self.assert_accounted("slow.wstrace", "--buffer-limit")


class Doctor(FakeCase):
    def checks(self, status, **env):
        return {row["name"]: row for row in self.json("doctor", status=status, env=env)["checks"]}

    def setUp(self):
        if SANITIZED:
            raise unittest.SkipTest(
                "the command line is not sanitised, and cannot load these fakes"
            )
        super().setUp()

    def test_a_healthy_machine(self):
        checks = self.checks(0)
        for name in ("driver", "gpu", "cupti", "tracing", "counters", "nvml"):
            self.assertEqual(checks[name]["status"], "ok", checks[name])

    def test_each_fault_has_a_fix(self):
        cupti = FAKES / "cupti" / "libcupti.so.13"
        faults = [
            (1, "driver", "LD_LIBRARY_PATH", {"FAKE_DRIVER": "stub"}),
            (1, "gpu", "CUDA_VISIBLE_DEVICES", {"FAKE_DRIVER": "no-gpu"}),
            (1, "cupti", "CUPTI", {"WARPSCOPE_CUPTI": "/nowhere"}),
            (1, "tracing", "driver", {"FAKE_DRIVER_VERSION": 12060, "WARPSCOPE_CUPTI": cupti}),
            (0, "counters", "CAP_SYS_ADMIN", {"FAKE_FAIL": "cuptiProfilerInitialize:35"}),
            (0, "counters", "DCGM", {"FAKE_FAIL": "cuptiRangeProfilerStart:26"}),
            (0, "other-tools", "unset", {"NVTX_INJECTION64_PATH": "/opt/other.so"}),
        ]
        for status, check, fix, env in faults:
            with self.subTest(env):
                self.assertIn(fix, self.checks(status, **env)[check]["fix"])
