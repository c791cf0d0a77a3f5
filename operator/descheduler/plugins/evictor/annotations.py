"""The annotations by which a pod opts out of eviction, or volunteers for it."""

from collections.abc import Iterator

from descheduler.cluster import pods
from descheduler.cluster.pods import Pod, Shape
from descheduler.cluster.selectors import Labels
from descheduler.cluster.snapshot import Snapshot
from descheduler.plugins.args import Duration, Mistake

_YES = ("true", "yes", "y", "on", "1")
_NO = ("false", "no", "n", "off", "0")


def volunteers(shape: Shape) -> bool:
    return shape.annotations.get(pods.EVICT, "false").strip().lower() in ("", "true")


def sources(snapshot: Snapshot, shape: Shape) -> list[tuple[str, Labels]]:
    """Everything whose annotations speak for such a pod, by the words that a message uses."""
    found = [("it", shape.annotations)]
    found += [(f"its {o.kind} {o.name}", o.annotations) for o in snapshot.known_owners(shape)]
    if namespace := snapshot.namespaces.get(shape.namespace):
        found.append(("its namespace", namespace.annotations))
    return [(who, annotations) for who, annotations in found if annotations]


def opt_outs(found: list[tuple[str, Labels]], pod: Pod, now: float) -> Iterator[str]:
    for who, annotations in found:
        for key, value in annotations.items():
            if _protects(key, value.strip().lower(), pod, now):
                yield f"{who} is annotated {key}={value[:63]}"


def _protects(key: str, value: str, pod: Pod, now: float) -> bool:
    """A value that cannot be read protects, since whoever wrote it most likely meant that."""
    if key in (pods.EVICT, pods.SAFE_TO_EVICT):
        return value not in ("", *_YES)
    if key not in (pods.DO_NOT_DISRUPT, pods.DO_NOT_EVICT) or value in _NO:
        return False
    since = pod.started or pod.created
    try:
        return not since or now - since < Duration(value).seconds
    except Mistake:
        return True


def prefer_no_eviction(found: list[tuple[str, Labels]]) -> str:
    """Who asks that the pod be evicted last, or "" if nobody does."""
    return next((who for who, annotations in found if pods.PREFER_NO_EVICTION in annotations), "")


def disposable(shape: Shape, volume: str) -> bool:
    """Whether cluster-autoscaler is told that it may throw this local volume away."""
    listed = (name.strip() for name in shape.annotations.get(pods.SAFE_VOLUMES, "").split(","))
    return shape.annotations.get(pods.SAFE_TO_EVICT, "").lower() == "true" or volume in listed
