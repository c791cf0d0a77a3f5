"""The counterpart of Trimaran's LoadVariationRiskBalancing score."""

from pydantic import Field

from descheduler.cluster.usage import UsageQuery
from descheduler.plugins.args import Percent
from descheduler.plugins.context import Context
from descheduler.plugins.strategies.load_args import LoadArgs, LoadRiskScore
from descheduler.plugins.strategies.overload import OverloadStrategy
from descheduler.plugins.strategies.utilization import NodeUtilization, Percents
from descheduler.scheduling.profiles import Scoring


class LoadVariationArgs(LoadArgs, LoadRiskScore):
    risk_threshold: Percent = Field(
        70, description="A node is risky when its mean load plus variation is above this percent."
    )


class LoadVariationRiskBalancing(OverloadStrategy[LoadVariationArgs]):
    """Moves pods from nodes whose load, with its variation, is risky to nodes where it is not."""

    Args = LoadVariationArgs
    phase = "balance"

    @property
    def usage_query(self) -> UsageQuery:
        return self.args.usage_query

    @property
    def presumes(self) -> Scoring:
        return self.args.scoring

    def gauge(self, context: Context) -> NodeUtilization:
        resources = [resource for resource, _ in self.usage_query.queries] or ["cpu", "memory"]
        selector = self.args.node_selector.selector
        return NodeUtilization(
            context, resources, self.usage_query, selector, risk=self.args.scoring
        )

    def targets(self, context: Context) -> Percents:
        return dict.fromkeys(self.gauged(context).resources, self.args.risk_threshold)
