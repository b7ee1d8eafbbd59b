"""What is measured through the Python package, in the interpreter that runs the benchmarks."""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from results import Results
from suites import Plan
from worker import output_of

SAMPLES_WORKER = Path(__file__).resolve().parents[1] / "gpu" / "samples_worker.py"
SAMPLED_STEP = "ms a training step, by turns in one process"
SAMPLED_TURNS = 10
MEASURE = "ns a Python scope"
SCRIPT = """
import json, timeit, warpscope

def ns_a_scope():
    statement = "with warpscope.scope('step'): pass"
    return min(timeit.repeat(statement, number=20_000, repeat=20, globals=globals())) * 5e4

idle = ns_a_scope()
with warpscope.profile("scopes.wstrace"):
    print(json.dumps({"idle": idle, "recorded": ns_a_scope()}))
"""


def answer_of(plan: Plan, *arguments: str | Path) -> Any:
    """The JSON that Python prints, in a folder of its own and with the build's package."""
    with tempfile.TemporaryDirectory(prefix="warpscope-bench-") as folder:
        path = f"PYTHONPATH={plan.build.folder / 'python'}"
        return json.loads(output_of("env", "-C", folder, path, sys.executable, "-B", *arguments))


def can_record(plan: Plan, results: Results, workload: str) -> bool:
    if (plan.build.folder / "python" / "warpscope" / "lib" / "libwarpscope.so").exists():
        return True
    results.skipped.append(f"{workload}: this build has no package that records")
    return False


def run(plan: Plan, results: Results) -> None:
    if not can_record(plan, results, "python"):
        return
    for _ in range(plan.repeats):
        for state, ns in answer_of(plan, "-c", SCRIPT).items():
            results.add(MEASURE, state, ns)
    results.check(f"{MEASURE}: idle", float, [(MEASURE, "idle")], ("<", 300))


def run_samples(plan: Plan, results: Results) -> None:
    if not can_record(plan, results, "cpu"):
        return
    turns = 1 + SAMPLED_TURNS * plan.repeats
    for cpu, means_ns in answer_of(plan, SAMPLES_WORKER, str(turns)).items():
        results.add(SAMPLED_STEP, f"cpu {cpu}", *(ns / 1e6 for ns in means_ns))
    results.ratio(SAMPLED_STEP, "cpu on", "cpu off", ("<", 1.01))
