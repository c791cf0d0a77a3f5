"""Builders of plain manifests, for the demo, tests and benchmarks. They need no extra.

What they return is complete, with UIDs, owners and status, so it serves as a snapshot taken at
`NOW`. `Sandbox.load` takes the same lists, and the real controllers then find nothing to do.
"""

import math
import uuid
import zlib
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec

from descheduler.cluster.objects import HOSTNAME, ZONE

Manifest = dict[str, Any]
Strings = Mapping[str, str]

NOW = 1_767_225_600  # 2026-01-01T00:00:00Z
DAY = 86_400
IMAGE = "registry.invalid/app:1"
REVISION_LABEL = "controller-revision-hash"

_API_VERSIONS = {
    "DaemonSet": "apps/v1",
    "Deployment": "apps/v1",
    "ReplicaSet": "apps/v1",
    "StatefulSet": "apps/v1",
    "Job": "batch/v1",
    "PodDisruptionBudget": "policy/v1",
    "PriorityClass": "scheduling.k8s.io/v1",
}
_BALANCE_STRATEGIES = {
    "Consolidate",
    "MakeRoomForPendingPods",
    "MoveToCheaperNodes",
    "HighNodeUtilization",
    "LoadVariationRiskBalancing",
    "LowNodeUtilization",
    "RemoveDuplicates",
    "RemovePodsViolatingTopologySpreadConstraint",
    "TargetLoadPacking",
}


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def manifest(kind: str, name: str, namespace: str = "", age: float = DAY, **body: Any) -> Manifest:
    """Any object. It shares nothing with its arguments, so a caller may edit it."""
    metadata = {
        "name": name,
        **({"namespace": namespace} if namespace else {}),
        "uid": str(uuid.uuid5(uuid.NAMESPACE_OID, f"{kind}/{namespace}/{name}")),
        "creationTimestamp": timestamp(NOW - age),
        **{key: value for key, value in body.pop("metadata", {}).items() if value},
    }
    whole = {"apiVersion": _API_VERSIONS.get(kind, "v1"), "kind": kind, "metadata": metadata}
    return msgspec.json.decode(msgspec.json.encode(whole | body), type=Manifest)


def namespace(name: str, labels: Strings | None = None) -> Manifest:
    labels = {"kubernetes.io/metadata.name": name, **(labels or {})}
    return manifest("Namespace", name, metadata={"labels": labels})


def priority_class(name: str, value: int) -> Manifest:
    return manifest("PriorityClass", name, value=value)


def taint(key: str, value: str = "", effect: str = "NoSchedule") -> Manifest:
    return {"key": key, "value": value, "effect": effect}


def node(
    name: str,
    cpu: str = "8",
    memory: str = "32Gi",
    *,
    zone: str = "a",
    labels: Strings | None = None,
    taints: Iterable[Manifest] = (),
    cordoned: bool = False,
    ready: bool = True,
    resources: Strings | None = None,
) -> Manifest:
    """`resources` adds to or overrides the allocatable cpu, memory and 110 pods."""
    room = {"cpu": cpu, "memory": memory, "pods": "110", **(resources or {})}
    condition = {"type": "Ready", "status": str(ready)}
    return manifest(
        "Node",
        name,
        metadata={"labels": {HOSTNAME: name, **({ZONE: zone} if zone else {}), **(labels or {})}},
        spec={"taints": list(taints), "unschedulable": cordoned},
        status={"capacity": room, "allocatable": room, "conditions": [condition]},
    )


def running(
    spec: Manifest, since: float = NOW - DAY, *, ready: bool = True, restarts: int = 0
) -> Manifest:
    """The status that a kubelet reports for a pod whose containers all run."""
    start = timestamp(since)
    conditions = {"PodScheduled": True, "ContainersReady": ready, "Ready": ready}
    container = {"ready": ready, "restartCount": restarts, "imageID": ""}
    return {
        "phase": "Running",
        "startTime": start,
        "conditions": [
            {"type": kind, "status": str(holds), "lastTransitionTime": start}
            for kind, holds in conditions.items()
        ],
        "containerStatuses": [
            {"name": c["name"], "image": c["image"], "state": {"running": {"startedAt": start}}}
            | container
            for c in spec["containers"]
        ],
    }


