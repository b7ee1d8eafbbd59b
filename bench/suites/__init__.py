"""Each suite runs some workloads, and holds what it measured to the targets."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from contenders import Contender
from results import Results
from worker import Build, Worker

DROPPED = "records dropped"
Rival = TypeVar("Rival")


@dataclass(frozen=True)
class Plan:
    build: Build
    contenders: list[Contender]
    only_for_training: list[Contender]
    workloads: list[str]
    repeats: int
    """Sets of fresh processes: two processes differ by more than two turns of one."""
    turns: int
    memory_records: list[int]
    keep: Path | None

    @property
    def recorders(self) -> list[Contender]:
        return [contender for contender in self.contenders if contender.records]

    def among(self, *wanted: Contender) -> list[Contender]:
        return [contender for contender in self.contenders if contender in wanted]


def take_turns(workers: Sequence[Rival], turns: int) -> Iterator[tuple[Rival, int]]:
    """Each worker once a turn, with the turn's CPU. Who goes first changes from turn to turn."""
    cpus = sorted(os.sched_getaffinity(0), reverse=True)
    for turn in range(turns):
        for place in range(len(workers)):
            yield workers[(turn + place) % len(workers)], cpus[turn % len(cpus)]


def finish_all(workers: Sequence[Worker], results: Results) -> None:
    for worker in workers:
        if worker.failed:
            continue
        with worker.excused(results.errors):
            worker.finish()
            if worker.contender.records:
                results.add(DROPPED, worker.contender.name, worker.trace_info()["dropped"])
