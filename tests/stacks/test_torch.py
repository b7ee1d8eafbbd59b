"""The hook of --torch, in the PyTorch for CPUs that `scripts/setup --lint` has installed."""

import sys
from pathlib import Path

from support.fakes import FakeCase
from support.harness import BUILD
from support.stacks import by_line, marked_lines, python_with_torch

MODEL = Path(__file__).parent / "programs" / "model.py"
# Three steps, each of which adds 2 x 2 x 2 to the gradient of 32 numbers.
RESULT = f"{3 * 8 * 32.0}\n"


class Hook(FakeCase):
    def setUp(self):
        super().setUp()
        self.python = python_with_torch(self)
        self.env["XDG_CACHE_HOME"] = str(BUILD / "tests" / "cache")

    def lines(self, trace):
        return by_line(self.report(trace, "code"), MODEL, "kernels")

    def test_it_gives_shapes_and_modules_and_ties_backward_to_forward(self):
        trace = self.record("--torch", self.python, MODEL, timeout=300)
        self.assertEqual((self.ran.stdout, self.warnings(trace)), (RESULT, ""))
        self.assertEqual(self.lines(trace), marked_lines(MODEL, "with --torch"))
        operators = {
            (row["name"], row["shapes"]): (row["calls"], row["kernels"], row["backward_ns"])
            for row in self.report(trace, "operators")
        }
        self.assertEqual(
            operators,
            {
                ("demo::twice", "f32[4,8]"): (12, 24, 12_000),
                ("demo::twice", "f16[8,4]"): (3, 6, 0),
                ("demo::twice", "f16[8*,4*]"): (3, 6, 6_000),
            },
        )
        modules = {
            row["name"]: (row["calls"], row["gpu_ns"], row["backward_ns"], row["own_ns"])
            for row in self.report(trace, "modules")
        }
        layers = {f"layers.{i}": (3, 12_000, 6_000, 0) for i in (0, 1)}
        inner = {f"layers.{i}.mlp": (3, 12_000, 6_000, 12_000) for i in (0, 1)}
        self.assertEqual(modules, {"Net": (3, 36_000, 18_000, 12_000)} | layers | inner)
        later = self.report(trace, "modules", "--kernel", "second")
        self.assertEqual({row["calls"] for row in later}, {None})
        (row,) = self.report(trace, "kernels", "--function", r"layers\.1\.mlp", "--kernel", "first")
        self.assertEqual(row["calls"], 6)

    def test_a_graphs_operators_are_counted_even_if_its_capture_was_not_recorded(self):
        for options in [], ["--capture", "api"]:
            with self.subTest(options):
                source = MODEL.with_name("captured.py")
                trace = self.record("--torch", *options, self.python, source, timeout=300)
                (row,) = self.report(trace, "operators")
                self.assertEqual(
                    (row["name"], row["calls"], row["kernels"]), ("demo::twice", 5, 10)
                )

    def test_without_a_compiler_it_says_so_and_the_rest_works(self):
        no_compiler = {"CXX": "no-such-compiler", "XDG_CACHE_HOME": self.folder}
        trace = self.record("--torch", self.python, MODEL, env=no_compiler)
        self.assertEqual(self.ran.stdout, RESULT)
        self.assertIn("cannot run 'no-such-compiler'", self.warnings(trace))
        self.assertEqual(self.lines(trace), marked_lines(MODEL, "kernels"))

    def test_a_python_that_ignores_its_environment_is_named_as_the_cause(self):
        trace = self.record("--torch", self.python, "-I", MODEL)
        self.assertIn("without -S, -E or -I", self.warnings(trace))
        self.assertEqual(self.lines(trace), marked_lines(MODEL, "kernels"))


class Start(FakeCase):
    def test_a_program_keeps_its_own_sitecustomize_and_its_path(self):
        (self.folder / "sitecustomize.py").write_text("print('mine')")
        command = [
            sys.executable,
            "-c",
            "import sys, sitecustomize as s; print(sys.path, s.__file__)",
        ]
        own = {"PYTHONPATH": self.folder}
        self.record("--torch", *command, env=own)
        self.assertEqual(self.ran.stdout, self.execute(*command, env=own).stdout)
        self.assertIn("mine", self.ran.stdout)
