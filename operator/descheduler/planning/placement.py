"""Predicts where a pod's replacement will land, and judges whether that is worth an eviction."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from descheduler.cluster.pods import Demand, Pod, Shape
from descheduler.cluster.snapshot import Snapshot
from descheduler.planning import misses
from descheduler.planning.budgets import replaces_first
from descheduler.planning.settings import Settings
from descheduler.planning.terms import Terms
from descheduler.plugins.reasons import Objection, Reason
from descheduler.scheduling.arrays import NOWHERE, Mask
from descheduler.scheduling.filters import Fit
from descheduler.scheduling.profiles import (
    DEFAULT_SCHEDULER,
    EVERY_CHECK,
    KNOWN_SCHEDULERS,
    Check,
    SchedulerProfile,
    Scoring,
)
from descheduler.scheduling.scheduler import Scheduler

_REPLACE_AT_ONCE = ("ReplicaSet", "ReplicationController")
_REPLACE_WHEN_GONE = ("StatefulSet", "DaemonSet")
_ONE_NODE_MODES = {"ReadWriteOnce", "ReadWriteOncePod"}


@dataclass(frozen=True)
class Landing:
    node: int
    demand: Demand
    winners: Mask
    acceptable: Mask
    assumed: bool = False  # it holds only because checks are switched off


class Landings:
    def __init__(self, scheduler: Scheduler, settings: Settings) -> None:
        self._scheduler, self._sim, self._settings = scheduler, scheduler.sim, settings
        self._filters = scheduler.filters
        # Terminating pods that may be gone by the time that a replacement is scheduled.
        self.fading: list[int] = []

    def presumption(self, pod: Pod, presumed: Scoring | None) -> Scoring | None:
        """A strategy's presumption holds only for the default scheduler, left undescribed."""
        name, settings = pod.shape.spec.scheduler, self._settings
        # Steering is for those whose scheduler is not the one that the strategy was made for.
        applies = name == DEFAULT_SCHEDULER and not (
            name in settings.schedulers or settings.steering
        )
        return presumed if applies else None

    def _profile(self, pod: Pod, presumed: Scoring | None = None) -> SchedulerProfile | None:
        if scoring := self.presumption(pod, presumed):
            return SchedulerProfile(scoring)
        name = pod.shape.spec.scheduler
        return self._settings.schedulers.get(name) or KNOWN_SCHEDULERS.get(name)

    def reserve(self, pods: Iterable[Pod]) -> dict[Pod, str]:
        """Places Pending pods, in the scheduler's order, and says where those that fit went."""
        sim, placed, hopeless = self._sim, {}, set[Shape]()
        for pod in sorted(pods, key=lambda p: (-(p.shape.spec.priority or 0), p.created, p.key)):
            node = sim.nodes.index.get(pod.state.nominated_node, NOWHERE)
            demand, profile = pod.shape.spec.demand, self._profile(pod)
            if node == NOWHERE and pod.shape not in hopeless:
                if (feasible := self._filters.fit(pod, demand).feasible()).any():
                    profile = profile or SchedulerProfile()
                    node = self._scheduler.choose(pod, demand, feasible, profile).best
                else:
                    hopeless.add(pod.shape)
            if node != NOWHERE:
                # One that the scheduler has turned down may never come. It keeps its room, but
                # adds no load that would drive other pods away.
                turned_down = any(c.reason == "Unschedulable" for c in pod.state.conditions)
                sim.place(sim.pods.slot[pod], node, demand, live=not turned_down)
                placed[pod] = sim.nodes.names[node]
        return placed

    def describe(self, pod: Pod) -> str:
        """How the nodes would take the pod's replacement, as the scheduler would put it."""
        with self._sim.trial():
            self._sim.terminate(self._sim.pods.slot[pod])
            return misses.tally(
                self._fit(pod, self._sim.replacement_demand(pod), self._timings(pod)[0])
            )

    def judge(self, pod: Pod, terms: Terms) -> Landing | Objection:
        """The pod must already be terminating in the simulation."""
        if objection := self._beyond_model(pod, terms):
            return objection
        demand, home = self._sim.replacement_demand(pod), self._sim.nodes.index[pod.node]
        acceptable = terms.destinations
        if terms.goal:
            acceptable = (
                acceptable & terms.goal.nodes(pod) if terms.goal.nodes else acceptable.copy()
            )
            acceptable[home] = False
        found: list[Landing] = []
        for gone in ([], self.fading) if self.fading else ([],):
            for lingers in self._timings(pod):
                with self._sim.trial():
                    for slot in gone:
                        self._sim.remove(slot)
                    verdict = self._predict(pod, demand, terms, acceptable, lingers)
                if isinstance(verdict, Objection):
                    return verdict
                found.append(verdict)
        winners = np.logical_or.reduce([landing.winners for landing in found])
        return Landing(found[0].node, demand, winners, acceptable, any(f.assumed for f in found))

    def _beyond_model(self, pod: Pod, terms: Terms) -> Objection | None:
        spec = pod.shape.spec
        if (tied := tie(self._sim.snapshot, pod)) and (terms.goal or terms.elsewhere):
            remedy = "" if terms.goal else misses.OWN_NODE_REMEDY
            return Objection(Reason.WOULD_RETURN, f"{tied}, so it can only return there", remedy)
        if terms.checks and not tied and self._profile(pod) is None:
            detail = f"how its scheduler, {spec.scheduler}, places pods is unknown"
            return Objection(Reason.CANNOT_JUDGE, detail, "describe it under spec.scheduler")
        if spec.resource_claims and Check.RESOURCE_CLAIMS in terms.checks:
            detail = "which nodes have devices for its ResourceClaims is unknown"
            return Objection(Reason.CANNOT_JUDGE, detail, "set nodeFit: {resourceClaims: false}")
        if self._overlaps(pod) and (clash := self._cannot_overlap(pod)):
            detail = f"it cannot run beside its replacement: {clash}"
            return Objection(Reason.CANNOT_OVERLAP, detail, "turn off disruption.replaceFirst")
        return None

    def _overlaps(self, pod: Pod) -> bool:
        return replaces_first(self._sim.snapshot, self._settings, pod)

    def _cannot_overlap(self, pod: Pod) -> str:
        snapshot = self._sim.snapshot
        if snapshot.owners[snapshot.lineage(pod.shape)[1].uid].recreate:
            return "its Deployment has the Recreate strategy"
        for claim in self._filters.volumes.claims(pod):
            if claim and not _ONE_NODE_MODES.isdisjoint(claim.access_modes):
                return f"its claim {claim.name} is ReadWriteOnce"
        shareable = all(disk.shareable for disk in pod.shape.spec.disks)
        return "" if shareable else "it has a disk that only one pod can mount"

    def _timings(self, pod: Pod) -> tuple[bool, ...]:
        """Whether the old pod still holds its node as the new one is placed. Both, if unsure."""
        kind, grace = (
            pod.shape.owners[0].kind if pod.shape.owners else "",
            self._settings.grace_seconds,
        )
        if self._overlaps(pod):
            return (True,)
        if (
            kind in _REPLACE_WHEN_GONE
            or (pod.shape.spec.grace_seconds if grace is None else grace) == 0
        ):
            return (False,)
        return (True,) if kind in _REPLACE_AT_ONCE else (True, False)

    def _fit(self, pod: Pod, demand: Demand, lingers: bool) -> Fit:
        slot = self._sim.pods.slot[pod]
        if lingers:
            fit = self._filters.fit(pod, demand)
            if self._overlaps(pod) or fit.feasible().any():
                return fit
        # A replacement that fits nowhere waits, and is tried again once the old pod is gone.
        self._sim.remove(slot)
        return self._filters.fit(pod, demand)

    def _predict(
        self, pod: Pod, demand: Demand, terms: Terms, acceptable: Mask, lingers: bool
    ) -> Landing | Objection:
        spreading = self._filters.spreading
        spreading.detached = self._sim.pods.slot[pod] if self._overlaps(pod) else None
        try:
            fit = self._fit(pod, demand, lingers)
            feasible = fit.feasible()
            if tie(self._sim.snapshot, pod):
                feasible &= self._sim.nodes.mask([self._sim.nodes.index[pod.node]])
            verdict = self._assess(pod, demand, terms, acceptable, feasible, fit)
            if isinstance(verdict, Landing) or terms.checks == EVERY_CHECK:
                return verdict
            return self._assume(pod, demand, terms, acceptable, fit) or verdict
        finally:
            spreading.detached = None

    def _assume(
        self, pod: Pod, demand: Demand, terms: Terms, acceptable: Mask, fit: Fit
    ) -> Landing | None:
        """The landing if every check that is switched off passes, on the other nodes."""
        home, feasible = self._sim.nodes.index[pod.node], fit.feasible()
        relaxed = fit.feasible(terms.checks)
        if terms.goal:
            relaxed[home] = feasible[home]
        if not feasible.any():
            # It will be Pending, which is how an autoscaler is asked for the room that it needs.
            relaxed &= acceptable
            if not relaxed.any() and not terms.checks and not (terms.goal and terms.goal.nodes):
                return Landing(NOWHERE, demand, relaxed, acceptable, assumed=True)
        verdict = self._assess(pod, demand, terms, acceptable, relaxed, fit)
        if isinstance(verdict, Objection):
            return None
        return Landing(verdict.node, demand, verdict.winners, acceptable, assumed=True)

    def _assess(
        self, pod: Pod, demand: Demand, terms: Terms, acceptable: Mask, feasible: Mask, fit: Fit
    ) -> Landing | Objection:
        home = self._sim.nodes.index[pod.node]
        others = np.count_nonzero(feasible & terms.destinations)
        if terms.goal or terms.elsewhere:
            others -= bool(feasible[home] and terms.destinations[home])
        if not others:
            return misses.no_room(fit, home, terms)
        profile = self._profile(pod, terms.presumed) or SchedulerProfile()
        choice = self._scheduler.choose(pod, demand, feasible, profile)
        wrong = choice.winners & ~acceptable
        if terms.goal and wrong.any():
            # Only the scheduler's sampling is ever gambled on, and only where the policy says so.
            risk, allowed = choice.sampling_risk(wrong), self._settings.sampling_risk
            if risk is None or not allowed or risk > allowed:
                return misses.in_vain(self._sim.nodes, home, choice, wrong, terms, risk)
        return Landing(choice.best, demand, choice.winners, acceptable)


def tie(snapshot: Snapshot, pod: Pod) -> str:
    """What binds the pod's replacement to the same node, if anything does."""
    for ref in pod.shape.owners[:1]:
        if ref.kind in ("DaemonSet", "Node"):
            return f"its {ref.kind} ties it to {pod.node}"
        if (owner := snapshot.owners.get(ref.uid)) and owner.pinned:
            return f"its template names the node {pod.node}"
    return ""
