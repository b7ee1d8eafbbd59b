"""Counters for a whole model from its own loop, against kernel replay."""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from contenders import installed
from results import Results
from suites import Plan
from worker import BenchError, output_of

WORKER = Path(__file__).resolve().parents[1] / "gpu" / "loop_worker.py"
STEPS, LAST_STEPS = 60, 15
REPLAYED_LAUNCHES = 4
BALLAST_GIB = 60
PER_LAUNCH = "ms a measured launch"
ADDED = "s added by counters"
AFTER = "ms a step after the last pass"


def record(plan: Plan, loop: str, options: str, ballast_gib: int = 0) -> tuple[list[float], int]:
    """Each step's seconds, and how many launches were measured."""
    with tempfile.TemporaryDirectory(prefix="warpscope-bench-") as folder:
        trace = Path(folder) / "loop.wstrace"
        run = ["run", "--quiet", "--capture", "api", "-o", str(trace), *options.split()]
        program = [str(WORKER), loop, f"--steps={STEPS}", f"--ballast-gib={ballast_gib}"]
        each_ns = json.loads(output_of(plan.build.cli, *run, sys.executable, *program))
        rows = plan.build.json("stats", trace, "--report", "roofs")["roofs"]
        measured = sum(int(row["measured"]) for row in rows)
        if options and measured == 0:
            warnings = plan.build.json("info", trace)["warnings"]
            raise BenchError(f"'{options}' measured nothing of the {loop} loop: {warnings}")
    return [ns / 1e9 for ns in each_ns], measured


def run_loop(plan: Plan, results: Results, loop: str) -> None:
    plain, _ = record(plan, loop, "")
    by_loop = "--set basic --replay loop"
    ways = {
        "loop": (by_loop, 0),
        "kernel": (f"--set basic --launch-count {REPLAYED_LAUNCHES}", 0),
        "ballast": (by_loop, BALLAST_GIB),
    }
    for way, (options, ballast_gib) in ways.items():
        steps, measured = record(plan, loop, options, ballast_gib)
        added = sum(steps) - sum(plain)
        results.add(f"{ADDED}: {loop}", way, added)
        results.add(f"{PER_LAUNCH}: {loop}", way, 1e3 * added / measured)
        results.add(f"{AFTER}: {loop}", way, 1e3 * statistics.median(steps[-LAST_STEPS:]))
    results.add(f"{AFTER}: {loop}", "traced", 1e3 * statistics.median(plain[-LAST_STEPS:]))
    results.ratio(f"{PER_LAUNCH}: {loop}", "kernel", "loop", (">=", 10))
    results.ratio(f"{ADDED}: {loop}", "ballast", "loop", ("<=", 1.2))
    results.ratio(f"{AFTER}: {loop}", "loop", "traced", ("<=", 1.05))


def run(plan: Plan, results: Results) -> None:
    if not installed("torch") or not installed("transformers"):
        results.skipped.append("loops: they need PyTorch and transformers")
        return
    for loop in "graph", "eager", "training":
        run_loop(plan, results, loop)
    results.limit(f"{ADDED}: graph", "loop", ("<", 10))
