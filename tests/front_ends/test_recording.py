"""The front ends from start to end, on the fake CUPTI. It gives a counter as 8 times the blocks."""

import re
from concurrent.futures import ThreadPoolExecutor

from export.readers import query
from front_ends import tables
from support.fakes import FakeCase, app

COUNTER = "dram__bytes_read.sum"
SCRIPT = """say:hello copy launch:_Z3addPf:1:2000 push:work launch:_Z3addPf:2:4000 pop
    profiler-start launch:_Z5addedPf:3:1000 profiler-stop sync"""
ADD, ADDED = "add(float*)", "added(float*)"


class Recording(FakeCase):
    def profile(self, flags, script=SCRIPT):
        return self.warpscope(*flags.split(), *app(script))

    def measured(self, flags):
        text = self.profile(f"ncu --csv --metrics {COUNTER} {flags}").stdout
        rows = tables.rows(text.removeprefix("hello\n"))
        return [(row["Kernel Name"], int(row["Metric Value"]) // 8) for row in rows]

    def test_ncu_anchors_each_alternative_to_the_functions_own_name(self):
        self.assertEqual(len(self.measured("-k regex:^add$|^added$")), 3)
        self.assertEqual(self.measured("-k regex:^[^a]|^added"), [(ADDED, 3)])
        self.assertIn("matches -k 'typo'", self.profile(f"ncu --metrics {COUNTER} -k typo").stdout)

    def test_ncu_takes_a_whole_mangled_name(self):
        flags = "ncu --section LaunchStats --kernel-name-base mangled -k _Z3addPf"
        text = self.profile(flags, "launch:_Z3addPf:1:1 launch:_Z3addPi:1:1 sync").stdout
        self.assertIn("add(float*)", text)
        self.assertNotIn("add(int*)", text)

    def test_ncu_refuses_an_expression_like_a_mangled_name_only_for_that_base(self):
        script = "launch:_Z9fill_ZeroPf:1:1 sync"
        text = self.profile("ncu --section LaunchStats -k regex:_Zero", script).stdout
        self.assertIn("fill_Zero(float*)", text)
        flags = "ncu --kernel-name-base mangled -k regex:_Z9fill true"
        refused = self.warpscope(*flags.split(), status=125)
        self.assertIn("searches demangled names", refused.stderr)

    def test_ncu_finds_a_function_whose_name_has_abi_tags(self):
        text = self.profile(
            "ncu --section LaunchStats -k add", "launch:_Z3addB2v1Pf:1:1 sync"
        ).stdout
        self.assertIn("add[abi:v1](float*)", text)

    def test_a_captured_range_keeps_its_domain(self):
        script = """domain-push:solver:step launch:ours:1 domain-pop:solver
            domain-push:io:step launch:theirs:2 domain-pop:io launch:outside:3 sync"""
        for typed, kernels in (
            ("step@solver", {"ours": 1}),
            ("step@*", {"ours": 1, "theirs": 1}),
            ("step", {"ours": 1, "theirs": 1}),
        ):
            flags = f"-c nvtx -p {typed} --capture-range-end repeat"
            self.profile(f"nsys profile -f true -o t {flags}", script)
            self.assertEqual(self.counts("t.wstrace"), kernels, typed)
        text = self.profile(
            "ncu --csv --section LaunchStats --nvtx-include io@step/", script
        ).stdout
        self.assertEqual({row["Kernel Name"] for row in tables.rows(text)}, {"theirs"})

    def test_a_log_is_kept_when_the_run_is_refused(self):
        (self.folder / "log").write_text("old")
        self.warpscope("nvprof", "--log-file", "log", "missing", status=127)
        self.warpscope("nvprof", "--log-file", "log", "-f", "-o", "log", "true", status=125)
        self.assertEqual((self.folder / "log").read_text(), "old")

    def test_runs_of_nsys_at_once_each_get_a_number(self):
        with ThreadPoolExecutor(12) as pool:
            list(pool.map(self.profile, ["nsys profile"] * 24))
        self.assertEqual(len(list(self.folder.glob("report*.wstrace"))), 24)

    def test_nvprof_leaves_stdout_to_the_program_and_sums_up_on_stderr(self):
        done = self.profile("nvprof --kernels added")
        self.assertEqual(done.stdout, "hello\n")
        self.assertRegex(done.stderr, r"6\.0000us +2 +3\.0000us +2\.0000us +4\.0000us +add\(")
        calls = tables.nvprof_calls(done.stderr)
        self.assertEqual((calls[ADDED], calls["cudaLaunchKernel"]), (1, 3))

    def test_nvprof_gives_each_process_its_own_result(self):
        text = self.profile(
            "nvprof --print-gpu-summary", "fork { launch:child } wait launch:parent"
        ).stderr
        results = re.split(r"==\d+== Profiling result:", text)[1:]
        self.assertCountEqual(map(tables.nvprof_calls, results), [{"child": 1}, {"parent": 1}])

    def test_nvprof_measures_the_invocation_that_is_named(self):
        text = self.profile(f"nvprof --csv -m {COUNTER} --kernels ::add(:2").stderr
        found = [
            (row["Kernel"], row["Invocations"], float(row["Avg"])) for row in tables.rows(text)
        ]
        self.assertEqual(found, [(ADD, "1", 16)])

    def test_nvprof_has_a_table_of_events_before_that_of_metrics(self):
        # The fake gives this counter as 4 times its unit of 8 for each block.
        text = self.profile(f"nvprof --csv -e active_cycles -m {COUNTER} --kernels add(").stderr
        _, events, metrics = re.split(r"==\d+== (?:Event|Metric) result:\n", text)
        self.assertEqual(
            [list(row.items())[2:] for row in tables.rows(events)],
            [
                [("Invocations", "2"), ("Event Name", "active_cycles")]
                + [("Min", "32"), ("Max", "64"), ("Avg", "48"), ("Total", "96")]
            ],
        )
        self.assertEqual([row["Metric Name"] for row in tables.rows(metrics)], [COUNTER])

    def test_nvprof_sums_up_each_gpu_by_itself(self):
        self.env["FAKE_DEVICES"] = "2"
        script = "launch:first device:1 launch:second launch:second sync"
        text = self.profile("nvprof --print-summary-per-gpu", script).stderr
        parts = re.split(r'== Device ".*"', text)[1:]
        self.assertEqual(list(map(tables.nvprof_calls, parts)), [{"first": 1}, {"second": 2}])

    def test_ncu_prints_the_samples_of_each_source_line(self):
        text = self.profile("ncu --page source --csv", "launch:hot:1:50000 sync").stdout
        found = [(row["Kernel Name"], row["Source"], row["# Samples"]) for row in tables.rows(text)]
        self.assertEqual(found, [("hot", "/src/fake.cu:42", "50")])

    def test_a_run_that_could_not_measure_what_was_asked_fails(self):
        for flags, failure, lack in (
            (f"ncu --metrics {COUNTER}", "cuptiRangeProfilerEnable:35", "no counters"),
            (f"nvprof -m {COUNTER}", "cuptiRangeProfilerEnable:35", "no counters"),
            ("nsys profile", "cuptiSubscribe", "no GPU work"),
        ):
            command = *flags.split(), *app("launch sync")
            done = self.warpscope(*command, env={"FAKE_FAIL": failure}, status=125)
            self.assertIn(f"{lack} could be recorded", done.stderr)

    def test_nsys_prints_and_exports_what_was_captured(self):
        text = self.profile("nsys profile -c cudaProfilerApi --stats=true -o part").stdout
        self.assertRegex(text, r"100\.0 +1,000 +1 .* added\(float\*\)\n")
        grids = query(self.folder / "part.sqlite", "SELECT gridX FROM CUPTI_ACTIVITY_KIND_KERNEL")
        self.assertEqual(grids, [(3,)])

    def test_ncu_measures_the_launches_that_its_filters_choose(self):
        for flags, expected in {
            "": [(ADD, 1), (ADD, 2), (ADDED, 3)],
            "-k add": [(ADD, 1), (ADD, 2)],
            "-k regex:add -s 1 -c 1": [(ADD, 2)],
            "--nvtx --nvtx-include work/": [(ADD, 2)],
            "--kernel-id ::add:2": [(ADD, 2)],
            "--kernel-id :::1": [(ADD, 1), (ADDED, 3)],
            "--kernel-regex dded --print-kernel-base mangled": [("_Z5addedPf", 3)],
            "--profile-from-start off": [(ADDED, 3)],
            "--replay-mode application -k added --log-file stdout": [(ADDED, 3)],
        }.items():
            self.assertEqual(self.measured(flags), expected, flags)

    def test_ncu_shows_a_section_that_needs_no_counters(self):
        launches = tables.ncu_launches(self.profile("ncu --section LaunchStats -k add").stdout)
        self.assertEqual([list(sections) for _, sections in launches], [["Launch Statistics"]] * 2)
        self.assertEqual([s["Launch Statistics"]["Grid Size"] for _, s in launches], ["1", "2"])
