"""Judges a planned move again, on the cluster as it is just before the eviction."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from descheduler.cluster.pods import TEMPLATE_HASH, Pod
from descheduler.cluster.snapshot import Snapshot
from descheduler.cluster.workloads import Workloads
from descheduler.planning import pending
from descheduler.planning.admission import Admission, migrating_pods
from descheduler.planning.budgets import Budgets
from descheduler.planning.judge import Basis, Judge
from descheduler.planning.mirror import Mirror, Outgrown
from descheduler.planning.placement import Placement
from descheduler.planning.plan import Intent, Measurements, Move, Progress
from descheduler.planning.settings import Settings
from descheduler.plugins.context import Context
from descheduler.plugins.reasons import Objection, Reason
from descheduler.plugins.transaction import Landing
from descheduler.scheduling.arrays import NOWHERE


class Rechecker:
    """It runs no strategy. Keep one for a run, and call it from one thread at a time."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._steps = settings, settings.steps
        self._mirror: Mirror | None = None
        self._workloads = Workloads(Snapshot(0))

    def check(
        self, move: Move, snapshot: Snapshot, progress: Progress, usage: Measurements | None = None
    ) -> Move | Objection:
        """The move with its landing as of now. Those in flight count against every budget."""
        pod = snapshot.pods.get(move.pod.key)
        if pod is None or pod.uid != move.pod.uid or pod.state.terminating:
            return Objection(Reason.NO_GAIN, "it is already gone")
        mirror = self._follow(snapshot, progress, usage or {}, pod)
        basis, context = self._open(move, mirror, progress)
        if objection := basis.admission.objection(context, pod) or _changed(move, pod):
            return objection
        if move.intent == Intent.CLEANUP:
            return replace(move, pod=pod)
        with mirror.sim.trial():
            self._reserve(mirror, progress)
            if pod.node not in snapshot.nodes or (
                move.goal and not move.goal.is_unmet(context, pod)
            ):
                return Objection(Reason.NO_GAIN, f"{move.step.strategy} no longer selects it")
            mirror.sim.terminate(mirror.sim.pods.slot[pod])
            return self._land(replace(move, pod=pod), basis, context)

    def protection(self, move: Move, snapshot: Snapshot) -> Objection | None:
        """What has come to protect a pod that was taken from its owner to be replaced first."""
        pod = snapshot.pods.get(move.pod.key)
        if pod is None or pod.uid != move.pod.uid:
            return None
        ours = move.pod.shape
        hashes = {key: value for key, value in ours.labels.items() if key == TEMPLATE_HASH}
        shape = structs.replace(
            pod.shape, owners=ours.owners, labels={**pod.shape.labels, **hashes}
        )
        _, context = self._open(move, self._follow(snapshot, Progress(), {}), Progress())
        objection = context.objection(structs.replace(pod, shape=shape))
        # Its replacement exists, so whether another could be made no longer matters.
        return objection if objection and objection.reason is not Reason.NOT_REPLACEABLE else None

    def choose_again(
        self, move: Move, snapshot: Snapshot, progress: Progress, usage: Measurements | None = None
    ) -> str:
        """A node for the gated replacement of an evicted pod, or "" if none serves the goal."""
        others = [each for each in progress.unplaced if each.pod.uid != move.pod.uid]
        progress = replace(progress, unplaced=others)
        pod = snapshot.pods.get(move.pod.key)
        if pod is None or pod.uid != move.pod.uid:
            pod = structs.replace(move.pod, name=f"{move.pod.name}/old")
            snapshot, gone = snapshot.with_pods([pod]), True
        else:
            gone = False
        if pod.node not in snapshot.nodes:
            return ""
        mirror = self._follow(snapshot, progress, usage or {}, pod)
        basis, context = self._open(move, mirror, progress, budgeted=False)
        with mirror.sim.trial():
            (mirror.sim.remove if gone else mirror.sim.terminate)(mirror.sim.pods.slot[pod])
            self._reserve(mirror, progress)
            verdict = self._land(replace(move, pod=pod), basis, context)
        return verdict.landing if isinstance(verdict, Move) else ""

    def _follow(
        self, snapshot: Snapshot, progress: Progress, usage: Measurements, pod: Pod | None = None
    ) -> Mirror:
        self._workloads.advance(snapshot)
        expected = [move.pod.shape for move in progress.unplaced]
        if mirror := self._mirror:
            try:
                mirror.advance(snapshot, usage)
                mirror.require(pod, expected)
                return mirror
            except Outgrown:
                pass
        self._mirror = Mirror(snapshot, usage, expected)
        return self._mirror

    def _open(
        self, move: Move, mirror: Mirror, progress: Progress, budgeted: bool = True
    ) -> tuple[Basis, Context]:
        sim, settings = mirror.sim, self._settings
        snapshot = sim.snapshot if budgeted else Snapshot(0)
        budgets = Budgets(snapshot, settings, progress.in_flight, workloads=self._workloads)
        migrating = migrating_pods(sim.snapshot) if settings.limits.any else ()
        placement = Placement(mirror.scheduler, settings)
        placement.fading = np.flatnonzero(
            (sim.held_at != NOWHERE) & (sim.live_at == NOWHERE)
        ).tolist()
        basis = Basis(
            mirror.scheduler,
            self._workloads,
            progress,
            Admission(settings, progress, budgets, migrating),
            placement,
            sim.live_at != NOWHERE,
        )
        context = basis.context(settings, *self._steps[move.step.index])
        context.moving = move.intent == Intent.MOVE
        return basis, context

    def _reserve(self, mirror: Mirror, progress: Progress) -> None:
        """Gives room to the pods that are, or are about to be, waiting for it."""
        sim, taken = mirror.sim, set[int]()
        for move in progress.unplaced:
            if (node := sim.nodes.index.get(move.landing)) is not None:
                slot = next(s for s in mirror.vacancies(move.pod.shape) if s not in taken)
                taken.add(slot)
                sim.place(slot, node, sim.replacement_demand(move.pod))
        pending.schedule(mirror.waiting, mirror.scheduler, self._settings)

    def _land(self, move: Move, basis: Basis, context: Context) -> Move | Objection:
        """With directing, the planned node is kept while it will do."""
        sim, profile = context.sim, self._steps[move.step.index][0]
        judge = Judge(basis, profile, context)
        planned = sim.nodes.index.get(move.landing) if move.directed else None
        steered = [sim.nodes.index[name] for name in move.steer if name in sim.nodes.index]
        sim.steered = sim.nodes.mask(steered) if steered else None
        try:
            verdict = judge.landing(move.pod, judge.terms(move.goal, move.checks, planned))
            if planned is not None and not isinstance(verdict, Landing):
                verdict = judge.landing(move.pod, judge.terms(move.goal, move.checks, None))
        finally:
            sim.steered = None
        return judge.with_landing(move, verdict) if isinstance(verdict, Landing) else verdict


def _changed(move: Move, pod: Pod) -> Objection | None:
    """The strategy selected the pod by its labels and, unless it is to be moved, by its status."""
    was = move.pod
    same = (was.shape.labels, was.shape.owners, was.node) == (
        pod.shape.labels,
        pod.shape.owners,
        pod.node,
    )
    if move.intent != Intent.MOVE:
        same = same and structs.astuple(was.state) == structs.astuple(pod.state)
    return None if same else Objection(Reason.NO_GAIN, "it has changed since it was selected")
