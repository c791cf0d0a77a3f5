"""Where every pod is, with apply and undo.

A pod *holds* a node until it is gone: its requests, ports, volumes and anti-affinity stay there.
It is *live* there only until it starts to terminate. Spreads and strategies' goals count live pods.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from descheduler.cluster.pods import Demand, Pod
from descheduler.cluster.snapshot import Snapshot
from descheduler.cluster.usage import Usage, UsageQuery
from descheduler.scheduling.arrays import NOWHERE, Ints, Mask
from descheduler.scheduling.nodes import NodeTable
from descheduler.scheduling.pods import PodTable
from descheduler.scheduling.releases import release_of

# The totals that the scheduler scores by, under names that no resource can have.
SCORED = {"cpu": "scored cpu", "memory": "scored memory"}
SCORED_BEFORE_1_32 = {"cpu": "older cpu", "memory": "older memory"}


def amount(demand: Demand, resource: str) -> int:
    match resource:
        case "pods":
            return 1
        case "scored cpu":
            return demand.scored[0]
        case "scored memory":
            return demand.scored[1]
        case "older cpu":
            return (demand.older or demand.scored)[0]
        case "older memory":
            return (demand.older or demand.scored)[1]
    return demand.requests.get(resource, 0)


class _Placement(NamedTuple):
    held: int
    live: int
    arrival: Demand | None  # what a pod that the simulation placed takes; None for a real one


@dataclass
class Tally:
    """A weight for each pod, and each node's total, kept current as pods move."""

    live: bool
    weights: Ints
    arrival_weight: Callable[[int, Demand], int]  # of a pod that the simulation placed in a slot
    totals: Ints

    def weight(self, slot: int, arrival: Demand | None) -> int:
        return int(self.weights[slot]) if arrival is None else self.arrival_weight(slot, arrival)


class Simulation:
    def __init__(self, snapshot: Snapshot, usage: Mapping[UsageQuery, Usage] | None = None) -> None:
        self.snapshot = snapshot
        self.usage = usage or {}
        self.release = release_of(snapshot.version)
        self.nodes = NodeTable(snapshot.nodes)
        self.pods = pods = PodTable(snapshot, self.nodes.index)
        finished = pods.by_state(state.finished for state in pods.states)
        terminating = pods.by_state(state.terminating for state in pods.states)
        self.first_held_at: Ints = np.where(finished, NOWHERE, pods.home)
        self.held_at: Ints = self.first_held_at.copy()
        self.live_at: Ints = np.where(terminating, NOWHERE, self.held_at)
        self.arrivals: dict[int, Demand] = {}
        self.steered: Mask | None = None  # the nodes that carry the steering taint
        self._tallies: list[Tally] = []
        self._totals: dict[tuple[str, bool], Tally] = {}
        self._journal: list[tuple[int, _Placement]] = []

    def requested(self, resource: str) -> Ints:
        """Each node's requests as the scheduler sees them, terminating pods included."""
        return self._total(resource, live=False).totals[:-1]

    def load(self, resource: str) -> Ints:
        """Each node's requests once its terminating pods are gone."""
        return self._total(resource, live=True).totals[:-1]

    def requests(self, resource: str) -> Ints:
        """What each real pod takes, by slot."""
        return self._total(resource, live=True).weights

    def _total(self, resource: str, live: bool) -> Tally:
        if (resource, live) not in self._totals:
            twin = self._totals.get((resource, not live))
            weights = twin.weights if twin else self._weights(resource)
            self._totals[resource, live] = self.tally(weights, partial(_take, resource), live)
        return self._totals[resource, live]

    def _weights(self, resource: str) -> Ints:
        pods = self.pods
        by_shape = np.array([amount(s.spec.demand, resource) for s in pods.shapes], np.int64)
        resized = [amount(s.resized, resource) if s.resized else -1 for s in pods.states]
        by_state = np.array(resized, np.int64)[pods.state_of]
        return np.where(by_state < 0, by_shape[pods.shape_of], by_state)

    def tally(self, weights: Ints, of_arrival: Callable[[int, Demand], int], live: bool) -> Tally:
        current = weights.copy()
        for slot, demand in self.arrivals.items():
            current[slot] = of_arrival(slot, demand)
        totals = self.sum_by_node(self.live_at if live else self.held_at, current)
        self._tallies.append(Tally(live, weights, of_arrival, totals))
        return self._tallies[-1]

    def sum_by_node(self, nodes: Ints, weights: Ints) -> Ints:
        totals = np.zeros(len(self.nodes) + 1, np.int64)
        np.add.at(totals, nodes, weights)
        return totals

    def residents(self, node: int) -> Ints:
        """The slots of the real pods that are still live on a node."""
        order, starts = self._by_home
        slots = order[starts[node] : starts[node + 1]]
        here: Ints = slots[self.live_at[slots] == node]
        return here[[slot not in self.arrivals for slot in here.tolist()]]

    @cached_property
    def _by_home(self) -> tuple[Ints, Ints]:
        order = np.argsort(self.pods.home, kind="stable")
        return order, np.searchsorted(self.pods.home[order], np.arange(len(self.nodes) + 1))

    def replacement_demand(self, pod: Pod) -> Demand:
        """A pod that was resized in place comes back at its template's size."""
        demand, owners = pod.shape.spec.demand, pod.shape.owners
        owner = self.snapshot.owners.get(owners[0].uid) if owners else None
        template = (owner and owner.requests) or {}
        more = {name: size for name, size in template.items() if size > amount(demand, name)}
        if not more:
            return demand
        # Admission may shrink it again, so the larger of the two is the safe guess.
        cpu, memory = demand.scored
        scored = max(cpu, more.get("cpu", 0)), max(memory, more.get("memory", 0))
        return Demand({**demand.requests, **more}, scored, demand.incoming)

    def terminate(self, slot: int) -> None:
        self._change(slot, self._placement(slot)._replace(live=NOWHERE))

    def remove(self, slot: int) -> None:
        self._change(slot, _Placement(NOWHERE, NOWHERE, None))

    def place(self, slot: int, node: int, demand: Demand, live: bool = True) -> None:
        self._change(slot, _Placement(node, node if live else NOWHERE, demand))

    def mark(self) -> int:
        return len(self._journal)

    def undo(self, mark: int) -> None:
        while len(self._journal) > mark:
            self._set(*self._journal.pop())

    @contextmanager
    def trial(self) -> Iterator[None]:
        mark = self.mark()
        try:
            yield
        finally:
            self.undo(mark)

    def _placement(self, slot: int) -> _Placement:
        return _Placement(int(self.held_at[slot]), int(self.live_at[slot]), self.arrivals.get(slot))

    def _change(self, slot: int, new: _Placement) -> None:
        self._journal.append((slot, self._set(slot, new)))

    def _set(self, slot: int, new: _Placement) -> _Placement:
        old = self._placement(slot)
        for tally in self._tallies:
            source, target = (old.live, new.live) if tally.live else (old.held, new.held)
            if source != target or old.arrival is not new.arrival:
                tally.totals[source] -= tally.weight(slot, old.arrival)
                tally.totals[target] += tally.weight(slot, new.arrival)
        self.held_at[slot], self.live_at[slot] = new.held, new.live
        if new.arrival is None:
            self.arrivals.pop(slot, None)
        else:
            self.arrivals[slot] = new.arrival
        return old


def _take(resource: str, _slot: int, demand: Demand) -> int:
    return amount(demand, resource)
