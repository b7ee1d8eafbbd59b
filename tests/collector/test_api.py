"""The C++ API, and the C API beneath it."""

from support.fakes import FakeCase, forks_beside_threads, library_path, linked
from support.harness import LIBRARY

METRIC = "dram__bytes_read.sum"
TWO_PASSES = "lts__t_bytes.sum"


class ApiCase(FakeCase):
    def said(self, script, **env):
        self.ran = self.execute(*linked(script), env=env)
        return self.ran.stdout.splitlines()


class Sessions(ApiCase):
    def test_each_of_several_has_only_its_own_kernels_and_calls(self):
        self.said("capture { launch:node } repeat:3 { launch:out session:s# { launch:in# graph } }")
        for n in (1, 2, 3):
            self.assert_whole(f"s{n}", {f"in{n}": 1, "node": 1})
            self.assertEqual(
                self.counts(f"s{n}", "api"), {"cudaLaunchKernel": 1, "cudaGraphLaunch": 1}
            )

    def test_50_in_a_row_beside_four_launching_threads(self):
        work = "do { launch:k:1:20000 graph sync }"
        self.said(
            f"capture {{ launch:node }} beside:4 {{ {work} "
            "repeat:50 { session:s# { launch sleep:5 } } }"
        )
        self.assertEqual(self.ran.stderr, "")
        for n in range(1, 51):
            rows = self.json("stats", f"s{n}", "--report", "kernels,api")
            calls = {row["name"]: row["calls"] for row in rows["kernels"] + rows["api"]}
            # Of a call that was under way at the start, at most the driver's half is seen.
            launches = calls["cudaLaunchKernel"] + calls.get("cuLaunchKernel", 0)
            graphs = calls.get("cudaGraphLaunch", 0) + calls.get("cuGraphLaunch", 0)
            self.assertEqual((calls["k"], calls.get("node", 0)), (launches, graphs), f"session {n}")

    def test_other_threads_ranges_are_left_out_until_their_work_is_recorded(self):
        # CUPTI starts only once the long kernel has ended.
        work = "do { push:w launch:k:1:100 sleep:1 pop }"
        self.said(f"launch:long:1:300e6 beside {{ {work} session:s {{ sleep:100 }} }}")
        (row,) = self.report("s", "ranges")
        self.assertGreater(row["kernels"], 0)
        self.assertAlmostEqual(row["calls"], row["kernels"], delta=2)

    def test_a_pause_leaves_work_out_and_keeps_what_was_running(self):
        self.said(
            "session:s { launch:a:1:300e6 pause launch:out sleep:700 launch:out resume launch:b }"
        )
        self.assert_whole("s", {"a": 1, "b": 1})
        self.assertEqual(self.counts("s", key="total_ns")["a"], 300e6)

    def test_a_flush_survives_a_kill(self):
        self.execute(*linked("session:s { launch:k:1:50e6 flush raise:9 }"), status=-9)
        self.assertEqual(self.counts("s", key="total_ns"), {"k": 50e6})

    def test_one_that_is_never_stopped_ends_with_the_process(self):
        self.said("session:s { launch exit }")
        self.assert_whole("s", {"k": 1})

    def test_it_adds_to_a_file_unless_told_to_overwrite(self):
        self.said("repeat:2 { session:added { launch } session:fresh:overwrite:1 { launch } }")
        self.assertEqual((self.counts("added"), self.counts("fresh")), ({"k": 2}, {"k": 1}))

    def test_it_takes_the_options_of_run(self):
        self.said(
            f"session:s:metrics:{TWO_PASSES}:step:it:api:none "
            "{ repeat:3 { scope:it { launch:k:5 } } }"
        )
        self.assertEqual([row["avg"] for row in self.report("s", "metrics")], [80])
        self.assertEqual(self.report("s", "api"), [])

    def test_under_run_it_joins_and_with_capture_api_it_opens_the_capture(self):
        script = linked("launch:before session:own { launch:inside } launch:after")
        self.assert_whole(self.record(*script), {"before": 1, "inside": 1, "after": 1})
        self.assertEqual(self.ran.stdout, "joined\n")
        self.assert_whole(self.record("--capture", "api", *script), {"inside": 1})
        self.assertFalse((self.folder / "own").exists())

    def test_it_says_when_cupti_refuses_to_trace(self):
        [reason] = self.said("session:s { launch }", FAKE_FAIL="cuptiActivityEnable")
        self.assertIn("cannot trace kernels", reason)

    def test_afterwards_cupti_is_free_for_another_tool(self):
        self.assertEqual(self.said("session:s { launch } other-subscribes"), ["subscribe 0"])

    def test_with_several_cuda_threads_cupti_is_kept_until_it_is_released(self):
        script = "session:s { threads:2 { launch } } other-subscribes release other-subscribes"
        self.assertEqual(self.said(script), ["subscribe 39", "subscribe 0"])

    def test_another_tools_buffer_is_neither_read_nor_freed(self):
        self.said("other-takes-buffers launch:theirs session:s { launch sleep:1 }")
        self.assertIn("profiler", self.warnings("s"))

    @forks_beside_threads
    def test_a_forked_child_leaves_its_parents_session_alone(self):
        self.assertEqual(
            self.said("session:s { launch fork { scope:child { } stop } wait launch }"),
            ["error 2: the session belongs to the parent process", "0"],
        )
        self.assert_whole("s", {"k": 2})


