"""Which of two callables is faster."""

from __future__ import annotations

import statistics
from collections.abc import Callable
from dataclasses import dataclass

from . import _bridge
from ._errors import ArgumentError, Error
from ._measure import measure
from ._options import check_count


@dataclass(frozen=True)
class Comparison:
    """The GPU times of two callables, as `Measurement.duration` counts them."""

    old_ns: float
    new_ns: float
    """Each is the geometric mean of the rounds' medians."""
    ratio: float
    """New over old, which lies from `low` to `high` with `confidence` percent."""
    low: float
    high: float
    confidence: float

    @property
    def verdict(self) -> str:
        """Of the new one: "faster", "slower", or "unsure" if the interval includes no change."""
        return "faster" if self.high < 1 else "slower" if self.low > 1 else "unsure"

    def __str__(self) -> str:
        lead = "There is no clear change" if self.verdict == "unsure" else f"New is {self.verdict}"
        return (
            f"{lead}: {self.old_ns / 1000:,.2f} us became {self.new_ns / 1000:,.2f} us, "
            f"{self.ratio - 1:+.1%} (from {self.low - 1:+.1%} to {self.high - 1:+.1%} "
            f"with {self.confidence:g}% confidence)"
        )


def compare(
    old: Callable[[], object],
    new: Callable[[], object],
    *,
    rounds: int = 10,
    confidence: float = 99,
    warmup: int = 1,
    repeats: int = 5,
    flush_l2: bool = False,
    reset: Callable[[], object] | None = None,
) -> Comparison:
    """Times two callables in turns, and gives the ratio of their GPU times with an interval.

    Each round is a `measure` of both, with no counters, and counts as one observation. They swap
    places from round to round, so that a GPU that warms up favours neither. The interval is that
    of `warpscope diff`, and `confidence` is in percent. The other arguments are those of `measure`.
    """
    check_count("rounds", rounds, 2)  # One would not show how much the times vary.
    if not 50 <= confidence < 100:
        raise ArgumentError(f"confidence= is a percentage from 50 to under 100, not {confidence}")
    old_ns: list[float] = []
    new_ns: list[float] = []
    sides = [("old", old, old_ns), ("new", new, new_ns)]
    for _ in range(rounds):
        for name, function, medians in sides:
            if reset is not None and old_ns:
                reset()
            duration = measure(
                function,
                counters=False,
                warmup=warmup,
                repeats=repeats,
                flush_l2=flush_l2,
                reset=reset,
            ).duration
            if duration is None:
                raise Error(f"the {name} callable gave the GPU no work")
            medians.append(duration.median_ns)
        sides.reverse()
    ratio, low, high = _bridge.compare_times(old_ns, new_ns, confidence / 100)
    means = statistics.geometric_mean(old_ns), statistics.geometric_mean(new_ns)
    return Comparison(*means, ratio, low, high, confidence)
