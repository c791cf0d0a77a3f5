"""One run: plan, make the moves, and plan again until that brings nothing."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial

from msgspec import structs

from descheduler.cluster.pods import Pod
from descheduler.cluster.snapshot import Snapshot
from descheduler.execution import pacing
from descheduler.execution.cleanups import Cleanups
from descheduler.execution.commands import Commands
from descheduler.execution.events import Listener, Outcome, Planned, WouldEvict
from descheduler.execution.mover import BUDGETS, NOT_APPROVED, Mover, Work
from descheduler.execution.pacer import Pacer
from descheduler.execution.ports import Clock
from descheduler.execution.queue import MoveQueue
from descheduler.execution.request import RunRequest
from descheduler.execution.signal import Signal
from descheduler.execution.state import RunState
from descheduler.execution.supervisor import RunSupervisor
from descheduler.execution.tracked import record_of
from descheduler.planning.plan import Command, Intent, Plan, Refusal
from descheduler.plugins.reasons import Reason
from descheduler.text import plural

SECOND_TRIES = 3  # plans in a row whose moves may all fall through, each trying other pods
SETTLE_SECONDS = 15  # how long the next plan waits for replacements that are still starting
# Each move is re-checked anyway, so a costly plan is made anew only once enough moves have paid
# for it. Both are in seconds.
CHEAP_PLAN = 0.1
PLANNING_A_MOVE = 0.002


class Run:
    def __init__(
        self,
        request: RunRequest,
        state: RunState,
        supervisor: RunSupervisor,
        cleanups: Cleanups,
        mover: Mover,
        pacer: Pacer,
        commands: Commands,
        *,
        max_in_flight: int | None,
        clock: Clock,
        changes: Signal,
        emit: Listener,
    ) -> None:
        self._request, self._state, self._supervisor = request, state, supervisor
        self._cleanups, self._mover, self._pacer, self._commands = cleanups, mover, pacer, commands
        self._max_in_flight, self._clock = max_in_flight, clock
        self._changes, self._emit = changes, emit
        self._plan, self._queue = Plan(0), MoveQueue(())
        self._cost = 0.0  # of the last plan, in seconds

    async def dry_run(self) -> None:
        snapshot = await self._make_plan()
        for count, move in enumerate(self._plan.moves, 1):
            record = structs.replace(record_of(move, snapshot), outcome=Outcome.PLANNED)
            self._emit(WouldEvict(self._state.id, record))
            if count % 100 == 0:
                await asyncio.sleep(0)

    async def carry_out(self) -> Plan | None:
        """Returns the plan that it stopped at, if that needs approval."""
        state, pacer, fruitless = self._state, self._pacer, 0
        while True:
            self._supervisor.heed_pause()
            spent, setbacks = len(state.spent), state.setbacks
            unsettled = bool(pacer.awaited()) or pacer.vacating()
            snapshot = await self._make_plan()
            if self._needs_approval():
                await self.wait_for_outcomes()
                return self._plan
            diverged = await self._work(snapshot)
            self._supervisor.heed_missing(self._queue.dropped)
            if len(state.spent) > spent:
                fruitless = 0
                if not diverged:
                    await self._until(lambda: not pacer.awaited(), SETTLE_SECONDS)
            elif unsettled and self._may_change():
                await self._until(lambda: not (pacer.awaited() or pacer.vacating()))
            elif await self._budgets_lag(snapshot):
                await asyncio.sleep(max(0.5, self._cost))
            elif state.setbacks == setbacks or (fruitless := fruitless + 1) > SECOND_TRIES:
                await self.wait_for_outcomes()
                return None

    async def wait_for_outcomes(self) -> None:
        run, pacer = self._state.id, self._pacer

        def over() -> bool:
            own = any(each.run == run for each in pacer.awaited())
            return not own and (not self._commands.unsettled(run) or self._request.next_is_due())

        await self._until(over)

    async def _until(self, done: Callable[[], object], seconds: float = float("inf")) -> None:
        deadline = self._clock.monotonic() + seconds
        while not done() and self._clock.monotonic() < deadline:
            await self._supervisor.ready()
            await self._changes.until(done, min(0.5, deadline - self._clock.monotonic()))

    async def _make_plan(self) -> Snapshot:
        self._plan, snapshot, self._cost = await self._supervisor.plan()
        self._queue = MoveQueue(())
        notices = self._supervisor.notices(snapshot)
        self._emit(Planned(self._state.id, self._plan, notices, snapshot.namespaces))
        return snapshot

    def _needs_approval(self) -> bool:
        request, plan = self._request, self._plan
        asks = request.approved is None and any(map(self._state.untried, plan.moves))
        return asks and request.needs_approval(plan, self._state.evicted)

    async def _work(self, snapshot: Snapshot) -> bool:
        """Says whether it broke off because the cluster no longer follows the plan."""
        commands = [command for command in self._plan.commands if self._is_open(command)]
        cleanups = [m for c in commands if _only_cleans(c) for m in c.moves]
        if cleanups:
            await self._cleanups.make(cleanups, snapshot)
        commands = [command for command in commands if not _only_cleans(command)]
        if not commands:
            return False
        self._queue = MoveQueue(commands)
        moves = [move for command in commands for move in command.moves]
        work = Work(
            self._queue,
            await self._allowances([move.pod for move in moves], snapshot),
            {move.step.index for move in moves if not pacing.is_optional(move)},
            pacing.ceiling(len(snapshot.nodes), self._max_in_flight),
            replan_after=int(max(0, self._cost - CHEAP_PLAN) / PLANNING_A_MOVE),
        )
        return await self._mover.work(work)

    def _is_open(self, command: Command) -> bool:
        for move in command.moves:
            if not self._request.permits(move):
                self._state.fail(move, NOT_APPROVED)
        return all(map(self._state.untried, command.moves))

    def _may_change(self) -> bool:
        """Whether the plan may be another once the evictions in flight are over."""
        run = self._state.id
        if self._state.spent or any(each.run == run for each in self._pacer.awaited()):
            return bool(self._plan.moves or self._plan.refusals or self._pacer.awaited())
        return any(refusal.objection.reason in BUDGETS for refusal in self._plan.refusals)

    async def _budgets_lag(self, snapshot: Snapshot) -> bool:
        """Whether the plan refused pods for disruption that is over, or about to be."""
        refused = (r.pod for r in self._plan.refusals if r.objection.reason == Reason.BUDGET)
        held = list({pod.shape: pod for pod in refused}.values())
        if not (held and self._state.spent):
            return False
        allowances = await self._allowances(held, snapshot)
        return any(map(self._pacer.just_freed, allowances.values()))

    async def _allowances(
        self, pods: Sequence[Pod], snapshot: Snapshot
    ) -> dict[str, pacing.Allowances]:
        inputs = pods, snapshot, self._request.policy.settings, self._supervisor.planned_around
        return await self._clock.compute(partial(pacing.allowances_of, *inputs))

    def conclusion(self) -> tuple[str, list[Refusal]]:
        """A summary, and why each pod that was selected and not evicted stays."""
        state, plan = self._state, self._plan
        if self._request.dry_run:
            return plan.summary, list(plan.refusals)
        dropped = {refusal.pod.uid: refusal for refusal in self._queue.dropped}
        news = state.held | dropped | state.failed
        news = {uid: refusal for uid, refusal in news.items() if uid not in state.spent}
        refusals = [*(r for r in plan.refusals if r.pod.uid not in news), *news.values()]
        refusals = [refusal for refusal in refusals if refusal.pod.uid not in state.spent]
        return _summary(state, plan, list(news.values())), refusals


def _only_cleans(command: Command) -> bool:
    return all(move.intent == Intent.CLEANUP for move in command.moves)


def _summary(state: RunState, plan: Plan, fallen: list[Refusal]) -> str:
    sentences = []
    if state.outcomes or plan.moves:
        bad = {kind.value: n for kind in Outcome if kind.bad and (n := state.outcomes[kind])}
        outcomes = ", ".join(f"{count} {word}" for word, count in bad.items())
        sentences.append(
            f"{plural(state.evicted, 'pod')} evicted" + (f" ({outcomes})" if bad else "")
        )
    if fallen and (plan.moves or state.held):
        sentences.append(f"{fallen[0].pod} stays: {fallen[0].objection.detail}")
    elif not plan.moves:
        sentences.append(plan.summary)
    return "; now ".join(filter(None, sentences))
