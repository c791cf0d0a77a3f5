"""The models as plain schemas, for the CRD, the reference, hints and tidy output."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from pydantic import BaseModel

from descheduler.plugins import registry

Schema = dict[str, Any]
Path = tuple[str | int, ...]


@cache
def schema_of(model: type[BaseModel]) -> Schema:
    """JSON Schema with no references or null types. Of a union, `forms` names the types, and the
    keys of any map among them are merged in. `plugin` marks the args that depend on a name."""
    root = model.model_json_schema()
    definitions = root.pop("$defs", {})

    def flat(node: Schema, within: tuple[str, ...]) -> Schema:
        node = dict(node)
        if name := node.pop("$ref", "").rpartition("/")[2]:
            target = {} if name in within else flat(definitions[name], (*within, name))
            return target | node
        if forms := [flat(f, within) for f in node.pop("anyOf", []) if f.get("type") != "null"]:
            return (forms[0] if len(forms) == 1 else _union(forms)) | node
        if "const" in node:
            node["enum"] = [node.pop("const")]
        for key in ("items", "additionalProperties"):
            if isinstance(node.get(key), dict):
                node[key] = flat(node[key], within)
        if "properties" in node:
            node["properties"] = {k: flat(v, within) for k, v in node["properties"].items()}
        return node

    return flat(root, ())


def _union(forms: list[Schema]) -> Schema:
    keys = {key: node for form in forms for key, node in form.get("properties", {}).items()}
    return {"forms": [form.get("type") for form in forms]} | ({"properties": keys} if keys else {})


def fields(schema: Schema, value: object) -> Schema:
    """The schemas of a map's keys. In a pluginConfig entry, `args` is that of the plugin named."""
    known: Schema = schema.get("properties", {})
    name = value.get("name") if isinstance(value, dict) else None
    if known.get("args", {}).get("plugin") and name in registry.names():
        try:
            return known | {"args": schema_of(registry.load(str(name)).Args)}
        except Exception:  # an out-of-tree plugin may not load, or have no schema
            return known
    return known


def descend(schema: Schema, value: Any, path: Path) -> Iterator[tuple[Schema, Any]]:
    """The schema and the value at the root, and after each step of `path` that the value has."""
    yield schema, value
    for step in path:
        if isinstance(value, list) and isinstance(step, int) and step < len(value):
            schema = schema.get("items", {})
        elif isinstance(value, dict) and step in value:
            schema = fields(schema, value).get(str(step), {})
        else:
            return
        value = value[step]
        yield schema, value


def choices(node: Schema) -> list[str]:
    """The words that a field, or each entry of it, may be."""
    return [str(word) for word in node.get("items", node).get("enum", ()) if word]


def default_of(node: Schema) -> object:
    """A default worth telling, or None."""
    default = node.get("default")
    return None if default in ("", [], {}) else default


def type_name(node: Schema) -> str:
    if "items" in node:
        return f"list of {type_name(node['items'])}"
    if isinstance(values := node.get("additionalProperties"), dict):
        return f"map of {type_name(values)}"
    names = {"object": "map", "array": "list"}
    return " or ".join(
        names.get(form, form) for form in node.get("forms", [node.get("type", "map")])
    )
