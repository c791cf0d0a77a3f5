"""The moves and commands of a plan while it is being made."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from descheduler.cluster.pods import Demand
from descheduler.planning.plan import Command, Move, Reservation
from descheduler.scheduling.simulation import Simulation, amount


class DraftPlan:
    def __init__(self, sim: Simulation) -> None:
        self._sim = sim
        self.moves: list[Move] = []
        self.reservations: list[Reservation] = []
        # Each has its stretch of `moves` and of `reservations`, and is filled in at the end.
        self.commands: list[tuple[Command, range, range]] = []
        self._departures: dict[str, list[Move]] = defaultdict(list)

    def add(self, move: Move) -> None:
        self.moves.append(move)
        self._departures[move.pod.node].append(move)

    def pop(self) -> Move:
        return self._departures[self.moves.pop().pod.node].pop()

    def makers_of_room(self, node: int, demand: Demand) -> tuple[str, ...]:
        """The UIDs of the planned evictions without which a pod would not fit on this node."""
        sim = self._sim
        leaving = [move.pod for move in self._departures.get(sim.nodes.names[node], ())]
        for resource in ("pods", *demand.requests) if leaving else ():
            free = sim.nodes.allocatable(resource)[node] - sim.requested(resource)[node]
            freed = sum(amount(pod.shape.spec.demand, resource) for pod in leaving)
            if 0 < amount(demand, resource) > free - freed:
                return tuple(pod.uid for pod in leaving)
        return ()

    def finish(self, moves: list[Move]) -> tuple[Command, ...]:
        """`moves` are the draft's own, in their final form."""
        commands, spare = list[Command](), list[Reservation]()
        for command in self._in_order(moves):
            if command.moves:
                commands.append(command)
            else:
                spare += command.reservations
        for reservation in spare:
            for index, command in enumerate(commands):
                if any(move.pod.node == reservation.node for move in command.moves):
                    kept = (*command.reservations, reservation)
                    commands[index] = replace(command, reservations=kept)
                    break
        return tuple(commands)

    def _in_order(self, moves: list[Move]) -> Iterator[Command]:
        done = 0
        for command, stretch, reserved in self.commands:
            yield from (Command(move.goal, (move,)) for move in moves[done : stretch.start])
            yield replace(
                command,
                moves=tuple(replace(moves[index], group=stretch.start) for index in stretch),
                reservations=tuple(self.reservations[index] for index in reserved),
            )
            done = stretch.stop
        yield from (Command(move.goal, (move,)) for move in moves[done:])
