"""The state of a run under way: what it has spent, what has failed, and whether it may go on."""

import math
import time
from collections import Counter
from collections.abc import Callable
from itertools import takewhile

from descheduler.cluster.pods import Key, Pod
from descheduler.cluster.snapshot import Snapshot
from descheduler.errors import UserError
from descheduler.execution.dispatcher import SPENT, Dispatcher
from descheduler.execution.flights import Flight
from descheduler.execution.report import Outcome
from descheduler.execution.request import Run
from descheduler.kube.eviction import Answer
from descheduler.kube.eviction import Result as Said
from descheduler.planning.plan import Move, Progress, Refusal
from descheduler.plugins.reasons import Objection, Reason
from descheduler.usage.meter import Gauge

STALE_SECONDS = 60  # how long a run waits for the cache to be fresh again
ATTEMPTS = 3
LONGEST_WAIT = 15
LINGER_SECONDS = 45  # the default grace period and a margin


class Stopped(Exception):
    """The run ends early, through no fault."""


class Course:
    def __init__(self, dispatcher: Dispatcher, run: Run, gauge: Gauge, own_pod: Key | None) -> None:
        self.dispatcher, self.run, self.gauge, self._own_pod = dispatcher, run, gauge, own_pod
        self.first: Snapshot | None = None
        self.spent: dict[str, Move] = {}  # these are by pod UID
        self.failed: dict[str, Refusal] = {}
        self._attempts: Counter[str] = Counter()
        self.launched: list[Flight] = []

    @property
    def flights(self) -> list[Flight]:
        return self.dispatcher.flights.of(self.run)

    @property
    def lingering(self) -> bool:
        """Whether a pod that it evicted still holds its room, and should soon cease to."""
        since, flights = time.monotonic() - LINGER_SECONDS, self.dispatcher.flights
        recent = takewhile(lambda flight: flight.trail.sent > since, reversed(self.launched))
        states = (pod.state for pod in map(flights.old_pod, recent) if pod)
        return any(state.terminating and not state.finished for state in states)

    @property
    def halted(self) -> dict[int, str]:
        bounced = (f for f in self.launched if f.eviction.outcome == Outcome.BOUNCED)
        return {
            flight.move.step.index: f"stopped after {flight.move.pod}: {flight.eviction.detail}"
            for flight in bounced
            if flight.move.presumed
        }

    def progress(self) -> Progress:
        flights = self.dispatcher.flights
        return Progress(
            first=self.first,
            evicted=tuple(self.spent.values()),
            in_flight=flights.moves,
            unplaced=tuple(flight.move for flight in flights if not flight.trail.replacement),
            backoffs={workload: b.until for workload, b in self.run.history.backoffs.items()},
            failed={uid: refusal.objection for uid, refusal in self.failed.items()},
            halted=self.halted,
            own_pod=self._own_pod,
        )

    def untried(self, move: Move) -> bool:
        return move.pod.uid not in self.spent and move.pod.uid not in self.failed

    def unchanged(self, pod: Pod) -> bool:
        return self.dispatcher.cache.pod(pod.key) is pod

    async def ready(self) -> None:
        """Returns, without having yielded since it checked, once the run may write."""
        cache, deadline = self.dispatcher.cache, time.monotonic() + STALE_SECONDS
        while True:
            if not self.run.dry_run and (why := self.dispatcher.closed(self.run)):
                raise Stopped(why)
            if cache.fresh:
                return
            if time.monotonic() > deadline:
                raise UserError(f"the cluster's state is out of date: {cache.problem}")
            await self.dispatcher.changes.wait()

    async def look(self) -> Snapshot:
        await self.ready()
        return self.dispatcher.flights.snapshot()

    async def until(self, done: Callable[[], object], seconds: float = math.inf) -> None:
        deadline = time.monotonic() + seconds
        while not done() and time.monotonic() < deadline:
            await self.ready()
            await self.dispatcher.changes.until(done, min(0.5, deadline - time.monotonic()))

    def digest(self, move: Move, answer: Answer, may_clear: bool = False) -> float:
        """Books an answer. Returns the seconds to wait if the pod is worth another try."""
        said, uid = answer.result, move.pod.uid
        if said in SPENT:
            self.spent[uid] = move
            return 0
        self._attempts[uid] += 1
        passing = said in (Said.THROTTLED, Said.UNSENT) or (
            said == Said.BUDGET and (may_clear or answer.retry_after is not None)
        )
        if passing and self._attempts[uid] < ATTEMPTS:
            return min(answer.retry_after or self._attempts[uid], LONGEST_WAIT)
        budget = said in (Said.BUDGET, Said.SEVERAL_BUDGETS)
        detail = "it was already gone" if said == Said.GONE else answer.message
        self.fail(move, Objection(Reason.BUDGET if budget else Reason.EVICTION_FAILED, detail))
        if said != Said.GONE:
            self.dispatcher.announcer.refused(self.run, move, answer.message)
        if said in (Said.FORBIDDEN, Said.UNSENT):
            raise UserError(answer.message)
        return 0

    def fail(self, move: Move, objection: Objection) -> None:
        self.failed[move.pod.uid] = Refusal(move.pod, move.step, move.why, objection)
