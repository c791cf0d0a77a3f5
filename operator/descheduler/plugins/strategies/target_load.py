"""The counterpart of Trimaran's TargetLoadPacking score."""

from typing import Self

from pydantic import Field, model_validator

from descheduler.cluster.pods import Pod
from descheduler.cluster.usage import UsageQuery
from descheduler.plugins.args import Count, Mistake, Percent
from descheduler.plugins.context import Context
from descheduler.plugins.strategies.load_args import LoadArgs, TargetLoadScore
from descheduler.plugins.strategies.overload import OverloadStrategy
from descheduler.plugins.strategies.utilization import NodeUtilization, Percents
from descheduler.scheduling.arrays import Mask
from descheduler.scheduling.profiles import Scoring


class TargetLoadPackingArgs(LoadArgs, TargetLoadScore):
    low_utilization: Percent | None = Field(
        None, description="A node below this cpu load has room to spare; the target unless set."
    )
    number_of_nodes: Count = Field(
        0, description="Act only while more nodes than this are below lowUtilization."
    )

    @property
    def low(self) -> float:
        return self.target_utilization if self.low_utilization is None else self.low_utilization

    @model_validator(mode="after")
    def _low_under_target(self) -> Self:
        if self.low > self.target_utilization:
            message = f"{self.low:g} is above the target of {self.target_utilization}"
            raise Mistake(message, "lower it, or raise targetUtilization", "lowUtilization")
        return self


class TargetLoadPacking(OverloadStrategy[TargetLoadPackingArgs]):
    """Moves pods off nodes whose measured cpu load is above a target, onto nodes below it."""

    Args = TargetLoadPackingArgs
    phase = "balance"

    @property
    def usage_query(self) -> UsageQuery:
        return self.args.usage_query

    @property
    def presumes(self) -> Scoring:
        return self.args.scoring

    def gauge(self, context: Context) -> NodeUtilization:
        return NodeUtilization(context, ["cpu"], self.usage_query, self.args.node_selector.selector)

    def targets(self, context: Context) -> Percents:
        return {"cpu": self.args.target_utilization}

    def why_not_start(self, context: Context) -> str:
        gauge, low = self.gauged(context), {"cpu": self.args.low}
        below = gauge.under(low) & gauge.open & (gauge.percent("cpu") < self.args.low)
        return gauge.too_few(below, low, self.args.number_of_nodes)

    def why_stop(self, context: Context) -> str:
        return self.why_not_start(context)

    def barred(self, context: Context, pod: Pod, in_advance: bool = False) -> Mask:
        # Trimaran judges by its own guess at the pod, and must agree that the node has room.
        # Any node at or below the target then outscores the source, which is above it.
        expected = context.scheduler.packing_percent(pod.shape.spec, self.args.scoring)
        return expected > self.args.target_utilization
