"""Policies from a file, on the same timers as the operator's. Nothing is stored."""

import asyncio
import logging
import time
from collections.abc import Sequence

from descheduler.controller.engine import Engine
from descheduler.controller.state import Ending, PolicyState, Trigger
from descheduler.controller.summary import stamp
from descheduler.controller.timers import Timers
from descheduler.errors import UserError
from descheduler.policy import timing
from descheduler.policy.compile import Policy

log = logging.getLogger(__name__)

Named = Sequence[tuple[str, Policy]]


class Files:
    problem = ""

    def __init__(self, policies: Named, engine: Engine, timers: Timers) -> None:
        self._engine, self._timers = engine, timers
        self._states = [PolicyState(name) for name, _ in policies]
        for state, (name, policy) in zip(self._states, policies, strict=True):
            revision = engine.admit(policy, 0)
            if revision.problem:
                raise UserError(f"{name}: {revision.problem}")
            state.edit(revision, time.time())

    async def watch(self) -> None:
        for state in self._states:
            if state.revision.active:
                self._engine.executor.meter.track(state.name, state.revision.active)
        await asyncio.Event().wait()

    async def _recover(self) -> None:
        """Tidies up after a crash. A dry run writes nothing, so it leaves that too."""
        policies = (state.revision.active for state in self._states)
        if any(policy and not policy.spec.dry_run for policy in policies):
            await self._engine.executor.recover()

    async def lead(self) -> None:
        await self._recover()
        try:
            for state in self._states:
                timer = self._timers.add(state)
                self._timers.start(timer, timer.loop())
            await asyncio.Event().wait()
        finally:
            await self._timers.clear()

    async def save(self) -> None:
        """There is nowhere to keep anything."""

    async def run_once(self) -> bool:
        """Runs each policy now, whatever its schedule. Returns whether none was cut short."""
        await self._recover()
        runs, now = [], time.time()
        for state in self._states:
            timer, policy = self._timers.add(state), state.revision.active
            if policy and not timing.window_open(policy.spec, now):
                opens = stamp(timing.next_window(policy.spec, now))
                log.info(
                    "Policy %s: nothing is evicted until a window opens at %s", state.name, opens
                )
            elif policy:
                state.pending[Trigger.REQUEST] = now
                runs.append(timer.run(now))
        await asyncio.gather(*runs)
        endings = {state.last_run.result for state in self._states if state.last_run}
        return endings <= {Ending.COMPLETED, Ending.STOPPED}
