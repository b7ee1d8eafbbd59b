"""Native frames, and how their functions and lines are looked up."""

import os
import shutil
from pathlib import Path

from support.fakes import LIBRARY, FakeCase
from support.stacks import by_line, kernel_stacks, marked_lines

PROGRAMS = Path(__file__).parent / "programs"
LINES = PROGRAMS / "known_lines.cpp"
EXPECTED = marked_lines(LINES, "kernels")


class NativeCase(FakeCase):
    def lines(self, trace):
        return by_line(self.report(trace, "code"), LINES, "kernels")

    def code_text(self, trace):
        done = self.warpscope("stats", trace, "--report", "code")
        return " ".join((done.stdout + done.stderr).split())


class Lines(NativeCase):
    def test_each_line_has_its_launches_however_the_program_was_built(self):
        for compiler, *flags in (
            ("g++", "-O0", "-g"),
            ("g++", "-O2", "-g"),
            ("g++", "-O2", "-gdwarf-4", "-no-pie", "-Wl,--build-id=none"),
            ("g++", "-O2", "-g", "-gsplit-dwarf", "-gz"),
            ("clang++", "-O2", "-g"),
        ):
            with self.subTest(compiler, flags=flags):
                if shutil.which(compiler) is None:
                    self.skipTest(f"{compiler} is not installed")
                trace = self.record(self.compile(compiler, LINES, *flags))
                self.assertEqual(self.lines(trace), EXPECTED)
                self.assertEqual(self.info(trace)["warnings"], [])

    def test_stacks_of_the_same_depth_are_not_taken_for_each_other(self):
        for level in ("-O0", "-O2"):
            with self.subTest(level):
                trace = self.record(self.compile("g++", PROGRAMS / "same_depth.cpp", level, "-g"))
                stacks = kernel_stacks(self, trace)
                self.assertEqual(len(stacks), 18)
                for name, frames in stacks:
                    self.assertEqual((frames[2].function, frames[2].line), ("main", int(name)))

    def test_an_inlined_function_is_a_frame_of_its_own_under_the_line_that_called_it(self):
        stacks = kernel_stacks(self, self.record(self.compile("g++", LINES, "-O2", "-g")))
        text = LINES.read_text().splitlines()
        callers = set()
        for frames in (frames for name, frames in stacks if name == "inlined"):
            self.assertEqual(
                [(f.function, f.inlined) for f in frames[:2]], [("demo::inlined()", 1), ("main", 0)]
            )
            self.assertEqual(text[frames[1].line - 1].strip(), "demo::inlined();")
            callers.add(frames[1].line)
        self.assertEqual(len(callers), 2)

    def test_debug_information_may_lie_in_a_file_of_its_own(self):
        program = self.compile("g++", LINES, "-O2", "-g")
        self.execute("objcopy", "--only-keep-debug", program, f"{program}.debug")
        self.execute("objcopy", "--strip-all", f"--add-gnu-debuglink={program}.debug", program)
        self.assertEqual(self.lines(self.record(program)), EXPECTED)

    def test_without_debug_information_there_are_functions_and_offsets(self):
        trace = self.record(self.compile("g++", LINES, "-O2"))
        rows = [row for row in self.report(trace, "code") if row["kernels"]]
        self.assertEqual({row["line"] for row in rows}, {None})
        self.assertEqual(sum(r["kernels"] for r in rows if "repeat<4>" in r["function"]), 4)
        self.assertTrue(all(row["offset"] for row in rows))
        self.assertIn("Compile it with -g", self.code_text(trace))

    def test_a_part_that_the_optimiser_moved_keeps_its_functions_name(self):
        source = self.folder / "cold.cpp"
        source.write_text(
            'extern "C" void fake_launch(const char*);\n'
            'int main() { try { throw 1; } catch (int) { fake_launch("k"); } }\n'
        )
        ((_, frames),) = kernel_stacks(self, self.record(self.compile("g++", source, "-O2")))
        self.assertEqual(frames[0].function, "main")

    def test_a_stripped_program_borrows_no_name(self):
        rows = self.report(self.record(self.compile("g++", LINES, "-O2", "-s")), "code")
        self.assertEqual({(row["function"], row["line"]) for row in rows}, {(None, None)})
        self.assertEqual(sum(row["kernels"] for row in rows), sum(EXPECTED.values()))

    def test_the_trace_needs_the_program_no_longer(self):
        program = self.compile("g++", LINES, "-O2", "-g")
        trace = self.record(program)
        program.unlink()
        self.assertEqual(self.lines(trace), EXPECTED)

    def test_the_counters_of_top_keep_the_trace_whole(self):
        trace = self.record("--top", 2, self.compile("g++", LINES, "-O2", "-g"))
        self.assertEqual(self.lines(trace), EXPECTED)
        self.assertTrue(self.report(trace, "launch-metrics"))
        self.assertTrue(self.info(trace)["complete"])


