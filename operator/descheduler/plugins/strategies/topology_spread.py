"""Restores topology spread constraints."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from pydantic import Field

from descheduler.cluster.pods import Pod, Shape
from descheduler.plugins.args import NODE_FIT_FORMS, FitSetting, NodeFit, ScopedArgs
from descheduler.plugins.context import Context
from descheduler.plugins.contract import Strategy
from descheduler.plugins.proposal import Goal, Proposal, Proposals, Take
from descheduler.scheduling.arrays import NOWHERE, Ints, Mask
from descheduler.scheduling.spread import Census, constraints_of
from descheduler.text import plural


class TopologySpreadArgs(ScopedArgs):
    constraints: list[Literal["DoNotSchedule", "ScheduleAnyway"]] = Field(
        [], description="The kinds of constraint to restore. Empty means DoNotSchedule."
    )
    topology_balance_node_fit: NodeFit = Field(
        default_factory=FitSetting,
        description=f"What a node in an emptier domain is checked for. {NODE_FIT_FORMS}",
    )

    @property
    def hardness(self) -> frozenset[bool]:
        """The values of `Spread.hard` to restore."""
        return frozenset(kind == "DoNotSchedule" for kind in self.constraints or ["DoNotSchedule"])


@dataclass(frozen=True, kw_only=True)
class LessSkew(Goal):
    """One of the pod's constraints is less skewed, and none is more so."""

    hardness: frozenset[bool]  # the values of `Spread.hard` that count
    miss: str = "that does not lessen the skew"

    def is_unmet(self, context: Context, pod: Pod) -> bool:
        return bool(_Balance(context, pod.shape, self.hardness).broken())

    def destinations(self, context: Context, pod: Pod) -> Mask:
        mends, harmless = _Balance(context, pod.shape, self.hardness).effects(pod)
        return mends & harmless

    def harmless(self, context: Context, pod: Pod) -> Mask:
        return _Balance(context, pod.shape, self.hardness).effects(pod)[1]


class RemovePodsViolatingTopologySpreadConstraint(Strategy[TopologySpreadArgs]):
    """Moves pods between domains until their topology spread constraints hold."""

    Args = TopologySpreadArgs
    phase = "balance"
    checks_setting = "topologyBalanceNodeFit"

    def propose(self, context: Context) -> Proposals:
        context.idle = "every topology spread constraint holds"
        groups = defaultdict(list)
        for shape in context.sim.pods.having("spread"):
            spec = shape.spec
            key = shape.namespace, constraints_of(shape), spec.node_rules, spec.tolerations
            groups[key].append(shape)
        skewed = []
        for shapes in groups.values():
            balance = _Balance(context, shapes[0], self.args.hardness)
            if balance.broken() and (pods := context.candidates(context.sim.pods.slots(shapes))):
                skewed.append((pods, balance))
        for pods, balance in sorted(skewed, key=lambda found: found[0][0].key):
            yield from self._even_out(context, balance, pods)
        if left := sum(bool(balance.broken()) for _, balance in skewed):
            context.shortfall = (
                f"{left} of {plural(len(skewed), 'skewed workload')} cannot be evened out"
            )
            context.unmet = left

    def would_undo(self, context: Context, pod: Pod, landings: Ints) -> bool:
        if not pod.shape.spec.spread or not context.covers(pod.shape):
            return False
        return not _Balance(context, pod.shape, self.args.hardness).effects(pod)[1][landings].all()

    def _even_out(self, context: Context, balance: "_Balance", pods: list[Pod]) -> Proposals:
        checks = self.args.topology_balance_node_fit.checks
        slots = np.array([context.sim.pods.slot[pod] for pod in pods])
        while (broken := balance.broken()) and len(tier := balance.most_in_excess(slots, broken)):
            required = any(census.constraint.hard for census, _ in broken)
            goal = LessSkew(hardness=self.args.hardness, required=required)
            offered = context.sim.pods.at(slots[tier])
            why = partial(balance.why, broken)
            accepted = yield Proposal(offered, why, goal, Take.ONE, checks=checks)
            slots = slots[context.available[slots]] if accepted else np.delete(slots, tier)


Broken = list[tuple[Census, Ints]]  # each with its counts


class _Balance:
    """All the constraints of one kind of pod, which have to be solved together."""

    def __init__(self, context: Context, shape: Shape, hardness: frozenset[bool]) -> None:
        spreading, kinds = context.scheduler.filters.spreading, sorted(hardness, reverse=True)
        self._context = context
        self._censuses = [census for hard in kinds for census in spreading.censuses(shape, hard)]

    def broken(self) -> Broken:
        numerous = (c for c in self._censuses if len(c.slots) > c.constraint.max_skew)
        counted = ((census, census.counts(self._context.sim.live_at)) for census in numerous)
        return [(c, counts) for c, counts in counted if _skew(c, counts) > c.constraint.max_skew]

    def most_in_excess(self, slots: Ints, broken: Broken) -> Ints:
        """Where in `slots` the pods are whose going helps most. They come from the fullest domains,
        and best of all from those that are too full for several constraints at once.
        """
        homes = self._context.sim.pods.home[slots]
        helps, fullness = np.zeros(len(slots), np.int64), np.zeros(len(slots))
        for census, counts in broken:
            above = counts[census.topology.counted_in[homes]] - census.minimum(counts)
            helps += above > census.constraint.max_skew
            fullness += above / above.max(initial=1)
        rank = np.where(helps > 0, helps * len(broken) + fullness, 0)
        return np.flatnonzero((rank > 0) & (rank == rank.max(initial=0)))

    def effects(self, pod: Pod) -> tuple[Mask, Mask]:
        """The landings that mend some broken constraint, and those that harm none."""
        sim, home = self._context.sim, self._context.home(pod)
        mends, harmless = ~sim.nodes.every, sim.nodes.every.copy()
        for census in self._censuses:
            domain_of, limit = census.topology.counted_in, census.constraint.max_skew
            if domain_of[home] == NOWHERE or not census.constraint.selector.matches(
                pod.shape.labels
            ):
                continue
            counts = census.counts(sim.live_at)
            there, left = counts[domain_of[:-1]], counts[domain_of[home]]
            counted, least = domain_of[:-1] != NOWHERE, census.minimum(counts)
            within = np.maximum(there + 1, counts.max()) - least <= limit
            harmless &= counted & ((there <= left) | within)
            counts[domain_of[home]] += 1
            if _skew(census, counts) > limit:
                mends |= counted & (there < left)
        return mends, harmless

    def why(self, broken: Broken, pod: Pod) -> str:
        home = self._context.home(pod)
        here = [(c, counts[c.topology.counted_in[home]], c.minimum(counts)) for c, counts in broken]
        census, count, least = max(here, key=lambda h: h[1] - h[2] - h[0].constraint.max_skew)
        key, limit = census.constraint.topology_key, census.constraint.max_skew
        value = self._context.snapshot.nodes[pod.node].labels[key]
        return f"{key}={value} has {count} of its pods and the emptiest {least}; maxSkew is {limit}"


def _skew(census: Census, counts: Ints) -> int:
    return int(counts.max()) - census.minimum(counts)
