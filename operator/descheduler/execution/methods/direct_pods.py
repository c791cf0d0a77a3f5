"""The two writes that directing makes to a pod: naming its node, and lifting our gate."""

from typing import Any

from descheduler.cluster.pods import Key, Pod, Shape
from descheduler.cluster.snapshot import Snapshot
from descheduler.kube.client import Api, ApiError

GATE = "descheduler.io/directing"  # the scheduling gate, and a label that goes with it
TIMEOUT = 5

_STRATEGIC_MERGE = "application/strategic-merge-patch+json"
# It names our gate alone, so other controllers' gates stay, and no read has to come first.
_LIFT = {
    "metadata": {"labels": {GATE: None}},
    "spec": {"schedulingGates": [{"name": GATE, "$patch": "delete"}]},
}


def is_gated(pod: Pod) -> bool:
    return _has_gate(pod.shape) and not pod.state.terminating


def gated_pods(snapshot: Snapshot) -> list[Pod]:
    groups = (pods for shape, pods in snapshot.shapes.items() if _has_gate(shape))
    return [pod for pods in groups for pod in pods if is_gated(pod)]


def _has_gate(shape: Shape) -> bool:
    return GATE in shape.spec.gates or GATE in shape.labels


async def list_gated(api: Api) -> list[Key]:
    """For a process without a cache of the cluster."""
    listing = await api.request("GET", "/api/v1/pods", params={"labelSelector": GATE}, timeout=90)
    return [(pod["metadata"]["namespace"], pod["metadata"]["name"]) for pod in listing["items"]]


async def nominate(api: Api, pod: Pod, node: str) -> None:
    """kube-scheduler tries this node first, and binds there if the pod passes its filters."""
    patch = {"metadata": {"uid": pod.uid}, "status": {"nominatedNodeName": node}}
    await _patch(api, f"{_path(pod.namespace, pod.name)}/status", patch)


async def lift(api: Api, namespace: str, name: str) -> None:
    """A pod that is gone needs nothing."""
    try:
        await _patch(api, _path(namespace, name), _LIFT)
    except ApiError as error:
        if error.status != 404:
            raise


async def check_lift(api: Api, pod: Pod) -> None:
    """Raises if RBAC or admission would keep us from lifting a gate off a pod like this one."""
    await _patch(api, _path(pod.namespace, pod.name), _LIFT, dryRun="All")


def _path(namespace: str, name: str) -> str:
    return f"/api/v1/namespaces/{namespace}/pods/{name}"


async def _patch(api: Api, path: str, patch: dict[str, Any], **params: str) -> None:
    await api.request(
        "PATCH",
        path,
        patch,
        params=params,
        content_type=_STRATEGIC_MERGE,
        timeout=TIMEOUT,
        raw=True,
    )
