"""Relieves the nodes that are over their targets, with the fewest moves.

With directing the optimiser assigns pods to nodes. Without it, and for whatever that leaves, pods
go one at a time to wherever the scheduler puts them, and only their order can be chosen.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from descheduler.cluster.pods import Pod
from descheduler.optimizer.orders import Trial, best_order
from descheduler.optimizer.problem import Chain, Transfer
from descheduler.plugins.context import Context
from descheduler.plugins.goals import Goal
from descheduler.plugins.proposal import Proposal, Take
from descheduler.plugins.reasons import Objection, Reason
from descheduler.plugins.strategies.load_goals import MakesWay, Relieved
from descheduler.plugins.strategies.statement import Statement, roomiest, send
from descheduler.plugins.strategies.utilization import Percents, bounds_of, percentages
from descheduler.plugins.transaction import Transaction
from descheduler.scheduling.nodes import NodeSet

if TYPE_CHECKING:
    from descheduler.plugins.strategies.overload import OverloadStrategy

PLACES = 6  # shares that differ only by rounding are equal
_WORTHWHILE = 10  # percentage points of relief, where the target is out of reach
_PREDICTIONS = 5000  # the most that the search for a better order may cost
_FEW_NODES = 40  # with no more than so many, a node that stays hot tries smaller pods
_SPARED = 2  # how many sizes of pod it then tries to do without


class Relief:
    def __init__(
        self,
        strategy: "OverloadStrategy[Any]",
        context: Context,
        transaction: Transaction,
        hottest_first: list[int],
    ) -> None:
        self._strategy, self._context, self._transaction = strategy, context, transaction
        self._gauge, self._bounds = strategy.gauged(context), strategy.bounds(context)
        self._order, self._hot = hottest_first, context.sim.nodes.mask(hottest_first)
        self._most = strategy.most_per_node(context)

    def run(self) -> None:
        if self._context.directing:
            pods, chains = self._solve()
            for chain in chains:
                if not self._strategy.why_stop(self._context):
                    self._carry_out(pods, chain)
        self._in_best_order(self._still_hot())

    def more_by_directing(self) -> int:
        """How many of the nodes that are still over their targets directing would relieve."""
        if self._context.directing or self._strategy.why_stop(self._context):
            return 0
        return len(self._solve()[1])

    def _still_hot(self) -> list[int]:
        excess = self._strategy.excess(self._context)
        return [node for node in self._order if excess[node]]

    def _solve(self) -> tuple[list[Pod], list[Chain]]:
        from descheduler.optimizer.relieving import relieve

        context, gauge, nodes = self._context, self._gauge, self._still_hot()
        if self._most is not None or not nodes:
            return [], []
        hot = context.sim.nodes.mask(nodes)
        limits = gauge.limits(self._bounds, hot)
        # A measurement calls a node busy by one figure and gives it more by another.
        closed = ~gauge.known | (hot & any(limit.measured for limit in limits))
        statement = Statement(
            context, self._transaction, lambda pod: self._strategy.barred(context, pod, True)
        )
        statement.add_movable(nodes)
        if not statement.pods:
            return [], []
        chains = relieve(statement.problem(limits, closed=closed), nodes)
        if len(chains) < len(nodes) and context.directing:
            listed = len(statement.pods)
            statement.add_movable(roomiest(context, gauge.judged & ~hot))
            if len(statement.pods) > listed:
                chains = relieve(statement.problem(limits, closed=closed), nodes)
        return statement.pods, chains

    def _carry_out(self, pods: list[Pod], chain: Chain) -> None:
        context, transaction = self._context, self._transaction
        start = transaction.savepoint()
        for transfer in chain.transfers:
            why, goal = self._purpose(pods[transfer.pod], transfer, chain.node)
            if not send(context, transaction, pods[transfer.pod], why, goal, transfer.node):
                transaction.roll_back(start)
                return
        # Moves off the node itself are of use one by one, so only a true chain is all or nothing.
        if any(context.home(pods[each.pod]) != chain.node for each in chain.transfers):
            transaction.commit(start, goal)

    def _purpose(self, pod: Pod, transfer: Transfer, relieved: int) -> tuple[str, Goal]:
        home, names = self._context.home(pod), self._context.sim.nodes.names
        over = self._over(home)
        if over and not transfer.overfills and (home == relieved or self._hot[home]):
            return self._why(home, over), self._goal(pod, over)
        purpose = f"so that {names[relieved]} can be relieved"
        bounds = bounds_of(self._bounds, transfer.node)
        goal = MakesWay(
            miss=f"that would put it over {percentages(bounds)}",
            bounds=dict.fromkeys(bounds, np.inf) if transfer.overfills else bounds,
            purpose=purpose,
        )
        return f"it makes way on {pod.node}, {purpose}", goal

    def _over(self, node: int) -> dict[str, float]:
        """The percentage points by which the node is over each target that it is over."""
        excess = self._gauge.excess(self._bounds)
        return {resource: points[node] for resource, points in excess.items() if points[node]}

    def _why(self, node: int, over: Percents) -> str:
        name, own = self._context.sim.nodes.names[node], bounds_of(self._bounds, node)
        targets = percentages({resource: own[resource] for resource in over})
        return f"{name} is at {self._gauge.describe(node, over)}, over the target of {targets}"

    def _goal(self, pod: Pod, over: Percents) -> Goal:
        """The destination must stay within the target of the pod's node, and within its own."""
        context, gauge = self._context, self._gauge
        slot, own = context.sim.pods.slot[pod], bounds_of(self._bounds, context.home(pod))
        avoid = self._strategy.barred(context, pod)
        if any(isinstance(bound, np.ndarray) for bound in self._bounds.values()):
            avoid = avoid | (gauge.room_for(slot, own) & ~gauge.room_for(slot, self._bounds))
        return Relieved(
            miss=f"that would put it over {percentages(own)}",
            bounds=own,
            avoid=NodeSet(context.sim.nodes, avoid) if avoid.any() else (),
            over=tuple(over),
        )

    def _in_best_order(self, nodes: list[int]) -> None:
        """Hottest first, unless another order relieves more nodes and leaves no more excess.

        The idle nodes draw pods most strongly while they are emptiest, so a node whose pods are
        hard to place can be left hot only for coming late.
        """
        context, transaction = self._context, self._transaction
        start, before, totals = transaction.savepoint(), context.evicted.total(), list[float]()

        def attempt(order: list[int]) -> Trial[int]:
            for node in order:
                self._relieve(node)
            excess, moves = self._strategy.excess(context), context.evicted.total() - before
            totals.append(float(excess.sum()))
            left = {node for node in order if excess[node]}
            score = totals[-1] > totals[0], len(left), moves, totals[-1]
            refused = int(context.sim.load("pods")[list(left)].sum())
            return Trial(score, left if moves else (), moves + refused)

        best_order(nodes, attempt, lambda: transaction.roll_back(start), _PREDICTIONS)

    def _relieve(self, node: int) -> None:
        """The largest pod can use up room in which smaller ones would have taken off more."""
        context, transaction = self._context, self._transaction
        start = transaction.savepoint()
        everyone = pods = context.candidates(context.sim.residents(node))
        self._take_from(node, pods)
        for _ in range(_SPARED if len(self._order) <= _FEW_NODES else 0):
            left = set(context.candidates(context.sim.residents(node)))
            moved = [pod for pod in pods if pod not in left]
            if not (moved and left and self._over(node)):
                break
            largest = max(map(self._size, moved))
            pods = [pod for pod in pods if self._size(pod) < largest]
            transaction.roll_back(start)
            self._take_from(node, pods)
        if pods is not everyone and self._over(node):
            transaction.roll_back(start)
            self._take_from(node, everyone)

    def _size(self, pod: Pod) -> float:
        shares = self._gauge.shares(self._context.sim.pods.slot[pod], self._context.home(pod))
        return float(sum(shares.values()))

    def _take_from(self, node: int, pods: list[Pod]) -> None:
        context, name = self._context, self._context.sim.nodes.names[node]
        lost = self._lost_causes(node) if pods else {}
        while pods and (over := self._over(node)) and not self._strategy.why_stop(context):
            if self._most is not None and context.evicted[name] >= self._most:
                return
            curable = {resource: over[resource] for resource in over if resource not in lost}
            proposal = Proposal(
                self._best_first(pods, node, curable or over),
                self._why(node, over),
                lambda pod: self._goal(pod, over),
                Take.ONE,
                steer=self._hot,
                futile=None if curable else _futile(name, lost),
            )
            if not self._transaction.offer(proposal):
                return

    def _best_first(self, pods: list[Pod], node: int, over: Percents) -> list[Pod]:
        """For the fewest moves: the smallest pod that is enough, or else the largest.

        A pod that takes none of what the node is short of is left out.
        """
        shares = self._gauge.shares(np.array([self._context.sim.pods.slot[p] for p in pods]), node)
        relief = np.sum([np.minimum(shares[r] / points, 1) for r, points in over.items()], axis=0)
        order = np.lexsort((np.sum(list(shares.values()), axis=0), -relief.round(PLACES)))
        return [pods[i] for i in order if relief[i] > 0]

    def _lost_causes(self, node: int) -> dict[str, float]:
        """The level of each resource that no move can bring to its target, nor much nearer."""
        context, residents = self._context, self._context.sim.residents(node)
        if context.evicted[context.sim.nodes.names[node]]:
            return {}
        movable = residents[[context.may_evict(pod) for pod in context.sim.pods.at(residents)]]
        shares, own = self._gauge.shares(movable, node), bounds_of(self._bounds, node)
        left = {
            r: round(points - shares[r].sum(), PLACES) for r, points in self._over(node).items()
        }
        slight = (r for r, points in left.items() if points > 0 and shares[r].sum() < _WORTHWHILE)
        return {resource: own[resource] + left[resource] for resource in slight}


def _futile(node: str, lost: Percents) -> Objection:
    detail = f"the pods that must stay keep {node} at {percentages(lost)} by themselves"
    return Objection(Reason.NO_GAIN, detail, "raise the target, or lift their protection")
