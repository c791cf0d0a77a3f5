"""The evictor that every profile has: which pods are protected, and which go first."""

from typing import get_args

from descheduler.cluster import pods
from descheduler.cluster.pods import Pod
from descheduler.cluster.selectors import Labels
from descheduler.plugins.context import Context
from descheduler.plugins.contract import Evictor, owner_kinds
from descheduler.plugins.evictor import annotations
from descheduler.plugins.evictor.args import DefaultEvictorArgs, ExtraProtection
from descheduler.plugins.evictor.protections import by_default, on_request
from descheduler.plugins.reasons import Objection, Reason
from descheduler.text import plural, span

__all__ = ["DefaultEvictor", "DefaultEvictorArgs"]

_QOS = {"BestEffort": 0, "Burstable": 1, "Guaranteed": 2}
# Lifting these would lose data or work, or take down what a node or the cluster depends on.
_NEVER_ADVISED = ("DaemonSetPods", "SystemCriticalPods", "PodsWithLocalStorage", "RunningJobs")


class DefaultEvictor(Evictor[DefaultEvictorArgs]):
    """Decides which pods are protected, and in what order the others go."""

    Args = DefaultEvictorArgs

    def filter(self, context: Context, pod: Pod) -> Objection | None:
        shape, alike = pod.shape, (pod.shape, pod.state, context.moving)
        objection = context.once(self._by_scope, context, pod, key=shape)
        objection = objection or self._by_annotation(context, pod)
        if objection or annotations.volunteers(shape):
            return objection
        return context.once(self._of_replicas, context, pod, key=alike) or self._by_age(
            context, pod
        )

    def _by_scope(self, context: Context, pod: Pod) -> Objection | None:
        if not self.args.label_selector.selector.matches(pod.shape.labels):
            detail = "DefaultEvictor's labelSelector does not match it"
            return Objection(Reason.OUT_OF_SCOPE, detail, "widen that labelSelector")
        for kind in self.args.exclude_owner_kinds:
            if kind in owner_kinds(context.snapshot, pod.shape):
                detail, remedy = f"it belongs to a {kind}", f"remove {kind} from excludeOwnerKinds"
                return Objection(Reason.OUT_OF_SCOPE, detail, remedy)
        return None

    def _by_annotation(self, context: Context, pod: Pod) -> Objection | None:
        if not (found := _annotations(context, pod)):
            return None
        for detail in annotations.opt_outs(found, pod, context.snapshot.time):
            if not pod.state.finished:
                return _protected(detail, "remove the annotation")
        who = annotations.prefer_no_eviction(found)
        if who and self.args.no_eviction_policy == "Mandatory":
            detail = f"{who} is annotated {pods.PREFER_NO_EVICTION}"
            return _protected(detail, "set noEvictionPolicy: Preferred")
        return None

    def _of_replicas(self, context: Context, pod: Pod) -> Objection | None:
        """The part of the verdict that is the same for all pods of one shape and state."""
        owners = pod.shape.owners
        if not owners and pod.state.phase != "Failed":
            return _protected("it has no owner to replace it", "")
        if owners and not owners[0].controller and not pod.state.finished:
            return _protected("none of its owners is a controller, so none would replace it", "")
        return (
            self._by_name(context, pod)
            or self._by_priority(context, pod)
            or self._by_replicas(context, pod)
        )

    def _by_age(self, context: Context, pod: Pod) -> Objection | None:
        least = self.args.min_pod_age.seconds
        if least and (not pod.started or context.snapshot.time - pod.started < least):
            return _protected(f"it has not been running for {span(least)}", "lower minPodAge")
        return None

    def _by_name(self, context: Context, pod: Pod) -> Objection | None:
        active = self.args.protections
        for name, detail in by_default(context, pod):
            if name in active:
                remedy = f"add {name} to podProtections.defaultDisabled"
                return _protected(detail, "" if name in _NEVER_ADVISED else remedy)
        if active.isdisjoint(get_args(ExtraProtection)):
            return None
        for name, detail in on_request(context, pod, self.args.protected_storage_classes):
            if name in active:
                return _protected(detail, f"remove {name} from podProtections.extraEnabled")
        return None

    def _by_priority(self, context: Context, pod: Pod) -> Objection | None:
        threshold, priority = self.args.priority_threshold, pod.shape.spec.priority
        bound = threshold.value
        if threshold.name and (bound := context.snapshot.priorities.get(threshold.name)) is None:
            detail = f"priorityThreshold names the PriorityClass {threshold.name}, which is missing"
            return Objection(Reason.CANNOT_JUDGE, detail, "create it, or give a value instead")
        if bound is not None and priority is not None and priority >= bound:
            detail = f"its priority of {priority} is not below {bound}"
            return _protected(detail, "raise priorityThreshold")
        return None

    def _by_replicas(self, context: Context, pod: Pod) -> Objection | None:
        if self.args.min_replicas < 2 or not pod.shape.owners:
            return None
        count = context.once(_replicas, context, pod, key=(pod.shape.owners[0], pod.state.finished))
        if count < self.args.min_replicas:
            return _protected(f"its owner has only {plural(count, 'replica')}", "lower minReplicas")
        return None

    def pre_eviction_filter(self, context: Context, pod: Pod) -> Objection | None:
        selector = self.args.namespace_label_selector.selector
        namespace = context.snapshot.namespaces.get(pod.namespace)
        if not selector.requirements or (namespace and selector.matches(namespace.labels)):
            return None
        detail = "DefaultEvictor's namespaceLabelSelector does not match its namespace"
        return Objection(Reason.OUT_OF_SCOPE, detail, "widen that namespaceLabelSelector")

    def sort(self, context: Context, pod: Pod) -> tuple[int, int, bool, int]:
        try:
            cost = int(pod.shape.annotations.get(pods.DELETION_COST, 0))
        except ValueError:
            cost = 0  # as the ReplicaSet controller reads it
        priority, qos = pod.shape.spec.priority or 0, _QOS.get(pod.state.qos, 0)
        reluctant = bool(annotations.prefer_no_eviction(_annotations(context, pod)))
        return priority, qos, reluctant, cost


def _annotations(context: Context, pod: Pod) -> list[tuple[str, Labels]]:
    return context.once(annotations.sources, context.snapshot, pod.shape, key=pod.shape)


def _protected(detail: str, remedy: str) -> Objection:
    return Objection(Reason.PROTECTED, detail, remedy)


def _replicas(context: Context, pod: Pod) -> int:
    """Only siblings that are running on a node can stand in for a live pod."""
    members = context.workloads.members(context.snapshot.workload(pod))
    siblings = [other for other in members if other.shape.owners[0] == pod.shape.owners[0]]
    return sum(pod.state.finished or bool(other.node and other.live) for other in siblings)
