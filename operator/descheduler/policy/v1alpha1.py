"""Translates upstream's old `strategies:` form. Each enabled strategy becomes a profile."""

from collections.abc import Iterator
from typing import Any

from descheduler.plugins.args import one_of
from descheduler.policy.draft import Draft, blank
from descheduler.policy.problems import wrong_type
from descheduler.policy.profiles import DEFAULT_EVICTOR, home_of
from descheduler.policy.schema import Path

EVICTOR_KEYS = (
    "evictLocalStoragePods",
    "evictDaemonSetPods",
    "evictSystemCriticalPods",
    "evictFailedBarePods",
    "ignorePvcPods",
)

# A route leads from a key under `params` to a key in the args of the strategy or of its evictor.
Routes = dict[tuple[str, ...], tuple[str, ...]]
_STRATEGY, _EVICTOR, _UNUSED = "strategy", "evictor", "unused"
_THRESHOLDS = "nodeResourceUtilizationThresholds"


def _same(*keys: str, under: str = "") -> Routes:
    return {(under, key) if under else (key,): (_STRATEGY, key) for key in keys}


_COMMON: Routes = _same("namespaces", "labelSelector") | {
    ("nodeFit",): (_EVICTOR, "nodeFit"),
    ("thresholdPriority",): (_EVICTOR, "priorityThreshold", "value"),
    ("thresholdPriorityClassName",): (_EVICTOR, "priorityThreshold", "name"),
}
# These strategies have no labelSelector, but their profile's evictor does.
_SELECT_BY_EVICTOR: Routes = {("labelSelector",): (_EVICTOR, "labelSelector")}
_UTILIZATION: Routes = (
    _SELECT_BY_EVICTOR
    | _same("thresholds", "numberOfNodes", under=_THRESHOLDS)
    | {("namespaces",): (_STRATEGY, "evictableNamespaces")}
)
_TARGETS = _same("targetThresholds", "useDeviationThresholds", under=_THRESHOLDS)
_ROUTES: dict[str, Routes] = {
    "RemoveDuplicates": _SELECT_BY_EVICTOR | _same("excludeOwnerKinds", under="removeDuplicates"),
    "LowNodeUtilization": _UTILIZATION | _TARGETS,
    "HighNodeUtilization": _UTILIZATION | dict.fromkeys(_TARGETS, (_UNUSED,)),
    "RemovePodsViolatingInterPodAntiAffinity": {},
    "RemovePodsViolatingNodeAffinity": _same("nodeAffinityType"),
    "RemovePodsViolatingNodeTaints": _same(
        "includePreferNoSchedule", "excludedTaints", "includedTaints"
    ),
    "RemovePodsViolatingTopologySpreadConstraint": {
        ("includeSoftConstraints",): (_STRATEGY, "constraints")
    },
    "RemovePodsHavingTooManyRestarts": _same(
        "podRestartThreshold", "includingInitContainers", under="podsHavingTooManyRestarts"
    ),
    "PodLifeTime": _same("maxPodLifeTimeSeconds", "states", under="podLifeTime")
    | {("podLifeTime", "podStatusPhases"): (_STRATEGY, "states")},
    "RemoveFailedPods": _same(
        "excludeOwnerKinds",
        "minPodLifetimeSeconds",
        "reasons",
        "includingInitContainers",
        under="failedPods",
    ),
}
_ANY = {source for routes in _ROUTES.values() for source in routes}
_BLOCKS = {source[0] for source in _ANY if len(source) > 1}


def translate(draft: Draft) -> None:
    """Replaces the old keys of `draft.spec` with `profiles`."""
    shared = {key: draft.spec.pop(key) for key in EVICTOR_KEYS if key in draft.spec}
    root = (*draft.root, "strategies")
    profiles: list[dict[str, Any]] = []
    for name, written in draft.map_at(draft.spec.pop("strategies", None), root).items():
        at = (*root, name)
        if name not in _ROUTES:
            draft.refuse(at, "v1alpha1 has no such strategy", one_of(name, _ROUTES))
        elif _enabled(draft, strategy := draft.map_at(written, at), at):
            profile = _Profile(draft, name, len(profiles), at, shared)
            profile.fill(draft.map_at(strategy.get("params"), (*at, "params")))
            profiles.append(profile.written())
    draft.spec["profiles"] = profiles


