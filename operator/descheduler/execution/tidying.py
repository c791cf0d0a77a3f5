"""Takes back taints and detached pods as soon as no run needs them, however their run ended."""

import asyncio
import logging

from descheduler.cluster.pods import Pod
from descheduler.execution import detaching
from descheduler.execution.editing import Editor
from descheduler.execution.flights import Flights
from descheduler.execution.request import Run
from descheduler.execution.steering import Steering

log = logging.getLogger("descheduler.execution")


class Tidier:
    def __init__(
        self, editor: Editor, steering: Steering, flights: Flights, turn: asyncio.Lock
    ) -> None:
        self._editor, self._steering, self._flights, self._turn = editor, steering, flights, turn
        self.abandoned: dict[str, Pod] = {}  # detached pods by UID, to go back
        self.steered: dict[Run, frozenset[str]] = {}  # kept between one move and the next
        self._doubtful: set[str] = set()
        self._complaint = ""

    def doubt(self, pod: Pod) -> None:
        """A write to detach the pod was given up on, and can still land."""
        self._doubtful.add(pod.uid)
        self.abandoned[pod.uid] = pod

    def see(self, old: Pod | None, new: Pod | None) -> None:
        """Listens to the cache's pods."""
        if old and old.uid in self._doubtful:
            if new is None:
                self._doubtful.remove(old.uid)
            elif all(move.pod.uid != new.uid for move in self._flights.moves):
                self.abandoned[new.uid] = new

    def awaited(self) -> set[str]:
        """The taints that replacements without a node yet depend on."""
        return {node for f in self._flights if not f.trail.placed for node in f.move.steer}

    async def tidy(self) -> bool:
        """Says whether all is well. One object that cannot be mended does not hold up the rest."""
        steps = (*map(self._reattach, self.abandoned.values()), self._untaint())
        failures = list(filter(None, await asyncio.gather(*steps, return_exceptions=True)))
        complaint = str(failures[0]) if failures else ""
        if complaint not in ("", self._complaint):
            log.warning("Cannot take back a steering taint or a detached pod yet: %s", complaint)
        self._complaint = complaint
        return not failures

    async def _reattach(self, pod: Pod) -> None:
        if await detaching.reattach(self._editor, pod):
            log.info("Returned %s to its ReplicaSet", pod)
        self.abandoned.pop(pod.uid, None)

    async def _untaint(self) -> None:
        if self._steering.nodes - self._needed():
            async with self._turn:
                await self._steering.set(self._steering.nodes & self._needed())

    def _needed(self) -> set[str]:
        return self.awaited().union(*self.steered.values())