def pod(
    name: str,
    on: str | None,
    cpu: str | None = "500m",
    memory: str | None = "512Mi",
    *,
    namespace: str = "default",
    labels: Strings | None = None,
    annotations: Strings | None = None,
    container: Manifest | None = None,
    age: float = DAY,
    ready: bool = True,
    restarts: int = 0,
    status: Manifest | None = None,
    **spec: Any,
) -> Manifest:
    """A pod with no owner, running on the node `on`, or Pending if that is None.

    `container` and `status` override keys of its one container and of its status. Every other
    keyword is a field of the pod's spec, such as `affinity=` or `tolerations=`.
    """
    requests = {key: value for key, value in (("cpu", cpu), ("memory", memory)) if value}
    main = {"name": "main", "image": IMAGE, "resources": {"requests": requests}}
    spec = {"containers": [main | (container or {})], **spec, **({"nodeName": on} if on else {})}
    state = running(spec, NOW - age, ready=ready, restarts=restarts) if on else {"phase": "Pending"}
    metadata = {"labels": labels, "annotations": annotations}
    return manifest(
        "Pod", name, namespace, age, metadata=metadata, spec=spec, status=state | (status or {})
    )


def workload(
    name: str,
    on: Sequence[str | None],
    cpu: str | None = "500m",
    memory: str | None = "512Mi",
    *,
    kind: str = "Deployment",
    namespace: str = "default",
    labels: Strings | None = None,
    **options: Any,
) -> list[Manifest]:
    """A Deployment, ReplicaSet, StatefulSet, DaemonSet or Job, first in the list, and its pods.

    Pod `NAME-i` is on `on[i]`, labelled `app: NAME`. The other keywords are those of `pod`.
    """
    labels = {"app": name, **(labels or {})}
    if kind == "Job":
        options.setdefault("restartPolicy", "Never")
    if kind == "DaemonSet" and "nodeSelector" not in options:
        options.setdefault("affinity", node_affinity(HOSTNAME, *filter(None, on)))

    def replica(index: int, host: str | None, labels: Strings) -> Manifest:
        return pod(
            f"{name}-{index}", host, cpu, memory, namespace=namespace, labels=labels, **options
        )

    model = replica(0, None, labels)
    metadata = {k: v for k, v in model["metadata"].items() if k in ("labels", "annotations")}
    ready = sum(map(bool, on)) if options.get("ready", True) else 0
    template = {"metadata": metadata, "spec": model["spec"]}
    owners, added = _owners(kind, name, namespace, template, len(on), ready)
    pods = [replica(index, host, {**labels, **added}) for index, host in enumerate(on)]
    for meta in (made["metadata"] for made in pods):
        meta["ownerReferences"] = [reference(owners[-1])]
        if kind == "StatefulSet":
            meta["labels"]["statefulset.kubernetes.io/pod-name"] = meta["name"]
    return owners + pods


def _owners(
    kind: str, name: str, namespace: str, template: Manifest, replicas: int, ready: int
) -> tuple[list[Manifest], Strings]:
    """The chain of owners, top one first, and the labels that they add to their pods."""
    digest = f"h{zlib.crc32(name.encode()):08x}"
    spec: Manifest = {"selector": selector(name), "template": template}
    status: Manifest = {"observedGeneration": 1}
    counts = {"replicas": replicas, "readyReplicas": ready, "availableReplicas": ready}
    added: Strings = {}
    if kind == "Job":
        spec |= {"parallelism": replicas, "completions": replicas, "manualSelector": True}
        status = {"active": replicas, "ready": ready, "startTime": timestamp(NOW - DAY)}
    elif kind == "DaemonSet":
        added = {REVISION_LABEL: digest}
    else:
        spec["replicas"] = replicas
        status |= counts if kind == "ReplicaSet" else counts | {"updatedReplicas": replicas}
    if kind == "StatefulSet":
        revision = f"{name}-{digest}"
        added = {REVISION_LABEL: revision}
        status |= {"currentRevision": revision, "updateRevision": revision}
        status["currentReplicas"] = replicas
    top = manifest(kind, name, namespace, metadata={"generation": 1}, spec=spec, status=status)
    if kind != "Deployment":
        return [top], added
    added = {"pod-template-hash": digest}
    (child,), _ = _owners("ReplicaSet", f"{name}-{digest}", namespace, template, replicas, ready)
    labels = child["spec"]["template"]["metadata"]["labels"]
    labels |= added
    child["spec"]["selector"] = {"matchLabels": {"app": name, **added}}
    child["metadata"] |= {"labels": dict(labels), "ownerReferences": [reference(top)]}
    return [top, child], added


def reference(owner: Manifest) -> Manifest:
    identity = {key: owner["metadata"][key] for key in ("name", "uid")}
    return {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True} | identity


def selector(app: str) -> Manifest:
    return {"matchLabels": {"app": app}}


