"""Whether a pod can go on serving until its replacement does."""

from descheduler.cluster.pods import TEMPLATE_HASH, Pod
from descheduler.cluster.quotas import quota_refusal
from descheduler.cluster.snapshot import Snapshot
from descheduler.planning.settings import Settings

_ONE_NODE_MODES = {"ReadWriteOnce", "ReadWriteOncePod"}


def replaces_first(snapshot: Snapshot, settings: Settings, pod: Pod) -> bool:
    """Whether it is the only replica of a Deployment, and the policy wants it to overlap."""
    if not (settings.replace_first and pod.state.ready):
        return False
    owners = snapshot.known_owners(pod.shape)[1:2]
    alone = any(owner.kind == "Deployment" and owner.replicas == 1 for owner in owners)
    return alone and not (settings.plain_fallback and clash(snapshot, pod))


def clash(snapshot: Snapshot, pod: Pod) -> str:
    """Why two copies of such a pod cannot run at once, or "" if they can."""
    deployment = snapshot.known_owners(pod.shape)[1]
    if deployment.recreate:
        return "its Deployment has the Recreate strategy"
    if deployment.lagging or deployment.outdated:
        return "its Deployment is in mid-rollout"
    for name in pod.shape.spec.claims:
        claim = snapshot.claims.get((pod.namespace, name))
        if claim and not _ONE_NODE_MODES.isdisjoint(claim.access_modes):
            return f"its claim {name} is ReadWriteOnce"
    if not all(disk.shareable for disk in pod.shape.spec.disks):
        return "it has a disk that only one pod can mount"
    return _selected_by_hash(snapshot, pod) or quota_refusal(snapshot, pod, beside_old_pod=True)


def _selected_by_hash(snapshot: Snapshot, pod: Pod) -> str:
    """The old pod loses that label, and would stop serving."""
    labels = pod.shape.labels
    rest = {key: value for key, value in labels.items() if key != TEMPLATE_HASH}
    for (namespace, name), selector in snapshot.services.items():
        if namespace == pod.namespace and selector.matches(labels) and not selector.matches(rest):
            return f"Service {name} selects it by {TEMPLATE_HASH}"
    return ""
