"""Samples of real threads and processes, whose launches go to the fake."""

import os
import sys
import time
from pathlib import Path

from export.readers import Perfetto, query
from support.fakes import FakeCase
from support.stacks import each_python, python_with_torch

PROGRAMS = Path(__file__).parent / "programs"
PAUSES = PROGRAMS / "pauses.py"
NATIVE = PROGRAMS / "pauses.cpp"
INPUT = {"workers", "file-io", "network-io"}
# A busy machine adds these to any program.
CROWDED = ("no-core", "throttled")


def marked_line(source, state):
    for number, text in enumerate(source.read_text().splitlines(), 1):
        if state in text.partition(" line: ")[2].split():
            return number
    raise LookupError(state)


class SampleCase(FakeCase):
    def check(self, python, state, *arguments):
        """Returns the evidence of the finding."""
        trace = self.record(python, PAUSES, state, *arguments)
        line = marked_line(PAUSES, state)
        parts = self.report(trace, "step-parts")
        top = next(row for row in parts if state in CROWDED or row["host_state"] not in CROWDED)
        self.assertEqual((top["host_state"], top["file"], top["line"]), (state, str(PAUSES), line))
        rule = "input-wait" if state in INPUT else "host-bound"
        findings = self.json("advise", trace)["findings"]
        line = marked_line(PAUSES, "computing") if state == "gil" else line
        self.assertIn((rule, line), [(row["rule"], row["line"]) for row in findings])
        self.assertEqual(self.warnings(trace), "")
        return " ".join(row["evidence"] for row in findings)


class States(SampleCase):
    def test_each_kind_of_pause_gets_its_state_its_line_and_its_system_call(self):
        for state, words in (
            ("computing", "was computing"),
            ("sleeping", "sleep()"),
            ("lock", "in futex(). Meanwhile, 1 other thread was sleeping"),
            ("network-io", "recvfrom()"),
            ("file-io", "read()"),
            ("no-core", "waiting for a core"),
        ):
            with self.subTest(state):
                self.assertIn(words, self.check(sys.executable, state))

    def test_a_program_that_idles_writes_its_samples_once_a_second(self):
        started = time.monotonic()
        trace = self.trace_of("launch sync sleep:3000")
        seconds = time.monotonic() - started
        # The start, the launch and the end take some chunks of their own.
        self.assertLess(trace.read_bytes().count(b"\x89WSTRC\r\x1a"), 14 + seconds)
        self.assertIn("thread_samples", self.warpscope("info", trace).stdout)

    def test_each_python_shows_its_gil_its_garbage_collector_and_its_workers(self):
        for minor, python in each_python(self):
            with self.subTest(f"3.{minor}"):
                self.assertIn("in spin (pauses.py:", self.check(python, "gil"))
                self.check(python, "garbage-collection")
                for method in ("fork", "forkserver" if minor == 14 else "spawn"):
                    evidence = self.check(python, "workers", method)
                    self.assertRegex(evidence, r"1 worker process was computing, .*forward")

    def test_a_pool_that_launches_for_the_main_thread_is_not_the_cause(self):
        source = PROGRAMS / "threads.py"
        trace = self.record(sys.executable, source, "pool")
        found = [(row["rule"], row["line"]) for row in self.json("advise", trace)["findings"]]
        self.assertIn(("host-bound", marked_line(source, "pool")), found)
        states = [row["host_state"] for row in self.report(trace, "step-parts")]
        self.assertEqual(next(state for state in states if state not in CROWDED), "computing")

    def test_a_wait_for_the_gpu_costs_nothing_while_another_thread_sets_the_pace(self):
        trace = self.record(sys.executable, PROGRAMS / "threads.py", "producer")
        findings = self.json("advise", trace)["findings"]
        self.assertEqual([row["rule"] for row in findings if row["predicted_ns"]], ["host-bound"])

    def test_a_data_loaders_wait_names_the_transform_that_its_worker_runs(self):
        source = PROGRAMS / "loader.py"
        trace = self.record(python_with_torch(self), source)
        findings = self.json("advise", trace)["findings"]
        (finding,) = [row for row in findings if row["rule"] == "input-wait"]
        self.assertEqual(finding["line"], marked_line(source, "workers"))
        self.assertIn("Blur.forward", finding["evidence"])
        self.assertIn("num_workers", finding["advice"])


