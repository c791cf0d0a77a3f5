"""What a workload's pods, taken together, say about evicting one of them."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator
from itertools import groupby, starmap
from typing import NamedTuple

from descheduler.cluster.owners import Replaces, controller_kind, migrates, runs_once
from descheduler.cluster.pods import REVISION_HASH, TEMPLATE_HASH, Pod, Shape
from descheduler.cluster.snapshot import Snapshot, Workload

_REVISION_LABELS = (TEMPLATE_HASH, "rollouts-pod-template-hash", REVISION_HASH)
# Database operators name the label after themselves: spilo-role, cnpg.io/instanceRole, and so on.
_ROLE_LABEL = re.compile(r"(?i).*role|app\.kubernetes\.io/component")
_PRIMARY_ROLES = ("primary", "master", "leader")
_STARTED_TOGETHER = 600  # seconds; an operator creates the first members one after another


class Availability(NamedTuple):
    wanted: int
    available: int


class Workloads:
    """An index of a snapshot, which `advance` carries over to a later one at little cost."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._indexed: set[Shape] = set()
        self._by_workload: dict[Workload, list[Shape]] = defaultdict(list)
        self._by_series: dict[Hashable, list[Shape]] = defaultdict(list)
        self._current = False
        self._health: dict[Workload, Availability] = {}
        self._rolling: dict[Hashable, bool] = {}

    def advance(self, snapshot: Snapshot) -> None:
        if len(self._indexed) > 2 * len(snapshot.shapes):  # most of them are long gone
            self._indexed.clear()
            self._by_workload.clear()
            self._by_series.clear()
        self.snapshot, self._current = snapshot, False
        self._health.clear()
        self._rolling.clear()

    def _index(self) -> None:
        if self._current:
            return
        shapes, self._current = self.snapshot.shapes, True
        for shape in shapes.keys() - self._indexed:
            self._indexed.add(shape)
            if shape.owners:
                self._by_workload[self.snapshot.workload(shapes[shape][0])].append(shape)
                self._by_series[self._revision(shape)[0]].append(shape)

    def _pods(self, shapes: list[Shape]) -> Iterator[Pod]:
        return (pod for shape in shapes for pod in self.snapshot.shapes.get(shape, ()))

    def members(self, workload: Workload) -> list[Pod]:
        self._index()
        return list(self._pods(self._by_workload.get(workload, [])))

    def health(self, workload: Workload, leaving: Collection[str] = ()) -> Availability:
        """`leaving` has the UIDs of pods that are as good as gone, which are left out."""
        if not leaving and workload in self._health:
            return self._health[workload]
        members = self.members(workload)
        pods = [pod for pod in members if pod.uid not in leaving]
        wanted = self._declared_replicas({pod.shape for pod in members})
        if wanted is None:
            wanted = sum(pod.live for pod in pods) + _unreplaced_failures(pods)
        alike = groupby(pods, lambda pod: pod.shape)
        health = Availability(wanted, sum(starmap(self.snapshot.count_available, alike)))
        return health if leaving else self._health.setdefault(workload, health)

    def _declared_replicas(self, shapes: set[Shape]) -> int | None:
        """The top owner's figure or, under an owner of a kind that we do not read, the sum."""
        declared = {}
        for shape in shapes:
            for owner in reversed(self.snapshot.known_owners(shape)):
                if owner.replicas is not None:
                    declared[owner.uid] = owner.replicas
                    break
        return sum(declared.values()) if declared else None

    def is_last_replica(self, pod: Pod) -> bool:
        """Whether nothing of its workload would be serving while it is replaced."""
        if not pod.state.ready or migrates(pod.shape) or runs_once(pod.shape):
            return False
        # An operator can run several apps, such as a database and its proxy, under one resource.
        owners = self.snapshot.known_owners(pod.shape)
        if owners and owners[-1].replicas == 1:
            return True
        available = self.health(self.snapshot.workload(pod)).available
        return available <= self.snapshot.available(pod)

    def has_two_revisions(self, shape: Shape) -> bool:
        if not shape.owners:
            return False
        self._index()
        series, _ = self._revision(shape)
        if series not in self._rolling:
            live = {pod.shape for pod in self._pods(self._by_series[series]) if pod.live}
            self._rolling[series] = len({self._revision(each)[1] for each in live} - {""}) > 1
        return self._rolling[series]

    def _revision(self, shape: Shape) -> tuple[Hashable, str]:
        """What the revisions of one template have in common, and which of them this is."""
        reference = shape.owners[0]
        label = next(filter(None, map(shape.labels.get, _REVISION_LABELS)), "")
        if not controller_kind(shape).one_revision:
            return reference.uid, label
        if owner := self.snapshot.owners.get(reference.uid):
            return (owner.parent or owner).uid, owner.uid
        return (shape.namespace, reference.name.removesuffix(f"-{label}")), label


def _unreplaced_failures(pods: list[Pod]) -> int:
    """An operator can leave a Failed member as it is, or start another and keep the Failed one."""
    failures = sorted(_failed_at(pod) for pod in pods if _needs_replacing(pod))
    replaced = 0
    for created in sorted(pod.created for pod in pods if pod.live):
        if replaced < len(failures) and created > failures[replaced]:
            replaced += 1
    return len(failures) - replaced


def _needs_replacing(pod: Pod) -> bool:
    if pod.state.phase != "Failed" or runs_once(pod.shape) or migrates(pod.shape):
        return False
    return controller_kind(pod.shape).replaces not in (Replaces.AT_ONCE, Replaces.NEVER)


def _failed_at(pod: Pod) -> int:
    recorded = max((pod.last_exit, *pod.transitions))
    return recorded if recorded > max(pod.started, pod.created) else pod.created + _STARTED_TOGETHER


def is_primary(shape: Shape) -> bool:
    """Whether a label marks such a pod as the member of a database that takes the writes."""
    return shape.labels.get("vault-active") == "true" or any(
        value.lower() in _PRIMARY_ROLES and _ROLE_LABEL.fullmatch(key)
        for key, value in shape.labels.items()
    )
