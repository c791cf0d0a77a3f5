"""Remarks on policies that are valid but may not do what their authors expect."""

from collections import Counter
from collections.abc import Iterator

from descheduler.plugins.evictor.default_evictor import DefaultEvictorArgs
from descheduler.policy.document import PolicySpec
from descheduler.policy.profiles import DEFAULT_EVICTOR, ProfileSpec
from descheduler.scheduling.profiles import EVERY_CHECK


def of_policy(spec: PolicySpec) -> Iterator[str]:
    if not spec.presets and not any(profile.plugins.strategies() for profile in spec.profiles):
        yield "no strategy is enabled, so nothing is evicted"
    limits = {
        "Total": spec.max_no_of_pods_to_evict_total,
        "PerNode": spec.max_no_of_pods_to_evict_per_node,
        "PerNamespace": spec.max_no_of_pods_to_evict_per_namespace,
    }
    for scope, limit in limits.items():
        if limit == 0:
            yield f"maxNoOfPodsToEvict{scope} is 0, so nothing is evicted; omit it for no limit"
    if spec.grace_period_seconds == 0:
        yield "gracePeriodSeconds is 0, so evicted pods get no time to shut down"


def of_profile(profile: ProfileSpec) -> list[str]:
    return [*_of_plugins(profile), *_of_evictors(profile), *_of_args(profile)]


def _of_plugins(profile: ProfileSpec) -> Iterator[str]:
    plugins, running = profile.plugins, profile.plugins.running()
    enabled = dict.fromkeys(plugins.deschedule.enabled + plugins.balance.enabled)
    for name, count in Counter(entry.name for entry in profile.plugin_config).items():
        if count > 1:
            yield f"{name} is configured {count} times, and only the first entry is used"
        if name not in running and name not in enabled:
            yield f"{name} is configured but not enabled, so it does not run"
    for name in enabled:
        if name not in running:
            yield f"{name} is both enabled and disabled, so it does not run"
    if {"LowNodeUtilization", "HighNodeUtilization"} <= set(running):
        yield "LowNodeUtilization spreads what HighNodeUtilization packs; each will block the other"


def _of_evictors(profile: ProfileSpec) -> Iterator[str]:
    evictors = profile.plugins.evictors()
    if DEFAULT_EVICTOR not in evictors["filter"]:
        yield "DefaultEvictor is disabled at filter, which lifts its protections and labelSelector"
    if DEFAULT_EVICTOR not in evictors["pre_eviction_filter"]:
        yield (
            "DefaultEvictor is disabled at preEvictionFilter, which lifts nodeFit and "
            "namespaceLabelSelector"
        )


def _of_args(profile: ProfileSpec) -> Iterator[str]:
    for entry in profile.plugin_config:
        if isinstance(entry.args, DefaultEvictorArgs):
            yield from _of_default_evictor(entry.args)
        elif "included_taints" in entry.args.model_fields_set and not entry.args.included_taints:
            yield "an empty includedTaints narrows nothing, whereas upstream then heeds no taint"


def _of_default_evictor(args: DefaultEvictorArgs) -> Iterator[str]:
    if off := sorted(EVERY_CHECK - args.node_fit.checks):
        which = ", ".join(off) if args.node_fit.checks else "every check"
        yield f"nodeFit turns off {which}, so replacements can stay Pending; omit it to check all"
    if args.node_selector:
        yield "DefaultEvictor's nodeSelector narrows destinations, not the nodes to evict from"
    if args.protected_storage_classes and "PodsWithPVC" not in args.protections:
        yield "protectedStorageClasses protects nothing until PodsWithPVC is under extraEnabled"
