"""The mean that a node is compared with: that of the nodes which its pods can use."""

import numpy as np

from descheduler.cluster.pods import Spec
from descheduler.plugins.context import Context
from descheduler.plugins.strategies.tenants import Tenants
from descheduler.scheduling.arrays import NOWHERE, Floats, Mask, count_by
from descheduler.scheduling.simulation import SCORED

_EVERY_NODE_HAS = frozenset({"cpu", "memory", "ephemeral-storage"})


class Peers:
    """A pool is a set of nodes that some pods can use. Pools may overlap.

    A node's mean is that of its pods' pools, each weighed by the cpu that those pods ask for.
    """

    def __init__(self, context: Context) -> None:
        self._sim = sim = context.sim
        self._pools: list[Mask] = []
        self._ids: dict[object, int] = {}
        tenants = zip(sim.pods.shapes, Tenants.of(context).by_shape.tolist(), strict=True)
        by_shape = [self._pool_of(shape.spec) if tenant else NOWHERE for shape, tenant in tenants]
        pools = np.array(by_shape, np.int64)[sim.pods.shape_of]
        counted = (pools != NOWHERE) & (sim.live_at != NOWHERE)
        self._pool, self._node = pools[counted], sim.live_at[counted]
        tied = Tenants.of(context).by_slot & (pools == NOWHERE)
        self._tied = count_by(sim.live_at[tied], len(sim.nodes))[:-1]
        self._weight = sim.requests(SCORED["cpu"])[counted].clip(1)

    def _pool_of(self, spec: Spec) -> int:
        requests, nodes = spec.demand.requests, self._sim.nodes
        special = () if requests.keys() <= _EVERY_NODE_HAS else _special(spec)
        rules = spec.tolerations, spec.node_rules, special
        if (known := self._ids.get(rules)) is not None:
            return known
        usable = nodes.tolerable(spec.tolerations) & nodes.allowed(spec.node_rules)
        for resource in special:
            usable &= nodes.allocatable(resource) > 0
        if np.count_nonzero(usable) < 2:  # such a pod has nothing to compare its node with
            return self._ids.setdefault(rules, NOWHERE)
        self._ids[rules] = self._ids.setdefault(usable.tobytes(), len(self._pools))
        if self._ids[rules] == len(self._pools):
            self._pools.append(usable)
        return self._ids[rules]

    def means(self, levels: Floats, among: Mask) -> Floats:
        """By node. One with no pods goes by the pods that could use it, or else by itself."""
        count = len(levels)
        of_pool, weights = np.zeros(len(self._pools)), np.zeros(len(self._pools))
        could, could_weigh = np.zeros(count), np.zeros(count)
        for i, weight in enumerate(np.bincount(self._pool, self._weight).tolist()):
            if (members := self._pools[i] & among).any():
                of_pool[i], weights[i] = levels[members].mean(), 1
                could += self._pools[i] * weight * of_pool[i]
                could_weigh += self._pools[i] * weight
        weight = self._weight * weights[self._pool]
        own = np.bincount(self._node, weight * of_pool[self._pool], count)
        own_weigh = np.bincount(self._node, weight, count)
        vacant = np.where(could_weigh > 0, could / could_weigh.clip(1), levels)
        return np.where(own_weigh > 0, own / own_weigh.clip(1), vacant)

    def shares(self, weights: Floats, among: Mask) -> Floats:
        """How many pods each node would have if each pool's were dealt out by these weights."""
        shares = np.zeros(len(weights))
        for i, pods in enumerate(np.bincount(self._pool).tolist()):
            if total := weights[members := self._pools[i] & among].sum():
                shares += members * weights * (pods / total)
        shares += self._tied
        return shares


def _special(spec: Spec) -> tuple[str, ...]:
    asked = (resource for resource, amount in spec.demand.requests.items() if amount)
    return tuple(sorted(set(asked) - _EVERY_NODE_HAS))
