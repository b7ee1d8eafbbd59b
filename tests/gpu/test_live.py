"""Standby, snapshots and `top` on a serving loop."""

import time
from pathlib import Path

from gpu.places import PROGRAMS, script
from support.harness import WARPSCOPE, GpuCase
from support.live import BackgroundCase


class Live(BackgroundCase, GpuCase):
    def command(self, mode, *options):
        python, self.source = script(self, "serving.py", "torch")
        return [WARPSCOPE, "run", *options, python, self.source, mode]

    def serve(self, mode, *options):
        run = self.background(*self.command(mode, *options))
        self.wait_until_ready(run)
        return run

    def line_of(self, comment):
        lines = Path(self.source).read_text().splitlines()
        return 1 + next(i for i, line in enumerate(lines) if line.endswith(f"# {comment}"))

    def launches_of(self, trace, part):
        return sum(row["calls"] for row in self.report(trace, "kernels", "--kernel", part))

    def test_twenty_attaches_give_whole_traces_and_leave_the_results_right(self):
        run = self.serve("serve", "--standby")
        for number in range(20):
            with self.subTest(number):
                trace = self.take("attach", run, "--duration", "300ms", "--quiet")
                info = self.info(trace)
                self.assertEqual((info["complete"], info["dropped"]), (True, 0))
                self.assertEqual(self.warnings(trace), "")
                requests = self.by_name(trace, "ranges")["request"]["calls"]
                self.assertGreater(requests, 10)
                # The first and the last request may be recorded in part.
                for kernel in "sin_kernel", "cos_kernel":
                    self.assertAlmostEqual(self.launches_of(trace, kernel), requests, delta=2)
        self.keep(trace, "attach.wstrace")
        self.finish(run)

    def test_counters_and_samples_begin_and_end_while_the_server_launches(self):
        run = self.serve("serve", "--standby")
        ways = {
            "--source": "source_samples",
            "--instructions --kernel sin_kernel": "instructions",
            "--gpu-metrics": "gpu_samples",
            "--set quick --replay loop": "measurements",
            "--set quick --launch-count 2": "measurements",
        }
        for options in [*ways, *ways]:
            with self.subTest(options):
                asked = "--duration", "1.5s", "--quiet", *options.split()
                info = self.info(self.take("attach", run, *asked, timeout=20))
                self.assertTrue(info["complete"])
                self.assertGreater(info["counts"][ways[options]], 0, info["warnings"])
        self.finish(run)

    def test_a_graph_from_before_keeps_its_line(self):
        run = self.serve("serve", "--standby", "--graph-stacks")
        trace = self.take("attach", run, "--duration", "300ms")
        rows = self.report(trace, "code", "--kernel", "cos_kernel")
        self.assertEqual([r["line"] for r in rows if r["kernels"]], [self.line_of("captured")])
        self.finish(run)

    def test_the_driver_numbers_a_stream_as_cupti_does(self):
        run = self.background(WARPSCOPE, "run", "--standby", PROGRAMS / "named_stream")
        self.wait_until_ready(run)
        trace = self.take("attach", run, "--duration", "300ms")
        # Only a stream with work has a track.
        self.warpscope("export", trace, "--to", "chrome", "-o", "t.json")
        self.assertIn("the-named-stream", (self.folder / "t.json").read_text())
        self.finish(run)

    def test_one_slow_step_among_a_thousand_gives_one_snapshot_with_its_line(self):
        self.execute(*self.command("slow", "--snapshot-on", "slow-step"), timeout=300)
        (trace,) = self.folder.glob("*.wstrace")
        self.keep(trace, "slow-step.wstrace")
        (finding,) = self.findings(trace, "slow-step")
        self.assertEqual(finding["line"], self.line_of("planted"))

    def test_a_snapshot_names_the_spinning_kernel_its_line_and_the_waiting_call(self):
        run = self.serve("spin", "--keep", "30s")
        for _ in range(2):
            trace = self.take("snapshot", run, "--quiet")
        self.keep(trace, "hang.wstrace")
        rows = {row["kind"]: row for row in self.report(trace, "pending")}
        self.assertIn("spin_kernel", rows["kernel"]["name"])
        self.assertEqual(rows["kernel"]["state"], "running")
        self.assertEqual(rows["kernel"]["line"], self.line_of("spins"))
        self.assertEqual(rows["call"]["name"], "cudaDeviceSynchronize")
        self.assertEqual(rows["call"]["line"], self.line_of("waits"))
        (behind,) = self.report(trace, "kernels", "--kernel", "tan_kernel")
        self.assertEqual(behind["timed"], 2)
        self.finish(run)

    def test_a_snapshot_names_a_stuck_graph_and_the_program_goes_on_afterwards(self):
        run = self.serve("spin-in-graph", "--keep", "30s")
        trace = self.take("snapshot", run, "--quiet")
        (graph,) = [row for row in self.report(trace, "pending") if row["kind"] == "kernel"]
        self.assertIn("graph", graph["name"])
        self.assertEqual(graph["line"], self.line_of("replays"))
        self.finish(run)

    def assert_has_the_servers_kernels(self, trace):
        self.assertTrue(self.info(trace)["complete"])
        rows = self.warpscope("nsys", "stats", "-r", "cuda_gpu_trace", "-f", "csv", trace).stdout
        self.assertGreater(rows.count("sin_kernel"), 10)
        self.assertGreater(rows.count("cos_kernel"), 10)

    def familiar(self, line):
        """The server, under flags that vLLM's guide gives."""
        flags = "--trace-fork-before-exec=true", "--cuda-graph-trace=node"
        return (
            WARPSCOPE,
            "nsys",
            *line.split(),
            *flags,
            *script(self, "serving.py", "torch"),
            "serve",
        )

    def test_a_delay_and_a_duration_end_a_server_and_leave_its_trace(self):
        self.execute(*self.familiar("profile -o part --delay 25 --duration 2"), status=None)
        self.assert_has_the_servers_kernels("part.wstrace")

    def test_start_and_stop_take_a_trace_of_a_server(self):
        self.env["TMPDIR"] = str(self.folder)
        run = self.background(*self.familiar("launch --session-new llm"))
        self.wait_until_ready(run)
        self.warpscope("nsys", "start", "--session=llm", "-o", "part")
        time.sleep(1)
        self.warpscope("nsys", "stop", "--session=llm")
        self.assert_has_the_servers_kernels("part.wstrace")
        self.finish(run)

    def test_top_has_the_step_and_what_nvml_says(self):
        run = self.serve("serve", "--standby")
        shown = self.json("top", run.pid, "--count", "1", "--interval", "3s")
        (process,), (gpu,) = shown["processes"], shown["gpus"]
        self.assertGreater(process["steps"], 100)
        self.assertTrue(0 < gpu["busy_pct"] <= 100, gpu)
        self.assertTrue(0 < gpu["used_bytes"] < gpu["total_bytes"], gpu)
        self.assertTrue(gpu["sm_pct"] is None or 0 < gpu["sm_pct"] <= 100, gpu)
        self.finish(run)
