"""The PodTopologySpread plugin: its filter, its score and the system's default constraints."""

from dataclasses import dataclass
from functools import cached_property
from math import log

import numpy as np
from msgspec.structs import replace

from descheduler.cluster.objects import HOSTNAME, ZONE
from descheduler.cluster.owners import controller_kind
from descheduler.cluster.pods import ANYWHERE, TEMPLATE_HASH, NodeRules, Shape, Spread
from descheduler.cluster.selectors import EVERYTHING, Selector, Toleration
from descheduler.scheduling.arrays import NONE, NOWHERE, Floats, Ints, Mask, count_by, memo
from descheduler.scheduling.nodes import Domains
from descheduler.scheduling.pods import SelectorIndex
from descheduler.scheduling.simulation import Simulation


@dataclass(frozen=True)
class Topology:
    """The domains that a constraint counts in."""

    domains: Domains
    counted_in: Ints  # like Domains.of, but NOWHERE for a node that the constraint leaves out
    present: Ints  # the domains that have a node that counts


@dataclass(frozen=True)
class Census:
    """One constraint, and the pods that it counts."""

    constraint: Spread
    topology: Topology
    slots: Ints

    def counts(self, live_at: Ints) -> Ints:
        return count_by(self.topology.counted_in[live_at[self.slots]], len(self.topology.domains))

    def minimum(self, counts: Ints) -> int:
        present = self.topology.present
        return int(counts[present].min()) if len(present) >= self.constraint.min_domains else 0


def constraints_of(shape: Shape) -> tuple[Spread, ...]:
    """A shape's constraints, with its own values for matchLabelKeys in their selectors."""
    constraints = shape.spec.spread
    if not any(constraint.match_label_keys for constraint in constraints):
        return constraints
    labels = shape.labels
    own = [{k: labels[k] for k in c.match_label_keys if k in labels} for c in constraints]
    return tuple(
        replace(constraint, selector=constraint.selector & Selector.of(values))
        for constraint, values in zip(constraints, own, strict=True)
    )


class Spreading:
    def __init__(self, sim: Simulation) -> None:
        self._sim = sim
        # A pod that keeps running beside its replacement, having lost its pod-template-hash label.
        self.detached: int | None = None

    def censuses(self, shape: Shape, hard: bool) -> list[Census]:
        constraints = [c for c in constraints_of(shape) if c.hard == hard]
        keys = tuple(constraint.topology_key for constraint in constraints)
        return [self._census(shape, constraint, keys) for constraint in constraints]

    def _census(self, shape: Shape, constraint: Spread, needed: tuple[str, ...]) -> Census:
        topology = self._topology(
            constraint.topology_key,
            needed,
            shape.spec.node_rules if constraint.honor_affinity else ANYWHERE,
            shape.spec.tolerations if constraint.honor_taints else None,
        )
        if not constraint.selector.requirements:
            return Census(constraint, topology, NONE)
        slots = self._sim.pods.matching((shape.namespace,), constraint.selector)
        return Census(constraint, topology, slots)

    @memo
    def _topology(
        self,
        key: str,
        needed: tuple[str, ...],
        rules: NodeRules,
        tolerations: tuple[Toleration, ...] | None,
    ) -> Topology:
        nodes = self._sim.nodes
        counts = nodes.allowed(rules)
        for other in needed:
            counts &= nodes.domains(other).labelled
        if tolerations is not None:
            counts &= nodes.tolerable(tolerations)
        domains = nodes.domains(key)
        counted_in = np.where(np.append(counts, False), domains.of, NOWHERE)
        return Topology(domains, counted_in, np.flatnonzero(count_by(counted_in, len(domains))))

    def _live_at(self, census: Census) -> Ints:
        sim, requirements = self._sim, census.constraint.selector.requirements
        if self.detached is None or any(r.key == TEMPLATE_HASH for r in requirements):
            return sim.live_at
        live_at = sim.live_at.copy()
        live_at[self.detached] = sim.held_at[self.detached]
        return live_at

    def feasible(self, shape: Shape) -> Mask:
        mask = self._sim.nodes.every
        for census in self.censuses(shape, hard=True):
            constraint, domains = census.constraint, census.topology.domains
            counts = census.counts(self._live_at(census))
            itself = constraint.selector.matches(shape.labels)
            within = counts + itself - census.minimum(counts) <= constraint.max_skew
            mask = mask & domains.labelled & within[domains.of[:-1]]
        return mask

    def scores(self, shape: Shape, nodes: Ints, sample: int) -> Ints | int:
        censuses = self.censuses(shape, hard=False) if shape.spec.spread else self._defaults(shape)
        if not censuses:
            return 0
        # Only a pod's own constraints disqualify a node that lacks one of their labels.
        scored = np.ones(len(nodes), bool)
        if shape.spec.spread:
            for census in censuses:
                scored &= census.topology.domains.labelled[nodes]
        if not scored.any():
            return 0
        terms = [self._crowding(census, nodes[scored], sample) for census in censuses]
        raw = np.floor(sum(terms) + 0.5).astype(np.int64)
        top = int(raw.max())
        scores = np.zeros(len(nodes), np.int64)
        scores[scored] = 100 * (top + int(raw.min()) - raw) // top if top else 100
        return scores

    def _crowding(self, census: Census, nodes: Ints, sample: int) -> Floats:
        constraint, domains = census.constraint, census.topology.domains
        ids, live_at = domains.of[nodes], self._live_at(census)
        if constraint.topology_key == HOSTNAME:
            counts = count_by(live_at[census.slots], len(self._sim.nodes))[nodes]
            size = len(nodes)
        else:
            counts = census.counts(live_at)[ids]
            size = int(np.count_nonzero(np.bincount(ids + 1)))
        raw = counts * log(min(size, sample) + 2) + (constraint.max_skew - 1)
        return np.where(ids == NOWHERE, 0.0, raw)

    @memo
    def _defaults(self, shape: Shape) -> list[Census]:
        selector = EVERYTHING
        for service in self._services.find(shape.namespace, shape.labels):
            selector &= service
        owner = self._sim.snapshot.owners.get(shape.owners[0].uid) if shape.owners else None
        if owner and owner.selector and controller_kind(shape).spread_by_default:
            selector &= owner.selector
        if not selector.requirements:
            return []
        constraints = Spread(selector, HOSTNAME, 3, False), Spread(selector, ZONE, 5, False)
        return [self._census(shape, constraint, ()) for constraint in constraints]

    @cached_property
    def _services(self) -> SelectorIndex[Selector]:
        services = self._sim.snapshot.services.items()
        return SelectorIndex((key[:1], selector, selector) for key, selector in services)
