#!/usr/bin/env python3
"""Runs clang-tidy over a built Ninja folder's sources, in parallel and only where needed.

A file that passed is not checked again until it, a header it includes, its flags, the settings or
clang-tidy changes. Passes are remembered by content, so a fresh clone benefits too.
"""

import argparse
import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "warpscope" / "tidy"


@dataclass
class Unit:
    file: Path
    command: str
    inputs: list[Path]
    """The file and its headers; none if it has not been compiled."""


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def inputs_by_object(build: Path) -> dict[str, list[Path]]:
    inputs = {}
    for block in output_of("ninja", "-C", build, "-t", "deps").split("\n\n"):
        head, *paths = block.strip().split("\n")
        if head.endswith("(VALID)"):
            inputs[head.split(": #deps")[0]] = [build / path.strip() for path in paths]
    return inputs


def find_units(build: Path, under: list[Path]) -> list[Unit]:
    inputs = inputs_by_object(build)
    units: dict[Path, Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"]).resolve()
        if file.suffix not in (".c", ".cpp") or file.is_relative_to(build):
            continue
        if any(file.is_relative_to(folder.resolve()) for folder in under):
            words = shlex.split(entry["command"])
            object_file = words[words.index("-o") + 1]
            units.setdefault(file, Unit(file, entry["command"], inputs.get(object_file, [])))
    return list(units.values())


@functools.cache
def digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.exists() else ""


def mark_of(unit: Unit, build: Path, version: str) -> Path:
    """The file whose existence says that this unit has passed."""
    command = unit.command.replace(str(build), "").replace(str(SOURCE), "")
    settings = [folder / ".clang-tidy" for folder in unit.file.parents]
    parts = [version, command, *filter(None, map(digest, settings + unit.inputs))]
    return PASSES / hashlib.sha256("\n".join(parts).encode()).hexdigest()


def passes(unit: Unit, build: Path, mark: Path) -> bool:
    gcc_flags = "--extra-arg=-Wno-unknown-warning-option"
    command: list[str | Path] = ["clang-tidy", "--quiet", gcc_flags, "-p", build, unit.file]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
    elif unit.inputs:
        mark.touch()
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder with compile_commands.json")
    parser.add_argument("paths", type=Path, nargs="*", default=[SOURCE], help="only these")
    parser.add_argument("--jobs", "-j", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    units = find_units(build, arguments.paths)
    if not units:
        parser.error("no source file matches")

    PASSES.mkdir(parents=True, exist_ok=True)
    version = output_of("clang-tidy", "--version")
    marked = [(unit, mark_of(unit, build, version)) for unit in units]
    due = [(unit, mark) for unit, mark in marked if not mark.exists()]
    due.sort(key=lambda pair: -len(pair[0].inputs))  # The slowest first, so that none ends alone.
    with ThreadPoolExecutor(arguments.jobs) as pool:
        failed = list(pool.map(lambda pair: passes(pair[0], build, pair[1]), due)).count(False)
    print(
        f"clang-tidy: {len(units)} files, {len(units) - len(due)} unchanged, {failed} with faults"
    )
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
