"""Work that outlives the run that asked for it. None of its errors goes unseen."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from descheduler.errors import UserError
from descheduler.execution.signal import Signal

log = logging.getLogger("descheduler.execution")

RETRY_SECONDS = 2

Chore = Callable[[], Awaitable[object]]


class Tasks:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[None]] = set()

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("A background task failed", exc_info=error)

    async def close(self, patience: float = 0) -> bool:
        """Cancels what has not ended after `patience` seconds. Says whether all had."""
        if self._running and patience:
            await asyncio.wait(self._running, timeout=patience)
        late = [task for task in self._running if task.cancel()]
        await asyncio.gather(*late, return_exceptions=True)
        return not late


class Chores:
    """Takes back what was written to the cluster. A chore is retried while it raises UserError."""

    def __init__(self) -> None:
        self._tasks, self._changes = Tasks(), Signal()
        self._untried = 0
        self._closing = False

    def add(self, chore: Chore) -> None:
        self._untried += 1
        self._tasks.spawn(self._insist(chore))

    async def tried(self) -> None:
        """Returns once every chore has had its first try."""
        await self._changes.until(lambda: not self._untried)

    async def close(self, patience: float) -> None:
        self._closing = True
        self._changes.notify()
        if not await self._tasks.close(patience):
            log.warning("Left taints, gates or detached pods for the next process to take back")

    async def _insist(self, chore: Chore) -> None:
        try:
            complaint = await _attempt(chore, "")
        finally:
            self._untried -= 1
            self._changes.notify()
        while complaint:
            last = await self._changes.until(lambda: self._closing, RETRY_SECONDS)
            complaint = await _attempt(chore, complaint)
            if last:
                return


async def _attempt(chore: Chore, last_complaint: str) -> str:
    try:
        await chore()
    except UserError as error:
        if str(error) != last_complaint:
            log.warning("Cannot tidy up yet: %s", error)
        return str(error)
    return ""
