"""Reads large YAML straight from the parser's events. A node tree would take 100 times the file.

Every scalar but null stays text, and the wire schema then decides what is a number.
"""

from collections.abc import Iterator
from typing import Any

import yaml

MAX_DEPTH = 100
MAX_ALIASED = 5_000_000  # values that aliases may add; kubectl writes no aliases at all

_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_MERGE = "<<"


def documents(data: bytes) -> Iterator[Any]:
    """Raises ValueError, with the line."""
    reader = _Reader(data)
    try:
        while event := reader.next():
            if isinstance(event, yaml.DocumentStartEvent):
                yield reader.value(reader.next(), 0)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ValueError(f"line {line} is not valid YAML: {error.problem}") from None
    except yaml.reader.ReaderError as error:
        raise ValueError(f"byte {error.position} is not text: {error.reason}") from None


def _refusal(event: Any, message: str) -> ValueError:
    return ValueError(f"line {event.start_mark.line + 1}: {message}")


class _Reader:
    def __init__(self, data: bytes) -> None:
        self.next: Any = yaml.CSafeLoader(data).get_event
        self._anchors: dict[str, tuple[Any, int]] = {}  # each value, and how many it expands to
        self._count = self._aliased = 0

    def value(self, event: Any, depth: int) -> Any:
        kind, before = type(event), self._count
        self._count += 1
        value: Any
        if kind is yaml.ScalarEvent:
            value = None if event.value in _NULLS and event.implicit[0] else event.value
        elif kind is yaml.AliasEvent:
            return self._alias(event)
        elif depth > MAX_DEPTH:
            raise _refusal(event, f"it is nested more than {MAX_DEPTH} levels deep")
        elif kind is yaml.MappingStartEvent:
            value = self._mapping(depth + 1)
        else:
            value = []
            while type(item := self.next()) is not yaml.SequenceEndEvent:
                value.append(self.value(item, depth + 1))
        if event.anchor:
            self._anchors[event.anchor] = value, self._count - before
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise _refusal(event, f"no complete anchor comes before the alias *{event.anchor}")
        value, size = self._anchors[event.anchor]
        self._count += size
        self._aliased += size
        if self._aliased > MAX_ALIASED:
            raise _refusal(event, f"its aliases expand to more than {MAX_ALIASED:,} values")
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while type(event := self.next()) is not yaml.MappingEndEvent:
            key, value = self.value(event, depth), self.value(self.next(), depth)
            if not isinstance(key, str):
                raise _refusal(event, "a key is not text")
            if key in mapping:  # as when the output of two commands is appended to one file
                raise _refusal(event, f"the key {key[:80]} is repeated; put --- between documents")
            if key != _MERGE:
                mapping[key] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise _refusal(event, f"{_MERGE} takes only mappings")
                merged = source | merged
        return merged | mapping if merged else mapping
