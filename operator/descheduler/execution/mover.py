"""Makes a plan's moves one after another, each re-checked, as soon as pacing lets it go."""

import asyncio
import math
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from functools import partial

from descheduler.cluster.owners import Replaces
from descheduler.cluster.snapshot import Snapshot
from descheduler.execution import pacing
from descheduler.execution.commands import Commands
from descheduler.execution.dispatcher import Dispatcher, Setback
from descheduler.execution.methods.base import EvictionAttempt
from descheduler.execution.pacer import Pacer
from descheduler.execution.ports import Clock
from descheduler.execution.queue import MoveQueue
from descheduler.execution.request import RunRequest
from descheduler.execution.retries import Retries
from descheduler.execution.signal import Signal
from descheduler.execution.state import RunState
from descheduler.execution.supervisor import RunSupervisor, Stopped
from descheduler.execution.tracked import (
    Manner,
    Stage,
    TrackedEviction,
    expectation_of,
    is_sampled,
    record_of,
)
from descheduler.kube.eviction import Answer, Reply
from descheduler.planning.plan import Command, Move, Plan
from descheduler.plugins.reasons import Objection, Reason

BINDING_SECONDS = 5  # the longest that the next move waits to see where a replacement lands
FRESH_SECONDS = 0.25  # a re-check that is older by the time of the request is made again
BUDGET_RETRY = 0.5
BUDGETS = (Reason.BUDGET, Reason.WORKLOAD_DISRUPTED)
# What earlier moves of a command cannot change, so that it rules the whole command out.
_LASTING = (Reason.PROTECTED, Reason.OUT_OF_SCOPE, Reason.BACKED_OFF, Reason.CANNOT_OVERLAP)

NOT_APPROVED = Objection(Reason.HELD, "this move, as it would be made now, has not been approved")
_LEFT_FOR_LATER = Objection(
    Reason.HELD, "it waits for pods that are slow to terminate, and is left to the next run"
)


@dataclass
class Work:
    """One plan, as it is being carried out."""

    queue: MoveQueue
    allowances: Mapping[str, pacing.Allowances]  # by pod UID
    required_steps: Set[int]  # those that have a move that is not optional
    ceiling: int
    replan_after: int  # how many more moves are made before it may be given up for a new plan
    postponed: dict[str, float] = field(default_factory=dict)  # by pod UID, and until when
    unlanded: list[tuple[str, TrackedEviction]] = field(default_factory=list)  # with its prediction
    strayed: bool = False

    def diverged(self) -> bool:
        """Whether a replacement has landed elsewhere than the plan had it."""
        landed = ((planned, each.record.landed) for planned, each in self.unlanded)
        self.strayed |= any(node not in ("", planned) for planned, node in landed)
        self.unlanded = [(p, e) for p, e in self.unlanded if not (e.record.landed or e.settled)]
        return self.strayed


