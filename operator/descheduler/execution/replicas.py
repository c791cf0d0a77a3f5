"""Questions about an owner's pods, asked only where a replacement was not seen to appear."""

from collections.abc import Sequence
from itertools import islice

from descheduler.cluster.objects import Owner
from descheduler.cluster.pods import Key, OwnerRef, Pod
from descheduler.cluster.snapshot import Snapshot
from descheduler.execution.events import Eviction
from descheduler.execution.ports import ClusterView

CLOCK_SKEW = 1  # seconds by which our clock may be ahead of the API server's


def owned_by(snapshot: Snapshot, owner: OwnerRef) -> list[Pod]:
    """The pods that it controls, less those that are terminating."""
    groups = (
        pods
        for shape, pods in snapshot.shapes.items()
        if shape.owners and shape.owners[0].uid == owner.uid and shape.owners[0].controller
    )
    return [pod for pods in groups for pod in pods if not pod.state.terminating]


def is_short(snapshot: Snapshot, owner: Owner, reference: OwnerRef, name: str) -> bool:
    """Whether it still wants a pod in place of the one called `name`."""
    wanted = owner.replicas or 0
    if owner.ordinals and (ordinal := _ordinal(name)) is not None:
        return ordinal < owner.ordinals.start + wanted
    return sum(pod.live for pod in owned_by(snapshot, reference)) < wanted


def likeliest_replacement(
    pods: Sequence[Pod], record: Eviction, recent_siblings: Sequence[str]
) -> Pod | None:
    """Among its owner's pods. Creation times are whole seconds, by the API server's clock."""
    named = [pod for pod in pods if pod.name in (record.replacement, record.pod)]
    since = int(record.time) - CLOCK_SKEW
    newer = [p for p in pods if p.created >= since and p.live and p.uid not in recent_siblings]
    return min(
        named or newer,
        key=lambda pod: (pod.node != record.predicted, pod.node == record.node, pod.created),
        default=None,
    )


def recent_siblings_of(pod: Pod, snapshot: Snapshot) -> tuple[str, ...]:
    """The UIDs of replicas too new for their age to tell them from a replacement."""
    since = int(snapshot.time) - CLOCK_SKEW
    recent = (each.uid for each in snapshot.shapes.get(pod.shape, ()) if each.created >= since)
    return tuple(islice(recent, 20))


def lower_ordinal(cluster: ClusterView, owner: Owner | None, key: Key) -> str:
    """The name of an unready pod that an OrderedReady StatefulSet waits for, or ""."""
    namespace, name = key
    if not (owner and owner.ordinals and owner.ordinals.ordered):
        return ""
    for ordinal in range(owner.ordinals.start, _ordinal(name) or 0):
        pod = cluster.pod((namespace, f"{owner.name}-{ordinal}"))
        if not (pod and pod.state.ready):
            return f"{owner.name}-{ordinal}"
    return ""


def _ordinal(name: str) -> int | None:
    suffix = name.rpartition("-")[2]
    return int(suffix) if suffix.isdecimal() else None
