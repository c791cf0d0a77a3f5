"""Where a replacement may be directed without the loss of what the pod or a node asks for."""

from collections.abc import Iterator

import numpy as np

from descheduler.cluster.pods import Pod
from descheduler.scheduling.arrays import Ints, Mask
from descheduler.scheduling.scheduler import Scheduler


def keeping_preferences(scheduler: Scheduler, pod: Pod, feasible: Mask) -> Mask:
    """The nodes that meet each preference as well as the pod's own, or as any that it fits.

    The pod must hold no node, or it would count as its own neighbour.
    """
    sim = scheduler.sim
    mask, home = sim.nodes.every, sim.nodes.index[pod.node]
    for scores in _stated(scheduler, pod):
        if isinstance(scores, np.ndarray):
            best = scores.max(where=feasible, initial=scores.min())
            mask = mask & (scores >= min(scores[home], best))
    return mask


def _stated(scheduler: Scheduler, pod: Pod) -> Iterator[Ints | int]:
    """A score for each node, by each kind of preference. A plain number means that none differ."""
    nodes, filters, spec = scheduler.sim.nodes, scheduler.filters, pod.shape.spec
    every = np.arange(len(nodes))
    if (taints := nodes.untolerated(spec.tolerations, ("PreferNoSchedule",))).any():
        yield -taints
    if spec.preferred_nodes:
        yield nodes.preference(spec.preferred_nodes)
    yield filters.affinities.scores(pod.shape, every)
    if any(not constraint.hard for constraint in spec.spread):
        yield filters.spreading.scores(pod.shape, every, len(nodes))
