"""The local search that every job shares: it places pods, and repairs the nodes that they overfill.

A repair moves or swaps one pod at a time, whichever lessens the weighted overflow most. Where
nothing does, the overfull node's weight rises, until it pays to push the overflow on to another
node. That is how chains are found. The work is bounded by a count of such steps.
"""

from collections.abc import Iterable

import numpy as np

from descheduler.optimizer.assignment import Assignment
from descheduler.optimizer.problem import Problem
from descheduler.scheduling.arrays import NOWHERE, Floats, Ints, Mask

# One repair looks at this many nodes, and one step at this many pods to send and to take back.
_NODES, _SENT, _TAKEN = 64, 16, 400
_EVICTION = 0.2  # what one more eviction weighs, where overflow by a typical pod weighs 1
_RISE = 1.5  # of the weight of an overflow that no step lessens
_SNUG = 0.01  # what a tight fit counts for beside a fit that strands nothing
_CHOICES = 8  # how many of the best steps are checked for crowding


class Search(Assignment):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.steps = 0  # those that are left; each job grants its own
        self._random = np.random.default_rng(0)

    def place(
        self, pods: Ints, extra_moves: int, steps: int, reluctance: Floats | None = None
    ) -> bool:
        """Finds each pod another node, at the cost of up to `extra_moves` more.

        Of the nodes that have room, those with the lowest `reluctance` are taken first.
        """
        self.problem.check_cancelled()
        if np.count_nonzero(self.price_of_leaving(pods)) > self.moves_left:
            return False
        overfilled = []
        for pod in self.largest_first(pods):
            if (nodes := self.fitting(pod)).any():
                if reluctance is not None:
                    nodes &= reluctance == reluctance[nodes].min()
                self.move(pod, self.best_fit(pod, nodes))
            elif min(steps, self.steps) > 0 and (nodes := self.permitted(pod)).any():
                overfilled.append(self._least_overflow(pod, nodes))
                self.move(pod, overfilled[-1])
            else:
                return False
        return self.repair(overfilled, extra_moves, steps)

    def spare_needless_moves(self, steps: int) -> None:
        """Sends pods back to their own nodes, where pods that move anyway can make way for them."""
        home = self.problem.home
        for pod in np.flatnonzero((self.at != home) & (home != NOWHERE) & self.open[home]).tolist():
            node, mark, cost = int(home[pod]), self.mark(), self.cost
            if self.at[pod] != node and not self.crowds(pod, node):
                self.move(pod, node)
                if not (self.repair([node], 0, steps) and self.cost < cost):
                    self.undo(mark)

    def largest_first(self, pods: Ints) -> list[int]:
        return list(pods[np.argsort(-self.bulk[pods], kind="stable")].tolist())

    def best_fit(self, pod: int, nodes: Mask) -> int:
        """The node where it strands the least of one resource for want of another; the fullest."""
        choices, asked = np.flatnonzero(nodes), np.flatnonzero(self.problem.sizes[:, pod])
        unit, scarcity = self.unit[asked, None], self.scarcity[asked]
        before = self.free[asked][:, choices] / unit
        after = before - self.problem.sizes[asked, pod, None] / unit
        usable_room_lost = before.min(axis=0) - after.min(axis=0)
        return int(choices[(usable_room_lost + _SNUG * (scarcity @ after)).argmin()])

    def emptiest(self, pod: int, nodes: Mask) -> int:
        choices, problem = np.flatnonzero(nodes), self.problem
        used = problem.limit[:, choices] - self.free[:, choices] + problem.sizes[:, pod, None]
        fullness = used / problem.limit[:, choices].clip(1)
        return int(choices[fullness.max(axis=0).argmin()])

    def _least_overflow(self, pod: int, nodes: Mask) -> int:
        choices = np.flatnonzero(nodes)
        free, size = self.free[:, choices], self.problem.sizes[:, pod, None]
        added = np.maximum(size - free, 0) - np.maximum(-free, 0)
        return int(choices[(added / self.unit[:, None]).sum(axis=0).argmin()])

    def repair(self, nodes: Iterable[int], extra_moves: int, steps: int) -> bool:
        """Brings these nodes within their limits. The caller undoes an attempt that fails."""
        over = [node for node in dict.fromkeys(nodes) if self.is_over(node)]
        if not over or self.steps <= 0:
            return not over
        window, most_moves = self._window(over), self.moves + min(extra_moves, self.moves_left)
        pods = self.movable(*window.tolist())
        weights = np.ones_like(self.free) / self.unit[:, None]
        for _ in range(min(steps, self.steps)):
            self.problem.check_cancelled()
            self.steps -= 1
            node = over.pop(0)
            touched = self._step(node, window, pods, weights, most_moves - self.moves)
            if touched is None:
                return False
            over = [each for each in dict.fromkeys([*over, *touched]) if self.is_over(each)]
            if not over:
                return True
        return False

    def _window(self, over: list[int]) -> Ints:
        """The overfull nodes, and those of use to their pods that have the most room."""
        problem = self.problem
        rules = np.unique(problem.rule[self.movable(*over)])
        usable = problem.allowed[rules].any(axis=0) & self.open
        usable[over] = False
        nodes = np.flatnonzero(usable)
        if len(nodes) > _NODES:
            room = (self.free[:, nodes] / self.unit[:, None]).clip(0, 2)
            merit = room.min(axis=0) + room.mean(axis=0) + self._random.random(len(nodes)) / 2
            nodes = nodes[np.argsort(-merit, kind="stable")[:_NODES]]
        return np.append(nodes, over)

    def _sample(self, pods: Ints, most: int) -> Ints:
        return pods if len(pods) <= most else self._random.permutation(pods)[:most]

    def _step(
        self, node: int, window: Ints, pods: Ints, weights: Floats, spare_moves: int
    ) -> list[int] | None:
        """Makes the best move or swap. Returns the nodes to look at again; None if it is stuck."""
        sent = self._sample(self.movable(node), _SENT)
        taken = self._sample(pods[self.at[pods] != node], _TAKEN)
        # A plain move is a swap for nothing, so each node has a column with no pod.
        others = window[window != node]
        targets = np.append(others, self.at[taken])
        change = self._overflow_change(node, sent, taken, targets, weights)
        change += self._cost_change(node, sent, taken, targets, spare_moves)
        if not np.isfinite(change).any():
            return None
        for _ in range(_CHOICES):
            row, column = divmod(int(change.argmin()), len(targets))
            if change[row, column] > -1e-9:
                break
            change[row, column] = np.inf
            pod, target = int(sent[row]), int(targets[column])
            back = int(taken[column - len(others)]) if column >= len(others) else None
            if not self.crowds(pod, target) and (back is None or not self.crowds(back, node)):
                self.move(pod, target)
                if back is not None:
                    self.move(back, node)
                return [node, target]
        weights[self.free[:, node] < 0, node] *= _RISE
        return [node]

    def _overflow_change(
        self, node: int, sent: Ints, taken: Ints, targets: Ints, weights: Floats
    ) -> Floats:
        change = np.zeros((len(sent), len(targets)))
        nothing = np.zeros(len(targets) - len(taken))
        for sizes, free, weight in zip(self.problem.sizes, self.free, weights, strict=True):
            net = sizes[sent, None] - np.append(nothing, sizes[taken])
            here, there = free[node], free[targets]
            change += weight[node] * (np.maximum(-here - net, 0) - max(-here, 0))
            change += weight[targets] * (np.maximum(net - there, 0) - np.maximum(-there, 0))
        return change

    def _cost_change(
        self, node: int, sent: Ints, taken: Ints, targets: Ints, spare_moves: int
    ) -> Floats:
        """What each swap adds in evictions; infinity where it is not allowed."""
        problem, nothing = self.problem, np.zeros(len(targets) - len(taken))
        home, cost = problem.home, problem.cost
        returns = home[sent, None] == targets
        out = (home[sent, None] == node) * 1.0 - returns
        comes_home = home[taken] == node
        back = (home[taken] == self.at[taken]) * 1.0 - comes_home
        barred = ~(problem.allowed[problem.rule[taken], node] | comes_home)
        price = np.append(nothing, np.where(barred, np.inf, back * cost[taken]))
        allowed = problem.allowed[problem.rule[sent, None], targets] | returns
        allowed &= out + np.append(nothing, back) <= spare_moves
        return np.where(allowed, _EVICTION * (out * cost[sent, None] + price), np.inf)
