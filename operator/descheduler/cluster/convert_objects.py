"""From the wire form of everything but pods and their owners to records."""

from collections.abc import Set
from functools import lru_cache
from itertools import chain

from descheduler.cluster import wire_objects as wire
from descheduler.cluster.convert_pods import (
    namespace_of,
    node_terms,
    seconds,
    selector,
)
from descheduler.cluster.demand import amounts
from descheduler.cluster.objects import (
    NODE_ANNOTATIONS,
    AttachLimits,
    Attachment,
    Budget,
    Claim,
    Namespace,
    Node,
    Quota,
    StorageClass,
    Volume,
)
from descheduler.cluster.pods import ANNOTATIONS, Resources
from descheduler.cluster.quantities import LIMIT, parse
from descheduler.cluster.selectors import Labels, NodeTerm, Requirement, Selector, Taint
from descheduler.cluster.wire import BETA_STORAGE_CLASS, BIND_COMPLETED, Meta, Quantities

_QUOTA_ALIASES = {"count/pods": "pods"}
_QUOTA_ALIASES |= {name: f"requests.{name}" for name in ("cpu", "memory", "ephemeral-storage")}


def annotations_of(meta: Meta, kept: Set[str] = ANNOTATIONS) -> Labels:
    return {key: value for key, value in meta.annotations.items() if key in kept}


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
        annotations=annotations_of(given.metadata, NODE_ANNOTATIONS),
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


def namespace(given: wire.Namespace) -> Namespace:
    meta = given.metadata
    labels = {**meta.labels, "kubernetes.io/metadata.name": meta.name}
    return Namespace(meta.name, labels, annotations_of(meta))


def _quota_amounts(given: Quantities) -> Resources:
    keys = {key: _QUOTA_ALIASES.get(key, key) for key in given}
    return {key: parse(given[name], key.partition(".")[2]) for name, key in keys.items()}


def quota(given: wire.ResourceQuota) -> Quota:
    spec = given.spec
    scopes = [Requirement(scope, "Exists") for scope in spec.scopes]
    for each in spec.scope_selector.match_expressions:
        scopes.append(Requirement(each.scope_name, each.operator, each.values))
    return Quota(
        namespace_of(given.metadata),
        given.metadata.name,
        _quota_amounts(spec.hard),
        _quota_amounts(given.status.used),
        Selector(tuple(scopes)),
    )


def container_defaults(given: wire.LimitRange) -> Resources:
    """What a container gets where it states nothing, under the keys that a Quota has."""
    defaults: dict[str, int] = {}
    for item in given.spec.limits:
        if item.type == "Container":
            limits = amounts(item.default)
            requests = {**limits, **amounts(item.default_request)}
            defaults |= {f"limits.{name}": amount for name, amount in limits.items()}
            defaults |= {f"requests.{name}": amount for name, amount in requests.items()}
    return defaults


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
