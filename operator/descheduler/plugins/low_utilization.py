"""Evens out load."""

from typing import Self

from pydantic import Field, model_validator

from descheduler.plugins.args import Count, Mistake, Model
from descheduler.plugins.contract import Strategy
from descheduler.plugins.load_args import Thresholds, UtilizationArgs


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


class LowNodeUtilization(Strategy[LowNodeUtilizationArgs]):
    """Moves pods off over-used nodes while there are under-used ones."""

    Args = LowNodeUtilizationArgs
    phase = "balance"