class Native(FakeCase):
    def top_part(self, state, *flags, options=(), arguments=()):
        trace = self.record(*options, self.compile("g++", NATIVE, *flags), state, *arguments)
        notes = self.warpscope("info", trace).stdout
        if state == "computing" and "needs perf events" in " ".join(notes.split()):
            self.skipTest("perf events are not allowed here")
        self.assertEqual(self.warnings(trace), "")
        parts = self.report(trace, "step-parts")
        return trace, next(row for row in parts if row["host_state"] not in CROWDED)

    def test_a_pause_has_its_own_line_and_not_that_of_the_next_launch(self):
        for state in "computing", "sleeping":
            for level in "-O0", "-O2":
                with self.subTest(state, level=level):
                    trace, top = self.top_part(state, level, "-g")
                    line = marked_line(NATIVE, state)
                    self.assertEqual((top["host_state"], top["line"]), (state, line))
                    findings = self.json("advise", trace)["findings"]
                    self.assertIn(("host-bound", line), [(f["rule"], f["line"]) for f in findings])

    def test_a_wait_for_another_thread_says_what_that_thread_does(self):
        for state, function in ("sleeping", "nap"), ("computing", "prepare"):
            with self.subTest(state):
                trace, top = self.top_part(state, "-O2", "-g", arguments=["beside"])
                self.assertEqual(top["host_state"], "lock")
                evidence = " ".join(f["evidence"] for f in self.json("advise", trace)["findings"])
                place = f"pauses.cpp:{marked_line(NATIVE, state)}"
                self.assertRegex(evidence, rf"other thread.* {state}, .* {function} \({place}\)")

    def test_without_debug_information_a_function_is_one_place(self):
        trace, top = self.top_part("computing", "-O0")
        self.assertEqual((top["function"], top["line"]), ("prepare()", None))
        parts = self.report(trace, "step-parts")
        places = {row["offset"] for row in parts if row["function"] == "prepare()"}
        self.assertEqual(len(places), 1)

    def test_a_late_seccomp_filter_or_a_held_loader_lock_harms_nothing(self):
        program = self.compile("g++", PROGRAMS / "hazards.cpp", "-O2", "-g")
        for hazard in "filter", "loader":
            with self.subTest(hazard):
                trace = self.record(program, hazard, timeout=30)
                if self.ran.stdout == "no filter\n":
                    self.skipTest("seccomp filters cannot be installed here")
                self.assertEqual((self.ran.stdout, self.counts(trace)), ("done\n", {"k": 21}))

    def test_stacks_python_leaves_native_samples_out(self):
        _, top = self.top_part("sleeping", "-O2", "-g", options=("--stacks", "python"))
        self.assertEqual((top["host_state"], top["line"]), ("sleeping", None))


class Recording(FakeCase):
    def test_cpu_off_takes_no_samples_and_idle_time_keeps_its_next_line(self):
        trace = self.record("--cpu", "off", sys.executable, PAUSES, "sleeping")
        self.assertEqual(self.info(trace)["counts"]["thread_samples"], 0)
        top = self.report(trace, "step-parts")[0]
        self.assertEqual((top["host_state"], top["line"]), (None, marked_line(PAUSES, "next")))

    def test_states_become_a_track_and_a_table(self):
        trace = self.record(sys.executable, PAUSES, "sleeping")
        for name in ("a.pftrace", "a.sqlite"):
            self.warpscope("export", trace, "-o", name)
        export = Perfetto(self.folder / "a.pftrace")
        asleep = [one for one in export.slices if one.name == "sleeping"]
        self.assertEqual({export.track_name(one.track) for one in asleep}, {"State"})
        self.assertIn(f"{PAUSES}:{marked_line(PAUSES, 'sleeping')}", asleep[0].args["line"])
        samples = query(
            self.folder / "a.sqlite",
            "SELECT end - start FROM WARPSCOPE_THREAD_SAMPLES WHERE state = 'sleeping' ORDER BY 1",
        )
        lengths = [ns for (ns,) in samples]
        sliced_ns = sum(one.duration for one in asleep)
        # A slice lacks the time after its last sample.
        self.assertLess(len(asleep), len(lengths) / 2)
        self.assertGreater(sliced_ns, sum(lengths[: -len(asleep)]))
        self.assertLess(sliced_ns, 1.05 * sum(lengths))

    def test_sampling_takes_no_descriptor_number_and_keeps_no_pipe_open(self):
        script = self.folder / "descriptors.py"
        script.write_text(
            "import ctypes, os, time\n"
            "reading, writing = os.pipe()\n"
            "ctypes.CDLL('libcuda.so.1').fake_launch(b'k')\n"
            "time.sleep(0.5)\n"
            "os.close(writing)\n"
            "assert os.read(reading, 1) == b''\n"
            "numbers, end = set(), time.time() + 1\n"
            "while time.time() < end:\n"
            "    os.close(number := os.open(os.devnull, os.O_RDONLY))\n"
            "    numbers.add(number)\n"
            "print(len(numbers))\n"
        )
        trace = self.record(sys.executable, os.fspath(script))
        self.assertEqual(self.ran.stdout, "1\n")
        self.assertGreater(self.info(trace)["counts"]["thread_samples"], 0)
