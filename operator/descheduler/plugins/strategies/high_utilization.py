"""Packs pods onto fewer nodes."""

from typing import Literal

import numpy as np
from pydantic import Field

from descheduler.cluster.pods import Pod, Shape
from descheduler.cluster.snapshot import Snapshot
from descheduler.cluster.usage import UsageQuery
from descheduler.plugins.context import Context
from descheduler.plugins.strategies.load_args import UtilizationArgs
from descheduler.plugins.strategies.packing import Aim, Packing
from descheduler.plugins.strategies.prices import Prices, PriceSources
from descheduler.plugins.strategies.removal import removable
from descheduler.plugins.strategies.utilization import LoadStrategy, NodeUtilization
from descheduler.plugins.transaction import Transaction
from descheduler.scheduling.arrays import Ints
from descheduler.scheduling.profiles import Allocation, Scoring


class HighNodeUtilizationArgs(UtilizationArgs):
    eviction_modes: list[Literal["OnlyThresholdingResources"]] = Field(
        [], description="With this mode, only pods that request a listed resource are evicted."
    )
    skip_cordoned_nodes: bool = Field(False, description="Leave the pods of a cordoned node alone.")


class HighNodeUtilization(LoadStrategy[HighNodeUtilizationArgs]):
    """Empties under-used nodes, so that an autoscaler can remove them."""

    Args = HighNodeUtilizationArgs
    phase = "balance"

    @property
    def usage_query(self) -> UsageQuery | None:
        return self.args.usage_query

    @property
    def presumes(self) -> Scoring:
        return Allocation("MostAllocated")

    def gauge(self, context: Context) -> NodeUtilization:
        selector = self.args.node_selector.selector
        return NodeUtilization(context, self.args.thresholds, self.usage_query, selector)

    def covers(self, snapshot: Snapshot, shape: Shape) -> bool:
        containers = shape.spec.containers + shape.spec.init_containers
        requested = {resource for container in containers for resource in container.requests}
        if self.args.eviction_modes and requested.isdisjoint(self.args.thresholds):
            return False
        return super().covers(snapshot, shape)

    def plan(self, context: Context, transaction: Transaction) -> None:
        gauge, low = self.gauged(context), self.args.thresholds
        quiet = gauge.under(low) & gauge.judged
        too_few = gauge.too_few(quiet, low, self.args.number_of_nodes)
        context.idle = gauge.problem or too_few or "no under-used node has a pod to move"
        if gauge.problem or (too_few and not context.begun):
            return
        nodes = removable(
            context,
            np.flatnonzero(quiet & (gauge.open | (not self.args.skip_cordoned_nodes))).tolist(),
        )
        fullness = np.sum([gauge.percent(resource) for resource in gauge.resources], axis=0)

        def why(node: int) -> str:
            name, load = context.sim.nodes.names[node], gauge.describe(node, gauge.resources)
            return f"{name} is under-used, at {load}, and can be emptied"

        if nodes:
            # Every node counts alike, but of two that cost the same moves the quieter goes.
            values = 1 - fullness / max(fullness.max(), 1) / 10_000
            order = sorted(nodes, key=lambda node: fullness[node])
            full = dict.fromkeys(gauge.resources, 100)
            aim = Aim(gauge, full, order, values, Prices(context, PriceSources()), why)
            Packing(context, transaction, aim).run()

    def would_undo(self, context: Context, pod: Pod, landings: Ints) -> bool:
        gauge, slot = self.gauged(context), context.sim.pods.slot[pod]
        quiet = gauge.room_for(slot, self.args.thresholds) & gauge.judged
        enough = np.count_nonzero(gauge.under(self.args.thresholds)) > self.args.number_of_nodes
        return bool(enough and quiet[landings].any() and context.covers(pod.shape))
