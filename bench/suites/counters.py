"""The costs of counters and of sampling. These own the whole GPU, so they do not take turns."""

import re
import statistics

from contenders import BARE, WARPSCOPE, warpscope_with
from results import Results
from suites import Plan
from worker import BenchError, Worker, output_of

METRICS = (
    "sm__throughput.avg.pct_of_peak_sustained_elapsed,"
    "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed"
)
REPLAY = "ms a measured launch"
KERNEL_REPLAY_LAUNCHES = 7
STEP_KERNELS = 300
GPU_BOUND = "us a pair of GPU-bound kernels"


def measured_launches(worker: Worker, expected: int) -> int:
    rows = worker.build.json("stats", worker.trace, "--report", "metrics")["metrics"]
    launches = min((int(row["launches"]) for row in rows), default=0)
    if launches < expected:
        warnings = worker.build.json("info", worker.trace)["warnings"]
        raise BenchError(
            f"{worker.contender.name} measured {launches} launches of {expected}: {warnings}"
        )
    return launches


def count_passes(plan: Plan) -> int:
    answer = output_of(plan.build.cli, "metrics", "--check", METRICS)
    found = re.search(r"(\d+) pass", answer)
    if found is None:
        raise BenchError(f"`warpscope metrics --check` named no number of passes: {answer}")
    return int(found[1])


def run_replay(plan: Plan, results: Results) -> None:
    """Kernel replay is spared its set-up. Step replay pays for that, its learning and its exit."""
    passes = count_passes(plan)
    results.add("passes of the replayed set", WARPSCOPE.name, passes)
    results.limit("passes of the replayed set", WARPSCOPE.name, (">=", 9))
    common = f"--metrics {METRICS} --kernel scale_kernel"

    by_kernel = warpscope_with("kernel replay", f"{common} --launch-count {KERNEL_REPLAY_LAUNCHES}")
    with Worker(plan.build, by_kernel) as worker:
        worker.await_start()
        each = [worker.ask("small")["ns"] for _ in range(KERNEL_REPLAY_LAUNCHES)]
        worker.finish()
        measured_launches(worker, KERNEL_REPLAY_LAUNCHES)
        results.add(REPLAY, by_kernel.name, statistics.median(each) / 1e6)

    by_step = warpscope_with("step replay", f"{common} --replay step --step step")
    with Worker(plan.build, by_step) as worker:
        worker.await_start()
        repeats = passes + 3
        seconds = worker.ask("steps", repeats)["ns"] * repeats / 1e9 + worker.finish()
        results.add(REPLAY, by_step.name, seconds * 1e3 / measured_launches(worker, STEP_KERNELS))
    results.ratio(REPLAY, by_kernel.name, by_step.name, (">=", 10))


def run_sampling(plan: Plan, results: Results) -> None:
    sampled = warpscope_with("gpu-metrics", "--gpu-metrics")
    source = warpscope_with("source", "--source")
    # Each with its report, and pairs of kernels in a turn.
    runs = [
        (BARE, "", 150),
        (WARPSCOPE, "kernels", 150),
        (sampled, "sampled", 150),
        (source, "lines", 15),
    ]
    for contender, report, pairs in runs:
        with Worker(plan.build, contender) as worker:
            worker.await_start()
            worker.ask("gpu-bound", pairs)
            times = [worker.ask("gpu-bound", pairs)["ns"] / 1e3 for _ in range(5)]
            results.add("ms to exit, GPU-bound program", contender.name, worker.finish() * 1e3)
            if report and not plan.build.json("stats", worker.trace, "--report", report)[report]:
                results.errors.append(f"{contender.name} left no rows in the report '{report}'")
                continue
            results.add(GPU_BOUND, contender.name, *times)
    results.ratio(GPU_BOUND, WARPSCOPE.name, BARE.name)
    results.ratio(GPU_BOUND, sampled.name, BARE.name, ("<=", 1.02))
    results.ratio(GPU_BOUND, source.name, BARE.name)