class Mover:
    def __init__(
        self,
        request: RunRequest,
        state: RunState,
        supervisor: RunSupervisor,
        pacer: Pacer,
        dispatcher: Dispatcher,
        commands: Commands,
        clock: Clock,
        changes: Signal,
    ) -> None:
        self._request, self._state, self._supervisor = request, state, supervisor
        self._pacer, self._dispatcher, self._commands = pacer, dispatcher, commands
        self._clock, self._changes = clock, changes
        self._retries = Retries(state, dispatcher)

    async def work(self, work: Work) -> bool:
        """Says whether it broke off because the cluster no longer follows the plan."""
        queue = work.queue
        try:
            while queue:
                await self._supervisor.ready()
                self._supervisor.heed_pause()
                replan = work.diverged() and work.replan_after <= 0
                if replan and not queue.unfinished:
                    return True
                began = self._clock.monotonic()
                if move := self._next(work):
                    await self._attempt(work, move)
                elif queue and self._pacer.only_lingering():
                    for waiting in list(queue.candidates()):
                        self._drop(work, waiting, _LEFT_FOR_LATER)
                elif queue:
                    # Changes come in bursts, and looking is not free with many moves waiting.
                    pause = 0.02 + 10 * (self._clock.monotonic() - began)
                    await asyncio.gather(self._changes.wait(), asyncio.sleep(pause))
            return False
        finally:
            for command in queue.unfinished:
                self._commands.abandon(command, "its run ended first")
            self._dispatcher.release(self._state.id)

    def _next(self, work: Work) -> Move | None:
        """The first move that need not wait. Those for which waiting is in vain are dropped."""
        queue, queuing = work.queue, False
        situation = self._situation(work)
        alike = set()  # pods that must wait for the same budgets as one before them
        for move in queue.candidates():
            kind = (move.pod.shape, move.pod.state) if not move.after else None
            if kind in alike or self._is_postponed(work, move):
                continue
            verdict = pacing.decide(move, work.allowances[move.pod.uid], situation)
            if isinstance(verdict, Objection):
                self._give_up(work, move, verdict, by_incident=verdict.detail == situation.incident)
            elif verdict is None and not self._is_blocked(queue, move):
                self._dispatcher.queue(self._state.id, False)
                return move
            elif verdict and verdict.everyone:
                queuing = verdict is pacing.NO_PLACE
                break
            elif kind and verdict and not (move.steer or move.presumed):
                alike.add(kind)
        self._dispatcher.queue(self._state.id, queuing)
        return None

    def _is_blocked(self, queue: MoveQueue, move: Move) -> bool:
        command = queue.command(move)
        return queue.is_blocked(move) or self._commands.must_wait(command)

    def _situation(self, work: Work, without: TrackedEviction | None = None) -> pacing.Situation:
        queuing, leaving = self._dispatcher.queuing, self._pacer.leaving()
        return self._pacer.situation(work.ceiling, queuing, leaving, without)

    def _is_postponed(self, work: Work, move: Move) -> bool:
        until = work.postponed.get(move.pod.uid)
        if until is None:
            return False
        return self._unsettled(work, move) if until == math.inf else self._clock.monotonic() < until

    def _unsettled(self, work: Work, move: Move) -> bool:
        """Whether moves that are not over may be why the re-check refused this one."""
        own = self._pacer.awaited()
        alike = any(each.record.workload == move.workload for each in own)
        return alike or self._pacer.vacating() or bool(own and work.queue.begun(move))

    def _give_up(self, work: Work, move: Move, objection: Objection, by_incident: bool) -> None:
        if by_incident and move.step.index not in work.required_steps:
            self._state.hold(move, objection)
            self._drop(work, move, objection)
        else:
            self._drop(work, move, objection, for_good=True)

    def _drop(self, work: Work, move: Move, objection: Objection, for_good: bool = False) -> None:
        """Unless it is `for_good`, the next plan may propose the move again."""
        if for_good:
            self._state.fail(move, objection)
        known = len(work.queue.dropped)
        work.queue.drop(move, objection)
        why = f"{move.pod} stays: {objection.detail}"
        for refusal in work.queue.dropped[known:]:
            self._commands.abandon(work.queue.command(refusal), why)

    async def _attempt(self, work: Work, planned: Move) -> None:
        if not work.queue.begun(planned) and not await self._can_finish(work, planned):
            return
        checked = self._clock.monotonic()
        move, snapshot = await self._supervisor.recheck(planned)
        if isinstance(move, Objection):
            self._postpone_or_drop(work, planned, move)
        elif not self._request.permits(move) or self._needs_approval_now(planned, move):
            self._drop(work, planned, NOT_APPROVED, for_good=True)
        # Another policy may have evicted during the re-check. Nothing yields from here to `launch`.
        elif pacing.decide(move, work.allowances[move.pod.uid], self._situation(work)) is not None:
            work.postponed[move.pod.uid] = self._clock.monotonic() + BUDGET_RETRY
        else:
            attempt = self._new_attempt(work, move, snapshot, checked)
            self._state.spend(move)
            confirm = partial(self._confirm, work, attempt)
            refund = partial(self._state.refund, move)
            setback = await self._dispatcher.launch(attempt, confirm, refund)
            if setback is None:
                await self._follow(work, planned, attempt.tracked)
            else:
                self._after_setback(work, planned, setback)

    def _needs_approval_now(self, planned: Move, move: Move) -> bool:
        """A plan may have gone ahead only because none of its moves took a workload down."""
        if planned.downtime or not move.downtime or self._request.approved is not None:
            return False
        alone = Plan(self._clock.now(), (Command(move.goal, (move,)),))
        return self._request.needs_approval(alone, self._state.evicted)

    async def _can_finish(self, work: Work, first: Move) -> bool:
        """A command's first move is worthless if something rules out one of its others."""
        for other in work.queue.left(work.queue.command(first)):
            if other is not first:
                verdict, _ = await self._supervisor.recheck(other)
                if isinstance(verdict, Objection) and self._is_lasting(work, other, verdict):
                    self._drop(work, other, verdict)
                    return False
        return True

    def _is_lasting(self, work: Work, move: Move, objection: Objection) -> bool:
        if objection.reason in BUDGETS:
            return not self._pacer.will_free(work.allowances[move.pod.uid])
        roomless = objection.reason == Reason.NO_ROOM and not move.after
        return objection.reason in _LASTING or (roomless and not self._pacer.vacating())

    def _postpone_or_drop(self, work: Work, move: Move, objection: Objection) -> None:
        if objection.reason in BUDGETS and not self._is_lasting(work, move, objection):
            work.postponed[move.pod.uid] = self._clock.monotonic() + BUDGET_RETRY
        elif objection.reason not in (*BUDGETS, *_LASTING) and self._unsettled(work, move):
            work.postponed[move.pod.uid] = math.inf
        else:
            self._drop(work, move, objection)

    def _new_attempt(
        self, work: Work, move: Move, snapshot: Snapshot, checked: float
    ) -> EvictionAttempt:
        grace = self._request.policy.settings.grace_seconds
        tracked = TrackedEviction(
            self._state.id,
            record_of(move, snapshot),
            expectation_of(move, snapshot, grace),
            checked=checked,
            sent=self._clock.monotonic(),
            move=move,
            sampled=is_sampled(move, snapshot, self._request.policy.settings),
            budgets=tuple(work.allowances[move.pod.uid]),
            window=pacing.window(self._state.proven, work.ceiling),
        )
        return EvictionAttempt(move, work.queue.command(move), tracked, self._supervisor, grace)

    async def _confirm(self, work: Work, attempt: EvictionAttempt) -> bool:
        """Checks once more, after its methods have prepared, all that may have changed since."""
        move, tracked, supervisor = attempt.move, attempt.tracked, self._supervisor
        if self._clock.monotonic() - tracked.sent > FRESH_SECONDS:
            try:
                again, _ = await supervisor.recheck(move, tracked)
            except Stopped:
                return False
            if isinstance(again, Objection) or _methods(again) != _methods(move):
                return False
            supervisor.revise(tracked, again)
        situation = self._situation(work, without=tracked)
        verdict = pacing.decide(move, work.allowances[move.pod.uid], situation)
        held = isinstance(verdict, Objection) or bool(situation.doubt)
        return supervisor.may_write() and supervisor.unchanged(move.pod) and not held

    async def _follow(self, work: Work, planned: Move, tracked: TrackedEviction) -> None:
        work.queue.done(planned)
        work.replan_after -= 1
        self._pacer.note_eviction(tracked)
        if planned.landing:
            work.unlanded.append((planned.landing, tracked))
        await tracked.changes.until(lambda: _shows(tracked), BINDING_SECONDS)

    def _after_setback(self, work: Work, move: Move, setback: Setback) -> None:
        if isinstance(setback, Objection):
            self._state.fail(move, setback)
        elif isinstance(setback, Answer):
            may_clear = self._pacer.will_free(work.allowances[move.pod.uid])
            wait = self._retries.record_response(move, setback, may_clear)
            work.postponed[move.pod.uid] = self._clock.monotonic() + wait
            if setback.result == Reply.THROTTLED:
                work.postponed |= dict.fromkeys(work.allowances, work.postponed[move.pod.uid])
        if refusal := self._state.failed.get(move.pod.uid):
            self._drop(work, move, refusal.objection)


def _methods(move: Move) -> object:
    return move.steer, move.directed, move.replace_first


def _shows(tracked: TrackedEviction) -> bool:
    """Whether the cache holds all that the next re-check can soon know of this move."""
    if tracked.manner == Manner.MIGRATING or tracked.settled:
        return True
    if tracked.expected.kind.replaces == Replaces.AT_ONCE:
        return tracked.placed or tracked.unschedulable
    return tracked.stage != Stage.REQUESTED
