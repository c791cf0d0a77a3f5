"""From the wire form of each built-in owner of pods to one kind of record."""

from typing import Any

from descheduler.cluster import wire_objects as wire
from descheduler.cluster.convert_objects import annotations_of
from descheduler.cluster.convert_pods import namespace_of, owners, selector, uid_of
from descheduler.cluster.demand import Sizing, demand_of
from descheduler.cluster.objects import Ordinals, Owner
from descheduler.cluster.selectors import Selector
from descheduler.cluster.wire import Object


def owner(given: Object, **fields: Any) -> Owner:
    meta, kind = given.metadata, type(given).__name__
    namespace = namespace_of(meta)
    return Owner(
        kind,
        namespace,
        meta.name,
        uid_of(meta.uid, kind, namespace, meta.name),
        parent=owners(meta)[0] if _is_controlled(given) else None,
        deleting=meta.deletion_timestamp is not None,
        annotations=annotations_of(meta),
        **fields,
    )


def _is_controlled(given: Object) -> bool:
    return any(reference.controller for reference in given.metadata.owner_references)


def _template(template: wire.Template) -> dict[str, Any]:
    return {
        "pinned": bool(template.spec.node_name),
        "requests": demand_of(Sizing.of(template.spec)).requests,
        "priority_class": template.spec.priority_class_name,
    }


def _replicas(given: int | None) -> int:
    return 1 if given is None else given


def _replica_failure(conditions: tuple[wire.OwnerCondition, ...]) -> str:
    failing = (c for c in conditions if c.type == "ReplicaFailure" and c.status == "True")
    return next((condition.reason or "no reason given" for condition in failing), "")


def deployment(given: wire.Deployment) -> Owner:
    spec, status = given.spec, given.status
    return owner(
        given,
        replicas=_replicas(spec.replicas),
        selector=selector(spec.selector) if spec.selector else None,
        lagging=status.observed_generation < given.metadata.generation,
        outdated=status.replicas > status.updated_replicas,
        recreate=spec.strategy.type == "Recreate",
        min_ready_seconds=spec.min_ready_seconds,
        replica_failure=_replica_failure(status.conditions),
    )


def replica_set(given: wire.ReplicaSet | wire.ReplicationController) -> Owner:
    spec, selects = given.spec, None
    if isinstance(spec, wire.ControllerSpec):
        selects = Selector.of(spec.selector) if spec.selector else None
    elif spec.selector:
        selects = selector(spec.selector)
    # A Deployment never edits a ReplicaSet's template, but a person may edit one that stands alone.
    containers = () if _is_controlled(given) else spec.template.spec.containers
    return owner(
        given,
        replicas=_replicas(spec.replicas),
        selector=selects,
        images=tuple([container.image for container in containers]),
        min_ready_seconds=spec.min_ready_seconds,
        replica_failure=_replica_failure(given.status.conditions),
        **_template(spec.template),
    )


def stateful_set(given: wire.StatefulSet) -> Owner:
    spec, status = given.spec, given.status
    staged = status.current_revision != status.update_revision
    ordinals = Ordinals(
        spec.ordinals.start,
        spec.pod_management_policy != "Parallel",
        spec.update_strategy.rolling_update.partition,
        status.current_revision,
        status.update_revision,
    )
    return owner(
        given,
        replicas=_replicas(spec.replicas),
        selector=selector(spec.selector) if spec.selector else None,
        lagging=status.observed_generation < given.metadata.generation,
        outdated=staged and status.replicas > status.updated_replicas,
        min_ready_seconds=spec.min_ready_seconds,
        ordinals=ordinals,
        **_template(spec.template),
    )


def daemon_set(given: wire.DaemonSet) -> Owner:
    spec, status = given.spec, given.status
    return owner(
        given,
        outdated=status.current_number_scheduled > status.updated_number_scheduled,
        min_ready_seconds=spec.min_ready_seconds,
        **_template(spec.template),
    )


def job(given: wire.Job) -> Owner:
    selects = selector(given.spec.selector) if given.spec.selector else None
    return owner(given, selector=selects, **_template(given.spec.template))
