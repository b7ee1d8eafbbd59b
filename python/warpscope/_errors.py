"""What the package raises, and how it warns."""

import re
import sys
import warnings
from collections.abc import Iterable
from types import FrameType

# What the C++ code says in terms of the command's flags, and the same in keyword arguments.
_HINTS = {
    "-f overwrites it": "force=True replaces it",
    ": --to takes": ": to= takes",
    r"use --set (\w+)": r'use set="\1"',
}


class Error(Exception):
    """The base of Warpscope's exceptions. Its message names the cause."""


class ArgumentError(Error, ValueError):
    """An option, filter, metric, report or output cannot be used."""


class TraceError(Error):
    """A file cannot be read, is no trace, or has a newer format."""


class MisuseError(Error, RuntimeError):
    """A call is out of order, such as a second recording beside the first."""


class NoGpuError(Error):
    """There is no usable driver, GPU or CUPTI."""


class TraceWarning(UserWarning):
    """Casts doubt on a result: records were lost, a file is damaged, or the GPU was throttled."""


def reworded(message: str) -> str:
    """A message of the C++ code, with its hints in Python's terms."""
    for flags, keywords in _HINTS.items():
        message = re.sub(flags, keywords, message)
    return message


def warn(texts: Iterable[str]) -> None:
    """Issues each as a TraceWarning, from the line that called into this package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    for text in texts:
        warnings.warn(text, TraceWarning, stacklevel=level)
