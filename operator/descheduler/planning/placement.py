"""Works out where a pod's replacement will land, and whether that is worth an eviction."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from descheduler.cluster.owners import Replaces, controller_kind
from descheduler.cluster.pods import Pod
from descheduler.cluster.snapshot import Snapshot
from descheduler.planning import misses, overlap
from descheduler.planning.prediction import Case, Prediction
from descheduler.planning.preferences import keeping_preferences
from descheduler.planning.settings import Settings
from descheduler.planning.terms import Terms
from descheduler.plugins.context import Context
from descheduler.plugins.reasons import Objection, Reason
from descheduler.plugins.transaction import Landing
from descheduler.scheduling.arrays import Mask
from descheduler.scheduling.filters import Fit
from descheduler.scheduling.profiles import (
    DEFAULT_SCHEDULER,
    EVERY_CHECK,
    Check,
    SchedulerProfile,
    Scoring,
)
from descheduler.scheduling.scheduler import Scheduler

_GANG_LABELS = frozenset(
    {"scheduling.x-k8s.io/pod-group", "pod-group.scheduling.sigs.k8s.io/name"}
    | {"kueue.x-k8s.io/pod-group-name"}
)
_BUT_ROOM = EVERY_CHECK - {Check.RESOURCES}


class Placement:
    def __init__(self, scheduler: Scheduler, settings: Settings) -> None:
        self._scheduler, self._sim, self._settings = scheduler, scheduler.sim, settings
        self._filters = scheduler.filters
        self._prediction = Prediction(scheduler, settings.sampling_risk)
        # Terminating pods that may be gone by the time that a replacement is scheduled.
        self.fading: list[int] = []

    def presumption(self, pod: Pod, presumed: Scoring | None) -> Scoring | None:
        """A strategy's presumption holds only for the default scheduler, left undescribed."""
        name, settings = pod.shape.spec.scheduler, self._settings
        # Those two are for people whose scheduler is not the one that the strategy was made for.
        helped = settings.steering or settings.directing
        applies = name == DEFAULT_SCHEDULER and not (name in settings.schedulers or helped)
        return presumed if applies else None

    def describe(self, pod: Pod) -> str:
        """How the nodes would take the pod's replacement, as the scheduler would put it."""
        sim = self._sim
        with sim.trial():
            sim.terminate(sim.pods.slot[pod])
            fit = self._filters.fit(pod, sim.replacement_demand(pod))
            if not (self._lingers(pod)[0] and fit.feasible().any()):
                sim.remove(sim.pods.slot[pod])
                fit = self._filters.fit(pod, sim.replacement_demand(pod))
            return misses.tally(fit)

    def likeness(self, pod: Pod) -> Hashable:
        """Equal for pods that fit the same nodes. Labels and owners matter only to some pods."""
        spec, snapshot = pod.shape.spec, self._sim.snapshot
        particular = (
            spec.spread
            or spec.affinity
            or spec.claims
            or tie(snapshot, pod)
            or self._settings.replace_first
            or self._sim.replacement_demand(pod) is not spec.demand
            or not self._filters.affinities.unopposed(pod.shape).all()
        )
        return pod.shape if particular else spec

    def directable(self, pod: Pod, terms: Terms) -> Mask:
        """The other nodes that its replacement could be directed to, if they had room."""
        sim = self._sim
        if self._beyond_model(pod, terms):
            return ~sim.nodes.every
        with sim.trial():
            sim.terminate(sim.pods.slot[pod])
            if not self._lingers(pod)[0]:
                sim.remove(sim.pods.slot[pod])
            fit = self._filters.fit(pod, sim.replacement_demand(pod))
            feasible = fit.feasible(_BUT_ROOM)
            mask = feasible & terms.destinations & self._preferred(pod, fit)
        mask[sim.nodes.index[pod.node]] = False
        return mask

    def judge(self, context: Context, pod: Pod, terms: Terms) -> Landing | Objection:
        """The pod must already be terminating in the simulation."""
        snapshot, settings = self._sim.snapshot, self._settings
        if objection := self._beyond_model(pod, terms):
            return objection
        overlaps = overlap.replaces_first(snapshot, settings, pod)
        if overlaps and (clash := overlap.clash(snapshot, pod)):
            detail = f"it cannot run beside its replacement: {clash}"
            remedy = "set disruption.replaceFirst: WherePossible"
            return Objection(Reason.CANNOT_OVERLAP, detail, remedy)
        case = self._case(context, pod, terms, overlaps)
        verdict = self._place(case)
        if overlaps and settings.plain_fallback and isinstance(verdict, Objection):
            return self._place(replace(case, overlaps=False))
        return verdict

    def _case(self, context: Context, pod: Pod, terms: Terms, overlaps: bool) -> Case:
        sim = self._sim
        home, acceptable = sim.nodes.index[pod.node], terms.destinations
        serving = terms.goal.destinations(context, pod) if terms.goal else None
        if terms.goal:
            acceptable = acceptable.copy() if serving is None else acceptable & serving
            acceptable[home] = False
        if terms.to is not None and not self._settings.directing:
            acceptable = acceptable & sim.nodes.mask([terms.to])
        scoring = self.presumption(pod, terms.presumed)
        profile = SchedulerProfile(scoring) if scoring else self._settings.scheduler_of(pod)
        return Case(
            context,
            pod,
            terms,
            home,
            sim.replacement_demand(pod),
            acceptable,
            profile or SchedulerProfile(),
            any_node=serving is None,
            tied=bool(tie(sim.snapshot, pod)),
            overlaps=overlaps,
        )

    def _beyond_model(self, pod: Pod, terms: Terms) -> Objection | None:
        spec = pod.shape.spec
        if (tied := tie(self._sim.snapshot, pod)) and (terms.goal or terms.elsewhere):
            remedy = "" if terms.goal else misses.OWN_NODE_REMEDY
            return Objection(Reason.WOULD_RETURN, f"{tied}, so it can only return there", remedy)
        if terms.checks and not tied and self._settings.scheduler_of(pod) is None:
            detail = f"how its scheduler, {spec.scheduler}, places pods is unknown"
            return Objection(Reason.CANNOT_JUDGE, detail, "describe it under spec.scheduler")
        if terms.checks and (spec.gang or not _GANG_LABELS.isdisjoint(pod.shape.labels)):
            return Objection(Reason.CANNOT_JUDGE, "it is scheduled only together with its gang")
        if (spec.resource_claims or pod.state.device_claim) and (
            Check.RESOURCE_CLAIMS in terms.checks
        ):
            detail = "which nodes have devices for its ResourceClaims is unknown"
            remedy = f"set {terms.checks_setting}: {{resourceClaims: false}}"
            return Objection(Reason.CANNOT_JUDGE, detail, remedy)
        return None

    def _place(self, case: Case) -> Landing | Objection:
        """Directs where a node is named, or where prediction alone would refuse or gamble."""
        directing = self._settings.directing and case.terms.goal is not None
        if directing and case.terms.to is not None:
            return self._direct(case, case.terms.to)
        verdict = self._predict(case)
        sure = isinstance(verdict, Landing) and verdict.certainty == 1
        if sure or not case.terms.goal or (isinstance(verdict, Landing) and not directing):
            return verdict
        if isinstance(verdict, Objection) and verdict.reason is Reason.NO_ROOM:
            return verdict
        targets, _ = self._targets(case)
        if not targets.any():
            return verdict
        if directing:
            best = self._scheduler.choose(case.pod, case.demand, targets, case.profile).best
            return self._directed(case, best)
        assert isinstance(verdict, Objection)
        remedy = ", or ".join(filter(None, [misses.DIRECTING_REMEDY, verdict.remedy]))
        return replace(verdict, remedy=remedy)

    def _predict(self, case: Case) -> Landing | Objection:
        """The landing must do however the old pod and other terminating ones are timed."""
        found: list[Landing] = []
        for gone in ([], self.fading) if self.fading else ([],):
            for lingers in self._lingers(case.pod, case.overlaps):
                with self._moment(case, lingers, gone):
                    verdict = self._prediction.judge(case, self._fit(case, lingers))
                if isinstance(verdict, Objection):
                    return verdict
                found.append(verdict)
        if len(found) == 1:
            return found[0]
        return replace(
            found[0],
            winners=np.logical_or.reduce([landing.winners for landing in found]),
            certainty=min(landing.certainty for landing in found),
            assumed=any(landing.assumed for landing in found),
        )

    def _fit(self, case: Case, lingers: bool) -> Fit:
        fit = self._filters.fit(case.pod, case.demand)
        if case.overlaps or not lingers or fit.feasible().any():
            return fit
        # A replacement that fits nowhere waits, and is tried again once the old pod is gone.
        self._sim.remove(self._sim.pods.slot[case.pod])
        return self._filters.fit(case.pod, case.demand)

    def _direct(self, case: Case, node: int) -> Landing | Objection:
        targets, fit = self._targets(case)
        if targets[node]:
            return self._directed(case, node)
        serves = bool(case.acceptable[node])
        return misses.not_directable(self._sim.nodes, fit, node, case.terms, serves)

    def _directed(self, case: Case, node: int) -> Landing:
        only = self._sim.nodes.mask([node])
        return Landing(
            node, case.demand, only, case.acceptable, directed=True, overlaps=case.overlaps
        )

    def _targets(self, case: Case) -> tuple[Mask, Fit]:
        """A nominated node is tried once, so the pod must fit there while the old one lingers."""
        fits = []
        for lingers in self._lingers(case.pod, case.overlaps):
            with self._moment(case, lingers):
                fits.append(self._filters.fit(case.pod, case.demand))
        targets = case.acceptable.copy()
        for fit in fits:
            targets &= fit.feasible()
        if targets.any():
            targets &= self._preferred(case.pod, fits[0])
        return targets, fits[0]

    def _preferred(self, pod: Pod, fit: Fit) -> Mask:
        """A pod is not sent to a lesser node merely because the ones that it prefers are full."""
        with self._sim.trial():
            self._sim.remove(self._sim.pods.slot[pod])
            feasible = fit.feasible()
            home = self._sim.nodes.index[pod.node]
            feasible[home] = fit.feasible(_BUT_ROOM - {Check.POD_AFFINITY, Check.PORTS})[home]
            return keeping_preferences(self._scheduler, pod, feasible)

    @contextmanager
    def _moment(self, case: Case, lingers: bool, gone: list[int] | None = None) -> Iterator[None]:
        """The simulation as it may be when the replacement is scheduled."""
        sim, spreading = self._sim, self._filters.spreading
        slot = sim.pods.slot[case.pod]
        with sim.trial():
            for each in (*(gone or ()), *(() if lingers else (slot,))):
                sim.remove(each)
            spreading.detached = slot if case.overlaps else None
            try:
                yield
            finally:
                spreading.detached = None

    def _lingers(self, pod: Pod, overlaps: bool = False) -> tuple[bool, ...]:
        """Whether the old pod still holds its node as the new one is placed. Both, if unsure."""
        replaces, grace = controller_kind(pod.shape).replaces, self._settings.grace_seconds
        if overlaps:
            return (True,)
        instant = (pod.shape.spec.grace_seconds if grace is None else grace) == 0
        if instant or replaces is Replaces.WHEN_GONE:
            return (False,)
        return (True,) if replaces is Replaces.AT_ONCE else (True, False)


def tie(snapshot: Snapshot, pod: Pod) -> str:
    """What binds the pod's replacement to the same node, if anything does."""
    if controller_kind(pod.shape).same_node:
        return f"its {pod.shape.owners[0].kind} ties it to {pod.node}"
    owner = snapshot.owners.get(pod.shape.owners[0].uid) if pod.shape.owners else None
    return f"its template names the node {pod.node}" if owner and owner.pinned else ""
