"""A placement problem in numbers, and the form of its answer.

Nodes and pods are indexes. Arrays of amounts have one row for each resource.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from descheduler.scheduling.arrays import Floats, Ints, Mask

PINNED = 0  # the row of `Problem.allowed` that allows no node
ALONE = -1  # in place of a group


@dataclass(frozen=True)
class Problem:
    allocatable: Floats  # what fits on each node; a swap may use all of it for one step
    limit: Floats  # what each node may hold in the end
    load: Floats  # what each node holds now, with the pods that are not listed here
    sizes: Floats  # by pod
    home: Ints  # by pod; NOWHERE for one that has no node yet
    cost: Floats  # by pod: what its eviction costs, from 1 up; 0 for one that has no node yet
    allowed: Mask  # rows of nodes that a pod may go to if there is room; alike pods share a row
    rule: Ints  # by pod: its row of `allowed`
    group: Ints  # by pod: the replicas that it must not crowd together with, or ALONE
    most_together: Ints  # by group: how many of it one node may have
    most_moves: int | None = None
    check_cancelled: Callable[[], None] = lambda: None  # raises to end the search


class Transfer(NamedTuple):
    pod: int
    node: int
    overfills: bool = False  # the node is over its limit until the other half of a swap leaves


class Chain(NamedTuple):
    """Transfers that fit one after another, and are of use only together."""

    node: int  # the node that they empty, relieve or make room on
    transfers: list[Transfer]
