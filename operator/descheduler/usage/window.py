"""Turns samples into readings, and says which nodes have none worth acting on."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence

from descheduler.cluster.usage import Reading, Usage
from descheduler.text import span

Sample = tuple[float, float]  # a time, and a fraction of the node
Readings = Mapping[str, Reading]  # by resource

STALE_SECONDS = 180
OVERSHOOT = 0.1  # rates jitter past the ends of their range
_KEPT = 24  # a window of samples, and a few to spare


class UnusableError(Exception):
    """Why one node is left out."""


def interval(window: float) -> float:
    """The time between samples. A window holds at most 21, whatever its length."""
    return max(window / 20, min(15, window / 4), 1) if window else 15


def read(samples: Sequence[Sample], now: float, window: float) -> Reading:
    """The samples are oldest first. They must span the window, and be there for most of it."""
    return _summary([value for _, value in _covering(samples, now, window)])


def _covering(samples: Sequence[Sample], now: float, window: float) -> list[Sample]:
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
    return kept if window else kept[-1:]


def _summary(values: Sequence[float]) -> Reading:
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


class _History:
    """One resource of one node. A source may give the same measurement to several polls."""

    def __init__(self) -> None:
        self._polls: deque[Sample] = deque(maxlen=_KEPT)
        self._measurements: deque[Sample] = deque(maxlen=_KEPT)  # each at the last poll to see it
        self._measured: float | None = None

    def add(self, now: float, measured: float, value: float) -> None:
        if measured == self._measured:
            self._measurements.pop()
        self._measured = measured
        self._polls.append((now, value))
        self._measurements.append((now, value))

    def read(self, now: float, window: float) -> Reading:
        since = _covering(self._polls, now, window)[0][0]
        # Load has not lasted until it is measured twice, however short the window.
        count = max(sum(seen >= since for seen, _ in self._measurements), 2 if window else 1)
        if count > len(self._measurements):
            raise UnusableError("it has been measured only once")
        return _summary([value for _, value in self._measurements][-count:])


class Windows:
    """Recent samples of every node, for a source that knows only the present."""

    def __init__(self) -> None:
        self._nodes: dict[str, dict[str, _History]] = {}

    def add(self, node: str, now: float, measured: float, values: Mapping[str, float]) -> None:
        """`measured` is the source's own time for the values."""
        histories = self._nodes.setdefault(node, defaultdict(_History))
        for resource, value in values.items():
            histories[resource].add(now, measured, value)

    def keep(self, nodes: Iterable[str]) -> None:
        self._nodes = {node: self._nodes[node] for node in nodes if node in self._nodes}

    def read(self, node: str, now: float, window: float) -> Readings:
        if not self._nodes.get(node):
            raise UnusableError("no data")
        return {name: history.read(now, window) for name, history in self._nodes[node].items()}
