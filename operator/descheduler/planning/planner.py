"""Turns a snapshot and a policy into a Plan."""

import traceback
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import replace
from time import perf_counter

import numpy as np

from descheduler.cluster.owners import controller_kind
from descheduler.cluster.pods import Pod, Shape, State
from descheduler.cluster.snapshot import Snapshot
from descheduler.cluster.workloads import Workloads
from descheduler.planning import pending
from descheduler.planning.admission import Admission, migrating_pods
from descheduler.planning.budgets import Budgets
from descheduler.planning.draft import DraftPlan
from descheduler.planning.judge import Basis
from descheduler.planning.loads import Loads, percentages
from descheduler.planning.placement import Placement
from descheduler.planning.plan import (
    Intent,
    Measurements,
    Move,
    Plan,
    Progress,
    Refusal,
    Step,
    StepReport,
)
from descheduler.planning.settings import Settings
from descheduler.planning.summary import shortfall, summarize, why_idle
from descheduler.planning.transaction import StepTransaction
from descheduler.planning.vetoes import Vetoes
from descheduler.plugins.context import belongs_to_kubelet
from descheduler.plugins.reasons import Reason
from descheduler.scheduling.profiles import EVERY_CHECK, Check
from descheduler.scheduling.scheduler import Scheduler
from descheduler.scheduling.simulation import Simulation

_FRESH = Progress()
_EXPECTED = State("Pending")
_ROOM = EVERY_CHECK - {Check.SPREAD, Check.POD_AFFINITY}
_BELOW_PLUGINS = ("descheduler.", "numpy", "contextlib", "dataclasses", "functools")


def plan(
    snapshot: Snapshot,
    settings: Settings,
    progress: Progress = _FRESH,
    usage: Measurements | None = None,
    peers: Sequence[Settings] = (),
    only: Collection[str] | None = None,
    cancelled: Callable[[], bool] = bool,
) -> Plan:
    """`peers` are other policies, whose goals no move may undo. `only` has pod UIDs.

    Once `cancelled` says so, it raises `plugins.context.Cancelled`.
    """
    planner = Planner(snapshot, settings, progress, usage, peers, cancelled)
    if only is not None:
        planner.narrow([pod for pod in snapshot.pods.values() if pod.uid in only])
    return planner.plan()


