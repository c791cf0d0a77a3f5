"""Ready-made profiles for the common aims."""

from typing import Any, Literal

from descheduler.plugins.args import Model
from descheduler.policy.profiles import DEFAULT_EVICTOR, PluginConfig, ProfileSpec, home_of

Preset = Literal["EnforcePlacement", "SpreadReplicas", "BalanceLoad", "PackNodes", "CleanUp"]

PRESETS: dict[Preset, dict[str, dict[str, Any]]] = {
    "EnforcePlacement": {
        "RemovePodsViolatingNodeTaints": {},
        "RemovePodsViolatingNodeAffinity": {
            "nodeAffinityType": ["requiredDuringSchedulingIgnoredDuringExecution"]
        },
        "RemovePodsViolatingInterPodAntiAffinity": {},
        "RemovePodsViolatingTopologySpreadConstraint": {},
    },
    "SpreadReplicas": {
        "RemovePodsViolatingTopologySpreadConstraint": {
            "constraints": ["DoNotSchedule", "ScheduleAnyway"]
        },
        "RemoveDuplicates": {},
    },
    # Distances from the mean suit a cluster of any fullness, as fixed thresholds do not.
    "BalanceLoad": {
        "LowNodeUtilization": {
            "useDeviationThresholds": True,
            "thresholds": {"cpu": 0, "memory": 0},
            "targetThresholds": {"cpu": 10, "memory": 10},
        }
    },
    "PackNodes": {"HighNodeUtilization": {"thresholds": {"cpu": 30, "memory": 30}}},
    "CleanUp": {"PodStatusPhase": {"podStatuses": ["Failed"], "maxLifetimeSeconds": 3600}},
}


def expand(preset: Preset, evictor: Model) -> ProfileSpec:
    """The profile that a preset stands for, with these arguments for its DefaultEvictor."""
    entries: list[object] = [PluginConfig(name=DEFAULT_EVICTOR, args=evictor)]
    points: dict[str, dict[str, list[str]]] = {}
    for name, args in PRESETS[preset].items():
        entries.append({"name": name, "args": args})
        points.setdefault(home_of(name), {"enabled": []})["enabled"].append(name)
    return ProfileSpec.model_validate({"name": preset, "pluginConfig": entries, "plugins": points})
