#!/usr/bin/env python3
"""Measures Warpscope against bare runs, CUPTI's floor and the open peers.

examples:
  bench/run.py --build build/release --json results.json
  bench/run.py --build build/release --no-torch
  bench/run.py --build build/release --workloads launch,trivial --contenders floor,warpscope \\
      --variant 'no-memory=--memory off' --variant 'no-api=--api none'

Exits 1 if a benchmark could not run. A missed target is marked in the table, and is no error.
"""

import argparse
import json
import os
import platform
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from contenders import (
    ONLY_FOR_TRAINING,
    PROTON,
    PROTON_PYTHON,
    STANDARD,
    Contender,
    Tool,
    installed,
    warpscope_with,
)
from results import Results
from suites import (
    DROPPED,
    Plan,
    counters,
    footprint,
    host,
    launches,
    live,
    loops,
    package,
    profile,
    ranks,
    scaling,
    training,
)
from worker import BenchError, Build, output_of


@dataclass(frozen=True)
class Suite:
    name: str
    run: Callable[[Plan, Results], None]
    needs_gpu: bool = True

    @property
    def workloads(self) -> list[str]:
        return list(launches.WORKLOADS) if self.run is launches.run else [self.name]


SUITES = [
    Suite("launches", launches.run),
    Suite("profile", profile.run),
    Suite("training", training.run),
    Suite("cpu", package.run_samples),
    Suite("startup", footprint.run_startup),
    Suite("stop", footprint.run_stop),
    Suite("storm", footprint.run_storm),
    Suite("memory", footprint.run_memory),
    Suite("live", live.run),
    Suite("live-torch", live.run_torch),
    Suite("standby", live.run_standby),
    Suite("replay", counters.run_replay),
    Suite("loops", loops.run),
    Suite("sampling", counters.run_sampling),
    Suite("scopes", host.run_scopes, needs_gpu=False),
    Suite("python", package.run, needs_gpu=False),
    Suite("encoding", host.run_encoding, needs_gpu=False),
    Suite("reading", host.run_reading, needs_gpu=False),
    Suite("scaling", scaling.run, needs_gpu=False),
    Suite("ranks", ranks.run, needs_gpu=False),
]
WORKLOADS = [workload for suite in SUITES for workload in suite.workloads]


def names_from(known: list[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = [name.strip() for name in text.split(",") if name.strip()]
        if unknown := [name for name in names if name not in known]:
            raise argparse.ArgumentTypeError(f"'{unknown[0]}' is not one of {', '.join(known)}")
        return names

    return parse


def variant(text: str) -> Contender:
    name, equals, options = text.partition("=")
    if not equals or name in [contender.name for contender in STANDARD]:
        raise argparse.ArgumentTypeError("give a new name and options, as in 'no-api=--api none'")
    return warpscope_with(name, options)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--build", type=Path, required=True, metavar="FOLDER", help="a release build")
    for flag, known in ("--workloads", WORKLOADS), ("--contenders", [c.name for c in STANDARD]):
        add(flag, type=names_from(known), default=known, metavar="LIST", help=", ".join(known))
    add("--variant", type=variant, action="append", default=[], metavar="NAME=OPTIONS",
        help="a further contender: `warpscope run` with these options")  # fmt: skip
    add("--no-torch", action="store_true", help="leave out the training step and the peers")
    add("--repeats", type=positive, default=9, help="sets of fresh processes (default 9)")
    add("--turns", type=positive, default=5, help="turns of each process (default 5)")
    add("--memory-records", type=positive, nargs="+", default=[1_000_000, 2_000_000], metavar="N",
        help="where to read peak memory; a million take a second")  # fmt: skip
    add("--json", type=Path, metavar="FILE", help="write every sample there")
    add("--keep", type=Path, metavar="FOLDER", help="save the 8-thread storm's trace there")
    arguments = parser.parse_args()
    if not Build(arguments.build).bench("records").exists():
        parser.error(f"'{arguments.build}' holds no built benchmarks: run `make` first")
    return arguments


def make_plan(arguments: argparse.Namespace, results: Results) -> Plan:
    contenders = [contender for contender in STANDARD if contender.name in arguments.contenders]
    workloads = list(arguments.workloads)
    if arguments.no_torch or not installed("torch"):
        results.skipped.append("the training step, Kineto and Proton: they need PyTorch")
        contenders = [contender for contender in contenders if contender.tool is not Tool.PEER]
        workloads = [w for w in workloads if w not in ("training", "cpu", "live-torch", "standby")]
    elif not installed("triton"):
        results.skipped.append("Proton: it needs Triton")
        contenders = [c for c in contenders if c not in (PROTON, PROTON_PYTHON)]
    return Plan(
        Build(arguments.build.resolve()),
        [c for c in contenders if c not in ONLY_FOR_TRAINING] + arguments.variant,
        [c for c in contenders if c in ONLY_FOR_TRAINING],
        workloads,
        arguments.repeats,
        arguments.turns,
        sorted(set(arguments.memory_records)),
        arguments.keep,
    )


def has_gpu() -> bool:
    probe = "import ctypes, sys; sys.exit(ctypes.CDLL('libcuda.so.1').cuInit(0))"
    return subprocess.run([sys.executable, "-c", probe], capture_output=True).returncode == 0


def describe_machine() -> dict[str, str]:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = {
        "cpu": f"{cpu[1] if cpu else platform.machine()}, {len(os.sched_getaffinity(0))} cores",
        "kernel": platform.release(),
    }
    try:
        query = "--query-gpu=name,driver_version"
        machine["gpu"] = output_of("nvidia-smi", query, "--format=csv,noheader").strip()
    except BenchError:
        machine["gpu"] = "unknown"
    return machine


def main() -> int:
    arguments = parse_arguments()
    results = Results()
    plan = make_plan(arguments, results)
    about = {"command": shlex.join(sys.argv)} | describe_machine()

    def save() -> None:
        if arguments.json:
            arguments.json.write_text(json.dumps(about | results.as_json()) + "\n")

    suites = [suite for suite in SUITES if set(suite.workloads) & set(plan.workloads)]
    if any(suite.needs_gpu for suite in suites) and not has_gpu():
        results.skipped.append("everything that needs a GPU: there is none")
        suites = [suite for suite in suites if not suite.needs_gpu]
    for suite in suites:
        save()  # An interrupted run keeps its finished suites.
        print(f"running {suite.name}", file=sys.stderr)
        start = time.perf_counter()
        try:
            suite.run(plan, results)
        except (BenchError, OSError) as error:
            results.errors.append(f"{suite.name}: {error}")
        results.seconds[suite.name] = time.perf_counter() - start
    for recorder in plan.contenders + plan.only_for_training:
        results.limit(DROPPED, recorder.name, ("<=", 0))
    save()
    print("\n".join(f"{key}: {value}" for key, value in about.items()), end="\n\n")
    print(results.as_text())
    return 1 if results.errors else 0


if __name__ == "__main__":
    sys.exit(main())
