"""Reads a snapshot from our own export, from what kubectl prints, or from a folder of either."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import BinaryIO

from descheduler.cluster.kinds import KINDS, Loaded
from descheduler.errors import UserError
from descheduler.kube.documents import VERSION as VERSION
from descheduler.kube.documents import Content, NotKubernetes, Reader, as_utf8
from descheduler.text import listed

MAX_JSON_BYTES = 4 * 2**30
STDIN = Path("-")

_HEAD_BYTES = 2**20
_SUFFIXES = (".json", ".yaml", ".yml")
_KIND_NAMES = "|".join(["List", *(kind.name for kind in KINDS)])
_NAMES_A_KIND = re.compile(rf"""kind\W+({_KIND_NAMES})(List)?\b""".encode(), re.IGNORECASE)


def read_snapshot_files(paths: Sequence[Path], now: float) -> Loaded:
    """One snapshot from files, folders and STDIN. `now` is its time only if it records none."""
    reader = Reader()
    for path in paths:
        if path != STDIN and path.is_dir():
            _read_folder(reader, path)
        else:
            with _blaming(_name(path)):
                reader.read(_content(path))
    return reader.loaded(listed(map(_name, paths)), now)


def read_snapshot(data: bytes, name: str, now: float) -> Loaded:
    reader = Reader()
    with _blaming(name):
        reader.read(data)
    return reader.loaded(name, now)


def _read_folder(reader: Reader, folder: Path) -> None:
    """A support bundle also holds logs and reports, which are passed over. A damaged file of
    objects is not, since nodes would look empty without its pods."""
    for path in _files_under(folder):
        with _blaming(str(path)):
            data, before = _content(path), reader.objects
            try:
                reader.read(data)
            except UserError as error:
                damaged = not isinstance(error, NotKubernetes) and _names_a_kind(data)
                if damaged or reader.objects > before:
                    raise


def _names_a_kind(data: Content) -> bool:
    return bool(_NAMES_A_KIND.search(as_utf8(data[:_HEAD_BYTES], errors="ignore")))


def _files_under(folder: Path) -> Iterator[Path]:
    with _blaming(str(folder)):
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    for path in entries:
        if path.is_dir() and not path.is_symlink():
            yield from _files_under(path)
        elif path.suffix.lower() in _SUFFIXES and path.is_file():
            yield path


def _content(path: Path) -> Content:
    if path == STDIN:
        return _streamed(sys.stdin.buffer)
    with path.open("rb") as file:
        if not (path.is_file() and (size := path.stat().st_size)):
            return _streamed(file)
        _check_size(size)
        return mmap(file.fileno(), 0, access=ACCESS_READ)  # kubectl prints 10 kB a pod


def _streamed(file: BinaryIO) -> bytearray:
    """In pieces, because a single read sets aside as much memory as it may return."""
    data = bytearray()
    while piece := file.read(2**20):
        data += piece
        _check_size(len(data))
    return data


def _check_size(size: int) -> None:
    if size > MAX_JSON_BYTES:
        raise UserError(f"it is larger than {MAX_JSON_BYTES >> 20:,} MiB")


def _name(path: Path) -> str:
    return "<stdin>" if path == STDIN else str(path)


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"cannot read {name}: {error.strerror}") from error
    except UserError as error:
        raise UserError(f"{name}: {error}") from error
