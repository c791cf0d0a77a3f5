"""Replace first: a pod leaves its ReplicaSet and keeps serving, while the ReplicaSet makes another.

All state is on the pod, and each step is one write, so any process can undo it after a crash. The
ReplicaSet stays on as an owner that is not the controller: it ignores the pod, yet the garbage
collector still deletes the pod with it.
"""

from descheduler.cluster.pods import TEMPLATE_HASH, Pod
from descheduler.cluster.snapshot import Snapshot
from descheduler.execution.editing import Editor, Manifest
from descheduler.plugins.reasons import Objection, Reason

DETACHED = "descheduler.io/detached"  # a label; its value is the pod-template-hash that it replaces


def objection(pod: Pod, snapshot: Snapshot) -> Objection | None:
    """A pod that its Service selects by that label would stop serving once it is detached."""
    labels = pod.shape.labels
    rest = {key: value for key, value in labels.items() if key != TEMPLATE_HASH}
    for (namespace, name), selector in snapshot.services.items():
        if namespace == pod.namespace and selector.matches(labels) and not selector.matches(rest):
            detail = f"Service {name} selects it by {TEMPLATE_HASH}, so it cannot be replaced first"
            return Objection(Reason.CANNOT_OVERLAP, detail)
    return None


def detached(snapshot: Snapshot) -> list[Pod]:
    groups = (pods for shape, pods in snapshot.shapes.items() if DETACHED in shape.labels)
    return [pod for pods in groups for pod in pods if not pod.state.terminating]


async def detach(editor: Editor, pod: Pod) -> bool:
    return await _relabel(editor, pod, TEMPLATE_HASH, DETACHED, controlled=False)


async def reattach(editor: Editor, pod: Pod) -> bool:
    """The ReplicaSet then has one pod too many, and deletes the one that is unready or newer."""
    return await _relabel(editor, pod, DETACHED, TEMPLATE_HASH, controlled=True)


async def _relabel(editor: Editor, pod: Pod, old: str, new: str, controlled: bool) -> bool:
    def change(current: Manifest) -> Manifest | None:
        meta = current["metadata"]
        value = meta.get("labels", {}).get(old)
        if meta["uid"] != pod.uid or "deletionTimestamp" in meta or value is None:
            return None
        owners = [
            owner | {"controller": controlled} if owner["kind"] == "ReplicaSet" else owner
            for owner in meta.get("ownerReferences", ())
        ]
        return {"metadata": {"labels": {old: None, new: value}, "ownerReferences": owners}}

    return await editor.edit(f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}", change)
