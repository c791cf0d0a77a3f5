"""Keeps a Store equal to the cluster: one list and then a watch for every kind."""

import asyncio
import time
from collections.abc import Callable
from typing import Self

from descheduler.cluster.kinds import KINDS, NODES, PODS, Kind
from descheduler.cluster.objects import Node, Owner
from descheduler.cluster.pods import Key, Pod
from descheduler.cluster.snapshot import Snapshot
from descheduler.cluster.store import Store
from descheduler.errors import UserError
from descheduler.kube.client import Api, ApiError
from descheduler.kube.reflector import Listener, Reflector
from descheduler.kube.version import read_version
from descheduler.scheduling.releases import Version

# A quiet watch and a dead one look alike, so the server is told to end each watch this soon.
# One that outlives that by a quarter, in silence, has stalled.
WATCH_SECONDS = 20
_VERSION_SECONDS = 300  # a control plane is upgraded under a running operator
_VERSION_RETRY_SECONDS = 5


class NotSynced(UserError):
    """The cache holds only part of the cluster."""


class Cache:
    """`async with Cache(api) as cache` runs it. It retries every failure until it is closed."""

    def __init__(self, api: Api, watch_seconds: int = WATCH_SECONDS) -> None:
        self._api, self._store = api, Store()
        self.version: Version | None = None  # the API server's
        self._version_asked = False
        self._listeners: dict[str, list[Listener]] = {kind.table: [] for kind in KINDS}
        self._progress = asyncio.Event()
        self._reflectors = [
            Reflector(
                api, kind, self._store, self._listeners[kind.table], self._progress, watch_seconds
            )
            for kind in KINDS
        ]
        self._tasks: list[asyncio.Task[None]] = []

    async def __aenter__(self) -> Self:
        self._tasks = [asyncio.create_task(each.run()) for each in self._reflectors]
        self._tasks.append(asyncio.create_task(self._follow_version()))
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _follow_version(self) -> None:
        while True:
            found = await read_version(self._api)
            self.version, self._version_asked = found or self.version, True
            self._progress.set()
            await asyncio.sleep(_VERSION_SECONDS if found else _VERSION_RETRY_SECONDS)

    async def synced(self, patient: bool = False) -> None:
        """Waits until it is fresh. Unless `patient`, a failure to list or watch is raised."""
        while not self.fresh:
            settled = all(each.fresh or each.error for each in self._reflectors)
            if (settled and self._version_asked and not patient) or not self.alive:
                raise NotSynced(self.problem)
            self._progress.clear()
            await self._progress.wait()

    @property
    def fresh(self) -> bool:
        """Whether every kind that it needs is listed, and its watch is open and not overdue."""
        return self._version_asked and all(each.fresh for each in self._reflectors)

    @property
    def age(self) -> float:
        """Seconds since the quietest watch showed life. It stays below WATCH_SECONDS if well."""
        return time.monotonic() - min(each.heard for each in self._reflectors if not each.denied)

    @property
    def alive(self) -> bool:
        return bool(self._tasks) and not any(task.done() for task in self._tasks)

    @property
    def problem(self) -> str:
        """Why it is not fresh, in one line; "" if it is."""
        errors = [each.error for each in self._reflectors if each.error]
        denied = [e.action for e in errors if isinstance(e, ApiError) and e.status == 403]
        if len(denied) > 1:
            return f"not allowed to {', '.join(denied)}; grant list and watch on each"
        if errors:
            return str(errors[0])
        waiting = [each.kind.resource for each in self._reflectors if not each.fresh]
        if not (waiting or self._version_asked):
            return "waiting for the server's version"
        return f"waiting for the current state of {', '.join(waiting)}" if waiting else ""

    @property
    def unread(self) -> tuple[Kind, ...]:
        """The optional kinds that it runs without, because it may not list or watch them."""
        return tuple(each.kind for each in self._reflectors if each.denied)

    def snapshot(self) -> Snapshot:
        """Raises NotSynced before the first list ends, and while a kind is listed again."""
        if not all(each.complete or each.denied for each in self._reflectors):
            raise NotSynced(self.problem)
        unread = frozenset(kind.name for kind in self.unread)
        return self._store.snapshot(time.time(), unread, self.version)

    def pod(self, key: Key) -> Pod | None:
        return self._store.tables[PODS].get(key)

    def node(self, name: str) -> Node | None:
        return self._store.tables[NODES].get(name)

    def owner(self, uid: str) -> Owner | None:
        tables = (table for kind, table in self._store.tables.items() if kind.table == "owners")
        return next((table[uid] for table in tables if uid in table), None)

    def listen(self, table: str, listener: Listener) -> Callable[[], None]:
        """Reports each change to a field of Snapshot, such as "pods", just after it is made.

        The first list is not reported; what a later one finds is. Returns the way to stop.
        """
        self._listeners[table].append(listener)
        return lambda: self._listeners[table].remove(listener)
