"""A policy's state as a fold over events, and the status that shows it. No I/O, and no clock."""

from dataclasses import dataclass, field, replace
from heapq import nlargest

from descheduler.controller.run_record import RunEnded, RunRecord
from descheduler.controller.schedule import Schedule, Trigger
from descheduler.controller.sizes import clip, notices
from descheduler.execution import events
from descheduler.execution.events import BrakeState, Pause, PolicyId, RunEvent, RunId
from descheduler.policy import status
from descheduler.policy.compile import Policy
from descheduler.policy.status import PolicyStatus, RunResult, moment

BACKOFFS = 200


@dataclass(frozen=True)
class Revision:
    """One generation of a policy's spec, validated. It has either a policy or a problem."""

    generation: int
    policy: Policy | None = None
    problem: str = ""

    @property
    def active(self) -> Policy | None:
        return self.policy if self.policy and not self.policy.spec.suspend else None


@dataclass(eq=False)
class PolicyState:
    id: PolicyId
    revision: Revision = Revision(-1)
    schedule: Schedule = field(default_factory=Schedule)
    brake: BrakeState = field(default_factory=BrakeState)
    total_evicted: int = 0
    last: RunRecord | None = None  # the run under way, or else the latest one
    last_success: float = 0
    waiting: status.PendingApproval | None = None
    _earlier: dict[RunId, RunRecord] = field(default_factory=dict)  # with evictions in flight
    _rendered: tuple[RunRecord, int, status.Run] | None = None

    @property
    def records(self) -> list[RunRecord]:
        return [*self._earlier.values(), *filter(None, [self.last])]

    @property
    def last_run(self) -> status.Run | None:
        """Rendering costs too much to do after every event, or for every reader."""
        if self.last is None:
            return None
        if self._rendered is None or self._rendered[:2] != (self.last, self.last.version):
            self._rendered = (self.last, self.last.version, self.last.render())
        return self._rendered[2]

    def pause(self, now: float) -> Pause | None:
        pause = self.brake.pause
        return pause if pause and now < pause.until else None

    def next_time(self, now: float, *ignoring: Trigger) -> float | None:
        pause = self.pause(now)
        return self.schedule.next_time(now, pause.until if pause else 0, ignoring)

    def lift_brake(self) -> None:
        self.brake = replace(self.brake, streak=0, pause=None, missing="")

    def open(self, record: RunRecord) -> None:
        """Makes it the last run."""
        self._earlier = {each.id: each for each in self.records if each.in_flight}
        self.last = record

    def inherit(self, record: RunRecord) -> None:
        self._earlier[record.id] = record

    def apply(self, event: RunEvent) -> RunRecord:
        """Returns the record of the event's run. One that nobody stored gets a nameless one."""
        record = next((each for each in self.records if each.id == event.run), None)
        if record is None:
            head = status.Run(start_time=moment(event.run.started), result=RunResult.INTERRUPTED)
            record = RunRecord(event.run, head)
        record.apply(event)
        match event:
            case events.Evicted():
                self.total_evicted += 1
            case events.Retracted():
                self.total_evicted = max(self.total_evicted - 1, 0)
            case RunEnded(result=RunResult.COMPLETED):
                self.last_success = event.time
        return record


def render(
    state: PolicyState, conditions: list[status.Condition], remarks: list[str], now: float
) -> PolicyStatus:
    """`remarks` are about the installation, and come before the policy's own."""
    policy, generation = state.revision.policy, state.revision.generation
    # The next leader takes this time for a new run's, so what it will find again is left out.
    due = state.next_time(now, Trigger.RESUME, Trigger.NODE_CHANGE, Trigger.APPROVAL)
    pause = state.pause(now)
    backoffs = nlargest(BACKOFFS, state.brake.backoffs.items(), key=lambda item: item[1].until)
    return PolicyStatus(
        observed_generation=generation,
        conditions=conditions,
        cadence=clip(policy.spec.cadence) if policy else None,
        total_evicted=state.total_evicted,
        next_run_time=None if due is None else moment(due),
        last_run=state.last_run,
        awaiting_approval=state.waiting,
        last_handled_run_request=state.schedule.handled_request,
        notices=notices([*remarks, *(policy.notices if policy else ())]),
        backoffs=[
            status.Backoff(
                **workload._asdict(),
                failures=backoff.failures,
                until=moment(backoff.until),
                outcome=backoff.outcome.value,
            )
            for workload, backoff in backoffs
        ],
        consecutive_bad_outcomes=state.brake.streak or None,
        pause=status.Pause(
            until=moment(pause.until),
            outcome=pause.outcome.value,
            message=clip(pause.message, 1024),
        )
        if pause
        else None,
    )
