"""Waiting for the cluster, or for another task, without polling hard."""

import asyncio
import contextlib
import math
from collections.abc import Callable

HEARTBEAT = 0.5  # deadlines and gates change with no event


class Signal:
    def __init__(self) -> None:
        self._event = asyncio.Event()

    def notify(self) -> None:
        self._event.set()
        self._event = asyncio.Event()

    async def wait(self, seconds: float = HEARTBEAT) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._event.wait()

    async def until(
        self, done: Callable[[], object], seconds: float = math.inf, heartbeat: float = HEARTBEAT
    ) -> bool:
        """Says whether `done` came true in time."""
        time = asyncio.get_running_loop().time
        deadline = time() + seconds
        while not done():
            if time() >= deadline:
                return False
            await self.wait(min(heartbeat, deadline - time()))
        return True
