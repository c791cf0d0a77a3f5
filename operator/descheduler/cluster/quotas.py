"""Whether a ResourceQuota would admit a pod's replacement."""

from collections.abc import Iterator

from descheduler.cluster.objects import Quota
from descheduler.cluster.pods import Pod, Resources, Spec
from descheduler.cluster.snapshot import Snapshot

# A quota on one of these refuses any pod with a container that does not state it.
_MUST_BE_STATED = ("requests.cpu", "requests.memory", "limits.cpu", "limits.memory")


def quota_refusal(snapshot: Snapshot, pod: Pod, beside_old_pod: bool = False) -> str:
    """Why the replacement would be refused, or "". Usually the old pod has left by then."""
    for quota in _covering(snapshot, pod):
        old, new = _charges(pod.shape.spec), _replacement_charges(snapshot, pod)
        for key, hard in quota.hard.items():
            if key in _MUST_BE_STATED and key not in new:
                return f"ResourceQuota {quota.name} requires {key}, which the pod does not state"
            others = quota.used.get(key, 0) - (0 if beside_old_pod else old.get(key, 0))
            if new.get(key) and max(others, 0) + new[key] > hard:
                return f"ResourceQuota {quota.name} has too little {key} left"
    return ""


def _covering(snapshot: Snapshot, pod: Pod) -> Iterator[Quota]:
    for quota in snapshot.quotas.values():
        if quota.namespace == pod.namespace and quota.scopes.matches(_scopes(pod)):
            yield quota


def _scopes(pod: Pod) -> dict[str, str]:
    spec = pod.shape.spec
    terms = (*spec.affinity, *spec.anti_affinity, *(term for _, term in spec.preferred_pods))
    scopes = {
        "Terminating" if spec.has_deadline else "NotTerminating": "",
        "BestEffort" if pod.state.qos == "BestEffort" else "NotBestEffort": "",
    }
    if spec.priority_class:
        scopes["PriorityClass"] = spec.priority_class
    if any(term.namespaces or term.namespace_selector for term in terms):
        scopes["CrossNamespacePodAffinity"] = ""
    return scopes


def _stated(spec: Spec) -> list[dict[str, int]]:
    """What each container states, under the keys that a Quota has."""
    return [
        {f"requests.{name}": amount for name, amount in container.requests.items()}
        | {f"limits.{name}": amount for name, amount in container.limits.items()}
        for container in (*spec.containers, *spec.init_containers)
    ]


def _charges(spec: Spec) -> dict[str, int]:
    charges = {"pods": 1}
    for container in spec.containers:
        for name, amount in container.limits.items():
            charges[f"limits.{name}"] = charges.get(f"limits.{name}", 0) + amount
    return charges | {f"requests.{name}": size for name, size in spec.demand.requests.items()}


def _replacement_charges(snapshot: Snapshot, pod: Pod) -> dict[str, int]:
    """It has its template's size and today's defaults. A key that a container lacks is left out."""
    spec, defaults = pod.shape.spec, _defaults(snapshot, pod.namespace)
    charges = _charges(spec)
    for owner in snapshot.known_owners(pod.shape)[:1]:
        for name, amount in (owner.requests or {}).items():
            charges[f"requests.{name}"] = max(amount, charges.get(f"requests.{name}", 0))
    for key in () if spec.pod_level_resources else _MUST_BE_STATED:
        silent = sum(key not in stated for stated in _stated(spec))
        if silent and key not in defaults:
            charges.pop(key, None)
        elif silent:
            charges[key] = charges.get(key, 0) + silent * defaults[key]
    return dict.fromkeys(_MUST_BE_STATED if spec.pod_level_resources else (), 0) | charges


def _defaults(snapshot: Snapshot, namespace: str) -> Resources:
    ranges = (found for key, found in snapshot.container_defaults.items() if key[0] == namespace)
    return {key: amount for defaults in ranges for key, amount in defaults.items()}