class Scopes(ApiCase):
    def test_one_owns_work_that_runs_after_it_closes(self):
        self.said(
            "session:s { scope:outer { scope:inner { launch:k:1:50e6 } } scope:idle { sync } }"
        )
        self.assertEqual(
            self.counts("s", "ranges", "gpu_ns"), {"outer": 50e6, "inner": 50e6, "idle": 0}
        )

    def test_one_owns_captured_kernels_on_every_replay(self):
        self.said("session:s { capture { scope:layer { launch launch } } repeat:3 { graph } }")
        self.assertEqual(self.counts("s", "ranges", "kernels"), {"layer": 6})

    def test_an_exception_closes_it(self):
        self.said("session:s { catch { scope:a { launch throw } } launch scope-mark:m }")
        self.assertEqual(self.counts("s", "ranges", "kernels")["a"], 1)

    def test_one_may_straddle_the_start_or_the_end_of_a_session(self):
        self.said("scope:before { session:a { scope:over { launch stop session:b { launch } } } }")
        self.assertEqual(self.counts("a", "ranges", "kernels"), {"over": 1})
        self.assertEqual((self.counts("b", "ranges"), self.ran.stderr), ({}, ""))

    def test_they_are_active_only_while_something_records(self):
        self.assertEqual(
            self.said("say-active session:s { say-active } say-active"), ["idle", "active", "idle"]
        )

    def test_mirrored_ones_reach_another_tool_and_are_listed_once_in_ours(self):
        other_tool = {"NVTX_INJECTION64_PATH": library_path("nvtx/libother_tool.so")}
        script = "scope:a { scope-mark:m }"
        self.assertEqual(self.said(script, **other_tool), [])
        self.assertEqual(
            self.said(script, WARPSCOPE_MIRROR_NVTX=1, **other_tool), ["push a", "mark m", "pop"]
        )
        self.said("session:s:mirror-nvtx:on { scope:a { launch } }", NVTX_INJECTION64_PATH=LIBRARY)
        self.assertEqual([(r["name"], r["calls"]) for r in self.report("s", "ranges")], [("a", 1)])