def budget(
    app: str,
    replicas: int,
    *,
    min_available: int | str | None = None,
    max_unavailable: int | str = 1,
    name: str = "",
    namespace: str = "default",
    **spec: Any,
) -> Manifest:
    """A PodDisruptionBudget, with the status that it has while all `replicas` are Ready."""

    def count(value: int | str) -> int:
        return value if isinstance(value, int) else math.ceil(int(value[:-1]) * replicas / 100)

    if min_available is None:
        spec["maxUnavailable"], desired = max_unavailable, max(replicas - count(max_unavailable), 0)
    else:
        spec["minAvailable"], desired = min_available, count(min_available)
    status = {
        "observedGeneration": 1,
        "expectedPods": replicas,
        "currentHealthy": replicas,
        "desiredHealthy": desired,
        "disruptionsAllowed": max(replicas - desired, 0),
    }
    return manifest(
        "PodDisruptionBudget",
        name or app,
        namespace,
        metadata={"generation": 1},
        spec={"selector": selector(app), **spec},
        status=status,
    )


def bound_volume(
    name: str,
    zone: str | None = None,
    *,
    namespace: str = "default",
    access: str = "ReadWriteOnce",
    driver: str = "csi.invalid",
) -> list[Manifest]:
    """A PersistentVolume, reachable only from `zone` if one is given, and the claim bound to it."""
    size = {"storage": "1Gi"}
    common = {"storageClassName": "", "accessModes": [access]}
    bound = manifest(
        "PersistentVolumeClaim",
        name,
        namespace,
        metadata={"annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
        spec=common | {"volumeName": name, "resources": {"requests": size}},
        status={"phase": "Bound"},
    )
    spec: Manifest = common | {
        "capacity": size,
        "claimRef": {key: bound["metadata"][key] for key in ("namespace", "name", "uid")},
        "csi": {"driver": driver, "volumeHandle": name},
    }
    if zone:
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [_term(ZONE, [zone])]}}
    return [manifest("PersistentVolume", name, spec=spec, status={"phase": "Bound"}), bound]


def claim(name: str) -> Manifest:
    """An entry for a pod's `volumes=`."""
    return {"name": name, "persistentVolumeClaim": {"claimName": name}}


def _term(key: str, values: Iterable[str]) -> Manifest:
    return {"matchExpressions": [{"key": key, "operator": "In", "values": list(values)}]}


def node_affinity(key: str, *values: str, weight: int = 0) -> Manifest:
    """For `affinity=`. Required, or preferred if it has a weight. Join several kinds with `|`."""
    term = _term(key, values)
    if weight:
        return {"nodeAffinity": _preferred({"weight": weight, "preference": term})}
    return {"nodeAffinity": _required({"nodeSelectorTerms": [term]})}


def pod_affinity(app: str, key: str = HOSTNAME, *, weight: int = 0) -> Manifest:
    term = {"topologyKey": key, "labelSelector": selector(app)}
    if weight:
        return {"podAffinity": _preferred({"weight": weight, "podAffinityTerm": term})}
    return {"podAffinity": _required([term])}


def anti_affinity(app: str, key: str = HOSTNAME, *, weight: int = 0) -> Manifest:
    return {"podAntiAffinity": pod_affinity(app, key, weight=weight)["podAffinity"]}


def _required(rule: object) -> Manifest:
    return {"requiredDuringSchedulingIgnoredDuringExecution": rule}


def _preferred(rule: Manifest) -> Manifest:
    return {"preferredDuringSchedulingIgnoredDuringExecution": [rule]}


def spread(app: str, key: str = ZONE, skew: int = 1, *, hard: bool = True, **more: Any) -> Manifest:
    """An entry for a pod's `topologySpreadConstraints=`."""
    action = "DoNotSchedule" if hard else "ScheduleAnyway"
    rule = {"topologyKey": key, "maxSkew": skew, "whenUnsatisfiable": action}
    return rule | {"labelSelector": selector(app)} | more


def policy_spec(plugins: Mapping[str, Manifest], **fields: Any) -> Manifest:
    """A spec with one profile. `plugins` maps each strategy, and DefaultEvictor, to its args."""
    points: dict[str, dict[str, list[str]]] = {}
    for name in plugins:
        if name != "DefaultEvictor":
            point = "balance" if name in _BALANCE_STRATEGIES else "deschedule"
            points.setdefault(point, {"enabled": []})["enabled"].append(name)
    config = [{"name": name, "args": args} for name, args in plugins.items()]
    return {"profiles": [{"name": "main", "pluginConfig": config, "plugins": points}], **fields}


def policy(plugins: Mapping[str, Manifest], name: str = "default", **fields: Any) -> Manifest:
    """A DeschedulerPolicy, as a user would write it, around `policy_spec`."""
    return {
        "apiVersion": "descheduler.io/v1beta1",
        "kind": "DeschedulerPolicy",
        "metadata": {"name": name},
        "spec": policy_spec(plugins, **fields),
    }
