"""The counterpart of Trimaran's TargetLoadPacking score."""

from typing import Self

from pydantic import Field, model_validator

from descheduler.plugins.args import Count, Mistake, Percent
from descheduler.plugins.contract import Strategy
from descheduler.plugins.load_args import LoadArgs, TargetLoadScore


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


class TargetLoadPacking(Strategy[TargetLoadPackingArgs]):
    """Moves pods off nodes whose measured cpu load is above a target, onto nodes below it."""

    Args = TargetLoadPackingArgs
    phase = "balance"
