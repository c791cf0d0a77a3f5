"""What the strategies that relieve busy nodes share: classify nodes, pick pods, and stop."""

from typing import NamedTuple, TypeVar

import numpy as np

from descheduler.cluster.pods import Pod, Shape
from descheduler.cluster.snapshot import Snapshot
from descheduler.plugins.context import Context
from descheduler.plugins.contract import Strategy
from descheduler.plugins.proposal import START_OVER, Goal, Proposal, Proposals, Take
from descheduler.plugins.reasons import Objection, Reason
from descheduler.plugins.strategies.load_args import LoadArgs
from descheduler.plugins.strategies.utilization import (
    Bounds,
    NodeUtilization,
    Percents,
    bounds_of,
    percentages,
)
from descheduler.scheduling.arrays import Floats, Ints, Mask
from descheduler.text import plural

A = TypeVar("A", bound=LoadArgs)

_PLACES = 6  # shares that differ only by rounding are equal
_TRIES, _NODE_VISITS, _MOVES = 10, 400, 1000  # the most that the search for a better order may cost
_WORTHWHILE = 10  # percentage points of relief, where the target is out of reach
_SPARED = 2  # how many sizes of pod a node that stays hot tries to do without


class _Try(NamedTuple):
    still_hot: int
    moves: int
    excess: float
    order: list[int]


class LoadStrategy(Strategy[A]):
    def gauge(self, context: Context) -> NodeUtilization:
        raise NotImplementedError

    def gauged(self, context: Context) -> NodeUtilization:
        return context.once(self.gauge, context)

    def covers(self, snapshot: Snapshot, shape: Shape) -> bool:
        return self.args.evictable_namespaces.admits(shape.namespace)


