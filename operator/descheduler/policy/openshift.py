"""OpenShift's KubeDescheduler, as the policy that OpenShift's operator would generate from it."""

from collections.abc import Collection
from typing import Any

from descheduler.plugins.args import Duration, one_of
from descheduler.policy.draft import Draft, as_list
from descheduler.policy.problems import wrong_type
from descheduler.policy.profiles import DEFAULT_EVICTOR, home_of
from descheduler.policy.schema import Path

KIND = "KubeDescheduler"

_GENERATED = (
    "convert the policy that OpenShift generates: "
    "oc get configmap cluster -n openshift-kube-descheduler-operator -o yaml"
)
_PROTECTED_NAMESPACES = ["kube-system", "hypershift", "openshift", "openshift-*"]
_SPREAD = "RemovePodsViolatingTopologySpreadConstraint"
_RESTARTS = "RemovePodsHavingTooManyRestarts"
_LOW, _HIGH = "LowNodeUtilization", "HighNodeUtilization"

_PROFILES = {
    "AffinityAndTaints": (
        "RemovePodsViolatingInterPodAntiAffinity",
        "RemovePodsViolatingNodeTaints",
        "RemovePodsViolatingNodeAffinity",
    ),
    "TopologyAndDuplicates": (_SPREAD, "RemoveDuplicates"),
    "SoftTopologyAndDuplicates": (_SPREAD, "RemoveDuplicates"),
    "LifecycleAndUtilization": ("PodLifeTime", _RESTARTS, _LOW),
    "LongLifecycle": (_RESTARTS, _LOW),
    "DevPreviewLongLifecycle": (_RESTARTS, _LOW),
    "CompactAndScale": (_HIGH,),
    # These two only lift a protection from the others.
    "EvictPodsWithLocalStorage": (),
    "EvictPodsWithPVC": (),
}
_NEED_PROMETHEUS = ("KubeVirtRelieveAndMigrate", "DevKubeVirtRelieveAndMigrate")
_LOW_THRESHOLDS = {"Low": (10, 30), "Medium": (20, 50), "High": (40, 70)}
_HIGH_THRESHOLDS = {"Minimal": 10, "Modest": 20, "Moderate": 30}

_SPEC_KEYS = (
    *("profiles", "profileCustomizations", "deschedulingIntervalSeconds", "evictionLimits", "mode"),
    *("managementState", "logLevel", "operatorLogLevel", "observedConfig", "image"),
    "unsupportedConfigOverrides",
)
_CUSTOMIZATION_KEYS = (
    *("podLifetime", "thresholdPriority", "thresholdPriorityClassName", "namespaces"),
    *("devLowNodeUtilizationThresholds", "devHighNodeUtilizationThresholds"),
    *("devActualUtilizationProfile", "devDeviationThresholds", "devEnableSoftTainter"),
    *("devEnableEvictionsInBackground", "devMigrationCooldown", "devMaxMigrationCooldown"),
    "devMigrationHistoryWindow",
)


def translate(resource: dict[str, Any], at: Path) -> Draft:
    draft = Draft(root := (*at, "spec"))
    if "strategies" in draft.map_at(resource.get("spec"), root):
        draft.refuse((*root, "strategies"), f"this {KIND} is from before OpenShift 4.7", _GENERATED)
        return draft
    spec = _known(draft, resource.get("spec"), root, _SPEC_KEYS)
    if (seconds := spec.get("deschedulingIntervalSeconds")) is not None:
        draft.take("interval", f"{seconds}s", (*root, "deschedulingIntervalSeconds"))
    if (
        _choice(draft, spec, "mode", root, ("Predictive", "Automatic"), "Predictive")
        == "Predictive"
    ):
        draft.take("dryRun", True, (*root, "mode"))
        draft.notices.append("its mode is Predictive, as it is by default, so dryRun is on")
    draft.take("suspend", spec.get("managementState") == "Removed", (*root, "managementState"))
    limits_at = (*root, "evictionLimits")
    limits = _known(draft, spec.get("evictionLimits"), limits_at, ("total", "node"))
    draft.take("maxNoOfPodsToEvictTotal", limits.get("total"), (*limits_at, "total"))
    draft.take("maxNoOfPodsToEvictPerNode", limits.get("node"), (*limits_at, "node"))
    names = _profile_names(draft, spec.get("profiles"), (*root, "profiles"))
    custom = _Customizations(draft, spec.get("profileCustomizations"))
    draft.spec["profiles"] = [_profile(name, names, custom) for name in names if _PROFILES[name]]
    # Whatever is wrong inside a generated profile came from a customization.
    for index, profile in enumerate(draft.spec["profiles"]):
        for position in range(len(profile["pluginConfig"])):
            draft.origins["profiles", index, "pluginConfig", position, "args"] = custom.at
    return draft


