"""What it costs to leave Warpscope on: standby, the ring, and a snapshot."""

import operator
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from contenders import BARE, Contender, installed, warpscope_with
from results import Results
from suites import Plan, take_turns
from worker import TIMEOUT_S, BenchError, Worker, output_of, started

STANDBY = warpscope_with("standby", "--standby")
GRAPH_STACKS = warpscope_with("graph-stacks", "--standby --graph-stacks")
DETACHED = warpscope_with("after-attach", "--standby")
KEEP = warpscope_with("keep", "--keep 30s")
KEEP_NODES = warpscope_with("keep-nodes", "--keep 30s --graph-trace node")
WATCH = warpscope_with("snapshot-on", "--snapshot-on slow-step,error --slow-step 1h")

TRAINING = "ms a training step, left on"
DECODE = "ms a decoded token, left on"
STREAM = "ms a token that the host waits for, left on"
GPU_BOUND = "ms of GPU-bound work, left on"
PAUSE = "ms of the longest launch"
# Each one's measure, and its units in a turn.
WORKLOADS = {
    "step": (TRAINING, 3),
    "decode": (DECODE, 32),
    "stream": (STREAM, 16),
    "gpu-bound": (GPU_BOUND, 50),
}
STORM_KERNELS = 1_000_000
STANDBY_PAIRS = 7
"""In each set. Standby costs far less than two processes differ, so it takes many of them."""


def require_kernels(plan: Plan, verb: str, worker: Worker, *options: str) -> None:
    """One that had stopped recording would look fast."""
    with tempfile.TemporaryDirectory(prefix="warpscope-bench-") as folder:
        trace = Path(folder) / "asked.wstrace"
        command = [str(plan.build.cli), verb, str(worker.pid), "--quiet", "-o", str(trace)]
        with subprocess.Popen([*command, *options], stderr=subprocess.PIPE, text=True) as client:
            while verb == "attach" and client.poll() is None:
                worker.ask("step", 1)
            problem = client.communicate(timeout=TIMEOUT_S)[1]
        if client.returncode != 0:
            raise BenchError(f"{worker.contender.name}: {verb} failed: {problem}")
        if not plan.build.json("stats", trace, "--report", "kernels")["kernels"]:
            raise BenchError(f"{worker.contender.name}: {verb} gave no kernel")


def measure(
    plan: Plan, results: Results, workloads: list[str], contenders: list[Contender]
) -> None:
    with started(plan.build, contenders, results.errors, workloads != ["gpu-bound"]) as workers:
        for worker in workers:
            if worker.contender is DETACHED:
                require_kernels(plan, "attach", worker, "--duration", "1s")
        for workload in workloads:
            name, count = WORKLOADS[workload]
            for worker in workers:
                worker.ask(workload, count)
            for worker, _ in take_turns(workers, plan.turns):
                reply = worker.ask(workload, count)
                results.add(
                    name, worker.contender.name, min(reply.get("each", [reply["ns"]])) / 1e6
                )
        for worker in workers:
            if worker.contender in (KEEP, KEEP_NODES, WATCH):
                require_kernels(plan, "snapshot", worker)
            worker.finish()


def measure_pause(plan: Plan, results: Results) -> None:
    """A launch storm under --keep, beside a snapshot and without one."""
    with started(plan.build, [KEEP], results.errors) as workers:
        for worker in workers:
            worker.ask("launch", STORM_KERNELS)
            results.add(PAUSE, "no snapshot", max(worker.ask("launch", 200_000)["slowest"]) / 1e6)
            command: list[str | Path] = [plan.build.cli, "snapshot", str(worker.pid), "--quiet"]
            command += ["-o", worker.trace]
            slowest: list[float] = []
            with subprocess.Popen(command) as client:
                while client.poll() is None:
                    slowest += worker.ask("launch", 200_000)["slowest"]
            worker.trace_info()
            results.add(PAUSE, "during a snapshot", max(slowest) / 1e6)


def measure_memory(plan: Plan, results: Results) -> None:
    """Graph nodes are the quickest source of records. An hour of the training step has 2e8."""
    small = warpscope_with("keep", "--keep 1h --keep-size 1M --graph-trace node")
    names = [f"MiB at the peak, left on, {count:,} records" for count in plan.memory_records]
    with started(plan.build, [small], results.errors) as workers:
        for worker in workers:
            done = 0
            for count, name in zip(plan.memory_records, names, strict=True):
                while done < count:
                    worker.ask("graph", nodes := min(max(count - done, 1000), 1_000_000))
                    done += nodes
                results.add(name, small.name, worker.peak_mib())
            output_of(plan.build.cli, "snapshot", str(worker.pid), "--quiet", "-o", worker.trace)
            worker.trace_info()
    inputs = [(names[-1], small.name), (names[0], small.name)]
    results.check("MiB that the ring's process grew by", operator.sub, inputs, ("<=", 2))


def run(plan: Plan, results: Results) -> None:
    for _ in range(plan.repeats):
        measure(plan, results, ["gpu-bound"], [BARE, KEEP])
        measure_pause(plan, results)
    measure_memory(plan, results)
    results.ratio(GPU_BOUND, KEEP.name, BARE.name, ("<=", 1.01), turns=plan.turns)
    results.limit(PAUSE, "during a snapshot", ("<", 5))


def run_standby(plan: Plan, results: Results) -> None:
    name, count = "ms a training step, in standby", WORKLOADS["step"][1]
    for _ in range(plan.repeats):
        with started(plan.build, [BARE, STANDBY] * STANDBY_PAIRS, results.errors, True) as workers:
            turns_ms: dict[Worker, list[float]] = {worker: [] for worker in workers}
            for worker, cpu in take_turns(workers, 1 + plan.turns):
                turns_ms[worker].append(min(worker.ask("step", count, cpu)["each"]) / 1e6)
            for worker in workers:
                results.add(name, worker.contender.name, *turns_ms[worker][1:])
    results.ratio(name, STANDBY.name, BARE.name, ("<=", 1.005), turns=plan.turns)


def run_torch(plan: Plan, results: Results) -> None:
    others = [GRAPH_STACKS, DETACHED, KEEP, WATCH]
    decodes = installed("transformers")
    if not decodes:
        results.skipped.append("the graph decode: it needs transformers")
    for _ in range(plan.repeats):
        measure(plan, results, ["step"], [BARE, *others])
        if decodes:
            measure(plan, results, ["decode", "stream"], [BARE, KEEP, KEEP_NODES])
    ratio = partial(results.ratio, turns=plan.turns)
    for contender in others:
        ratio(TRAINING, contender.name, BARE.name)
    ratio(DECODE, KEEP.name, BARE.name, ("<=", 1.02))
    ratio(DECODE, KEEP_NODES.name, BARE.name)
    ratio(STREAM, KEEP.name, BARE.name)
