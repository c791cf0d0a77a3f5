"""DefaultEvictor's named protections: what each one protects, and how a policy lifts it."""

from collections.abc import Collection, Iterator

from descheduler.cluster.owners import runs_once
from descheduler.cluster.pods import Pod
from descheduler.plugins.context import Context
from descheduler.plugins.evictor.annotations import disposable

SYSTEM_CRITICAL = 2_000_000_000
# The scratch volumes that Istio, Linkerd, Kuma and Consul inject. A new proxy fills them afresh.
_MESH_VOLUMES = frozenset({
    "istio-envoy", "istio-data", "istio-xds", "workload-socket", "credential-socket",
    "workload-certs", "linkerd-proxy-init-xtables-lock", "linkerd-identity-end-entity",
    "kuma-sidecar-tmp", "kuma-init-tmp", "consul-connect-inject-data",
})  # fmt: skip


def by_default(context: Context, pod: Pod) -> Iterator[tuple[str, str]]:
    """The name of each default protection that fits the pod, and the reason."""
    shape, state = pod.shape, pod.state
    if not shape.owners and state.phase == "Failed":
        yield "FailedBarePods", "it has failed and has no owner"
    if any(owner.kind == "DaemonSet" for owner in shape.owners):
        yield "DaemonSetPods", "it belongs to a DaemonSet"
    if (shape.spec.priority or 0) >= SYSTEM_CRITICAL:
        yield "SystemCriticalPods", "it has a system-critical priority"
    if context.moving and runs_once(shape) and not state.finished:
        yield "RunningJobs", "it runs once, so its work would be lost"
    yield from _local_storage(pod)
    yield from _unsettled(context, pod)


def _local_storage(pod: Pod) -> Iterator[tuple[str, str]]:
    shape = pod.shape
    for name in shape.spec.host_paths:
        if not disposable(shape, name):
            yield "PodsWithLocalStorage", f"it has the hostPath volume {name}"
    # A finished pod has nothing left to lose in an emptyDir.
    for name in () if pod.state.finished else shape.spec.empty_dirs:
        if not (name in _MESH_VOLUMES or disposable(shape, name)):
            yield "PodsWithEmptyDir", f"it has the emptyDir volume {name}"


def _unsettled(context: Context, pod: Pod) -> Iterator[tuple[str, str]]:
    state, balancing = pod.state, context.strategy.phase == "balance"
    restarted = any(container.restarts for container in state.containers)
    unready = any(c.type == "Ready" and c.status != "True" for c in state.conditions)
    if balancing and (state.phase == "Pending" or (unready and not restarted)):
        yield "StartingPods", "it is still starting"
    # Restarting a pod that is broken anyway costs a rollout nothing.
    if state.finished or not (context.moving or state.ready):
        return
    for owner in context.snapshot.known_owners(pod.shape):
        if owner.lagging or (balancing and owner.outdated):
            yield "RollingWorkloads", f"{owner.kind} {owner.name} is in mid-rollout"
    if context.workloads.has_two_revisions(pod.shape):
        workload = context.snapshot.workload(pod)
        yield "RollingWorkloads", f"{workload.kind} {workload.name} has two live revisions"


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
