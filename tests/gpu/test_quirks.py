"""What CUPTI gets wrong, holds back or crashes on comes out right, or is named."""

import contextlib
import subprocess

from export.readers import query
from gpu.places import PROGRAMS
from support.harness import WARPSCOPE, GpuCase

QUIRKS = PROGRAMS / "quirks"
KILLED = 128 + 9
MIB = 1 << 20


class Names(GpuCase):
    def test_kernels_of_unloaded_modules_keep_their_own_names(self):
        for scenario in (
            "modules",
            "modules-in-graphs",
            "modules-in-updates",
            "modules-in-one-node",
        ):
            with self.subTest(scenario):
                rows = self.report(self.record(QUIRKS, scenario, 40), "gpu-trace")
                self.assertEqual(
                    [(row["name"], row["grid"][0]) for row in rows],
                    [(f"kern_{1000 + i}", i) for i in range(1, 41)],
                )

    def test_their_counters_are_filed_under_those_names(self):
        trace = self.record("--metrics", "sm__ctas_launched.sum", QUIRKS, "modules", 20)
        self.assertEqual(
            [(row["kernel"], row["value"]) for row in self.report(trace, "launch-metrics")],
            [(f"kern_{1000 + i}", i) for i in range(1, 21)],
        )

    def test_an_updated_graph_belongs_to_the_range_that_captured_the_update(self):
        trace = self.record(QUIRKS, "updated-graphs", 2000)
        for name, kernel in (("A", "tick"), ("B", "tock")):
            (row,) = self.report(trace, "kernels", "--range", name)
            self.assertIn(kernel, row["name"])
            self.assertEqual(row["calls"], 3 * 2000)


class Losses(GpuCase):
    def test_work_that_finished_behind_a_long_kernel_survives_a_kill(self):
        trace = self.record(QUIRKS, "killed-behind-long-kernel", status=KILLED)
        self.assertEqual(self.by_name(trace, "kernels")["tick"]["calls"], 5000)
        self.assertIn("--drain-timeout", self.warnings(trace))

    def test_with_a_longer_timeout_that_kernel_keeps_its_time(self):
        trace = self.record("--drain-timeout", 10, QUIRKS, "storm-behind-long-kernel")
        rows = self.by_name(trace, "kernels")
        self.assertAlmostEqual(rows["spin"]["total_ns"], 3e9, delta=1e8)
        self.assertEqual(rows["tick"]["calls"], 20000)

    def cupti_alone(self, scenario):
        cupti = self.info(self.record(QUIRKS, "ticks", 1))["processes"][0]["cupti_path"]
        said = self.execute(PROGRAMS / "bare_tracer", scenario, cupti).stdout
        print(scenario, said)
        return [int(number) for number in said.split()]

    def test_cupti_alone_gives_that_work_only_at_the_cost_of_the_long_kernels_time(self):
        self.assertEqual(self.cupti_alone("long-kernel"), [0, 5000, 1])

    def test_cupti_alone_starts_only_on_an_idle_gpu_and_holds_launches_up_until_then(self):
        start_ms, launch_ms = self.cupti_alone("busy-start")
        self.assertGreater(start_ms, 1500)
        self.assertGreater(launch_ms, 1000)

    def test_a_detached_workers_kernels_are_in_the_export(self):
        launcher = f"setsid sh -c 'sleep 0.3; {QUIRKS} ticks 7' >/dev/null 2>&1 &"
        self.warpscope("nsys", "profile", "--export=sqlite", "-o", "a", "sh", "-c", launcher)
        kernels = query(self.folder / "a.sqlite", "SELECT count(*) FROM CUPTI_ACTIVITY_KIND_KERNEL")
        self.assertEqual(kernels, [(7,)])

    def test_a_capture_is_whole_as_soon_as_it_has_stopped(self):
        trace = self.record("--capture", "api", QUIRKS, "killed-after-capture", status=KILLED)
        self.assertEqual(self.by_name(trace, "kernels")["tick"]["calls"], 100)

    def test_launches_from_the_device_are_said_to_be_missing(self):
        trace = self.record(PROGRAMS / "device_launch")
        self.assertIn("launches kernels or graphs from the GPU", self.warnings(trace))


