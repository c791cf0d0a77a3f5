"""What each node costs an hour."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from descheduler.cluster.objects import HOURLY_COST, Node
from descheduler.cluster.usage import Usage, UsageQuery
from descheduler.plugins.args import LabelKey, LabelValue, Model
from descheduler.plugins.context import Context
from descheduler.plugins.strategies.gpus import is_accelerator
from descheduler.scheduling.arrays import Floats
from descheduler.text import listed

PRICE = "hourly-cost"
_OPEN_COST = UsageQuery("Prometheus", ((PRICE, "avg by (node) (node_total_hourly_cost)"),))
_HIGHEST = 1e9
# The public clouds charge about as much for a core as for this much memory, or this part of a GPU.
_BYTES_A_CORE, _GPUS_A_CORE = 8 * 2**30, 1 / 30


class PriceSources(Model):
    node_label: LabelKey = Field(
        "node.kubernetes.io/instance-type", description="The node label that table goes by."
    )
    table: dict[LabelValue, Annotated[float, Field(ge=0, le=_HIGHEST)]] = Field(
        {}, description="The price an hour for each value of nodeLabel."
    )
    open_cost: bool = Field(
        False,
        description="Read OpenCost's node_total_hourly_cost from the Prometheus that "
        "metricsProviders names.",
    )

    @property
    def usage_query(self) -> UsageQuery | None:
        return _OPEN_COST if self.open_cost else None


class Prices:
    """A node's annotation comes first, then the table, then OpenCost."""

    def __init__(self, context: Context, sources: PriceSources) -> None:
        self._sources, self._misread = sources, list[str]()
        query, nodes = sources.usage_query, context.sim.nodes.records
        self._usage = (
            context.sim.usage.get(query, Usage(problem="it was not asked")) if query else Usage()
        )
        found = np.array([self._price(node) for node in nodes], float)
        sizes, priced = np.array([_size(node) for node in nodes], float), ~np.isnan(found)
        rate = float(np.median((found / sizes)[found > 0])) if (found > 0).any() else 1
        self.known: Floats = np.where(priced, found, 0)
        self.estimated: Floats = np.where(
            priced, found, sizes * rate
        )  # size stands in for the rest
        self.notices = []
        if self._misread:
            self.notices.append(
                f"{HOURLY_COST} is not a number such as 0.38 on {listed(self._misread)}"
            )
        if self._usage.problem:
            self.notices.append(f"no prices from OpenCost: {self._usage.problem}")
        if priced.any() and (unpriced := np.flatnonzero(~priced & context.nodes).tolist()):
            names = listed(nodes[index].name for index in unpriced)
            self.notices.append(f"size stands in for the price of {names}")

    def _price(self, node: Node) -> float:
        if (text := node.annotations.get(HOURLY_COST)) is not None:
            if 0 <= (price := _number(text)) <= _HIGHEST:
                return price
            self._misread.append(node.name)
        kind = node.labels.get(self._sources.node_label)
        if kind is not None and kind in self._sources.table:
            return self._sources.table[kind]
        reading = self._usage.nodes.get(node.name, {}).get(PRICE)
        return reading.latest if reading else math.nan


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _size(node: Node) -> float:
    """In cores."""
    has = node.allocatable
    gpus = sum(amount for resource, amount in has.items() if is_accelerator(resource))
    cores = has.get("cpu", 0) / 1000 + has.get("memory", 0) / _BYTES_A_CORE
    return max(cores + min(gpus, 16) / _GPUS_A_CORE, 1e-3)
