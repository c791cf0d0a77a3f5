"""Runs the same pods on cheaper nodes."""

from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field

from descheduler.cluster import quantities
from descheduler.cluster.pods import Pod
from descheduler.cluster.usage import METRIC, UsageQuery
from descheduler.plugins.args import Duration, Mistake, Percent, parsed_by
from descheduler.plugins.context import Context
from descheduler.plugins.strategies.load_args import LoadArgs, ResourceName
from descheduler.plugins.strategies.packing import Aim, Packing, vacant_nodes
from descheduler.plugins.strategies.prices import Prices, PriceSources
from descheduler.plugins.strategies.removal import removable
from descheduler.plugins.strategies.utilization import LoadStrategy, NodeUtilization, percentages
from descheduler.plugins.transaction import Transaction
from descheduler.scheduling.arrays import Ints

_USUAL = {"cpu": 90.0, "memory": 90.0}


def _requestable(name: str) -> str:
    if name == METRIC:
        raise Mistake(
            f"{METRIC} is measured, and Consolidate goes by requests", "use cpu or memory"
        )
    return name


def _quantity(value: Any) -> str:
    try:
        valid = not isinstance(value, bool) and quantities.parse(str(value)) >= 0
    except ValueError:
        valid = False
    if not valid or str(value).startswith("-"):
        raise Mistake(f"{value!r} is not an amount", "write it like 4, 500m or 16Gi")
    return str(value)


Requested = Annotated[ResourceName, AfterValidator(_requestable)]


class ConsolidateArgs(LoadArgs):
    max_utilization: dict[Requested, Percent] = Field(
        _USUAL,
        description="Percent of allocatable, by resource, that requests may reach on a node that "
        "takes pods. cpu and memory are 90 unless given, and any other resource is 100.",
    )
    spare_capacity: dict[Requested, Annotated[str, parsed_by(_quantity, str | float)]] = Field(
        {}, description="Amounts to leave free in each zone, such as cpu: 4 and memory: 16Gi."
    )
    prices: PriceSources = Field(
        default_factory=PriceSources,
        description="For nodes without the descheduler.io/hourly-cost annotation. With no price, "
        "a node's size stands in.",
    )
    hold_for: Duration = Field(
        Duration("15m"),
        description="How long new pods are kept off an emptied node, so that an autoscaler can "
        "remove it. The installer must allow directing or steering.",
    )

    @property
    def bounds(self) -> dict[str, float]:
        return _USUAL | self.max_utilization


class Consolidate(LoadStrategy[ConsolidateArgs]):
    """Empties the nodes that save the most, so that an autoscaler can remove them."""

    Args = ConsolidateArgs
    phase = "balance"

    @property
    def usage_query(self) -> UsageQuery | None:
        return self.args.prices.usage_query

    def gauge(self, context: Context) -> NodeUtilization:
        return NodeUtilization(context, self.args.bounds, None, self.args.node_selector.selector)

    def plan(self, context: Context, transaction: Transaction) -> None:
        gauge, args = self.gauged(context), self.args
        context.idle = gauge.problem or (
            f"no node's pods fit on the other nodes within {percentages(args.bounds)}"
        )
        prices = Prices(context, args.prices)
        context.notices += prices.notices
        nodes = removable(context, np.flatnonzero(gauge.open & (prices.estimated > 0)).tolist())
        if not nodes:
            return
        fullness = np.max([gauge.percent(resource) for resource in gauge.resources], axis=0)

        def why(node: int) -> str:
            price = f", and costs {prices.known[node]:g} an hour" if prices.known[node] else ""
            return f"{context.sim.nodes.names[node]} can be emptied{price}"

        aim = Aim(
            gauge,
            args.bounds,
            sorted(nodes, key=lambda node: fullness[node]),
            prices.estimated,
            prices,
            why,
            {r: quantities.parse(amount, r) for r, amount in args.spare_capacity.items()},
            args.hold_for.seconds,
            explains_all=False,
        )
        Packing(context, transaction, aim).run()

    def would_undo(self, context: Context, pod: Pod, landings: Ints) -> bool:
        vacant = vacant_nodes(context) & self.gauged(context).judged
        return bool(vacant[landings].any())
