"""The counterpart of Trimaran's LoadVariationRiskBalancing score."""

from pydantic import Field

from descheduler.plugins.args import Percent
from descheduler.plugins.contract import Strategy
from descheduler.plugins.load_args import LoadArgs, LoadRiskScore


class LoadVariationArgs(LoadArgs, LoadRiskScore):
    risk_threshold: Percent = Field(
        70, description="A node is risky when its mean load plus variation is above this percent."
    )


class LoadVariationRiskBalancing(Strategy[LoadVariationArgs]):
    """Moves pods from nodes whose load, with its variation, is risky to nodes where it is not."""

    Args = LoadVariationArgs
    phase = "balance"
