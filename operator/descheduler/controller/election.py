"""Stands for election for as long as the process runs, and leads whenever it may."""

import asyncio
import logging
from collections.abc import Callable
from typing import Protocol

from descheduler.controller.tasks import race, stop
from descheduler.kube.cache import Cache
from descheduler.kube.lease import Lease

log = logging.getLogger(__name__)


class Term(Protocol):
    """What a process does from when it takes the Lease until it loses it."""

    async def lead(self) -> None:
        """Runs the policies until cancelled."""

    async def resign(self) -> None:
        """Stores what it may, and forgets the rest."""


class Campaign:
    def __init__(self, lease: Lease | None, cache: Cache, new_term: Callable[[], Term]) -> None:
        self._lease, self._cache, self._new_term = lease, cache, new_term
        self._term: Term | None = None
        self._task: asyncio.Task[None] | None = None
        self._started = asyncio.Event()

    def start(self) -> None:
        """Does nothing if it has been started before."""
        self._task = self._task or asyncio.create_task(self._run())
        self._started.set()

    async def failure(self) -> None:
        """Never returns, and raises whatever ends the campaign."""
        await self._started.wait()
        assert self._task
        await asyncio.shield(self._task)

    async def stop(self) -> None:
        """Stops every run. The term's state stays until `resign`."""
        await stop(self._task)

    async def resign(self) -> None:
        term, self._term = self._term, None
        if term:
            await term.resign()

    async def _run(self) -> None:
        lease = self._lease
        if not lease:
            await self._lead()
        while lease:
            log.info("Standing for election as %s", lease.identity)
            await lease.acquire()
            log.info("Leading as %s", lease.identity)
            await race(lease.keep(), self._lead())
            log.warning("Another replica has taken the Lease")
            await self.resign()

    async def _lead(self) -> None:
        await self._cache.synced(patient=True)
        self._term = self._new_term()
        await self._term.lead()
