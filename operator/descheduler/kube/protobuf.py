"""Reads Kubernetes' protobuf encoding, with descriptors derived from the wire schema.

It costs the API server a fraction of what JSON does, and C code skips the fields we do not read.
"""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import cache, lru_cache
from types import NoneType
from typing import Annotated as At
from typing import Any, NamedTuple, get_args, get_origin

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from msgspec import Struct

from descheduler.cluster import wire
from descheduler.cluster.wire_objects import IntOrString

_SCALARS = {str: Field.TYPE_STRING, int: Field.TYPE_INT64, bool: Field.TYPE_BOOL}
_LAST_SECOND = 253402300799  # of the year 9999, where datetime ends
_MEMO = 4096
_pool = descriptor_pool.DescriptorPool()


class _Time(Struct):
    seconds: At[int | None, 1] = None


class _IntOrString(Struct):
    type: At[int, 1] = 0
    number: At[int, 2] = 0
    text: At[str, 3] = ""


class _Label(Struct):
    key: At[str, 1] = ""
    value: At[str, 2] = ""


class _Quantity(Struct):
    key: At[str, 1] = ""
    value: At[str, 2, 1] = ""


def text(value: str | bytes) -> str:
    """The library hands over a string that is not UTF-8 as bytes."""
    return value if isinstance(value, str) else value.decode(errors="replace")


def _time(message: Any) -> wire.Time:
    if not message.HasField("seconds"):
        return None
    return datetime.fromtimestamp(min(max(message.seconds, 0), _LAST_SECOND), UTC)


def _int_or_string(message: Any) -> int | str:
    return text(message.text) if message.type else int(message.number)


def _allowed(entries: Any) -> wire.Labels:
    return {key: text(entries[key]) for key in sorted(wire.KEPT_ANNOTATIONS.intersection(entries))}


class _Slot(NamedTuple):
    """How one field of the schema is declared to protobuf, and read back."""

    of: type  # a scalar, or the schema of a message
    read: Callable[[Any], Any] | None
    repeated: bool = False


def _slot(hint: Any, marks: tuple[Any, ...]) -> _Slot:
    if wire.ALLOW_LISTED in marks:
        return _Slot(dict, _allowed, repeated=True)
    if hint in (wire.Labels, wire.Quantities):
        entry = _entries(_Label if hint == wire.Labels else _Quantity)
        return _Slot(bytes, lambda entries: dict(map(entry, entries)), repeated=True)
    if hint == wire.Time:
        return _Slot(_Time, _time)
    if hint == IntOrString:
        return _Slot(_IntOrString, _int_or_string)
    if get_origin(hint) is tuple:
        of, item, _ = _slot(get_args(hint)[0], ())
        return _Slot(of, (lambda items: tuple(map(item, items))) if item else tuple, repeated=True)
    if NoneType in get_args(hint):
        return _slot(get_args(hint)[0], ())
    if issubclass(hint, wire.Common):
        return _Slot(bytes, _remembered(hint))
    if issubclass(hint, Struct):
        return _Slot(hint, reader(hint))
    return _Slot(hint, text if hint is str else None)


@cache
def _fields(schema: type) -> list[tuple[str, list[int], bool, _Slot]]:
    """The name, numbers, ownness and slot of each field."""
    hints = {
        k: v for base in schema.__mro__ for k, v in vars(base).get("__annotations__", {}).items()
    }
    return [
        (
            name,
            [mark for mark in hint.__metadata__ if isinstance(mark, int)],
            wire.OWN in hint.__metadata__,
            _slot(hint.__origin__, hint.__metadata__),
        )
        for name, hint in hints.items()
        if hasattr(hint, "__metadata__")
    ]


@cache
def _remembered(schema: type) -> Callable[[bytes], Any]:
    return lru_cache(_MEMO)(decoder(schema))


@cache
def _entries(schema: type) -> Callable[[bytes], tuple[str, str]]:
    decode = decoder(schema)

    @lru_cache(_MEMO)  # this also makes equal labels share their strings
    def entry(data: bytes) -> tuple[str, str]:
        pair = decode(data)
        return pair.key, pair.value

    return entry


def _declare(
    into: DescriptorProto, name: str, number: int, slot: _Slot, own: bool
) -> Iterator[str]:
    """Adds a field, and yields the file that it depends on."""
    label = Field.LABEL_REPEATED if slot.repeated else Field.LABEL_OPTIONAL
    field = into.field.add(name=name, number=number, label=label)
    if slot.of is dict:  # a true map, so that keys can be searched without copying the values
        entry = into.nested_type.add(name=f"{name.title()}Entry", options={"map_entry": True})
        for index, part in enumerate(("key", "value"), 1):
            entry.field.add(name=part, number=index, type=Field.TYPE_STRING)
        field.type_name = entry.name
    elif issubclass(slot.of, Struct):
        descriptor = message_class(slot.of, own).DESCRIPTOR
        field.type_name = descriptor.full_name
        yield descriptor.file.name
    else:
        field.type = _SCALARS.get(slot.of, Field.TYPE_BYTES)


@cache
def message_class(schema: type, own: bool, /) -> Any:
    """The protobuf class for a schema, with or without the fields marked OWN."""
    title = f"{schema.__module__}.{schema.__name__}.{own}".replace(".", "_")
    file = FileDescriptorProto(name=title)
    message, needs = file.message_type.add(name=title), set[str]()
    for name, numbers, is_own, slot in _fields(schema):
        if is_own and not own:
            continue
        if len(numbers) == 2 and not message.nested_type:
            message.nested_type.add(name="Inlined")
            message.field.add(name="inlined", number=numbers[0], type_name="Inlined")
        into = message.nested_type[0] if len(numbers) == 2 else message
        needs.update(_declare(into, name, numbers[-1], slot, own))
    file.dependency.extend(needs)
    added = _pool.AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(added.message_types_by_name[title])


@cache
def reader(schema: type) -> Callable[[Any], Any]:
    """Gives the function that copies a message of message_class(schema, True) into the schema."""
    descriptor = message_class(schema, True).DESCRIPTOR
    plan = {}
    for name, numbers, _, slot in _fields(schema):
        holder = descriptor.nested_types[0] if len(numbers) == 2 else descriptor
        plan[holder.fields_by_name[name]] = name, slot.read
    inlined = descriptor.fields_by_name.get("inlined")

    def read(message: Any) -> Any:
        values, present = {}, message.ListFields()
        for field, value in present:
            if field is inlined:
                present += value.ListFields()
            else:
                name, convert = plan[field]
                values[name] = convert(value) if convert else value
        return schema(**values)

    return read


@cache
def decoder(schema: type) -> Callable[[bytes], Any]:
    parse, read = message_class(schema, True).FromString, reader(schema)
    return lambda data: read(parse(data))