class _Customizations:
    def __init__(self, draft: Draft, written: object) -> None:
        self.at = at = (*draft.root, "profileCustomizations")
        given = _known(draft, written, at, _CUSTOMIZATION_KEYS)
        if given.get("devActualUtilizationProfile"):
            message = f"this {KIND} reads a Prometheus whose address is not in it"
            draft.refuse((*at, "devActualUtilizationProfile"), message, _GENERATED)
        low = _choice(
            draft, given, "devLowNodeUtilizationThresholds", at, _LOW_THRESHOLDS, "Medium"
        )
        high = _choice(
            draft, given, "devHighNodeUtilizationThresholds", at, _HIGH_THRESHOLDS, "Modest"
        )
        self.low, self.high = _LOW_THRESHOLDS[low], _HIGH_THRESHOLDS[high]
        self.lifetime = _seconds(draft, given.get("podLifetime") or "24h", (*at, "podLifetime"))
        priority = {
            "value": given.get("thresholdPriority"),
            "name": given.get("thresholdPriorityClassName") or None,
        }
        self.priority = {key: value for key, value in priority.items() if value is not None}
        at = (*at, "namespaces")
        lists = _known(draft, given.get("namespaces"), at, ("included", "excluded"))
        self.included = _list(draft, lists.get("included"), (*at, "included"))
        self.excluded = _list(draft, lists.get("excluded"), (*at, "excluded"))
        if self.included and self.excluded:
            draft.refuse(at, "included and excluded are both set", "keep one of them")


def _profile(name: str, every: Collection[str], custom: _Customizations) -> dict[str, Any]:
    protections = {
        "extraEnabled": [] if "EvictPodsWithPVC" in every else ["PodsWithPVC"],
        "defaultDisabled": ["PodsWithLocalStorage"] if "EvictPodsWithLocalStorage" in every else [],
    }
    evictor = {"podProtections": protections, "priorityThreshold": custom.priority}
    entries = [{"name": DEFAULT_EVICTOR, "args": evictor}]
    points: dict[str, dict[str, list[str]]] = {}
    for strategy in _PROFILES[name]:
        entries.append({"name": strategy, "args": _args(strategy, name, custom)})
        points.setdefault(home_of(strategy), {"enabled": []})["enabled"].append(strategy)
    return {"name": name, "pluginConfig": entries, "plugins": points}


def _args(strategy: str, profile: str, custom: _Customizations) -> dict[str, Any]:
    excluded = {"exclude": _PROTECTED_NAMESPACES + custom.excluded}
    # As on OpenShift, the two utilization strategies cannot be confined to included namespaces.
    if strategy == _LOW:
        low, target = map(_on_every_resource, custom.low)
        return {"thresholds": low, "targetThresholds": target, "evictableNamespaces": excluded}
    if strategy == _HIGH:
        return {"thresholds": _on_every_resource(custom.high), "evictableNamespaces": excluded}
    soft = ["ScheduleAnyway"] if profile == "SoftTopologyAndDuplicates" else []
    own: dict[str, dict[str, Any]] = {
        "PodLifeTime": {"maxPodLifeTimeSeconds": custom.lifetime},
        _RESTARTS: {"podRestartThreshold": 100, "includingInitContainers": True},
        _SPREAD: {"constraints": ["DoNotSchedule", *soft]},
        "RemovePodsViolatingNodeAffinity": {
            "nodeAffinityType": ["requiredDuringSchedulingIgnoredDuringExecution"]
        },
    }
    namespaces = {"include": custom.included} if custom.included else excluded
    return own.get(strategy, {}) | {"namespaces": namespaces}


def _on_every_resource(percent: int) -> dict[str, int]:
    return dict.fromkeys(("cpu", "memory", "pods"), percent)


def _profile_names(draft: Draft, written: object, at: Path) -> list[str]:
    if not written:
        draft.refuse(at, f"a {KIND} needs a profile", "add one, such as AffinityAndTaints")
    for index, name in enumerate(map(str, _list(draft, written, at))):
        if name in _NEED_PROMETHEUS:
            message = f"this {KIND} profile reads a Prometheus whose address is not in it"
            draft.refuse((*at, index), message, _GENERATED)
        elif name not in _PROFILES:
            draft.refuse((*at, index), f"unknown profile {name!r}", one_of(name, _PROFILES))
    return [name for name in dict.fromkeys(map(str, as_list(written))) if name in _PROFILES]


def _known(draft: Draft, written: object, at: Path, keys: Collection[str]) -> dict[str, Any]:
    """The API server would drop a misspelt key, and with it a restriction."""
    given = draft.map_at(written, at)
    for key in given:
        if key not in keys:
            draft.refuse((*at, key), "unknown key", one_of(key, keys))
    return given


def _list(draft: Draft, written: object, at: Path) -> list[Any]:
    if written is not None and not isinstance(written, list):
        draft.refuse(at, *wrong_type("a list", written))
    return as_list(written)


def _choice(
    draft: Draft, given: dict[str, Any], key: str, at: Path, choices: Collection[str], default: str
) -> str:
    choice = str(given.get(key) or default)
    if choice in choices:
        return choice
    draft.refuse((*at, key), f"{choice!r} is not allowed", one_of(choice, choices))
    return default


def _seconds(draft: Draft, written: object, at: Path) -> int:
    try:
        return int(Duration(str(written)).seconds)
    except ValueError:
        draft.refuse(at, f"{written!r} is not a duration", "write one such as 48h")
        return 1
