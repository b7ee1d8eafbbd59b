"""`warpscope advise` on traces of whole programs, recorded on an H100 or an H200."""

from support.harness import FIXTURES, Case

TRACES = FIXTURES / "programs"


class Programs(Case):
    def findings(self, name):
        return self.json("advise", TRACES / f"{name}.wstrace")["findings"]

    def test_a_resnet_waits_for_its_loader_and_pinning_gains_nothing_yet(self):
        wait, pinning, read = self.findings("slow-loader")
        self.assertEqual((wait["rule"], wait["line"]), ("input-wait", 23))
        self.assertRegex(wait["evidence"], "2 worker processes were computing, .* ColorJitter")
        self.assertEqual((pinning["rule"], pinning["line"]), ("pageable-copy", 24))
        self.assertEqual(pinning["matters_after"], "input-wait")
        self.assertEqual((read["line"], read["matters_after"]), (31, "input-wait"))
        self.assertEqual(read["saving_ns"], read["predicted_later_ns"])

    def test_with_a_fast_loader_the_pageable_copy_comes_next_and_then_the_read_of_the_loss(self):
        pinning, read = self.findings("fast-loader")
        self.assertEqual((pinning["rule"], pinning["line"]), ("pageable-copy", 24))
        self.assertEqual((read["rule"], read["line"]), ("sync-in-loop", 31))
        # Without a profiler, pinning took a step from 34.8 to 25.5 ms.
        self.assertAlmostEqual(pinning["predicted_step_ns"], 9.3e6, delta=0.93e6)

    def test_the_read_of_the_loss_is_listed_also_where_a_slow_host_leaves_it_little(self):
        pinning, read = self.findings("fast-loader-slow-host")
        self.assertEqual((pinning["rule"], pinning["line"]), ("pageable-copy", 24))
        self.assertEqual((read["rule"], read["line"]), ("sync-in-loop", 31))
        self.assertEqual(read["matters_after"], "pageable-copy")
        self.assertLess(read["predicted_later_ns"], pinning["predicted_ns"] / 10)

    def test_where_slow_launches_hide_that_read_its_saving_says_that_it_assumes_quick_ones(self):
        _, read = self.findings("fast-loader-slower-host")
        self.assertEqual((read["rule"], read["line"]), ("sync-in-loop", 31))
        self.assertIn("assumes that launches are quick", read["evidence"])

    def test_a_window_of_two_steps_still_names_the_loader(self):
        trace = TRACES / "slow-loader.wstrace"
        start_us = self.report(trace, "steps")[10]["start_ns"] // 1000
        window = "--from", f"{start_us}us", "--until", f"{start_us + 1_000_000}us"
        self.assertLess(len(self.report(trace, "steps", *window)), 3)
        advice = self.json("advise", trace, *window)
        self.assertIn("under 3 steps", advice["notes"][-1]["text"])
        first = advice["findings"][0]
        self.assertEqual((first["rule"], first["line"]), ("input-wait", 23))

    def test_a_line_in_a_filter_is_that_line_alone(self):
        trace = TRACES / "slow-loader.wstrace"
        self.assertEqual(self.report(trace, "kernels", "--file", "train.py:2"), [])
        lines = [row["line"] for row in self.report(trace, "code", "--file", "train.py:24")]
        self.assertEqual([line for line in lines if line], [24])

    def test_released_reports_keep_their_places_in_csv(self):
        text = self.warpscope("stats", TRACES / "slow-loader.wstrace", "--format", "csv").stdout
        tables = [line[2:] for line in text.splitlines() if line.startswith("# ")]
        self.assertEqual(
            tables[:6], ["busy", "kernels", "transfers", "api", "ranges", "step-parts"]
        )

    def test_a_step_says_how_much_of_it_is_tracings(self):
        shown = " ".join(self.warpscope("advise", TRACES / "item-loop.wstrace").stdout.split())
        self.assertRegex(shown, r"About [\d.]+ us of that step is tracing's own cost")

    def test_time_that_a_step_leaves_out_is_not_called_part_of_it(self):
        shown = " ".join(self.warpscope("advise", TRACES / "sgemm-sampled.wstrace").stdout.split())
        self.assertIn("of each step's 47.73 ms.", shown)
        self.assertNotIn("tracing's own cost", shown)

    def test_what_xlas_autotuner_tried_does_not_trip_the_gate(self):
        old, new = TRACES / "jax-checkpoints.wstrace", TRACES / "jax-checkpoints-fixed.wstrace"
        rows = self.json("diff", old, new, "--fail-over", "5%")["rows"]
        verdicts = {row["name"]: row["verdict"] for row in rows}
        self.assertEqual(verdicts["TSL:XlaModule:#hlo_module=input_reduce_fusion# (GPU)"], "slower")
        self.assertEqual(verdicts["step time"], "faster")

    def test_a_models_kernels_stay_distinct_in_the_tree_and_in_folded_stacks(self):
        trace = TRACES / "slow-loader.wstrace"
        leaves = [row for row in self.report(trace, "tree") if row["kind"] != "frame"]
        count = len({row["name"] for row in leaves})
        self.assertEqual(len({row["label"].partition("GPU: ")[2] for row in leaves}), count)
        self.warpscope("export", trace, "-o", "a.folded")
        lines = (self.folder / "a.folded").read_text().splitlines()
        self.assertEqual(len({line.rsplit(" ", 1)[0].rsplit(";")[-1] for line in lines}), count)

    def test_adding_up_gradients_is_part_of_the_backward_pass(self):
        trace = TRACES / "slow-loader.wstrace"
        of_backward = self.by_name(trace, "operators", "--file", "train.py:29$")["aten::add_"]
        self.assertEqual(
            self.by_name(trace, "operators")["aten::add_"]["backward_ns"], of_backward["gpu_ns"]
        )
        self.assertGreater(of_backward["gpu_ns"], 0)

    def test_decoding_in_a_graph_draws_nothing_and_its_operators_are_those_of_the_capture(self):
        self.assertEqual(self.findings("graph-decode"), [])
        trace = TRACES / "graph-decode.wstrace"
        self.assertEqual(self.report(trace, "operators")[0]["name"], "aten::mm")
        self.assertTrue(all(row["line"] for row in self.report(trace, "code") if row["kernels"]))

    def test_xlas_autotuning_is_not_taken_for_the_loop(self):
        self.assertEqual(self.findings("jax-autotuned"), [])
        steps = self.report(TRACES / "jax-autotuned.wstrace", "steps")
        self.assertEqual(len(steps), 45)
        self.assertAlmostEqual(steps[-2]["duration_ns"], 5.6e6, delta=0.5e6)

    def test_loading_in_a_range_of_xlas_is_no_cold_start(self):
        self.assertEqual(self.findings("jax-short"), [])

    def test_xlas_ranges_are_added_up_without_their_ids_and_a_diff_of_them_stays_short(self):
        tuned, other = TRACES / "jax-autotuned.wstrace", TRACES / "jax-short.wstrace"
        names = [row["name"] for row in self.report(tuned, "ranges")]
        self.assertIn("XlaModule:#hlo_module=jit_update", names)
        self.assertFalse([name for name in names if "program_id" in name])
        self.assertLess(self.warpscope("diff", tuned, other).stdout.count("\n"), 200)

    def test_reading_each_token_is_a_wait_and_tracings_share_of_it_is_not_promised(self):
        (reads,) = self.findings("item-loop")
        self.assertEqual((reads["rule"], reads["line"]), ("sync-in-loop", 49))
        # Without a profiler, the fix saved 739 ms.
        self.assertAlmostEqual(reads["predicted_ns"], 739e6, delta=74e6)

    def test_top_judges_tritons_winner_and_asks_nothing_about_the_autotuners_kernel(self):
        advice = self.json("advise", TRACES / "triton-top.wstrace")
        verdicts = [(row["kernel"], row["verdict"]) for row in advice["verdicts"]]
        self.assertEqual(verdicts, [("matmul_kernel", "compute-bound")])
        (step,) = advice["next_steps"][:1]
        self.assertIn("of matmul_kernel show?", step["question"])
        self.assertIn("--set detailed --top 1 --", step["command"])

    def test_the_steady_steps_keep_the_counters_of_a_shape_that_was_measured_before_them(self):
        trace, window = TRACES / "triton-top.wstrace", ("--from", "265352456us")
        (roof,) = self.report(trace, "roofs", *window)
        launches = self.report(trace, "gpu-trace", *window, "--kernel", "matmul_kernel")
        self.assertEqual(roof["calls"], sum(row["grid"] == roof["grid"] for row in launches))
        (verdict,) = self.json("advise", trace, *window)["verdicts"]
        self.assertEqual(verdict["verdict"], "compute-bound")
        self.assertEqual(self.report(trace, "roofs", "--until", "1ms"), [])

    def test_no_findings_are_followed_by_what_was_not_judged(self):
        text = self.warpscope("advise", TRACES / "triton-top.wstrace", "--kernel", "typo").stdout
        self.assertIn("  none\n  No GPU work passes the filter", text)

    def test_an_nccl_rank_that_sleeps_for_30_ms_is_late_by_that_much(self):
        first = self.findings("late-rank")[0]
        self.assertEqual((first["rule"], first["rank"], first["line"]), ("straggler", 1, 7))
        self.assertAlmostEqual(first["predicted_step_ns"], 30e6, delta=0.5e6)
        (row,) = self.report(TRACES / "late-rank.wstrace", "collectives")
        self.assertEqual((row["name"], row["bytes"], row["matched"]), ("AllReduce", 4 << 20, 10))

    def test_the_gaps_of_ranks_that_share_a_gpu_may_mix_them_and_say_so(self):
        gaps = "stats", TRACES / "late-rank.wstrace", "--report", "gaps"
        self.assertIn("range of one", str(self.json(*gaps)["caveats"]))
        self.assertNotIn("range of one", str(self.json(*gaps, "--rank", 1)))

    def test_counts_name_the_guilty_loads_of_two_matrix_products_and_l1_is_their_roof(self):
        found = [
            (row["rule"], row["source"].split("/")[-1]) for row in self.findings("sgemm-lines")
        ]
        self.assertEqual(found, [("uncoalesced", "sgemm.cu:12"), ("bank-conflict", "sgemm.cu:30")])
        # It ran five times, and the pauses in which samples were collected hide none of them.
        naive = self.findings("sgemm-lines")[0]
        self.assertAlmostEqual(naive["predicted_ns"] / naive["predicted_step_ns"], 5, delta=0.1)
        roofs = self.report(TRACES / "sgemm-lines.wstrace", "roofs")
        self.assertEqual([row["roof"] for row in roofs], ["L1"] * 3)
