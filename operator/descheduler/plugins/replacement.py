"""Whether anything would replace a live pod, and with the same thing. No policy lifts these."""

from collections.abc import Collection, Iterator

from descheduler.cluster.convert_pods import uid_of
from descheduler.cluster.objects import Ordinals, Owner
from descheduler.cluster.owners import owner_kind
from descheduler.cluster.pods import REVISION_HASH, Key, OwnerRef, Pod
from descheduler.cluster.quotas import quota_refusal
from descheduler.cluster.snapshot import Snapshot
from descheduler.plugins.reasons import Objection, Reason

_ALWAYS_THERE = ("", "system-cluster-critical", "system-node-critical")


def of_replicas(snapshot: Snapshot, pod: Pod) -> Objection | None:
    """What is the same for all the pods of one shape."""
    if not (pod.shape.owners and pod.shape.owners[0].controller):
        return None  # Evictors decide, since a policy may let such a pod go for good.
    found = (*_missing_owner(snapshot, pod), *_refused(snapshot, pod), *_upgraded(snapshot, pod))
    return next(iter(found), None)


def _stays(detail: str, remedy: str = "") -> Objection:
    return Objection(Reason.NOT_REPLACEABLE, detail, remedy)


def _missing_owner(snapshot: Snapshot, pod: Pod) -> Iterator[Objection]:
    for reference in snapshot.lineage(pod.shape):
        owner, name = snapshot.owners.get(reference.uid), f"{reference.kind} {reference.name}"
        if owner and owner.deleting:
            yield _stays(f"its {name} is being deleted, so nothing would replace it")
        elif not owner and _is_gone(snapshot, pod.namespace, reference):
            yield _stays(f"its {name} is gone, so nothing would replace it")


def _is_gone(snapshot: Snapshot, namespace: str, reference: OwnerRef) -> bool:
    if not owner_kind(reference).built_in or reference.kind in snapshot.unread:
        return False
    # In a hand-written snapshot, either the reference or the owner can lack its UID.
    by_name = uid_of("", reference.kind, namespace, reference.name)
    if reference.uid != by_name:
        return by_name not in snapshot.owners
    wanted = reference.kind, namespace, reference.name
    return all((o.kind, o.namespace, o.name) != wanted for o in snapshot.owners.values())


def _refused(snapshot: Snapshot, pod: Pod) -> Iterator[Objection]:
    for each in snapshot.known_owners(pod.shape):
        if each.replica_failure:
            detail = f"its {each.kind} {each.name} shows ReplicaFailure ({each.replica_failure})"
            yield _stays(detail, f"mend what the Events of that {each.kind} complain of")
    # A pod can have its class from a global default, which its template does not name.
    owner = snapshot.owners.get(pod.shape.owners[0].uid)
    name = owner.priority_class if owner else pod.shape.spec.priority_class
    known = name in _ALWAYS_THERE or name in snapshot.priorities
    if not known and "PriorityClass" not in snapshot.unread:
        detail = f"its PriorityClass {name} is gone, so its replacement would be refused"
        yield _stays(detail, "create that PriorityClass again")
    if refusal := quota_refusal(snapshot, pod):
        yield _stays(f"{refusal}, so its replacement would be refused", "loosen that quota")


def _upgraded(snapshot: Snapshot, pod: Pod) -> Iterator[Objection]:
    owner = snapshot.owners.get(pod.shape.owners[0].uid)
    if owner is None or owner.ordinals:
        return
    if owner.outdated or _has_other_images(owner, pod):
        yield _upgrade(owner)


def _has_other_images(owner: Owner, pod: Pod) -> bool:
    """Admission can add containers, or rewrite a registry or a digest, so only tags compare."""
    running = {_tag(container.image) for container in pod.shape.spec.containers}
    return "" not in running and not {_tag(image) for image in owner.images} <= running | {""}


def _tag(image: str) -> str:
    return image.partition("@")[0].rpartition("/")[2].partition(":")[2]


def _upgrade(owner: Owner) -> Objection:
    detail = f"its {owner.kind} {owner.name} would replace it with another revision"
    return _stays(detail, "finish that update, or roll it back")


def of_member(snapshot: Snapshot, pod: Pod, recovering: Collection[Key]) -> Objection | None:
    """What depends on a pod's ordinal. The `recovering` pods are ours, and on their way back."""
    owner = snapshot.owners.get(pod.shape.owners[0].uid) if pod.shape.owners else None
    if not (owner and owner.ordinals):
        return None
    suffix = pod.name.rpartition("-")[2]
    position = int(suffix) - owner.ordinals.start if suffix.isdecimal() and len(suffix) < 10 else 0
    if _changes_revision(owner, owner.ordinals, pod, position):
        return _upgrade(owner)
    for lower in range(position if owner.ordinals.ordered else 0):
        key = pod.namespace, f"{owner.name}-{owner.ordinals.start + lower}"
        member = snapshot.pods.get(key)
        if not (key in recovering or (member and snapshot.available(member))):
            state = "is not available" if member else "is missing"
            detail = f"{key[1]} {state}, and StatefulSet {owner.name} creates no pod after it"
            return _stays(detail, f"get {key[1]} to be Ready")
    return None


def _changes_revision(owner: Owner, ordinals: Ordinals, pod: Pod, position: int) -> bool:
    held_back = position < ordinals.partition
    coming = ordinals.current_revision if held_back else ordinals.update_revision
    running = pod.shape.labels.get(REVISION_HASH)
    return running != coming if running and coming else owner.outdated and not held_back
