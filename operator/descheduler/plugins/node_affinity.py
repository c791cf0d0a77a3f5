"""Restores node affinity after nodes' labels change or better nodes appear."""

from typing import Literal

from pydantic import Field

from descheduler.plugins.args import ScopedArgs
from descheduler.plugins.contract import Strategy

AffinityType = Literal[
    "requiredDuringSchedulingIgnoredDuringExecution",
    "preferredDuringSchedulingIgnoredDuringExecution",
]


class NodeAffinityArgs(ScopedArgs):
    node_affinity_type: list[AffinityType] = Field(
        min_length=1, description="The kinds of node affinity to restore, in this order."
    )


class RemovePodsViolatingNodeAffinity(Strategy[NodeAffinityArgs]):
    """Moves pods whose node no longer meets their node affinity, or that prefer another."""

    Args = NodeAffinityArgs
    phase = "deschedule"
