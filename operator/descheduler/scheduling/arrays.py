"""Array types, and the memo that the simulation's tables share."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

# In place of a node or domain. Arrays of totals have one spare cell at the end for it to land in.
NOWHERE = -1
NONE: Ints = np.zeros(0, np.int64)

_MEMO_SIZE = 1024  # results can be one cell a node, and every pod can ask a different question

F = TypeVar("F", bound=Callable[..., Any])


def memo(method: F) -> F:
    """Remembers results on the instance. Callers must not change them.

    functools' caches would keep the instance, and its snapshot, alive after the run.
    """
    name = f"_memo_{method.__name__}"

    @wraps(method)
    def remembering(self: Any, *args: Any) -> Any:
        known = self.__dict__.setdefault(name, {})
        result = known.get(args, known)
        if result is known:
            if len(known) >= _MEMO_SIZE:
                known.clear()
            result = known[args] = method(self, *args)
        return result

    return cast(F, remembering)


def count_by(ids: Ints, size: int) -> Ints:
    """How often each id below `size` occurs, then a zero, which is what NOWHERE looks up."""
    return np.bincount(ids[ids >= 0], minlength=size + 1)
