"""`warpscope diff` as a CI job meets it."""

from report.scripted import ScriptedCase, event, process, run


def launches(duration_ns, name="solve"):
    return [event("kernel", name, i * 10**7, round(duration_ns)) for i in range(20)]


class Diff(ScriptedCase):
    def repeats(self, folder, duration_ns, **options):
        for number, wobble in enumerate((1, 1.001, 0.999, 1.002, 0.998), 1):
            work = process(launches(duration_ns * wobble, **options))
            self.write(run(), work, name=f"{folder}/run-{number}.wstrace")
        return folder

    def gate(self, old, new, status, *options):
        return self.warpscope("diff", old, new, "--fail-over", "5%", *options, status=status)

    def test_the_gate_fails_only_for_a_slowdown_beyond_its_limit(self):
        old = self.repeats("old", 1e6)
        self.assertIn("PASSED", self.gate(old, self.repeats("a", 1.03e6), 0).stdout)
        self.assertIn("PASSED", self.gate(old, self.repeats("b", 0.5e6), 0).stdout)
        self.assertIn("solve +10.0%", self.gate(old, self.repeats("c", 1.1e6), 1).stdout)
        self.warpscope("diff", old, "c", status=0)

    def test_json_has_a_ratio_an_interval_and_a_verdict(self):
        result = self.json("diff", self.repeats("old", 1e6), self.repeats("new", 1.25e6))
        [row] = [row for row in result["rows"] if row["name"] == "solve"]
        self.assertEqual((row["verdict"], result["old_runs"], result["gate"]), ("slower", 5, None))
        self.assertAlmostEqual(row["ratio"], 1.25, places=4)
        self.assertTrue(1.2 < row["low"] < 1.25 < row["high"] < 1.3, row)

    def test_one_run_a_side_is_called_weak_evidence(self):
        trace = self.write(process(launches(1e6)))
        self.assertIn("One run a side shows little", self.gate(trace, trace, 0).stdout)

    def test_unsound_runs_never_pass_on_either_side(self):
        good = self.write(run(), process(launches(1e6)))
        work = launches(1e6)
        damaged = self.write(run(), process(work))
        damaged.write_bytes(damaged.read_bytes() + b"rubbish")
        for words, bad in (
            ("is empty", self.write(run())),
            ("is empty", self.write(process([event("call", "cudaMalloc", 0, 1)]))),
            ("no GPU work", self.write(process([event("range", "step", 0, 1)]))),
            ("status 3", self.write(run(3), process(work))),
            ("dropped 1 record", self.write(run(), process(work, dropped=1))),
            ("cut short", self.write(run(), process(work, cut_short=True))),
            ("damaged", damaged),
        ):
            with self.subTest(words):
                self.assertIn(words, self.gate(good, bad, 2).stderr)
                self.assertIn(words, self.gate(bad, good, 2).stderr)

    def test_a_worker_that_left_without_a_footer_only_earns_a_warning(self):
        trace = self.write(run(), process([]), process(launches(1e6), pid=101, cut_short=True))
        self.assertRegex(self.gate(trace, trace, 0).stdout, r"warning: .* 101 .* cut short")

    def test_a_crash_that_a_wrapper_hid_does_not_pass(self):
        whole = self.write(run(), process(launches(1e6), pid=101))
        crashed = self.write(run(), process(launches(1e6), pid=101, cut_short=True))
        self.assertIn("was cut short, unlike other runs", self.gate(whole, crashed, 2).stderr)

    def test_a_kernel_filter_gates_that_kernel_alone(self):
        def steps(other_ns):
            ranges = [event("range", "step", i * 10**7, int(1e6 + other_ns)) for i in range(20)]
            return self.write(process(launches(1e6) + launches(other_ns, "other") + ranges))

        old, new = steps(1e6), steps(5e6)
        self.gate(old, new, 1)
        self.gate(old, new, 0, "--kernel", "solve")
        self.assertIn("Nothing passes", self.gate(old, new, 2, "--kernel", "typo").stderr)

    def test_markdown_leads_with_the_outcome_and_keeps_names_text(self):
        name = "k<int>|*"
        old, new = self.repeats("old", 1e6, name=name), self.repeats("new", 1.5e6, name=name)
        text = self.gate(old, new, 1, "--format", "markdown").stdout
        self.assertTrue(text.startswith("**FAILED"), text)
        self.assertRegex(
            text, r"\| slower \| 1.* ms \| 1.50 ms \| \+50.0% .* k\\<int\\>\\\|\\\* \|"
        )

    def test_each_mistake_gets_a_message_that_names_it(self):
        trace = self.write(process(launches(1e6)))
        (self.folder / "empty").mkdir()
        for arguments, words in (
            ([trace], "OLD NEW"),
            ([trace, "empty"], "no .wstrace file"),
            ([trace, "missing"], "missing"),
            ([trace, trace, "--fail-over", "lots"], "such as 5%"),
            ([trace, trace, "--confidence", "100"], "--confidence"),
            ([trace, trace, "--kernel", "other"], "Nothing passes the filter"),
        ):
            with self.subTest(words):
                self.assertIn(words, self.warpscope("diff", *arguments, status=2).stderr)
