"""What a command needs beyond its moves: its node kept empty, or its room kept for a Pending pod.

As a method, it acts before the command's first pod goes.
"""

import logging
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial

from descheduler.cluster.objects import Node
from descheduler.cluster.pods import Pod
from descheduler.errors import UserError
from descheduler.execution.events import CommandSettled, Listener, RunId
from descheduler.execution.holds import NodeHolds
from descheduler.execution.methods.base import EvictionAttempt, EvictionMethod
from descheduler.execution.methods.direct_pods import nominate
from descheduler.execution.ports import Clock, ClusterView
from descheduler.execution.tasks import Chores
from descheduler.execution.tracked import Manner, TrackedEviction, is_unschedulable
from descheduler.kube.client import Api
from descheduler.planning.plan import Command, Reservation
from descheduler.plugins.reasons import Objection, Reason

log = logging.getLogger("descheduler.execution")

TO_TAKE_ROOM = 60  # seconds, once the room is free; the scheduler backs off for up to ten
NOMINATIONS = 50


@dataclass(eq=False)
class _Open:
    run: RunId
    command: Command
    evictions: dict[str, TrackedEviction] = field(default_factory=dict)  # by pod UID
    nominations: int = 0
    intruder: str = ""  # the latest other pod that was scheduled to a node with reserved room
    taken: dict[str, Pod] = field(default_factory=dict)  # by a Pending pod's UID: who got its room
    freed: float | None = None  # when the last of its pods was gone

    @property
    def begun(self) -> list[TrackedEviction]:
        return [each for each in self.evictions.values() if each.manner != Manner.UNSENT]


