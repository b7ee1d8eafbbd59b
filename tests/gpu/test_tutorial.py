"""The steps of docs/tutorial.md. Its output is what this prints."""

import shlex

from support.harness import BUILD, GpuCase


class TutorialTest(GpuCase):
    def step(self, line):
        done = self.warpscope(*shlex.split(line)[1:], env={"COLUMNS": 96}, timeout=60)
        print(f"$ {line}\n{done.stdout}{done.stderr}")
        return done.stdout + done.stderr

    def test_the_advice_makes_the_program_faster(self):
        (self.folder / "matrix_add").symlink_to(BUILD / "examples" / "matrix_add")
        self.step("warpscope run -o slow.wstrace ./matrix_add slow")
        self.assertIn("blocks of 256 threads", self.step("warpscope advise slow.wstrace"))
        self.step("warpscope run --quiet --repeat 3 -o before ./matrix_add slow")
        self.step("warpscope run --quiet --repeat 3 -o after ./matrix_add fast")
        self.step("warpscope diff before after")

        fast = self.step("warpscope run -o fast.wstrace ./matrix_add fast")
        suggested = next(line for line in fast.splitlines() if "--set detailed" in line)
        measured = self.step(suggested.strip())
        for folder in ("before", "after"):
            for trace in (self.folder / folder).iterdir():
                self.keep(trace, f"tutorial-{folder}-{trace.name}")
        for trace in self.folder.glob("*.wstrace"):
            self.keep(trace, "tutorial-" + trace.name)

        self.assertIn("matrix_add: memory-bound", measured)
        rows = self.json("diff", "before", "after")["rows"]
        kernel = next(row for row in rows if row["name"].startswith("matrix_add"))
        self.assertEqual(kernel["verdict"], "faster")