class Numbers(GpuCase):
    def test_a_graphs_memory_counts_towards_the_peak_and_is_no_leak(self):
        trace = self.record(QUIRKS, "graph-memory")
        self.keep(trace, "graph-memory.wstrace")
        (row,) = self.report(trace, "memory")
        self.assertEqual((row["peak_bytes"], row["unfreed_bytes"]), (128 * MIB, 0))
        self.assertEqual(row["pool_peak_bytes"], 128 * MIB)

    def test_each_copy_of_a_batch_is_counted(self):
        trace = self.record(QUIRKS, "batched-copies")
        if "too old" in self.ran.stdout:
            self.skipTest("this toolkit has no batched copies")
        (row,) = self.report(trace, "transfers")
        self.assertEqual((row["calls"], row["bytes"]), (100, 100 * 4096))

    def test_a_green_context_is_judged_by_its_own_size(self):
        trace = self.record(QUIRKS, "green-context")
        self.keep(trace, "green-context.wstrace")
        (row,) = self.report(trace, "occupancy")
        self.assertEqual(row["waves"], 1)
        self.assertNotIn("small-grid", [f["rule"] for f in self.json("advise", trace)["findings"]])

    def test_freeing_imported_memory_does_not_crash_and_the_rest_is_recorded(self):
        rows = self.report(self.record(QUIRKS, "imported-pool"), "memory")
        self.assertEqual([(row["allocations"], row["unfreed_bytes"]) for row in rows], [(1, 0)] * 2)


class Ranges(GpuCase):
    def test_a_capture_keeps_to_the_domain_of_its_range(self):
        trace = self.record("--capture", "step@solver", QUIRKS, "two-domains")
        capture = "-c", "nvtx", "-p", "step@solver"
        self.warpscope("nsys", "profile", *capture, "-o", "a", QUIRKS, "two-domains")
        for one in trace, "a.wstrace":
            self.assertEqual(self.by_name(one, "kernels")["tick"]["calls"], 3)

    def test_kernels_get_ranges_of_their_own_exactly_where_cupti_alone_sees_none(self):
        trace = self.record("--metrics", "sm__ctas_launched.sum", QUIRKS, "modules", 1)
        cupti = self.info(trace)["processes"][0]["cupti_path"]
        seen = {
            ranges: int(self.execute(PROGRAMS / "bare_cupti", ranges, cupti).stdout)
            for ranges in ("own", "automatic")
        }
        print(cupti, seen)
        automatic = 0 if self.lacks_automatic_ranges(trace) else 1
        self.assertEqual(seen, {"own": 1, "automatic": automatic})


class Instructions(GpuCase):
    def test_many_launches_are_counted_while_their_records_are_collected(self):
        trace = self.record("--instructions", QUIRKS, "ticks", 1500, timeout=30)
        first = self.report(trace, "instructions")[0]
        self.assertEqual((first["executed"], first["counted_launches"]), (1500, 1500))
        self.assertEqual(self.info(trace)["counts"]["kernels"], 1500)


