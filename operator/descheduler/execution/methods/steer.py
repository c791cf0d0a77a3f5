"""The taint that keeps replacements off the nodes that a policy is relieving or emptying."""

import asyncio
from collections.abc import Set

from descheduler.cluster.objects import STEERING_TAINT, Node
from descheduler.execution.events import RunId
from descheduler.execution.methods.base import EvictionAttempt, EvictionMethod, Proceed
from descheduler.execution.methods.editing import Editor
from descheduler.execution.methods.taints import set_taint
from descheduler.execution.ports import ClusterView
from descheduler.execution.signal import Signal
from descheduler.execution.tasks import Chores
from descheduler.kube.eviction import Answer
from descheduler.plugins.reasons import Objection

SEEN_SECONDS = 10
SCHEDULER_LAG = 0.3  # its watch of nodes and its watch of pods are not in step
WRITES_AT_ONCE = 8


class Steer(EvictionMethod):
    """It applies to every move, since one that is not steered must not meet another's taints."""

    def __init__(self, editor: Editor, cluster: ClusterView, chores: Chores) -> None:
        self._editor, self._cluster, self._chores = editor, cluster, chores
        self._lock, self._changes = asyncio.Lock(), Signal()
        self._awaited: set[EvictionAttempt] = set()  # their replacements have no node yet
        self._kept: dict[RunId, frozenset[str]] = {}  # between one move of a run and the next
        self._tainted: set[str] = set()
        self._unsure: set[str] = set()  # a write was sent and not answered
        self._touched: set[str] = set()

    async def prepare(self, attempt: EvictionAttempt) -> Objection | None:
        self._kept[attempt.tracked.run] = attempt.move.steer
        self._awaited.add(attempt)
        async with self._lock:
            await self._set(self._needed_now())
        return None

    async def execute(self, attempt: EvictionAttempt, proceed: Proceed) -> Answer:
        answer = await proceed()
        if answer.spent and attempt.move.steer:
            # Not `attempt.until`: a replacement needs its taints even if its run has ended.
            tracked = attempt.tracked
            await tracked.changes.until(lambda: tracked.placed or tracked.settled)
        return answer

    async def undo(self, attempt: EvictionAttempt) -> None:
        self._awaited.discard(attempt)
        await self._remove_spare()

    async def release(self, run: RunId) -> None:
        self._kept.pop(run, None)
        await self._remove_spare()

    async def recover(self) -> None:
        nodes = self._cluster.snapshot().nodes.values()
        self._unsure |= {n.name for n in nodes if STEERING_TAINT in n.taints} - self._tainted
        await self._remove_spare()

    def see_node(self, old: Node | None, new: Node | None) -> None:
        """A write that was given up on can still land."""
        if new is None:
            self._touched.discard(old.name if old else "")
        elif STEERING_TAINT in new.taints and new.name in self._touched - self._tainted:
            self._unsure.add(new.name)
            self._chores.add(self._remove_spare)
        self._changes.notify()

    def _needed_now(self) -> set[str]:
        waiting = (each for each in self._awaited if not each.tracked.placed)
        return set().union(*{each.move.steer for each in waiting})

    async def _remove_spare(self) -> None:
        if self._tainted or self._unsure:
            async with self._lock:
                needed = self._needed_now().union(*self._kept.values())
                await self._set((self._tainted | self._unsure) & needed)

    async def _set(self, wanted: Set[str]) -> None:
        """Leaves the taint on exactly these nodes, and gives the scheduler time to see that."""
        lost = {name for name in wanted & self._tainted if not self._shows(name, True)}
        changes = sorted((self._tainted ^ wanted) | self._unsure | lost)
        for start in range(0, len(changes), WRITES_AT_ONCE):
            batch = (self._mark(n, n in wanted) for n in changes[start : start + WRITES_AT_ONCE])
            for failure in filter(None, await asyncio.gather(*batch, return_exceptions=True)):
                raise failure
        if changes:
            await self._changes.until(
                lambda: all(self._shows(name, name in wanted) for name in changes), SEEN_SECONDS
            )
            await asyncio.sleep(SCHEDULER_LAG)

    def _shows(self, name: str, tainted: bool) -> bool:
        node = self._cluster.node(name)
        return node is None or (STEERING_TAINT in node.taints) == tainted

    async def _mark(self, name: str, tainted: bool) -> None:
        self._unsure.add(name)
        self._touched.add(name)
        await set_taint(self._editor, name, STEERING_TAINT.key, "" if tainted else None)
        self._unsure.discard(name)
        (self._tainted.add if tainted else self._tainted.discard)(name)
