"""One policy's timer: a task that starts each run when it is due, and stops it when it must."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from descheduler.controller.run_record import RunAbandoned, RunBegan, RunEnded, RunRecord, new_name
from descheduler.controller.schedule import LONGEST_RETRY, SHORTEST_RETRY, Trigger
from descheduler.controller.status import PolicyState, Revision
from descheduler.controller.tasks import stop, wait
from descheduler.execution.events import Finished, RunEvent, RunId
from descheduler.execution.executor import Executor
from descheduler.execution.ports import Clock
from descheduler.execution.request import RunRequest
from descheduler.policy import status, timing
from descheduler.policy.compile import Policy
from descheduler.policy.status import RunResult

if TYPE_CHECKING:  # a policy from a file has none, and a single run must start fast
    from descheduler.controller.waiting_plan import WaitingPlan

log = logging.getLogger(__name__)

_LONGEST_SLEEP = 10  # the wall clock can jump
_POLL = 0.2
_WINDOW_CLOSED = "its window closed"


class StateStore:
    """Where a policy's state is kept. A policy from a file keeps it in memory alone."""

    def touch(self, urgent: bool = True) -> None:
        """The state has changed."""

    async def flush(self) -> None:
        """Returns when the state as it is now has been kept."""

    def stale_reason(self) -> str:
        """Why the policy may no longer be what it was, if it may."""
        return ""


@dataclass
class _RunTask:
    task: asyncio.Task[Finished]
    stopped: str = ""  # why it was told to stop


