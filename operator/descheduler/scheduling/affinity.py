"""The InterPodAffinity plugin: its filter and its score."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from descheduler.cluster.pods import PodTerm, Shape
from descheduler.cluster.selectors import Selector
from descheduler.scheduling.arrays import Ints, Mask, count_by, memo
from descheduler.scheduling.pods import Namespaces, SelectorIndex
from descheduler.scheduling.simulation import Simulation


class HeldTerm(NamedTuple):
    """A term, and the pods that hold it."""

    namespaces: Namespaces
    term: PodTerm
    weight: int
    holders: Ints


class Affinities:
    def __init__(self, sim: Simulation) -> None:
        self._sim = sim

    def namespaces(self, term: PodTerm, own: str) -> Namespaces:
        if term.namespace_selector is None:
            return tuple(dict.fromkeys(term.namespaces)) or (own,)
        if not term.namespace_selector.requirements:
            return None
        return tuple(dict.fromkeys(term.namespaces + self._selected(term.namespace_selector)))

    @memo
    def _selected(self, selector: Selector) -> tuple[str, ...]:
        known = self._sim.snapshot.namespaces
        return tuple(name for name, each in known.items() if selector.matches(each.labels))

    def _incoming_namespaces(self, term: PodTerm, shape: Shape) -> Namespaces:
        # For the pod being scheduled, the scheduler also tries the selector on no labels at all.
        selector = term.namespace_selector
        tries = self._sim.release.selects_unlabelled_namespace
        if tries and selector is not None and selector.matches({}):
            return None
        return self.namespaces(term, shape.namespace)

    def _targets(self, term: PodTerm, shape: Shape) -> Ints:
        return self._sim.pods.matching(self._incoming_namespaces(term, shape), term.selector)

    def _nearby(self, slots: Ints, key: str) -> Ints:
        """For each node, how many of these pods hold a node in its domain."""
        domains = self._sim.nodes.domains(key)
        return count_by(domains.of[self._sim.held_at[slots]], len(domains))[domains.of[:-1]]

    def attracted(self, shape: Shape) -> Mask:
        """The nodes that satisfy the pod's required affinity."""
        terms, nodes = shape.spec.affinity, self._sim.nodes
        company = reduce(np.intersect1d, [self._targets(term, shape) for term in terms])
        nearby = [self._nearby(company, term.topology_key) > 0 for term in terms]
        if not any(mask.any() for mask in nearby) and all(self._own(t, shape) for t in terms):
            # The first pod of a group that wants only its own company may start anywhere.
            nearby = [nodes.domains(term.topology_key).labelled for term in terms]
        return reduce(np.logical_and, nearby)

    def _own(self, term: PodTerm, shape: Shape) -> bool:
        namespaces = self._incoming_namespaces(term, shape)
        in_scope = namespaces is None or shape.namespace in namespaces
        return in_scope and term.selector.matches(shape.labels)

    def unopposed(self, shape: Shape) -> Mask:
        """The nodes that no required anti-affinity bars: neither the pod's nor anyone else's."""
        mask = self._sim.nodes.every
        for term in shape.spec.anti_affinity:
            mask = mask & (self._nearby(self._targets(term, shape), term.topology_key) == 0)
        for held in self._opposition.find(shape.namespace, shape.labels):
            mask = mask & (self._nearby(held.holders, held.term.topology_key) == 0)
        return mask

    def scores(self, shape: Shape, nodes: Ints) -> Ints | int:
        pulls = [(w, term, self._targets(term, shape)) for w, term in shape.spec.preferred_pods]
        for held in self._preferences.find(shape.namespace, shape.labels):
            pulls.append((held.weight, held.term, held.holders))
        if not pulls:
            return 0
        raw = np.zeros(len(nodes), np.int64)
        for weight, term, slots in pulls:
            raw += weight * self._nearby(slots, term.topology_key)[nodes]
        raw -= raw.min()
        top = int(raw.max())
        return (100 * (raw / top)).astype(np.int64) if top else 0

    @cached_property
    def anti_terms(self) -> list[HeldTerm]:
        shapes = self._sim.pods.having("anti_affinity")
        return list(self._held((s, 0, term) for s in shapes for term in s.spec.anti_affinity))

    @cached_property
    def _opposition(self) -> SelectorIndex[HeldTerm]:
        return _index(self.anti_terms)

    @cached_property
    def _preferences(self) -> SelectorIndex[HeldTerm]:
        pods = self._sim.pods
        required = [(s, 1, term) for s in pods.having("affinity") for term in s.spec.affinity]
        preferred = [(s, *p) for s in pods.having("preferred_pods") for p in s.spec.preferred_pods]
        return _index(self._held(required + preferred))

    def _held(self, terms: Iterable[tuple[Shape, int, PodTerm]]) -> Iterator[HeldTerm]:
        """Merges equal terms, such as those of a StatefulSet's pods, which differ in labels."""
        holders = defaultdict(list)
        for shape, weight, term in terms:
            holders[shape.namespace, term, weight].append(shape)
        for (own, term, weight), shapes in holders.items():
            yield HeldTerm(self.namespaces(term, own), term, weight, self._sim.pods.slots(shapes))


def _index(terms: Iterable[HeldTerm]) -> SelectorIndex[HeldTerm]:
    return SelectorIndex((held.namespaces, held.term.selector, held) for held in terms)