class Resolve(NativeCase):
    def record_without_run(self, program):
        trace = self.new_trace()
        self.execute(program, env={"CUDA_INJECTION64_PATH": LIBRARY, "WARPSCOPE_OUTPUT": trace})
        return trace

    def test_a_trace_made_without_run_says_how_to_get_its_lines(self):
        trace = self.record_without_run(self.compile("g++", LINES, "-O2", "-g"))
        self.assertIn("warpscope resolve", self.code_text(trace))
        before = self.info(trace)
        self.assertRegex(self.warpscope("resolve", trace).stdout, r"found [1-9]\d* of")
        self.assertEqual(self.lines(trace), EXPECTED)
        self.assertNotIn("warpscope resolve", self.code_text(trace))
        for key in ("processes", "records", "complete"):
            self.assertEqual(self.info(trace)[key], before[key])
        size = trace.stat().st_size
        self.warpscope("resolve", trace)
        self.assertEqual(trace.stat().st_size, size)

    def test_a_program_that_was_built_again_gives_no_line(self):
        for flags in ([], ["-Wl,--build-id=none"]):
            with self.subTest(flags):
                program = self.compile("g++", LINES, "-O2", "-g", *flags)
                trace = self.record_without_run(program)
                os.replace(self.compile("g++", LINES, "-O1", "-g", *flags), program)
                self.assertIn("has been built again", self.warpscope("resolve", trace).stdout)
                self.assertEqual(list(self.lines(trace)), [None])

    def test_a_program_that_is_gone_is_named(self):
        program = self.compile("g++", LINES, "-O2", "-g")
        trace = self.record_without_run(program)
        program.unlink()
        self.assertIn(
            f"'{program}' is not on this machine", self.warpscope("resolve", trace).stdout
        )


class OddStacks(NativeCase):
    def setUp(self):
        super().setUp()
        self.program = self.compile("cc", PROGRAMS / "odd_stacks.c", "-O0", "-g")

    def test_each_gives_fewer_frames_and_a_note(self):
        for scenario, functions, note in (
            ("coroutine", [], "as in a coroutine"),
            ("generated", ["launch"], "no unwind tables"),
            ("wild", ["launch", "with_wild_frame_pointer", "main"], "could not be followed"),
            ("deep", ["launch", *["recurse"] * 255], "very deep"),
            ("signal", ["launch", "recurse", "on_signal"], "no unwind tables"),
        ):
            with self.subTest(scenario):
                trace = self.record(self.program, scenario)
                ((_, frames),) = kernel_stacks(self, trace)
                own = [f.function for f in frames if f.module == str(self.program)]
                self.assertEqual(own, functions)
                self.assertIn(note, self.code_text(trace))
                self.assert_whole(trace, {"k": 1})

    def test_the_program_keeps_its_names_once_its_main_thread_has_left(self):
        source = self.folder / "leaves.c"
        source.write_text(
            "#include <pthread.h>\nvoid fake_launch(const char*);\n"
            "void* work(void* first) { pthread_join((pthread_t)first, 0);"
            ' fake_launch("k"); return 0; }\n'
            "int main(void) { pthread_t t; pthread_create(&t, 0, work, (void*)pthread_self());\n"
            "pthread_exit(0); }\n"
        )
        ((_, frames),) = kernel_stacks(self, self.record(self.compile("cc", source, "-g")))
        self.assertEqual((frames[0].function, frames[0].line), ("work", 3))

    def test_a_library_at_the_addresses_of_an_unloaded_one_has_its_own_frames(self):
        plugins = []
        for name in ("first", "other"):
            source = self.folder / f"{name}.c"
            source.write_text(
                'void fake_launch(const char*);\nvoid run(void) { fake_launch("k"); }'
            )
            plugins.append(self.compile("cc", source, "-g", "-shared", "-fPIC"))
        stacks = kernel_stacks(self, self.record(self.program, "plugins", *plugins * 3))
        self.assertEqual(
            [Path(frames[0].file).stem for _, frames in stacks], ["first", "other"] * 3
        )
