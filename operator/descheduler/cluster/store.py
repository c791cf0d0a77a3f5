"""The cluster as it changes. Pods stay grouped by shape, so a snapshot is a few dict copies."""

from collections.abc import Hashable
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from descheduler.cluster import wire
from descheduler.cluster.interning import Interner
from descheduler.cluster.kinds import KINDS, PODS, Kind
from descheduler.cluster.pods import Pod, Shape
from descheduler.cluster.snapshot import Snapshot

Entry = tuple[Hashable, Any]  # a key in a kind's table, and the record; None if it has none

_SWEEP_SLACK = 1000


class Store:
    def __init__(self) -> None:
        self.interner = Interner()
        self.tables: dict[Kind, dict[Any, Any]] = {kind: {} for kind in KINDS}
        self._groups: dict[Shape, dict[str, Pod]] = {}
        self._shapes: dict[Shape, tuple[Pod, ...]] = {}
        self._dirty: dict[Shape, None] = {}  # a dict, for its order
        self._retired = 0  # pod records replaced or removed since the interner was swept

    def entry(self, kind: Kind, given: wire.Object) -> Entry:
        if kind.convert:
            return kind.key(given.metadata), kind.convert(given)
        assert isinstance(given, wire.Pod)
        pod = self.interner.pod(given)
        return pod.key, pod

    def put(self, kind: Kind, key: Hashable, new: Any) -> Any:
        """Sets or, with None, removes a record, and returns the previous one.

        Where nothing differs the old record stays, and `new` itself is returned.
        """
        table = self.tables[kind]
        old = table.get(key)
        if old is not None and _alike(old, new):
            return new
        if new is None:
            table.pop(key, None)
        else:
            table[key] = new
        if kind is PODS:
            self._regroup(old, new)
        return old

    def _regroup(self, old: Pod | None, new: Pod | None) -> None:
        if new:
            group = self._groups.get(new.shape)
            if group is None:
                group = self._groups[new.shape] = {}
            group[new.name] = new
            self._dirty[new.shape] = None
        if old is None:
            return
        if new is None or new.shape is not old.shape:
            group = self._groups[old.shape]
            del group[old.name]
            self._dirty[old.shape] = None
            if not group:
                del self._groups[old.shape], self._dirty[old.shape]
                self._shapes.pop(old.shape, None)
        self._retired += 1
        pods = self.tables[PODS]
        # A sweep visits every pod, so it waits until the garbage could be a fair part of the whole.
        if self._retired > len(pods) // 2 + _SWEEP_SLACK:
            self.interner.keep(pods.values(), self._groups)
            self._retired = 0

    def snapshot(
        self,
        time: float,
        unread: frozenset[str] | None = None,
        version: tuple[int, int] | None = None,
    ) -> Snapshot:
        """Unless `unread` names the kinds that were not read, those of which it has none are."""
        if unread is None:
            unread = frozenset(kind.name for kind, table in self.tables.items() if not table)
        for shape in self._dirty:
            self._shapes[shape] = tuple(self._groups[shape].values())
        self._dirty.clear()
        fields: dict[str, Any] = {}
        for kind, table in self.tables.items():
            if kind.table in fields:
                fields[kind.table].update(table)
            else:
                fields[kind.table] = table.copy()
        return Snapshot(time, shapes=self._shapes.copy(), unread=unread, version=version, **fields)


def _alike(old: Any, new: Any) -> bool:
    if isinstance(old, Struct) and isinstance(new, Struct):  # pods and nodes compare by identity
        return astuple(old) == astuple(new)
    return bool(old == new)
