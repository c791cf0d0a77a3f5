"""The innermost method: one request to the Eviction API."""

from descheduler.execution.events import Result
from descheduler.execution.methods.base import EvictionAttempt, EvictionMethod, Proceed
from descheduler.execution.tracker import Tracker
from descheduler.kube import eviction as eviction_api
from descheduler.kube.client import Api
from descheduler.kube.eviction import Answer, Reply
from descheduler.planning.plan import Move


class Evict(EvictionMethod):
    def __init__(self, api: Api, tracker: Tracker) -> None:
        self._api, self._tracker = api, tracker

    async def execute(self, attempt: EvictionAttempt, proceed: Proceed) -> Answer:
        with self._tracker.asking(attempt.tracked):
            answer = await request(self._api, attempt.move, attempt.grace_seconds)
        if answer.spent:
            self._tracker.evicted(attempt.tracked, *result_of(answer))
        return answer


async def request(api: Api, move: Move, grace_seconds: int | None) -> Answer:
    reason = f"triggered by {move.step.profile}/{move.step.strategy}: {move.why}"
    return await eviction_api.evict(api, move.pod, reason, grace_seconds, eviction_api.TIMEOUT)


def result_of(answer: Answer) -> tuple[Result, str]:
    """For an answer that is spent: its word in the metrics, and a remark for the log."""
    if answer.result == Reply.UNKNOWN:
        return Result.SUCCESS, f"; counted, though not confirmed: {answer.message}"
    migrates = answer.result == Reply.BACKGROUND
    return Result.BACKGROUND if migrates else Result.SUCCESS, ""
