"""Frees room on one node by moving its cheapest pods."""

from dataclasses import dataclass

import numpy as np

from descheduler.optimizer.cover import cheapest_cover
from descheduler.optimizer.problem import PINNED
from descheduler.optimizer.search import Search
from descheduler.scheduling.arrays import NOWHERE, Floats, Ints, Mask

_HOSTS = 12  # how many nodes are looked at closely for one pod
_REPAIRED_HOSTS = 3
_ROOMIEST = 8  # how many nodes, by each measure of room, a pod's size is held against
_STEPS, _EXTRA_MOVES = 60, 3  # of one repair
_SMALLER = 1e-3  # among equally cheap pods, the smaller leave more room for others


@dataclass(frozen=True)
class RoomMaker:
    """A method that fails leaves the search as it was."""

    search: Search
    snug: bool = True  # pods go where they fit most tightly, or else to the emptiest nodes
    thrift: float = 0  # what the room that a typical pod takes weighs beside an eviction

    def shed(self, node: int) -> bool:
        """Brings a node within its limit, with pods that fit elsewhere as things are."""
        search = self.search
        search.problem.check_cancelled()
        pods = self._running_on(node)
        while (chosen := self._cover(pods, -search.free[:, node])) is not None:
            mark = search.mark()
            stuck = next((p for p in search.largest_first(chosen) if not self._move(p)), None)
            if stuck is None and search.moves_left >= 0:
                return True
            search.undo(mark)
            if stuck is None:
                break
            pods = pods[pods != stuck]
        return False

    def shed_in_chains(self, node: int) -> bool:
        """Like `shed`, but pods on other nodes may make way, or swap with the node's own."""
        search, mark = self.search, self.search.mark()
        chosen = self._cover(self._running_on(node), -search.free[:, node])
        if chosen is None or search.steps <= 0:
            return False
        pods = search.largest_first(chosen)
        if all(self._move(pod) or self.make_way(pod) for pod in pods) and search.moves_left >= 0:
            return True
        search.undo(mark)
        if search.repair([node], len(pods) + _EXTRA_MOVES, _STEPS):
            return True
        search.undo(mark)
        return False

    def make_way(self, pod: int) -> bool:
        """Puts a pod on the node where room for it costs the least."""
        search, mark = self.search, self.search.mark()
        cheapest, best = np.inf, NOWHERE
        for least, node in self._hosts(pod, self._small_enough()):
            if least >= cheapest:
                break
            search.steps -= 1
            search.move(pod, node)
            start = search.cost
            if self.shed(node) and search.cost - start < cheapest:
                cheapest, best = search.cost - start, node
            search.undo(mark)
        if best == NOWHERE:
            return False
        search.move(pod, best)
        return self.shed(best)

    def make_way_in_chains(self, pod: int) -> bool:
        search, mark = self.search, self.search.mark()
        for _, node in self._hosts(pod, search.problem.rule != PINNED)[:_REPAIRED_HOSTS]:
            search.move(pod, node)
            if self.shed_in_chains(node):
                return True
            search.undo(mark)
        return False

    def _move(self, pod: int) -> bool:
        search = self.search
        if not (nodes := search.fitting(pod)).any():
            return False
        search.move(pod, search.best_fit(pod, nodes) if self.snug else search.emptiest(pod, nodes))
        return True

    def _running_on(self, node: int) -> Ints:
        pods = self.search.movable(node)
        return np.compress(self.search.problem.home[pods] != NOWHERE, pods)

    def _cover(self, pods: Ints, needed: Floats) -> Ints | None:
        search = self.search
        costs = search.price_of_leaving(pods) + (self.thrift + _SMALLER) * search.bulk[pods]
        found = cheapest_cover(search.problem.sizes[:, pods], costs.clip(1e-9), needed)
        return None if found is None else pods[found]

    def _small_enough(self) -> Mask:
        """The pods for whose size some node has room. A larger one only looks cheap to move."""
        search = self.search
        free = search.free[:, search.open] / search.unit[:, None]
        roomiest = np.argsort(-np.vstack([free, free.min(axis=0)]), kind="stable")[:, :_ROOMIEST]
        kinds, kind_of = search.kinds
        fits = np.zeros(kinds.shape[1], bool)
        for room in search.free[:, search.open][:, np.unique(roomiest)].T:
            fits |= (kinds <= room[:, None]).all(axis=0)
        mask: Mask = fits[kind_of] & (search.problem.rule != PINNED)
        return mask

    def _hosts(self, pod: int, movers: Mask) -> list[tuple[float, int]]:
        """The nodes that could have room for the pod, after the least that this would cost."""
        search, size, found = self.search, self.search.problem.sizes[:, pod], []
        estimates = np.where(search.permitted(pod), self._estimates(size, movers), np.inf)
        likeliest = np.argsort(estimates, kind="stable")[:_HOSTS]
        for node in likeliest[np.isfinite(estimates[likeliest])].tolist():
            pods = self._running_on(node)
            chosen = self._cover(pods[movers[pods]], size - search.free[:, node])
            if chosen is not None:
                cost = float(search.price_of_leaving(chosen).sum())
                found.append((cost, float(search.bulk[chosen].sum()), node))
        return [(cost, node) for cost, _, node in sorted(found)]

    def _estimates(self, size: Floats, movers: Mask) -> Floats:
        """What room of this size would cost on each node, if the node's pods were all alike."""
        search, problem = self.search, self.search.problem
        pods = np.flatnonzero(movers & (problem.home != NOWHERE))
        at, prices, count = search.at[pods], search.price_of_leaving(pods), len(search.open)
        estimates = np.zeros(count)
        for sizes, free, wanted in zip(problem.sizes[:, pods], search.free, size, strict=True):
            needed = wanted - free - np.bincount(at, sizes * (prices == 0), count)
            held = np.bincount(at, sizes * (prices > 0), count)
            cost = np.bincount(at, prices * (sizes > 0), count) * needed / held.clip(1e-9)
            estimates = np.maximum(estimates, np.where(needed > held, np.inf, cost))
        return estimates
