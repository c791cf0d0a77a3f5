"""DefaultEvictor's named protections: what each one protects, and how a policy lifts it."""

from collections.abc import Collection, Iterator

from descheduler.cluster.pods import Pod
from descheduler.plugins.context import Context

SYSTEM_CRITICAL = 2_000_000_000


def by_default(context: Context, pod: Pod) -> Iterator[tuple[str, str]]:
    """The name of each default protection that fits the pod, and the reason."""
    shape, spec, state = pod.shape, pod.shape.spec, pod.state
    kinds = [owner.kind for owner in shape.owners]
    if not kinds and state.phase == "Failed":
        yield "FailedBarePods", "it has failed and has no owner"
    if "DaemonSet" in kinds:
        yield "DaemonSetPods", "it belongs to a DaemonSet"
    if (spec.priority or 0) >= SYSTEM_CRITICAL:
        yield "SystemCriticalPods", "it has a system-critical priority"
    # A finished pod has nothing left to lose in an emptyDir.
    if spec.host_path or (spec.empty_dir and not state.finished):
        yield "PodsWithLocalStorage", "it has a hostPath or emptyDir volume"
    if context.strategy.phase == "balance":
        yield from _from_balancing(context, pod, kinds)


def _from_balancing(context: Context, pod: Pod, kinds: list[str]) -> Iterator[tuple[str, str]]:
    state, snapshot = pod.state, context.snapshot
    if "Job" in kinds and not state.finished:
        yield "RunningJobs", "it is a running Job, whose work would be lost"
    restarted = any(container.restarts for container in state.containers)
    unready = any(c.type == "Ready" and c.status != "True" for c in state.conditions)
    if state.phase == "Pending" or (unready and not restarted):
        yield "StartingPods", "it is still starting"
    for ref in snapshot.lineage(pod.shape):
        if (owner := snapshot.owners.get(ref.uid)) and owner.rolling:
            yield "RollingWorkloads", f"{owner.kind} {owner.name} is in mid-rollout"


def on_request(context: Context, pod: Pod, classes: Collection[str]) -> Iterator[tuple[str, str]]:
    """Likewise for those that a policy must add. `classes` narrows PodsWithPVC."""
    spec = pod.shape.spec
    for name in spec.claims:
        claim = context.snapshot.claims.get((pod.namespace, name))
        if not (classes and claim and claim.storage_class) or claim.storage_class in classes:
            yield "PodsWithPVC", f"it uses the PersistentVolumeClaim {name}"
    if spec.resource_claims:
        yield "PodsWithResourceClaims", "it has a ResourceClaim"
    if not context.budgets_of(pod.shape):
        yield "PodsWithoutPDB", "no PodDisruptionBudget selects it"
