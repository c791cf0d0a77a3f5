"""Sends evictions and follows them. Its tasks outlive a run that is cancelled."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from descheduler.errors import UserError
from descheduler.execution import detaching
from descheduler.execution.announcer import Announcer
from descheduler.execution.editing import Editor
from descheduler.execution.flights import Flight, Flights
from descheduler.execution.report import Eviction, Outcome, Result
from descheduler.execution.request import Run
from descheduler.execution.signal import Signal
from descheduler.execution.steering import Steering
from descheduler.execution.tidying import Tidier
from descheduler.execution.trail import Manner, Trail, Verdict, bounce
from descheduler.kube import eviction as eviction_api
from descheduler.kube.cache import Cache
from descheduler.kube.client import Api
from descheduler.kube.events import Events
from descheduler.kube.eviction import Answer
from descheduler.kube.eviction import Result as Said
from descheduler.planning.plan import Move
from descheduler.usage.meter import Gauge

log = logging.getLogger("descheduler.execution")

T = TypeVar("T")

SPENT = (Said.ACCEPTED, Said.BACKGROUND, Said.UNKNOWN)
HANDOVER_SECONDS = 30  # for a budget to count a replacement that came first


class Dispatcher:
    def __init__(self, api: Api, cache: Cache, events: Events, leading: Callable[[], bool]) -> None:
        self._api, self.cache, self.leading = api, cache, leading
        self._editor = Editor(api, leading)
        self.changes = Signal()
        self.turn = asyncio.Lock()  # held from re-checking a move until its replacement has a node
        self.flights = Flights(cache, self.changes)
        self.steering = Steering(self._editor, cache, self.changes)
        self.tidier = Tidier(self._editor, self.steering, self.flights, self.turn)
        self.announcer = Announcer(events, cache)
        self.sending: set[asyncio.Task[Any]] = set()
        self.following: set[asyncio.Task[Any]] = set()

    def closed(self, run: Run) -> str:
        """Why this run may not write now."""
        if run.report.finished:
            return "its run has ended"
        return run.gate() or ("" if self.leading() else "this process does not hold the Lease")

    async def clean_up(self, run: Run, move: Move) -> Answer:
        return await asyncio.shield(_spawn(self._clean_up(run, move), self.sending))

    async def launch(self, run: Run, gauge: Gauge, move: Move) -> tuple[Answer, Flight]:
        manner = Manner.DETACHED if move.replace_first else Manner.EVICTED
        eviction = Eviction(move, time.time(), made=not move.replace_first)
        flight = Flight(run, gauge, eviction, Trail(move, time.monotonic(), manner))
        self.flights.add(flight)  # now, since the replacement can be seen before the answer comes
        return await asyncio.shield(_spawn(self._launch(flight), self.sending)), flight

    async def _clean_up(self, run: Run, move: Move) -> Answer:
        answer = await self._evict(run, move)
        if answer.result in SPENT:
            run.report.evictions.append(Eviction(move, time.time(), Outcome.REMOVED))
            self._announce(run, move, answer)
            run.observer.settled(run.report.evictions[-1])
        return answer

    async def _launch(self, flight: Flight) -> Answer:
        run, move, answer = flight.run, flight.move, Answer(Said.UNSENT)
        try:
            answer = await (self._detach(move) if move.replace_first else self._evict(run, move))
        finally:
            if answer.result not in SPENT:
                self.flights.remove(flight)
        if answer.result in SPENT:
            flight.trail.sent = time.monotonic()
            if answer.result == Said.BACKGROUND:
                flight.trail.manner = Manner.MIGRATING
            run.report.evictions.append(flight.eviction)
            _spawn(self._follow(flight), self.following)
            flight.gauge.moved(move, move.landing, self.cache.node)
            if not move.replace_first:
                self._announce(run, move, answer)
        return answer

    async def _evict(self, run: Run, move: Move) -> Answer:
        reason = f"triggered by {move.step.profile}/{move.step.strategy}: {move.why}"
        grace = run.policy.settings.grace_seconds
        return await eviction_api.evict(self._api, move.pod, reason, grace, eviction_api.TIMEOUT)

    async def _detach(self, move: Move) -> Answer:
        self.tidier.abandoned.pop(move.pod.uid, None)
        try:
            done = await detaching.detach(self._editor, move.pod)
        except UserError as error:
            self.tidier.doubt(move.pod)
            return Answer(Said.REFUSED, f"it could not be detached from its ReplicaSet: {error}")
        if done:
            log.info("Starting a replacement for %s before it is evicted", move.pod)
        return Answer(Said.ACCEPTED if done else Said.GONE)

    def _announce(self, run: Run, move: Move, answer: Answer) -> None:
        result = Result.BACKGROUND if answer.result == Said.BACKGROUND else Result.SUCCESS
        unsure = answer.result == Said.UNKNOWN
        remark = f"; counted, though not confirmed: {answer.message}" if unsure else ""
        self.announcer.evicted(run, move, result, remark)

    async def _follow(self, flight: Flight) -> None:
        detached = flight.trail.manner == Manner.DETACHED
        try:
            verdict = await self._await_verdict(flight)
            self._settle(flight, await self._hand_over(flight, verdict) if detached else verdict)
        finally:
            if detached:  # this does nothing to a pod that is gone or terminating
                self.tidier.abandoned[flight.move.pod.uid] = flight.move.pod
            self.flights.remove(flight)

    async def _await_verdict(self, flight: Flight) -> Verdict:
        while (verdict := self._judge(flight)) is None:
            await self.changes.wait()
        return verdict

    def _judge(self, flight: Flight) -> Verdict | None:
        trail, eviction = flight.trail, flight.eviction
        if trail.manner == Manner.DETACHED and (why := self.closed(flight.run)):
            return Verdict(Outcome.KEPT, f"the move was called off: {why}")
        if not self.cache.fresh:
            return None
        old = self.flights.old_pod(flight)
        verdict = trail.judge(time.monotonic(), old, lambda: self.flights.owed(flight))
        self.note_landing(flight)
        if trail.manner == Manner.DETACHED and eviction.outcome == Outcome.BOUNCED:
            return Verdict(Outcome.BOUNCED)
        return verdict

    def note_landing(self, flight: Flight) -> None:
        """A bounce counts from the moment of binding, so that no further pod follows it."""
        eviction, new = flight.eviction, flight.trail.replacement
        if eviction.landed or not (new and new.node):
            return
        eviction.landed = new.node
        flight.gauge.moved(flight.move, new.node, self.cache.node)
        node = self.cache.node(new.node)
        unforeseen = node is not None and node.created > eviction.time
        if not unforeseen and (detail := bounce(flight.move, new.node)):
            self._record(flight, Verdict(Outcome.BOUNCED, detail))
        flight.run.observer.changed()

    async def _hand_over(self, flight: Flight, verdict: Verdict) -> Verdict:
        """Evicts a detached pod if its replacement is Ready, and goes on being so."""
        if verdict.outcome == Outcome.REMOVED:
            return Verdict(Outcome.KEPT, "its workload was scaled down or deleted meanwhile")
        run, deadline = flight.run, time.monotonic() + HANDOVER_SECONDS
        while verdict.outcome == Outcome.IMPROVED:
            new = flight.trail.replacement
            why = self.closed(run) or self.cache.problem
            if why or not (new and new.state.ready):
                return Verdict(Outcome.KEPT, why or "its replacement did not stay Ready")
            answer = await self._evict(run, flight.move)
            if answer.result in SPENT:
                flight.eviction.made = True
                self._announce(run, flight.move, answer)
                flight.trail.manner, flight.trail.sent = Manner.EVICTED, time.monotonic()
                return await self._await_verdict(flight)
            if answer.result not in (Said.BUDGET, Said.THROTTLED) or time.monotonic() > deadline:
                self.announcer.refused(run, flight.move, answer.message)
                return Verdict(Outcome.KEPT, answer.message)
            await asyncio.sleep(answer.retry_after or 1)
        return verdict

    def _settle(self, flight: Flight, verdict: Verdict) -> None:
        eviction = flight.eviction
        if verdict.outcome == Outcome.KEPT:
            eviction.made = False
        if not eviction.made:
            flight.gauge.moved(flight.move, flight.move.pod.node, self.cache.node)
        if eviction.outcome != Outcome.BOUNCED:
            self._record(flight, verdict)
        flight.run.observer.settled(eviction)
        flight.run.observer.changed()

    def _record(self, flight: Flight, verdict: Verdict) -> None:
        run, eviction, now = flight.run, flight.eviction, time.time()
        eviction.outcome, eviction.detail = verdict
        before = run.history.pause
        run.history.record(eviction, now)
        if eviction.detail:
            self.announcer.went_wrong(run, eviction)
        if run.history.pause and run.history.pause is not before:
            self.announcer.paused(run, run.history.pause)


def _spawn(work: Coroutine[Any, Any, T], tasks: set[asyncio.Task[Any]]) -> asyncio.Task[T]:
    task = asyncio.create_task(work)
    tasks.add(task)
    task.add_done_callback(tasks.discard)
    return task
