"""Turns the JSON and YAML documents of snapshot files into records."""

import json
import re
import unicodedata
from contextlib import suppress
from datetime import datetime
from difflib import SequenceMatcher
from functools import lru_cache, reduce
from mmap import mmap
from operator import or_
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
MAX_YAML_BYTES = 512 * 2**20

_JSON_START = re.compile(rb"\s*[{\[]")
_HINT = "save one with `descheduler snapshot` or `kubectl get nodes,pods -A -o json`"
_any_object = msgspec.json.Decoder(reduce(or_, (kind.schema for kind in KINDS)))

Content = bytes | bytearray | mmap
Item = TypeVar("Item")


class NotKubernetes(UserError):
    """A document is well formed, but is about something else."""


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


class Reader:
    """Gathers one snapshot from any number of files. Of two copies of an object, the last wins."""

    def __init__(self) -> None:
        self.objects = 0
        self._store = Store()
        self._present: set[Kind] = set()
        self._time: float | None = None
        self._version: Version | None = None
        self._presumed_ready = 0

    def read(self, data: Content) -> None:
        try:
            data = as_utf8(data)
            if _JSON_START.match(data):
                self._json(data)
            else:
                self._yaml(data)
        except ValueError as error:
            raise UserError(str(error)) from error
        except RecursionError:
            raise UserError("it is nested too deeply") from None

    def loaded(self, name: str, now: float) -> Loaded:
        """`now` is the snapshot's time only if it records none."""
        if NODES not in self._present:
            raise UserError(f"{name} holds no nodes; {_HINT}")
        unread = [kind for kind in KINDS if kind not in self._present]
        time = now if self._time is None else self._time
        snapshot = self._store.snapshot(time, frozenset(k.name for k in unread), self._version)
        missing = weakening(unread, snapshot)
        return Loaded(snapshot, missing, self._time is not None, self._presumed_ready)

    def _json(self, data: Content) -> None:
        """Lists keep their items as slices of the file, so only one is in memory at a time."""
        try:
            documents = msgspec.json.Decoder(_Document[Raw] | list[Raw]).decode_lines(data)
        except msgspec.ValidationError as error:
            raise NotKubernetes(str(error)) from error
        if any(isinstance(each, _Document) and each.items is None for each in documents):
            # Single objects, as `jq .items[]` prints them, of which that schema keeps nothing.
            documents = [msgspec.json.Decoder(Raw).decode_lines(data)]
        for document in documents:
            self._list(_Document(items=document) if isinstance(document, list) else document)

    def _yaml(self, data: Content) -> None:
        from descheduler.kube.yaml_events import documents

        if len(data) > MAX_YAML_BYTES:
            raise UserError(f"use JSON; as YAML it is larger than {MAX_YAML_BYTES >> 20:,} MiB")
        for document in documents(bytes(data)):
            for item in document if isinstance(document, list) else filter(None, [document]):
                self._item(item, None)

    def _list(self, document: _Document[Any]) -> None:
        if header := document.snapshot:
            if header.version != VERSION:
                raise UserError(f"it has format {header.version}, and only {VERSION} can be read")
            if document.kinds is None:
                raise UserError("it was cut short")
            self._time = seconds(header.time) if header.time else self._time
            self._version = parse_version(header.kubernetes) or self._version
        self._present.update(kind for kind in KINDS if kind.name in (document.kinds or ()))
        # The API server names the kind on a list such as PodList, and not on its items.
        name = document.kind.removesuffix("List") if document.kind.endswith("List") else ""
        implied = _kind_named(name, document.api_version)
        if implied:
            self._present.add(implied)
        elif name:
            return
        for item in document.items or ():
            self._item(item, implied)

    def _item(self, item: Any, implied: Kind | None) -> None:
        if isinstance(item, Raw):
            if given := _decoded(item, implied):
                return self._add(_kind_named(type(given).__name__, given.api_version), given)
            item = msgspec.json.decode(item)
        if not isinstance(item, dict) or not (implied or "kind" in item or "items" in item):
            if isinstance(item, dict) and isinstance(meta := item.get("metadata"), dict):
                raise NotKubernetes(f"the object {shorten(repr(meta.get('name')), 80)} has no kind")
            raise NotKubernetes(f"it holds something that is not a Kubernetes object; {_HINT}")
        name = str(item.get("kind") or "")
        if "items" in item or name.endswith("List"):
            return self._list(msgspec.convert(item, _Document[Any], strict=False))
        kind = _kind_named(name, str(item.get("apiVersion") or "")) if name else implied
        return self._add(kind, from_manifest(kind, item)) if kind else None

    def _add(self, kind: Kind | None, given: wire.Object) -> None:
        if isinstance(given, wire.Pod) and given.spec.node_name:
            self._fill_status(given.status, given.metadata.creation_timestamp)
        if kind:
            self.objects += 1
            self._present.add(kind)
            add(self._store, kind, given)

    def _fill_status(self, status: wire.PodStatus, created: wire.Time) -> None:
        """A hand-written pod on a node has run, and been Ready, since it was created."""
        # An API server gives every pod a phase. As Pending, this one would slip past its budget.
        if not status.phase:
            ready = wire.PodCondition("Ready", "True", last_transition_time=created)
            status.phase, status.conditions = "Running", status.conditions or (ready,)
            self._presumed_ready += 1
        if (
            status.phase != "Pending"
            and status.start_time is None
            and not status.container_statuses
        ):
            status.start_time = created


def as_utf8(data: Content, errors: str = "strict") -> Content:
    encoding = json.detect_encoding(bytes(data[:4]))
    return data if encoding == "utf-8" else str(data, encoding, errors).encode()


def _decoded(item: Raw, implied: Kind | None) -> wire.Object | None:
    """None for an item that needs a closer look: another kind, a null, a mistake."""
    with suppress(msgspec.ValidationError):
        if implied:
            return msgspec.json.decode(item, type=implied.schema)
        given: wire.Object = _any_object.decode(item)
        return given
    return None


@lru_cache(maxsize=1024)
def _kind_named(name: str, api_version: str) -> Kind | None:
    """None for a kind that planning does not read. A slip in one that it reads is an error."""
    if kind := kind_of(name, api_version):
        return kind
    group = api_version.rpartition("/")[0]
    typed = unicodedata.normalize("NFKC", name[:64]).strip().lower()
    for kind in KINDS:
        # The group of a custom resource has a dot, and its kinds may be named anything.
        built_in = "." not in group or kind.api_version.startswith(f"{group}/")
        if built_in and _resembles(typed, kind.name.lower()):
            given = shorten(f"kind {name}" + (f" in {api_version}" if api_version else ""), 120)
            raise UserError(f"there is no {given}; did you mean {kind.name} in {kind.api_version}?")
    return None


def _resembles(typed: str, name: str) -> bool:
    return sorted(typed) == sorted(name) or SequenceMatcher(None, typed, name).ratio() >= 0.85
