"""The evictions in flight over all policies, and whose turn it is to add one."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec import structs

from descheduler.cluster.pods import Pod
from descheduler.cluster.snapshot import Snapshot
from descheduler.execution.report import Eviction
from descheduler.execution.request import Run
from descheduler.execution.signal import Signal
from descheduler.execution.trail import Trail
from descheduler.kube.cache import Cache
from descheduler.planning.plan import Move
from descheduler.usage.meter import Gauge

MAX_IN_FLIGHT = 10
RESERVED = 3  # places that a policy leaves to others, if there are that many
BUDGET_LAG = 10  # seconds for a PodDisruptionBudget's status to show a recovery
OWNERS_IN_CACHE = ("ReplicaSet", "ReplicationController", "StatefulSet", "Job")


@dataclass(eq=False)
class Flight:
    run: Run
    gauge: Gauge
    eviction: Eviction
    trail: Trail
    counted: float = 0  # when its owner's pods were last counted

    @property
    def move(self) -> Move:
        return self.eviction.move


class Flights:
    def __init__(self, cache: Cache, changes: Signal) -> None:
        self._cache, self._changes = cache, changes
        self._flying: list[Flight] = []
        self._ended: list[tuple[float, Move]] = []
        self.queuing: set[str] = set()  # policies that want a place and have none

    def __iter__(self) -> Iterator[Flight]:
        return iter(self._flying)

    def __len__(self) -> int:
        return len(self._flying)

    @property
    def moves(self) -> list[Move]:
        return [flight.move for flight in self._flying]

    def of(self, run: Run) -> list[Flight]:
        return [flight for flight in self._flying if flight.run is run]

    def add(self, flight: Flight) -> None:
        self._flying.append(flight)

    def remove(self, flight: Flight) -> None:
        self._flying.remove(flight)
        now = time.monotonic()
        self._ended = [(t, move) for t, move in self._ended if now - t < BUDGET_LAG]
        if flight.trail.leaving:
            self._ended.append((now, flight.move))
        self._changes.notify()

    def has_place(self, name: str, others: int) -> bool:
        """Pods that are slow to start hold places for minutes, so the last few are kept for
        policies that have none, and a freed one goes to whoever holds the fewest."""
        held = Counter(flight.run.name for flight in self._flying)
        free = MAX_IN_FLIGHT - len(self._flying)
        idle_others = max(0, min(others, RESERVED) - len(held.keys() - {name}))
        fair = all(held[name] <= held[other] for other in self.queuing)
        return fair and free > (idle_others if held[name] else 0)

    def will_free(self, pod: Pod, snapshot: Snapshot, moves: list[Move]) -> bool:
        """Whether one of the moves that were in flight at the snapshot, or one that is just over,
        draws on this pod's workload or budgets."""
        alike = snapshot.workload(pod) in (move.workload for move in moves)
        return alike or _share_a_budget(pod, moves, snapshot) or self.just_freed(pod, snapshot)

    def just_freed(self, pod: Pod, snapshot: Snapshot) -> bool:
        """Whether one of its budgets may not yet show that a move is over."""
        now = time.monotonic()
        return _share_a_budget(pod, [m for t, m in self._ended if now - t < BUDGET_LAG], snapshot)

    def snapshot(self) -> Snapshot:
        """The cluster, with every pod in flight shown as leaving even where it does not say so."""
        snapshot = self._cache.snapshot()
        pods = [(flight.move.pod, self.old_pod(flight)) for flight in self._flying]
        staying = [pod for pod, now in pods if now and not now.state.terminating]
        if not staying:
            return snapshot
        return snapshot.with_pods(map(_terminating, staying), drop=staying)

    def old_pod(self, flight: Flight) -> Pod | None:
        pod = self._cache.pod(flight.move.pod.key)
        return pod if pod and pod.uid == flight.move.pod.uid else None

    def owed(self, flight: Flight) -> bool | None:
        """Whether the pod's owner is short of a replica. None where that cannot be known."""
        pod = flight.move.pod
        if not pod.shape.owners:
            return False
        reference = pod.shape.owners[0]
        owner = self._cache.owner(reference.uid)
        if owner is None or owner.deleting:
            known = reference.kind in OWNERS_IN_CACHE and reference.api_version in _BUILT_IN
            return False if known else None
        if owner.replicas is None:
            return None
        if time.monotonic() - max(flight.trail.sent, flight.counted) < 1:
            return True  # counting has a cost, and nearly every replacement comes sooner
        flight.counted = time.monotonic()
        shapes = self.snapshot().shapes.items()
        groups = (pods for shape, pods in shapes if shape.owners[:1] == (reference,))
        states = [other.state for pods in groups for other in pods]
        return sum(not (s.terminating or s.finished) for s in states) < owner.replicas

    def see(self, old: Pod | None, new: Pod | None) -> None:
        """Listens to the cache's pods."""
        if (pod := new or old) is None:
            return
        for flight in self._flying:
            trail = flight.trail
            if old is None and trail.claims(pod):
                trail.replacement = pod
            elif trail.replacement and trail.replacement.uid == pod.uid:
                trail.replacement = pod
                if new is None or pod.state.terminating:
                    trail.lose_replacement(time.monotonic())
            elif pod.uid != flight.move.pod.uid:
                continue
            self._changes.notify()
            if old is None:
                return


_BUILT_IN = ("", "v1", "apps/v1", "batch/v1")  # other groups have kinds of the same names


def _terminating(pod: Pod) -> Pod:
    return structs.replace(pod, state=structs.replace(pod.state, terminating=True, ready=False))


def _share_a_budget(pod: Pod, moves: list[Move], snapshot: Snapshot) -> bool:
    others = [move.pod.shape.labels for move in moves if move.pod.namespace == pod.namespace]
    return bool(others) and any(
        budget.namespace == pod.namespace
        and budget.selector.matches(pod.shape.labels)
        and any(map(budget.selector.matches, others))
        for budget in snapshot.budgets.values()
    )
