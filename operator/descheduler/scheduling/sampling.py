"""On a large cluster the scheduler scores only a stretch of the nodes, so the best may not win."""

import numpy as np

from descheduler.scheduling.arrays import Ints, Mask

_ALL_BELOW = 100
# Filters run in parallel, so the ends of a stretch are ragged. Only this much is sure to be whole.
_WHOLE = 0.75


def sample_size(nodes: int, percentage: int) -> int:
    """How many feasible nodes the scheduler finds before it stops looking."""
    if nodes < _ALL_BELOW:
        return nodes
    return max(_ALL_BELOW, nodes * (percentage or max(5, 50 - nodes // 125)) // 100)


def lowest_winning_score(scores: Ints, feasible: Mask, orders: list[Ints], sample: int) -> int:
    """The best score in the worst stretch. A scan can start anywhere, and wraps around."""
    width = int(sample * _WHOLE)
    narrow = scores.astype(np.int16)
    worst = min(int(_bests(narrow[order[feasible[order]]], width).min()) for order in orders)
    # However ragged, a sample can do no worse than the lowest scores of all.
    return max(worst, int(np.partition(narrow[feasible], sample - 1)[sample - 1]))


def share_of_scans(scores: Ints, feasible: Mask, order: Ints, sample: int, nodes: Mask) -> float:
    """How many of the scans, from 0 to 1, one of these nodes wins or ties for."""
    marked = (2 * scores + nodes).astype(np.int16)
    return float((_bests(marked[order[feasible[order]]], sample) & 1).mean())


def _bests(scores: np.ndarray, width: int) -> np.ndarray:
    """The best score of the stretch that starts at each node."""
    best, covered = np.concatenate([scores, scores[: width - 1]]), 1
    while covered < width:
        step = min(covered, width - covered)
        best, covered = np.maximum(best[:-step], best[step:]), covered + step
    return best
