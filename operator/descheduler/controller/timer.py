"""One policy's timer: it starts each run when due, and keeps the policy's state up to date."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Sequence

from descheduler.controller.attempt import Attempt, opening_of
from descheduler.controller.engine import Engine
from descheduler.controller.state import Ending, PolicyState, Revision
from descheduler.controller.tasks import stop
from descheduler.kube.events import policy_ref
from descheduler.planning.settings import Settings

log = logging.getLogger(__name__)

_LONGEST_SLEEP = 10  # the wall clock can jump
_POLL = 0.2
_INHERITED_SECONDS, _INHERITED_POLL = 300, 3


class Store:
    """Where a policy's state is kept. A policy from a file keeps it in memory alone."""

    def touch(self) -> None:
        """The state has changed."""

    async def flush(self) -> None:
        """Returns when the state as it is now has been kept."""

    def doubt(self) -> str:
        """Why the policy may no longer be what it was, if it may."""
        return ""


class Timer:
    def __init__(
        self, engine: Engine, state: PolicyState, peers: Callable[[], Sequence[Settings]]
    ) -> None:
        self.engine, self.state, self.peers = engine, state, peers
        self.store = Store()
        self._wake = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        self._latest: Attempt | None = None

    @property
    def running(self) -> bool:
        return self._task is not None and not self._task.done()

    def refresh(self) -> PolicyState:
        """The state, with the latest run summarized. That costs too much to do on every change."""
        if self._latest and self._latest.stale:
            self.state.last_run = self._latest.summarize()
        return self.state

    def edit(self, revision: Revision) -> None:
        suspended = revision.policy and revision.policy.spec.suspend
        self.retire(f"the policy was {'suspended' if suspended else 'changed'}")
        self.state.edit(revision, time.time())
        self.wake()

    def retire(self, why: str) -> None:
        """Ends the run under way, if there is one, before its next eviction."""
        if self._task and self._latest and self.running and not self._latest.retired:
            self._latest.retired = why
            self._task.cancel()

    def wake(self) -> None:
        self._wake.set()
        self.store.touch()

    async def loop(self) -> None:
        while True:
            self._wake.clear()
            now = time.time()
            due = self.state.next_time(now)
            if due is None or due > now:
                await self._sleep(due - now if due else _LONGEST_SLEEP)
            elif self.engine.obstacle or not self.engine.leading():
                await self._sleep(_POLL)
            else:
                await self.run(now)

    async def _sleep(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(min(seconds, _LONGEST_SLEEP)):
                await self._wake.wait()

    async def run(self, now: float) -> None:
        """Makes the run that is due at `now`."""
        state, policy = self.refresh(), self.state.revision.active
        assert policy
        opening = opening_of(state, policy, state.begin(policy, now), now)
        attempt = self._latest = Attempt(self, policy, opening)
        task = self._task = asyncio.create_task(self._execute(attempt))
        try:
            await asyncio.wait([task])
        finally:
            await stop(task)
            attempt.end(task.cancelled())
            self.refresh().ended(time.time())
            self._announce(attempt, time.time() - now)

    async def _execute(self, attempt: Attempt) -> None:
        try:
            with self.engine.span(self.state.name) as attempt.span:
                # Recorded first, so that no successor can take a run that began for one still due.
                await self.store.flush()
                await self.engine.executor.run(attempt.run)
                deadline = time.monotonic() + _INHERITED_SECONDS
                while attempt.held_by_inherited() and time.monotonic() < deadline:
                    await asyncio.sleep(_INHERITED_POLL)
                    attempt.again()
                    await self.engine.executor.run(attempt.run)
        except Exception as error:
            log.exception("Policy %s: the run crashed", self.state.name)
            attempt.run.report.error = f"internal error: {error!r}"

    def _announce(self, attempt: Attempt, seconds: float) -> None:
        name, run, report = self.state.name, self.state.last_run, attempt.run.report
        assert run
        failed = run.result == Ending.FAILED
        note = f"{run.result}: {run.message}. {run.summary}" if run.message else run.summary
        fields = {"policy": name, "result": run.result, "evicted": run.evicted}
        for notice in run.notices:
            log.warning("Policy %s: %s", name, notice)
        for step in report.steps:
            if step.error:
                log.error("Policy %s: %s failed: %s", name, step.step.strategy, step.error)
        if log.isEnabledFor(logging.DEBUG):
            for refusal in report.refusals:
                log.debug("Policy %s: kept %s: %s", name, refusal.pod, refusal.objection.detail)
        log.log(
            logging.ERROR if failed else logging.INFO, "Policy %s: %s", name, note, extra=fields
        )
        if self.state.uid and (failed or report.evicted):
            about = policy_ref(name, self.state.uid)
            self.engine.executor.events.emit(about, f"Run{run.result}", note, warning=failed)
        if self.engine.metrics:
            self.engine.metrics.finished(name, run.result, report, seconds)
