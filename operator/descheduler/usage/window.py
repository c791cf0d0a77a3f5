"""Turns samples into readings, and says which nodes have none worth acting on."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence

from descheduler.cluster.usage import Reading, Usage
from descheduler.text import span

Sample = tuple[float, float]  # a time, and a fraction of the node
Readings = Mapping[str, Reading]  # by resource

STALE_SECONDS = 180
OVERSHOOT = 0.1  # rates jitter past the ends of their range


class UnusableError(Exception):
    """Why one node is left out."""


def interval(window: float) -> float:
    """The time between samples. A window holds at most 21, whatever its length."""
    return max(window / 20, min(15, window / 4), 1) if window else 15


def read(samples: Sequence[Sample], now: float, window: float) -> Reading:
    """The samples are oldest first. They must span the window, and be there for most of it."""
    if not samples:
        raise UnusableError("no data")
    slack = 1.5 * interval(window)
    if now - samples[-1][0] > max(slack, 10):
        raise UnusableError(f"its last sample is {span(now - samples[-1][0])} old")
    if not math.isfinite(samples[-1][1]):
        raise UnusableError(f"its value is {samples[-1][1]}")
    kept = [(t, v) for t, v in samples if t >= samples[-1][0] - window - 1 and math.isfinite(v)]
    covered = min(kept[-1][0] - kept[0][0], 2 * (len(kept) - 1) * interval(window))
    if window and covered < max(window - slack, window / 2):
        raise UnusableError(f"its samples cover {span(covered)} of the {span(window)} window")
    values = [value for _, value in kept] if window else [kept[-1][1]]
    usual = sorted(values)[:-1] if len(values) > 2 else values  # one spike is no risk
    mean = sum(usual) / len(usual)
    deviation = math.sqrt(sum((value - mean) ** 2 for value in usual) / len(usual))
    return Reading(mean, deviation, min(values), values[-1])


def fraction(value: float) -> float:
    """For sources where a value far outside 0 to 1 means a mistake, such as a percentage."""
    if not math.isfinite(value):
        return value
    if not -OVERSHOOT <= value <= 1 + OVERSHOOT:
        raise UnusableError(f"its value {value:g} is not between 0 and 1")
    return min(max(value, 0), 1)


def collect(nodes: Iterable[str], readings_of: Callable[[str], Readings]) -> Usage:
    usable, left_out = {}, {}
    for node in nodes:
        try:
            usable[node] = readings_of(node)
        except UnusableError as why:
            left_out[node] = str(why)
    return Usage(usable, left_out=left_out)


class Windows:
    """Recent samples of every node, for a source that knows only the present."""

    def __init__(self) -> None:
        self._samples: dict[str, dict[str, deque[Sample]]] = {}

    def add(self, now: float, values: Mapping[str, Mapping[str, float]]) -> None:
        for node, resources in values.items():
            series = self._samples.setdefault(node, {})
            for resource, value in resources.items():
                series.setdefault(resource, deque(maxlen=24)).append((now, value))

    def keep(self, nodes: Iterable[str]) -> None:
        self._samples = {node: self._samples[node] for node in nodes if node in self._samples}

    def read(self, node: str, now: float, window: float) -> Readings:
        if not self._samples.get(node):
            raise UnusableError("no data")
        return {name: read(series, now, window) for name, series in self._samples[node].items()}
