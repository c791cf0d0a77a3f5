"""The spec of a DeschedulerPolicy: when and how carefully to run, then upstream's v1alpha2 body."""

import re
from functools import cached_property
from typing import Annotated

from pydantic import Field, ValidationInfo, field_validator

from descheduler.cluster.usage import Source
from descheduler.plugins.args import Count, Mistake, Model, Percent, SelectorText, parsed_by
from descheduler.plugins.evictor.default_evictor import DefaultEvictorArgs
from descheduler.policy.approval import Approval
from descheduler.policy.metrics import MetricsCollector, MetricsProvider
from descheduler.policy.presets import Preset, PresetArgs, check_compatible
from descheduler.policy.profiles import DEFAULT_EVICTOR, ProfileSpec
from descheduler.policy.scheduler import Schedulers
from descheduler.policy.timing import Timing

GROUP = "descheduler.io"
VERSION = "v1beta1"
API_VERSION = f"{GROUP}/{VERSION}"
KIND = "DeschedulerPolicy"
PLURAL = "deschedulerpolicies"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
WHERE_POSSIBLE = "WherePossible"
RESOURCE_KEYS = ("apiVersion", "kind", "metadata", "spec", "status")


def _share(value: object) -> object:
    if type(value) is int and 0 < value < 2**31:
        return value
    if isinstance(value, str) and re.fullmatch("([1-9][0-9]?|100)%", value):
        return value
    fix = "write it like 2 or 25%; to evict nothing, set suspend"
    raise Mistake(f"{value!r} is neither a count from 1 nor a percentage from 1% to 100%", fix)


def _overlap(value: object) -> object:
    if isinstance(value, bool) or value == WHERE_POSSIBLE:
        return value
    raise Mistake(f"{value!r} is not a mode", f"use true, false or {WHERE_POSSIBLE}")


class Disruption(Model):
    max_unavailable: Annotated[int | str, parsed_by(_share, int | str)] = Field(
        "10%",
        description="How many of a workload's replicas may be down at a time, those already "
        "unready included: a count or a percentage, and never less than one pod.",
    )
    sampling_risk_percent: Percent = Field(
        75,
        description="From 100 nodes on, the scheduler scores only a sample of them. A move is "
        "made if the chance of a miss is at most this, and a miss would make nothing worse.",
    )
    replace_first: Annotated[bool | str, parsed_by(_overlap, bool | str)] = Field(
        False,
        description="Move the only replica of a Deployment by starting its replacement first. "
        "With true, a pod stays if two copies cannot run at once; with WherePossible, it is "
        "then evicted plainly. The installer must allow it.",
    )


class PolicySpec(Approval, Timing):
    dry_run: bool = Field(False, description="Report what would be evicted, and evict nothing.")
    suspend: bool = Field(False, description="Start no run, and stop any that is under way.")
    disruption: Disruption = Field(
        default_factory=Disruption, description="How gently workloads are moved."
    )
    steering: bool = Field(
        False,
        description="Put a PreferNoSchedule taint on nodes that are being relieved or emptied, so "
        "that replacements go elsewhere. The installer must allow it.",
    )
    directing: bool = Field(
        True,
        description="Choose each replacement's node where prediction alone would not do, if the "
        "installer allows it. Set it to false to opt this policy out.",
    )
    scheduler: Schedulers = Field(
        default_factory=Schedulers,
        description="How the scheduler is configured, from which landings are predicted.",
    )
    presets: list[Preset] = Field(
        [], description="Ready-made profiles, which run after those in profiles."
    )
    preset_args: PresetArgs = Field(
        default_factory=PresetArgs, description="Arguments for the presets that take any."
    )
    preset_evictor: DefaultEvictorArgs = Field(
        default_factory=DefaultEvictorArgs, description="DefaultEvictor's args for the presets."
    )
    node_selector: SelectorText = Field(
        SelectorText(""), description="Only nodes with these labels are looked at: a=b,c in (d,e)."
    )
    max_no_of_pods_to_evict_per_node: Count | None = Field(
        None, description="The most evictions from one node in a run."
    )
    max_no_of_pods_to_evict_per_namespace: Count | None = Field(
        None, description="The most evictions from one namespace in a run."
    )
    max_no_of_pods_to_evict_total: Count | None = Field(
        None, description="The most evictions in a run."
    )
    grace_period_seconds: Count | None = Field(
        None, description="Overrides the grace period of evicted pods. 0 kills them at once."
    )
    eviction_failure_event_notification: bool = Field(
        False, description="Record a Warning Event for each eviction that is refused or fails."
    )
    metrics_collector: MetricsCollector = Field(
        default_factory=MetricsCollector, description="Deprecated: use metricsProviders."
    )
    metrics_providers: list[MetricsProvider] = Field(
        [], description="How to reach sources of measured load. KubernetesMetrics needs no entry."
    )
    profiles: list[ProfileSpec] = Field(
        [], max_length=100, description="Sets of strategies, each set with its own evictors."
    )

    @field_validator("presets")
    @classmethod
    def _not_opposed(cls, presets: list[Preset]) -> list[Preset]:
        check_compatible(presets)
        return list(dict.fromkeys(presets))

    @field_validator("preset_args")
    @classmethod
    def _args_are_used(cls, args: PresetArgs, info: ValidationInfo) -> PresetArgs:
        if "presets" in info.data:
            args.check_used_by(info.data["presets"])
        return args

    # These two are rules of a field, since a rule of the model waits for every profile to be valid.
    @field_validator("metrics_providers")
    @classmethod
    def _each_source_once(
        cls, providers: list[MetricsProvider], info: ValidationInfo
    ) -> list[MetricsProvider]:
        collector = info.data.get("metrics_collector")
        seen = {"KubernetesMetrics"} if collector and collector.enabled else set()
        for index, provider in enumerate(providers):
            if provider.source in seen:
                fix = "keep one entry; metricsCollector counts as one for KubernetesMetrics"
                raise Mistake(f"{provider.source} is set up twice", fix, index)
            seen.add(provider.source)
        return providers

    @field_validator("profiles")
    @classmethod
    def _no_idle_evictor(
        cls, profiles: list[ProfileSpec], info: ValidationInfo
    ) -> list[ProfileSpec]:
        for index, profile in enumerate(profiles if info.data.get("presets") else ()):
            configured = {entry.name for entry in profile.plugin_config}
            if DEFAULT_EVICTOR in configured and not profile.plugins.strategies():
                message = "this profile has no strategy, so its DefaultEvictor protects nothing"
                raise Mistake(message, "for the presets, put its args under presetEvictor", index)
        return profiles

    @field_validator("preset_evictor")
    @classmethod
    def _has_presets(cls, args: DefaultEvictorArgs, info: ValidationInfo) -> DefaultEvictorArgs:
        if info.data.get("presets") == [] and args != DefaultEvictorArgs():
            fix = "a profile takes these as the args of its own DefaultEvictor"
            raise Mistake("it applies to presets only, and there are none", fix)
        return args

    @cached_property
    def providers(self) -> dict[Source, MetricsProvider]:
        listed = [MetricsProvider(source="KubernetesMetrics"), *self.metrics_providers]
        return {provider.source: provider for provider in listed}
