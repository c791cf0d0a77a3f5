"""Other projects' files, which look like ours. Each is refused by its name, in one line."""

from typing import Any

from descheduler.policy.draft import as_list, dig
from descheduler.policy.problems import Problem

_BY_LOAD = "use LowNodeUtilization with metricsUtilization"
_FROM_PRESETS = "write a DeschedulerPolicy, starting from its presets"

# By kind and the start of the apiVersion: what it is, and what to do instead.
_OBJECTS = {
    ("DeschedulerConfiguration", ""): ("Koordinator's DeschedulerConfiguration", _FROM_PRESETS),
    ("KubeSchedulerConfiguration", ""): (
        "kube-scheduler's KubeSchedulerConfiguration",
        "a policy describes the scheduler under spec.scheduler",
    ),
    ("NodePool", "karpenter.sh/"): ("a Karpenter NodePool", _FROM_PRESETS),
    ("Descheduler", "descheduler.io/v1alpha"): ("OpenShift 4.3's Descheduler", _FROM_PRESETS),
}
_PLUGINS = {
    "LoadAware": ("Volcano's descheduler", _BY_LOAD),
    "LowNodeLoad": ("Koordinator", _BY_LOAD),
    "MigrationController": ("Koordinator", "remove it; replaceFirst starts a replacement early"),
    "KubevirtMigrationAware": ("OpenShift", "remove it; virtual machines migrate without it"),
}


def of_object(value: dict[str, Any]) -> Problem | None:
    if "actions" in value and "tiers" in value:
        return _unreadable("Volcano's scheduler configuration", _FROM_PRESETS)
    for (kind, version), (name, fix) in _OBJECTS.items():
        if value.get("kind") == kind and str(value.get("apiVersion")).startswith(version):
            return _unreadable(name, fix)
    return None


def in_plugins(spec: dict[str, Any]) -> list[Problem]:
    """The cause of an invalid policy's problems, if it was written for a fork of upstream."""
    for index, profile in enumerate(as_list(spec.get("profiles"))):
        for position, entry in enumerate(as_list(dig(profile, "pluginConfig"))):
            if (name := str(dig(entry, "name"))) in _PLUGINS:
                project, fix = _PLUGINS[name]
                at = ("spec", "profiles", index, "pluginConfig", position)
                return [Problem(at, f"{name} is a plugin of {project}", fix)]
    return []


def _unreadable(name: str, fix: str) -> Problem:
    return Problem((), f"this is {name}, which is not a descheduler policy that can be read", fix)
