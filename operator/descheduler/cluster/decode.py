"""From plain manifests to a snapshot."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from descheduler.cluster import wire
from descheduler.cluster.kinds import Kind, kind_of
from descheduler.cluster.snapshot import Snapshot
from descheduler.cluster.store import Store
from descheduler.errors import UserError
from descheduler.text import shorten


def snapshot_of(objects: Iterable[Mapping[str, Any]], time: float) -> Snapshot:
    """Objects of kinds that a snapshot does not hold are skipped."""
    store = Store()
    for manifest in objects:
        if kind := kind_of(manifest.get("kind", ""), manifest.get("apiVersion", "")):
            add(store, kind, from_manifest(kind, manifest))
    return store.snapshot(time)


def add(store: Store, kind: Kind, given: wire.Object) -> None:
    if not given.metadata.name:
        raise UserError(f"a {kind.name} has no metadata.name")
    try:
        store.put(kind, *store.entry(kind, given))
    except (ValueError, OverflowError) as error:
        raise _invalid(kind, given.metadata.name, error) from error


def from_manifest(kind: Kind, manifest: Mapping[str, Any]) -> wire.Object:
    try:
        return msgspec.convert(manifest, kind.schema, strict=False)
    except msgspec.ValidationError:
        manifest = _without_nulls(manifest)  # Kubernetes reads null as "not set"; it is rare
    try:
        return msgspec.convert(manifest, kind.schema, strict=False)
    except msgspec.ValidationError as error:
        meta = manifest.get("metadata")
        raise _invalid(kind, meta.get("name") if isinstance(meta, dict) else None, error) from error


def from_json(kind: Kind, data: bytes | msgspec.Raw) -> wire.Object:
    try:
        return msgspec.json.decode(data, type=kind.schema)
    except msgspec.ValidationError:
        return from_manifest(kind, msgspec.json.decode(data, type=dict[str, Any]))


def _without_nulls(value: Any, key: str = "") -> Any:
    if isinstance(value, list):
        return [_without_nulls(item) for item in value]
    if not isinstance(value, dict):
        return value
    if key in ("labels", "annotations", "matchLabels", "nodeSelector"):
        return {name: "" if item is None else item for name, item in value.items()}
    return {name: _without_nulls(item, name) for name, item in value.items() if item is not None}


def _invalid(kind: Kind, name: object, error: Exception) -> UserError:
    return UserError(f"{kind.name} {shorten(str(name or '(unnamed)'), 253)}: {error}")
