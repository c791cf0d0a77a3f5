"""Nodes as columns, and the questions about them that no pod's placement can change."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from random import Random

import numpy as np

from descheduler.cluster.objects import REGION, STEERING_TAINT, ZONE, Node
from descheduler.cluster.pods import NodeRules
from descheduler.cluster.selectors import (
    NodeTerm,
    Requirement,
    Selector,
    Taint,
    Toleration,
    tolerated,
)
from descheduler.scheduling.arrays import NOWHERE, Ints, Mask, memo
from descheduler.scheduling.sampling import ScanOrder

BETA_LABELS = {
    ZONE: "failure-domain.beta.kubernetes.io/zone",
    REGION: "failure-domain.beta.kubernetes.io/region",
}
_HARD_EFFECTS = ("NoSchedule", "NoExecute")
_DAY = 86400
_KNOWN_ORDER = 0.95  # how likely it is that one of our guesses at the scan order is right


@dataclass(frozen=True)
class Domains:
    """The values that one label takes."""

    ids: Mapping[str, int]
    of: Ints  # by node, then one more NOWHERE, which is what a pod on no node looks up
    labelled: Mask

    def __len__(self) -> int:
        return len(self.ids)

    def satisfying(self, requirement: Requirement) -> Mask:
        if requirement.operator in ("In", "NotIn"):
            # Host names make thousands of values, and all but the listed ones fare alike.
            verdicts = np.full(len(self) + 1, requirement.accepts(None))
            for value in self.ids.keys() & requirement.values:
                verdicts[self.ids[value]] = requirement.accepts(value)
        else:
            verdicts = np.array([requirement.accepts(value) for value in (*self.ids, None)])
        return verdicts[self.of[:-1]]


class NodeTable:
    def __init__(self, nodes: Mapping[str, Node]) -> None:
        self.names = sorted(nodes)
        self.records = [nodes[name] for name in self.names]
        self.index = dict(zip(self.names, range(len(nodes)), strict=True))
        self.every: Mask = np.ones(len(nodes), bool)
        self.ready: Mask = np.array([node.ready for node in self.records], bool)
        self.cordoned: Mask = np.array([node.cordoned for node in self.records], bool)

    def __len__(self) -> int:
        return len(self.names)

    def mask(self, nodes: Ints | list[int]) -> Mask:
        marked = np.zeros(len(self) + 1, bool)
        marked[nodes] = True
        return marked[:-1]

    @memo
    def allocatable(self, resource: str) -> Ints:
        return np.array([node.allocatable.get(resource, 0) for node in self.records], np.int64)

    @cached_property
    def cpu_capacity(self) -> Ints:
        return np.array([node.cpu_capacity for node in self.records], np.int64)

    @memo
    def domains(self, key: str) -> Domains:
        return _domains(node.labels.get(key) for node in self.records)

    @cached_property
    def _by_name(self) -> Domains:
        return _domains(self.names)

    @memo
    def selected(self, selector: Selector) -> Mask:
        mask = self.every
        for requirement in selector.requirements:
            mask = mask & self.domains(requirement.key).satisfying(requirement)
        return mask

    @memo
    def matching(self, terms: tuple[NodeTerm, ...] | None) -> Mask:
        """The nodes that match any term; all of them where there is no affinity."""
        if terms is None:
            return self.every
        mask = ~self.every
        for term in terms:
            if term.labels or term.names:
                matched = self.selected(Selector(term.labels))
                for requirement in term.names:
                    matched = matched & self._by_name.satisfying(requirement)
                mask |= matched
        return mask

    def allowed(self, rules: NodeRules) -> Mask:
        return self.selected(rules.selector) & self.matching(rules.terms)

    @memo
    def preference(self, terms: tuple[tuple[int, NodeTerm], ...]) -> Ints:
        total = np.zeros(len(self), np.int64)
        for weight, term in terms:
            total += weight * self.matching((term,))
        return total

    @cached_property
    def taints(self) -> Mapping[Taint, Ints]:
        """The nodes that carry each taint. Steering is left out: the simulation decides it."""
        carriers = defaultdict(list)
        for i, node in enumerate(self.records):
            for taint in node.taints:
                if taint.key != STEERING_TAINT.key:
                    carriers[taint].append(i)
        return {taint: np.array(nodes) for taint, nodes in carriers.items()}

    @memo
    def untolerated(self, tolerations: tuple[Toleration, ...], effects: tuple[str, ...]) -> Ints:
        count = np.zeros(len(self), np.int64)
        for taint, nodes in self.taints.items():
            if taint.effect in effects and not tolerated(taint, tolerations):
                count[nodes] += 1
        return count

    @memo
    def tolerable(self, tolerations: tuple[Toleration, ...]) -> Mask:
        mask: Mask = self.untolerated(tolerations, _HARD_EFFECTS) == 0
        return mask

    @cached_property
    def images(self) -> Mapping[str, tuple[int, list[int]]]:
        """The size of each image, and the nodes that have it."""
        found: dict[str, tuple[int, list[int]]] = {}
        for i, node in enumerate(self.records):
            for name, size in node.images:
                found.setdefault(name, (size, []))[1].append(i)
        return found

    @memo
    def scan_orders(self, shuffled: bool, now: float) -> list[ScanOrder]:
        """The orders in which the scheduler may scan nodes: it takes one from each zone in turn.

        Within a zone, the nodes that it found at its start come first, by name or `shuffled`, and
        later ones follow as they joined. It is as likely to be older than every node as to have
        started yesterday.
        """
        by_age = sorted(range(len(self)), key=lambda i: self.records[i].created)
        found = sorted(i for i in by_age if self.records[i].created < now - _DAY)
        if shuffled:
            Random(0).shuffle(found)
        orders = dict.fromkeys(map(self._interleave, (by_age, found + by_age[len(found) :])))
        return [ScanOrder(np.array(order), _KNOWN_ORDER / len(orders)) for order in orders]

    @cached_property
    def _zones(self) -> list[tuple[str | None, ...]]:
        columns = [
            [node.labels.get(beta, node.labels.get(key)) for node in self.records]
            for key, beta in BETA_LABELS.items()
        ]
        return list(zip(*columns, strict=True))

    def _interleave(self, order: Iterable[int]) -> tuple[int, ...]:
        zones = defaultdict(list)
        for i in order:
            zones[self._zones[i]].append(i)
        return tuple(i for row in zip_longest(*zones.values()) for i in row if i is not None)


def _domains(values: Iterable[str | None]) -> Domains:
    ids: dict[str, int] = {}
    codes = [NOWHERE if value is None else ids.setdefault(value, len(ids)) for value in values]
    of = np.array([*codes, NOWHERE], np.int64)
    return Domains(ids, of, of[:-1] != NOWHERE)


class NodeSet(Collection[str]):
    """Node names at a bit each, since a plan holds thousands of sets of thousands of nodes."""

    def __init__(self, table: NodeTable, mask: Mask) -> None:
        self._names, self._index = table.names, table.index
        self._bits = np.packbits(mask, bitorder="little").tobytes()

    def __contains__(self, name: object) -> bool:
        i = self._index.get(name) if isinstance(name, str) else None
        return i is not None and bool(self._bits[i >> 3] >> (i & 7) & 1)

    def __iter__(self) -> Iterator[str]:
        bits = np.unpackbits(np.frombuffer(self._bits, np.uint8), bitorder="little")
        return (self._names[i] for i in np.flatnonzero(bits).tolist())

    def __len__(self) -> int:
        return int.from_bytes(self._bits).bit_count()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NodeSet) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(set(self))
