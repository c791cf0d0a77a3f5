"""The CustomResourceDefinitions, made from the models.

The API server prunes unknown keys before any handler sees them, so every map of a policy's spec
keeps its unknown keys. Its schema gives types and descriptions, and leaves the judging of values to
the handler, whose messages say how to mend them.
"""

import json
from collections import defaultdict
from typing import Any

from descheduler.plugins import registry
from descheduler.policy.document import GROUP, KIND, PLURAL, VERSION, PolicySpec
from descheduler.policy.history import (
    REPORT_KIND,
    REPORT_PLURAL,
    RUN_KIND,
    RUN_PLURAL,
    Report,
    RunSpec,
    RunStatus,
)
from descheduler.policy.schema import Schema, choices, default_of, schema_of, type_name
from descheduler.policy.status import PolicyStatus, RunResult

_KEEP = "x-kubernetes-preserve-unknown-fields"
_READY = '.status.conditions[?(@.type=="Ready")]'
_AGE = ("Age", "date", ".metadata.creationTimestamp")

Column = tuple[str, str, str]  # its heading, type and JSONPath


def definition() -> dict[str, Any]:
    """Of DeschedulerPolicy."""
    spec = _structural(schema_of(PolicySpec), kept=True)
    spec["description"] = "Which pods to evict, when, and how carefully."
    spec["properties"]["dryRun"]["default"] = False  # so that its column is never blank
    status = _structural(schema_of(PolicyStatus), kept=False)
    # Flux takes an object with no status for healthy; this makes it wait for the operator.
    status["default"] = {"observedGeneration": -1}
    schema = {
        "description": "A policy by which pods are evicted, so that they are scheduled anew.",
        _KEEP: True,
        "properties": {"spec": spec, "status": status},
    }
    columns = [
        ("Ready", "string", f"{_READY}.status"),
        ("Schedule", "string", ".status.cadence"),
        ("Dry run", "boolean", ".spec.dryRun"),
        ("Last run", "date", ".status.lastRun.startTime"),
        ("Evicted", "integer", ".status.lastRun.evicted"),
        ("Total", "integer", ".status.totalEvicted"),
        _AGE,
    ]
    wide = [("Status", "string", f"{_READY}.message")]
    return _definition(KIND, PLURAL, "dsp", "Cluster", schema, columns, wide)


def run_definition() -> dict[str, Any]:
    spec = _structural(schema_of(RunSpec), kept=False)
    spec["required"] = ["policy"]
    spec["properties"]["approved"]["default"] = False
    spec["properties"]["policy"]["maxLength"] = 253
    rules = {
        "self.spec.policy == oldSelf.spec.policy": "spec.policy cannot be changed",
        # The plan and this word are written together, so nobody consents to a plan unseen.
        "self.spec.approved == oldSelf.spec.approved || has(self.status) && "
        f"has(self.status.result) && self.status.result == '{RunResult.AWAITING_APPROVAL}'": (
            "this run is not awaiting approval; see its status.result"
        ),
    }
    schema = {
        "description": "One run of a DeschedulerPolicy that evicted pods, or asks to.",
        "required": ["spec"],
        "properties": {"spec": spec, "status": _structural(schema_of(RunStatus), kept=False)},
        "x-kubernetes-validations": [
            {"rule": rule, "message": message, "fieldPath": ".spec"}
            for rule, message in rules.items()
        ],
    }
    columns = [
        ("Policy", "string", ".spec.policy"),
        ("Result", "string", ".status.result"),
        ("Planned", "integer", ".status.planned"),
        ("Evicted", "integer", ".status.evicted"),
        ("Went badly", "integer", ".status.badOutcomes"),
        _AGE,
    ]
    wide = [("Approved", "boolean", ".spec.approved"), ("Summary", "string", ".status.summary")]
    return _definition(RUN_KIND, RUN_PLURAL, "dsr", "Cluster", schema, columns, wide)


