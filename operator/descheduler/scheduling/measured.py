"""Measured load in the simulation: it follows the pods as they move."""

from collections.abc import Mapping

import numpy as np

from descheduler.cluster.usage import METRIC, Usage, UsageQuery
from descheduler.scheduling.arrays import NOWHERE, Floats, Ints, Mask
from descheduler.scheduling.simulation import SCORED, Simulation

_FINE = 1000  # tallies are whole numbers, and a millicore is too coarse for shares of a node


class MeasuredLoad:
    """One resource of one source, in the resource's own unit."""

    def __init__(self, sim: Simulation, query: UsageQuery, resource: str) -> None:
        usage = sim.usage.get(query, Usage())
        # Whatever a lone query measures, a bigger node is taken to have more of it.
        basis = "cpu" if resource == METRIC else resource
        self._unit = _FINE if basis == "cpu" else 1
        self.capacity: Floats = sim.nodes.allocatable(basis).astype(float)
        readings = [usage.nodes.get(name, {}).get(resource) for name in sim.nodes.names]
        self.known: Mask = np.array([reading is not None for reading in readings], bool)
        rows = [(r.mean, r.low, r.latest, r.deviation) if r else (0, 0, 0, 0) for r in readings]
        columns = np.array(rows, float).reshape(-1, 4).T * self.capacity
        self.first_mean, self._low, self._latest, self.deviation = columns
        self.exact = bool(usage.pods)
        weights = self._pod_sizes(sim, usage, resource, SCORED.get(basis, basis))
        self._tally = sim.tally(weights, lambda slot, _: int(weights[slot]), live=True)
        self._first = sim.sum_by_node(sim.first_held_at, weights)[:-1]
        self.sizes: Floats = weights / self._unit

    def _pod_sizes(self, sim: Simulation, usage: Usage, resource: str, column: str) -> Ints:
        requests, home = sim.requests(column), sim.first_held_at
        if self.exact:
            nothing: Mapping[str, int] = {}
            measured = (usage.pods.get(p.key, nothing).get(resource, 0) for p in sim.pods.records)
            sizes = sim.pods.column(measured).astype(float)
        else:
            # The source measures only nodes, so their load is shared out by requests.
            totals = np.maximum(sim.sum_by_node(home, requests), 1)
            sizes = (np.append(self.first_mean, 0) / totals)[home] * requests
        return (np.where(home == NOWHERE, requests, sizes) * self._unit).astype(np.int64)

    def _shifted(self, first: Floats) -> Floats:
        return np.maximum(first + (self._tally.totals[:-1] - self._first) / self._unit, 0)

    @property
    def mean(self) -> Floats:
        return self._shifted(self.first_mean)

    @property
    def low(self) -> Floats:
        """What each node has carried all along: the figure by which to call it busy."""
        return self._shifted(self._low)

    @property
    def high(self) -> Floats:
        """The figure by which to call a node quiet, or to give it more."""
        return self._shifted(np.maximum(self.first_mean, self._latest))