class SourceSamples(GpuCase):
    def samples(self, trace):
        totals = {}
        for row in self.report(trace, "lines"):
            name = "graph" if "spin_in_graph" in row["kernel"] else "plain"
            totals[name] = totals.get(name, 0) + row["samples"]
        return totals

    def test_a_long_queue_is_sampled_in_proportion_also_in_a_graph(self):
        trace = self.record("--source", QUIRKS, "long-queue")
        self.assertEqual((self.info(trace)["dropped"], self.warnings(trace)), (0, ""))
        samples = self.samples(trace)
        self.assertAlmostEqual(samples["plain"] / samples["graph"], 2, delta=0.1)

    def test_each_capture_is_sampled_whatever_ran_before_it(self):
        trace = self.record("--source", "--capture", "api", QUIRKS, "graph-before-captures")
        self.assertEqual((self.info(trace)["counts"]["kernels"], self.warnings(trace)), (3, ""))
        samples = self.samples(trace)
        self.assertAlmostEqual(samples["graph"] / samples["plain"], 2, delta=0.1)

    def test_a_second_capture_is_traced_under_other_samplers_and_counters_too(self):
        for options in ["--gpu-metrics"], ["--instructions"], ["--set", "quick"]:
            with self.subTest(options):
                trace = self.record(*options, "--capture", "api", QUIRKS, "graph-before-captures")
                self.assertEqual(self.info(trace)["counts"]["kernels"], 3, self.warnings(trace))

    def test_cupti_alone_cannot_sample_a_kernel_that_ran_in_a_graph_or_after_tracing(self):
        cupti = self.info(self.record(QUIRKS, "modules", 1))["processes"][0]["cupti_path"]
        sampled = [
            int(self.execute(PROGRAMS / "bare_sampler", f"after-{what}", cupti).stdout) > 0
            for what in ("launch", "graph", "tracing")
        ]
        self.assertEqual(sampled, [True, False, False])

    def test_tens_of_thousands_of_instructions_are_all_sampled(self):
        trace = self.record("--source", QUIRKS, "many-instructions")
        self.assertEqual((self.info(trace)["dropped"], self.warnings(trace)), (0, ""))
        places = {(row["kernel"], row["offset"]) for row in self.report(trace, "lines")}
        self.assertGreater(len(places), 30_000)

    def test_an_overflow_keeps_what_fitted_and_is_counted(self):
        trace = self.record("--source", QUIRKS, "one-long-kernel")
        self.assertGreater(self.samples(trace)["plain"], 1_000_000)
        self.assertEqual(self.info(trace)["dropped"], 1)
        self.assertIn("overflowed", self.warnings(trace))

    def test_an_overflow_keeps_tens_of_thousands_of_instructions(self):
        trace = self.record("--source", QUIRKS, "many-instructions-overflow")
        self.assertIn("overflowed", self.warnings(trace))
        places = {(row["kernel"], row["offset"]) for row in self.report(trace, "lines")}
        self.assertGreater(len(places), 30_000)

    @contextlib.contextmanager
    def beside(self, *command):
        """Goes on once the command has printed a line. Its input ends with the block."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, cwd=self.folder, env=self.env, **pipes) as process:
            self.assertEqual(process.stdout.readline(), b"ready\n")
            yield process

    def test_another_process_cannot_take_the_counters_between_a_graph_and_a_capture(self):
        trace = self.new_trace()
        run = WARPSCOPE, "run", "--quiet", "--source"
        with self.beside(
            *run, "--capture", "api", "-o", trace, QUIRKS, "graph-after-input"
        ) as sampled:
            with self.beside(*run, QUIRKS, "until-input-ends"):
                sampled.communicate(timeout=30)
        self.assertEqual((sampled.returncode, self.info(trace)["complete"]), (0, True))
        self.assertEqual(set(self.samples(trace)), {"graph", "plain"})

    def test_counters_that_are_taken_when_the_period_grows_cost_only_later_work(self):
        cupti = self.info(self.record(QUIRKS, "modules", 1))["processes"][0]["cupti_path"]
        trace = self.new_trace()
        run = WARPSCOPE, "run", "--quiet", "--source", "-o", trace, QUIRKS, "more-after-input"
        with self.beside(*run) as sampled:
            with self.beside(PROGRAMS / "bare_cupti", "grab", cupti) as rival:
                sampled.communicate(timeout=30)
                rival.terminate()
        self.assertEqual(sampled.returncode, 0)
        self.assertIn("took the GPU's counters", self.warnings(trace))
        self.assertGreater(self.info(trace)["counts"]["kernels"], 1000)
        self.assertEqual(self.info(trace)["dropped"], 1, "only the launch that was under way")

    def test_tracing_goes_on_while_another_process_has_the_counters(self):
        with self.beside(WARPSCOPE, "run", "--quiet", "--source", QUIRKS, "until-input-ends"):
            trace = self.record("--source", QUIRKS, "modules", 5)
        self.assertEqual(len(self.report(trace, "kernels")), 5)
        self.assertIn("another program holds", self.warnings(trace))
