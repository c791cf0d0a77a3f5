"""Prometheus. One range query gives the whole window, so nothing is kept between runs."""

import math
import time
from collections import defaultdict
from typing import Literal

from msgspec import Struct

from descheduler.cluster.usage import Reading, Usage, UsageQuery
from descheduler.errors import UserError
from descheduler.plugins.strategies.prices import PRICE
from descheduler.usage.endpoint import Endpoint
from descheduler.usage.source import NodeNames, Nodes, UsageSource
from descheduler.usage.window import Sample, UnusableError, collect, fraction, interval, read

# Thanos and VictoriaMetrics answer with what they have when a store is down, unless told not to.
_WHOLE_ANSWERS = {"partial_response": "false", "deny_partial_response": "1"}
_PRICE_LABEL = "node"  # OpenCost's, whichever label the policy's own queries use


class _Series(Struct):
    metric: dict[str, str]
    values: list[tuple[float, str]] = []


class _Matrix(Struct):
    resultType: Literal["matrix"]
    result: list[_Series]


class _Answer(Struct):
    data: _Matrix
    isPartial: bool = False
    warnings: list[str] | None = None

    @property
    def partial(self) -> bool:
        """A warning is about a store that failed, unless it is a remark on the query itself."""
        return self.isPartial or any(not text.startswith("PromQL ") for text in self.warnings or ())


class Prometheus(UsageSource):
    def __init__(self, endpoint: Endpoint, node_label: str) -> None:
        self._endpoint, self._label = endpoint, node_label

    async def measure(self, nodes: Nodes, query: UsageQuery, window: float) -> Usage:
        now, names = time.time(), NodeNames(nodes)
        if promql := dict(query.queries).get(PRICE):
            prices = await self._series(promql, _PRICE_LABEL, names, now, window=0)
            return collect(nodes, lambda node: {PRICE: _price(prices[node])})
        found = {
            resource: await self._series(promql, self._label, names, now, window)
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
        self, promql: str, label: str, names: NodeNames, now: float, window: float
    ) -> dict[str, list[_Series]]:
        step = round(interval(window), 3)
        start = now - step * round(window / step)  # so that the last step falls on the present
        params = {"query": promql, "start": f"{start:.3f}", "end": f"{now + 0.01:.3f}"}
        answer = await self._endpoint.get(
            "/api/v1/query_range", params | {"step": str(step)}, _Answer, _WHOLE_ANSWERS
        )
        if answer.partial:  # a sum or a mean over some of the series looks like any other figure
            raise UserError(
                "its answer is partial, or has a warning; one of its stores may be down"
            )
        by_node = defaultdict(list)
        for series in answer.data.result:
            by_node[names.find(series.metric.get(label, ""))].append(series)
        if set(by_node) == {""}:
            raise UserError(
                f"no series has a node's name or address in its label {label}"
                + (
                    "; set prometheus.nodeLabel to the label that does"
                    if label == self._label
                    else ""
                )
            )
        return by_node


def _price(series: list[_Series]) -> Reading:
    try:
        (price,) = (float(one.values[-1][1]) for one in series if one.values)
    except ValueError:
        raise UnusableError("it has no single price") from None
    if not 0 <= price < math.inf:
        raise UnusableError(f"its price is {price}")
    return Reading(price, 0, price, price)


def _merged(series: list[_Series]) -> list[Sample]:
    """A restarted exporter can continue under other labels, so series may follow each other."""
    try:
        samples = sorted((t, fraction(float(v))) for one in series for t, v in one.values)
    except ValueError:
        raise UnusableError("its value is not a number") from None
    if len(samples) > 1 and samples[-1][0] == samples[-2][0]:
        raise UnusableError(f"the query gives {len(series)} series for it; aggregate them by node")
    return samples
