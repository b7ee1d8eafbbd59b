"""Where the GPU tests' programs are."""

import importlib.util
import sys
from pathlib import Path

from support.harness import BUILD

EXAMPLES = BUILD / "examples"
PROGRAMS = BUILD / "tests" / "programs"


def script(test, name, *modules):
    """The command that runs one of scripts/. Skips the test if it lacks a module."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            test.skipTest(f"{module} is not installed")
    return sys.executable, Path(__file__).parent / "scripts" / name
