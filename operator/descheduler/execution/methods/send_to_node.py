"""Directing as a method: the replacement is held at admission, and sent to the chosen node."""

from dataclasses import replace
from functools import partial

from descheduler.cluster.pods import Pod
from descheduler.execution.methods.base import EvictionAttempt, EvictionMethod, Proceed
from descheduler.execution.methods.direct import Director
from descheduler.execution.methods.direct_awaited import Direction
from descheduler.execution.tracker import Tracker
from descheduler.kube.eviction import Answer
from descheduler.planning.plan import Move
from descheduler.plugins.reasons import Objection


class SendToNode(EvictionMethod):
    def __init__(self, director: Director, tracker: Tracker) -> None:
        self._director, self._tracker = director, tracker
        self._directions: dict[EvictionAttempt, Direction] = {}

    def applies(self, move: Move) -> bool:
        return move.directed

    async def prepare(self, attempt: EvictionAttempt) -> Objection | None:
        move, choose = attempt.move, partial(self._choose, attempt)
        self._directions[attempt] = await self._director.prepare(move.pod, choose, move.landing)
        return None

    async def execute(self, attempt: EvictionAttempt, proceed: Proceed) -> Answer:
        answer = await proceed()
        if answer.spent:
            await attempt.until(lambda: attempt.tracked.replacement)
        return answer

    async def undo(self, attempt: EvictionAttempt) -> None:
        if direction := self._directions.pop(attempt, None):
            self._director.undo(direction)

    async def recover(self) -> None:
        await self._director.recover()

    async def _choose(self, attempt: EvictionAttempt, _replacement: Pod) -> str:
        node = await attempt.supervisor.destination(attempt)
        if node not in ("", attempt.tracked.record.predicted):
            move = replace(attempt.move, landing=node, acceptable={node})
            self._tracker.revise(attempt.tracked, move)
        return node
