"""Fills the nodes that are far below the mean, which no target for the busy ones need notice.

When a few nodes join many, the others are hardly above the mean. And pods with no requests add no
load at all, so the number of pods is evened out too.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from descheduler.cluster.pods import Pod
from descheduler.plugins.context import Context
from descheduler.plugins.reasons import Objection
from descheduler.plugins.strategies.load_goals import Fills
from descheduler.plugins.strategies.peers import Peers
from descheduler.plugins.strategies.tenants import Tenants
from descheduler.plugins.strategies.utilization import Bounds, bounds_of
from descheduler.plugins.transaction import Transaction
from descheduler.scheduling.arrays import Floats, Mask
from descheduler.scheduling.nodes import NodeSet
from descheduler.text import plural

if TYPE_CHECKING:
    from descheduler.plugins.strategies.overload import OverloadStrategy

_LEAST_MARGIN = 5  # percentage points of load
_FEW, _ENOUGH = 2 / 3, 0.8  # of a node's share of the pods
_LEAST_LACK = 3  # pods
_USABLE = 1 / 3  # a node that under this part of its peers' pods can use is not meant to be filled
_FRUITLESS = 30  # after so many nodes in a row have had no pod to give, the rest are not asked
_EXPLAINED = 3
_SLACK = 1e-6


class _Measure(NamedTuple):
    """Filling starts further below the mean than it ends, so it does not recur."""

    what: str
    surplus: Callable[[], Floats]  # of each node over its mean, as things are in the plan
    size: Callable[[Pod], Floats]  # what a pod adds to each node's surplus
    start: Floats
    end: Floats
    bounds: Bounds  # that the load of a filled node stays within


class Filling:
    def __init__(
        self,
        strategy: "OverloadStrategy[Any]",
        context: Context,
        among: Mask,
        means: Mapping[str, Floats],
    ) -> None:
        self._strategy, self._context, self._means = strategy, context, means
        self._gauge, self._tenants = strategy.gauged(context), Tenants.of(context)
        nodes, peers = context.sim.nodes, context.once(Peers, context)
        cpu = nodes.allocatable("cpu").clip(1).astype(float)
        # A node's share of the pods goes by its cpu, as the scheduler's choices do.
        self._shares = np.minimum(peers.shares(cpu, among), nodes.allocatable("pods"))
        usable = self._shares >= _USABLE * peers.means(self._tenants.counts / cpu, among) * cpu
        self._open = among & usable & (nodes.untolerated((), ("PreferNoSchedule",)) == 0)
        self._refusals: list[tuple[Pod, str, Objection]] = []

    def run(self, transaction: Transaction) -> None:
        if not self._open.any():
            return
        by_load, context = self._by_load(), self._context
        for measure in (by_load, self._by_count()):
            self._fill(transaction, measure)
        if left := int(np.count_nonzero(self._lacking(by_load, by_load.start))):
            # Any of hundreds of pods would have done, so only the first few are listed.
            for refusal in self._refusals[:_EXPLAINED]:
                transaction.refuse(*refusal)
            if self._refusals and not context.shortfall:
                context.unmet, verb = left, "is" if left == 1 else "are"
                context.shortfall = f"{plural(left, 'node')} {verb} still far below the mean"

    def _by_load(self) -> _Measure:
        """By the resource that the nodes have least of to spare."""
        gauge, targets, slot = (
            self._gauge,
            self._strategy.bounds(self._context),
            self._context.sim.pods.slot,
        )
        resource = max(gauge.resources, key=lambda r: self._means[r][self._open].mean())
        mean, every = self._means[resource], np.arange(len(self._open))
        margin = np.maximum(targets[resource] - mean, _LEAST_MARGIN)
        return _Measure(
            f"{resource} load",
            lambda: gauge.percent(resource) - mean,
            lambda pod: gauge.shares(slot[pod], every)[resource],
            margin,
            margin / 4,
            {**targets, resource: np.minimum(mean, targets[resource])},
        )

    def _by_count(self) -> _Measure:
        shares, targets = self._shares, self._strategy.bounds(self._context)
        return _Measure(
            "pods",
            lambda: self._tenants.counts.astype(float) - shares,
            lambda _: np.ones(len(shares)),
            np.maximum((1 - _FEW) * shares, _LEAST_LACK - 2 * _SLACK),
            (1 - _ENOUGH) * shares,
            {r: np.minimum((self._means[r] + targets[r]) / 2, targets[r]) for r in targets},
        )

    def _lacking(self, measure: _Measure, by: Floats) -> Mask:
        room = self._gauge.under(measure.bounds)
        mask: Mask = self._open & room & (measure.surplus() < -by - _SLACK)
        return mask

    def _fill(self, transaction: Transaction, measure: _Measure) -> None:
        """The fullest node gives a pod each time."""
        begun, givers, fruitless = (
            self._lacking(measure, measure.start),
            self._gauge.judged.copy(),
            0,
        )
        while fruitless < _FRUITLESS and (begun & self._lacking(measure, measure.end)).any():
            surplus = np.where(givers, measure.surplus(), 0)
            if surplus[node := int(surplus.argmax())] <= _SLACK:
                return
            givers[node] = self._give(transaction, measure, node, begun)
            fruitless = 0 if givers[node] else fruitless + 1

    def _give(self, transaction: Transaction, measure: _Measure, node: int, begun: Mask) -> bool:
        context, strategy, nodes = self._context, self._strategy, self._context.sim.nodes
        most = strategy.most_per_node(context)
        if most is not None and context.evicted[nodes.names[node]] >= most:
            return False
        why = f"{nodes.names[node]} has more than its share of {measure.what}, and another far less"
        pods = context.candidates(context.sim.residents(node))
        # The largest first, but last of all those that would leave this node far below the mean.
        spare, sizes = (
            measure.surplus()[node] + measure.start[node],
            {p: measure.size(p)[node] for p in pods},
        )
        pods.sort(key=lambda pod: (sizes[pod] > spare, -sizes[pod]))
        wanting = self._lacking(measure, measure.end)
        for pod in transaction.in_order(pods):
            takers = begun & self._takers(measure, pod, node)
            if not (takers & wanting).any() or transaction.objection(pod):
                continue
            goal = Fills(
                miss="that node is not far below the mean, or would pass it",
                bounds=bounds_of(measure.bounds, int((takers & wanting).argmax())),
                avoid=NodeSet(nodes, ~takers),
                targets=bounds_of(strategy.bounds(context), node),
            )
            start = transaction.savepoint()
            if not isinstance(verdict := transaction.move(pod, why, goal), Objection):
                return True
            transaction.roll_back(start)
            self._refusals.append((pod, why, verdict))
        return False

    def _takers(self, measure: _Measure, pod: Pod, home: int) -> Mask:
        """The nodes that stay under their mean with the pod, unless that only moves the lack."""
        surplus, size, context = measure.surplus(), measure.size(pod), self._context
        after, left = surplus + size, surplus[home] - size[home]
        mask: Mask = (after <= _SLACK) & (size > 0)
        if left < -measure.start[home]:
            mask &= after <= left + _SLACK
        room = self._gauge.room_for(context.sim.pods.slot[pod], measure.bounds)
        return mask & room & ~self._strategy.barred(context, pod)
