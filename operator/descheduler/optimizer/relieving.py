"""Brings overloaded nodes within their limits, with the fewest moves."""

import numpy as np

from descheduler.optimizer.problem import Chain, Problem
from descheduler.optimizer.room import RoomMaker
from descheduler.optimizer.search import Search
from descheduler.optimizer.sequence import sequence

_STEPS = 1000


def relieve(problem: Problem, nodes: list[int]) -> list[Chain]:
    """Takes the nodes in the order given, and spreads their pods over the emptiest nodes.

    Where that leaves some over their limits, it tries ways that are more sparing with room.
    """
    search = Search(problem)
    excess = (1 / search.unit) @ np.maximum(-search.free, 0)
    easiest = sorted(nodes, key=lambda node: excess[node])
    ways = (
        (nodes, RoomMaker(search, snug=False)),
        (nodes, RoomMaker(search)),
        (easiest, RoomMaker(search)),
        (easiest, RoomMaker(search, thrift=3)),
    )
    results: list[tuple[int, float, int, list[Chain]]] = []
    for order, maker in ways:
        search.undo(0)
        search.steps = _STEPS
        for shed in (maker.shed, maker.shed_in_chains):
            for node in order:
                if not search.open[node] and shed(node):
                    search.set_open(node, True)
        relieved = [node for node in nodes if search.open[node]]
        results.append((-len(relieved), search.cost, len(results), sequence(search, relieved)))
        if len(relieved) == len(nodes):
            break
    return min(results)[-1]