class Commands(EvictionMethod):
    def __init__(
        self,
        api: Api,
        cluster: ClusterView,
        holds: NodeHolds | None,
        chores: Chores,
        clock: Clock,
        emit: Listener,
        may_nominate: bool,
    ) -> None:
        """`holds` is None where nodes may not be tainted."""
        self._api, self._cluster, self._holds, self._chores = api, cluster, holds, chores
        self._clock, self._emit, self._may_nominate = clock, emit, may_nominate
        self._open: dict[int, _Open] = {}  # by the command's identity
        self._reserved: dict[str, tuple[_Open, Reservation]] = {}  # by the Pending pod's UID

    def unsettled(self, run: RunId) -> bool:
        return any(each.run == run for each in self._open.values())

    def must_wait(self, command: Command) -> bool:
        """Whether a command may not begin yet, since an earlier one's pod has not taken its room.

        The scheduler clears a nomination whenever it tries the pod in vain, and in that moment a
        smaller Pending pod can take room that is half freed.
        """
        if not command.reservations or id(command) in self._open:
            return False
        own = [each.pod for each in command.reservations]
        sizes = [pod.shape.spec.demand.requests for pod in own]
        earlier = (self._waiting(reservation) for _, reservation in self._reserved.values())
        return any(pod.uid in self._reserved for pod in own) or any(
            pod and pod.shape.spec.demand.requests not in sizes for pod in earlier
        )

    async def prepare(self, attempt: EvictionAttempt) -> Objection | None:
        command = attempt.command
        if not (command.empties or command.reservations):
            return None
        if command.reservations and not any(map(self._waiting, command.reservations)):
            return Objection(Reason.NO_GAIN, "the pod that needed room no longer does")
        if id(command) not in self._open:
            await self._begin(_Open(attempt.tracked.run, command))
        if opened := self._open.get(id(command)):
            if opened.intruder and not self._has_room(command):
                detail = f"{opened.intruder} has taken the room that was being made"
                return Objection(Reason.NO_GAIN, detail)
            opened.evictions[attempt.move.pod.uid] = attempt.tracked
            await self._nominate(opened)
        return None

    async def _begin(self, opened: _Open) -> None:
        command = opened.command
        self._open[id(command)] = opened
        self._reserved |= {each.pod.uid: (opened, each) for each in command.reservations}
        if self._holds and command.hold_seconds:
            try:
                await self._holds.hold(command.empties, command.hold_seconds)
            except UserError as error:
                log.warning("Cannot keep new pods off %s: %s", command.empties, error)

    def _waiting(self, reservation: Reservation) -> Pod | None:
        opened, own = self._reserved.get(reservation.pod.uid, (None, None))
        if opened and own is reservation and reservation.pod.uid in opened.taken:
            return None
        pod = self._cluster.pod(reservation.pod.key)
        return pod if pod and pod.uid == reservation.pod.uid and pod.live and not pod.node else None

    def _see_binding(self, pod: Pod, was_stuck: bool) -> None:
        """The scheduler gives freed room to whichever Pending pod it tries first.

        One that is at least as large, or that fitted nowhere else, has used it as well. The next
        plan serves the other.
        """
        here = [each for each in self._reserved.values() if each[1].node == pod.node]
        if any(reservation.pod.uid == pod.uid for _, reservation in here):
            return
        asks = pod.shape.spec.demand.requests
        for opened, reservation in here:
            needs = reservation.pod.shape.spec.demand.requests
            as_large = all(asks.get(r, 0) >= needs[r] for r in needs)
            if self._waiting(reservation) and (
                as_large or (was_stuck and not self._has_room(opened.command))
            ):
                opened.taken[reservation.pod.uid] = pod
                return
        for opened, _ in here:
            opened.intruder = str(pod)

    def _has_room(self, command: Command) -> bool:
        """Whether its Pending pods will fit once its other pods have gone."""
        snapshot, leaving = self._cluster.snapshot(), {move.pod.uid for move in command.moves}
        used = {each.node: Counter[str]() for each in command.reservations}
        for pod in snapshot.pods.values():
            if pod.node in used and pod.live and pod.uid not in leaving:
                used[pod.node].update(pod.shape.spec.demand.requests)
        for reservation in filter(self._waiting, command.reservations):
            node, needs = snapshot.nodes.get(reservation.node), reservation.pod.shape.spec.demand
            total = used[reservation.node]
            total.update(needs.requests)
            if not node or any(total[r] > node.allocatable.get(r, 0) for r in needs.requests):
                return False
        return True

    async def _nominate(self, opened: _Open) -> None:
        """The scheduler keeps a nominated pod's room from pods of the same priority or lower."""
        for reservation in opened.command.reservations if self._may_nominate else ():
            pod, still_open = self._waiting(reservation), id(opened.command) in self._open
            if pod and still_open and not pod.state.nominated_node:
                try:
                    await nominate(self._api, pod, reservation.node)
                except UserError as error:
                    log.warning("Cannot keep room for %s on %s: %s", pod, reservation.node, error)

    async def _withdraw_nomination(self, reservation: Reservation) -> None:
        pod = self._waiting(reservation)
        if pod and pod.uid not in self._reserved and pod.state.nominated_node == reservation.node:
            await nominate(self._api, pod, "")

    def abandon(self, command: Command, why: str) -> None:
        if opened := self._open.get(id(command)):
            served = command.reservations and not any(map(self._waiting, command.reservations))
            self._settle(opened, "" if served else why)

    def close(self) -> None:
        """Nobody will see these through. A node whose pods have all gone stays held."""
        for opened in list(self._open.values()):
            if opened.command.reservations or len(opened.begun) < len(opened.command.moves):
                self._settle(opened, "the process stopped first")

    async def recover(self) -> None:
        if self._holds:
            self._holds.recover()

    def see_pod(self, old: Pod | None, new: Pod | None) -> None:
        if self._holds:
            self._holds.see_pod(old, new)
        if new and new.node and not (old and old.node):
            self._see_binding(new, was_stuck=is_unschedulable(old))
        # Each time that the scheduler tries the pod in vain, it clears the nomination.
        if old and new and new.uid in self._reserved and not new.state.nominated_node:
            opened, _ = self._reserved[new.uid]
            if old.state.nominated_node and opened.nominations < NOMINATIONS:
                opened.nominations += 1
                self._chores.add(partial(self._nominate, opened))

    def see_node(self, old: Node | None, new: Node | None) -> None:
        if self._holds:
            self._holds.see_node(old, new)

    def tick(self) -> None:
        if self._holds:
            self._holds.tick()
        for opened in list(self._open.values()):
            if len(opened.begun) == len(opened.command.moves):
                self._review(opened)

    def _review(self, opened: _Open) -> None:
        command, now = opened.command, self._clock.monotonic()
        for each in opened.begun:
            if each.settled and not each.record.made:
                return self._settle(opened, f"{each.record} stayed: {each.record.detail}")
            if each.record.landed and each.record.landed == command.empties:
                return self._settle(opened, f"the replacement of {each.record} returned to it")
        waiting = [each for each in command.reservations if self._waiting(each)]
        if not waiting:
            placed = all(each.placed or each.settled for each in opened.begun)
            return self._settle(opened, "") if placed or not command.empties else None
        longest = max(each.sent + each.expected.grace_seconds for each in opened.begun)
        if opened.freed is None and (now > longest or all(map(self._is_gone, opened.begun))):
            opened.freed = now
        if opened.freed is not None and now - opened.freed > TO_TAKE_ROOM:
            why = f"{waiting[0].pod} is still Pending, though room was made on {waiting[0].node}"
            self._settle(opened, why, in_vain=True)
        return None

    def _is_gone(self, tracked: TrackedEviction) -> bool:
        pod = self._cluster.pod(tracked.key)
        return pod is None or pod.uid != tracked.record.uid

    def _settle(self, opened: _Open, failure: str, in_vain: bool = False) -> None:
        command = opened.command
        del self._open[id(command)]
        for reservation in command.reservations:
            self._reserved.pop(reservation.pod.uid, None)
            if (failure or opened.taken) and self._may_nominate:
                self._chores.add(partial(self._withdraw_nomination, reservation))
        if failure and self._holds and command.empties:
            self._holds.give_back(command.empties, failure)
        if opened.begun:
            served = tuple(
                replace(each, pod=opened.taken.get(each.pod.uid, each.pod))
                for each in command.reservations
            )
            command = replace(command, reservations=served)
            self._emit(CommandSettled(opened.run, command, failure, in_vain))
