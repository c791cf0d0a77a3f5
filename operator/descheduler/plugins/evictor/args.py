"""DefaultEvictor's arguments."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, Self, get_args

from pydantic import Field, model_validator
from pydantic.alias_generators import to_camel

from descheduler.plugins.args import (
    NODE_FIT_FORMS,
    Count,
    Duration,
    FitSetting,
    LabelSelector,
    Mistake,
    Model,
    Name,
    NodeFit,
    OwnerKind,
    SelectorText,
)
from descheduler.plugins.evictor.protections import SYSTEM_CRITICAL

DefaultProtection = Literal[
    "PodsWithLocalStorage",
    "PodsWithEmptyDir",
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
    exclude_owner_kinds: list[OwnerKind] = Field(
        [], description="No pods with an owner, or top owner, of one of these kinds."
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
        default_factory=FitSetting,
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
        if "PodsWithLocalStorage" in flipped:
            flipped.add("PodsWithEmptyDir")
        return frozenset(get_args(DefaultProtection)) ^ flipped

    @cached_property
    def protected_storage_classes(self) -> frozenset[str]:
        """Empty where every claim is protected."""
        classes = self.pod_protections.config.pods_with_pvc.protected_storage_classes
        return frozenset(storage.name for storage in classes)
