"""The search that is left where the scheduler picks the nodes: only the order is ours."""

from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T", bound=Hashable)


class Trial(NamedTuple, Generic[T]):
    score: tuple[float, ...]  # the lowest is best
    left: Collection[T]  # the items that this order could not serve
    work: int = 1  # what the trial cost, such as the number of predictions


def best_order(
    items: list[T],
    attempt: Callable[[list[T]], Trial[T]],
    undo: Callable[[], None],
    most_work: int,
    alternatives: Iterable[list[T]] = (),
    most_tries: int = 10,
) -> Trial[T]:
    """Tries the given order and, if that leaves items out, others. The best stays applied.

    An item is often left out only for coming late, so those go first in the next try.
    """
    tried, others = [items], iter(alternatives)
    best_items = order = items
    best = last = attempt(order)
    spent = last.work
    while best.left and len(tried) < most_tries and spent + last.work <= most_work:
        promoted = sorted(order, key=lambda item: item not in last.left)
        # The alternatives come second, before the promotions can use up the budget.
        choices = [promoted] if len(tried) == 1 and promoted not in tried else others
        following = next((each for each in choices if each not in tried), promoted)
        if following in tried:
            break
        undo()
        tried.append(order := following)
        last = attempt(order)
        spent += last.work
        if last.score < best.score:
            best, best_items = last, order
    if best is not last:
        undo()
        attempt(best_items)
    return best
