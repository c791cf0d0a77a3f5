"""The cluster at one moment. Nothing changes a snapshot, so a thread can plan on it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from descheduler.cluster.objects import (
    AttachLimits,
    Attachment,
    Budget,
    Claim,
    Namespace,
    Node,
    Owner,
    Quota,
    StorageClass,
    Volume,
)
from descheduler.cluster.pods import Key, OwnerRef, Pod, Resources, Shape
from descheduler.cluster.selectors import Selector

_OWNER_DEPTH = 5  # owner references can form a cycle


class Workload(NamedTuple):
    """A pod's top owner, or the pod itself where it has none."""

    namespace: str
    kind: str
    name: str

    def __str__(self) -> str:
        return "/".join(self)


@dataclass(frozen=True)
class Snapshot:
    time: float
    nodes: Mapping[str, Node] = field(default_factory=dict)
    pods: Mapping[Key, Pod] = field(default_factory=dict)
    shapes: Mapping[Shape, tuple[Pod, ...]] = field(default_factory=dict)  # the same pods, grouped
    owners: Mapping[str, Owner] = field(default_factory=dict)  # by UID
    budgets: Mapping[Key, Budget] = field(default_factory=dict)
    services: Mapping[Key, Selector] = field(default_factory=dict)  # those that have a selector
    namespaces: Mapping[str, Namespace] = field(default_factory=dict)
    priorities: Mapping[str, int] = field(default_factory=dict)
    claims: Mapping[Key, Claim] = field(default_factory=dict)
    volumes: Mapping[str, Volume] = field(default_factory=dict)
    storage_classes: Mapping[str, StorageClass] = field(default_factory=dict)
    attach_limits: Mapping[str, AttachLimits] = field(default_factory=dict)  # by node
    attachments: Mapping[str, Attachment] = field(default_factory=dict)
    quotas: Mapping[Key, Quota] = field(default_factory=dict)
    container_defaults: Mapping[Key, Resources] = field(default_factory=dict)  # of LimitRanges
    unread: frozenset[str] = frozenset()  # the kinds whose absence from here proves nothing
    version: tuple[int, int] | None = None  # the API server's major and minor version

    def lineage(self, shape: Shape) -> list[OwnerRef]:
        """The pod's owner, that owner's owner and so on, ending with the top one."""
        chain = list(shape.owners[:1])
        while chain and len(chain) < _OWNER_DEPTH:
            owner = self.owners.get(chain[-1].uid)
            if owner is None or owner.parent is None:
                break
            chain.append(owner.parent)
        return chain

    def known_owners(self, shape: Shape) -> list[Owner]:
        """Those of the lineage that the snapshot holds."""
        return [owner for ref in self.lineage(shape) if (owner := self.owners.get(ref.uid))]

    def available(self, pod: Pod) -> bool:
        """Whether it has been Ready for as long as its owner's minReadySeconds."""
        return bool(self.count_available(pod.shape, [pod]))

    def count_available(self, shape: Shape, pods: Iterable[Pod]) -> int:
        wait = max((owner.min_ready_seconds for owner in self.known_owners(shape)), default=0)
        since = self.time - wait
        return sum(pod.state.ready and (not wait or pod.ready_changed <= since) for pod in pods)

    def workload(self, pod: Pod) -> Workload:
        chain = self.lineage(pod.shape)
        if not chain:
            return Workload(pod.namespace, "Pod", pod.name)
        return Workload(pod.namespace, chain[-1].kind, chain[-1].name)

    def with_pods(self, add: Iterable[Pod] = (), drop: Iterable[Pod] = ()) -> "Snapshot":
        """A copy without the pods in `drop`, then with those in `add`, whose names must be free."""
        pods, shapes = dict(self.pods), dict(self.shapes)
        gone = {pod for old in drop if (pod := pods.pop(old.key, None))}
        for shape in {pod.shape for pod in gone}:
            shapes[shape] = tuple(pod for pod in shapes[shape] if pod not in gone)
            if not shapes[shape]:
                del shapes[shape]
        for pod in add:
            pods[pod.key] = pod
            shapes[pod.shape] = (*shapes.get(pod.shape, ()), pod)
        return replace(self, pods=pods, shapes=shapes)
