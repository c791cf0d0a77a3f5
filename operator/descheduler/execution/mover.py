"""Makes a plan's moves one after another, each re-checked and as soon as every budget allows."""

import asyncio
import time

from descheduler.cluster.snapshot import Snapshot
from descheduler.execution import detaching
from descheduler.execution.agenda import Agenda
from descheduler.execution.course import Course
from descheduler.execution.dispatcher import SPENT
from descheduler.execution.flights import Flight
from descheduler.execution.trail import Manner
from descheduler.planning import planner
from descheduler.planning.budgets import Budgets
from descheduler.planning.plan import Move
from descheduler.plugins.reasons import Objection, Reason

BINDING_SECONDS = 5  # the longest that other moves wait to see where a replacement lands
RECHECKS = 5
_REPLACED_AT_ONCE = ("ReplicaSet", "ReplicationController")


class Mover:
    def __init__(self, course: Course) -> None:
        self._course, self._run, self._dispatcher = course, course.run, course.dispatcher
        self._flights = course.dispatcher.flights
        self._rechecks: dict[str, int] = {}  # by pod UID

    async def work(self, agenda: Agenda, replan_at: float) -> bool:
        """Says whether it broke off because a replacement did not land as planned."""
        made: list[tuple[Move, Flight]] = []
        try:
            while agenda:
                await self._course.ready()
                began, mark = time.monotonic(), self._dispatcher.changes.mark()
                if self._run.history.paused(time.time()):
                    return False
                strayed = any(
                    f.eviction.landed not in ("", m.landing) for m, f in made if m.landing
                )
                if strayed and time.monotonic() >= replan_at and not agenda.mid_group:
                    return True
                if move := await self._next(agenda):
                    if flight := await self._attempt(agenda, move):
                        made.append((move, flight))
                elif agenda:
                    # Changes come in bursts, and looking is not free on a large cluster.
                    await asyncio.sleep(0.02 + 2 * (time.monotonic() - began))
                    await self._dispatcher.changes.wait(since=mark)
            return False
        finally:
            self._flights.queuing.discard(self._run.name)
            self._dispatcher.tidier.steered.pop(self._run, None)

    def _has_place(self) -> bool:
        place = self._flights.has_place(self._run.name, len(self._run.peers()))
        (self._flights.queuing.discard if place else self._flights.queuing.add)(self._run.name)
        return place

    async def _next(self, agenda: Agenda) -> Move | None:
        """The first move that need not wait. Those for which waiting is in vain are dropped."""
        # A replacement that finds no node shows the model wrong, and more would only join it.
        stuck = any(f.trail.unschedulable and f.move.landing for f in self._course.flights)
        if not self._has_place() or stuck:
            return None
        snapshot, moves = await self._course.look(), agenda.candidates()
        flying = self._flights.moves
        budgets, halted, held = await self._budgets(snapshot, moves[0]), self._course.halted, set()
        for move in moves:
            alike = move.pod.shape, move.pod.state
            if move not in agenda or alike in held or self._waits(agenda, move):
                continue
            if move.step.index in halted:
                agenda.drop(move, Objection(Reason.BACKED_OFF, halted[move.step.index]))
            elif (objection := budgets.objection(move.pod)) is None:
                return move
            elif self._flights.will_free(move.pod, snapshot, flying):
                if move.scarce:
                    return None
                held.add(alike)
            else:
                agenda.drop(move, objection)
        return None

    async def _budgets(self, snapshot: Snapshot, move: Move) -> Budgets:
        budgets = Budgets(snapshot, self._run.policy.settings, self._flights.moves)
        await asyncio.to_thread(budgets.objection, move.pod)  # the first answer indexes the cluster
        return budgets

    def _waits(self, agenda: Agenda, move: Move) -> bool:
        if move.pod.uid in agenda.deferred and self._unsettled(agenda, move):
            return True
        if move.presumed:  # it goes alone until a landing has borne the presumption out
            probing = [f for f in self._course.flights if f.move.step == move.step]
            if probing and not any(
                f.move.presumed and f.move.step == move.step and f.eviction.landed in f.move.winners
                for f in self._course.launched
            ):
                return True
        return self._taints_clash(move)

    def _unsettled(self, agenda: Agenda, move: Move) -> bool:
        """Whether moves that are not over may be why the re-check refused this one."""
        if self._course.lingering or (agenda.begun(move) and self._course.flights):
            return True
        return any(flight.move.workload == move.workload for flight in self._flights)

    def _taints_clash(self, move: Move) -> bool:
        """Whether it and a replacement still to be placed want opposite things of some node."""
        return any(
            node in b.winners
            for flight in self._flights
            if not flight.trail.placed
            for a, b in ((move, flight.move), (flight.move, move))
            for node in a.steer - b.steer
        )

    async def _attempt(self, agenda: Agenda, planned: Move) -> Flight | None:
        course = self._course
        await course.gauge.refresh()
        async with self._dispatcher.turn:
            move = await self._confirm(agenda, planned)
            if move is None or not await self._prepare(agenda, planned, move):
                return None
            answer, flight = await self._dispatcher.launch(self._run, course.gauge, move)
            if answer.result in SPENT:
                course.digest(move, answer)
                course.launched.append(flight)
                agenda.done(planned)
                await self._dispatcher.changes.until(lambda: self._shows(flight), BINDING_SECONDS)
                self._dispatcher.note_landing(flight)
                return flight
        snapshot, flying = await course.look(), self._flights.moves
        may_clear = self._flights.will_free(move.pod, snapshot, flying)
        await asyncio.sleep(course.digest(move, answer, may_clear))
        if refusal := course.failed.get(move.pod.uid):
            agenda.drop(planned, refusal.objection)
        return None

    async def _confirm(self, agenda: Agenda, planned: Move) -> Move | None:
        course, run = self._course, self._run
        snapshot = await course.look()
        verdict = await asyncio.to_thread(
            planner.confirm,
            [planned],
            snapshot,
            run.policy.settings,
            course.progress(),
            course.gauge.read(),
            run.peers(),
        )
        if isinstance(verdict, Objection):
            if self._unsettled(agenda, planned):
                agenda.deferred.add(planned.pod.uid)
            else:
                agenda.drop(planned, verdict)
            return None
        if verdict.replace_first and (objection := detaching.objection(verdict.pod, snapshot)):
            course.fail(verdict, objection)
            agenda.drop(planned, objection)
            return None
        return verdict

    async def _prepare(self, agenda: Agenda, planned: Move, move: Move) -> bool:
        """Sets the taints, then checks once more all that may have changed in the meantime."""
        course, tidier = self._course, self._dispatcher.tidier
        await course.ready()
        if clear := not self._taints_clash(move):
            tidier.steered[self._run] = move.steer
            await self._dispatcher.steering.set(move.steer | tidier.awaited())
        else:
            await self._dispatcher.changes.wait()
        budgets = await self._budgets(await course.look(), move)
        await course.ready()
        if self._run.history.paused(time.time()) or not (clear and self._has_place()):
            return False
        if course.unchanged(move.pod) and not budgets.objection(move.pod):
            return True
        self._rechecks[move.pod.uid] = count = self._rechecks.get(move.pod.uid, 0) + 1
        if count >= RECHECKS:
            objection = Objection(Reason.EVICTION_FAILED, "it kept changing while it was checked")
            agenda.drop(planned, budgets.objection(move.pod) or objection)
        return False

    def _shows(self, flight: Flight) -> bool:
        """Whether the cache holds all that the next re-check can soon know of this move."""
        trail, owners = flight.trail, flight.move.pod.shape.owners
        if trail.manner == Manner.MIGRATING or flight not in self._flights:
            return True
        if owners and owners[0].kind in _REPLACED_AT_ONCE:
            return trail.placed or trail.unschedulable
        return trail.leaving
