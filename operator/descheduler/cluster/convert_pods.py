"""From the wire form of a pod's parts to records. It runs once for each distinct part."""

from collections.abc import Iterator
from datetime import UTC
from functools import lru_cache

from descheduler.cluster import wire
from descheduler.cluster.demand import Sizing, demand_of, size_of
from descheduler.cluster.pods import (
    ANYWHERE,
    Condition,
    Container,
    ContainerState,
    Demand,
    Disk,
    HostPort,
    NodeRules,
    OwnerRef,
    PodTerm,
    Spec,
    Spread,
    State,
)
from descheduler.cluster.selectors import NOTHING, NodeTerm, Requirement, Selector, Toleration

_NO_AFFINITY = wire.Affinity()
# For hand-written manifests, where no API server has turned the class into a priority.
_CRITICAL = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}


def seconds(time: wire.Time) -> int:
    if time is None:
        return 0
    return max(0, int((time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()))


def namespace_of(meta: wire.Meta) -> str:
    return meta.namespace or "default"


def uid_of(uid: str, kind: str, namespace: str, name: str) -> str:
    """Manifests that never passed through an API server have no UIDs, and go by name."""
    return uid or f"{kind}/{namespace}/{name}"


def owners(meta: wire.Meta) -> tuple[OwnerRef, ...]:
    space = namespace_of(meta)
    return tuple(
        OwnerRef(
            ref.kind,
            ref.name,
            uid_of(ref.uid, ref.kind, space, ref.name),
            ref.api_version,
            ref.controller,
        )
        for ref in sorted(meta.owner_references, key=lambda ref: not ref.controller)
    )


def _requirements(expressions: tuple[wire.Expression, ...]) -> tuple[Requirement, ...]:
    return tuple(Requirement(e.key, e.operator, e.values) for e in expressions)


def selector(given: wire.LabelSelector | None) -> Selector:
    if given is None:
        return NOTHING
    labels = Selector.of(given.match_labels)
    if not given.match_expressions:
        return labels
    return Selector(labels.requirements + _requirements(given.match_expressions))


@lru_cache(maxsize=1024)
def _node_term(term: wire.NodeTerm) -> NodeTerm:
    return NodeTerm(_requirements(term.match_expressions), _requirements(term.match_fields))


def node_terms(given: wire.NodeSelector | None) -> tuple[NodeTerm, ...] | None:
    return None if given is None else tuple(map(_node_term, given.node_selector_terms))


def _pod_term(term: wire.PodTerm) -> PodTerm:
    spaces = None if term.namespace_selector is None else selector(term.namespace_selector)
    return PodTerm(selector(term.label_selector), term.topology_key, term.namespaces, spaces)


def _spread(given: wire.Spread) -> Spread:
    return Spread(
        selector(given.label_selector),
        given.topology_key,
        given.max_skew,
        hard=given.when_unsatisfiable != "ScheduleAnyway",
        min_domains=given.min_domains or 1,
        honor_affinity=given.node_affinity_policy != "Ignore",
        honor_taints=given.node_taints_policy == "Honor",
        match_label_keys=given.match_label_keys,
    )


@lru_cache(maxsize=1024)
def _tolerations(given: tuple[wire.Toleration, ...]) -> tuple[Toleration, ...]:
    return tuple(Toleration(t.key, t.operator, t.value, t.effect) for t in given)


def _container(given: wire.Container) -> Container:
    size = size_of(given.resources)
    return Container(given.image, size.requests, size.limits)


def _host_ports(given: wire.PodSpec) -> Iterator[HostPort]:
    sidecars = [c for c in given.init_containers if c.restart_policy == "Always"]
    for container in (*sidecars, *given.containers):
        for port in container.ports:
            number = port.host_port or (port.container_port if given.host_network else 0)
            if number > 0:
                address, sidecar = port.host_ip or "0.0.0.0", container in sidecars
                yield HostPort(number, port.protocol or "TCP", address, sidecar)


def _disks(volumes: tuple[wire.Volume, ...]) -> Iterator[Disk]:
    for volume in volumes:
        if gce := volume.gce_persistent_disk:
            yield Disk(f"gce/{gce.pd_name}", gce.read_only)
        elif ebs := volume.aws_elastic_block_store:
            yield Disk(f"ebs/{ebs.volume_id}", False)
        elif iscsi := volume.iscsi:
            yield Disk(f"iscsi/{iscsi.iqn}", iscsi.read_only)
        elif rbd := volume.rbd:  # two uses are of one image if they have any monitor in common
            for monitor in rbd.monitors:
                yield Disk(f"rbd/{monitor}/{rbd.pool or 'rbd'}/{rbd.image}", rbd.read_only)


def spec(given: wire.PodSpec, sizing: Sizing) -> Spec:
    affinity, volumes = given.affinity or _NO_AFFINITY, given.volumes
    nodes, near, apart = affinity.node_affinity, affinity.pod_affinity, affinity.pod_anti_affinity
    rules = ANYWHERE
    if given.node_selector or nodes.required:
        rules = NodeRules(Selector.of(given.node_selector), node_terms(nodes.required))
    preferred = [(p.weight, _pod_term(p.pod_affinity_term)) for p in near.preferred]
    preferred += [(-p.weight, _pod_term(p.pod_affinity_term)) for p in apart.preferred]
    grace = given.termination_grace_period_seconds
    return Spec(
        demand_of(sizing),
        containers=tuple(map(_container, given.containers)),
        init_containers=tuple(map(_container, given.init_containers)),
        cpu_overhead=sizing.overhead.requests.get("cpu", 0),
        pod_level_resources=bool(sizing.pod.requests or sizing.pod.limits),
        scheduler=given.scheduler_name or "default-scheduler",
        priority=given.priority or _CRITICAL.get(given.priority_class_name, given.priority),
        priority_class=given.priority_class_name,
        node_rules=rules,
        preferred_nodes=tuple([(p.weight, _node_term(p.preference)) for p in nodes.preferred]),
        tolerations=_tolerations(given.tolerations),
        affinity=tuple(map(_pod_term, near.required)),
        anti_affinity=tuple(map(_pod_term, apart.required)),
        preferred_pods=tuple(preferred),
        spread=tuple(map(_spread, given.topology_spread_constraints)),
        host_ports=tuple(_host_ports(given)),
        claims=tuple([c.claim_name for v in volumes if (c := v.persistent_volume_claim)]),
        ephemeral_claims=tuple([v.name for v in volumes if v.ephemeral]),
        disks=tuple(_disks(volumes)),
        host_paths=tuple([v.name for v in volumes if v.host_path]),
        empty_dirs=tuple([v.name for v in volumes if v.empty_dir and not v.empty_dir.medium]),
        resource_claims=bool(given.resource_claims),
        gates=tuple([gate.name for gate in given.scheduling_gates]),
        gang=given.scheduling_group is not None,
        restarts=given.restart_policy in ("", "Always"),
        has_deadline=given.active_deadline_seconds is not None,
        grace_seconds=30 if grace is None else grace,
    )


def _container_state(role: str, given: wire.ContainerStatus) -> ContainerState:
    now, restarts = given.state or wire.ContainerState(), given.restart_count
    if ended := now.terminated:
        return ContainerState(role, "terminated", ended.reason, ended.exit_code, restarts)
    if now.running:
        return ContainerState(role, "running", restarts=restarts)
    return ContainerState(
        role, "waiting", now.waiting.reason if now.waiting else "", None, restarts
    )


def state(given: wire.PodStatus, terminating: bool, qos: str, resized: Demand | None) -> State:
    ready = any(c.type == "Ready" and c.status == "True" for c in given.conditions)
    finished = given.phase in ("Succeeded", "Failed")
    roles = (
        ("init", given.init_container_statuses),
        ("app", given.container_statuses),
        ("ephemeral", given.ephemeral_container_statuses),
    )
    return State(
        given.phase or "Pending",
        ready=ready and not (terminating or finished),
        terminating=terminating,
        finished=finished,
        reason=given.reason,
        qos=qos,
        conditions=tuple([Condition(c.type, c.status, c.reason) for c in given.conditions]),
        containers=tuple([_container_state(role, s) for role, group in roles for s in group]),
        nominated_node=given.nominated_node_name,
        resized=resized,
        device_claim=given.extended_resource_claim_status is not None,
    )
