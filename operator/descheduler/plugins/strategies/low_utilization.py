"""Evens out load."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from descheduler.cluster.pods import Pod
from descheduler.cluster.usage import UsageQuery
from descheduler.plugins.args import Count, Mistake, Model
from descheduler.plugins.context import Context
from descheduler.plugins.strategies.filling import Filling
from descheduler.plugins.strategies.gpus import FreeGpuNodes
from descheduler.plugins.strategies.load_args import Thresholds, UtilizationArgs
from descheduler.plugins.strategies.overload import OverloadStrategy
from descheduler.plugins.strategies.peers import Peers
from descheduler.plugins.strategies.utilization import Bounds, NodeUtilization, Percents
from descheduler.plugins.transaction import Transaction
from descheduler.scheduling.arrays import Floats, Mask


class EvictionLimits(Model):
    node: Count | None = Field(None, description="The most evictions from one node in a run.")


class LowNodeUtilizationArgs(UtilizationArgs):
    target_thresholds: Thresholds = Field(
        description="Percent of allocatable, by resource. A node above any is over-used."
    )
    use_deviation_thresholds: bool = Field(
        False,
        description="Read both maps as distances below and above the mean of the nodes that a "
        "node's pods can use.",
    )
    fill_empty_nodes: bool = Field(
        False,
        description="Also fill a node that is far below the mean in load or in number of pods, "
        "even if no node is over the target.",
    )
    keep_gpu_node_free: bool = Field(
        False, description="Move no pod to the last node whose GPUs are all free."
    )
    eviction_limits: EvictionLimits = Field(
        default_factory=EvictionLimits, description="Limits of this strategy alone."
    )

    @model_validator(mode="after")
    def _bounds_agree(self) -> Self:
        if odd := sorted(self.thresholds.keys() ^ self.target_thresholds.keys()):
            message = f"only one of thresholds and targetThresholds has {', '.join(odd)}"
            raise Mistake(message, "list the same resources in both", "targetThresholds")
        for name, low in self.thresholds.items():
            if low > self.target_thresholds[name] and not self.use_deviation_thresholds:
                message = f"{low:g} is above the target of {self.target_thresholds[name]:g}"
                fix = f"lower it, or raise targetThresholds.{name}"
                raise Mistake(message, fix, "thresholds", name)
        return self


class LowNodeUtilization(OverloadStrategy[LowNodeUtilizationArgs]):
    """Moves pods off over-used nodes while there are under-used ones."""

    Args = LowNodeUtilizationArgs
    phase = "balance"

    @property
    def usage_query(self) -> UsageQuery | None:
        return self.args.usage_query

    def gauge(self, context: Context) -> NodeUtilization:
        selector = self.args.node_selector.selector
        return NodeUtilization(context, self.args.thresholds, self.usage_query, selector)

    def targets(self, context: Context) -> Bounds:
        return self._bounds(context, self.args.target_thresholds, +1)

    def why_not_start(self, context: Context) -> str:
        gauge, low = self.gauged(context), self._bounds(context, self.args.thresholds, -1)
        return gauge.too_few(gauge.under(low) & gauge.open, low, self.args.number_of_nodes)

    def _bounds(self, context: Context, given: Percents, sign: int) -> Bounds:
        if not self.args.use_deviation_thresholds:
            return given
        means = context.once(self._means, context)
        return {r: np.clip(means[r] + sign * by, 0, 100) for r, by in given.items()}

    def _means(self, context: Context) -> dict[str, Floats]:
        gauge, peers = self.gauged(context), context.once(Peers, context)
        among = gauge.open & ~self.barred(context, None)
        return {r: peers.means(gauge.percent(r), among & gauge.has(r)) for r in gauge.resources}

    def barred(self, context: Context, pod: Pod | None, in_advance: bool = False) -> Mask:
        if not self.args.keep_gpu_node_free:
            return ~context.sim.nodes.every
        return context.once(FreeGpuNodes, context).kept_from(pod, in_advance)

    def most_per_node(self, context: Context) -> int | None:
        own = self.args.eviction_limits.node
        return super().most_per_node(context) if own is None else own

    def plan(self, context: Context, transaction: Transaction) -> None:
        gauge = self.gauged(context)
        if gauge.problem or not self.args.fill_empty_nodes:
            super().plan(context, transaction)
            return
        among = gauge.open & ~self.barred(context, None)
        filling = Filling(self, context, among, context.once(self._means, context))
        super().plan(context, transaction)
        filling.run(transaction)
