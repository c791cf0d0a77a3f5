"""Reads a snapshot from our own export, or from the JSON or YAML that kubectl prints."""

import json
import re
from contextlib import suppress
from datetime import datetime
from functools import reduce
from mmap import ACCESS_READ, mmap
from operator import or_
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Raw, Struct

from descheduler.cluster import wire
from descheduler.cluster.convert_pods import seconds
from descheduler.cluster.decode import add, from_manifest
from descheduler.cluster.kinds import KINDS, NODES, Kind, Loaded, kind_of, weakening
from descheduler.cluster.store import Store
from descheduler.errors import UserError
from descheduler.scheduling.releases import Version, parse_version
from descheduler.text import shorten

VERSION = 1
MAX_JSON_BYTES = 4 * 2**30
MAX_YAML_BYTES = 512 * 2**20

_JSON_START = re.compile(rb"\s*[{\[]")
_HINT = "save one with `descheduler snapshot` or `kubectl get nodes,pods -A -o json`"
_READY = (wire.PodCondition("Ready", "True"),)
_any_object = msgspec.json.Decoder(reduce(or_, (kind.schema for kind in KINDS)))

Item = TypeVar("Item")


class Header(Struct, omit_defaults=True):
    version: int  # of this format
    time: datetime | None = None
    kubernetes: str = ""  # the server's version


class _Document(Struct, Generic[Item], rename="camel"):
    kind: str = ""
    api_version: str = ""
    snapshot: Header | None = None
    items: list[Item] | None = None
    kinds: list[str] | None = None  # what our export listed; last, so that it also marks the end


def read_snapshot_file(path: Path, now: float) -> Loaded:
    try:
        with path.open("rb") as file:
            data: bytes | mmap
            if path.is_file() and path.stat().st_size:  # kubectl prints 10 kB a pod
                data = mmap(file.fileno(), 0, access=ACCESS_READ)
            else:
                data = file.read(MAX_JSON_BYTES + 1)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error
    return read_snapshot(data, str(path), now)


def read_snapshot(data: bytes | mmap, name: str, now: float) -> Loaded:
    """`now` is the snapshot's time only if it records none."""
    _check_size(len(data), MAX_JSON_BYTES, name)
    reader = _Reader()
    try:
        if (encoding := json.detect_encoding(data[:4])) != "utf-8":
            data = str(data, encoding).encode()
        if _JSON_START.match(data):
            reader.json(data)
        else:
            reader.yaml(data)
    except (ValueError, UserError) as error:
        raise UserError(f"{name}: {error}") from error
    except RecursionError:
        raise UserError(f"{name}: it is nested too deeply") from None
    if NODES not in reader.present:
        raise UserError(f"{name} holds no nodes; {_HINT}")
    unread = [kind for kind in KINDS if kind not in reader.present]
    time, names = now if reader.time is None else reader.time, frozenset(k.name for k in unread)
    snapshot = reader.store.snapshot(time, names, reader.version)
    missing = weakening(unread, snapshot)
    return Loaded(snapshot, missing, reader.time is not None, reader.presumed_ready)


def _check_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise UserError(f"{what} is larger than {limit >> 20:,} MiB")


class _Reader:
    def __init__(self) -> None:
        self.store = Store()
        self.present: set[Kind] = set()
        self.time: float | None = None
        self.version: Version | None = None
        self.presumed_ready = 0

    def json(self, data: bytes | mmap) -> None:
        """Lists keep their items as slices of the file, so only one is in memory at a time."""
        documents = msgspec.json.Decoder(_Document[Raw] | list[Raw]).decode_lines(data)
        if any(isinstance(each, _Document) and each.items is None for each in documents):
            # Single objects, as `jq .items[]` prints them, of which that schema keeps nothing.
            documents = [msgspec.json.Decoder(Raw).decode_lines(data)]
        for document in documents:
            self._list(_Document(items=document) if isinstance(document, list) else document)

    def yaml(self, data: bytes | mmap) -> None:
        from descheduler.kube.yaml_events import documents

        _check_size(len(data), MAX_YAML_BYTES, "use JSON; as YAML it")
        for document in documents(bytes(data)):
            for item in document if isinstance(document, list) else filter(None, [document]):
                self._item(item, None)

    def _list(self, document: _Document[Any]) -> None:
        if header := document.snapshot:
            if header.version != VERSION:
                raise UserError(f"it has format {header.version}, and only {VERSION} can be read")
            if document.kinds is None:
                raise UserError("it was cut short")
            self.time = seconds(header.time) if header.time else None
            self.version = parse_version(header.kubernetes)
        self.present.update(kind for kind in KINDS if kind.name in (document.kinds or ()))
        # The API server names the kind on a list such as PodList, and not on its items.
        implied = kind_of(document.kind.removesuffix("List"), document.api_version)
        if implied:
            self.present.add(implied)
        for item in document.items or ():
            self._item(item, implied)

    def _item(self, item: Any, implied: Kind | None) -> None:
        if isinstance(item, Raw):
            if given := _decoded(item):
                return self._add(kind_of(type(given).__name__, given.api_version), given)
            item = msgspec.json.decode(item)
        if not isinstance(item, dict) or not (implied or "kind" in item or "items" in item):
            if isinstance(item, dict) and isinstance(meta := item.get("metadata"), dict):
                raise UserError(f"the object {shorten(repr(meta.get('name')), 80)} has no kind")
            raise UserError(f"it holds something that is not a Kubernetes object; {_HINT}")
        name = str(item.get("kind") or "")
        if "items" in item or name.endswith("List"):
            return self._list(msgspec.convert(item, _Document[Any], strict=False))
        kind = kind_of(name, str(item.get("apiVersion") or "")) if name else implied
        return self._add(kind, from_manifest(kind, item)) if kind else None

    def _add(self, kind: Kind | None, given: wire.Object) -> None:
        # An API server gives every pod a phase. As Pending, this one would slip past its budget.
        if isinstance(given, wire.Pod) and given.spec.node_name and not given.status.phase:
            given.status.phase = "Running"
            given.status.conditions = given.status.conditions or _READY
            self.presumed_ready += 1
        if kind:
            self.present.add(kind)
            add(self.store, kind, given)


def _decoded(item: Raw) -> wire.Object | None:
    """None for an item that needs a closer look: another kind, a null, a mistake."""
    with suppress(msgspec.ValidationError):
        given: wire.Object = _any_object.decode(item)
        return given
    return None
