"""Counters for a whole model from its own loop, against kernel replay."""

import json
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from contenders import installed
from results import Results
from suites import Plan
from worker import BenchError, time_limited

WORKER = Path(__file__).resolve().parents[1] / "gpu" / "loop_worker.py"
STEPS, LAST_STEPS = 60, 15
REPLAYED_LAUNCHES = 4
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
        self.name = f"the {loop} loop, {way}"
        self.trace = folder / f"{loop}-{way}.wstrace"
        self.options, ballast_gib = WAYS[way]
        run = ["run", "--quiet", "--capture", "api", "-o", str(self.trace), *self.options.split()]
        program = [str(WORKER), loop, f"--steps={STEPS}", f"--ballast-gib={ballast_gib}"]
        self.process = subprocess.Popen(
            time_limited(plan.build.cli, *run, sys.executable, *program, seconds=LONGEST_S),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def await_imports(self) -> None:
        assert self.process.stdout
        self.process.stdout.readline()

    def finish(self) -> tuple[list[float], int]:
        """Each step's seconds, and how many launches were measured."""
        output, errors = self.process.communicate("\n")
        if self.process.returncode != 0:
            raise BenchError(f"{self.name} failed: {errors.strip()[-600:]}")
        rows = self.build.json("stats", self.trace, "--report", "roofs")["roofs"]
        measured = sum(int(row["measured"]) for row in rows)
        if self.options and measured == 0:
            warnings = self.build.json("info", self.trace)["warnings"]
            raise BenchError(f"{self.name} measured nothing: {warnings}")
        steps = [ns / 1e9 for ns in json.loads(output)]
        print(f"{self.name}: {sum(steps):.2f} s, {measured} launches measured", file=sys.stderr)
        return steps, measured


def run_loop(loop: str, recordings: dict[str, Recording], results: Results) -> None:
    runs = {way: recording.finish() for way, recording in recordings.items()}
    plain_s = sum(runs["traced"][0])
    for way, (steps, measured) in runs.items():
        results.add(f"{AFTER}: {loop}", way, 1e3 * statistics.median(steps[-LAST_STEPS:]))
        if way != "traced":
            results.add(f"{ADDED}: {loop}", way, sum(steps) - plain_s)
            results.add(f"{PER_LAUNCH}: {loop}", way, 1e3 * (sum(steps) - plain_s) / measured)
    results.ratio(f"{PER_LAUNCH}: {loop}", "kernel", "loop", (">=", 10))
    results.ratio(f"{ADDED}: {loop}", "ballast", "loop", ("<=", 1.2))
    results.ratio(f"{AFTER}: {loop}", "loop", "traced", ("<=", 1.05))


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
