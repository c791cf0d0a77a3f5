"""One call of the executor: its gate, and how its news reaches the state and the metrics."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING

from descheduler.controller.engine import SpanEvent, untraced
from descheduler.controller.state import Ending, PolicyState, Trigger
from descheduler.controller.summary import clip, moment, summarize
from descheduler.execution.report import Eviction, Observer, Outcome, Report, Result
from descheduler.execution.request import Run
from descheduler.planning.plan import Move
from descheduler.plugins.reasons import Reason
from descheduler.policy import status, timing
from descheduler.policy.compile import Policy

if TYPE_CHECKING:
    from descheduler.controller.timer import Timer

_WINDOW_CLOSED = "its window closed"
_BUDGETS = (Reason.WORKLOAD_DISRUPTED, Reason.BUDGET)


def opening_of(state: PolicyState, policy: Policy, trigger: Trigger, now: float) -> status.Run:
    """The record that a run adds to: a new one, or that of the run that it goes on with."""
    resumed = state.last_run if trigger == Trigger.RESUME else None
    if resumed and not resumed.dry_run:
        return resumed.model_copy(
            update={"result": Ending.RUNNING, "completion_time": None, "message": None}
        )
    return status.Run(
        start_time=moment(now),
        generation=state.revision.generation,
        trigger=resumed.trigger if resumed else trigger,
        result=Ending.RUNNING,
        dry_run=policy.spec.dry_run,
    )


class Attempt(Observer):
    """Outcomes can still arrive after it has ended."""

    def __init__(self, timer: "Timer", policy: Policy, opening: status.Run) -> None:
        state = timer.state
        self.run = Run(
            state.name,
            policy,
            uid=state.uid,
            dry_run=policy.spec.dry_run,
            history=state.history,
            gate=self._gate,
            observer=self,
            peers=timer.peers,
        )
        self.stale = True
        self.retired = ""
        self.span: SpanEvent = untraced
        self._timer, self._record = timer, opening
        self._inherited = {e.namespace for e in opening.evictions if e.outcome == Outcome.IN_FLIGHT}

    def summarize(self) -> status.Run:
        self.stale = False
        return summarize(self._record, self.run.report)

    def held_by_inherited(self) -> bool:
        """Whether budgets may be waiting for replacements that only a former leader followed."""
        report = self.run.report
        held = (r.pod.namespace for r in report.refusals if r.objection.reason in _BUDGETS)
        return not (report.stopped or report.error or self._inherited.isdisjoint(held))

    def again(self) -> None:
        self._record, self.run = self.summarize(), replace(self.run, report=Report())
        self.changed()

    def end(self, cancelled: bool) -> None:
        ending, message = self._ending(cancelled)
        self._record = self._record.model_copy(
            update={
                "result": ending,
                "message": clip(message, 1024) or None,
                "completion_time": moment(time.time()),
            }
        )
        self.changed()

    def _ending(self, cancelled: bool) -> tuple[Ending, str]:
        report, state, now = self.run.report, self._timer.state, time.time()
        if self.retired:
            return Ending.STOPPED, self.retired
        if cancelled:
            return Ending.INTERRUPTED, "the operator stopped"
        if report.error:
            return Ending.FAILED, report.error
        if not report.stopped:
            return Ending.COMPLETED, ""
        intended = state.history.paused(now) or report.stopped == _WINDOW_CLOSED
        return Ending.STOPPED if intended else Ending.INTERRUPTED, report.stopped

    def _gate(self) -> str:
        if self.retired:
            return self.retired
        if not timing.window_open(self.run.policy.spec, time.time()):
            return _WINDOW_CLOSED
        if not self._timer.engine.leading():
            return "the Lease is not held"
        return self._timer.store.doubt()

    def requested(self, move: Move, result: Result) -> None:
        if result != Result.ERROR and not self.run.dry_run:
            self._timer.state.total_evicted += 1
        if metrics := self._timer.engine.metrics:
            # Beside live policies, a dry one must not count as evicting.
            pretend = self.run.dry_run and self.run.uid
            metrics.requested(move.pod, move.step, "dry-run" if pretend else result)
        details = {"pod": str(move.pod), "strategy": move.step.strategy, "result": result.value}
        self.span("eviction", details)
        self.changed()

    def settled(self, eviction: Eviction) -> None:
        if metrics := self._timer.engine.metrics:
            metrics.settled(self.run.name, eviction)
        self.changed()

    def changed(self) -> None:
        self.stale = True
        self._timer.store.touch()
