"""Trimaran's load-watcher. It gives mean and deviation or, on metrics-server, only the present."""

import time

from msgspec import Struct

from descheduler.cluster.usage import Reading, Usage, UsageQuery
from descheduler.errors import UserError
from descheduler.text import span
from descheduler.usage.endpoint import Endpoint
from descheduler.usage.source import NodeNames, Nodes, UsageSource
from descheduler.usage.window import STALE_SECONDS, Readings, UnusableError, Windows, collect

Figures = dict[str, dict[str, float]]  # by resource, then by operator: avg, std or latest


class _Metric(Struct):
    type: str
    value: float
    operator: str = ""


class _Node(Struct):
    metrics: list[_Metric] | None = None


class _Data(Struct):
    NodeMetricsMap: dict[str, _Node]


class _Answer(Struct):
    timestamp: float
    data: _Data


class LoadWatcher(UsageSource):
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._figures: dict[str, Figures] = {}
        self._windows = Windows()

    async def poll(self, nodes: Nodes) -> bool:
        answer = await self._endpoint.get("/watcher", {}, _Answer)
        now, names = time.time(), NodeNames(nodes)
        # It goes on serving its last figures when its own source fails.
        if now - answer.timestamp > STALE_SECONDS:
            raise UserError(f"its figures are {span(now - answer.timestamp)} old")
        self._figures = {
            names.find(host): _figures(node) for host, node in answer.data.NodeMetricsMap.items()
        }
        present = {
            node: {name: of["latest"] for name, of in figures.items() if "latest" in of}
            for node, figures in self._figures.items()
            if not _averaged(figures)
        }
        for node, values in present.items():
            self._windows.add(node, now, answer.timestamp, values)
        self._windows.keep(nodes)
        return any(present.values())

    async def measure(self, nodes: Nodes, query: UsageQuery, window: float) -> Usage:
        now = time.time()
        return collect(nodes, lambda node: self._readings(node, now, window))

    def _readings(self, node: str, now: float, window: float) -> Readings:
        figures = self._figures.get(node, {})
        if any(not 0 <= value <= 2 for of in figures.values() for value in of.values()):
            raise UnusableError("its figures are not percentages")
        if not _averaged(figures):
            return self._windows.read(node, now, window)
        return {name: _reading(of) for name, of in figures.items()}


def _figures(node: _Node) -> Figures:
    figures: Figures = {}
    for metric in node.metrics or ():
        if (resource := metric.type.lower()) in ("cpu", "memory"):
            operator = metric.operator.lower() or "latest"
            figures.setdefault(resource, {})[operator] = metric.value / 100
    return figures


def _averaged(figures: Figures) -> bool:
    return bool(figures) and all("avg" in of for of in figures.values())


def _reading(of: dict[str, float]) -> Reading:
    mean, deviation = of["avg"], of.get("std", 0)
    latest = of.get("latest", mean)
    # A spike that lasts under half the window adds more to the deviation than to the mean.
    return Reading(mean, deviation, max(0, min(mean - deviation, latest)), latest)
