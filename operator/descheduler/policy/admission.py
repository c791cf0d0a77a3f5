"""A ValidatingAdmissionPolicy that refuses unknown keys at `kubectl apply`, with no webhook.

Each CEL expression here gives the paths of the unknown keys below a value as one string, which is
empty where there are none.
"""

import json
from collections.abc import Iterable
from typing import Any

from descheduler.plugins import registry
from descheduler.policy.document import (
    GROUP,
    LAST_APPLIED,
    PLURAL,
    RESOURCE_KEYS,
    VERSION,
    PolicySpec,
)
from descheduler.policy.profiles import TOLERATED_IN_ARGS
from descheduler.policy.schema import Schema, schema_of

NAME = f"known-keys.{GROUP}"
# `kubectl apply` removes keys with no value before it sends an object, and without one of these a
# policy evicts more. Only its record of the file, which is compact JSON, still has them.
_AS_APPLIED = f"object.metadata.?annotations[?'{LAST_APPLIED}'].orValue('')"
_EMPTIED = '"(matchLabels|thresholds|targetThresholds)":[{][^}]*":null'


def _keys(names: Iterable[str]) -> str:
    return json.dumps(list(names)).replace('"', "'")


def _list_at(value: str, key: str) -> str:
    held = f"{value}['{key}']"
    return f"(type({value}) == map && '{key}' in {value} && type({held}) == list ? {held} : [])"


def _each(value: str, name: str, body: str) -> str:
    return f"(type({value}) == list ? {value}.map({name}, {body}).join('') : '')"


def _field(value: str, key: str, body: str) -> str:
    return f"('{key}' in {value} ? {body} : '')"


def _unknown(node: Schema, value: str, path: str, also: Iterable[str] = ()) -> str:
    """CEL for the unknown keys below `value`; "" where none can be."""
    if "items" in node:
        item = f"i{path.count('[')}"
        body = _unknown(node["items"], item, f"{path}[]")
        return body and _each(value, item, body)
    if "properties" not in node:
        return ""
    known, prefix = node["properties"], path and f"{path}."
    parts = [f"{value}.map(k, !(k in {_keys([*known, *also])}), ' {prefix}' + k).join('')"]
    for key, field in known.items():
        if body := _unknown(field, f"{value}['{key}']", prefix + key):
            parts.append(_field(value, key, body))
    return f"(type({value}) == map ? {' + '.join(parts)} : '')"


def _in_args(plugin: str) -> str:
    path = f"spec.profiles[].pluginConfig[{plugin}].args"
    args = _unknown(schema_of(registry.load(plugin).Args), "c.args", path, TOLERATED_IN_ARGS)
    return f"variables.configs.map(p, p.map(c, c.name == '{plugin}', {args}).join('')).join('')"


def manifests() -> list[dict[str, Any]]:
    root = {"properties": {"spec": schema_of(PolicySpec)}}
    others = (key for key in RESOURCE_KEYS if key != "spec")
    # Out-of-tree plugins' arguments are not known here; the operator checks those.
    checks = {"outer": _unknown(root, "dyn(object)", "", others)}
    checks |= {name: _in_args(name) for name in registry.built_in()}
    named = "type(c) == map && has(c.name) && has(c.args)"
    configs = f"{_list_at('p', 'pluginConfig')}.filter(c, {named})"
    variables = {
        "spec": "dyn(object).?spec.orValue({})",
        "configs": f"{_list_at('variables.spec', 'profiles')}.map(p, {configs})",
        **checks,
        "unknown": " + ".join(f"variables.{name}" for name in checks),
        "emptied": f"{_AS_APPLIED}.find('{_EMPTIED}')",
    }
    rule = {
        "apiGroups": [GROUP],
        "apiVersions": [VERSION],
        "operations": ["CREATE", "UPDATE"],
        "resources": [PLURAL],
        "scope": "*",
    }
    # The server's own defaults. Left out, a second manager's server-side apply would conflict.
    defaults = {"matchPolicy": "Equivalent", "namespaceSelector": {}, "objectSelector": {}}
    hint = "descheduler validate says how to mend it"
    policy = {
        # The operator refuses the same keys, so a failure here need not block anyone.
        "failurePolicy": "Ignore",
        "matchConstraints": {"resourceRules": [rule], **defaults},
        "matchConditions": [
            {
                "name": "not-only-metadata",
                "expression": "oldObject == null || "
                "object.metadata.generation != oldObject.metadata.generation",
            }
        ],
        "variables": [{"name": name, "expression": cel} for name, cel in variables.items()],
        "validations": [
            {
                "expression": "variables.unknown == ''",
                "message": f"unknown keys ({hint})",
                "messageExpression": f"'unknown key:' + variables.unknown + ' ({hint})'",
                "reason": "Invalid",
            },
            {
                "expression": "variables.emptied == ''",
                "message": f"a label or threshold has no value ({hint})",
                "messageExpression": "'a key has no value, so kubectl would drop it: ' + "
                f"variables.emptied + ' ({hint})'",
                "reason": "Invalid",
            },
        ],
    }
    binding = {"policyName": NAME, "validationActions": ["Deny"]}
    return [
        {
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": kind,
            "metadata": {"name": NAME},
            "spec": spec,
        }
        for kind, spec in (
            ("ValidatingAdmissionPolicy", policy),
            ("ValidatingAdmissionPolicyBinding", binding),
        )
    ]
