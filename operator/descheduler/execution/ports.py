"""What execution needs from outside. Tests pass an in-memory cluster and virtual time."""

import asyncio
import time
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from descheduler.cluster.objects import Node, Owner
from descheduler.cluster.pods import Key, Pod
from descheduler.cluster.snapshot import Snapshot

T = TypeVar("T")


class Clock:
    """Waiting needs no method here: it is asyncio's, and follows the event loop's time."""

    def now(self) -> float:
        """Unix time, for what is stored or shown. It can jump."""
        return time.time()

    def monotonic(self) -> float:
        return time.monotonic()

    async def compute(self, work: Callable[[], T]) -> T:
        """Keeps long computations from stalling watches and the Lease."""
        return await asyncio.to_thread(work)


class ClusterView(Protocol):
    """The reading side of `kube.cache.Cache`."""

    @property
    def fresh(self) -> bool: ...

    @property
    def problem(self) -> str: ...

    def snapshot(self) -> Snapshot: ...

    def pod(self, key: Key) -> Pod | None: ...

    def node(self, name: str) -> Node | None: ...

    def owner(self, uid: str) -> Owner | None: ...

    def listen(self, table: str, listener: Callable[[Any, Any], None]) -> Callable[[], None]: ...
