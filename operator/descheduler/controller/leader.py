"""What the operator does for as long as it holds the Lease: a worker a policy, and the history."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from descheduler.controller import conditions, status, stored
from descheduler.controller.approval import Approvals
from descheduler.controller.history import History
from descheduler.controller.policies import KnownPolicy, Policies
from descheduler.controller.reports import Reports
from descheduler.controller.run_objects import RunObjects
from descheduler.controller.sizes import clip
from descheduler.controller.status import PolicyState, Revision
from descheduler.controller.status_writer import StatusWriter
from descheduler.controller.takeover import inherit_runs
from descheduler.controller.tasks import race
from descheduler.controller.waiting_plan import WaitingPlan
from descheduler.controller.worker import Worker
from descheduler.controller.workers import Workers
from descheduler.errors import UserError
from descheduler.execution.events import PolicyId
from descheduler.execution.executor import Executor
from descheduler.execution.ports import Clock
from descheduler.kube.cache import Cache
from descheduler.kube.client import Api
from descheduler.kube.events import policy_ref
from descheduler.policy.history import RunObject
from descheduler.policy.status import PolicyStatus

log = logging.getLogger(__name__)

_LAST_WORDS = 3  # seconds for the final writes


class Leader:
    """One term of office. Nothing in it carries over to the next."""

    def __init__(
        self,
        policies: Policies,
        workers: Workers,
        *,
        api: Api,
        cache: Cache,
        executor: Executor,
        clock: Clock,
        leading: Callable[[], bool],
        retention: float,
    ) -> None:
        self._policies, self._workers = policies, workers
        self._api, self._cache, self._executor = api, cache, executor
        self._clock, self._leading = clock, leading
        self._runs = RunObjects(api, leading, retention)
        self._history = History(self._runs, clock)
        self._reports = Reports(api, cache, clock, leading, retention)
        self._writers: dict[PolicyId, StatusWriter] = {}
        self._taken_over: set[PolicyId] = set()
        self._stop_observing = [workers.observe(o.on_event) for o in (self._history, self._reports)]

    async def lead(self) -> None:
        """Runs the policies until cancelled."""
        await self._executor.recover()
        await self._policies.refresh()  # the watch may not yet show the last leader's last write
        await self._history.load()
        with suppress(UserError):  # Its loop tries again, and says why.
            await self._reports.load()
        stop_telling = self._policies.run_on(self)
        try:
            await race(self._history.loop(), self._reports.loop(self._is_active))
        finally:
            stop_telling()
            await self._workers.stop()

    async def resign(self) -> None:
        """Stores what has changed, unless that is already somebody else's to write."""
        writes = [self._writers[id].sync() for id in self._taken_over]
        with suppress(TimeoutError):
            async with asyncio.timeout(_LAST_WORDS):
                await asyncio.gather(*writes, self._history.flush(), self._reports.flush())
        for stop_observing in self._stop_observing:
            stop_observing()
        self._workers.clear()

    def start_or_change(self, policy: KnownPolicy) -> None:
        worker = self._workers.get(policy.id)
        if worker is None:
            self._start(policy)
            return
        self._writers[policy.id].observe(policy.body)
        if policy.id in self._taken_over:
            self._change(worker, policy)

    def stop(self, id: PolicyId) -> None:
        self._workers.remove(id)
        self._writers.pop(id, None)
        self._taken_over.discard(id)
        self._executor.forget(id)
        self._history.policy_deleted(id)
        self._reports.wake()

    def _start(self, policy: KnownPolicy) -> None:
        id = policy.id
        writer = self._writers[id] = StatusWriter(
            id,
            policy.body,
            lambda previous: self._render(state, previous),
            partial(self._policies.answered, id),
            api=self._api,
            events=self._executor.events,
            clock=self._clock,
            leading=self._leading,
        )
        state = stored.restore(id, writer.saved, self._clock.now())
        changed = partial(self._waiting_changed, id)
        unfinished = self._history.claim_unfinished(id)
        waiting = WaitingPlan(id, self._history.waiting(id), self._runs, self._clock, changed)
        approvals = Approvals(
            waiting,
            executor=self._executor,
            events=self._executor.events,
            cluster=self._cache,
            clock=self._clock,
            publish=self._workers.publish,
        )
        worker = Worker(
            state,
            executor=self._executor,
            clock=self._clock,
            blocked=lambda: self._cache.problem or ("" if self._leading() else "not leading"),
            peers=partial(self._workers.peers_of, id),
            publish=self._workers.publish,
            store=writer,
            waiting=waiting,
            run=approvals.run,
        )
        # Other policies must heed this one from now on, though it is not yet running.
        if writer.saved.observed_generation == policy.revision.generation:
            state.revision = policy.revision
        self._workers.add(worker)
        self._workers.start(id, self._work(worker, writer, unfinished))

    async def _work(
        self, worker: Worker, writer: StatusWriter, unfinished: list[RunObject]
    ) -> None:
        state, saved = worker.state, writer.saved
        await inherit_runs(state, unfinished, self._executor, self._workers.publish)
        if state.revision.policy or state.revision.problem:
            self._announce(state.id, state.revision)
            worker.go_on(saved.next_run_time.timestamp() if saved.next_run_time else None)
        self._taken_over.add(state.id)
        if policy := self._policies.get(state.id.name):
            self._change(worker, policy)
        await race(worker.loop(), writer.loop())

    def _change(self, worker: Worker, policy: KnownPolicy) -> None:
        if worker.state.revision is not policy.revision:
            worker.edit(policy.revision)
            self._announce(policy.id, policy.revision)
            self._reports.wake()
        worker.request_run(policy.run_request)

    def _waiting_changed(self, id: PolicyId, run: RunObject | None) -> None:
        self._history.set_waiting(id, run)
        self._reports.set_waiting(id.name, run)

    def _is_active(self, name: str) -> bool:
        policy = self._policies.get(name)
        return bool(policy and policy.revision.active)

    def _announce(self, id: PolicyId, revision: Revision) -> None:
        if revision.policy:
            log.info("Policy %s: generation %d is in force", id.name, revision.generation)
            return
        problem = clip(revision.problem, 4096)
        log.error("Policy %s is invalid and evicts nothing: %s", id.name, problem)
        about = policy_ref(id.name, id.uid)
        self._executor.events.emit(about, "InvalidPolicy", problem, warning=True)

    def _render(self, state: PolicyState, previous: PolicyStatus) -> PolicyStatus:
        now, generation = self._clock.now(), state.revision.generation
        health = conditions.true_condition(state, self._cache.problem, now)
        remarks = [
            f"the operator may not list {kind.resource}, so {kind.without}"
            for kind in self._cache.unread
        ]
        if problem := self._history.problem:
            remarks.append(f"no history is kept: {problem}")
        held = conditions.conditions(health, generation, previous.conditions, now)
        return status.render(state, held, remarks, now)
