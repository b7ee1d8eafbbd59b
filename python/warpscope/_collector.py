"""The C API of libwarpscope.so, as warpscope.h declares it."""

import ctypes
import os
from ctypes import POINTER, Structure, c_char_p, c_double, c_int, c_size_t, c_uint, c_uint32

from ._errors import ArgumentError, Error, MisuseError, NoGpuError, reworded
from ._files import COLLECTOR

_ERRORS = {1: ArgumentError, 2: MisuseError, 3: NoGpuError}


class Setting(Structure):
    _fields_ = [("name", c_char_p), ("value", c_char_p)]


class SessionOptions(Structure):
    _fields_ = [
        ("size", c_size_t),
        ("output", c_char_p),
        ("overwrite", c_int),
        ("settings", POINTER(Setting)),
        ("setting_count", c_size_t),
        ("must_be_new", c_int),
    ]


class MeasureOptions(Structure):
    _fields_ = [
        ("size", c_size_t),
        ("metrics", c_char_p),
        ("set", c_char_p),
        ("warmup", c_uint),
        ("repeats", c_uint),
        ("kernel_replay", c_int),
        ("skip_totals", c_int),
        ("flush_l2", c_int),
        ("output", c_char_p),
    ]


class Timing(Structure):
    _fields_ = [
        ("samples", c_size_t),
        *((name, c_double) for name in ("median_ns", "mean_ns", "min_ns", "max_ns", "stddev_ns")),
    ]


class Metric(Structure):
    _fields_ = [("name", c_char_p), ("unit", c_char_p), ("has_value", c_int), ("value", c_double)]


class Kernel(Structure):
    _fields_ = [
        ("name", c_char_p),
        *((name, c_uint32 * 3) for name in ("grid", "block", "cluster")),
        ("registers", c_uint32),
        ("static_shared_bytes", c_uint32),
        ("dynamic_shared_bytes", c_uint32),
        ("local_bytes", c_uint32),
        ("duration", Timing),
        ("metrics", POINTER(Metric)),
    ]


class Result(Structure):
    _fields_ = [
        ("runs", c_uint),
        ("duration", Timing),
        ("metric_count", c_size_t),
        ("totals", POINTER(Metric)),
        ("kernel_count", c_size_t),
        ("kernels", POINTER(POINTER(Kernel))),
        ("note_count", c_size_t),
        ("notes", POINTER(c_char_p)),
    ]


def _load() -> ctypes.CDLL | None:
    try:
        # The copy that `warpscope run` loaded, if there is one: only its `warpscope_active` is set.
        loaded = ctypes.CDLL("libwarpscope.so.0", os.RTLD_NOLOAD)
    except OSError:
        if not COLLECTOR.exists():
            return None
        loaded = ctypes.CDLL(str(COLLECTOR))
    for name in ("last_error", "session_path", "session_gpu_error"):
        getattr(loaded, f"warpscope_{name}").restype = c_char_p
    return loaded


# Loaded with the package, since NVTX looks for a profiler only at the program's first range.
_library = _load()

active = c_int() if _library is None else c_int.in_dll(_library, "warpscope_active")


def library() -> ctypes.CDLL:
    if _library is None:
        raise NoGpuError("this Warpscope only reads traces: it was built without the collector")
    return _library


def decoded(text: bytes) -> str:
    return text.decode(errors="backslashreplace")


def check(status: int) -> None:
    """Raises the exception for a warpscope_status. WARPSCOPE_FAILED is a plain Error."""
    if status != 0:
        raise _ERRORS.get(status, Error)(reworded(decoded(library().warpscope_last_error())))
