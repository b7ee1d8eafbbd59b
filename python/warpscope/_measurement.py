"""What `measure` returns."""

from __future__ import annotations

import functools
import json
import os
import shutil
import tempfile
import weakref
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import _command
from ._answers import Finding, Verdict, rows_of
from ._errors import ArgumentError
from ._options import AnyPath, path_of
from ._trace import Trace


@dataclass(frozen=True)
class Timing:
    """The GPU's time over the timed runs, in which no counters are read."""

    samples: int
    median_ns: float
    mean_ns: float
    min_ns: float
    max_ns: float
    stddev_ns: float

    def __str__(self) -> str:
        median, least, most, spread = (
            f"{ns / 1000:,.2f} us"
            for ns in (self.median_ns, self.min_ns, self.max_ns, self.stddev_ns)
        )
        return (
            f"{median}, the median of {self.samples} runs from {least} to {most} "
            f"(standard deviation {spread})"
        )


@dataclass(frozen=True)
class Kernel:
    """One launch of the callable."""

    name: str
    grid: tuple[int, ...]
    block: tuple[int, ...]
    cluster: tuple[int, ...]
    """Zeros without clusters."""
    registers: int
    static_shared_bytes: int
    dynamic_shared_bytes: int
    local_bytes: int
    duration: Timing | None
    """None under kernel replay."""
    metrics: dict[str, float | None]
    """By the names that were asked for. None for what was not measured."""


@dataclass(frozen=True, repr=False)
class Measurement:
    """A callable's times and counters. It prints with its verdicts and findings in words."""

    duration: Timing | None
    """From the start of its first kernel or copy to the end of its last. None if it has neither,
    and under kernel replay."""
    kernels: list[Kernel]
    """In launch order."""
    metrics: dict[str, float | None]
    """Of the callable as a whole."""
    units: dict[str, str]
    """Of each metric."""
    runs: int
    """How often the callable was called."""
    notes: list[str]
    """What could not be measured, and why."""
    counters_error: str | None
    """Why there are no counters, if they were wanted and could not be read."""
    _trace_bytes: bytes = field(compare=False)
    _shows_metrics: bool = field(compare=False)

    @property
    def verdicts(self) -> list[Verdict]:
        """What limits each kernel that has counters; the one with most time first."""
        return rows_of(Verdict, self._advice["verdicts"])

    @property
    def verdict(self) -> str:
        """That of the kernel with most time, such as "memory-bound"; "unknown" without counters."""
        return next((verdict.verdict for verdict in self.verdicts), "unknown")

    @property
    def findings(self) -> list[Finding]:
        """What to change in its kernels, the one worth most first. Gains are for one call."""
        return rows_of(Finding, self._advice["findings"])

    @functools.cached_property
    def occupancy(self) -> list[dict[str, Any]]:
        """The rows of the report `occupancy`, which needs no counters: one for each shape."""
        report = self._run("stats", {"report": "occupancy", "format": "json"})
        return list(json.loads(report)["occupancy"])

    @property
    def trace(self) -> Trace:
        """The median call with its counters, in a temporary file, for any other report."""
        folder = tempfile.mkdtemp(prefix="warpscope-")
        self.save(path := Path(folder, "measurement.wstrace"))
        trace = Trace(path)
        weakref.finalize(trace, _remove, folder, os.getpid())
        return trace

    def save(self, output: AnyPath, *, force: bool = False) -> None:
        """Writes that trace to a file. `force` replaces one that exists."""
        try:
            with open(path_of("output", output), "wb" if force else "xb") as file:
                file.write(self._trace_bytes)
        except FileExistsError:
            raise ArgumentError(f"'{output}' exists already; force=True replaces it") from None
        except OSError as error:
            raise ArgumentError(f"cannot write '{output}': {error.strerror}") from error

    def __repr__(self) -> str:
        parts = [f"GPU time: {self.duration or 'not measured'}"]
        reports = "occupancy" + (",metrics" if self._shows_metrics else "")
        parts.append(self._run("stats", {"report": reports}).rstrip())
        # The rest of the advice is about whole programs.
        sections = self._run("advise", {}).rstrip().split("\n\n")
        parts += [text for text in sections if text.startswith(("Findings", "Verdicts"))]
        if self.counters_error:
            parts.append(f"There are no counters: {self.counters_error}")
        return "\n\n".join(parts)

    @functools.cached_property
    def _advice(self) -> dict[str, Any]:
        return dict(json.loads(self._run("advise", {"format": "json"})))

    def _run(self, command: str, options: dict[str, str]) -> str:
        with tempfile.TemporaryDirectory(prefix="warpscope-") as folder:
            self.save(path := Path(folder, "measurement.wstrace"))
            return _command.run(command, options, [str(path)])


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)