class Worker:
    def __init__(
        self,
        state: PolicyState,
        *,
        executor: Executor,
        clock: Clock,
        blocked: Callable[[], str],
        peers: Callable[[], Sequence[Policy]],
        publish: Callable[[RunEvent], None],
        store: StateStore | None = None,
        waiting: "WaitingPlan | None" = None,
        run: Callable[[RunRequest, RunRecord], Awaitable[Finished]] | None = None,
    ) -> None:
        """`blocked` says why this process may start no run at present, if it may not.

        The last three are the operator's: `run` stands in for the executor's, to heed approval.
        """
        self.state, self.store = state, store or StateStore()
        self._executor, self._clock, self._waiting = executor, clock, waiting
        self._carry_out = run or (lambda request, _record: executor.run(request))
        self._blocked, self._peers, self._publish = blocked, peers, publish
        self._wake = asyncio.Event()
        self._current: _RunTask | None = None
        self._once = False
        self._show_waiting()

    def go_on(self, due: float | None) -> None:
        """Takes up the revision that the last leader ran, and meant to run next at `due`."""
        state, policy, now = self.state, self.state.revision.active, self._clock.now()
        last_start = state.last.id.started if state.last else None
        state.schedule.take_over(policy.spec if policy else None, due, last_start, now)
        if state.last and self._can_resume(state.last):
            state.schedule.resume_in(0, now)

    def edit(self, revision: Revision) -> None:
        state, policy = self.state, revision.active
        first = state.revision.generation < 0
        suspended = revision.policy and not policy
        self.stop_run(f"the policy was {'suspended' if suspended else 'changed'}")
        if not first:
            self._lift_brake()
        state.revision = revision
        trigger = Trigger.SCHEDULE if first else Trigger.EDIT
        state.schedule.start(policy.spec if policy else None, trigger, self._clock.now())
        self.wake()

    def request_run(self, request: str) -> None:
        state, now = self.state, self._clock.now()
        if state.schedule.ask(request, now):
            # Only then, or a policy that runs on request alone could never pause.
            if state.pause(now) or state.brake.missing:
                self._lift_brake()
            self.wake()

    def _lift_brake(self) -> None:
        self.state.lift_brake()
        self._executor.resume(self.state.id)

    def stop_run(self, why: str) -> None:
        """Ends the run under way, if there is one, before its next eviction."""
        if self._current and not self._current.stopped:
            self._current.stopped = why
            self._current.task.cancel()

    def wake(self) -> None:
        self._wake.set()
        self.store.touch()

    async def loop(self) -> None:
        while True:
            self._wake.clear()
            patience = min(await self._follow_approval(), _LONGEST_SLEEP)
            now = self._clock.now()
            due = self.state.next_time(now)
            if due is None or due > now:
                await wait(self._wake, min(due - now, patience) if due else patience)
            elif self._blocked() or self._began_this_second(now):
                await wait(self._wake, _POLL)
            else:
                await self._run(now)

    async def _follow_approval(self) -> float:
        if not self._waiting:
            return _LONGEST_SLEEP
        revision = self.state.revision
        patience = await self._waiting.follow(revision.generation)
        current = revision is self.state.revision
        self.state.schedule.set_approved(current and self._waiting.approved, self._clock.now())
        self._show_waiting()
        return patience

    def _show_waiting(self) -> None:
        if self._waiting and self.state.waiting != self._waiting.unapproved:
            self.state.waiting = self._waiting.unapproved
            self.store.touch()

    def _began_this_second(self, now: float) -> bool:
        """A run is known by the second in which it began."""
        return bool(self.state.last and self.state.last.id.started == int(now))

    async def run_once(self) -> None:
        """For a process that ends afterwards, so that no further run is ever due."""
        now = self._clock.now()
        self.state.schedule.ask("once", now)
        self._once = True
        await self._run(now)

    async def _run(self, now: float) -> None:
        """Makes the run that is due at `now`."""
        revision, policy = self.state.revision, self.state.revision.active
        assert policy
        record = await self._record_for(policy, now)
        if record is None:
            return
        self.state.open(record)
        began = self._clock.monotonic()
        current = self._current = _RunTask(asyncio.create_task(self._execute(policy, record)))
        # The task is made first, so that its flush shares the write that this event causes.
        self._publish(RunBegan(record.id))
        if self.state.revision is not revision:
            self.stop_run("the policy was changed")
        try:
            await asyncio.wait([current.task])
        finally:
            await stop(current.task)
            self._current = None
            result, message = _ending(current)
            seconds = self._clock.monotonic() - began
            self._show_waiting()
            self._publish(RunEnded(record.id, result, message, self._clock.now(), seconds))
            self._retry_later(record)

    async def _record_for(self, policy: Policy, now: float) -> RunRecord | None:
        """A new record, that of the run which goes on, or that of the plan which was approved."""
        last = self.state.last
        approved = bool(last and last.head.trigger == Trigger.APPROVAL)
        trigger = self.state.schedule.begin(now, resume_first=approved)
        if last and trigger == Trigger.RESUME and not last.head.dry_run:
            return last
        if last and last.unfinished:
            self._publish(RunAbandoned(last.id))
        id, dry_run = RunId(self.state.id, int(now)), policy.spec.dry_run
        head = status.Run(
            start_time=status.moment(now),
            generation=self.state.revision.generation,
            trigger=last.head.trigger if last and trigger == Trigger.RESUME else trigger,
            dry_run=dry_run,
        )
        if self._waiting and trigger == Trigger.APPROVAL:
            return await self._waiting.claim(id, head)
        recorded = self.state.id.uid and not dry_run
        return RunRecord(id, head, new_name(id.policy.name, now) if recorded else "")

    async def _execute(self, policy: Policy, record: RunRecord) -> Finished:
        request = RunRequest(
            id=record.id,
            policy=policy,
            dry_run=policy.spec.dry_run,
            gate=lambda: self._gate(policy),
            peers=self._peers,
            next_is_due=self._next_is_due,
        )
        try:
            # Stored first, so that no successor can take a run that began for one still due.
            await self.store.flush()
            return await self._carry_out(request, record)
        except Exception as error:
            log.exception("Policy %s: the run crashed", self.state.id.name)
            return Finished(record.id, error=f"internal error: {error!r}")

    def _gate(self, policy: Policy) -> str:
        if not self._current:
            return "its run has ended"
        if self._current.stopped:
            return self._current.stopped
        if not timing.window_open(policy.spec, self._clock.now()):
            return _WINDOW_CLOSED
        return self.store.stale_reason()

    def _next_is_due(self) -> bool:
        now = self._clock.now()
        due = self.state.next_time(now)
        return not self._once and due is not None and due <= now

    def _retry_later(self, record: RunRecord) -> None:
        """An unfinished run is retried. A failed one waits as long as it has lasted so far."""
        if self._can_resume(record):
            now = self._clock.now()
            lasted = now - record.id.started if record.head.result == RunResult.FAILED else 0
            self.state.schedule.resume_in(min(max(lasted, SHORTEST_RETRY), LONGEST_RETRY), now)

    def _can_resume(self, record: RunRecord) -> bool:
        """Going on must not hand out a run's limits again, so what it spent must be known."""
        revision, head = self.state.revision, record.head
        if not (revision.active and record.unfinished and head.generation == revision.generation):
            return False
        age = self._clock.now() - record.id.started
        consent_lasts = revision.active.spec.approval_expires_after.seconds
        if head.trigger == Trigger.APPROVAL and age > consent_lasts:
            return False
        journalled = self._executor.run_state(self.state.id)
        if head.dry_run or (journalled and journalled.id == record.id):
            return True
        # A process that was killed left no completion time, and may have left a short count.
        counted = head.completion_time is not None or not revision.active.settings.limits.any
        return counted and not record.evicted and not record.in_flight


def _ending(current: _RunTask) -> tuple[RunResult, str]:
    if current.stopped:
        return RunResult.STOPPED, current.stopped
    if current.task.cancelled():
        return RunResult.INTERRUPTED, "the operator stopped"
    finished = current.task.result()
    if finished.error:
        return RunResult.FAILED, finished.error
    if not finished.stopped:
        return RunResult.COMPLETED, ""
    intended = finished.braked or finished.stopped == _WINDOW_CLOSED
    return RunResult.STOPPED if intended else RunResult.INTERRUPTED, finished.stopped
