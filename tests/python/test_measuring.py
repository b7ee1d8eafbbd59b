"""`measure` and `compare` on the fake GPU, where a kernel reads 8 bytes of DRAM for each block."""

from support.harness import WARPSCOPE
from support.scripts import FakeScriptCase

READ = "dram__bytes_read.sum"
# The fake gives each counter 8 x blocks x its place in the catalogue, which has 8 before these.
ROOFS = {
    "FAKE_METRICS": "sm__throughput.avg.pct_of_peak_sustained_elapsed,"
    "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed"
}


class Measuring(FakeScriptCase):
    def test_it_gives_each_kernels_times_shape_and_counters_and_the_totals(self):
        kernels, total, times = self.said(
            f"""
            durations = iter([9000, 1000, 2000, 6000])
            def work():
                launch(b"_Z1aPf", next(durations, 50_000), 10)
                launch(b"b", 500, 3)
            found = warpscope.measure(work, ["{READ}"], repeats=3)
            say([(k.name, k.grid, k.metrics) for k in found.kernels])
            say(found.metrics, found.counters_error, found.duration.samples)
            say(vars(found.kernels[0].duration))
            """
        )
        self.assertEqual(
            kernels, [["a(float*)", [10, 1, 1], {READ: 80}], ["b", [3, 1, 1], {READ: 24}]]
        )
        self.assertEqual(total, [{READ: 104}, None, 3])
        self.assertAlmostEqual(times.pop("stddev_ns"), 7_000_000**0.5)
        expected = {"median_ns": 2000, "mean_ns": 3000, "min_ns": 1000, "max_ns": 6000}
        self.assertEqual(times, expected | {"samples": 3})

    def test_answers_about_its_trace_can_be_printed_after_the_trace_is_dropped(self):
        compared, advised = self.said(
            """
            def trace():
                return warpscope.measure(lambda: launch(b"k", 1000, 1), counters=False).trace
            compared, advised = warpscope.diff(trace(), trace()), warpscope.advise(trace())
            say(repr(compared))
            say(repr(advised))
            """
        )
        self.assertIn("Totals", compared)
        self.assertIn("Findings", advised)

    def test_its_trace_has_the_median_call_with_the_counters(self):
        self.said(
            f"""
            durations = iter([9000, 1000, 6000, 2000])
            work = lambda: launch(b"k", next(durations, 7), 5)
            warpscope.measure(work, "{READ}", repeats=3).save("a.wstrace")
            work = lambda: launch(b"k", 7, 6)
            warpscope.measure(work, "{READ}", kernel_replay=True).save("b.wstrace")
            warpscope.measure(lambda: None, counters=False).save("c.wstrace")
            """
        )
        timed, replayed, empty = (self.folder / f"{name}.wstrace" for name in "abc")
        self.assert_whole(timed, {"k": 1})
        self.assertEqual(self.counts(timed, key="total_ns"), {"k": 2000})
        for trace, read in (timed, 40), (replayed, 48):
            self.assertEqual([row["avg"] for row in self.report(trace, "metrics")], [read])
        self.assertIn("launched no kernel", self.warnings(empty))

    def test_by_default_it_gives_a_verdict_and_findings_in_words(self):
        code = """
            found = warpscope.measure(lambda: launch(b"k", 100_000, 1))
            say(found.verdict, [finding.rule for finding in found.findings])
            say(str(found))
            """
        # The one block reaches 72% of the SMs' peak, and 80% of memory's.
        judged, text = self.said(code, env=ROOFS)
        self.assertEqual(judged, ["memory-bound", []])
        self.assertRegex(text, r"(?s)^GPU time: 100.00 us.*k: memory-bound.*80.0%")
        judged, text = self.said(code)
        self.assertEqual(judged, ["unknown", ["small-grid"]])
        self.assertIn("1 block for 132 SMs", text)

    def test_where_counters_are_denied_it_gives_times_and_occupancy_and_says_why(self):
        for function in ("cuptiProfilerInitialize", "cuptiRangeProfilerEnable"):
            with self.subTest(function):
                (time, occupancy, verdict, metrics), reason = self.said(
                    """
                    found = warpscope.measure(lambda: launch(b"k", 3000, 2))
                    say(found.duration.median_ns, found.occupancy[0]["occupancy_pct"],
                        found.verdict, found.metrics)
                    say(found.counters_error)
                    """,
                    env={"FAKE_FAIL": f"{function}:35"},
                )
                self.assertEqual((time, occupancy, verdict, metrics), (3000, 100, "unknown", {}))
                self.assertIn("only administrators", reason)
                self.assertRegex(self.ran.stderr, "TraceWarning: measure has only times.*CAP_SYS")

    def test_reset_comes_between_all_calls_and_an_exception_passes_through(self):
        calls, raised, runs = self.said(
            """
            calls = []
            def work():
                calls.append("work")
                launch(b"k", 1000, 1)
            warpscope.measure(work, counters=False, repeats=2, reset=lambda: calls.append("reset"))
            say(calls)
            say(failure(warpscope.measure, lambda: 1 / 0))
            say(warpscope.measure(work, counters=False).runs)
            """
        )
        self.assertEqual(calls, ["work", "reset", "work", "reset", "work"])
        self.assertEqual((raised, runs), ("ZeroDivisionError: division by zero", 1 + 5))

    def test_a_flush_writes_twice_the_cache_before_each_call_and_is_not_measured(self):
        said = self.said(
            """
            work = lambda: launch(b"k", 3000, 1)
            work()
            say(warpscope.measure(work, counters=False, flush_l2=True).duration.max_ns)
            """,
            under=[WARPSCOPE, "run", "-o", "a.wstrace"],
        )
        self.assertEqual(said, [3000])
        work = self.report(self.folder / "a.wstrace", "gpu-trace")
        self.assertEqual([row["bytes"] for row in work], [None] + [2 << 20, None] * 6)

    def test_bad_input_raises_what_names_its_cause(self):
        cases = {
            "measure, work, ['dram__bytes_red.sum']": f"ArgumentError: .*{READ}",
            "measure, work, set='most'": "ArgumentError: .*most",
            "measure, work()": "ArgumentError: measure takes a callable",
            "measure, work, repeats=0": "ArgumentError: repeats= .* at least 1",
            "measure, work, flush_l2=True, kernel_replay=True": "ArgumentError: L2 cannot",
            "measure, lambda: launch(b'k', 9, next(sizes))": "^Error: .*same kernels each time",
            "measure, lambda: measure(work)": "MisuseError: another measurement",
            "compare, work, work, confidence=0.95": "ArgumentError: confidence= is a percentage",
            "compare, work, lambda: None": "^Error: the new callable gave the GPU no work",
        }
        start = (
            "from warpscope import compare, measure\n"
            "sizes = iter(range(1, 1000))\n"
            "def work(): launch(b'k', 1000, 1)\n"
        )
        said = self.said(start + "".join(f"say(failure({call}))\n" for call in cases))
        for message, pattern in zip(said, cases.values(), strict=True):
            self.assertRegex(message or "", pattern)

    def test_compare_tells_a_clear_change_from_noise(self):
        exact, slower, noisy = self.said(
            """
            import random
            random.seed(1)
            def taking(ns, noise=0):
                return lambda: launch(b"k", round(ns * random.uniform(1 - noise, 1 + noise)), 1)
            for old, new in [
                (taking(32_000), taking(16_000)),
                (taking(32_000, 0.05), taking(40_000, 0.05)),
                (taking(32_000, 0.5), taking(32_500, 0.5)),
            ]:
                found = warpscope.compare(old, new, rounds=5)
                say(found.verdict, found.low, found.ratio, found.high)
            """
        )
        # With no spread, the interval is the drift that diff allows: 1% and a tick of 32 ns.
        for value, expected in zip(exact[1:], (0.5 / 1.011, 0.5, 0.5 * 1.011), strict=True):
            self.assertAlmostEqual(value, expected)
        self.assertEqual([exact[0], slower[0], noisy[0]], ["faster", "slower", "unsure"])
        self.assertTrue(slower[1] < 1.25 < slower[3], slower)
