"""Processes that run workloads on request, each under one contender.

A worker prints {"pid": ...} once its first kernel has run, answers each line "WORKLOAD COUNT" with
a line of JSON, and exits when its input ends. So contenders can take turns of a few milliseconds,
and whatever else the machine does falls on them all alike.
"""

import json
import os
import re
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from contenders import AFTER, FLOORS, Contender, Tool

TIMEOUT_S = 90


class BenchError(Exception):
    pass


def time_limited(*command: str | Path, seconds: int = TIMEOUT_S) -> list[str | Path]:
    # `timeout` ends the command's workers too, which would spoil later timings.
    return ["timeout", "--verbose", "--signal=KILL", str(seconds), *command]


def output_of(*command: str | Path) -> str:
    limited = time_limited(*command)
    done = subprocess.run(limited, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode != 0:
        raise BenchError(f"{' '.join(map(str, command))} failed: {done.stderr.strip()[-600:]}")
    return done.stdout


@dataclass(frozen=True)
class Build:
    folder: Path

    @property
    def cli(self) -> Path:
        return self.folder / "bin" / "warpscope"

    def bench(self, name: str) -> Path:
        return self.folder / "bench" / name

    def json(self, *arguments: str | Path) -> Any:
        return json.loads(output_of(self.cli, *arguments, "--format", "json"))


class Worker:
    def __init__(self, build: Build, contender: Contender, training: bool = False) -> None:
        self.build = build
        self.contender = contender
        self.pid = 0
        self.failed = False
        self._scratch = tempfile.TemporaryDirectory(prefix="warpscope-bench-")
        self._output = Path(self._scratch.name) / "trace"
        self._log = Path(self._scratch.name) / "log"
        self._started = time.perf_counter()
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                self._command(training),
                env=self._environment(),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                start_new_session=True,
            )

    def _command(self, training: bool) -> list[str | Path]:
        command: list[str | Path] = [self.build.bench("worker")]
        if training or self.contender.tool is Tool.PEER:
            command = [sys.executable, Path(__file__).parent / "gpu" / "torch_worker.py"]
            if not training:
                command += ["--workloads", self.build.bench("libworkloads.so")]
        if self.contender.tool is Tool.PEER:
            command += ["--profiler", self.contender.name, "--output", self._output]
        if self.contender.tool is Tool.WARPSCOPE:
            options = ["--quiet", "-o", str(self.trace), *self.contender.options]
            command = [self.build.cli, "run", *options, "--", *command]
        return command

    def _environment(self) -> dict[str, str]:
        environment = dict(os.environ)
        floor = str(self.build.bench("libfloor.so"))
        if self.contender.tool in FLOORS:
            environment["CUDA_INJECTION64_PATH"] = floor
        if self.contender.tool is Tool.MARKERS:
            environment |= {"NVTX_INJECTION64_PATH": floor, "BENCH_FLOOR_MARKERS": "1"}
        if self.contender.tool is Tool.SUBSCRIBED:
            environment["BENCH_FLOOR_SUBSCRIBES"] = "1"
        return environment

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
        with suppress(BrokenPipeError):
            self._process.__exit__(None, None, None)
        self._scratch.cleanup()

    @contextmanager
    def excused(self, errors: list[str]) -> Iterator[None]:
        """Notes a failure of this worker instead of raising it, so that its rivals go on."""
        try:
            yield
        except BenchError as error:
            if not self.failed:
                errors.append(str(error))
            self.failed = True

    def _failure(self, what: str) -> BenchError:
        log = self._log.read_text(errors="replace").strip()[-1200:]
        return BenchError(f"{self.contender.name} {what}: {log}")

    def _reply(self) -> Any:
        assert self._process.stdout is not None
        if not select.select([self._process.stdout], [], [], TIMEOUT_S)[0]:
            raise self._failure(f"gave no answer in {TIMEOUT_S} s")
        line = self._process.stdout.readline()
        if not line:
            raise self._failure("ended early")
        return json.loads(line)

    def await_start(self) -> float:
        """Seconds from the start of the process to the end of its first kernel."""
        self.pid = self._reply()["pid"]
        seconds = time.perf_counter() - self._started
        if self.contender is AFTER:
            self.ask("capture", 1000)
        return seconds

    def ask(self, workload: str, count: int = 1, cpu: int | None = None) -> Any:
        """With `cpu`, the main thread runs there meanwhile. The profiler's threads stay free."""
        assert self._process.stdin is not None
        if self.failed:
            raise self._failure("had failed")
        try:
            if cpu is not None:
                os.sched_setaffinity(self.pid, {cpu})
            print(workload, count, file=self._process.stdin, flush=True)
            reply = self._reply()
            if cpu is not None:
                os.sched_setaffinity(self.pid, os.sched_getaffinity(0))
        except (BrokenPipeError, ProcessLookupError) as error:
            raise self._failure("ended early") from error
        return reply

    def peak_mib(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        # Sandboxes such as gVisor give only the present size.
        found = re.search(r"VmHWM:\s*(\d+)", status) or re.search(r"VmRSS:\s*(\d+)", status)
        assert found is not None
        return int(found[1]) / 1024

    def finish(self) -> float:
        """Lets the process end, and returns how many seconds that took."""
        start = time.perf_counter()
        try:
            self._process.communicate(timeout=TIMEOUT_S)
        except subprocess.TimeoutExpired as error:
            raise self._failure("did not end") from error
        seconds = time.perf_counter() - start
        if self._process.returncode != 0:
            raise self._failure(f"ended with status {self._process.returncode}")
        is_floor = self.contender.tool in FLOORS
        if is_floor and not re.search(r"floor: discarded [1-9]", self._log.read_text()):
            raise self._failure("received no records")
        return seconds

    @property
    def trace(self) -> Path:
        return self._output.with_suffix(".wstrace")

    def trace_bytes(self) -> int:
        return sum(file.stat().st_size for file in self._output.parent.glob("trace*"))

    def trace_info(self) -> Any:
        """`warpscope info`. An idle recorder would look fast, so an empty trace is an error."""
        info = self.build.json("info", self.trace)
        if (
            not info["complete"]
            or not self.build.json("stats", self.trace, "--report", "kernels")["kernels"]
        ):
            raise self._failure(f"left an incomplete or empty trace {info['warnings']}")
        return info


@contextmanager
def started(
    build: Build, contenders: Sequence[Contender], errors: list[str], training: bool = False
) -> Iterator[list[Worker]]:
    """Starts a worker for each contender, all at once. Any that fails is noted and left out."""
    with ExitStack() as stack:
        starting = [stack.enter_context(Worker(build, c, training)) for c in contenders]
        for worker in starting:
            with worker.excused(errors):
                worker.await_start()
        yield [worker for worker in starting if not worker.failed]
