"""What a run does about an eviction that the API server did not accept."""

from collections import Counter

from descheduler.errors import UserError
from descheduler.execution.dispatcher import Dispatcher, objection_to
from descheduler.execution.state import RunState
from descheduler.kube.eviction import Answer, Reply
from descheduler.planning.plan import Move
from descheduler.plugins.reasons import Objection, Reason

ATTEMPTS = 3
RECHECKS = 5
LONGEST_WAIT = 15


class Retries:
    def __init__(self, state: RunState, dispatcher: Dispatcher) -> None:
        self._state, self._dispatcher = state, dispatcher
        self._refused, self._withdrawn = Counter[str](), Counter[str]()  # by pod UID

    def record_response(self, move: Move, answer: Answer, may_clear: bool = False) -> float:
        """Returns the seconds to wait before the next try, unless it marks the move as failed."""
        result, uid = answer.result, move.pod.uid
        if result == Reply.WITHDRAWN:
            self._withdrawn[uid] += 1
            if self._withdrawn[uid] >= RECHECKS:
                detail = "it kept changing while it was checked"
                self._state.fail(move, Objection(Reason.EVICTION_FAILED, detail))
            return 0
        self._refused[uid] += 1
        passing = result in (Reply.THROTTLED, Reply.UNSENT) or (
            result == Reply.BUDGET and (may_clear or answer.retry_after is not None)
        )
        if passing and self._refused[uid] < ATTEMPTS:
            return min(answer.retry_after or self._refused[uid], LONGEST_WAIT)
        self._state.fail(move, objection_to(answer))
        self._dispatcher.report_refusal(self._state.id, move, answer)
        if result in (Reply.FORBIDDEN, Reply.UNSENT):
            raise UserError(answer.message)  # every other eviction would fail too
        return 0
