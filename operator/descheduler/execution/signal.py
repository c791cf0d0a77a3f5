"""Waiting for the cluster, or for another task, without polling hard."""

import asyncio
import contextlib
import time
from collections.abc import Callable

HEARTBEAT = 0.5  # deadlines and gates change with no event


class Signal:
    def __init__(self) -> None:
        self._event = asyncio.Event()

    def notify(self) -> None:
        self._event.set()
        self._event = asyncio.Event()

    def mark(self) -> asyncio.Event:
        return self._event

    async def wait(self, seconds: float = HEARTBEAT, since: asyncio.Event | None = None) -> None:
        """Until the next change, or the first one after the mark `since`."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await (since or self._event).wait()

    async def until(self, done: Callable[[], object], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not done():
            if time.monotonic() >= deadline:
                return False
            await self.wait(min(HEARTBEAT, deadline - time.monotonic()))
        return True
