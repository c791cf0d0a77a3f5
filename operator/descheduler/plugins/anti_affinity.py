"""Restores required pod anti-affinity."""

from collections import Counter
from functools import partial

import numpy as np

from descheduler.cluster.pods import Pod
from descheduler.plugins.args import ScopedArgs
from descheduler.plugins.context import Context
from descheduler.plugins.contract import Strategy
from descheduler.plugins.proposal import Goal, Proposal, Proposals, Take
from descheduler.scheduling.affinity import HeldTerm
from descheduler.scheduling.arrays import NONE, NOWHERE, Ints


class RemovePodsViolatingInterPodAntiAffinity(Strategy[ScopedArgs]):
    """Moves pods that run beside a pod which required anti-affinity forbids."""

    Args = ScopedArgs
    phase = "deschedule"

    def propose(self, context: Context) -> Proposals:
        context.idle = "no pod runs beside one that its anti-affinity forbids"
        for held in context.scheduler.filters.affinities.anti_terms:
            rule = _Rule(context, held)
            for domain in rule.broken_domains():
                yield from rule.restore(domain)


class _Rule:
    """One term: those who hold it must not share a domain with those whom it selects."""

    def __init__(self, context: Context, held: HeldTerm) -> None:
        self._context, self._key = context, held.term.topology_key
        self._domains = context.sim.nodes.domains(self._key).of
        self._holders = held.holders
        self._targets = context.sim.pods.matching(held.namespaces, held.term.selector)

    def _places(self, slots: Ints) -> Ints:
        return self._domains[self._context.sim.live_at[slots]]

    def broken_domains(self) -> list[int]:
        # A pod that its own term selects is no conflict, so each pod counts once.
        holders = dict(
            zip(self._holders.tolist(), self._places(self._holders).tolist(), strict=True)
        )
        targets = dict(
            zip(self._targets.tolist(), self._places(self._targets).tolist(), strict=True)
        )
        crowd = Counter((holders | targets).values())
        shared = set(holders.values()) & set(targets.values())
        return sorted(domain for domain in shared if domain != NOWHERE and crowd[domain] > 1)

    def _conflict(self, domain: int) -> tuple[Ints, Ints]:
        """The holders in a domain that have someone to object to, and the pods they object to."""
        holders = self._holders[self._places(self._holders) == domain]
        targets = self._targets[self._places(self._targets) == domain]
        if len(targets) == 1:
            holders = holders[holders != targets[0]]
        if len(holders) == 1:
            targets = targets[targets != holders[0]]
        return (holders, targets) if len(holders) and len(targets) else (NONE, NONE)

    def restore(self, domain: int) -> Proposals:
        context, goal = self._context, Goal(required=True)
        while True:
            holders, targets = self._conflict(domain)
            # A holder that the term also selects causes conflicts too, so its going helps most.
            selected = set(context.sim.pods.at(targets))
            pods = sorted(context.candidates(holders), key=lambda pod: pod not in selected)
            if not (yield Proposal(pods, partial(self._why, targets), goal, Take.ONE)):
                break
        # The rule binds both sides, so where its holder is protected the others make way.
        stuck = [pod for pod in context.sim.pods.at(holders) if not context.may_evict(pod)]
        others = np.setdiff1d(targets, holders)
        if stuck and len(others) == len(targets) and context.available[others].any():
            pods = context.sim.pods.at(others)
            why = f"the anti-affinity of {stuck[0]}, which must stay, forbids it this {self._key}"
            if any(context.covers(pod.shape) for pod in pods):
                yield Proposal(pods, why, goal, Take.ALL)

    def _why(self, targets: Ints, pod: Pod) -> str:
        other = next(p for p in self._context.sim.pods.at(targets[:2]) if p is not pod)
        return f"its anti-affinity forbids it to share a {self._key} with {other}"
