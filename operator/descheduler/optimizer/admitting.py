"""Makes room for pods that fit nowhere, with the fewest moves."""

from collections import Counter

from descheduler.optimizer.problem import Chain, Problem
from descheduler.optimizer.room import RoomMaker
from descheduler.optimizer.search import Search
from descheduler.optimizer.sequence import sequence

_STEPS, _STEPS_A_POD = 2500, 5
_FAILURES = 2  # of pods that are alike, after which the rest are not tried


def admit(problem: Problem, priorities: dict[int, int]) -> list[Chain]:
    """Places these pods by priority, and then the largest first, since they have the least choice.

    A chain has a transfer for each pod that it makes room for.
    """
    search, admitted, failures = Search(problem), [], Counter[tuple[int, bytes]]()
    search.steps = _STEPS + _STEPS_A_POD * len(priorities)
    maker = RoomMaker(search)
    for pod in sorted(priorities, key=lambda pod: (-priorities[pod], -search.bulk[pod])):
        kind = int(problem.rule[pod]), problem.sizes[:, pod].tobytes()
        if failures[kind] < _FAILURES and (maker.make_way(pod) or maker.make_way_in_chains(pod)):
            admitted.append(pod)
        else:
            failures[kind] += 1
    # A smaller pod that was still waiting would take the room of a larger before it was all free.
    admitted.sort(key=lambda pod: (-priorities[pod], search.bulk[pod]))
    return sequence(search, dict.fromkeys(search.at[admitted].tolist()), admitted)
