"""Chooses the pods whose leaving frees a given amount at the least cost."""

import numpy as np

from descheduler.scheduling.arrays import Floats, Ints

_PAIRED = 40  # how many pods are tried in pairs


def cheapest_cover(sizes: Floats, costs: Floats, needed: Floats) -> Ints | None:
    """Indexes of pods that together have what is needed of every resource, if any do.

    It takes whichever gives the most for its cost, until one pod or two finish more cheaply.
    """
    sizes, needed = sizes[needed > 0], needed[needed > 0]
    if (sizes.sum(axis=1) < needed).any():
        return None
    chosen, rest = list[int](), np.arange(len(costs))
    best: tuple[float, list[int]] = np.inf, []
    while (needed > 0).any() and len(rest):
        short = needed > 0
        gives = np.minimum(sizes[short][:, rest] / needed[short, None], 1).sum(axis=0)
        ranked = rest[np.argsort(-gives / costs[rest], kind="stable")]
        cost, last = _cheapest_finish(sizes, costs, needed, ranked[:_PAIRED])
        if (total := float(costs[chosen].sum()) + cost) < best[0]:
            best = total, chosen + last
        chosen.append(int(ranked[0]))
        rest, needed = ranked[1:], needed - sizes[:, ranked[0]]
    return np.array(best[1], np.int64)


def _cheapest_finish(
    sizes: Floats, costs: Floats, needed: Floats, pods: Ints
) -> tuple[float, list[int]]:
    """The cheapest one or two that are enough. A pod that is paired with itself goes alone."""
    other = 1 - np.eye(len(pods))
    together = sizes[:, pods, None] + sizes[:, None, pods] * other
    enough = (together >= needed[:, None, None]).all(axis=0)
    cost = np.where(enough, costs[pods, None] + costs[pods] * other, np.inf)
    first, second = divmod(int(cost.argmin()), len(pods))
    return float(cost[first, second]), list({int(pods[first]): 0, int(pods[second]): 0})
