"""Empties nodes, each wholly or not at all, for the strategies that pack.

The optimiser chooses the nodes. With directing it also assigns their pods. With steering the pods
are kept off those nodes, and with neither they go wherever the scheduler puts them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from descheduler.cluster.pods import Pod
from descheduler.optimizer.orders import Trial, best_order
from descheduler.optimizer.problem import Chain
from descheduler.plugins.context import Context
from descheduler.plugins.proposal import Proposal, Take
from descheduler.plugins.strategies.gpus import needless_gpu_nodes
from descheduler.plugins.strategies.load_goals import Emptied
from descheduler.plugins.strategies.prices import Prices
from descheduler.plugins.strategies.prospects import obstacles
from descheduler.plugins.strategies.removal import why_kept
from descheduler.plugins.strategies.spare import SpareCapacity
from descheduler.plugins.strategies.statement import HELPERS, ROUNDS, Statement, roomiest, send
from descheduler.plugins.strategies.tenants import Tenants
from descheduler.plugins.strategies.utilization import NodeUtilization, Percents
from descheduler.plugins.transaction import Savepoint, Transaction
from descheduler.scheduling.arrays import Floats, Mask
from descheduler.scheduling.nodes import NodeSet
from descheduler.text import plural

_MOST_MOVES = 15_000  # in one plan; the cluster will have changed long before they are all made
_CHAINED, _FEW_HELPERS = 8, 32  # of the first look: nodes that need pods to make way, and helpers
_EXPLAINED = 10
_MOVES_TRIED = 600  # the most that the search for a better order may cost
# Most nodes have some last replica, so its downtime only tips the choice between similar nodes.
_DISRUPTION_COSTS = (1, 2.1, 5)


@dataclass(frozen=True)
class Aim:
    gauge: NodeUtilization
    bounds: Percents  # that every destination stays within
    nodes: list[int]  # those that may be emptied, in the order to try them where nothing else tells
    values: Floats  # what emptying each node is worth
    prices: Prices
    why: Callable[[int], str]
    spare: Mapping[str, int] = field(default_factory=dict)  # in each zone
    hold_seconds: float = 0
    explains_all: bool = True  # or only a few nodes whose pods are small enough to go


def vacant_nodes(context: Context) -> Mask:
    """Those that an autoscaler is free to remove as they are. Packing puts no pod there."""
    nodes, empty = context.sim.nodes, np.flatnonzero(Tenants.of(context).counts == 0).tolist()
    return nodes.mask([node for node in empty if not why_kept(nodes.records[node])])


class Packing:
    def __init__(self, context: Context, transaction: Transaction, aim: Aim) -> None:
        self._context, self._transaction, self._aim = context, transaction, aim
        self._sim, self._tenants = context.sim, Tenants.of(context)
        self._first = self._tenants.counts.copy()
        self._earlier = context.evicted.total()
        self._vacant = vacant_nodes(context)
        self._spare = SpareCapacity(context, aim.spare, aim.gauge, aim.bounds, self._vacant)
        self._best: list[int] = []  # the nodes that the optimiser would empty

    @property
    def emptied(self) -> Mask:
        mask: Mask = (self._tenants.counts == 0) & (self._first > 0)
        return mask

    def run(self) -> None:
        if not self._is_worth_solving():
            self._one_by_one(self._to_explain(), [])
        elif self._context.directing:
            self._directed()
            self._one_by_one(self._to_explain(), [])
        else:
            self._best = [chain.node for chain in self._solve(self._aim.nodes)[1]]
            self._in_best_order()
            self._report_what_is_left()

    def _obstacles(self) -> Floats:
        usable = self._sim.nodes.ready & ~self._sim.nodes.cordoned & ~self._gone()
        return obstacles(self._context, self._aim.gauge.limits(self._aim.bounds), usable)

    def _is_worth_solving(self) -> bool:
        """Where few nodes have any prospect, those few are tried before all pods are looked at."""
        blocked = self._obstacles()
        nodes = sorted(self._aim.nodes, key=lambda node: blocked[node])
        clear = sum(not blocked[node] for node in nodes)
        if 2 * clear > len(nodes):
            return True
        likeliest = [node for node in nodes[: clear + _CHAINED] if np.isfinite(blocked[node])]
        return bool(self._solve(likeliest, _FEW_HELPERS)[1])

    def _to_explain(self) -> list[int]:
        if self._aim.explains_all:
            return self._aim.nodes
        blocked = self._obstacles()
        return [n for n in self._aim.nodes if not blocked[n] and self._untouched(n)][:_EXPLAINED]

    def _report_what_is_left(self) -> None:
        context, aim, emptied = self._context, self._aim, self.emptied
        more = len(self._best) - int(emptied.sum())
        if more > 0:
            saving = aim.prices.known[self._best].sum() - aim.prices.known[emptied].sum()
            context.unmet = more
            money = f", to save {saving:.2f} an hour," if saving > 0 else ""
            means = "directing" if context.steering else "directing, or perhaps with steering"
            context.shortfall = f"{plural(more, 'more node')} could be emptied{money} with {means}"

    def _untouched(self, node: int) -> bool:
        """A node that has received a pod stays, so that no pod is moved twice."""
        return 0 < int(self._tenants.counts[node]) == len(self._tenants.on(node))

    def _moves_left(self) -> int:
        return _MOST_MOVES - (self._context.evicted.total() - self._earlier)

    def _solve(self, wanted: list[int], helpers: int = HELPERS) -> tuple[list[Pod], list[Chain]]:
        from descheduler.optimizer.emptying import empty

        context, aim, nodes = self._context, self._aim, self._sim.nodes
        statement = Statement(context, self._transaction, partial(needless_gpu_nodes, context))
        found = []
        for node in sorted(wanted, key=lambda node: self._first[node] / aim.values[node]):
            enough = len(statement.pods) > 2 * self._moves_left()
            if not enough and self._untouched(node) and statement.add(self._tenants.on(node)):
                found.append(node)
        if not found:
            return [], []
        removable, closed = nodes.mask(found), self._vacant | self.emptied
        if context.directing:
            statement.add_movable(
                roomiest(context, aim.gauge.judged & ~removable & ~closed)[:helpers]
            )
        problem = statement.problem(
            aim.gauge.limits(aim.bounds),
            self._spare.vacancies(),
            closed | ~aim.gauge.known,
            _DISRUPTION_COSTS,
        )
        most = min(
            self._moves_left(), _MOST_MOVES if problem.most_moves is None else problem.most_moves
        )
        return statement.pods, empty(replace(problem, most_moves=most), aim.values, removable)

    def _directed(self) -> None:
        refused = set[int]()
        for _ in range(ROUNDS):
            pods, chains = self._solve([node for node in self._aim.nodes if node not in refused])
            goals = self._goals([chain.node for chain in chains])
            failed = {chain.node for chain in chains if not self._carry_out(pods, chain, goals)}
            if not failed:
                return
            refused |= failed

    def _carry_out(self, pods: list[Pod], chain: Chain, goals: Callable[..., Emptied]) -> bool:
        context, transaction = self._context, self._transaction
        start, name = transaction.savepoint(), self._sim.nodes.names[chain.node]
        own = self._aim.why(chain.node)

        def make(index: int, node: int, overfills: bool) -> bool:
            pod = pods[index]
            making_way = f"it makes way on {pod.node}, so that {name} can be emptied"
            why = own if pod.node == name else making_way
            return send(context, transaction, pod, why, goals(chain.node, overfills), node)

        made = all(make(*transfer) for transfer in chain.transfers)
        if not made or self._tenants.counts[chain.node] or self._spare.objection(self._gone()):
            transaction.roll_back(start)
            return False
        self._commit(start, chain.node, goals(chain.node))
        return True

    def _gone(self) -> Mask:
        """The nodes that were empty already, or that this plan has emptied."""
        return self._vacant | self.emptied

    def _goals(self, leaving: list[int]) -> Callable[..., Emptied]:
        nodes, bounds = self._sim.nodes, self._aim.bounds
        avoid = NodeSet(nodes, self._gone() | nodes.mask(leaving))
        miss = "that node is to be empty, is too full, is for GPUs, or has all its other replicas"

        def goal(node: int, overfills: bool = False) -> Emptied:
            most = dict.fromkeys(bounds, np.inf) if overfills else bounds
            return Emptied(miss=miss, bounds=most, avoid=avoid, node=nodes.names[node])

        return goal

    def _commit(self, start: Savepoint, node: int, goal: Emptied) -> None:
        self._transaction.commit(
            start,
            goal,
            empties=goal.node,
            hourly_saving=float(self._aim.prices.known[node]),
            hold_seconds=self._aim.hold_seconds,
        )

    def _in_best_order(self) -> None:
        context, transaction, aim = self._context, self._transaction, self._aim
        start, before = transaction.savepoint(), context.evicted.total()
        rank = {node: place for place, node in enumerate(self._best)}

        def attempt(order: list[int]) -> Trial[int]:
            self._one_by_one(order, order[: len(self._best)] if context.steering else [])
            emptied, moves = self.emptied, context.evicted.total() - before
            saved = round(float(aim.values[emptied].sum()), 9)
            short = moves and saved < aim.values[self._best].sum() - 1e-6
            left = {node for node in self._best if not emptied[node]} if short else ()
            return Trial((-saved, moves), left, max(moves, len(order)))

        nodes = aim.nodes if aim.explains_all or self._best else self._to_explain()
        chosen_first = sorted(nodes, key=lambda node: rank.get(node, len(rank)))
        best_order(
            chosen_first, attempt, lambda: transaction.roll_back(start), _MOVES_TRIED, [nodes]
        )

    def _one_by_one(self, order: list[int], steered: list[int]) -> None:
        """Leaves the landings to the planner, which also records why the other nodes stay."""
        leaving, goals = list(steered), self._goals(steered)
        steer = self._gone() | self._sim.nodes.mask(leaving)
        for node in order:
            if not self._untouched(node) or self._first[node] > self._moves_left():
                continue
            done = self._empty(node, goals(node), steer | self._sim.nodes.mask([node]))
            if done != (node in leaving):
                # One that stays after all may take the pods of others.
                leaving = [other for other in leaving if other != node]
                goals, steer = self._goals(leaving), self._gone() | self._sim.nodes.mask(leaving)

    def _empty(self, node: int, goal: Emptied, steer: Mask) -> bool:
        transaction, slot, gauge = self._transaction, self._sim.pods.slot, self._aim.gauge
        pods = sorted(
            self._tenants.on(node), key=lambda p: -sum(gauge.shares(slot[p], node).values())
        )
        start, why = transaction.savepoint(), self._aim.why(node)
        if not transaction.offer(Proposal(pods, why, goal, Take.ALL, ranked=True, steer=steer)):
            return False
        objection = self._spare.objection(self._gone())
        if objection is None:
            self._commit(start, node, goal)
            return True
        transaction.roll_back(start)
        for pod in pods:
            transaction.refuse(pod, why, objection)
        return False
