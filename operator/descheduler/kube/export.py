"""Saves a cluster as a Kubernetes List that holds only the fields of the wire schema."""

import json
from datetime import UTC, datetime
from typing import BinaryIO

import msgspec
import yaml

from descheduler.cluster import wire
from descheduler.cluster.kinds import KINDS, Kind
from descheduler.kube.client import Api
from descheduler.kube.documents import VERSION, Header
from descheduler.kube.encodings import Json
from descheduler.kube.listing import each_kind, list_kind
from descheduler.kube.version import read_version
from descheduler.scheduling.releases import version_text


async def export(api: Api, out: BinaryIO, as_yaml: bool = False) -> tuple[Kind, ...]:
    """Writes nothing until all is read. Returns the kinds that we may not list."""
    encode = _yaml_item if as_yaml else _json_item
    lines: dict[Kind, list[bytes]] = {kind: [] for kind in KINDS}

    async def read(kind: Kind) -> None:
        def take(encoding: Json, data: bytes) -> None:
            lines[kind].append(encode(_pruned(kind, encoding.object(kind, data))))

        await list_kind(api, kind, take)

    began = datetime.now(UTC).replace(microsecond=0)
    missing = await each_kind(read, partial=True)
    server = await read_version(api)
    header = Header(VERSION, began, version_text(server) if server else "")
    head = {"apiVersion": "v1", "kind": "List", "snapshot": header}
    tail = {"kinds": [kind.name for kind in KINDS if kind not in missing]}
    items = [line for kind in KINDS for line in lines[kind]]
    if as_yaml:
        out.writelines([msgspec.yaml.encode(head), b"items:\n", *items, msgspec.yaml.encode(tail)])
    else:  # one object a line, for grep and diff
        out.write(msgspec.json.encode(head)[:-1] + b',"items":[')
        out.writelines((b",\n" if index else b"\n") + item for index, item in enumerate(items))
        out.write(b"\n]," + msgspec.json.encode(tail)[1:] + b"\n")
    return missing


def _pruned(kind: Kind, given: wire.Object) -> wire.Object:
    meta, given.api_version = given.metadata, kind.api_version
    meta.annotations = {k: v for k, v in meta.annotations.items() if k in wire.KEPT_ANNOTATIONS}
    return given


# Both forms escape all but ASCII, since other characters can drive the terminal that shows them.
def _json_item(given: wire.Object) -> bytes:
    line = msgspec.json.encode(given)
    return line if line.isascii() else json.dumps(json.loads(line), separators=(",", ":")).encode()


def _yaml_item(given: wire.Object) -> bytes:
    plain = msgspec.to_builtins([given], builtin_types=(datetime,))
    return yaml.dump(plain, Dumper=yaml.CSafeDumper, sort_keys=False).encode()
