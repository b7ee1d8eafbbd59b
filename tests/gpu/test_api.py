"""The C++ API."""

from gpu.places import EXAMPLES, PROGRAMS
from support.harness import GpuCase

SESSIONS = PROGRAMS / "sessions"


class Sessions(GpuCase):
    def test_recording_stops_and_starts_again_with_kernels_and_calls_in_both_parts(self):
        self.assertEqual(self.execute(SESSIONS, "restart").stderr, "")
        for part in (0, 1):
            trace = f"part{part}.wstrace"
            self.assertEqual(self.by_name(trace, "kernels")["tick"]["calls"], 3 + part)
            self.assertEqual(self.by_name(trace, "api")["cudaLaunchKernel"]["calls"], 3 + part)

    def test_a_scope_owns_its_late_kernel_and_its_captured_ones(self):
        self.assertEqual(self.execute(SESSIONS, "late-kernel").stderr, "")
        ranges = self.by_name("late.wstrace", "ranges")
        self.assertAlmostEqual(ranges["slow"]["gpu_ns"], 50e6, delta=1e6)
        self.assertLess(ranges["slow"]["total_ns"], 25e6)
        self.assertEqual((ranges["captured"]["kernels"], ranges["bystander"]["kernels"]), (8, 0))
        self.assertNotIn("tick", self.by_name("late.wstrace", "kernels"))

    def test_50_sessions_beside_four_launching_threads_each_have_their_work(self):
        done = self.execute(SESSIONS, "many")
        traces = sorted(self.folder.glob("*.wstrace"))
        (self.folder / "all").write_bytes(b"".join(trace.read_bytes() for trace in traces))
        self.keep(self.folder / "all", "sessions.wstrace")
        self.assertEqual(done.stderr, "")
        for number in range(50):
            report = self.json("stats", f"s{number}.wstrace", "--report", "kernels,api")
            kernels = {"graph" in row["name"]: row["calls"] for row in report["kernels"]}
            calls = {row["name"]: row["calls"] for row in report["api"]}
            # Only the driver's half is seen of a call that was under way at the start.
            launches = calls["cudaLaunchKernel"] + calls.get("cuLaunchKernel", 0)
            graphs = calls["cudaGraphLaunch"] + calls.get("cuGraphLaunch", 0)
            self.assertGreaterEqual(launches, 4 * 2 * 5)
            self.assertEqual(
                (kernels[False], kernels[True]),
                (launches, 3 * graphs),
                f"session {number}",
            )

    def test_a_session_joins_the_recording_of_run(self):
        trace = self.record(EXAMPLES / "scopes")
        self.assertEqual(self.by_name(trace, "kernels")["assemble"]["calls"], 2)
        self.assertFalse((self.folder / "scopes.wstrace").exists())
        self.execute(EXAMPLES / "scopes")
        self.assertEqual(self.by_name("scopes.wstrace", "kernels")["assemble"]["calls"], 1)
        self.assertEqual(self.by_name("scopes.wstrace", "ranges")["level 3"]["kernels"], 1)


class Measure(GpuCase):
    def test_values_times_and_totals_match_arithmetic(self):
        done = self.execute(SESSIONS, "measure", status=None)
        print(done.stdout, done.stderr)
        self.assertEqual(done.returncode, 0)
        lines = (line.split() for line in done.stdout.splitlines())
        got = {" ".join(words[:2]): [float(w) for w in words[2:]] for words in lines}
        self.assertEqual(got["timed runs"], [1 + 5])
        self.assertAlmostEqual(got["timed ns"][1], 5e6, delta=1e5)
        self.assertAlmostEqual(got["timed span"][0], 5e6, delta=5e5)
        self.assertEqual((got["pair values"], got["pair total"]), ([80, 240], [320]))
        self.assertAlmostEqual(got["overlap total"][0], 5e6, delta=2e6)
        self.assertEqual(got["graph total"], [56])
        self.assertEqual(
            (got["once runs"], got["once values"], got["once effect"]), ([1], [80, 240], [1])
        )
        self.assertEqual(got["inside values"], [40])
        kernel = self.report("around.wstrace", "kernels")[0]
        self.assertEqual([kernel["calls"]], got["inside runs"])

    def test_the_tuner_picks_the_fastest_block_size(self):
        output = self.execute(EXAMPLES / "tune_block_size").stdout
        print(output)
        *rows, verdict = output.splitlines()[1:]
        times = {int(row.split()[0]): float(row.split()[1]) for row in rows}
        self.assertEqual(list(times), [32, 64, 128, 256, 512, 1024])
        self.assertEqual(times[int(verdict.split()[-1])], min(times.values()))
        self.assertGreater(times[32], 1.5 * min(times.values()))

    def test_the_catch2_example_passes_the_coalesced_kernel_and_catches_the_strided_one(self):
        self.execute(EXAMPLES / "coalescing_test")
        done = self.execute(EXAMPLES / "coalescing_test", "[strided]", status=None)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("12.5 > 90", done.stdout)
