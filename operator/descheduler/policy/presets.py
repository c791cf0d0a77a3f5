"""Ready-made profiles for the common aims, and the few arguments that they take."""

from collections.abc import Collection
from typing import Any, Literal, get_args

from pydantic import Field

from descheduler.plugins.args import Count, Duration, Mistake, Model, Percent, SelectorText
from descheduler.policy.profiles import DEFAULT_EVICTOR, PluginConfig, ProfileSpec, home_of

Preset = Literal[
    "EnforcePlacement",
    "SpreadReplicas",
    "BalanceLoad",
    "PackNodes",
    "CleanUp",
    "SaveCost",
    "MakeRoom",
    "HonorPreferences",
]
Strategies = dict[str, dict[str, Any]]  # each with its arguments

_FIXED: dict[Preset, Strategies] = {
    "EnforcePlacement": {
        # Whoever cordons a node has chosen not to drain it.
        "RemovePodsViolatingNodeTaints": {"excludedTaints": ["node.kubernetes.io/unschedulable"]},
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
    "HonorPreferences": {
        "RemovePodsViolatingNodeAffinity": {
            "nodeAffinityType": ["preferredDuringSchedulingIgnoredDuringExecution"]
        },
        "RemovePodsViolatingPodAffinity": {},
        "MoveToCheaperNodes": {},
    },
}


def _both(percent: float) -> dict[str, float]:
    return {"cpu": percent, "memory": percent}


class _OnNodes(Model):
    node_selector: SelectorText = Field(
        SelectorText(""), description="Only nodes with these labels lose pods: a=b,c in (d,e)."
    )

    def _nodes(self) -> dict[str, Any]:
        return {"nodeSelector": str(self.node_selector)} if self.node_selector else {}


class BalanceLoadPreset(_OnNodes):
    margin: Percent = Field(
        10, description="How many percentage points above the mean a node's requests may be."
    )

    def strategies(self) -> Strategies:
        # Distances from the mean suit a cluster of any fullness, as fixed thresholds do not.
        args = {
            "useDeviationThresholds": True,
            "thresholds": _both(0),
            "targetThresholds": _both(self.margin),
            "fillEmptyNodes": True,
            "keepGpuNodeFree": True,
        }
        return {"LowNodeUtilization": args | self._nodes()}


class PackNodesPreset(_OnNodes):
    threshold: Percent = Field(
        30, description="A node is emptied when its cpu and memory are at or under this percent."
    )

    def strategies(self) -> Strategies:
        args = {"thresholds": _both(self.threshold), "skipCordonedNodes": True}
        return {"HighNodeUtilization": args | self._nodes()}


class CleanUpPreset(Model):
    max_lifetime_seconds: Count = Field(3600, description="A Failed pod goes when it is older.")

    def strategies(self) -> Strategies:
        args = {"podStatuses": ["Failed"], "maxLifetimeSeconds": self.max_lifetime_seconds}
        return {"PodStatusPhase": args}


class SaveCostPreset(_OnNodes):
    max_utilization: Percent = Field(
        90, description="The percent of a node's cpu and memory that requests may be packed to."
    )

    def strategies(self) -> Strategies:
        return {"Consolidate": {"maxUtilization": _both(self.max_utilization)} | self._nodes()}


class MakeRoomPreset(_OnNodes):
    wait_for: Duration | None = Field(
        None, description="How long a pod is left Pending first; 2m unless set."
    )

    def strategies(self) -> Strategies:
        wait = {"waitFor": str(self.wait_for)} if self.wait_for else {}
        return {"MakeRoomForPendingPods": wait | self._nodes()}


class PresetArgs(Model):
    BalanceLoad: BalanceLoadPreset = Field(
        default_factory=BalanceLoadPreset, alias="BalanceLoad", description="Its arguments."
    )
    PackNodes: PackNodesPreset = Field(
        default_factory=PackNodesPreset, alias="PackNodes", description="Its arguments."
    )
    CleanUp: CleanUpPreset = Field(
        default_factory=CleanUpPreset, alias="CleanUp", description="Its arguments."
    )

    SaveCost: SaveCostPreset = Field(
        default_factory=SaveCostPreset, alias="SaveCost", description="Its arguments."
    )
    MakeRoom: MakeRoomPreset = Field(
        default_factory=MakeRoomPreset, alias="MakeRoom", description="Its arguments."
    )

    def strategies(self, preset: Preset) -> Strategies:
        return _FIXED.get(preset) or getattr(self, preset).strategies()

    def check_used_by(self, presets: Collection[str]) -> None:
        for name in sorted(self.model_fields_set.difference(presets)):
            if getattr(self, name).model_fields_set:
                raise Mistake(f"{name} is not among the presets", "add it there", name)


# What each preset stands for when it is given no arguments.
PRESETS = {preset: PresetArgs().strategies(preset) for preset in get_args(Preset)}


def check_compatible(presets: Collection[Preset]) -> None:
    for packing in ("PackNodes", "SaveCost"):
        if "BalanceLoad" in presets and packing in presets:
            raise Mistake(f"BalanceLoad and {packing} undo each other", "keep one of them")


def expand(preset: Preset, evictor: Model, given: PresetArgs | None = None) -> ProfileSpec:
    """The profile that a preset stands for, with these arguments for its DefaultEvictor."""
    entries: list[object] = [PluginConfig(name=DEFAULT_EVICTOR, args=evictor)]
    points: dict[str, dict[str, list[str]]] = {}
    for name, args in (given or PresetArgs()).strategies(preset).items():
        entries.append({"name": name, "args": args})
        points.setdefault(home_of(name), {"enabled": []})["enabled"].append(name)
    return ProfileSpec.model_validate({"name": preset, "pluginConfig": entries, "plugins": points})
