"""Restores topology spread constraints."""

from typing import Literal

from pydantic import Field

from descheduler.plugins.args import NODE_FIT_FORMS, Fit, NodeFit, ScopedArgs
from descheduler.plugins.contract import Strategy


class TopologySpreadArgs(ScopedArgs):
    constraints: list[Literal["DoNotSchedule", "ScheduleAnyway"]] = Field(
        [], description="The kinds of constraint to restore. Empty means DoNotSchedule."
    )
    topology_balance_node_fit: NodeFit = Field(
        default_factory=Fit,
        description=f"What a node in an emptier domain is checked for. {NODE_FIT_FORMS}",
    )

    @property
    def hardness(self) -> frozenset[bool]:
        """The values of `Spread.hard` to restore."""
        return frozenset(kind == "DoNotSchedule" for kind in self.constraints or ["DoNotSchedule"])


class RemovePodsViolatingTopologySpreadConstraint(Strategy[TopologySpreadArgs]):
    """Moves pods between domains until their topology spread constraints hold."""

    Args = TopologySpreadArgs
    phase = "balance"
