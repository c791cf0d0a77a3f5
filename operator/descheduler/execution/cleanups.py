"""Removes finished and unscheduled pods. Nothing is lost with them, so they are not paced."""

import asyncio
from collections.abc import Sequence

from descheduler.cluster.snapshot import Snapshot
from descheduler.execution.brakes import Brakes
from descheduler.execution.dispatcher import Dispatcher
from descheduler.execution.retries import Retries
from descheduler.execution.signal import Signal
from descheduler.execution.state import RunState
from descheduler.execution.supervisor import RunSupervisor
from descheduler.execution.tracked import record_of
from descheduler.planning.plan import Move
from descheduler.planning.settings import Limits, Settings

AT_ONCE = 8
SEEN_SECONDS = 5


class Cleanups:
    def __init__(
        self,
        settings: Settings,
        state: RunState,
        supervisor: RunSupervisor,
        dispatcher: Dispatcher,
        brakes: Brakes,
    ) -> None:
        self._settings, self._state, self._supervisor = settings, state, supervisor
        self._dispatcher, self._brakes = dispatcher, brakes
        self._retries = Retries(state, dispatcher)

    async def make(self, moves: Sequence[Move], snapshot: Snapshot) -> None:
        queue = iter(moves)

        async def work() -> None:
            for move in queue:
                await self._remove(move, snapshot)

        workers = [asyncio.create_task(work()) for _ in moves[:AT_ONCE]]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
        # The next plan must see them gone.
        last = [move.pod for move in moves[-AT_ONCE:] if move.pod.uid in self._state.spent]
        await Signal().until(
            lambda: not any(map(self._supervisor.unchanged, last)), SEEN_SECONDS, heartbeat=0.02
        )

    async def _remove(self, move: Move, snapshot: Snapshot) -> None:
        state, settings = self._state, self._settings
        while state.untried(move):
            state.spend(move)
            if state.id.policy.uid and settings.limits != Limits():
                await self._brakes.save(state.id.policy)  # a run that is resumed keeps its limits
            await self._supervisor.ready()
            if not self._supervisor.unchanged(move.pod):
                state.refund(move)
                return
            record = record_of(move, snapshot)
            answer = await self._dispatcher.clean_up(state.id, move, record, settings.grace_seconds)
            if not answer.spent:
                state.refund(move)
                await asyncio.sleep(self._retries.record_response(move, answer))
