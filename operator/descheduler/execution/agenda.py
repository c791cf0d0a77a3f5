"""The moves of one plan that are still to be made, in the order in which to consider them."""

from collections.abc import Iterable

from descheduler.planning.plan import Move, Refusal
from descheduler.plugins.reasons import Objection, Reason

Group = tuple[int, int | None]


def _group(move: Move) -> Group:
    return move.step.index, move.group


class Agenda:
    def __init__(self, moves: Iterable[Move]) -> None:
        self._moves = {move.pod.uid: move for move in moves}
        self._begun: set[Group] = set()
        self.deferred: set[str] = set()  # by pod UID: not before what is in flight has landed
        self.dropped: list[Refusal] = []

    def __bool__(self) -> bool:
        return bool(self._moves)

    def __contains__(self, move: Move) -> bool:
        return move.pod.uid in self._moves

    @property
    def mid_group(self) -> bool:
        return any(map(self.begun, self._moves.values()))

    def begun(self, move: Move) -> bool:
        return _group(move) in self._begun

    def candidates(self) -> list[Move]:
        """A group that was begun comes first, and its step begins no other until it is done."""
        urgent = list(filter(self.begun, self._moves.values()))
        busy = {move.step.index for move in urgent}
        return urgent + [move for move in self._moves.values() if move.step.index not in busy]

    def done(self, move: Move) -> None:
        del self._moves[move.pod.uid]
        if move.group is not None:
            self._begun.add(_group(move))

    def drop(self, move: Move, objection: Objection) -> None:
        """What is left of its group goes with it."""
        incomplete = Objection(
            Reason.GROUP_INCOMPLETE, f"it goes only with {move.pod}, and {objection.detail}"
        )
        group = (other for other in self._moves.values() if _group(other) == _group(move))
        for member in [move] if move.group is None else list(group):
            del self._moves[member.pod.uid]
            why = objection if member is move else incomplete
            self.dropped.append(Refusal(member.pod, member.step, member.why, why))
