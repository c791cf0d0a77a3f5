"""Prometheus. One range query gives the whole window, so nothing is kept between runs."""

import time
from collections import defaultdict
from typing import Literal

from msgspec import Struct

from descheduler.cluster.usage import Usage, UsageQuery
from descheduler.errors import UserError
from descheduler.usage.endpoint import Endpoint
from descheduler.usage.source import NodeNames, Nodes, Source
from descheduler.usage.window import Sample, UnusableError, collect, fraction, interval, read


class _Series(Struct):
    metric: dict[str, str]
    values: list[tuple[float, str]] = []


class _Matrix(Struct):
    resultType: Literal["matrix"]
    result: list[_Series]


class _Answer(Struct):
    data: _Matrix


class Prometheus(Source):
    def __init__(self, endpoint: Endpoint, node_label: str) -> None:
        self._endpoint, self._label = endpoint, node_label

    async def measure(self, nodes: Nodes, query: UsageQuery, window: float) -> Usage:
        now, names = time.time(), NodeNames(nodes)
        found = {
            resource: await self._series(promql, names, now, window)
            for resource, promql in query.queries
        }
        return collect(
            nodes,
            lambda node: {
                resource: read(_merged(series[node]), now, window)
                for resource, series in found.items()
            },
        )

    async def _series(
        self, promql: str, names: NodeNames, now: float, window: float
    ) -> dict[str, list[_Series]]:
        step = round(interval(window), 3)
        start = now - step * round(window / step)  # so that the last step falls on the present
        params = {"query": promql, "start": f"{start:.3f}", "end": f"{now + 0.01:.3f}"}
        answer = await self._endpoint.get(
            "/api/v1/query_range", params | {"step": str(step)}, _Answer
        )
        by_node = defaultdict(list)
        for series in answer.data.result:
            by_node[names.find(series.metric.get(self._label, ""))].append(series)
        if set(by_node) == {""}:
            raise UserError(
                f"no series has a node's name or address in its label {self._label}; "
                "set prometheus.nodeLabel to the label that does"
            )
        return by_node


def _merged(series: list[_Series]) -> list[Sample]:
    """A restarted exporter can continue under other labels, so series may follow each other."""
    try:
        samples = sorted((t, fraction(float(v))) for one in series for t, v in one.values)
    except ValueError:
        raise UnusableError("its value is not a number") from None
    if len(samples) > 1 and samples[-1][0] == samples[-2][0]:
        raise UnusableError(f"the query gives {len(series)} series for it; aggregate them by node")
    return samples
