#!/usr/bin/env python3
"""Scores `warpscope advise` on the programs in planted/, which have one known fault each.

A program passes if the first finding is its fault at its line, the prediction is within a quarter
of what the fix saves without a profiler, and the fixed version draws no finding. It needs a GPU,
nvcc, and a Python with PyTorch, JAX and CuPy.
"""

import argparse
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from results import table
from worker import BenchError, Build, output_of

PLANTED = Path(__file__).parent / "planted"
TOLERANCE = 0.25


@dataclass(frozen=True)
class Program:
    source: Path
    command: list[str | Path]

    def fault(self) -> tuple[str, int]:
        """Its rule and its line."""
        for number, text in enumerate(self.source.read_text().splitlines(), 1):
            if mark := re.search(r"fault: ([a-z-]+)$", text):
                return mark[1], number
        raise BenchError(f"{self.source.name} marks no fault")

    def loop_ms(self, version: str) -> float:
        """What all its steps take. They need not be the steps that Warpscope finds."""
        *_, steps, _, step_ms = output_of(*self.command, version).split()
        return int(steps) * float(step_ms)

    def findings(self, version: str, build: Build, folder: Path) -> Any:
        trace = folder / f"{self.source.stem}-{version}.wstrace"
        output_of(build.cli, "run", "--quiet", "-f", "-o", trace, "--", *self.command, version)
        return build.json("advise", trace)["findings"]


def prepare(source: Path, folder: Path) -> Program:
    if source.suffix == ".py":
        return Program(source, [sys.executable, source])
    built = folder / source.stem
    output_of("nvcc", "-O2", "-g", "-arch=native", source, "-o", built)
    return Program(source, [built])


def score(program: Program, build: Build, folder: Path) -> tuple[bool, list[str]]:
    rule, line = program.fault()
    # The better of two, since a first run meets cold caches and memory that was never touched.
    saved_ms = min(program.loop_ms("slow"), program.loop_ms("slow")) - program.loop_ms("fixed")
    first: dict[str, Any] = next(iter(program.findings("slow", build, folder)), {})
    false_rules = [finding["rule"] for finding in program.findings("fixed", build, folder)]
    predicted_ms = (first.get("predicted_ns") or 0) / 1e6
    found = (first.get("rule"), Path(first.get("file") or "").name, first.get("line"))
    passed = (
        found == (rule, program.source.name, line)
        and abs(predicted_ms - saved_ms) <= TOLERANCE * saved_ms
        and not false_rules
    )
    return passed, [
        f"{rule}:{line}",
        f"{found[0]}:{found[2]}",
        f"{predicted_ms:.2f}",
        f"{saved_ms:.2f}",
        ", ".join(false_rules) or "none",
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="a release build")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="save the traces there")
    parser.add_argument("sources", type=Path, nargs="*", help="by default, all of planted/")
    arguments = parser.parse_args()
    sources = arguments.sources or sorted([*PLANTED.glob("*.py"), *PLANTED.glob("*.cu")])
    rows = [["program", "", "planted", "found", "predicted ms", "saved ms", "once fixed"]]
    with tempfile.TemporaryDirectory(prefix="warpscope-bench-") as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for source in sources:
            try:
                program = prepare(source.resolve(), Path(scratch))
                passed, cells = score(program, Build(arguments.build), folder)
            except BenchError as error:
                print(error, file=sys.stderr)
                rows.append([source.name, "error", *[""] * 5])
            else:
                rows.append([source.name, "pass" if passed else "FAIL", *cells])
            print(*rows[-1], file=sys.stderr)  # An interrupted run keeps these.
    verdicts = [row[1] for row in rows[1:]]
    print(table(rows), f"\n{verdicts.count('pass')} of {len(verdicts)} pass")
    return 1 if "error" in verdicts else 0


if __name__ == "__main__":
    sys.exit(main())
