"""From the wire form of everything but pods to records."""

from functools import lru_cache
from itertools import chain

from descheduler.cluster import wire_objects as wire
from descheduler.cluster.convert_pods import (
    namespace_of,
    node_terms,
    owners,
    seconds,
    selector,
    uid_of,
)
from descheduler.cluster.demand import Sizing, amounts, demand_of
from descheduler.cluster.objects import (
    AttachLimits,
    Attachment,
    Budget,
    Claim,
    Node,
    Owner,
    StorageClass,
    Volume,
)
from descheduler.cluster.quantities import LIMIT
from descheduler.cluster.selectors import Labels, NodeTerm, Requirement, Selector, Taint
from descheduler.cluster.wire import BETA_STORAGE_CLASS, BIND_COMPLETED

Controller = (
    wire.Deployment | wire.ReplicaSet | wire.StatefulSet | wire.ReplicationController | wire.Job
)


@lru_cache(maxsize=8192)  # nodes hold much the same images, and so share these tuples
def _image(image: wire.Image) -> tuple[tuple[str, int], ...]:
    return tuple((name, min(max(image.size_bytes, 0), LIMIT)) for name in image.names)


def node(given: wire.Node) -> Node:
    status = given.status
    return Node(
        given.metadata.name,
        given.metadata.labels,
        amounts(status.allocatable or status.capacity),
        cpu_capacity=amounts(status.capacity).get("cpu", 0),
        taints=tuple([Taint(t.key, t.value, t.effect) for t in given.spec.taints]),
        cordoned=given.spec.unschedulable,
        ready=all(c.status == "True" for c in status.conditions if c.type == "Ready"),
        images=tuple(chain.from_iterable(map(_image, status.images))),
        created=seconds(given.metadata.creation_timestamp),
        addresses=tuple([each.address for each in status.addresses]),
    )


def _rolling(given: Controller) -> bool:
    if not isinstance(given, wire.Deployment | wire.StatefulSet):
        return False
    status = given.status
    old_pods = status.replicas > status.updated_replicas
    if isinstance(status, wire.StatefulSetStatus):
        old_pods = old_pods and status.current_revision != status.update_revision
    return old_pods or status.observed_generation < given.metadata.generation


def owner(given: Controller) -> Owner:
    meta, spec, kind = given.metadata, given.spec, type(given).__name__
    namespace, template = namespace_of(meta), spec.template.spec
    if isinstance(spec, wire.ControllerSpec):
        selects = Selector.of(spec.selector) if spec.selector else None
    else:
        selects = selector(spec.selector) if spec.selector else None
    replicas = None
    if not isinstance(spec, wire.JobSpec):
        replicas = 1 if spec.replicas is None else spec.replicas
    controlled = any(reference.controller for reference in meta.owner_references)
    return Owner(
        kind,
        namespace,
        meta.name,
        uid_of(meta.uid, kind, namespace, meta.name),
        parent=owners(meta)[0] if controlled else None,
        replicas=replicas,
        selector=selects,
        rolling=_rolling(given),
        recreate=isinstance(spec, wire.DeploymentSpec) and spec.strategy.type == "Recreate",
        pinned=bool(template.node_name),
        requests=None if kind == "Deployment" else demand_of(Sizing.of(template)).requests,
        deleting=meta.deletion_timestamp is not None,
    )


def budget(given: wire.PodDisruptionBudget) -> Budget:
    spec, status = given.spec, given.status
    return Budget(
        namespace_of(given.metadata),
        given.metadata.name,
        selector(spec.selector),
        allowed=status.disruptions_allowed,
        healthy=status.current_healthy,
        desired=status.desired_healthy,
        stale=status.observed_generation < given.metadata.generation,
        always_allow_unready=spec.unhealthy_pod_eviction_policy == "AlwaysAllow",
        forbids_all=spec.max_unavailable in (0, "0", "0%") or spec.min_available == "100%",
    )


def service(given: wire.Service) -> Selector | None:
    return Selector.of(given.spec.selector) if given.spec.selector else None


def namespace(given: wire.Namespace) -> Labels:
    return {**given.metadata.labels, "kubernetes.io/metadata.name": given.metadata.name}


def priority(given: wire.PriorityClass) -> int:
    return given.value


def claim(given: wire.PersistentVolumeClaim) -> Claim:
    meta, spec = given.metadata, given.spec
    return Claim(
        namespace_of(meta),
        meta.name,
        volume=spec.volume_name if BIND_COMPLETED in meta.annotations else "",
        storage_class=meta.annotations.get(BETA_STORAGE_CLASS, spec.storage_class_name),
        access_modes=spec.access_modes,
        unusable=given.status.phase == "Lost" or meta.deletion_timestamp is not None,
    )


def volume(given: wire.PersistentVolume) -> Volume:
    csi, affinity = given.spec.csi or wire.Csi(), given.spec.node_affinity
    terms = node_terms(affinity.required) if affinity else None
    return Volume(given.metadata.name, given.metadata.labels, terms, csi.driver, csi.volume_handle)


def storage_class(given: wire.StorageClass) -> StorageClass:
    terms = tuple(
        NodeTerm(tuple(Requirement(e.key, "In", e.values) for e in term.match_label_expressions))
        for term in given.allowed_topologies
    )
    waits = given.volume_binding_mode == "WaitForFirstConsumer"
    return StorageClass(given.metadata.name, given.provisioner, waits, terms or None)


def attach_limits(given: wire.CSINode) -> AttachLimits:
    return {
        driver.name: driver.allocatable.count
        for driver in given.spec.drivers
        if driver.allocatable and driver.allocatable.count is not None
    }


def attachment(given: wire.VolumeAttachment) -> Attachment:
    spec = given.spec
    return Attachment(spec.node_name, spec.attacher, spec.source.persistent_volume_name)
