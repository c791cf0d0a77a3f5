"""Tells when the cluster is in trouble, so that it gets no disruption that can wait."""

from collections import Counter
from collections.abc import Iterable

from descheduler.cluster.objects import ZONE, Node

CLUSTER_SHARE = 0.2
_ADVICE = "optional moves are held until they are Ready, cordoned or deleted"


def describe(nodes: Iterable[Node]) -> str:
    """What ails the cluster, or "". A cordoned node was taken out on purpose, and is left out."""
    total, down = Counter[str](), Counter[str]()
    for node in nodes:
        if not node.cordoned:
            zone = node.labels.get(ZONE, "")
            total[zone] += 1
            down[zone] += not node.ready
    for zone in sorted(total):
        if zone and 2 * down[zone] > total[zone]:
            return f"zone {zone} has {down[zone]} of {total[zone]} nodes NotReady; {_ADVICE}"
    # One node that fails is routine, however small the cluster.
    if down.total() > max(1, CLUSTER_SHARE * total.total()):
        return f"{down.total()} of {total.total()} nodes are NotReady; {_ADVICE}"
    return ""


def may_change(old: Node | None, new: Node | None) -> bool:
    """Whether this change to a node can alter what `describe` says."""
    if old is None or new is None:
        return True
    return (old.ready, old.cordoned, old.labels) != (new.ready, new.cordoned, new.labels)
