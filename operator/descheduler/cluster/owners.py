"""How each kind of owner replaces a pod. Whatever depends on that asks this table."""

from dataclasses import dataclass
from enum import Enum, auto

from descheduler.cluster.pods import REQUEST_EVICT_ONLY, OwnerRef, Shape


class Replaces(Enum):
    AT_ONCE = auto()  # as soon as the old pod starts to terminate
    WHEN_GONE = auto()
    SOMETIME = auto()  # either of those
    NEVER = auto()


@dataclass(frozen=True)
class OwnerKind:
    replaces: Replaces = Replaces.SOMETIME
    built_in: bool = False  # snapshots hold owners of this kind
    same_name: bool = False  # the replacement takes the old pod's name
    same_node: bool = False
    runs_once: bool = False  # its pods do work that ends, so it may owe no replacement
    migrates: bool = False  # what runs in the pod moves over alive
    spread_by_default: bool = False  # the scheduler spreads the pods that its selector picks
    one_revision: bool = False  # its own owner makes another of this kind for each revision


_NOBODY = OwnerKind(Replaces.NEVER)
_UNKNOWN = OwnerKind()
_REPLICA_SET = OwnerKind(Replaces.AT_ONCE, built_in=True, spread_by_default=True, one_revision=True)
# Each name has its API group, since other groups have kinds of the same names.
_KINDS = {
    "ReplicaSet": ("apps", _REPLICA_SET),
    "ReplicationController": ("", _REPLICA_SET),
    "Deployment": ("apps", OwnerKind(built_in=True)),
    "StatefulSet": (
        "apps",
        OwnerKind(Replaces.WHEN_GONE, built_in=True, same_name=True, spread_by_default=True),
    ),
    "DaemonSet": ("apps", OwnerKind(Replaces.WHEN_GONE, built_in=True, same_node=True)),
    "Job": ("batch", OwnerKind(built_in=True, runs_once=True)),
    "CronJob": ("batch", OwnerKind(built_in=True, runs_once=True)),
    "Node": ("", OwnerKind(same_node=True)),
    "VirtualMachineInstance": ("kubevirt.io", OwnerKind(migrates=True)),
}


def owner_kind(reference: OwnerRef) -> OwnerKind:
    group, kind = _KINDS.get(reference.kind, ("", _UNKNOWN))
    if reference.api_version.rpartition("/")[0] in (group, ""):
        return kind
    # A namesake, such as OpenKruise's DaemonSet, is taken to be as restrictive as the original.
    return OwnerKind(same_node=kind.same_node, runs_once=kind.runs_once)


def controller_kind(shape: Shape) -> OwnerKind:
    """The kind of the owner that replaces such a pod. An owner that is no controller does not."""
    return owner_kind(shape.owners[0]) if shape.owners and shape.owners[0].controller else _NOBODY


def migrates(shape: Shape) -> bool:
    return controller_kind(shape).migrates or REQUEST_EVICT_ONLY in shape.annotations


def runs_once(shape: Shape) -> bool:
    """Whether stopping such a pod loses its work. A virtual machine's pod never restarts either."""
    return controller_kind(shape).runs_once or not (shape.spec.restarts or migrates(shape))
