"""The costs of a whole run: starting, stopping, disk and memory."""

import json
import operator
import shutil
import tempfile
from pathlib import Path

from contenders import BARE, FLOOR, KINETO, PROTON, WARPSCOPE
from results import Results
from suites import DROPPED, Plan, finish_all
from worker import BenchError, Worker, output_of, started

START = "ms to the end of the first kernel"
EXIT = "ms to exit, short program"
STOP = "ms to stop after 300,000 kernels"
STOP_SIZE = "MB of trace, 300,000 kernels"
STORM_RATE = "records a second, 8-thread storm"
STOP_KERNELS = 300_000
STORM_KERNELS = 100_000


def run_startup(plan: Plan, results: Results) -> None:
    contenders = plan.among(BARE, FLOOR) + plan.recorders
    # Without persistence mode, the driver shuts the GPU down whenever no process uses it.
    with started(plan.build, [BARE], results.errors):
        for turn in range(plan.repeats + 1):
            for contender in contenders[:: 1 if turn % 2 else -1]:
                with Worker(plan.build, contender) as worker:
                    results.add(START, contender.name, worker.await_start() * 1e3)
                    results.add(EXIT, contender.name, worker.finish() * 1e3)
    for recorder in plan.recorders:
        inputs = [(START, recorder.name), (START, FLOOR.name)]
        results.check(f"ms to start: {recorder.name} - floor", operator.sub, inputs, ("<=", 30))


def add_size(
    plan: Plan, measure: str, name: str, trace: Path, kernels: int, results: Results
) -> int:
    """Returns the number of records."""
    rows = plan.build.json("stats", trace, "--report", "kernels")["kernels"]
    if (found := sum(row["calls"] for row in rows)) < kernels:
        raise BenchError(f"{name} recorded {found} kernels of {kernels}")
    info = plan.build.json("info", trace)
    results.add(DROPPED, name, info["dropped"])
    results.add(measure, name, trace.stat().st_size / info["records"])
    results.limit(measure, name, ("<=", 4))
    return int(info["records"])


def measure_session_stop(plan: Plan, results: Results) -> None:
    """From inside, as for the peers: the time of a whole exit varies by more than a stop takes."""
    with tempfile.TemporaryDirectory(prefix="warpscope-bench-") as folder:
        trace = Path(folder) / "stop.wstrace"
        reply = json.loads(output_of(plan.build.bench("session_stop"), str(STOP_KERNELS), trace))
        add_size(
            plan, "bytes a record, 1-thread storm", WARPSCOPE.name, trace, STOP_KERNELS, results
        )
        results.add(STOP, WARPSCOPE.name, reply["ns"] / 1e6)
        results.add(STOP_SIZE, WARPSCOPE.name, trace.stat().st_size / 1e6)


def run_stop(plan: Plan, results: Results) -> None:
    with started(plan.build, plan.among(KINETO, PROTON), results.errors) as peers:
        for peer in peers:
            with peer.excused(results.errors):
                peer.ask("launch", STOP_KERNELS)
                results.add(STOP, peer.contender.name, peer.ask("stop")["ns"] / 1e6)
                results.add(STOP_SIZE, peer.contender.name, peer.trace_bytes() / 1e6)
    if WARPSCOPE in plan.contenders:
        measure_session_stop(plan, results)
    results.ratio(STOP, WARPSCOPE.name, KINETO.name, ("<=", 1 / 30))


def run_storm(plan: Plan, results: Results) -> None:
    with started(plan.build, plan.recorders, results.errors) as workers:
        for worker in workers:
            seconds = worker.ask("threads", STORM_KERNELS)["ns"] * STORM_KERNELS / 1e9
            worker.finish()
            records = add_size(
                plan,
                "bytes a record, 8-thread storm",
                worker.contender.name,
                worker.trace,
                STORM_KERNELS,
                results,
            )
            results.add(STORM_RATE, worker.contender.name, records / seconds)
            if plan.keep:
                plan.keep.mkdir(parents=True, exist_ok=True)
                shutil.copy(worker.trace, plan.keep / f"storm-{worker.contender.name}.wstrace")


def run_memory(plan: Plan, results: Results) -> None:
    """Graph replay, the quickest source of records. The floor runs only to the first count."""
    measures = [f"MiB at the peak, {count:,} records" for count in plan.memory_records]
    with started(plan.build, plan.among(FLOOR) + plan.recorders, results.errors) as workers:
        for worker in workers:
            done = 0
            for count, measure in zip(plan.memory_records, measures, strict=True):
                while done < count:
                    nodes = min(max(count - done, 1000), 1_000_000)
                    worker.ask("graph", nodes)
                    done += nodes
                results.add(measure, worker.contender.name, worker.peak_mib())
                if worker.contender is FLOOR:
                    break
        finish_all(workers, results)
    for recorder in plan.recorders:
        for measure in measures:
            inputs = [(measure, recorder.name), (measures[0], FLOOR.name)]
            results.check(f"{measure}: {recorder.name} - floor", operator.sub, inputs, ("<=", 48))