def _enabled(draft: Draft, strategy: dict[str, Any], at: Path) -> bool:
    keys, enabled = ("enabled", "params", "weight"), strategy.get("enabled")
    for key in strategy:
        if key not in keys:
            inside = any(key == source[0] for source in (*_COMMON, *_ANY))
            fix = f"{key} belongs under params" if inside else one_of(key, keys)
            draft.refuse((*at, key), "unknown key", fix)
    if enabled is None:
        draft.notices.append(f"{at[-1]} does not say enabled: true, so it does not run")
    elif not isinstance(enabled, bool):
        draft.refuse((*at, "enabled"), *wrong_type("true or false", enabled))
    if enabled is True and strategy.get("weight"):
        draft.notices.append(f"the weight of {at[-1]} has no effect; strategies run as listed")
    return enabled is True


class _Profile:
    def __init__(self, draft: Draft, name: str, index: int, at: Path, shared: dict[str, Any]):
        self.draft, self.name, self.at = draft, name, (*at, "params")
        self.routes = _COMMON | _ROUTES[name]
        self.args: dict[str, dict[str, Any]] = {_EVICTOR: dict(shared), _STRATEGY: {}}
        self.homes = {
            owner: ("profiles", index, "pluginConfig", place, "args")
            for place, owner in enumerate(self.args)
        }
        draft.origins |= dict.fromkeys(self.homes.values(), self.at)
        # So that a missing key is reported where it belongs.
        for source, (owner, *target) in self.routes.items():
            if owner != _UNUSED:
                draft.origins.setdefault((*self.homes[owner], *target), (*self.at, *source))
        for key in shared:
            draft.origins[(*self.homes[_EVICTOR], key)] = (*draft.root, key)

    def _leaves(self, params: dict[str, Any]) -> Iterator[tuple[tuple[str, ...], object]]:
        for key, value in params.items():
            if key in _BLOCKS:
                block = self.draft.map_at(value, (*self.at, key))
                yield from (((key, inner), held) for inner, held in block.items())
            else:
                yield (key,), value

    def fill(self, params: dict[str, Any]) -> None:
        for source, value in self._leaves(params):
            if source not in self.routes:
                if source not in _ANY or not (blank(value) or not value):
                    self._refuse(source)
            elif self.routes[source] == (_UNUSED,):
                if value:
                    self.draft.notices.append(f"{self.name} has no use for {source[-1]}")
            elif not blank(value):
                self._put(source, value)

    def _refuse(self, source: tuple[str, ...]) -> None:
        known = [".".join(route) for route in self.routes]
        moved = next((route for route in known if route.rpartition(".")[2] == source[-1]), None)
        fix = f"it belongs at params.{moved}" if moved else one_of(".".join(source), known)
        message = f"it is not a parameter of {self.name}" if source in _ANY else "unknown key"
        self.draft.refuse((*self.at, *source), message, fix)

    def _put(self, source: tuple[str, ...], value: object) -> None:
        owner, *outer, key = self.routes[source]
        into = self.args[owner]
        for step in outer:
            into = into.setdefault(step, {})
        if key == "constraints":
            if not isinstance(value, bool):
                self.draft.refuse((*self.at, *source), *wrong_type("true or false", value))
            value = ["DoNotSchedule", "ScheduleAnyway"] if value else []
        if key not in into:
            into[key] = value
            self.draft.origins[(*self.homes[owner], *outer, key)] = (*self.at, *source)
        elif isinstance(value, list) and isinstance(into[key], list):
            into[key] = into[key] + value  # podStatusPhases and states
        else:
            self.draft.refuse((*self.at, *source[:-1]), "states and podStatusPhases must be lists")

    def written(self) -> dict[str, Any]:
        return {
            "name": f"strategy-{self.name}-profile",
            "pluginConfig": [
                {"name": DEFAULT_EVICTOR, "args": self.args[_EVICTOR]},
                {"name": self.name, "args": self.args[_STRATEGY]},
            ],
            "plugins": {home_of(self.name): {"enabled": [self.name]}},
        }
