"""Pods as numbered slots, grouped by shape and indexed by label."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, chain, compress, repeat
from operator import attrgetter
from typing import Generic, TypeVar

import numpy as np

from descheduler.cluster.pods import Pod, Shape, State
from descheduler.cluster.selectors import Labels, Selector
from descheduler.cluster.snapshot import Snapshot
from descheduler.scheduling.arrays import NONE, NOWHERE, Ints, Mask, memo

T = TypeVar("T")
Namespaces = tuple[str, ...] | None  # None is every namespace


def family(shape: Shape) -> tuple[str, str, str]:
    owner = shape.owners[0]
    return shape.namespace, owner.kind, owner.name


class PodTable:
    """A pod's replacement takes over its slot, so nothing here changes during a simulation."""

    def __init__(self, snapshot: Snapshot, node_index: Mapping[str, int]) -> None:
        self.shapes = list(snapshot.shapes)
        self.records = list(chain.from_iterable(snapshot.shapes.values()))
        sizes = list(map(len, snapshot.shapes.values()))
        self._starts = [0, *accumulate(sizes)]
        self._shape_ids = dict(zip(self.shapes, range(len(sizes)), strict=True))
        self.shape_of: Ints = np.repeat(np.arange(len(sizes)), sizes)
        nodes = map(attrgetter("node"), self.records)
        self.home = self.column(map(node_index.get, nodes, repeat(NOWHERE)))
        states: list[State] = list(map(attrgetter("state"), self.records))
        self.states = list(dict.fromkeys(states))
        state_ids = dict(zip(self.states, range(len(self.states)), strict=True))
        self.state_of = self.column(map(state_ids.__getitem__, states))

    def column(self, values: Iterable[int]) -> Ints:
        return np.fromiter(values, np.int64, len(self.records))

    def by_state(self, verdicts: Iterable[object]) -> Mask:
        """Spreads one verdict for each of `states` over the slots."""
        return np.fromiter(map(bool, verdicts), bool, len(self.states))[self.state_of]

    @cached_property
    def slot(self) -> dict[Pod, int]:
        return dict(zip(self.records, range(len(self.records)), strict=True))

    def swap(self, slot: int, pod: Pod) -> None:
        """Puts a later record of a pod, or another pod of the same shape, into a slot."""
        self.slot.pop(self.records[slot], None)
        self.records[slot], self.slot[pod] = pod, slot

    def at(self, slots: Ints) -> list[Pod]:
        return list(map(self.records.__getitem__, slots.tolist()))

    def slots(self, shapes: Collection[Shape]) -> Ints:
        starts, ids = self._starts, map(self._shape_ids.__getitem__, shapes)
        if len(shapes) == 1:
            i = next(ids)
            return np.arange(starts[i], starts[i + 1])
        ranges = [range(starts[i], starts[i + 1]) for i in ids]
        return np.fromiter(chain.from_iterable(ranges), np.int64) if ranges else NONE

    @cached_property
    def families(self) -> Mapping[tuple[str, str, str], list[Shape]]:
        """The shapes of each direct owner, by `family`."""
        families = defaultdict(list)
        for shape in self.shapes:
            if shape.owners:
                families[family(shape)].append(shape)
        return families

    @memo
    def having(self, field: str) -> Sequence[Shape]:
        """The shapes whose spec has something in this field."""
        return list(compress(self.shapes, map(attrgetter(f"spec.{field}"), self.shapes)))

    @memo
    def matching(self, namespaces: Namespaces, selector: Selector) -> Ints:
        """The slots of the pods that a selector picks, whatever their phase."""
        shortlist = self._shortlist(namespaces, selector)
        return self.slots([shape for shape in shortlist if selector.matches(shape.labels)])

    def _shortlist(self, namespaces: Namespaces, selector: Selector) -> Sequence[Shape]:
        best: Sequence[Shape] | None = None
        for requirement in selector.requirements:
            if requirement.operator == "In":
                index = self._by_label(requirement.key)
                found = [s for value in set(requirement.values) for s in index.get(value, ())]
                if best is None or len(found) < len(best):
                    best = found
        if namespaces is None:
            return self.shapes if best is None else best
        # A label such as app=web can be in every one of thousands of namespaces.
        if best is None or len(best) > 8:
            local = [shape for name in namespaces for shape in self._by_namespace.get(name, ())]
            if best is None or len(local) < len(best):
                return local
        return [shape for shape in best if shape.namespace in namespaces]

    @memo
    def _by_label(self, key: str) -> Mapping[str | None, list[Shape]]:
        index = defaultdict(list)
        for shape in self.shapes:
            index[shape.labels.get(key)].append(shape)
        return index

    @cached_property
    def _by_namespace(self) -> Mapping[str, list[Shape]]:
        index = defaultdict(list)
        for shape in self.shapes:
            index[shape.namespace].append(shape)
        return index


class SelectorIndex(Generic[T]):
    """The reverse look-up: given a pod, the things whose selector picks it."""

    def __init__(self, entries: Iterable[tuple[Namespaces, Selector, T]]) -> None:
        self._entries: dict[tuple[str | None, ...], list[tuple[Selector, T]]] = defaultdict(list)
        for namespaces, selector, item in entries:
            label = next((r for r in selector.requirements if r.operator == "In"), None)
            keys = [(label.key, value) for value in set(label.values)] if label else [()]
            for namespace in [None] if namespaces is None else namespaces:
                for key in keys:
                    self._entries[(namespace, *key)].append((selector, item))

    def find(self, namespace: str, labels: Labels) -> Iterator[T]:
        for scope in (namespace, None):
            for key in ((), *labels.items()):
                for selector, item in self._entries.get((scope, *key), ()):
                    if selector.matches(labels):
                        yield item
