"""Fills the nodes that have few pods, which no threshold on requests need notice.

After one of many nodes restarts, the others are hardly above the mean. And pods with no requests
add no load at all.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from descheduler.plugins.context import Context
from descheduler.plugins.strategies.peers import Peers
from descheduler.plugins.strategies.tenants import Tenants
from descheduler.plugins.strategies.utilization import NodeUtilization
from descheduler.scheduling.arrays import Floats, Mask

# Filling starts under one part of a node's share and ends at a larger, so it does not recur.
_FEW, _ENOUGH = 0.5, 0.8
_LEAST_LACK = 3  # pods
_FAR_BELOW = 10  # percentage points of load, which make even a smaller lack worth filling
_MOST_SPENT = 20  # where so many nodes have no pod to give, the rest are not asked
_SLACK = 1e-6


class PodShares:
    """A node's share of the pods goes by its cpu, as the scheduler's does."""

    def __init__(
        self, context: Context, gauge: NodeUtilization, among: Mask, means: Mapping[str, Floats]
    ) -> None:
        self._gauge, self._means, self._tenants = gauge, means, Tenants.of(context)
        nodes, counts = context.sim.nodes, self._tenants.counts
        share = context.once(Peers, context).shares(nodes.allocatable("cpu").astype(float), among)
        self.share: Floats = np.minimum(share, nodes.allocatable("pods")).clip(_SLACK)
        below = np.max([means[r] - gauge.percent(r) for r in gauge.resources], axis=0)
        lacking = (self.share - counts >= _LEAST_LACK) | (below > _FAR_BELOW)
        few = counts < (_ENOUGH if context.begun else _FEW) * self.share
        shunned = nodes.untolerated((), ("PreferNoSchedule",)) > 0
        self._empty = among & ~shunned & (few if context.begun else few & lacking)

    def wanting(self) -> Mask:
        """The nodes that still lack pods, and are not above the mean load."""
        mask: Mask = self._empty & (self._tenants.counts < _ENOUGH * self.share - _SLACK)
        for resource, mean in self._means.items():
            mask &= self._gauge.percent(resource) <= mean + _SLACK
        return mask

    def below(self, node: int, leaving: int = 0) -> Mask:
        """The wanting nodes that, with one more pod, are no fuller than this one with fewer."""
        counts = self._tenants.counts
        level = (counts[node] - leaving) / self.share[node]
        mask: Mask = self.wanting() & ((counts + 1) / self.share <= level + _SLACK)
        return mask

    def donors(self, spent: Mask) -> Iterator[int]:
        """The fullest node each time. The caller marks in `spent` those with no pod to give."""
        while self.wanting().any() and np.count_nonzero(spent) < _MOST_SPENT:
            levels = np.where(self._gauge.judged & ~spent, self._tenants.counts / self.share, 0)
            node = int(levels.argmax())
            if levels[node] <= 1:
                return
            if self.below(node, leaving=1).any():
                yield node
            else:
                spent[node] = True
