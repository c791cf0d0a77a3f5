"""Spreads the replicas of a workload over nodes."""

from pydantic import Field

from descheduler.plugins.args import Name, NamespacedArgs
from descheduler.plugins.contract import Strategy


class RemoveDuplicatesArgs(NamespacedArgs):
    exclude_owner_kinds: list[Name] = Field(
        [], description="No pods with an owner, or top owner, of one of these kinds."
    )


class RemoveDuplicates(Strategy[RemoveDuplicatesArgs]):
    """Moves replicas off nodes that hold more than their share of a workload."""

    Args = RemoveDuplicatesArgs
    phase = "balance"
