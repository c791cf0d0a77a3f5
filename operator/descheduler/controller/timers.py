"""The timers of all policies, which exist only while this process leads."""

import asyncio
import logging
import time
from collections.abc import Coroutine, Iterator
from typing import Any

from descheduler.cluster.objects import STEERING_TAINT, Node
from descheduler.controller.engine import Engine
from descheduler.controller.state import PolicyState, Trigger
from descheduler.controller.tasks import stop
from descheduler.controller.timer import Timer
from descheduler.planning.settings import Settings

log = logging.getLogger(__name__)


class Timers:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._timers: dict[str, Timer] = {}
        self._tasks: dict[asyncio.Task[None], Timer] = {}
        self.dead = ""  # names a timer that crashed, which only a restart mends

    def __iter__(self) -> Iterator[Timer]:
        return iter(list(self._timers.values()))

    def get(self, name: str) -> Timer | None:
        return self._timers.get(name)

    def add(self, state: PolicyState) -> Timer:
        timer = self._timers[state.name] = Timer(self._engine, state, lambda: self._peers(state))
        return timer

    def start(self, timer: Timer, work: Coroutine[Any, Any, None]) -> None:
        """Runs `work` for as long as the timer exists."""
        task = asyncio.create_task(work)
        self._tasks[task] = timer
        task.add_done_callback(self._ended)

    def remove(self, name: str) -> None:
        if timer := self._timers.pop(name, None):
            timer.retire("the policy was deleted")
            for task, owner in self._tasks.items():
                if owner is timer:
                    task.cancel()

    async def clear(self) -> None:
        self._timers.clear()
        await stop(*self._tasks)

    def node_changed(self, old: Node | None, new: Node | None) -> None:
        if new is None or (old and _placement(old) == _placement(new)):
            return
        for timer in self:
            timer.state.node_changed(time.time())
            if Trigger.NODE_CHANGE in timer.state.pending:
                timer.wake()

    def _peers(self, state: PolicyState) -> list[Settings]:
        others = (timer.state.revision.active for timer in self if timer.state is not state)
        return [policy.settings for policy in others if policy and not policy.spec.dry_run]

    def _ended(self, task: asyncio.Task[None]) -> None:
        timer = self._tasks.pop(task)
        if not task.cancelled():
            self.dead = f"the timer of policy {timer.state.name} has died"
            log.error("%s", self.dead, exc_info=task.exception())


def _placement(node: Node) -> object:
    """What draws pods to a node or drives them off, apart from our own steering."""
    return node.labels, node.cordoned, node.ready, set(node.taints) - {STEERING_TAINT}
