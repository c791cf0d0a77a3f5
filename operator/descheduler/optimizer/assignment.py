"""Where each pod is while the search runs, with undo."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

import numpy as np

from descheduler.optimizer.problem import ALONE, PINNED, Problem
from descheduler.scheduling.arrays import NOWHERE, Floats, Ints, Mask

SLACK = 1e-6  # a node that is exactly at its limit must not be put over it by rounding


class Assignment:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.at: Ints = problem.home.copy()
        self.free: Floats = problem.limit - problem.load + SLACK
        self.open: Mask = self.free.min(axis=0) >= 0  # the nodes that may take pods
        self.moves = 0  # how many pods are away from their own node
        self.cost = 0.0  # what those moves cost
        # Amounts of different resources compare as multiples of what a typical pod asks for.
        asking = np.count_nonzero(problem.sizes, axis=1).clip(1)
        self.unit: Floats = (problem.sizes.sum(axis=1) / asking).clip(SLACK)
        fullness = problem.load.sum(axis=1) / problem.limit.sum(axis=1).clip(SLACK)
        self.scarcity: Floats = (fullness / fullness.max(initial=SLACK)) ** 2
        self.bulk: Floats = (self.scarcity / self.unit) @ problem.sizes
        self._movable: list[set[int]] = [set() for _ in self.open]
        self._members: dict[int, list[int]] = defaultdict(list)
        self._journal: list[Callable[[], object]] = []
        for pod in np.flatnonzero((problem.rule != PINNED) & (self.at != NOWHERE)).tolist():
            self._movable[self.at[pod]].add(pod)
        for pod in np.flatnonzero(problem.group != ALONE).tolist():
            self._members[problem.group[pod]].append(pod)

    @cached_property
    def kinds(self) -> tuple[Floats, Ints]:
        """The distinct sizes, and which of them each pod has."""
        return np.unique(self.problem.sizes, axis=1, return_inverse=True)

    def movable(self, *nodes: int) -> Ints:
        return np.array(sorted(pod for node in nodes for pod in self._movable[node]), np.int64)

    def is_over(self, node: int) -> bool:
        return bool(self.free[:, node].min() < 0)

    def permitted(self, pod: int) -> Mask:
        """The open nodes that the pod may go to, whether or not they have room."""
        problem = self.problem
        nodes: Mask = problem.allowed[problem.rule[pod]] & self.open
        if (home := problem.home[pod]) != NOWHERE:
            nodes[home] = self.open[home]
        if (group := problem.group[pod]) != ALONE:
            hosts = self.at[self._members[group]]
            counts = np.bincount(hosts[hosts != NOWHERE], minlength=len(nodes))
            nodes &= counts < problem.most_together[group]
        if self.at[pod] != NOWHERE:
            nodes[self.at[pod]] = False
        return nodes

    def fitting(self, pod: int) -> Mask:
        nodes = self.permitted(pod)
        for free, size in zip(self.free, self.problem.sizes[:, pod].tolist(), strict=True):
            if size:
                nodes &= free >= size
        return nodes

    def crowds(self, pod: int, node: int) -> bool:
        """Whether the node has as many of the pod's group as it may have."""
        if (group := self.problem.group[pod]) == ALONE:
            return False
        there = np.count_nonzero(self.at[self._members[group]] == node)
        return bool(there >= self.problem.most_together[group])

    def price_of_leaving(self, pods: Ints) -> Floats:
        """A pod that the plan already moves can go elsewhere instead at no cost."""
        problem = self.problem
        return np.asarray(problem.cost[pods] * (self.at[pods] == problem.home[pods]), float)

    @property
    def moves_left(self) -> int:
        most = self.problem.most_moves
        return (len(self.at) if most is None else most) - self.moves

    def move(self, pod: int, node: int) -> None:
        source = int(self.at[pod])
        self._journal.append(lambda: self._put(pod, source))
        self._put(pod, node)

    def set_open(self, node: int, is_open: bool) -> None:
        before = bool(self.open[node])
        self._journal.append(lambda: self.open.put(node, before))
        self.open[node] = is_open

    def mark(self) -> int:
        return len(self._journal)

    def undo(self, mark: int) -> None:
        while len(self._journal) > mark:
            self._journal.pop()()

    def _put(self, pod: int, node: int) -> None:
        problem, source = self.problem, int(self.at[pod])
        size, home = problem.sizes[:, pod], int(problem.home[pod])
        if source != NOWHERE:
            self.free[:, source] += size
            self._movable[source].remove(pod)
        if node != NOWHERE:
            self.free[:, node] -= size
            self._movable[node].add(pod)
        if home != NOWHERE:
            change = (node != home) - (source != home)
            self.moves += change
            self.cost += change * float(problem.cost[pod])
        self.at[pod] = node
