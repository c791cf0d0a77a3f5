"""A quick look, by sizes alone, at which nodes could be emptied. It keeps idle runs cheap."""

import numpy as np

from descheduler.plugins.context import Context
from descheduler.plugins.strategies.tenants import Tenants
from descheduler.plugins.strategies.utilization import Limit
from descheduler.scheduling.arrays import NOWHERE, Floats, Mask

_ROOMIEST = 32  # how many nodes, by each measure of room, a pod is held against
_SLACK = 1e-6


def obstacles(context: Context, limits: list[Limit], usable: Mask) -> Floats:
    """For each node, how many of its pods are too large for the room on any `usable` node.

    It is infinite where the other nodes lack room for its pods even in total.
    """
    sim, count = context.sim, len(usable)
    slots = np.flatnonzero(Tenants.of(context).by_slot & (sim.live_at != NOWHERE))
    nodes = sim.live_at[slots]
    rooms = np.array([(limit.most - limit.load).clip(0) * usable for limit in limits])
    sizes = np.array([limit.sizes[slots] for limit in limits])
    needs = np.array([np.bincount(nodes, row, count) for row in sizes])
    hopeless = (needs > rooms.sum(axis=1, keepdims=True) - rooms + _SLACK).any(axis=0)
    shares = rooms / rooms.max(axis=1, keepdims=True).clip(_SLACK)
    best = np.argsort(-np.vstack([shares, shares.min(axis=0)]), kind="stable")[:, :_ROOMIEST]
    fits = np.zeros(len(slots), bool)
    for node in np.unique(best).tolist():
        fits |= (sizes <= rooms[:, node, None] + _SLACK).all(axis=0) & (nodes != node)
    return np.where(hopeless, np.inf, np.bincount(nodes[~fits], minlength=count))
