"""Empties the nodes that save the most."""

from collections import Counter
from itertools import combinations
from typing import NamedTuple

import numpy as np

from descheduler.optimizer.problem import PINNED, Chain, Problem
from descheduler.optimizer.search import Search
from descheduler.optimizer.sequence import sequence
from descheduler.scheduling.arrays import NOWHERE, Floats, Ints, Mask

_MOVES_WEIGH = 0.015  # emptying a typical node is charged this share of its price
_OTHER_WEIGHTS, _FEW_NODES = (0.006, 0.03), 80
_FINAL_WEIGHT = 0.02  # by which the answers for those weights are compared
_LEAST_GAIN = 0.02  # of an exchange, as a share of the price of a typical node
_STEPS_A_NODE = 5
_PRICING_ROUNDS = 40
_EXCHANGES, _EXCHANGEABLE = 40, 16
_FAILURES = 3  # of repairs for one type of machine, after which the rest get none


class _Effort(NamedTuple):
    extra_moves: int  # of pods on nodes that stay, for one node to go
    steps_each: int
    steps: int


# A plan begins only if little effort empties a node, and ends only when more effort empties none.
# So the next run finds nothing to do, and finds that quickly.
_TO_BEGIN = _Effort(2, 12, 150)
_TO_GO_ON = _Effort(8, 250, 2500)
_TO_END = _Effort(8, 40, 600)


def empty(problem: Problem, prices: Floats, removable: Mask) -> list[Chain]:
    """`removable` nodes have only pods that may move, besides those that end with the node.

    Pods that have no node stand for spare capacity: they are placed first, and never evicted.
    """
    # In a small cluster one node is a large part of the bill, so it is worth starting afresh.
    weights = _OTHER_WEIGHTS if len(prices) <= _FEW_NODES else ()
    results: list[tuple[float, list[Chain]]] = []
    for weight in (_MOVES_WEIGH, *weights):
        job = _Emptying(_with_spare_capacity(problem), prices, removable, weight)
        if not (results or job.can_begin()):
            return []
        results.append(job.solve())
    return max(results, key=lambda result: result[0])[1]


def _with_spare_capacity(problem: Problem) -> Search:
    search = Search(problem)
    for pod in search.largest_first(np.flatnonzero(problem.home == NOWHERE)):
        if (nodes := search.fitting(pod)).any():
            search.move(pod, search.best_fit(pod, nodes))
    return search


