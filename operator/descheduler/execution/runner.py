"""One run: plan, make the moves, and plan again until that brings nothing."""

import asyncio
import time
from collections import Counter

from descheduler.execution.agenda import Agenda
from descheduler.execution.course import Course
from descheduler.execution.mover import Mover
from descheduler.execution.report import Eviction, Outcome, Report, Result
from descheduler.planning import planner
from descheduler.planning.plan import Intent, Move, Plan, Refusal
from descheduler.plugins.reasons import Reason
from descheduler.text import plural
from descheduler.usage.meter import notices

CLEANUPS_AT_ONCE = 8
SECOND_TRIES = 3  # plans in a row whose moves may all fall through, each trying other pods
SETTLE_SECONDS = 15  # how long the next plan waits for replacements that are still starting


class Runner:
    def __init__(self, course: Course) -> None:
        self._course, self._run, self._report = course, course.run, course.run.report
        self._dispatcher = course.dispatcher
        self._mover = Mover(course)
        self._plan = Plan(0)
        self._agenda = Agenda(())
        self._cost = 0.0  # of the last plan, in seconds

    async def rehearse(self) -> None:
        await self._make_plan()
        for move in self._plan.moves:
            self._report.evictions.append(Eviction(move, self._plan.time, Outcome.PLANNED))
            self._dispatcher.announcer.evicted(self._run, move, Result.SUCCESS)
            if len(self._report.evictions) % 100 == 0:
                await asyncio.sleep(0)

    async def carry_out(self) -> None:
        course, fruitless = self._course, 0
        while True:
            before, failed, flying = len(course.spent), len(course.failed), bool(course.flights)
            lingering = course.lingering
            await self._make_plan()
            diverged = await self._work()
            if self._run.history.paused(time.time()):
                return await course.until(lambda: not course.flights)
            if len(course.spent) > before:
                fruitless = 0
                if not diverged:
                    await course.until(lambda: not course.flights, SETTLE_SECONDS)
            elif flying or (lingering and (self._plan.moves or self._plan.refusals)):
                await course.until(lambda: not (course.flights or course.lingering))
            elif await self._budgets_lag():
                await asyncio.sleep(max(0.5, self._cost))
            elif len(course.failed) == failed or (fruitless := fruitless + 1) > SECOND_TRIES:
                return None

    async def _make_plan(self) -> None:
        course, report = self._course, self._report
        await course.ready()  # a source cannot name nodes before the cache has them
        await course.gauge.refresh()
        snapshot, usage = await course.look(), course.gauge.read()
        course.first = course.first or snapshot
        arguments = snapshot, self._run.policy.settings, course.progress(), usage, self._run.peers()
        began = time.monotonic()
        self._plan = plan = await asyncio.to_thread(planner.plan, *arguments)
        self._cost = time.monotonic() - began
        self._agenda = Agenda(())
        report.plans += 1
        report.steps, report.refusals, report.summary = plan.steps, plan.refusals, plan.summary
        # A strategy speaks for its own measurements; the rest are for a scheduler's scoring.
        own = {s.usage_query for p in self._run.policy.settings.profiles for s in p.strategies}
        report.notices = notices({query: usage[query] for query in usage if query not in own})
        for step in plan.steps:
            report.durations[step.step] = report.durations.get(step.step, 0) + step.seconds
        self._run.observer.changed()

    async def _work(self) -> bool:
        """Says whether it broke off because the cluster no longer follows the plan."""
        course = self._course
        moves = [m for m in self._plan.moves if course.untried(m)]
        await self._clean_up([move for move in moves if move.intent == Intent.CLEANUP])
        self._agenda = Agenda(move for move in moves if move.intent != Intent.CLEANUP)
        # Each move is re-checked anyway, so planning anew may take only a fifth of the time.
        replan_at = time.monotonic() + 4 * self._cost
        return await self._mover.work(self._agenda, replan_at)

    async def _clean_up(self, moves: list[Move]) -> None:
        course, queue = self._course, iter(moves)

        async def work() -> None:
            for move in queue:
                await self._remove(move)

        workers = [asyncio.create_task(work()) for _ in moves[:CLEANUPS_AT_ONCE]]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
        # The next plan must see them gone.
        last = [move for move in moves[-CLEANUPS_AT_ONCE:] if move.pod.uid in course.spent]
        deadline = time.monotonic() + 5
        while any(course.unchanged(move.pod) for move in last) and time.monotonic() < deadline:
            await asyncio.sleep(0.02)

    async def _remove(self, move: Move) -> None:
        course = self._course
        while course.untried(move):
            await course.ready()
            if not course.unchanged(move.pod):
                break
            answer = await self._dispatcher.clean_up(self._run, move)
            await asyncio.sleep(course.digest(move, answer))

    async def _budgets_lag(self) -> bool:
        """Whether the plan refused pods for disruption that is over, or about to be."""
        held = {
            r.pod.shape: r.pod for r in self._plan.refusals if r.objection.reason == Reason.BUDGET
        }
        if not held or not self._course.spent:
            return False
        snapshot = await self._course.look()
        return any(self._dispatcher.flights.just_freed(pod, snapshot) for pod in held.values())

    def conclude(self) -> None:
        course, report = self._course, self._report
        news = {refusal.pod.uid: refusal for refusal in self._agenda.dropped} | course.failed
        refusals: list[Refusal] = [r for r in self._plan.refusals if r.pod.uid not in news]
        refusals += news.values()
        report.refusals = [refusal for refusal in refusals if refusal.pod.uid not in course.spent]
        if not self._run.dry_run:
            report.summary = _summary(report, self._plan, list(news.values()))
            self._dispatcher.announcer.limited(self._run, report.refusals)


def _summary(report: Report, plan: Plan, fallen: list[Refusal]) -> str:
    sentences = []
    if report.evictions or plan.moves:
        bad = Counter(e.outcome.value for e in report.evictions if e.outcome.bad)
        outcomes = ", ".join(f"{count} {outcome}" for outcome, count in bad.items())
        sentences.append(
            f"{plural(report.evicted, 'pod')} evicted" + (f" ({outcomes})" if bad else "")
        )
    if plan.moves and fallen:
        sentences.append(f"{fallen[0].pod} stays: {fallen[0].objection.detail}")
    elif not plan.moves:
        sentences.append(plan.summary)
    return "; now ".join(filter(None, sentences))
