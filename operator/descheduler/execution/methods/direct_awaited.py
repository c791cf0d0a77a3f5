"""The replacements that are awaited, and the keeping of the parameter equal to them."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field

from descheduler.cluster.owners import controller_kind
from descheduler.cluster.pods import TEMPLATE_HASH, Pod
from descheduler.errors import UserError
from descheduler.execution.methods.direct_parameter import LIFETIME, Parameter
from descheduler.execution.ports import ClusterView

log = logging.getLogger("descheduler.execution")

PATIENCE_SECONDS = 30  # how long a replacement is awaited once its pod is gone
_RENEWAL_SECONDS = LIFETIME / 4

Choose = Callable[[Pod], Awaitable[str]]  # gives the node for a held replacement, or ""


@dataclass(eq=False)
class Direction:
    """One pod's replacement, from before the eviction until it is let go."""

    pod: Pod
    choose: Choose
    planned: str = ""  # the node to name if choosing takes too long
    replacement: Pod | None = None
    node: str = ""  # where the replacement was nominated
    held_seconds: float = 0  # from seeing the replacement to lifting its gate
    done: asyncio.Event = field(default_factory=asyncio.Event)  # it is neither awaited nor held
    gone_at: float | None = None  # when the pod was first missed

    @property
    def owner(self) -> str:
        return self.pod.shape.owners[0].uid

    @property
    def keeps_name(self) -> bool:
        return controller_kind(self.pod.shape).same_name


class Awaited:
    def __init__(self, cluster: ClusterView, parameter: Parameter) -> None:
        self._cluster, self._parameter = cluster, parameter
        self._by_owner: dict[str, list[Direction]] = {}  # oldest first
        self._writing = asyncio.Lock()
        self._unwritten = False
        self._changed = asyncio.Event()

    def __iter__(self) -> Iterator[Direction]:
        return iter([each for directions in self._by_owner.values() for each in directions])

    def add(self, direction: Direction) -> None:
        self._by_owner.setdefault(direction.owner, []).append(direction)
        self._note_change()

    def remove(self, direction: Direction) -> None:
        directions = self._by_owner.get(direction.owner, [])
        if direction not in directions:
            return
        directions.remove(direction)
        if not directions:
            del self._by_owner[direction.owner]
        if direction.replacement is None:
            direction.done.set()
        self._note_change()

    def claim(self, new: Pod) -> Direction | None:
        """Takes out the direction whose pod this one replaces. A scale-up's pod replaces none."""
        owner = new.shape.owners[0].uid if new.shape.owners else ""
        due = [each for each in self._by_owner.get(owner, ()) if self._has_left(each.pod)]
        namesakes = [each for each in due if each.pod.name == new.name]
        direction = next(iter(namesakes or [each for each in due if not each.keeps_name]), None)
        if direction:
            direction.replacement = new
            self.remove(direction)
        return direction

    async def write(self) -> None:
        """One write serves all the changes that were made while it waited for its turn."""
        async with self._writing:
            if not self._unwritten:
                return
            self._unwritten = False
            names = {
                owner: [each.pod.name for each in directions if each.keeps_name]
                for owner, directions in self._by_owner.items()
            }
            try:
                await self._parameter.write(names)
            except BaseException:
                self._unwritten = True
                raise

    async def keep_written(self) -> None:
        """Writes each change, and renews the entries before they lapse. It never returns."""
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_RENEWAL_SECONDS if self._by_owner else None):
                    await self._changed.wait()
            self._give_up_overdue()
            self._changed.clear()
            # A stale cache would not show us the pods that we hold, so then the entries must lapse.
            if self._by_owner and not self._cluster.fresh:
                continue
            self._unwritten |= bool(self._by_owner)
            try:
                await self.write()
            except UserError as error:
                log.debug("Cannot update the awaited replacements: %s", error)

    def _note_change(self) -> None:
        self._unwritten = True
        self._changed.set()

    def _current(self, pod: Pod) -> Pod | None:
        now = self._cluster.pod(pod.key)
        return now if now and now.uid == pod.uid else None

    def _has_left(self, pod: Pod) -> bool:
        """Whether its owner has lost it: it is deleted, or detached to be replaced first."""
        now = self._current(pod)
        if now is None or now.state.terminating:
            return True
        return TEMPLATE_HASH in pod.shape.labels and TEMPLATE_HASH not in now.shape.labels

    def _give_up_overdue(self) -> None:
        """If it is our gate or label that gets a replacement refused, this lets it through."""
        now = asyncio.get_running_loop().time()
        for direction in self:
            if direction.gone_at is None and self._current(direction.pod) is None:
                direction.gone_at = now
            if direction.gone_at is not None and now - direction.gone_at > PATIENCE_SECONDS:
                self.remove(direction)
