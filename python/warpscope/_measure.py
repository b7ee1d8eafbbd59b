"""Times and counters of a callable."""

from __future__ import annotations

import ctypes
import dataclasses
import os
import tempfile
from collections.abc import Callable, Iterable
from ctypes import byref
from pathlib import Path
from typing import Any

from . import _collector
from ._collector import check, decoded, library
from ._errors import ArgumentError, Error, warn
from ._measurement import Kernel, Measurement, Timing
from ._options import check_count, check_switches, text_of

_DEFAULT_SET = "detailed"
_FAILED = 4  # WARPSCOPE_FAILED


class _Failed(Error):
    """The collector failed, and neither the arguments nor the callable did."""


def measure(
    function: Callable[[], object],
    metrics: str | Iterable[str] | None = None,
    *,
    set: str | None = None,
    counters: bool = True,
    warmup: int = 1,
    repeats: int = 5,
    flush_l2: bool = False,
    reset: Callable[[], object] | None = None,
    totals: bool = True,
    kernel_replay: bool = False,
) -> Measurement:
    """Times the kernels that `function` launches, reads their counters, and judges them.

    `function` is called many times: to warm up, to time it, and once for each pass that the
    counters need. After the warm-up it must launch the same kernels each time. What it raises
    passes through. Where counters cannot be read, the result has times, shapes and occupancy, and
    a TraceWarning and `Measurement.counters_error` say why.

    Args:
        metrics: Names as for `warpscope run --metrics`, such as "dram__bytes_read.sum".
        set: A set of metrics, beside those. With neither, it is "detailed", which every verdict
            and finding can use.
        counters: If false, it only takes times, which is much faster.
        warmup: Calls before the timed ones. Compiling and autotuning belong here.
        repeats: Timed calls.
        flush_l2: Evict the GPU's L2 cache before each call, so that the inputs come from DRAM.
        reset: Called before each call but the first, outside the measurement, to restore inputs.
        totals: If false, a callable with several kernels gets no counters as a whole, which saves
            calls.
        kernel_replay: Call `function` exactly once, and replay each kernel. It gives no times.
    """
    if not callable(function):
        raise ArgumentError(f"measure takes a callable, as in lambda: f(x), not {type(function)}")
    check_count("warmup", warmup, 0)
    check_count("repeats", repeats, 1)
    check_switches(counters=counters, flush_l2=flush_l2, totals=totals, kernel_replay=kernel_replay)
    names = "" if metrics is None else text_of("metrics", metrics)
    if not counters and (names or set):
        raise ArgumentError("metrics= and set= need counters, so leave out counters=False")
    if counters and not names and not set:
        set = _DEFAULT_SET
    options = _collector.MeasureOptions(
        size=ctypes.sizeof(_collector.MeasureOptions),
        metrics=os.fsencode(names),
        set=os.fsencode(text_of("set", set or "")),
        warmup=warmup,
        repeats=repeats,
        kernel_replay=kernel_replay,
        skip_totals=not totals,
        flush_l2=flush_l2,
    )
    region = Region(function, reset)
    try:
        return region.measure(options)
    except _Failed as failure:
        if not counters or (kernel_replay and region.runs != 0):
            raise Error(str(failure)) from None
        reason = str(failure)
    options.metrics = options.set = None
    try:
        timed = region.measure(options)
    except _Failed as failure:
        raise Error(str(failure)) from None
    warn([f"measure has only times, shapes and occupancy: {reason}"])
    return dataclasses.replace(timed, counters_error=reason)


def release_counters() -> None:
    """Frees the GPU's counters and CUPTI for other tools; `measure` keeps them for its next call.

    No other thread may be inside a CUDA call.
    """
    check(library().warpscope_measure_release())


def watch_graphs() -> None:
    """Lets `measure` count each kernel of the CUDA graphs that are captured from now on.

    It starts CUDA, and lasts until `release_counters`.
    """
    check(library().warpscope_measure_watch_graphs())


class Region:
    """A callable, through one measurement or more."""

    def __init__(self, function: Callable[[], object], reset: Callable[[], object] | None) -> None:
        self._function, self._reset = function, reset
        self.runs = 0

    def measure(self, options: _collector.MeasureOptions) -> Measurement:
        api = library()
        handle = ctypes.c_void_p()
        result = ctypes.POINTER(_collector.Result)()
        with tempfile.TemporaryDirectory(prefix="warpscope-") as folder:
            trace = Path(folder, "measurement.wstrace")
            options.output = os.fsencode(trace)
            try:
                _check(api.warpscope_measure_create(byref(options), byref(handle)))
                while api.warpscope_measure_wants_run(handle):
                    self._run(handle)
                _check(api.warpscope_measure_result(handle, byref(result)))
                return _copy_of(result[0], self.runs, trace.read_bytes(), bool(options.metrics))
            finally:
                api.warpscope_measure_destroy(handle)

    def _run(self, handle: ctypes.c_void_p) -> None:
        if self.runs != 0 and self._reset is not None:
            self._reset()
        _check(library().warpscope_measure_begin_run(handle))
        self.runs += 1
        self._function()
        _check(library().warpscope_measure_end_run(handle))


def _check(status: int) -> None:
    if status == _FAILED:
        raise _Failed(decoded(library().warpscope_last_error()))
    check(status)


def _timing(raw: _collector.Timing) -> Timing | None:
    values = {key.name: getattr(raw, key.name) for key in dataclasses.fields(Timing)}
    return Timing(**values) if raw.samples else None


def _values(metrics: list[Any]) -> dict[str, float | None]:
    return {decoded(metric.name): metric.value if metric.has_value else None for metric in metrics}


def _kernel(raw: _collector.Kernel, metric_count: int) -> Kernel:
    return Kernel(
        name=decoded(raw.name),
        grid=tuple(raw.grid),
        block=tuple(raw.block),
        cluster=tuple(raw.cluster),
        registers=raw.registers,
        static_shared_bytes=raw.static_shared_bytes,
        dynamic_shared_bytes=raw.dynamic_shared_bytes,
        local_bytes=raw.local_bytes,
        duration=_timing(raw.duration),
        metrics=_values(raw.metrics[:metric_count]),
    )


def _copy_of(raw: _collector.Result, runs: int, trace: bytes, named_metrics: bool) -> Measurement:
    totals = raw.totals[: raw.metric_count]
    return Measurement(
        duration=_timing(raw.duration),
        kernels=[
            _kernel(kernel[0], raw.metric_count) for kernel in raw.kernels[: raw.kernel_count]
        ],
        metrics=_values(totals),
        units={decoded(metric.name): decoded(metric.unit) for metric in totals},
        runs=runs,
        notes=[decoded(note) for note in raw.notes[: raw.note_count]],
        counters_error=None,
        _trace_bytes=trace,
        _shows_metrics=named_metrics,
    )
