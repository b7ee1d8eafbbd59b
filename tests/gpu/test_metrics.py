"""Metrics against values that arithmetic gives for the examples' kernels."""

import re

from support.harness import BUILD, GpuCase

EXAMPLES = BUILD / "examples"
KNOWN_COUNTS = BUILD / "tests" / "programs" / "known_counts"
THREADS = 4096 * 256
ROUNDS = 100
TERABYTES = 1e12

# For the kernel `everything`: a value must lie above the first number, and at most at the second.
NVPROF_RANGES = {
    "achieved_occupancy": (0.1, 1),
    "branch_efficiency": (50, 99.999),
    "warp_execution_efficiency": (80, 100),
    "inst_per_warp": (ROUNDS, 20 * ROUNDS),
    "ipc": (0.01, 4),
    "issued_ipc": (0.01, 4),
    "inst_replay_overhead": (-0.01, 0.5),
    "inst_fp_32": (60 * THREADS, 80 * THREADS),
    "flop_hp_efficiency": (0, 100),
    "gld_efficiency": (99.9, 100),
    "gld_throughput": (1e9, 40 * TERABYTES),
    "gst_throughput": (1e9, 40 * TERABYTES),
    "gld_transactions": (THREADS / 8 - 1, THREADS / 8),
    "gst_transactions": (THREADS / 8 - 1, THREADS / 8),
    "gld_transactions_per_request": (3.99, 4),
    "gst_transactions_per_request": (3.99, 4),
    "dram_read_throughput": (0, 10 * TERABYTES),
    "dram_read_transactions": (0, 64 * THREADS),
    "l2_utilization": (0, 10),
    "local_load_throughput": (1e9, 40 * TERABYTES),
    "local_store_throughput": (1e9, 40 * TERABYTES),
    "shared_load_throughput": (1e9, 40 * TERABYTES),
    "shared_store_throughput": (1e9, 40 * TERABYTES),
    "shared_store_transactions": (THREADS / 32 - 1, 3 * THREADS / 32),
    "shared_load_transactions_per_request": (0.99, 3),
    "shared_store_transactions_per_request": (0.99, 3),
    "stall_sync": (0, 100),
    "stall_texture": (-1e-9, 1),
}
OTHER_STALLS = [
    "stall_constant_memory_dependency",
    "stall_exec_dependency",
    "stall_inst_fetch",
    "stall_memory_dependency",
    "stall_memory_throttle",
    "stall_not_selected",
    "stall_other",
    "stall_pipe_busy",
    "stall_sleeping",
]


