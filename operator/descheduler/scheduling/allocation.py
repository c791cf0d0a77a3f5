"""The scores that go by requests: NodeResourcesFit's strategies and BalancedAllocation."""

import numpy as np

from descheduler.cluster.pods import Demand, Resources
from descheduler.scheduling.arrays import Ints, Mask
from descheduler.scheduling.profiles import Allocation
from descheduler.scheduling.releases import Release
from descheduler.scheduling.simulation import SCORED, SCORED_BEFORE_1_32, Simulation, amount

_ALWAYS_SCORED = ("cpu", "memory", "ephemeral-storage")  # the rest only for a pod that asks


def fit_scores(
    sim: Simulation, release: Release, allocation: Allocation, demand: Demand, nodes: Ints
) -> Ints:
    if demand.incoming:
        demand = Demand(demand.requests, demand.incoming)
    total, weights = np.zeros(len(nodes), np.int64), np.zeros(len(nodes), np.int64)
    for resource, weight in allocation.resources:
        column = (SCORED if release.sums_sidecars else SCORED_BEFORE_1_32).get(resource, resource)
        wanted = amount(demand, SCORED.get(resource, resource))
        if wanted or resource in _ALWAYS_SCORED:
            capacity = sim.nodes.allocatable(resource)[nodes]
            used = np.minimum(sim.requested(column)[nodes] + wanted, capacity)
            scores, counts = _resource_scores(allocation, used, capacity)
            total += weight * scores * counts
            weights += weight * counts
    weights = np.maximum(weights, 1)
    if allocation.type == "RequestedToCapacityRatio":
        return (2 * total + weights) // (2 * weights)
    return total // weights


def _resource_scores(allocation: Allocation, used: Ints, capacity: Ints) -> tuple[Ints, Mask]:
    """Each node's score for one resource, and whether it counts in the node's mean."""
    share = capacity - used if allocation.type == "LeastAllocated" else used
    percent = 100 * share // np.maximum(capacity, 1)
    if allocation.type != "RequestedToCapacityRatio":
        return percent, capacity > 0
    scores = _broken_line(allocation.shape)[percent]
    return scores, (capacity > 0) & (scores > 0)


def _broken_line(shape: tuple[tuple[int, int], ...]) -> Ints:
    """The score at each whole percentage. Steps are cut towards zero, as Go divides."""
    line = np.full(101, 10 * shape[0][1], np.int64)
    for (x0, y0), (x1, y1) in zip(shape, shape[1:], strict=False):  # noqa: RUF007
        steps = 10 * (y1 - y0) * np.arange(x1 - x0 + 1) / (x1 - x0)
        line[x0 : x1 + 1] = 10 * y0 + steps.astype(np.int64)
        line[x1:] = 10 * y1
    return line


def balance_scores(sim: Simulation, release: Release, demand: Demand, nodes: Ints) -> Ints | int:
    wanted = {resource: amount(demand, resource) for resource in ("cpu", "memory")}
    if release.skips_balance_without_requests and not any(wanted.values()):
        return 0
    after = _balance(sim, wanted, nodes)
    if not release.scores_balance_change:
        return after
    return 50 + (50 + after - _balance(sim, dict.fromkeys(wanted, 0), nodes)) // 2


def _balance(sim: Simulation, more: Resources, nodes: Ints) -> Ints:
    """100 where equal shares of cpu and memory would be requested, and 50 at worst."""
    fractions, both = [], np.ones(len(nodes), bool)
    for resource, wanted in more.items():
        capacity = sim.nodes.allocatable(resource)[nodes]
        used = sim.requested(resource)[nodes] + wanted
        fractions.append(np.minimum(used / np.maximum(capacity, 1), 1))
        both &= capacity > 0
    deviation = np.abs((fractions[0] - fractions[1]) / 2) * both
    scores: Ints = ((1 - deviation) * 100).astype(np.int64)
    return scores
