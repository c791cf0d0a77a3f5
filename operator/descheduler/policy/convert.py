"""Writes a policy of any form as a DeschedulerPolicy, and says where it will act differently."""

import re
from collections.abc import Iterator
from typing import Any

from descheduler.plugins.evictor.default_evictor import DefaultEvictorArgs
from descheduler.policy.document import API_VERSION, KIND, LAST_APPLIED, PolicySpec
from descheduler.policy.formats import Form, Found
from descheduler.policy.profiles import DEFAULT_EVICTOR, SPELLINGS, TOLERATED_IN_ARGS
from descheduler.policy.schema import Schema, fields, schema_of

_MORE = "can evict more than upstream"
_ALWAYS = (
    "a pod is moved only if its replacement is expected to land somewhere better",
    "a pod stays if nothing would replace it, or the replacement would be another revision",
    "a workload loses at most 10% of its replicas at a time (disruption.maxUnavailable)",
    "do-not-disrupt and safe-to-evict=false protect a pod, also from its workload or Namespace",
    "only an empty or true value of the evict annotation lifts a pod's protections",
    "pods that run once are never moved, and neither are those of a workload in mid-rollout",
    "balancing leaves alone pods that are still starting",
)
_DIFFERENCES = {
    "PodLifeTime": f"{_MORE}: given a state, it sees unscheduled pods and those on unready nodes",
    "RemoveFailedPods": f"{_MORE}: a failed pod needs no node to fit, and no emptyDir protects it",
    "RemovePodsHavingTooManyRestarts": "needs a live pod that restarted within the last 24h",
    "RemovePodsViolatingNodeTaints": "leaves alone taints that pass, such as disk-pressure, unless "
    "includedTaints names them",
    "RemovePodsViolatingNodeAffinity": f"{_MORE}: it also enforces a pod's nodeSelector",
    "RemovePodsViolatingInterPodAntiAffinity": f"{_MORE}: it sees conflicts with any pod",
    "RemovePodsViolatingTopologySpreadConstraint": f"{_MORE}: it counts as the scheduler does",
    "RemoveDuplicates": f"{_MORE}: protected replicas count, so one beside them is a duplicate",
    "LowNodeUtilization": f"evicts only pods that relieve a node, but {_MORE}: any node with room "
    "under the targets is a destination",
    "HighNodeUtilization": f"empties a node wholly or not at all, and none that an autoscaler "
    f"may not remove, but {_MORE}: it also acts when every node is under the thresholds",
}


def resources(policies: list[Found]) -> list[dict[str, Any]]:
    """Each with a name of its own that the API server accepts."""
    taken: set[str] = set()
    made = []
    for found in policies:
        labels = (
            re.sub("[^a-z0-9]+", "-", part).strip("-") for part in found.name.lower().split(".")
        )
        name = stem = ".".join(filter(None, labels))[:240].strip(".-") or "default"
        copies = 1
        while name in taken:
            copies += 1
            name = f"{stem}-{copies}"
        taken.add(name)
        metadata = {"name": name} | _kept(found.metadata)
        spec = tidy(found.written)
        made.append({"apiVersion": API_VERSION, "kind": KIND, "metadata": metadata, "spec": spec})
    return made


def _kept(metadata: dict[str, Any]) -> dict[str, Any]:
    kept = {}
    for key in ("labels", "annotations"):
        written = metadata.get(key)
        entries = written.items() if isinstance(written, dict) else ()
        if values := {name: value for name, value in entries if name != LAST_APPLIED}:
            kept[key] = values
    return kept


def tidy(spec: dict[str, Any]) -> dict[str, Any]:
    """A valid spec without its empty and default parts."""
    tidied: dict[str, Any] = _pruned(spec, schema_of(PolicySpec))
    for profile in tidied.get("profiles", []):
        _drop_default_evictor(profile)
    order = list(schema_of(PolicySpec)["properties"])
    return dict(sorted(tidied.items(), key=lambda item: order.index(item[0])))


def _pruned(value: Any, schema: Schema) -> Any:
    if isinstance(value, list):
        return [_pruned(item, schema.get("items", {})) for item in value]
    if not isinstance(value, dict) or "properties" not in schema:
        return value
    known, kept = fields(schema, value), {}
    for key, held in value.items():
        if held is None or (key in TOLERATED_IN_ARGS and key not in known):
            continue
        field = known.get(key, {})
        pruned = _pruned(held, field)
        defaults = [field["default"]] if "default" in field else [{}, []]
        if pruned not in defaults or key in schema.get("required", ()):
            kept[key] = pruned
    return kept


def _drop_default_evictor(profile: dict[str, Any]) -> None:
    entries = profile.get("pluginConfig", [])
    if [entry for entry in entries if entry["name"] == DEFAULT_EVICTOR] == [
        {"name": DEFAULT_EVICTOR}
    ]:
        entries.remove({"name": DEFAULT_EVICTOR})
    points = profile.get("plugins", {})
    for old, new in SPELLINGS.items():
        if old in points and new not in points:
            points[new] = points.pop(old)
    for point in ("filter", "preEvictionFilter", "sort"):
        if points.get(point) == {"enabled": [DEFAULT_EVICTOR]} and point.lower() not in (
            points.keys() - {point}
        ):
            del points[point]
    for key in ("pluginConfig", "plugins"):
        if key in profile and not profile[key]:
            del profile[key]


def differences(found: Found) -> Iterator[str]:
    """Where the policy will behave otherwise than it did upstream."""
    if found.form in (Form.RESOURCE, Form.OUR_VALUES):
        return
    spec = found.policy.spec
    if not (spec.interval or spec.schedule):
        yield "it runs every 5m; set interval or schedule to what you ran upstream with"
    if found.form in (Form.V1ALPHA1, Form.V1ALPHA2, Form.CONFIG_MAP) and not spec.dry_run:
        yield "flags are not in this file: if you ran upstream with --dry-run, set dryRun"
    yield from _ALWAYS
    if "Prometheus" in spec.providers:
        yield "Prometheus gets a token only where --token-url or --secret-namespace allows"
    running = (name for profile in spec.profiles for name in profile.plugins.strategies())
    for name in dict.fromkeys(running):
        if name in _DIFFERENCES:
            yield f"{name} {_DIFFERENCES[name]}"
    protections = {name for args in _evictors(spec) for name in args.protections}
    if "PodsWithLocalStorage" in protections:
        yield f"every strategy {_MORE}: memory-backed and service mesh emptyDirs protect no pod"
    if "PodsWithoutPDB" in protections:
        yield f"PodsWithoutPDB {_MORE}, whose v0.36 sees no budget and so protects every pod"


def _evictors(spec: PolicySpec) -> Iterator[DefaultEvictorArgs]:
    for profile in spec.profiles:
        configured = (entry.args for entry in profile.plugin_config)
        yield next(
            (a for a in configured if isinstance(a, DefaultEvictorArgs)), DefaultEvictorArgs()
        )