class Planner:
    def __init__(
        self,
        snapshot: Snapshot,
        settings: Settings,
        progress: Progress = _FRESH,
        usage: Measurements | None = None,
        peers: Sequence[Settings] = (),
        cancelled: Callable[[], bool] = bool,
    ) -> None:
        expected = {_replacement(move): move.landing for move in progress.unplaced}
        self._sim = sim = Simulation(snapshot.with_pods(expected) if expected else snapshot, usage)
        self._before = percentages(sim)
        scheduler, workloads, migrating = (
            Scheduler(sim),
            Workloads(snapshot),
            migrating_pods(snapshot),
        )
        budgets = Budgets(snapshot, settings, progress.in_flight, True, workloads)
        self.basis = basis = Basis(
            scheduler,
            workloads,
            progress,
            Admission(settings, progress, budgets, migrating),
            Placement(scheduler, settings),
            ~sim.pods.by_state(s.terminating or s is _EXPECTED for s in sim.pods.states),
            cancelled,
        )
        for pod in migrating:
            sim.terminate(sim.pods.slot[pod])
            basis.available[sim.pods.slot[pod]] = False
        self._reserve(expected, settings)
        self._draft = DraftPlan(sim)
        self._open_steps(settings, peers)

    def _reserve(self, expected: dict[Pod, str], settings: Settings) -> None:
        """Gives room to the pods that are, or are about to be, waiting for it."""
        sim, waiting = self._sim, []
        for pod in pending.waiting_pods(sim):
            if (node := sim.nodes.index.get(expected.get(pod, ""))) is None:
                waiting.append(pod)
            else:
                sim.place(sim.pods.slot[pod], node, pod.shape.spec.demand)
        pending.schedule(waiting, self.basis.scheduler, settings)

    def _open_steps(self, settings: Settings, peers: Sequence[Settings]) -> None:
        basis = self.basis
        contexts = [
            basis.context(each, *step) for each in (settings, *peers) for step in each.steps
        ]
        self._vetoes = Vetoes(contexts)
        self.steps = []
        for index, (profile, strategy) in enumerate(settings.steps):
            step, context = Step(index, profile.name, strategy.name), contexts[index]
            context.evicted.update(basis.evicted_by(index))
            self.steps.append(
                StepTransaction(basis, self._draft, self._vetoes, step, profile, context)
            )

    def narrow(self, pods: list[Pod]) -> None:
        """Lets only these pods be evicted."""
        wanted = np.zeros_like(self.basis.available)
        wanted[[self._sim.pods.slot[pod] for pod in pods]] = True
        self.basis.available[~wanted] = False

    def plan(self) -> Plan:
        start = percentages(self._sim)
        reports = [self._run(step) for step in self.steps]
        moved = {move.pod for move in self._draft.moves}
        refusals = tuple(
            refusal
            for step in self.steps
            for refusal in step.refusals.values()
            if refusal.pod not in moved and not _belongs_to_its_node(refusal)
        )
        commands = self._draft.finish(list(self._with_scarcity()))
        after = self._before + (percentages(self._sim) - start)
        loads = Loads(self._sim.nodes, self._before, after.round(9).clip(0))
        summary = summarize(self._draft.moves, refusals, reports)
        return Plan(self._sim.snapshot.time, commands, refusals, tuple(reports), loads, summary)

    def _with_scarcity(self) -> Iterator[Move]:
        """Marks the moves that must wait for a budget, and whose room no other node could give."""
        budgets, scarce = self.basis.admission.budgets, dict[Shape, bool]()
        recovering = {move.workload for move in self.basis.progress.in_flight}
        drawn = Counter[Hashable]()
        for move in self._draft.moves:
            pod, waits = move.pod, move.workload in recovering
            for budget, allowed in budgets.allowances(pod):
                drawn[budget] += 1
                waits |= drawn[budget] > allowed
            if not (waits and move.intent == Intent.MOVE and not move.directed):
                yield move
                continue
            if pod.shape not in scarce:
                fit = self.basis.scheduler.filters.fit(pod, pod.shape.spec.demand)
                scarce[pod.shape] = not fit.feasible(_ROOM).any()
            yield replace(move, scarce=scarce[pod.shape])

    def _run(self, step: StepTransaction) -> StepReport:
        """If the strategy raises, whatever it had moved is put back."""
        if halted := self.basis.progress.halted.get(step.step.index):
            return StepReport(step.step, idle=halted)
        context, start, began = step.context, step.savepoint(), perf_counter()
        self._vetoes.errors.clear()
        try:
            context.strategy.plan(context, step)
        except Exception as error:
            step.roll_back(start)
            self._sim.steered = None
            cause = f"internal error in the planner: {error!r}" if _is_ours(error) else repr(error)
            seconds = perf_counter() - began
            return StepReport(
                step.step, error=cause, traceback=traceback.format_exc(), seconds=seconds
            )
        missed, unmet = shortfall(context, step.wanted, step.refusals)
        return StepReport(
            step.step,
            "" if step.selected else why_idle(context),
            missed,
            unmet,
            (*context.notices, *self._vetoes.errors),
            traceback="".join(self._vetoes.errors.values()),
            seconds=perf_counter() - began,
        )


def _is_ours(error: Exception) -> bool:
    """Whether the planner's code lies deeper in the traceback than any plugin's."""
    ours = False
    for frame, _ in traceback.walk_tb(error.__traceback__):
        module = frame.f_globals.get("__name__", "")
        if module.startswith("descheduler.planning") and module != __name__:
            ours = True
        elif module.startswith("descheduler.plugins") or not module.startswith(_BELOW_PLUGINS):
            ours = False
    return ours


def _belongs_to_its_node(refusal: Refusal) -> bool:
    """Nobody expects a DaemonSet's pod or a static one to move, so those are not listed."""
    shape = refusal.pod.shape
    fixed = controller_kind(shape).same_node or belongs_to_kubelet(shape)
    return fixed and refusal.objection.reason is Reason.PROTECTED


def _replacement(move: Move) -> Pod:
    """A stand-in for a replacement that does not exist yet, under a name that no pod can have."""
    return Pod(f"{move.pod.name}/next", f"{move.pod.uid}/next", "", move.pod.shape, _EXPECTED)
