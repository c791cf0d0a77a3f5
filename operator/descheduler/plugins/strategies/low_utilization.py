"""Evens out load."""

from typing import Self

from pydantic import Field, model_validator

from descheduler.cluster.usage import UsageQuery
from descheduler.plugins.args import Count, Mistake, Model
from descheduler.plugins.context import Context
from descheduler.plugins.strategies.load_args import Thresholds, UtilizationArgs
from descheduler.plugins.strategies.overload import OverloadStrategy
from descheduler.plugins.strategies.utilization import NodeUtilization, Percents


class EvictionLimits(Model):
    node: Count | None = Field(None, description="The most evictions from one node in a run.")


class LowNodeUtilizationArgs(UtilizationArgs):
    target_thresholds: Thresholds = Field(
        description="Percent of allocatable, by resource. A node above any is over-used."
    )
    use_deviation_thresholds: bool = Field(
        False, description="Read both maps as distances below and above the mean of the nodes."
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
        return NodeUtilization(context, self.args.thresholds, self.usage_query)

    def targets(self, gauge: NodeUtilization) -> Percents:
        return self._bounds(gauge, self.args.target_thresholds, +1)

    def why_not_start(self, gauge: NodeUtilization) -> str:
        low = self._bounds(gauge, self.args.thresholds, -1)
        return gauge.too_few(gauge.under(low) & gauge.open, low, self.args.number_of_nodes)

    def _bounds(self, gauge: NodeUtilization, given: Percents, sign: int) -> Percents:
        if not self.args.use_deviation_thresholds:
            return given
        return {r: min(max(gauge.average(r) + sign * by, 0), 100) for r, by in given.items()}

    def most_per_node(self, gauge: NodeUtilization) -> int | None:
        own = self.args.eviction_limits.node
        return super().most_per_node(gauge) if own is None else own
