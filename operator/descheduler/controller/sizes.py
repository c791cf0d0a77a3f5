"""Keeps what is stored in the cluster within a stated size."""

import json
from collections.abc import Iterable
from typing import Any

from descheduler.text import printable

NOTICES = 20


def clip(text: str, limit: int = 512) -> str:
    """At most `limit` bytes, with nothing in them that could drive a terminal."""
    data = printable(text[: limit + 1]).encode()
    return (data if len(data) <= limit else data[: limit - 3] + b"...").decode(errors="ignore")


def notices(texts: Iterable[str]) -> list[str]:
    return [clip(text) for text in list(dict.fromkeys(texts))[:NOTICES]]


def size(data: object) -> int:
    """The most that JSON data can take: the API server writes <, > and & as six-byte escapes."""
    text = json.dumps(data)
    return len(text) + 5 * sum(map(text.count, "<>&"))


def shrink(data: dict[str, Any], limit: int, lists: list[list[Any]]) -> None:
    """Cuts the end off the largest of `lists`, which are parts of `data`, until `data` fits."""
    while any(lists) and size(data) > limit:
        largest = max(lists, key=size)
        del largest[len(largest) * 3 // 4 :]
