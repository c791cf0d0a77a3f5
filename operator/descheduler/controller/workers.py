"""The workers of all policies, which exist only while this process leads, and their events."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Iterator
from typing import Any

from descheduler.cluster.objects import STEERING_TAINT, Node
from descheduler.controller.run_record import RunRecord
from descheduler.controller.status import PolicyState
from descheduler.controller.tasks import stop
from descheduler.controller.worker import Worker
from descheduler.execution.events import BrakeChanged, Event, EvictionEvent, PolicyId, RunEvent
from descheduler.execution.holds import EMPTIED
from descheduler.execution.ports import Clock
from descheduler.policy.compile import Policy

log = logging.getLogger(__name__)

Observer = Callable[[RunEvent, RunRecord], None]  # the record already shows the event


class Workers:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._workers: dict[PolicyId, Worker] = {}
        self._deleted: dict[PolicyId, PolicyState] = {}  # until their last outcome has arrived
        self._tasks: dict[asyncio.Task[None], PolicyId] = {}
        self._observers: list[Observer] = []
        self.dead = ""  # names a worker that crashed, which only a restart mends

    def __iter__(self) -> Iterator[Worker]:
        return iter(list(self._workers.values()))

    def get(self, id: PolicyId) -> Worker | None:
        return self._workers.get(id)

    def add(self, worker: Worker) -> None:
        self._workers[worker.state.id] = worker

    def start(self, id: PolicyId, work: Coroutine[Any, Any, None]) -> None:
        """Runs `work` for as long as the policy exists."""
        task = asyncio.create_task(work)
        self._tasks[task] = id
        task.add_done_callback(self._ended)

    def remove(self, id: PolicyId) -> None:
        if worker := self._workers.pop(id, None):
            self._deleted[id] = worker.state
            worker.stop_run("the policy was deleted")
        for task, owner in self._tasks.items():
            if owner == id:
                task.cancel()

    async def stop(self) -> None:
        """Their states stay, so that evictions that were on the wire are still counted."""
        await stop(*self._tasks)

    def clear(self) -> None:
        self._workers.clear()
        self._deleted.clear()

    def observe(self, observer: Observer) -> Callable[[], None]:
        """Returns the way to stop."""
        self._observers.append(observer)
        return lambda: self._observers.remove(observer)

    def publish(self, event: Event) -> None:
        """Folds an event into its policy's state, and then tells the observers."""
        id = event.policy if isinstance(event, BrakeChanged) else event.run.policy
        worker = self._workers.get(id)
        state = worker.state if worker else self._deleted.get(id)
        if state is None:
            return
        if isinstance(event, BrakeChanged):
            state.brake = event.brake
            if worker:
                worker.wake()
            return
        record = state.apply(event)
        for observer in self._observers:
            try:
                observer(event, record)
            except Exception:
                log.exception("Policy %s: could not report %s", id.name, type(event).__name__)
        if worker:
            worker.store.touch(urgent=not isinstance(event, EvictionEvent))
        else:
            self._forget_settled()

    def peers_of(self, id: PolicyId) -> list[Policy]:
        """The other policies that evict."""
        others = (worker.state.revision.active for worker in self if worker.state.id != id)
        return [policy for policy in others if policy and not policy.spec.dry_run]

    def node_changed(self, old: Node | None, new: Node | None) -> None:
        if new is None or (old and _placement(old) == _placement(new)):
            return
        for worker in self:
            if worker.state.schedule.node_changed(self._clock.now()):
                worker.wake()

    def _ended(self, task: asyncio.Task[None]) -> None:
        id = self._tasks.pop(task)
        if not task.cancelled():
            self.dead = f"the timer of policy {id.name} has died"
            log.error("%s", self.dead, exc_info=task.exception())
        self._forget_settled()

    def _forget_settled(self) -> None:
        self._deleted = {
            id: state
            for id, state in self._deleted.items()
            if id in self._tasks.values() or any(record.in_flight for record in state.records)
        }


def _placement(node: Node) -> object:
    """What draws pods to a node or drives them off, apart from the taints that we set."""
    taints = {taint for taint in node.taints if taint.key not in (STEERING_TAINT.key, EMPTIED)}
    return node.labels, node.cordoned, node.ready, taints
