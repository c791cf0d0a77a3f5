"""The kinds that a snapshot holds: where each is served, and what is lost without it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from descheduler.cluster import convert_objects as convert
from descheduler.cluster import convert_owners
from descheduler.cluster import wire_objects as wire
from descheduler.cluster.convert_pods import namespace_of, uid_of
from descheduler.cluster.pods import Key
from descheduler.cluster.snapshot import Snapshot
from descheduler.cluster.wire import Meta, Object, Pod


@dataclass(frozen=True, eq=False)
class Kind:
    schema: type[Object]
    api_version: str
    resource: str
    table: str  # the field of Snapshot that holds it
    convert: Callable[[Any], object] | None  # None for pods, which are made of shared parts
    without: str  # how an answer is weaker when this kind is missing
    namespaced: bool = True
    optional: bool = False  # the operator runs without the right to read it

    @property
    def name(self) -> str:
        return self.schema.__name__

    @property
    def path(self) -> str:
        root = "apis" if "/" in self.api_version else "api"
        return f"/{root}/{self.api_version}/{self.resource}"

    def key(self, meta: Meta) -> Key | str:
        if self.table == "owners":
            return uid_of(meta.uid, self.name, namespace_of(meta), meta.name)
        return (namespace_of(meta), meta.name) if self.namespaced else meta.name


def _owner(
    schema: type[Object],
    api_version: str,
    to_record: Callable[[Any], object],
    without: str,
    optional: bool = False,
) -> Kind:
    resource = f"{schema.__name__.lower()}s"
    return Kind(schema, api_version, resource, "owners", to_record, without, optional=optional)


_STORAGE = "storage.k8s.io/v1"
_UNSIZED = "their replica counts, templates and default spreading are unknown"

PODS = Kind(Pod, "v1", "pods", "pods", None, "every node looks empty")
NODES = Kind(
    wire.Node, "v1", "nodes", "nodes", convert.node, "there is no cluster", namespaced=False
)
# fmt: off
KINDS = (
    PODS,
    NODES,
    _owner(wire.ReplicaSet, "apps/v1", convert_owners.replica_set,
           "pods are not traced to their Deployments"),
    _owner(wire.Deployment, "apps/v1", convert_owners.deployment,
           "Deployments in mid-rollout are not recognised"),
    _owner(wire.StatefulSet, "apps/v1", convert_owners.stateful_set, _UNSIZED),
    _owner(wire.ReplicationController, "v1", convert_owners.replica_set, _UNSIZED),
    _owner(wire.Job, "batch/v1", convert_owners.job, "pods are not traced to their CronJobs"),
    _owner(wire.DaemonSet, "apps/v1", convert_owners.daemon_set,
           "a DaemonSet's opt-out, staged update and minReadySeconds go unseen", optional=True),
    _owner(wire.CronJob, "batch/v1", convert_owners.owner,
           "an opt-out on a CronJob goes unseen", optional=True),
    Kind(wire.ResourceQuota, "v1", "resourcequotas", "quotas", convert.quota,
         "a pod can be evicted whose replacement a quota refuses", optional=True),
    Kind(wire.LimitRange, "v1", "limitranges", "container_defaults", convert.container_defaults,
         "a pod that states less than its quota demands is not moved", optional=True),
    Kind(wire.PodDisruptionBudget, "policy/v1", "poddisruptionbudgets", "budgets", convert.budget,
         "evictions that a budget would refuse are planned"),
    Kind(wire.Service, "v1", "services", "services", convert.service,
         "the scheduler's default spreading is predicted less well"),
    Kind(wire.Namespace, "v1", "namespaces", "namespaces", convert.namespace,
         "namespace selectors see no labels, and an opt-out on a namespace goes unseen",
         namespaced=False),
    Kind(wire.PriorityClass, "scheduling.k8s.io/v1", "priorityclasses", "priorities",
         convert.priority,
         "a deleted class goes unseen, and a priority threshold cannot be given by name",
         namespaced=False),
    Kind(wire.PersistentVolumeClaim, "v1", "persistentvolumeclaims", "claims", convert.claim,
         "no destination is found for pods with claims"),
    Kind(wire.PersistentVolume, "v1", "persistentvolumes", "volumes", convert.volume,
         "the nodes that a bound claim allows are unknown", namespaced=False),
    Kind(wire.StorageClass, _STORAGE, "storageclasses", "storage_classes", convert.storage_class,
         "the nodes that an unbound claim allows are unknown", namespaced=False),
    Kind(wire.CSINode, _STORAGE, "csinodes", "attach_limits", convert.attach_limits,
         "volume attach limits are not checked", namespaced=False),
    Kind(wire.VolumeAttachment, _STORAGE, "volumeattachments", "attachments", convert.attachment,
         "leftover attachments do not count towards attach limits", namespaced=False),
)
# fmt: on
BY_NAME = {kind.name: kind for kind in KINDS}


@dataclass(frozen=True)
class Loaded:
    """A snapshot from a file, or from a single look at a cluster."""

    snapshot: Snapshot
    missing: tuple[Kind, ...] = ()  # each says, in `without`, how the answer is weaker
    timed: bool = True  # False where a file does not say when it was taken
    presumed_ready: int = 0  # pods that a file puts on a node and gives no status


def weakening(missing: Iterable[Kind], snapshot: Snapshot) -> tuple[Kind, ...]:
    """Leaves out the kinds that nothing in the snapshot refers to."""
    owners = {ref.kind for shape in snapshot.shapes for ref in snapshot.lineage(shape)}
    if "ReplicaSet" in owners and not snapshot.owners:
        owners.add("Deployment")
    claims = any(shape.spec.claims or shape.spec.ephemeral_claims for shape in snapshot.shapes)
    storage = ("claims", "volumes", "storage_classes", "attach_limits", "attachments")
    needless = {*(() if claims else storage), *(() if snapshot.quotas else ("container_defaults",))}
    return tuple(
        kind
        for kind in missing
        if (kind.name in owners if kind.table == "owners" else kind.table not in needless)
    )


def kind_of(name: str, api_version: str) -> Kind | None:
    """None for other kinds, custom resources that borrow a name such as Node or Job included."""
    kind = BY_NAME.get(name)
    if kind is None or api_version in ("", kind.api_version):
        return kind
    return kind if api_version.rpartition("/")[0] == kind.api_version.rpartition("/")[0] else None