class _Emptying:
    def __init__(self, search: Search, prices: Floats, removable: Mask, weight: float) -> None:
        self._search, self._removable, problem = search, removable, search.problem
        listed = (problem.rule != PINNED) & (problem.home != NOWHERE)

        def by_node(amounts: Floats) -> Floats:
            return np.asarray(
                np.bincount(problem.home[listed], amounts[listed], len(prices)), float
            )

        self._costs = by_node(problem.cost).clip(1)
        self._typical = float(prices[removable].mean())
        self._unit = self._typical / float(self._costs[removable].mean())
        charge = weight * self._unit * self._costs
        self._prices, self._value = prices, np.maximum(prices - charge, prices / 10)
        self._types = np.unique([prices, *problem.limit], axis=1, return_inverse=True)[1]
        # Closing a node takes its free room from the cluster, and its pods take room elsewhere.
        self._useful = problem.allowed.any(axis=0) & search.open
        free = (problem.limit - problem.load) * self._useful
        self._takes: Floats = free + np.array([by_node(sizes) for sizes in problem.sizes])
        self._likely, self._unlikely = self._ranked()
        self._closed = np.zeros(len(prices), bool)

    def solve(self) -> tuple[float, list[Chain]]:
        """What the chains save, less a charge for their moves, and the chains."""
        search = self._search
        self._close_in_order()
        self._exchange()
        search.steps = _TO_END.steps
        search.spare_needless_moves(_TO_END.steps_each)
        self._close_the_rest()
        chains = sequence(search, self._best_first(np.flatnonzero(self._closed)).tolist())
        saving = float(self._prices[[chain.node for chain in chains]].sum())
        return saving - _FINAL_WEIGHT * self._unit * search.cost, chains

    def _ranked(self) -> tuple[list[int], list[int]]:
        """The nodes that should go if pods could be packed with no waste, and then the others."""
        nodes = np.flatnonzero(self._removable)
        order, count = _knapsack(self._value[nodes], self._takes[:, nodes], self._slack())
        likely, most = nodes[order[:count]], self._search.problem.most_moves
        if most is not None and len(self._search.movable(*likely.tolist())) > most:
            likely = self._best_first(likely)
        return likely.tolist(), nodes[order[count:]].tolist()

    def _best_first(self, nodes: Ints) -> Ints:
        """By what they save for each eviction, so that a run that is cut short has done best."""
        return nodes[np.argsort(-(self._prices / self._costs)[nodes], kind="stable")]

    def _slack(self) -> Floats:
        return np.asarray(self._search.free @ (self._useful & self._search.open), float)

    def can_begin(self) -> bool:
        search, mark = self._search, self._search.mark()
        search.steps = _TO_BEGIN.steps
        found = any(self._close([node], _TO_BEGIN) for node in self._likely + self._unlikely)
        search.undo(mark)
        self._closed[:] = False
        return found

    def _close_in_order(self) -> None:
        search, failures = self._search, Counter[int]()
        search.steps = _TO_GO_ON.steps + _STEPS_A_NODE * len(self._closed)
        # Pods go to the nodes that are likely to stay, or else to those that would go last.
        reluctance = np.zeros(len(self._closed))
        reluctance[self._likely] = np.arange(len(self._likely), 0, -1)
        for node in self._likely + self._unlikely:
            reluctance[node], steps = 0, search.steps
            hopeless = failures[self._types[node]] >= _FAILURES
            if self._close([node], _Effort(0, 0, 0) if hopeless else _TO_GO_ON, reluctance):
                failures[self._types[node]] = 0
            elif search.steps < steps:
                failures[self._types[node]] += 1

    def _close_the_rest(self) -> None:
        self._search.steps = _TO_END.steps
        for node in self._likely + self._unlikely:
            if not self._closed[node]:
                self._close([node], _TO_END)

    def _close(self, nodes: list[int], effort: _Effort, reluctance: Floats | None = None) -> bool:
        search = self._search
        if (self._takes[:, nodes].sum(axis=1) > self._slack()).any():
            return False
        mark, pods = search.mark(), search.movable(*nodes)
        for node in nodes:
            search.set_open(node, False)
        if search.place(pods, effort.extra_moves, effort.steps_each, reluctance):
            self._closed[nodes] = True
            return True
        search.undo(mark)
        return False

    def _exchange(self) -> None:
        """Keeps a node or two after all, where dearer ones can then go."""
        search, failed = self._search, set[bytes]()
        search.steps = _TO_GO_ON.steps
        for _ in range(_EXCHANGES):
            if search.steps <= 0 or (found := self._best_exchange(failed)) is None:
                return
            dear, cheap, kind = found
            mark = search.mark()
            for node in cheap:
                search.set_open(node, True)
                for pod in np.flatnonzero(search.problem.home == node).tolist():
                    search.move(pod, node)
            if self._close(dear, _TO_GO_ON):
                self._closed[cheap] = False
            else:
                search.undo(mark)
                failed.add(kind)

    def _best_exchange(self, failed: set[bytes]) -> tuple[list[int], list[int], bytes] | None:
        """The nodes to close, those to keep, and what that does to the cluster's capacity."""
        dear = self._sets(self._removable & ~self._closed, -self._value)
        cheap = self._sets(self._closed, self._value)
        value, takes = np.append(self._value, 0), np.pad(self._takes, ((0, 0), (0, 1)))
        gain = value[dear].sum(axis=1)[:, None] - value[cheap].sum(axis=1)
        net = takes[:, dear].sum(axis=2)[:, :, None] - takes[:, cheap].sum(axis=2)[:, None]
        possible = (net <= self._slack()[:, None, None]).all(axis=0)
        rows, columns = np.nonzero(possible & (gain > _LEAST_GAIN * self._typical))
        for i in np.argsort(-gain[rows, columns], kind="stable").tolist():
            row, column = rows[i], columns[i]
            if (kind := net[:, row, column].tobytes()) not in failed:
                return _real(dear[row]), _real(cheap[column]), kind
        return None

    def _sets(self, nodes: Mask, rank: Floats) -> Ints:
        """Every set of up to two of these nodes, but only of the first two of each machine type."""
        found, seen, chosen = np.flatnonzero(nodes), Counter[int](), [NOWHERE]
        for node in found[np.argsort(rank[found], kind="stable")].tolist():
            seen[self._types[node]] += 1
            if seen[self._types[node]] <= 2 and len(chosen) < _EXCHANGEABLE:
                chosen.append(node)
        return np.array([(NOWHERE, NOWHERE), *combinations(chosen, 2)])


def _real(nodes: Ints) -> list[int]:
    return [node for node in nodes.tolist() if node != NOWHERE]


def _knapsack(values: Floats, takes: Floats, slack: Floats) -> tuple[Ints, int]:
    """Nodes by what they save for the room that they take, and how many of them the slack allows.

    Each resource has a price, which rises for as long as that resource is the first to run out.
    """
    shares = takes / slack.clip(1e-9)[:, None]
    prices, best = np.ones(len(slack)), (-1.0, np.arange(len(values)), 0)
    for done in range(_PRICING_ROUNDS):
        order = np.argsort(-values / (prices @ shares).clip(1e-12), kind="stable")
        used = shares[:, order].cumsum(axis=1)
        count = int(np.count_nonzero(used.max(axis=0) <= 1))
        if count == len(values):
            return order, count
        # The node that does not fit counts in part, which smooths the comparison.
        before = used[:, count] - shares[:, order[count]]
        part = ((1 - before) / shares[:, order[count]].clip(1e-12)).min()
        if (total := values[order[:count]].sum() + part * values[order[count]]) > best[0]:
            best = total, order, count
        prices *= np.exp(4 * 0.93**done * (used[:, count] / used[:, count].max() - 1))
    return best[1:]
