"""On a large cluster the scheduler scores only a sample of the nodes, so the best may not win.

It scans the nodes in a fixed order, from wherever its last scan ended, until it has found enough
that are feasible. Neither the start nor the order can be seen from outside, and nor can the number
of cores on which its workers scan. So each possibility is given a share of the probability.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from math import isqrt
from typing import NamedTuple

import numpy as np

from descheduler.scheduling.arrays import Floats, Ints, Mask

_ALL_BELOW = 100
_WORKERS = 16
_BLOCKS = 20  # a sample is modelled as this many blocks of neighbouring nodes
_WHOLE_BLOCKS = 15  # the end of a run is ragged, so only these are sure to be in it
_IMPLAUSIBLE = 0.005


def sample_size(nodes: int, percentage: int) -> int:
    """How many feasible nodes the scheduler finds before it stops looking."""
    if nodes < _ALL_BELOW:
        return nodes
    return max(_ALL_BELOW, nodes * (percentage or max(5, 50 - nodes // 125)) // 100)


def comb_share(nodes: int) -> float:
    """How likely the sample is to be a comb, and not one run of neighbouring nodes.

    With few cores the workers take their chunks in turn. With many, each gets part of the way
    through its own chunk. Large clusters have the large control planes.
    """
    return min(0.5, nodes / 4000)


class ScanOrder(NamedTuple):
    nodes: Ints
    share: float  # how likely it is; what the orders leave of 1 goes to a random order


class Sampling:
    """The outcomes of one scheduling cycle. More nodes must be feasible than the sample holds."""

    def __init__(self, scores: Ints, feasible: Mask, orders: Sequence[ScanOrder], size: int):
        self._scores, self._feasible, self._size = scores, feasible, size
        self._count = int(np.count_nonzero(feasible))
        blocks = _blocks(len(scores), self._count, size)
        self._scans = [(_Scan(scores, feasible, each.nodes, blocks), each.share) for each in orders]

    def lowest_winning_score(self) -> int:
        """The best score in the worst sample that is plausible."""
        ranked = np.sort(self._scores[self._feasible])[::-1]
        missed = _all_missed(self._count, self._size)
        by_chance = int(ranked[np.count_nonzero(missed > _IMPLAUSIBLE) - 1])
        worst = min([by_chance, *(scan.worst() for scan, _ in self._scans)])
        # However ragged, a sample can do no worse than the lowest scores of all.
        return max(worst, int(ranked[-self._size]))

    def chance(self, nodes: Mask) -> float:
        """The probability that the scheduler picks one of these nodes."""
        return min(1.0, float(self._odds[nodes].sum()))

    @cached_property
    def _odds(self) -> Floats:
        odds = np.zeros(len(self._scores))
        random_share = 1 - sum(share for _, share in self._scans)
        odds[self._feasible] = random_share * self._odds_in_random_order()
        for scan, share in self._scans:
            odds[scan.nodes] += share * scan.odds()
        return odds

    def _odds_in_random_order(self) -> Floats:
        """A score wins if the sample has a node with it, and misses every better node."""
        scores = self._scores[self._feasible]
        behind = scores.max() - scores
        tied = np.bincount(behind)
        at_least, missed = tied.cumsum(), _all_missed(self._count, self._size)
        odds: Floats = ((missed[at_least - tied] - missed[at_least]) / np.maximum(tied, 1))[behind]
        return odds


class _Blocks(NamedTuple):
    """The feasible nodes in scan order, cut into blocks."""

    starts: Ints
    sizes: Ints
    samples: (
        Ints  # a column of blocks for each sample: a run from each block, then a comb from each
    )
    shares: Floats  # how likely each sample is


class _Scan:
    """The samples that one order gives."""

    def __init__(self, scores: Ints, feasible: Mask, order: Ints, blocks: _Blocks) -> None:
        self.nodes, self._blocks = order[feasible[order]], blocks
        self._scores = scores[self.nodes]
        self._tops = np.maximum.reduceat(self._scores, blocks.starts)
        self._sampled = self._tops[blocks.samples]

    def worst(self) -> int:
        runs, combs = np.hsplit(self._sampled, 2)
        return int(min(runs[:_WHOLE_BLOCKS].max(axis=0).min(), combs.max(axis=0).min()))

    def odds(self) -> Floats:
        """Each node's chance, in scan order. A tie is broken at random."""
        starts, sizes, samples, shares = self._blocks
        leads = self._scores == np.repeat(self._tops, sizes)
        leaders = np.add.reduceat(leads, starts, dtype=np.int64)
        wins = self._sampled == self._sampled.max(axis=0)
        each_tied = shares / (leaders[samples] * wins).sum(axis=0)
        by_block = np.bincount(samples.ravel(), (wins * each_tied).ravel(), len(starts))
        odds: Floats = np.repeat(by_block, sizes) * leads
        return odds


@lru_cache(maxsize=32)
def _blocks(nodes: int, feasible: int, size: int) -> _Blocks:
    count = max(_BLOCKS + 1, round(_BLOCKS * feasible / size))
    edges = np.arange(count + 1) * feasible // count
    run = np.arange(_BLOCKS)
    # Each worker takes a chunk of nodes at a time. Only the last round of chunks is left
    # unfinished, so only that part of the sample is spread out.
    chunk = min(isqrt(nodes), nodes // _WORKERS + 1)
    one_round = _WORKERS * chunk * count / nodes
    whole = _BLOCKS // one_round * one_round
    spread = min(one_round, count - whole) / max(_BLOCKS - whole, 1)
    comb = np.maximum(run, (whole + (run - whole) * max(spread, 1)).astype(np.int64))
    samples = np.hstack([(pattern[:, None] + np.arange(count)) % count for pattern in (run, comb)])
    shares = np.repeat([1 - comb_share(nodes), comb_share(nodes)], count) / count
    return _Blocks(edges[:-1], np.diff(edges), samples, shares)


@lru_cache(maxsize=32)
def _all_missed(feasible: int, size: int) -> Floats:
    """At index k, the chance that a random sample has none of k given nodes."""
    left = np.arange(feasible, 0, -1)
    return np.append(1, np.cumprod(np.maximum(left - size, 0) / left))
