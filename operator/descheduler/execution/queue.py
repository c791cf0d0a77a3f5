"""The moves of one plan that are still to be made, in the order in which to consider them."""

from collections.abc import Iterable, Iterator

from descheduler.planning.plan import Command, Move, Refusal
from descheduler.plugins.reasons import Objection, Reason


class MoveQueue:
    def __init__(self, commands: Iterable[Command]) -> None:
        self._moves: dict[str, Move] = {}  # these are by pod UID
        self._commands: dict[str, Command] = {}
        for command in commands:
            for move in command.moves:
                self._moves[move.pod.uid], self._commands[move.pod.uid] = move, command
        self._begun: dict[int, Command] = {}  # the unfinished one of each step
        self.dropped: list[Refusal] = []

    def __bool__(self) -> bool:
        return bool(self._moves)

    @property
    def unfinished(self) -> list[Command]:
        return list(self._begun.values())

    def command(self, move: Move | Refusal) -> Command:
        return self._commands[move.pod.uid]

    def begun(self, move: Move) -> bool:
        return self._begun.get(move.step.index) is self.command(move)

    def left(self, command: Command) -> list[Move]:
        return [move for move in command.moves if move.pod.uid in self._moves]

    def is_blocked(self, move: Move) -> bool:
        """Whether a move that it waits for is still to be made. A command is not begun while any
        of its moves waits for another command, which could not go on meanwhile."""
        command = self.command(move)
        members = () if self.begun(move) else command.moves
        needed = (uid for member in members for uid in member.after if uid in self._moves)
        foreign = any(self._commands[uid] is not command for uid in needed)
        return foreign or any(uid in self._moves for uid in move.after)

    def candidates(self) -> Iterator[Move]:
        """A command that was begun comes first, and its step begins no other until it is done."""
        urgent = [move for command in self._begun.values() for move in self.left(command)]
        busy = set(self._begun)
        others = (move for move in tuple(self._moves.values()) if move.step.index not in busy)
        return (move for moves in (urgent, others) for move in moves if move.pod.uid in self._moves)

    def done(self, move: Move) -> None:
        del self._moves[move.pod.uid]
        if self.left(command := self.command(move)):
            self._begun[move.step.index] = command
        else:
            self._begun.pop(move.step.index, None)

    def drop(self, move: Move, objection: Objection) -> None:
        """What is left of its command goes with it, and so does whatever needed their room."""
        detail = f"it goes only with {move.pod}, and {objection.detail}"
        incomplete = Objection(Reason.GROUP_INCOMPLETE, detail)
        if self.begun(move):
            del self._begun[move.step.index]
        members = self.left(self.command(move))
        for member in members:
            del self._moves[member.pod.uid]
            why = objection if member.pod.uid == move.pod.uid else incomplete
            self.dropped.append(Refusal(member.pod, member.step, member.why, why))
        staying = {member.pod.uid for member in members}
        for other in [each for each in self._moves.values() if not staying.isdisjoint(each.after)]:
            if other.pod.uid in self._moves:
                self.drop(other, incomplete)
