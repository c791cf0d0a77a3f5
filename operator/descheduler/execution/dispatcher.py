"""Takes each eviction through its methods, in a task that outlives a run that is cancelled."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Hashable, Sequence
from functools import partial

from msgspec import structs

from descheduler.errors import UserError
from descheduler.execution.brakes import Brakes
from descheduler.execution.events import (
    Begun,
    Evicted,
    Eviction,
    Listener,
    Outcome,
    Refused,
    RunId,
    Settled,
)
from descheduler.execution.methods import evict
from descheduler.execution.methods.base import EvictionAttempt, EvictionMethod
from descheduler.execution.signal import Signal
from descheduler.execution.tasks import Chores, Tasks
from descheduler.execution.tracked import Manner
from descheduler.execution.tracker import Tracker
from descheduler.kube.client import Api
from descheduler.kube.eviction import Answer, Reply
from descheduler.planning.plan import Move, Refusal
from descheduler.plugins.reasons import Objection, Reason

log = logging.getLogger("descheduler.execution")

# How a launch ended: None once the pod is on its way, and otherwise why it is not.
Setback = Answer | Objection | None


class Dispatcher:
    def __init__(
        self,
        api: Api,
        methods: Sequence[EvictionMethod],
        tracker: Tracker,
        brakes: Brakes,
        chores: Chores,
        emit: Listener,
    ) -> None:
        """`methods` are outermost first."""
        self._api, self._methods, self._tracker = api, methods, tracker
        self._brakes, self._chores, self._emit = brakes, chores, emit
        self._tasks, self._cleanups = Tasks(), Tasks()
        self.queuing: set[Hashable] = set()  # policies that want a place and have none

    def queue(self, run: RunId, waiting: bool) -> None:
        (self.queuing.add if waiting else self.queuing.discard)(run.policy)

    def release(self, run: RunId) -> None:
        self.queue(run, False)
        for method in self._methods:
            self._chores.add(partial(method.release, run))

    async def close(self, patience: float) -> None:
        """Evictions that are on the wire get time to be answered, so that they are counted."""
        await asyncio.gather(self._cleanups.close(patience), self._close_launches(patience))

    async def _close_launches(self, patience: float) -> None:
        def answered() -> bool:
            return all(each.manner in (Manner.EVICTED, Manner.MIGRATING) for each in self._tracker)

        await Signal().until(answered, patience, heartbeat=0.02)
        await self._tasks.close()

    async def launch(
        self,
        attempt: EvictionAttempt,
        confirm: Callable[[], Awaitable[bool]],
        refund: Callable[[], None],
    ) -> Setback:
        """`confirm` has the last word. `refund` is called if nothing was done to the pod."""
        self._tracker.add(attempt.tracked)
        setbacks: list[Answer | Objection] = []
        self._tasks.spawn(self._carry_out(attempt, confirm, refund, setbacks.append))
        tracked = attempt.tracked
        await tracked.changes.until(lambda: tracked.manner != Manner.UNSENT or setbacks)
        return setbacks[0] if tracked.manner == Manner.UNSENT else None

    async def _carry_out(
        self,
        attempt: EvictionAttempt,
        confirm: Callable[[], Awaitable[bool]],
        refund: Callable[[], None],
        report: Callable[[Answer | Objection], None],
    ) -> None:
        tracked, prepared = attempt.tracked, list[EvictionMethod]()
        ending: Answer | Objection = Answer(Reply.WITHDRAWN, "the process is stopping")
        try:
            ending = await self._prepare(attempt, prepared) or await self._execute(
                attempt, prepared, confirm
            )
        except UserError as error:
            ending = Objection(Reason.EVICTION_FAILED, str(error))
        except Exception as error:
            log.exception("The eviction of %s failed", attempt.move.pod)
            ending = Objection(Reason.EVICTION_FAILED, f"of an internal error: {error!r}")
        finally:
            why = ending.detail if isinstance(ending, Objection) else ending.message
            if tracked.manner == Manner.DETACHED and isinstance(ending, Answer):
                self.report_refusal(tracked.run, attempt.move, ending)
            if tracked.manner == Manner.UNSENT:
                refund()
            self._tracker.give_up(tracked, why or "it was deleted by somebody else")
            self._brakes.touch(tracked.run.policy)
            report(ending)
            for method in reversed(prepared):
                self._chores.add(partial(method.undo, attempt))

    async def _prepare(
        self, attempt: EvictionAttempt, prepared: list[EvictionMethod]
    ) -> Objection | None:
        for method in self._methods:
            if method.applies(attempt.move):
                prepared.append(method)
                if objection := await method.prepare(attempt):
                    return objection
        return None

    async def _execute(
        self,
        attempt: EvictionAttempt,
        methods: Sequence[EvictionMethod],
        confirm: Callable[[], Awaitable[bool]],
    ) -> Answer:
        async def run(depth: int) -> Answer:
            return await methods[depth].execute(attempt, partial(run, depth + 1))

        # Written ahead, so that a process that is killed next still leaves word of the eviction.
        # A run from a file is never resumed, so after its first replacement a moment later will do.
        policy = attempt.tracked.run.policy
        if policy.uid or attempt.tracked.window == 1:
            await self._brakes.save(policy)
        return await run(0) if await confirm() else Answer(Reply.WITHDRAWN)

    async def clean_up(
        self, run: RunId, move: Move, record: Eviction, grace_seconds: int | None
    ) -> Answer:
        """A finished or unscheduled pod needs no method, and nothing follows it."""
        answered = asyncio.get_running_loop().create_future()

        async def send() -> None:
            answer = Answer(Reply.WITHDRAWN)
            try:
                answer = await evict.request(self._api, move, grace_seconds)
                if answer.spent:
                    made = structs.replace(record, made=True)
                    self._emit(Begun(run, record))
                    self._emit(Evicted(run, made, *evict.result_of(answer)))
                    self._emit(Settled(run, structs.replace(made, outcome=Outcome.REMOVED)))
            finally:
                answered.set_result(answer)

        self._cleanups.spawn(send())
        answer: Answer = await asyncio.shield(answered)
        return answer

    def report_refusal(self, run: RunId, move: Move, answer: Answer) -> None:
        if answer.result not in (Reply.GONE, Reply.WITHDRAWN):
            self._emit(Refused(run, Refusal(move.pod, move.step, move.why, objection_to(answer))))


def objection_to(answer: Answer) -> Objection:
    budget = answer.result in (Reply.BUDGET, Reply.SEVERAL_BUDGETS)
    detail = "it was already gone" if answer.result == Reply.GONE else answer.message
    return Objection(Reason.BUDGET if budget else Reason.EVICTION_FAILED, detail)
