"""Policies from a file, on the same workers as the operator's. They have no status."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from functools import partial

from descheduler.controller.status import PolicyState, Revision
from descheduler.controller.worker import Worker
from descheduler.controller.workers import Workers
from descheduler.errors import UserError
from descheduler.execution.executor import Executor
from descheduler.execution.ports import Clock
from descheduler.execution.request import Installation, file_policy_id
from descheduler.policy import timing
from descheduler.policy.compile import Policy
from descheduler.policy.status import stamp

log = logging.getLogger(__name__)

Named = Sequence[tuple[str, Policy]]


def check(policies: Named, installation: Installation) -> None:
    for name, policy in policies:
        if problem := installation.forbids(policy.settings):
            raise UserError(f"{name}: {problem}")
        spec = policy.spec
        if spec.approval == "Manual" and not (spec.dry_run or spec.suspend):
            raise UserError(
                f"{name}: a policy from a file has nowhere to wait for approval; "
                "apply it to a cluster that runs the operator, or add --dry-run"
            )


class FilePolicies:
    def __init__(
        self,
        policies: Named,
        workers: Workers,
        *,
        executor: Executor,
        clock: Clock,
        blocked: Callable[[], str],
    ) -> None:
        self._workers, self._executor, self._clock = workers, executor, clock
        for name, policy in policies:
            id = file_policy_id(name, policy)
            worker = Worker(
                PolicyState(id),
                executor=executor,
                clock=clock,
                blocked=blocked,
                peers=partial(workers.peers_of, id),
                publish=workers.publish,
            )
            worker.edit(Revision(0, policy))
            workers.add(worker)

    async def lead(self) -> None:
        await self._recover()
        try:
            for worker in self._workers:
                self._workers.start(worker.state.id, worker.loop())
            await asyncio.Event().wait()
        finally:
            await self._workers.stop()

    async def resign(self) -> None:
        self._workers.clear()

    async def run_once(self) -> bool:
        """Runs each policy now, whatever its schedule. Returns whether none was cut short."""
        await self._recover()
        runs, now = [], self._clock.now()
        for worker in self._workers:
            name, policy = worker.state.id.name, worker.state.revision.active
            if policy and not timing.window_open(policy.spec, now):
                opens = stamp(timing.next_window(policy.spec, now))
                log.info("Policy %s: nothing is evicted until a window opens at %s", name, opens)
            elif policy:
                runs.append(worker.run_once())
        await asyncio.gather(*runs)
        return not any(w.state.last and w.state.last.unfinished for w in self._workers)

    async def _recover(self) -> None:
        """Tidies up after a crash. A dry run writes nothing, so it leaves that too."""
        policies = (worker.state.revision.active for worker in self._workers)
        if any(policy and not policy.spec.dry_run for policy in policies):
            await self._executor.recover()