class OverloadStrategy(LoadStrategy[A]):
    def targets(self, context: Context) -> Bounds:
        raise NotImplementedError

    def why_not_start(self, context: Context) -> str:
        return ""

    def why_stop(self, context: Context) -> str:
        return ""

    def most_per_node(self, gauge: NodeUtilization) -> int | None:
        # Where a pod's load is only a guess, the next measurement must confirm each move.
        return None if gauge.exact else 1

    def welcoming(self, context: Context, pod: Pod) -> Mask:
        return self.gauged(context).room_for(context.sim.pods.slot[pod], self._targets(context))

    def _targets(self, context: Context) -> Bounds:
        return context.once(self.targets, context)

    def _why_idle(self, context: Context) -> str:
        gauge = self.gauged(context)
        return gauge.problem or ("" if context.begun else self.why_not_start(context))

    def propose(self, context: Context) -> Proposals:
        context.idle = self._why_idle(context)
        if context.idle:
            return
        gauge, excess = self.gauged(context), self._excess(context)
        busiest = int(np.argmax(gauge.percent(gauge.resources[0]) * gauge.judged))
        context.idle = f"no node is over {percentages(bounds_of(self._targets(context), busiest))}"
        if order := np.argsort(-excess, kind="stable")[: np.count_nonzero(excess)].tolist():
            context.idle = f"no pod that may go would relieve {context.sim.nodes.names[order[0]]}"
            yield from self._in_best_order(context, order)
        if left := int(np.count_nonzero(self._excess(context))):
            context.unmet = left
            nodes, verb = plural(int(gauge.judged.sum()), "node"), "is" if left == 1 else "are"
            context.shortfall = f"{left} of {nodes} {verb} still over the target"

    def _excess(self, context: Context) -> Floats:
        gauge = self.gauged(context)
        points = np.sum(list(gauge.excess(self._targets(context)).values()), axis=0)
        return np.where(gauge.judged, points, 0)

    def _in_best_order(self, context: Context, order: list[int]) -> Proposals:
        """Hottest first, unless another order cools more nodes.

        The idle nodes draw pods most strongly while they are emptiest, so a node whose pods are
        hard to place can be left hot only for coming late. Such nodes move up for the next try.
        """
        hot, before, tries = context.sim.nodes.mask(order), context.evicted.total(), list[_Try]()
        while True:
            for node in order:
                yield from self._cool(context, node, hot)
            excess, moves = self._excess(context), context.evicted.total() - before
            tries.append(_Try(int(np.count_nonzero(excess)), moves, float(excess.sum()), order))
            order = sorted(order, key=lambda node: not excess[node])
            if not moves or any(order == earlier.order for earlier in tries):
                break
            if len(tries) >= min(_TRIES, _NODE_VISITS // len(order), _MOVES // moves):
                break
            yield START_OVER
        best = min(each for each in tries if each.excess <= tries[0].excess)
        if best is not tries[-1]:
            yield START_OVER
            for node in best.order:
                yield from self._cool(context, node, hot)

    def _cool(self, context: Context, node: int, hot: Mask) -> Proposals:
        """The largest pod can use up room in which smaller ones would have taken off more."""
        everyone = pods = context.candidates(context.sim.residents(node))
        searching = np.count_nonzero(hot) * _TRIES <= _NODE_VISITS
        yield from self._relieve(context, node, pods, hot)
        for _ in range(_SPARED * bool(searching)):
            left = set(context.candidates(context.sim.residents(node)))
            moved = [pod for pod in pods if pod not in left]
            if not (moved and left and self._excess(context)[node]):
                break
            largest = max(self._size(context, pod) for pod in moved)
            pods = [pod for pod in pods if self._size(context, pod) < largest]
            yield Proposal(everyone, "", take=Take.BACK)
            yield from self._relieve(context, node, pods, hot)
        if pods is not everyone and self._excess(context)[node]:
            yield Proposal(everyone, "", take=Take.BACK)
            yield from self._relieve(context, node, everyone, hot)

    def _size(self, context: Context, pod: Pod) -> float:
        shares = self.gauged(context).shares(context.sim.pods.slot[pod], context.home(pod))
        return float(sum(shares.values()))

    def _relieve(self, context: Context, node: int, pods: list[Pod], hot: Mask) -> Proposals:
        gauge, targets = self.gauged(context), self._targets(context)
        residents, name = context.sim.residents(node), context.sim.nodes.names[node]
        most = self.most_per_node(gauge)
        if not pods:
            return
        slots = np.array([context.sim.pods.slot[pod] for pod in pods])
        lost = self._lost_causes(context, node, residents)
        goal = Goal(
            lambda pod: self.welcoming(context, pod),
            f"that would put it over {percentages(bounds_of(targets, node))}",
            lambda _: f"{name} falls to {gauge.describe(node, over)}",
        )
        while not self.why_stop(context) and (most is None or context.evicted[name] < most):
            over = {r: points[node] for r, points in gauge.excess(targets).items() if points[node]}
            if not over:
                return
            bounds = percentages(bounds_of({r: targets[r] for r in over}, node))
            why = f"{name} is at {gauge.describe(node, over)}, over the target of {bounds}"
            curable = {r: points for r, points in over.items() if r not in lost}
            offered = [pods[i] for i in _best_first(gauge, slots, node, curable or over)]
            futile = None if curable else _futile(name, lost)
            if not (yield Proposal(offered, why, goal, Take.ONE, steer=hot, futile=futile)):
                return

    def _lost_causes(self, context: Context, node: int, residents: Ints) -> dict[str, float]:
        """The level of each resource that stays over its target even if every pod that may goes."""
        gauge, targets = self.gauged(context), self._targets(context)
        movable = residents[[context.may_evict(pod) for pod in context.sim.pods.at(residents)]]
        shares, excess = gauge.shares(movable, node), gauge.excess(targets)
        left = {r: round(excess[r][node] - shares[r].sum(), _PLACES) for r in gauge.resources}
        own, begun = bounds_of(targets, node), context.evicted[context.sim.nodes.names[node]]
        slight = {r for r in left if shares[r].sum() < _WORTHWHILE and not begun}
        return {r: own[r] + points for r, points in left.items() if points > 0 and r in slight}

    def would_undo(self, context: Context, pod: Pod, landings: Ints) -> bool:
        gauge, targets = self.gauged(context), self._targets(context)
        slot, home = context.sim.pods.slot[pod], context.home(pod)
        if not (gauge.judged & ~gauge.room_for(slot, targets))[landings].any():
            return False
        nodes = np.append(landings[gauge.judged[landings]], home)
        added = sum(
            np.clip(
                gauge.percent(r)[nodes]
                + share
                - np.broadcast_to(targets[r], len(gauge.known))[nodes],
                0,
                share,
            )
            for r, share in gauge.shares(slot, nodes).items()
        )
        worse = np.asarray(added).round(_PLACES)
        return bool(worse.max() > worse[-1]) and not self._why_idle(context)


def _best_first(gauge: NodeUtilization, slots: Ints, node: int, over: Percents) -> list[int]:
    """For the fewest moves: the smallest pod that is enough, or else the largest.

    A pod that takes none of what the node is short of is left out.
    """
    shares = gauge.shares(slots, node)
    relief = np.sum([np.minimum(shares[r] / points, 1) for r, points in over.items()], axis=0)
    order = np.lexsort((np.sum(list(shares.values()), axis=0), -relief.round(_PLACES)))
    return [int(i) for i in order if relief[i] > 0]


def _futile(node: str, lost: Percents) -> Objection:
    detail = f"the pods that must stay keep {node} at {percentages(lost)} by themselves"
    return Objection(Reason.NO_GAIN, detail, "raise the target, or lift their protection")
