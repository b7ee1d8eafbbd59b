"""The ways of running a workload that are compared."""

import importlib.util
import shlex
from dataclasses import dataclass
from enum import Enum, auto


class Tool(Enum):
    NONE = auto()
    FLOOR = auto()
    MARKERS = auto()
    SUBSCRIBED = auto()
    WARPSCOPE = auto()
    PEER = auto()


@dataclass(frozen=True)
class Contender:
    name: str
    tool: Tool
    options: tuple[str, ...] = ()
    """For `warpscope run`."""

    @property
    def records(self) -> bool:
        """Whether this is a Warpscope that records throughout."""
        return self.tool is Tool.WARPSCOPE and "--capture" not in self.options


FLOORS = (Tool.FLOOR, Tool.MARKERS, Tool.SUBSCRIBED)


def warpscope_with(name: str, options: str) -> Contender:
    return Contender(name, Tool.WARPSCOPE, tuple(shlex.split(options)))


BARE = Contender("bare", Tool.NONE)
FLOOR = Contender("floor", Tool.FLOOR)
MARKERS = Contender("markers", Tool.MARKERS)
SUBSCRIBED = Contender("subscribed", Tool.SUBSCRIBED)
WARPSCOPE = warpscope_with("warpscope", "")
BEFORE = warpscope_with("before", "--capture api")
AFTER = warpscope_with("after", "--capture api")
KINETO = Contender("kineto", Tool.PEER)
PROTON = Contender("proton", Tool.PEER)

STANDARD = [BARE, FLOOR, MARKERS, SUBSCRIBED, WARPSCOPE, BEFORE, AFTER, KINETO, PROTON]


def installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None
