"""What a method is, and what it is given."""

import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol

from descheduler.cluster.objects import Node
from descheduler.cluster.pods import Pod
from descheduler.execution.events import RunId
from descheduler.execution.tracked import TrackedEviction
from descheduler.kube.eviction import Answer
from descheduler.planning.plan import Command, Move
from descheduler.plugins.reasons import Objection

Proceed = Callable[[], Awaitable[Answer]]


class Supervisor(Protocol):
    """The questions that a method may put to the run."""

    def called_off(self) -> str:
        """Why the run may write no more, or ""."""

    async def protection(self, attempt: "EvictionAttempt") -> Objection | None:
        """What protects the old pod by now."""

    async def destination(self, attempt: "EvictionAttempt") -> str:
        """The node to send the replacement to, as things are now, or ""."""


@dataclass(frozen=True, eq=False)
class EvictionAttempt:
    """One move that is being made."""

    move: Move
    command: Command
    tracked: TrackedEviction
    supervisor: Supervisor
    grace_seconds: int | None = None

    async def until(self, done: Callable[[], object], seconds: float = math.inf) -> None:
        """Also returns when the eviction has an outcome, or its run is called off."""
        await self.tracked.changes.until(
            lambda: done() or self.tracked.settled or self.supervisor.called_off(), seconds
        )


class EvictionMethod:
    """Methods nest: each one's `execute` surrounds the next one's, and the last evicts."""

    def applies(self, move: Move) -> bool:
        return True

    async def prepare(self, attempt: EvictionAttempt) -> Objection | None:
        """Does what must come first, and loses nothing. An Objection keeps the pod."""
        return None

    async def execute(self, attempt: EvictionAttempt, proceed: Proceed) -> Answer:
        return await proceed()

    async def undo(self, attempt: EvictionAttempt) -> None:
        """Follows every `prepare`, however things went. It is retried while it raises UserError."""

    async def release(self, run: RunId) -> None:
        """The run has no more moves to make for now. It is retried in the same way."""

    async def recover(self) -> None:
        """Takes back what an earlier process left. It is retried in the same way."""

    def see_pod(self, old: Pod | None, new: Pod | None) -> None:
        """Hears of every change in the cache."""

    def see_node(self, old: Node | None, new: Node | None) -> None:
        """Hears of every change in the cache."""
