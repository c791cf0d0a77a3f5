"""Puts the moves of an assignment into chains, in an order that fits at every step."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from descheduler.optimizer.assignment import SLACK, Assignment
from descheduler.optimizer.problem import Chain, Transfer
from descheduler.scheduling.arrays import NOWHERE


def sequence(
    assignment: Assignment, nodes: Iterable[int], unplaced: Iterable[int] = ()
) -> list[Chain]:
    """A chain for each node whose moves can be put in order, unless an earlier chain has them.

    `unplaced` are the pods with no node yet that are to be placed, each after its node's moves.
    """
    order = _Order(assignment, unplaced)
    chains = (Chain(node, order.clear(node)) for node in nodes)
    return [chain for chain in chains if chain.transfers]


class _Order:
    def __init__(self, assignment: Assignment, unplaced: Iterable[int]) -> None:
        self._problem = problem = assignment.problem
        self._at, self._load = assignment.at, problem.load.copy()
        self._waiting: dict[int, list[int]] = defaultdict(list)  # by the node that they serve
        moved = np.flatnonzero((self._at != problem.home) & (problem.home != NOWHERE))
        for pod in moved[np.argsort(-assignment.bulk[moved], kind="stable")].tolist():
            self._waiting[problem.home[pod]].append(pod)
        for pod in unplaced:
            self._waiting[self._at[pod]].append(pod)

    def clear(self, node: int) -> list[Transfer]:
        """The moves off a node, after those off the nodes that they go to. All of them or none."""
        reached = [node]
        for source in reached:
            targets = dict.fromkeys(self._at[self._waiting[source]].tolist())
            reached += [each for each in targets if self._waiting[each] and each not in reached]
        left = [pod for source in reversed(reached) for pod in self._waiting[source]]
        before, transfers = self._load.copy(), []
        while left:
            if (transfer := self._next(left)) is None:
                self._load = before
                return []
            left.remove(transfer.pod)
            transfers.append(transfer)
            size, home = self._problem.sizes[:, transfer.pod], self._problem.home[transfer.pod]
            self._load[:, transfer.node] += size
            if home != NOWHERE:
                self._load[:, home] -= size
        for source in reached:
            self._waiting[source] = []
        return transfers

    def _next(self, pods: list[int]) -> Transfer | None:
        problem = self._problem
        for bound, overfills in ((problem.limit, False), (problem.allocatable, True)):
            for pod in pods:
                node, size = int(self._at[pod]), problem.sizes[:, pod]
                if (self._load[:, node] + size <= bound[:, node] + SLACK).all():
                    return Transfer(pod, node, overfills)
        return None
