"""Lists, watch events and errors as the API server frames them, in protobuf or in JSON.

We ask for protobuf and take JSON from servers and proxies that offer nothing else.
"""

from collections.abc import AsyncIterator, Callable
from functools import cache
from typing import Annotated as At
from typing import Any

import msgspec
from aiohttp import ClientResponse
from msgspec import Raw, Struct, field

from descheduler.cluster import wire
from descheduler.cluster.decode import from_json
from descheduler.cluster.interning import Interner
from descheduler.cluster.kinds import PODS, Kind
from descheduler.cluster.pods import Pod
from descheduler.cluster.store import Entry, Store
from descheduler.kube.protobuf import decoder, message_class, reader

PROTOBUF = "application/vnd.kubernetes.protobuf"
ACCEPT = f"{PROTOBUF}, application/json"
_MAGIC = b"k8s\0"

Event = tuple[str, bytes]  # its type and its object


class Cause(Struct):
    reason: At[str, 1] = ""
    message: At[str, 2] = ""
    field: At[str, 3] = ""


class Details(Struct):
    causes: At[tuple[Cause, ...], 4] = ()


class Status(Struct):
    message: At[str, 3] = ""
    details: At[Details, 5] = field(default_factory=Details)
    code: At[int, 6] = 0


class Position(Struct):
    """The metadata of a list."""

    version: At[str, 2] = field(default="", name="resourceVersion")
    token: At[str, 3] = field(default="", name="continue")


class _Version(Struct):
    version: At[str, 6] = field(default="", name="resourceVersion")


class _Versioned(Struct):
    metadata: At[_Version, 1] = field(default_factory=_Version)


class _Envelope(Struct):
    raw: At[bytes, 2] = b""


class _Frame(Struct):
    type: At[str, 1] = ""
    raw: At[bytes, 2, 1] = b""


class _JsonList(Struct):
    items: list[Raw] | None
    metadata: Position = field(default_factory=Position)


class _JsonEvent(Struct):
    type: str
    object: Raw


class Json:
    """Reads one response."""

    def __init__(self, response: ClientResponse) -> None:
        self._content = response.content
        self.position = Position()  # known once items() has ended

    def decode(self, data: bytes, schema: type) -> Any:
        return msgspec.json.decode(data, type=schema)

    def object(self, kind: Kind, data: bytes) -> wire.Object:
        return from_json(kind, data)

    def entry(self, store: Store, kind: Kind, data: bytes) -> Entry:
        return store.entry(kind, self.object(kind, data))

    def version(self, data: bytes) -> str:
        versioned: _Versioned = self.decode(data, _Versioned)
        return versioned.metadata.version

    def unwrap(self, body: bytes) -> bytes:
        return body

    async def items(self) -> AsyncIterator[list[bytes]]:
        page = self.decode(await self._content.read(), _JsonList)
        self.position = page.metadata
        yield [bytes(item) for item in page.items or ()]

    async def events(self) -> AsyncIterator[list[Event]]:
        rest = b""
        while chunk := await self._content.readany():
            *lines, rest = (rest + chunk).split(b"\n")
            events = [self.decode(line, _JsonEvent) for line in lines if line.strip()]
            yield [(event.type, bytes(event.object)) for event in events]


class Protobuf(Json):
    def decode(self, data: bytes, schema: type) -> Any:
        return decoder(schema)(data)

    def object(self, kind: Kind, data: bytes) -> wire.Object:
        given: wire.Object = self.decode(data, kind.schema)
        return given

    def entry(self, store: Store, kind: Kind, data: bytes) -> Entry:
        if kind is not PODS:
            return super().entry(store, kind, data)
        pod = _pod(store.interner, data)
        return (pod.shape.namespace, pod.name), pod

    def unwrap(self, body: bytes) -> bytes:
        raw: bytes = message_class(_Envelope, True).FromString(body[len(_MAGIC) :]).raw
        return raw

    async def items(self) -> AsyncIterator[list[bytes]]:
        """Cuts objects out as they arrive: a list from the server's cache is one huge message."""
        if await self._content.readexactly(len(_MAGIC)) != _MAGIC:
            raise ValueError("it is not Kubernetes protobuf")
        data, left = b"", -1  # the bytes of the list that are still to come; -1 before it begins
        while chunk := await self._content.readany():
            data, at, batch = data + chunk, 0, []
            while left and (header := _header(data, at)):
                number, start, end = header
                if left < 0 and number == 2:  # the envelope's payload, which is the list
                    left, at = end - start, start
                    continue
                if end > len(data):
                    break
                if left > 0:
                    left -= end - at
                    if number == 2:
                        batch.append(data[start:end])
                    elif number == 1:
                        self.position = self.decode(data[start:end], Position)
                at = end
            data = data[at:]
            yield batch
        if left:
            raise ValueError("the list was cut short")

    async def events(self) -> AsyncIterator[list[Event]]:
        data, parse = b"", message_class(_Frame, True).FromString
        while chunk := await self._content.readany():
            data, at, batch = data + chunk, 0, []
            while (end := at + 4 + int.from_bytes(data[at : at + 4])) <= len(data):
                frame = parse(data[at + 4 : end])
                batch.append((frame.type, self.unwrap(frame.inlined.raw)))
                at = end
            data = data[at:]
            yield batch


def encoding_of(response: ClientResponse) -> Json:
    return (Protobuf if response.content_type == PROTOBUF else Json)(response)


def _header(data: bytes, at: int) -> tuple[int, int, int] | None:
    """The number, start and end of a length-delimited field, unless its header is incomplete."""
    length = shift = 0
    for index, byte in enumerate(data[at + 1 : at + 11], at + 2):
        length |= (byte & 0x7F) << shift
        if byte < 0x80:
            return data[at] >> 3, index, index + length
        shift += 7
    return None


@cache
def _pod_tools() -> tuple[Callable[[bytes], Any], Callable[[bytes], Any], Callable[[Any], Any]]:
    parts = (wire.Meta, wire.PodSpec, wire.PodStatus)
    readers = {message_class(part, True): reader(part) for part in parts}
    whole, shared = (message_class(wire.Pod, own).FromString for own in (True, False))
    return whole, shared, lambda part: readers[type(part)](part)


def _pod(interner: Interner, data: bytes) -> Pod:
    """Parses twice, in C: for the pod's own fields, and for the keys of what it shares."""
    parse_whole, parse_shared, read = _pod_tools()
    pod, shared = parse_whole(data), parse_shared(data)
    shared.DiscardUnknownFields()
    meta, status, node = pod.metadata, pod.status, pod.spec.node_name
    shape, (state, exited) = interner.parts(
        pod,
        read,
        shared.metadata.SerializeToString(),
        shared.spec.SerializeToString(),
        shared.status.SerializeToString(),
        meta.annotations,
        meta.HasField("deletion_timestamp"),
    )
    return Pod(
        meta.name,
        meta.uid,
        interner.nodes.setdefault(node, node),
        shape,
        state,
        meta.creation_timestamp.seconds,
        status.start_time.seconds,
        tuple([condition.last_transition_time.seconds for condition in status.conditions]),
        _last_exit(status) if exited else 0,
    )


def _last_exit(status: Any) -> int:
    groups = status.container_statuses, status.init_container_statuses
    times: list[int] = [
        state.terminated.finished_at.seconds
        for group in (*groups, status.ephemeral_container_statuses)
        for container in group
        for state in (container.state, container.last_state)
    ]
    return max(times)
