"""The evictor that every profile has: which pods are protected, and which go first."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, Self, get_args

from pydantic import Field, model_validator
from pydantic.alias_generators import to_camel

from descheduler.cluster import pods
from descheduler.cluster.pods import Pod
from descheduler.plugins.args import (
    NODE_FIT_FORMS,
    Count,
    Duration,
    Fit,
    LabelSelector,
    Mistake,
    Model,
    Name,
    NodeFit,
    SelectorText,
)
from descheduler.plugins.context import Context
from descheduler.plugins.contract import Evictor
from descheduler.plugins.evictor.protections import SYSTEM_CRITICAL, by_default, on_request
from descheduler.plugins.reasons import Objection, Reason
from descheduler.scheduling.pods import family
from descheduler.text import plural, span

_KEEP = {pods.EVICT: "false", pods.DO_NOT_DISRUPT: "true", pods.SAFE_TO_EVICT: "false"}
_QOS = {"BestEffort": 0, "Burstable": 1, "Guaranteed": 2}

DefaultProtection = Literal[
    "PodsWithLocalStorage",
    "DaemonSetPods",
    "SystemCriticalPods",
    "FailedBarePods",
    "RunningJobs",
    "StartingPods",
    "RollingWorkloads",
]
ExtraProtection = Literal["PodsWithPVC", "PodsWithoutPDB", "PodsWithResourceClaims"]

# Each deprecated boolean flips one protection from its default.
_DEPRECATED = {
    "evict_local_storage_pods": "PodsWithLocalStorage",
    "evict_daemon_set_pods": "DaemonSetPods",
    "evict_system_critical_pods": "SystemCriticalPods",
    "evict_failed_bare_pods": "FailedBarePods",
    "ignore_pvc_pods": "PodsWithPVC",
    "ignore_pods_without_pdb": "PodsWithoutPDB",
}


class PriorityThreshold(Model):
    value: int | None = Field(None, ge=-(2**31), le=SYSTEM_CRITICAL, description="A priority.")
    name: str = Field("", description="A PriorityClass, whose value is used.")

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.value is not None and self.name:
            raise Mistake("value and name are both set", "keep one of them", "name")
        return self


class StorageClass(Model):
    name: Name = Field(description="The name of a StorageClass.")


class ClaimProtection(Model):
    protected_storage_classes: list[StorageClass] = Field(
        [], description="Protect only claims of these classes, and those of unknown class."
    )


class ProtectionConfig(Model):
    pods_with_pvc: ClaimProtection = Field(
        default_factory=ClaimProtection, alias="PodsWithPVC", description="Narrows PodsWithPVC."
    )


class PodProtections(Model):
    default_disabled: list[DefaultProtection] = Field([], description="Protections to lift.")
    extra_enabled: list[ExtraProtection] = Field([], description="Protections to add.")
    config: ProtectionConfig = Field(
        default_factory=ProtectionConfig, description="Settings of single protections."
    )

    @model_validator(mode="after")
    def _no_repeats(self) -> Self:
        lists: dict[str, Sequence[str]] = {
            "defaultDisabled": self.default_disabled,
            "extraEnabled": self.extra_enabled,
        }
        for key, names in lists.items():
            for index, name in enumerate(names):
                if name in names[:index]:
                    raise Mistake(f"{name} is listed twice", "remove one", key, index)
        return self


class DefaultEvictorArgs(Model):
    label_selector: LabelSelector = Field(
        default_factory=LabelSelector, description="Only pods with these labels may be evicted."
    )
    namespace_label_selector: LabelSelector = Field(
        default_factory=LabelSelector,
        description="Only pods in namespaces with these labels may be evicted.",
    )
    priority_threshold: PriorityThreshold = Field(
        default_factory=PriorityThreshold,
        description="Pods at or above this priority are protected.",
    )
    min_replicas: Count = Field(
        0, description="Pods of workloads with fewer replicas than this are protected."
    )
    min_pod_age: Duration = Field(
        Duration("0"), description="Pods that started less than this long ago are protected."
    )
    no_eviction_policy: Literal["", "Preferred", "Mandatory"] = Field(
        "Preferred",
        description="Whether the prefer-no-eviction annotation puts a pod last or protects it.",
    )
    pod_protections: PodProtections = Field(
        default_factory=PodProtections, description="Which kinds of pod are protected."
    )
    node_fit: NodeFit = Field(
        default_factory=Fit,
        description=f"What a destination is checked for. {NODE_FIT_FORMS} With true, a pod "
        "that is evicted for its age or restarts must also fit a node other than its own.",
    )
    node_selector: SelectorText = Field(
        SelectorText(""),
        description="Only nodes with these labels count as destinations. It does not choose the "
        "nodes to evict from; the policy's own nodeSelector does.",
    )
    evict_local_storage_pods: bool = Field(
        False, description="Deprecated: lifts PodsWithLocalStorage."
    )
    evict_daemon_set_pods: bool = Field(False, description="Deprecated: lifts DaemonSetPods.")
    evict_system_critical_pods: bool = Field(
        False, description="Deprecated: lifts SystemCriticalPods."
    )
    evict_failed_bare_pods: bool = Field(False, description="Deprecated: lifts FailedBarePods.")
    ignore_pvc_pods: bool = Field(False, description="Deprecated: adds PodsWithPVC.")
    ignore_pods_without_pdb: bool = Field(
        False, alias="ignorePodsWithoutPDB", description="Deprecated: adds PodsWithoutPDB."
    )

    @model_validator(mode="after")
    def _one_style(self) -> Self:
        listed = self.pod_protections.default_disabled or self.pod_protections.extra_enabled
        for flag, protection in _DEPRECATED.items():
            if listed and getattr(self, flag):
                key = type(self).model_fields[flag].alias or to_camel(flag)
                where = "defaultDisabled" if flag.startswith("evict") else "extraEnabled"
                fix = f"list {protection} under podProtections.{where} instead"
                raise Mistake(f"{key} cannot be mixed with podProtections", fix, key)
        return self

    @cached_property
    def protections(self) -> frozenset[str]:
        """The names of the protections that are on."""
        flipped = {name for flag, name in _DEPRECATED.items() if getattr(self, flag)}
        flipped.update(self.pod_protections.default_disabled, self.pod_protections.extra_enabled)
        return frozenset(get_args(DefaultProtection)) ^ flipped

    @cached_property
    def protected_storage_classes(self) -> frozenset[str]:
        """Empty where every claim is protected."""
        classes = self.pod_protections.config.pods_with_pvc.protected_storage_classes
        return frozenset(storage.name for storage in classes)


class DefaultEvictor(Evictor[DefaultEvictorArgs]):
    """Decides which pods are protected, and in what order the others go."""

    Args = DefaultEvictorArgs

    def filter(self, context: Context, pod: Pod) -> Objection | None:
        objection = context.once(self._of_replicas, context, pod, key=(pod.shape, pod.state))
        least = self.args.min_pod_age.seconds
        if objection or not least or _volunteers(pod):
            return objection
        if not pod.started or context.snapshot.time - pod.started < least:
            return _protected(f"it has not been running for {span(least)}", "lower minPodAge")
        return None

    def _of_replicas(self, context: Context, pod: Pod) -> Objection | None:
        """The part of the verdict that is the same for all pods of one shape and state."""
        if not self.args.label_selector.selector.matches(pod.shape.labels):
            detail = "DefaultEvictor's labelSelector does not match it"
            return Objection(Reason.OUT_OF_SCOPE, detail, "widen that labelSelector")
        if (objection := self._by_annotation(pod)) or _volunteers(pod):
            return objection
        if not pod.shape.owners and pod.state.phase != "Failed":
            return _protected("it has no owner to replace it", f"annotate it with {pods.EVICT}")
        return (
            self._by_name(context, pod)
            or self._by_priority(context, pod)
            or self._by_replicas(context, pod)
        )

    def _by_annotation(self, pod: Pod) -> Objection | None:
        annotations = pod.shape.annotations
        for key, value in _KEEP.items():
            if annotations.get(key, "").lower() == value and not pod.state.finished:
                return _protected(f"it is annotated {key}={value}", "remove the annotation")
        if self.args.no_eviction_policy == "Mandatory" and pods.PREFER_NO_EVICTION in annotations:
            detail = f"it is annotated {pods.PREFER_NO_EVICTION}"
            return _protected(detail, "set noEvictionPolicy: Preferred")
        return None

    def _by_name(self, context: Context, pod: Pod) -> Objection | None:
        active = self.args.protections
        for name, detail in by_default(context, pod):
            if name in active:
                return _protected(detail, f"add {name} to podProtections.defaultDisabled")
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
        owner, finished = family(pod.shape), pod.state.finished
        count = context.once(_replicas, context, owner, finished, key=(owner, finished))
        if count < self.args.min_replicas:
            return _protected(f"its owner has only {plural(count, 'replica')}", "lower minReplicas")
        return None

    def pre_eviction_filter(self, context: Context, pod: Pod) -> Objection | None:
        selector = self.args.namespace_label_selector.selector
        labels = context.snapshot.namespaces.get(pod.namespace)
        if not selector.requirements or (labels is not None and selector.matches(labels)):
            return None
        detail = "DefaultEvictor's namespaceLabelSelector does not match its namespace"
        return Objection(Reason.OUT_OF_SCOPE, detail, "widen that namespaceLabelSelector")

    def sort(self, context: Context, pod: Pod) -> tuple[int, int, bool, int]:
        annotations = pod.shape.annotations
        try:
            cost = int(annotations.get(pods.DELETION_COST, 0))
        except ValueError:
            cost = 0  # as the ReplicaSet controller reads it
        priority, qos = pod.shape.spec.priority or 0, _QOS.get(pod.state.qos, 0)
        return priority, qos, pods.PREFER_NO_EVICTION in annotations, cost


def _volunteers(pod: Pod) -> bool:
    return pod.shape.annotations.get(pods.EVICT, "false").lower() != "false"


def _protected(detail: str, remedy: str) -> Objection:
    return Objection(Reason.PROTECTED, detail, remedy)


def _replicas(context: Context, owner: tuple[str, str, str], finished: bool) -> int:
    """Only siblings that are running on a node can stand in for a live pod."""
    groups = (context.snapshot.shapes[shape] for shape in context.sim.pods.families[owner])
    return sum(
        finished or bool(pod.node and not (pod.state.finished or pod.state.terminating))
        for group in groups
        for pod in group
    )
