"""Counters inside graphs leave the program's results as they are."""

from collections import Counter

from gpu.places import PROGRAMS, script
from gpu.test_replay import REQUESTS, TWO_PASSES, WARPS_PER_BLOCK
from support.harness import GpuCase

GRAPHS = PROGRAMS / "graphs"
WAYS = [["--launch-count", 6], ["--replay", "loop"]]


class Graphs(GpuCase):
    def measure(self, command, *options):
        """Checks the result and the trace against a plain run's, and returns the requests."""
        plain = self.record(*command)
        result = self.ran.stdout
        self.trace = self.record("--metrics", TWO_PASSES, *options, *command)
        print(self.ran.stderr)
        self.assertEqual(self.ran.stdout, result)
        work = [
            sorted((row["name"], row["bytes"] or 0) for row in self.in_graphs(trace))
            for trace in (plain, self.trace)
        ]
        self.assertTrue(work[0])
        self.assertEqual(*work)
        return [r for r in self.report(self.trace, "launch-metrics") if r["metric"] == REQUESTS]

    def in_graphs(self, trace):
        return [row for row in self.report(trace, "gpu-trace") if row["graph"]]

    def grids(self, scenario, *options):
        rows = self.measure([GRAPHS, scenario], *options)
        for row in rows:
            if row["kernel"].startswith("mix") and "in_grid" not in row["kernel"]:
                self.assertEqual(row["value"], WARPS_PER_BLOCK * row["grid"][0])
        return [row["grid"][0] for row in rows]

    def test_kernels_copies_memsets_and_a_child_graph(self):
        for options in WAYS:
            with self.subTest(options):
                self.assertEqual(set(self.grids("every-kind", *options)), {1, 2, 3})
                self.assertEqual(self.warnings(self.trace), "")

    def test_clusters_cooperative_launches_and_large_shared_memory(self):
        for options in WAYS:
            with self.subTest(options):
                self.assertEqual(set(self.grids("attributes", *options)), {4, 5, 6})

    def test_disabled_nodes_changed_parameters_and_updates(self):
        self.assertEqual(self.grids("changes"), [1, 2, 2, 3, 5, 4, 5])

    def test_launches_on_several_streams_stay_in_order(self):
        self.assertEqual(self.grids("two-streams", "--kernel", "mix", "--replay", "loop"), [2])

    def test_a_graph_that_allocates_runs_untouched(self):
        self.assertEqual(self.grids("allocation"), [])
        self.assertIn("allocates or frees", self.warnings(self.trace))

    def test_each_kernel_of_a_frameworks_graph_is_measured(self):
        for way, module in ("graph", "torch"), ("compile", "triton"), ("jax", "jax"):
            with self.subTest(way):
                rows = self.measure([*script(self, "graphs.py", module), way], "--replay", "loop")
                runs = Counter(
                    r["name"] for r in self.in_graphs(self.trace) if r["kind"] == "kernel"
                )
                # XLA also makes graphs of what runs only once, outside the loop.
                nodes = {name for name, count in runs.items() if count >= 10}
                self.assertTrue(nodes)
                self.assertLessEqual(nodes, {row["kernel"] for row in rows})

    def test_instructions_are_counted_in_a_graph(self):
        # With the filter, counting is switched off and on again between any two launches.
        for chosen in "", "--kernel mix_large":
            with self.subTest(chosen):
                trace = self.record("--instructions", *chosen.split(), GRAPHS, "every-kind")
                rows = [r for r in self.report(trace, "instructions") if "mix_large" in r["kernel"]]
                # 12 launches of 2 blocks. Each warp loads 4 sectors and stores 4.
                warps = 12 * 2 * WARPS_PER_BLOCK
                self.assertEqual((rows[0]["executed"], rows[0]["counted_launches"]), (warps, 12))
                self.assertEqual(sum(row["sectors"] for row in rows), 8 * warps)