def report_definition() -> dict[str, Any]:
    schema = {
        "description": "What the descheduler has moved in a namespace, plans to, and leaves alone.",
        "properties": {"report": _structural(schema_of(Report), kept=False)},
    }
    columns = [
        ("Evicted", "integer", ".report.totalEvicted"),
        ("Last eviction", "date", ".report.evictions[0].time"),
        ("Planned", "integer", ".report.totalPlanned"),
        ("Staying", "integer", ".report.totalStaying"),
        _AGE,
    ]
    return _definition(REPORT_KIND, REPORT_PLURAL, "dsreport", "Namespaced", schema, columns, [])


def _definition(
    kind: str,
    plural: str,
    short_name: str,
    scope: str,
    schema: Schema,
    columns: list[Column],
    wide_columns: list[Column],
) -> dict[str, Any]:
    properties = {
        "apiVersion": {"type": "string"},
        "kind": {"type": "string"},
        "metadata": {"type": "object"},
        **schema["properties"],
    }
    printed = [
        {"name": name, "type": form, "jsonPath": path, **priority}
        for group, priority in ((columns, {}), (wide_columns, {"priority": 1}))
        for name, form, path in group
    ]
    version = {
        "name": VERSION,
        "served": True,
        "storage": True,
        **({"subresources": {"status": {}}} if "status" in properties else {}),
        "additionalPrinterColumns": printed,
        "schema": {"openAPIV3Schema": schema | {"type": "object", "properties": properties}},
    }
    names = {"kind": kind, "plural": plural, "singular": kind.lower(), "shortNames": [short_name]}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": f"{plural}.{GROUP}",
            # Deleting a CRD deletes every object of its kind.
            "annotations": {"helm.sh/resource-policy": "keep"},
        },
        "spec": {"group": GROUP, "scope": scope, "names": names, "versions": [version]},
    }


def _description(node: Schema) -> str:
    parts = [node.get("description", "")]
    if allowed := choices(node):
        parts.append(f"Values: {', '.join(allowed)}.")
    if (default := default_of(node)) is not None:
        parts.append(f"Default: {json.dumps(default)}.")
    return " ".join(filter(None, parts))


def _structural(node: Schema, kept: bool, typed: bool = True) -> Schema:
    if node.get("plugin"):
        return _plugin_args(node)
    made: Schema = {"description": text} if (text := _description(node)) else {}
    if kept:
        # Server-side apply refuses an empty `enabled:` otherwise, and a null that was pruned from
        # matchLabels would widen the selector.
        made["nullable"] = True
    if typed and "type" in node:
        made |= {key: node[key] for key in ("type", "format") if key in node}
    elif typed and node.get("forms") == ["integer", "string"]:
        made["x-kubernetes-int-or-string"] = True
    else:
        made[_KEEP] = True
    if "properties" in node:
        made["properties"] = {
            key: _structural(field, kept, typed) for key, field in node["properties"].items()
        }
        if kept:
            made[_KEEP] = True
    if "items" in node:
        made["items"] = _structural(node["items"], kept, typed)
        made["items"].pop("description", None)
    if typed and isinstance(values := node.get("additionalProperties"), dict):
        made["additionalProperties"] = _structural(values, kept)
    return made


def _plugin_args(node: Schema) -> Schema:
    """Every built-in plugin's arguments, for `kubectl explain`. They have no types, because an
    out-of-tree plugin may use the same name for something else."""
    users: defaultdict[str, dict[str, Schema]] = defaultdict(dict)
    for name in registry.built_in():
        for key, field in schema_of(registry.load(name).Args)["properties"].items():
            users[key][name] = field
    properties = {}
    for key, by_plugin in users.items():
        meanings = defaultdict(list)
        for name, field in by_plugin.items():
            meanings[f"({type_name(field)}) {_description(field)}"].append(name)
        fullest = max(by_plugin.values(), key=lambda field: len(json.dumps(field)))
        text = "\n".join(f"{', '.join(names)}: {meaning}" for meaning, names in meanings.items())
        properties[key] = _structural(fullest, kept=True, typed=False) | {"description": text}
    described = {"description": node["description"], "type": "object", "nullable": True}
    return described | {_KEEP: True, "properties": properties}
