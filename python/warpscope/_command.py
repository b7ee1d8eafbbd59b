"""Runs the command, for the answers that are small documents or files."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence

from ._errors import ArgumentError, Error, reworded, warn
from ._files import COMMAND

_GATE_FAILED = 1
_BAD_USAGE = 2


def run(name: str, options: Mapping[str, str], paths: Sequence[str], *, warns: bool = False) -> str:
    """Returns what it prints. With `warns`, its warnings on stderr become Python's."""
    flags = [word for key, value in options.items() for word in _flag(key, value)]
    width = shutil.get_terminal_size((100, 0)).columns
    done = subprocess.run(
        [COMMAND, name, *flags, "--", *paths],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="backslashreplace",
        env=os.environ | {"COLUMNS": str(width)},
        check=False,
    )
    if done.returncode not in (0, _GATE_FAILED):
        message = done.stderr.strip().removeprefix("warpscope: ")
        if done.returncode == _BAD_USAGE:
            raise ArgumentError(reworded(message))
        raise Error(f"`warpscope {name}` ended with status {done.returncode}. {message}".strip())
    if warns:
        warn(" ".join(text.split()) for text in f"\n{done.stderr}".split("\nwarning: ")[1:])
    return done.stdout


def _flag(key: str, value: str) -> list[str]:
    # After "--key=" with nothing, the command would take the next word as the value.
    return [f"--{key}={value}"] if value else [f"--{key}", ""]
