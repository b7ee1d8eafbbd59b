"""The costs of a whole run: starting, stopping, disk and memory."""

import operator
import shutil
import statistics

from contenders import BARE, FLOOR, KINETO, PROTON, Tool
from results import Results
from suites import DROPPED, Plan, finish_all
from worker import Worker, started

START = "ms to the end of the first kernel"
EXIT = "ms to exit, short program"
STOP = "ms to stop after 300,000 kernels"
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


def add_size(measure: str, worker: Worker, results: Results) -> int:
    """Returns the number of records."""
    info = worker.trace_info()
    results.add(DROPPED, worker.contender.name, info["dropped"])
    results.add(measure, worker.contender.name, worker.trace_bytes() / info["records"])
    results.limit(measure, worker.contender.name, ("<=", 4))
    return int(info["records"])


def measure_stop(worker: Worker, bare_exit_s: float, results: Results) -> None:
    """A peer stops and exports on request. Warpscope's stop is what it adds to the exit."""
    name = worker.contender.name
    worker.ask("launch", STOP_KERNELS)
    if worker.contender.tool is Tool.PEER:
        results.add(STOP, name, worker.ask("stop")["ns"] / 1e6)
    else:
        results.add(STOP, name, (worker.finish() - bare_exit_s) * 1e3)
        add_size("bytes a record, 1-thread storm", worker, results)
    results.add("MB of trace, 300,000 kernels", name, worker.trace_bytes() / 1e6)


def run_stop(plan: Plan, results: Results) -> None:
    contenders = [BARE] * 3 + plan.recorders + plan.among(KINETO, PROTON)
    with started(plan.build, contenders, results.errors) as workers:
        bare_exit_s = statistics.median(w.finish() for w in workers if w.contender is BARE)
        for worker in workers:
            if worker.contender is not BARE:
                with worker.excused(results.errors):
                    measure_stop(worker, bare_exit_s, results)
    for recorder in plan.recorders:
        results.ratio(STOP, recorder.name, KINETO.name, ("<=", 1 / 30))


def run_storm(plan: Plan, results: Results) -> None:
    with started(plan.build, plan.recorders, results.errors) as workers:
        for worker in workers:
            seconds = worker.ask("threads", STORM_KERNELS)["ns"] * STORM_KERNELS / 1e9
            worker.finish()
            records = add_size("bytes a record, 8-thread storm", worker, results)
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