class Measure(ApiCase):
    def test_with_no_metrics_it_warms_up_and_times(self):
        said = self.said("measure { launch:a:1:2e6 launch:b:1:500 }")
        self.assertEqual(said[:3], ["runs 6", "a 2000000x5", "b 500x5"])
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_each_kernel_and_the_whole_region_get_their_counters(self):
        said = self.said(f"measure:{TWO_PASSES} {{ launch:a:2 copy threads:1 {{ launch:b:3 }} }}")
        self.assertEqual(said[:3], [f"runs {1 + 5 + 2 + 2}", "a 1000x5 32", "b 1000x5 48"])
        self.assertRegex(said[3], r"^total \d+x5 80$")

    def test_the_reset_hook_runs_between_runs(self):
        self.assertEqual(
            self.said(f"measure:{METRIC}:reset {{ launch }}")[:7], ["reset"] * 6 + ["runs 7"]
        )

    def test_kernel_replay_runs_the_region_once(self):
        said = self.said(f"measure:{TWO_PASSES}:once {{ say:ran launch:a:2 launch:b:3 }}")
        self.assertEqual(said, ["ran", "runs 1", "a -1x0 32", "b -1x0 48", "total -1x0 -1"])

    def test_a_region_that_changes_is_an_error(self):
        (said,) = self.said(f"measure:{METRIC} {{ launch:k:# }}")
        self.assertIn("error 4: the region does not launch the same kernels", said)

    def test_an_exception_passes_through_and_the_next_call_works(self):
        said = self.said(
            f"catch {{ measure:{METRIC}:once {{ launch throw }} }} measure:{METRIC} {{ launch }}"
        )
        self.assertEqual(said[:3], ["caught", "runs 7", "k 1000x5 8"])

    def test_the_set_up_is_kept_until_it_is_released(self):
        script = f"repeat:2 {{ measure:{METRIC} {{ launch }} }} other-subscribes release "
        script += "other-subscribes"
        self.assertEqual(self.said(script)[-2:], ["subscribe 39", "subscribe 0"])

    def test_the_kept_set_up_survives_a_device_reset(self):
        self.assertEqual(
            self.said(f"repeat:2 {{ measure:{METRIC} {{ launch }} reset }}").count("k 1000x5 8"), 2
        )

    def test_inside_a_session_every_run_is_recorded_and_only_plain_ones_are_timed(self):
        self.said(f"session:s {{ measure:{METRIC} {{ launch:a launch:b }} }}")
        self.assert_whole("s", {"a": 8, "b": 8})
        self.assertEqual(self.counts("s", key="total_ns")["a"], 6 * 1000)


class Errors(ApiCase):
    def test_misuse_and_bad_input_are_named(self):
        cases = {
            "session:s { stop stop }": "error 2: the session has already stopped",
            "session:s { session:t { } }": "error 2: a session is already recording",
            "session:s:colour:red { }": "error 1: there is no option 'colour'",
            "session:no/such/folder { }": "error 1: cannot write",
            "session:s:metrics:dram__bytes_raed.sum { }": "dram__bytes_read.sum",
            "measure:dram__bytes_raed.sum { }": "dram__bytes_read.sum",
            "measure:: { measure { } exit }": "error 2: another measurement is under way",
            f"session:s:metrics:{METRIC} {{ measure {{ }} }}": "error 2: the recording already",
        }
        for script, message in cases.items():
            with self.subTest(script):
                self.assertIn(message, self.said(script)[0])

    def test_the_c_api_survives_nulls_and_calls_out_of_order(self):
        said = self.said("misuse-c-api")
        self.assertEqual([int(line[0]) for line in said], [2, 1, 1, 1, 1, 1, 1, 2, 2])
        self.assertIn("pop without a push", said[0])

    def test_with_no_gpu_measure_fails_and_a_session_records_scopes(self):
        for kind, cause in (("no-gpu", "finds no GPU"), ("stub", "stub")):
            with self.subTest(kind):
                said = self.said(
                    f"session:{kind} {{ scope:a {{ }} }} measure {{ }}", FAKE_DRIVER=kind
                )
                self.assertRegex(said[-1], f"error 3: .*{cause}")
                self.assertIn(cause, said[0])
                self.assertEqual(self.counts(kind, "ranges"), {"a": 1})