class MetricsTest(GpuCase):
    def measure(self, options, *command, keep=None):
        """Each kernel's mean values, by kernel and metric."""
        self.trace = self.record(*options, "--", *command, timeout=60)
        if keep:
            self.keep(self.trace, keep + ".wstrace")
        values = {}
        for row in self.report(self.trace, "metrics"):
            kernel = row["kernel"].split("(")[0].removeprefix("void ")
            values.setdefault(kernel, {})[row["metric"]] = row["avg"]
        self.assertTrue(values, self.ran.stderr)
        return values

    def named(self, names, kernel, *command, keep=None):
        values = self.measure(
            ["--metrics", ",".join(names), "--kernel", kernel], *command, keep=keep
        )
        print(values)
        return values

    def near(self, value, expected, tolerance=1e-6):
        self.assertIsNotNone(value)
        self.assertAlmostEqual(value, expected, delta=tolerance * expected)

    def test_matrix_add_reads_its_two_inputs_once(self):
        name = "dram__bytes_read.sum"
        options = ["--metrics", name, "--kernel", "matrix_add", "--launch-count", "3"]
        values = self.measure(options, EXAMPLES / "matrix_add", "fast", keep="matrix_add_dram")
        print(values)
        self.near(values["matrix_add"][name], 2 * 4 * 4096**2, 0.03)

    def test_a_stride_of_eight_floats_uses_an_eighth_of_each_sector(self):
        names = ["gld_efficiency", "gld_transactions_per_request", "shared_efficiency"]
        values = self.named(names, "weigh", EXAMPLES / "memory_access", "slow", "fast", keep="gld")
        for kernel, efficiency, sectors in [("coalesced", 100, 4), ("strided", 12.5, 32)]:
            self.near(values["weigh_" + kernel]["gld_efficiency"], efficiency)
            self.near(values["weigh_" + kernel]["gld_transactions_per_request"], sectors)
        self.assertIsNone(values["weigh_strided"]["shared_efficiency"], "it uses no shared memory")

    def test_a_column_of_an_unpadded_tile_takes_32_trips(self):
        name = "shared_load_transactions_per_request"
        values = self.named([name], "transpose", EXAMPLES / "transpose", "slow", "fast")
        # The banks also serve L1's fills, which now and then make a load try again.
        self.near(values["transpose<0u>"][name], 32, 0.02)
        self.near(values["transpose<1u>"][name], 1, 0.1)

    def test_an_even_odd_branch_idles_half_the_lanes(self):
        names = ["warp_execution_efficiency", "branch_efficiency"]
        values = self.named(names, "process", EXAMPLES / "divergence", "slow", "fast")
        self.near(values["process_divergent"]["warp_execution_efficiency"], 50, 0.04)
        self.near(values["process_uniform"]["warp_execution_efficiency"], 100)
        self.assertLess(values["process_divergent"]["branch_efficiency"], 100)
        self.near(values["process_uniform"]["branch_efficiency"], 100)

    def test_operations_are_counted_exactly_and_lie_under_their_roofs(self):
        names = "flop_count_sp,flop_count_dp,flop_count_tensor,gpu__time_duration.sum"
        options = ["--metrics", names, "--section", "roofline", "--kernel", "flops_"]
        values = self.measure(options, KNOWN_COUNTS, "counted", keep="roofline")
        print(values)
        for kind, count, flops in [
            ("fp32", "flop_count_sp", 4 * ROUNDS * THREADS),
            ("fp64", "flop_count_dp", 4 * ROUNDS * THREADS),
            ("tensor", "flop_count_tensor", 2 * 16**3 * ROUNDS * THREADS // 32),
        ]:
            with self.subTest(kind):
                found = values["flops_" + kind]
                self.assertEqual(found[count], flops)
                achieved = found[f"roofline__{kind}_achieved"]
                self.near(achieved, flops / found["gpu__time_duration.sum"] * 1e9, 0.15)
                self.assertLess(achieved, found[f"roofline__{kind}_peak"])
                if not self.lacks_automatic_ranges(self.trace):  # which pads so short a kernel
                    self.assertGreater(achieved, 0.1 * found[f"roofline__{kind}_peak"])
        if self.json("metrics", "--check", "ipc")["chip"] == "GH100":
            # In a cycle its SM does 2048 dense FP16 multiply-adds, and 128 FP32 ones.
            peaks = values["flops_tensor"]
            self.near(peaks["roofline__tensor_peak"] / peaks["roofline__fp32_peak"], 16, 0.02)
            # Its L1 delivers 128 bytes in that cycle, and its FP32 lanes do 256 operations.
            self.near(peaks["roofline__l1_peak"] / peaks["roofline__fp32_peak"], 0.5, 0.02)
        self.assertEqual(values["flops_fp32"]["flop_count_dp"], 0)
        self.assertIsNone(values["flops_fp32"]["roofline__tensor_peak"])

    def test_an_atomic_is_a_read_and_a_write_at_l2(self):
        names = ["l2_read_transactions", "l2_write_transactions"]
        values = self.named(names, "atomics_", KNOWN_COUNTS, "atomics", keep="atomics")
        sectors = THREADS * 4 // 32
        for kernel in ("atomics_reduce", "atomics_fetch"):
            for name in names:
                with self.subTest(kernel=kernel, name=name):
                    # Where L2 has two halves, a request for the far one is counted in both.
                    self.assertGreaterEqual(values[kernel][name], sectors)
                    self.assertLessEqual(values[kernel][name], 2.1 * sectors)

    def test_the_shared_memory_configuration_is_the_real_one_or_absent(self):
        name = "launch__shared_mem_config_size"
        traced = self.record(KNOWN_COUNTS, "tile")
        rows = {row["metric"]: row["min"] for row in self.report(traced, "sections")}
        size = rows[name]
        self.assertGreaterEqual(size, rows["launch__resident_blocks"] * 48 * 1024)
        if self.json("metrics", "--check", "ipc")["chip"] == "GH100":
            self.assertEqual(size, 228 * 1024)
        replayed = self.named([name, "inst_executed"], "large_tile", KNOWN_COUNTS, "tile")
        self.assertIn(replayed["large_tile"][name], (size, None))

    def test_a_very_long_name_is_demangled_and_found(self):
        options = ["--metrics", "inst_executed", "--kernel", "long_name<Extent<1000000>,"]
        (kernel,) = self.measure(options, KNOWN_COUNTS, "name", keep="long_name")
        extents = ", ".join(f"Extent<{1000000 + n}>" for n in range(150))
        self.assertEqual(kernel, f"long_name<{extents} >")
        found = self.warpscope(
            "ncu", "-k", "long_name", "--metrics", "smsp__inst_executed.sum", KNOWN_COUNTS, "name"
        )
        self.assertRegex(found.stdout, r"smsp__inst_executed.sum +inst +[1-9]")

    def test_each_nvprof_name_is_sane_and_the_stalls_add_up(self):
        self.assertEqual(len(NVPROF_RANGES), 28)
        names = [*NVPROF_RANGES, *OTHER_STALLS]
        values = self.named(names, "everything", KNOWN_COUNTS, "counted", keep="nvprof_names")
        found = values["everything"]
        for name, (low, high) in NVPROF_RANGES.items():
            with self.subTest(name):
                self.assertGreater(found[name], low)
                self.assertLessEqual(found[name], high)
        self.near(sum(found[name] for name in names if name.startswith("stall_")), 100, 0.1)

    def test_theoretical_occupancy_equals_the_runtimes_over_a_sweep(self):
        trace = self.record(KNOWN_COUNTS, "occupancy", timeout=60)
        self.keep(trace, "occupancy_sweep.wstrace")
        lines = re.findall(r"^resident (\d+) (\d+) (.*)$", self.ran.stdout, re.MULTILINE)
        self.assertGreater(len(lines), 150)
        ours = {row["grid"][0]: row["blocks_per_sm"] for row in self.report(trace, "occupancy")}
        wrong = [
            (*line, ours.get(int(line[0])))
            for line in lines
            if ours.get(int(line[0])) != int(line[1])
        ]
        print(len(lines), "launch shapes,", len(wrong), "differ")
        self.assertEqual(wrong, [])

    def test_every_set_gives_a_value_for_each_of_its_metrics(self):
        # The kernel does no tensor work, so there is no mix of types to take the peak of.
        may_be_absent = {"roofline__tensor_peak"}
        chip = self.json("metrics", "--check", "ipc")["chip"]
        for name in ["quick", "basic", "detailed", "roofline", "full"]:
            with self.subTest(name):
                options = ["--set", name, "--kernel", "everything"]
                found = self.measure(options, KNOWN_COUNTS, "counted", keep="set_" + name)
                planned = self.json("metrics", "--set", name, "--chip", chip)
                print(name, len(planned["metrics"]), "metrics,", planned["passes"], "passes")
                found = found["everything"]
                self.assertEqual(set(found), {row["name"] for row in planned["metrics"]})
                absent = {key for key, value in found.items() if value is None}
                self.assertEqual(absent, may_be_absent & set(found))
