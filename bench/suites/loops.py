"""Counters for a whole model from its own loop, against kernel replay."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from contenders import installed
from results import Results
from suites import Plan, take_turns
from worker import BenchError, time_limited

WORKER = Path(__file__).resolve().parents[1] / "gpu" / "loop_worker.py"
STEPS = 40
LATER_TURNS, STEPS_A_TURN = 16, 3
REPLAYED_LAUNCHES = 20
BALLAST_GIB = 60
LONGEST_S = 600
PER_LAUNCH = "ms a measured launch"
ADDED = "s added by counters"
AFTER = "ms a step after the last pass"
BY_LOOP = "--set basic --replay loop"
WAYS = {
    "traced": ("", 0),
    "loop": (BY_LOOP, 0),
    "kernel": (f"--set basic --launch-count {REPLAYED_LAUNCHES}", 0),
    "ballast": (BY_LOOP, BALLAST_GIB),
}
"""The options of each, and the GiB that it allocates besides."""


class Recording:
    """Starts at once, so that the slow imports of all run side by side, and then waits its turn."""

    def __init__(self, plan: Plan, loop: str, way: str, folder: Path) -> None:
        self.build = plan.build
        self.pid = 0
        self.name = f"the {loop} loop, {way}"
        self.trace = folder / f"{loop}-{way}.wstrace"
        self.options, ballast_gib = WAYS[way]
        run = ["run", "--quiet", "--capture", "api", "-o", str(self.trace), *self.options.split()]
        program = [str(WORKER), loop, f"--ballast-gib={ballast_gib}"]
        self.process = subprocess.Popen(
            time_limited(plan.build.cli, *run, sys.executable, *program, seconds=LONGEST_S),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def _reply(self) -> Any:
        assert self.process.stdout and self.process.stderr
        if line := self.process.stdout.readline():
            return json.loads(line)
        raise BenchError(f"{self.name} failed: {self.process.stderr.read().strip()[-600:]}")

    def await_imports(self) -> None:
        self.pid = self._reply()

    def run_steps(self, count: int, cpu: int | None = None) -> list[float]:
        """Each one's seconds. With `cpu`, the main thread runs there from now on."""
        if cpu is not None:
            os.sched_setaffinity(self.pid, {cpu})
        print(count, file=self.process.stdin, flush=True)
        return [ns / 1e9 for ns in self._reply()]

    def finish(self) -> int:
        """Returns how many launches were measured."""
        errors = self.process.communicate()[1]
        if self.process.returncode != 0:
            raise BenchError(f"{self.name} failed: {errors.strip()[-600:]}")
        rows = self.build.json("stats", self.trace, "--report", "roofs")["roofs"]
        measured = sum(int(row["measured"]) for row in rows)
        if self.options and measured == 0:
            warnings = self.build.json("info", self.trace)["warnings"]
            raise BenchError(f"{self.name} measured nothing: {warnings}")
        return measured


def run_loop(loop: str, recordings: dict[str, Recording], results: Results) -> None:
    traced = recordings.pop("traced")
    plain_s = sum(traced.run_steps(STEPS))
    for way, recording in recordings.items():
        added_s = sum(recording.run_steps(STEPS)) - plain_s
        if way == "loop":
            for rival, cpu in take_turns([traced, recording], LATER_TURNS):
                step_s = min(rival.run_steps(STEPS_A_TURN, cpu))
                results.add(f"{AFTER}: {loop}", "traced" if rival is traced else way, 1e3 * step_s)
        results.add(f"{ADDED}: {loop}", way, added_s)
        results.add(f"{PER_LAUNCH}: {loop}", way, 1e3 * added_s / recording.finish())
    traced.finish()
    results.ratio(f"{PER_LAUNCH}: {loop}", "kernel", "loop", (">=", 10))
    results.ratio(f"{ADDED}: {loop}", "ballast", "loop", ("<=", 1.2))
    results.ratio(f"{AFTER}: {loop}", "loop", "traced", ("<=", 1.05), turns=LATER_TURNS)


def run(plan: Plan, results: Results) -> None:
    if not installed("torch") or not installed("transformers"):
        results.skipped.append("loops: they need PyTorch and transformers")
        return
    with tempfile.TemporaryDirectory(prefix="warpscope-bench-") as folder, ExitStack() as stack:
        by_loop = {
            loop: {way: Recording(plan, loop, way, Path(folder)) for way in WAYS}
            for loop in ("graph", "eager", "training")
        }
        for recordings in by_loop.values():
            for recording in recordings.values():
                stack.enter_context(recording.process)
                recording.await_imports()
        for loop, recordings in by_loop.items():
            run_loop(loop, recordings, results)
    results.limit(f"{ADDED}: graph", "loop", ("<", 10))
