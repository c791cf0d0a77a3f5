"""Directing: admission gates a replacement, and we nominate its node and lift the gate.

Lifting a gate is always safe. So it needs no Lease, and no failure to nominate can prevent it.
"""

import asyncio
import contextlib
import logging
import math
from typing import Self

from descheduler.cluster.pods import Pod
from descheduler.errors import UserError
from descheduler.execution.methods import direct_pods
from descheduler.execution.methods.direct_awaited import Awaited, Choose, Direction
from descheduler.execution.methods.direct_parameter import NAME, Parameter
from descheduler.execution.methods.direct_pods import GATE, gated_pods, is_gated
from descheduler.execution.ports import ClusterView
from descheduler.kube.client import Api, ApiError

log = logging.getLogger("descheduler.execution")

CHOOSING_SECONDS = 1  # the longest that a replacement waits for its node to be chosen
FOREIGN_SECONDS = 5  # how long another process gets to lift its own gate
STRAGGLER_SECONDS = 1  # for a pod that is passing admission to reach our cache
RECHECK_SECONDS = 60  # how long we go by what we know of the admission policy
_LONGEST_MARGIN = 2

_NOT_INSTALLED = (
    f"the cluster has no {NAME}; the chart installs it with allow.directing=true "
    "where the API server serves MutatingAdmissionPolicy"
)


class Director:
    """One for a process. For as long as it is entered, it lets go of every pod with our gate."""

    def __init__(self, api: Api, cluster: ClusterView, allowed: bool = True) -> None:
        self._api, self._cluster, self._allowed = api, cluster, allowed
        self._parameter = Parameter(api)
        self._awaited = Awaited(cluster, self._parameter)
        self._releases: set[asyncio.Task[None]] = set()
        self._closing = asyncio.Event()
        self._problem, self._checked_at = "", -math.inf
        self._margin = 0.0  # seconds by which other API servers are taken to lag behind ours

    async def __aenter__(self) -> Self:
        self._stop_listening = self._cluster.listen("pods", self._see)
        self._writer = asyncio.create_task(self._awaited.keep_written())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._closing.set()
        try:
            for direction in self._awaited:
                self.undo(direction)
            with contextlib.suppress(UserError):  # the entries lapse by themselves
                await self._awaited.write()
            await asyncio.sleep(max(self._parameter.written_at + STRAGGLER_SECONDS - _now(), 0))
            if self._releases:
                await asyncio.wait(self._releases, timeout=direct_pods.TIMEOUT)
        finally:
            self._stop_listening()
            tasks = {self._writer, *self._releases}
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def problem(self) -> str:
        """Why replacements cannot be directed, or "". Each change of the answer is logged."""
        if not self._allowed:
            return "directing is not allowed"
        if _now() > self._checked_at + RECHECK_SECONDS:
            problem = await self._find_problem()
            if problem and problem != self._problem:
                log.warning("Landings are predicted and not directed: %s", problem)
            elif self._problem and not problem:
                log.info("Replacements can now be directed")
            self._problem, self._checked_at = problem, _now()
        return self._problem

    async def recover(self) -> None:
        """Closes the gate that an earlier process left open, and lets go of the pods it held."""
        if not await self.problem():
            await self._parameter.clear_others()
        for pod in gated_pods(self._cluster.snapshot()):
            if not self._is_ours(pod):
                await direct_pods.lift(self._api, *pod.key)
                log.info("Lifted the scheduling gate that an earlier process left on %s", pod)

    async def prepare(self, pod: Pod, choose: Choose, planned: str = "") -> Direction:
        """Returns once the pod's replacement will be held. If it raises, do not evict the pod."""
        direction = Direction(pod, choose, planned)
        await direct_pods.check_lift(self._api, pod)
        self._awaited.add(direction)
        try:
            await self._awaited.write()
            await self._parameter.wait_in_force()
            await asyncio.sleep(self._margin)
        except BaseException:
            self.undo(direction)
            self._checked_at = -math.inf
            raise
        return direction

    def undo(self, direction: Direction) -> None:
        """Stops awaiting the replacement. One that is held already is let go in any case."""
        self._awaited.remove(direction)

    async def _find_problem(self) -> str:
        try:
            await self._parameter.wait_in_force()
        except UserError as error:
            missing = isinstance(error, ApiError) and error.status == 404
            return _NOT_INSTALLED if missing else str(error)
        return ""

    def _is_ours(self, pod: Pod) -> bool:
        return pod.shape.labels.get(GATE) == self._parameter.holder

    def _see(self, old: Pod | None, new: Pod | None) -> None:
        if old or not new:
            return  # a pod can only get a gate as it is created
        direction = self._awaited.claim(new)
        if is_gated(new):
            release = asyncio.create_task(self._release(new, direction))
            self._releases.add(release)
            release.add_done_callback(self._releases.discard)
            self._margin *= 0.99
        elif direction:
            # The owner's API server may not have heard of the entry yet, although ours had.
            self._margin = min(2 * self._margin + 0.25, _LONGEST_MARGIN)
            log.warning("Cannot direct %s: it was created without the gate", new)
            direction.done.set()

    async def _release(self, pod: Pod, direction: Direction | None) -> None:
        seen_at = _now()
        if direction:
            await self._nominate(pod, direction)
        elif not self._is_ours(pod):
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), FOREIGN_SECONDS)
        await self._lift(pod)
        if direction:
            direction.held_seconds = _now() - seen_at
            direction.done.set()

    async def _nominate(self, pod: Pod, direction: Direction) -> None:
        try:
            node = direction.planned
            with contextlib.suppress(TimeoutError):
                node = await asyncio.wait_for(direction.choose(pod), CHOOSING_SECONDS)
            if node:
                await direct_pods.nominate(self._api, pod, node)
                direction.node = node
        except UserError as error:
            log.warning("Cannot direct %s: %s", pod, error)
        except Exception:
            log.exception("Cannot direct %s", pod)

    async def _lift(self, pod: Pod) -> None:
        """Tries for as long as the pod has the gate."""
        pause = 0.1
        while (now := self._cluster.pod(pod.key)) and now.uid == pod.uid and is_gated(now):
            try:
                await direct_pods.lift(self._api, *pod.key)
                return
            except UserError as error:
                log.warning("Cannot lift the scheduling gate off %s yet: %s", pod, error)
            await asyncio.sleep(pause)
            pause = min(2 * pause, 5)


def _now() -> float:
    return asyncio.get_running_loop().time()
