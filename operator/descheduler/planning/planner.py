"""Turns a snapshot and a policy into a Plan."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from time import perf_counter
from typing import Any

import numpy as np

from descheduler.cluster.pods import EVICTION_IN_PROGRESS, REQUEST_EVICT_ONLY, Pod, Shape, State
from descheduler.cluster.snapshot import Snapshot
from descheduler.cluster.workloads import Workloads
from descheduler.planning.budgets import Budgets, Waves
from descheduler.planning.limits import Ledger
from descheduler.planning.loads import Loads, percentages
from descheduler.planning.placement import Landings
from descheduler.planning.plan import (
    Command,
    Intent,
    Measurements,
    Move,
    Plan,
    Progress,
    Step,
    StepReport,
)
from descheduler.planning.settings import Profile, Settings
from descheduler.planning.step import Draft, StepPlanner, evictor_args
from descheduler.planning.summary import summarize, why_idle
from descheduler.plugins.context import Context
from descheduler.plugins.contract import Strategy
from descheduler.plugins.reasons import Objection, Reason
from descheduler.scheduling.arrays import NOWHERE
from descheduler.scheduling.profiles import EVERY_CHECK, Check
from descheduler.scheduling.scheduler import Scheduler
from descheduler.scheduling.simulation import Simulation

_FRESH = Progress()
_EXPECTED = State("Pending")
_ROOM = EVERY_CHECK - {Check.SPREAD, Check.POD_AFFINITY}


def plan(
    snapshot: Snapshot,
    settings: Settings,
    progress: Progress = _FRESH,
    usage: Measurements | None = None,
    peers: Sequence[Settings] = (),
    only: Collection[str] | None = None,
) -> Plan:
    """`peers` are other policies, whose goals no move may undo. `only` has pod UIDs."""
    planner = Planner(snapshot, settings, progress, usage, peers)
    if only is not None:
        planner.narrow([pod for pod in snapshot.pods.values() if pod.uid in only])
    return planner.plan()


def confirm(
    moves: Sequence[Move],
    snapshot: Snapshot,
    settings: Settings,
    progress: Progress,
    usage: Measurements | None = None,
    peers: Sequence[Settings] = (),
) -> Move | Objection:
    """Plans the first of the moves again, on the cluster as it is now."""
    move = moves[0]
    pod = snapshot.pods.get(move.pod.key)
    if pod is None or pod.uid != move.pod.uid or pod.state.terminating:
        return Objection(Reason.NO_GAIN, "it is already gone")
    planner = Planner(snapshot, settings, progress, usage, peers)
    planner.narrow([pod])
    return planner.confirm(pod, move)


class Planner:
    def __init__(
        self,
        snapshot: Snapshot,
        settings: Settings,
        progress: Progress = _FRESH,
        usage: Measurements | None = None,
        peers: Sequence[Settings] = (),
    ) -> None:
        expected = {_replacement(move): move.landing for move in progress.unplaced}
        self.sim = sim = Simulation(snapshot.with_pods(expected) if expected else snapshot, usage)
        self._workloads = Workloads(snapshot)
        self._scheduler = Scheduler(sim)
        self._available = ~sim.pods.by_state(
            s.terminating or s is _EXPECTED for s in sim.pods.states
        )
        self.landings = Landings(self._scheduler, settings)
        budgets = Budgets(snapshot, settings, progress.in_flight, recovering=True)
        ledger = Ledger(settings.limits, budgets)
        self._draft = draft = Draft(settings, progress, budgets, ledger, self.landings)
        self.steps = [
            StepPlanner(draft, Step(i, p.name, s.name), p, self._context(settings, p, s))
            for i, (p, s) in enumerate(_in_running_order(settings))
        ]
        draft.goals = [step.context for step in self.steps]
        draft.goals += [
            self._context(peer, *each) for peer in peers for each in _in_running_order(peer)
        ]
        self._before = percentages(sim)
        self._count_earlier_evictions()
        self._reserve(expected)

    def _context(self, settings: Settings, profile: Profile, strategy: Strategy[Any]) -> Context:
        nodes, args = self.sim.nodes, evictor_args(profile)
        filters = [evictor.filter for evictor in profile.filter]
        filters += [evictor.pre_eviction_filter for evictor in profile.pre_eviction_filter]
        return Context(
            self._scheduler,
            strategy,
            nodes.ready & nodes.selected(settings.nodes),
            self._available,
            self._draft.budgets.covering,
            filters,
            self._workloads,
            moving=not strategy.restarts,
            recovering={move.pod.key for move in self._draft.progress.in_flight},
            every_node=not settings.nodes.requirements,
            own_pod=self._draft.progress.own_pod,
            checks=args.node_fit.checks if args else frozenset(),
            steering=settings.steering,
        )

    def _count_earlier_evictions(self) -> None:
        progress, sim = self._draft.progress, self.sim
        for move in progress.evicted:
            self.steps[move.step.index].context.evicted[move.pod.node] += 1
        # An eviction in the background counts in every run until it is over, whoever began it.
        flying = [
            m.pod for m in progress.in_flight if REQUEST_EVICT_ONLY in m.pod.shape.annotations
        ]
        for shape in sim.pods.shapes:
            if (
                EVICTION_IN_PROGRESS in shape.annotations
                and REQUEST_EVICT_ONLY in shape.annotations
            ):
                for pod in sim.snapshot.shapes[shape]:
                    if not pod.state.finished:
                        flying.append(pod)
                        sim.terminate(sim.pods.slot[pod])
                        self._available[sim.pods.slot[pod]] = False
        for pod in {p.uid: p for p in (*flying, *(m.pod for m in progress.evicted))}.values():
            self._draft.ledger.count(pod)

    def _reserve(self, expected: dict[Pod, str]) -> None:
        """Gives room to the pods that are, or are about to be, waiting for it."""
        sim, waiting = self.sim, []
        for pod in sim.pods.at(np.flatnonzero(sim.pods.home == NOWHERE)):
            if (node := sim.nodes.index.get(expected.get(pod, ""))) is not None:
                sim.place(sim.pods.slot[pod], node, pod.shape.spec.demand)
            elif not (
                pod.node or pod.state.finished or pod.state.terminating or pod.shape.spec.gates
            ):
                waiting.append(pod)
        self.landings.reserve(waiting)

    def narrow(self, pods: list[Pod]) -> None:
        """Lets only these pods be evicted, and any that must go together with them."""
        wanted = np.zeros_like(self._available)
        wanted[[self.sim.pods.slot[pod] for pod in pods]] = True
        self._available &= wanted

    def plan(self) -> Plan:
        start = percentages(self.sim)
        reports = [self._run(step) for step in self.steps]
        moves = tuple(self._paced())
        moved = {move.pod for move in moves}
        refusals = tuple(r for s in self.steps for r in s.refusals.values() if r.pod not in moved)
        after = self._before + (percentages(self.sim) - start)
        loads = Loads(self.sim.nodes, self._before, after.round(9).clip(0))
        summary = summarize(moves, refusals, reports)
        return Plan(
            self.sim.snapshot.time, _commands(moves), refusals, tuple(reports), loads, summary
        )

    def _paced(self) -> Iterator[Move]:
        waves, scarce = Waves(self._draft.budgets), dict[Shape, bool]()
        recovering = {move.workload for move in self._draft.progress.in_flight}
        for move in self._draft.moves:
            pod, wave = move.pod, waves.assign(move.pod)
            if not (wave or move.workload in recovering):
                yield move
                continue
            if pod.shape not in scarce:
                fit = self._scheduler.filters.fit(pod, pod.shape.spec.demand)
                scarce[pod.shape] = not fit.feasible(_ROOM).any()
            yield replace(move, wave=wave, scarce=scarce[pod.shape] and move.intent == Intent.MOVE)

    def confirm(self, pod: Pod, move: Move) -> Move | Objection:
        sim, step = self.sim, self.steps[move.step.index]
        terminating = sim.pods.by_state(state.terminating for state in sim.pods.states)
        self.landings.fading = np.flatnonzero(terminating & (sim.held_at != NOWHERE)).tolist()
        step.first = pod
        report = self._run(step)
        for fresh in self._draft.moves:
            if fresh.pod is pod:
                return replace(fresh, wave=move.wave, group=move.group)
        if pod in step.refusals:
            return step.refusals[pod].objection
        if report.error:
            return Objection(Reason.PLUGIN_FAILED, report.error)
        return Objection(Reason.NO_GAIN, f"{move.step.strategy} no longer selects it")

    def _run(self, step: StepPlanner) -> StepReport:
        if halted := self._draft.progress.halted.get(step.step.index):
            return StepReport(step.step, idle=halted)
        started, error = perf_counter(), ""
        try:
            step.run()
        except Exception as raised:
            error = repr(raised)
        idle = "" if step.selected or error else why_idle(step.context)
        notices = tuple(step.context.notices)
        return StepReport(
            step.step,
            idle,
            step.context.shortfall,
            step.context.unmet,
            notices,
            error,
            perf_counter() - started,
        )


def _commands(moves: Sequence[Move]) -> tuple[Command, ...]:
    groups = groupby(moves, lambda move: move.pod if move.group is None else move.group)
    grouped = (tuple(group) for _, group in groups)
    return tuple(Command(group[0].goal, group) for group in grouped)


def _in_running_order(settings: Settings) -> Iterator[tuple[Profile, Strategy[Any]]]:
    for phase in ("deschedule", "balance"):
        for profile in settings.profiles:
            yield from ((profile, s) for s in profile.strategies if s.phase == phase)


def _replacement(move: Move) -> Pod:
    """A stand-in for a replacement that does not exist yet, under a name that no pod can have."""
    return Pod(f"{move.pod.name}/next", f"{move.pod.uid}/next", "", move.pod.shape, _EXPECTED)
