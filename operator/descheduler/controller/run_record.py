"""All that is known of one run, folded from its events. No I/O, and no clock."""

import secrets
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from heapq import nsmallest

from descheduler.controller import entries
from descheduler.controller.schedule import Trigger
from descheduler.controller.sizes import clip, notices
from descheduler.execution import events
from descheduler.execution.events import Outcome, RunEvent, RunId
from descheduler.planning.plan import Move, Refusal, StepReport
from descheduler.policy import status
from descheduler.policy.status import BAD_OUTCOMES, DROPPED, PLANNED, UNKNOWN, RunResult
from descheduler.text import plural

SAMPLE = 50
STRATEGIES = 100


@dataclass(frozen=True)
class RunBegan(RunEvent):
    """A run starts, or goes on after it was cut short."""


@dataclass(frozen=True)
class RunEnded(RunEvent):
    """Outcomes can still arrive afterwards."""

    result: RunResult
    message: str
    time: float
    seconds: float = 0


@dataclass(frozen=True)
class RunAbandoned(RunEvent):
    """A run that was cut short will not go on."""


@dataclass(frozen=True)
class PlanHeld(RunEvent):
    """These moves of the run's last plan wait for approval, and are not the run's to make."""

    moves: Sequence[Move]
    summary: str


@dataclass(frozen=True)
class RunInherited(RunEvent):
    """Another process began the run, and this one has its record now."""


def new_name(policy: str, now: float) -> str:
    """For a DeschedulerRun. It is never used twice, so consent to one cannot reach another."""
    return f"{policy[:40].rstrip('.-')}-{status.moment(now):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


class RunRecord:
    def __init__(self, id: RunId, head: status.Run, name: str = "") -> None:
        """`head` is a run that is just beginning, or one as it was stored."""
        self.id, self.head = id, head
        self.name = name or head.name or ""  # of its DeschedulerRun, should it need one
        self.version = 0  # grows with each change
        self.evicted = head.evicted
        self.outcomes = Counter(head.outcomes)
        self.evictions: dict[str, status.Eviction] = {}  # begun, or those of a dry run
        self.unmade: dict[str, status.Eviction] = {}  # planned and not begun
        self.steps: Sequence[StepReport] = ()
        self.refusals: Sequence[Refusal] | None = None
        self.notices: Sequence[str] = head.notices
        self.summary = ""
        self._by_strategy = Counter({(s.profile, s.strategy): s.evicted for s in head.strategies})
        self._directed, self._landed = head.directed or 0, head.directed_landed or 0
        self._emptied, self._saving = head.nodes_emptied or 0, head.hourly_saving or 0.0
        self.add(head.evictions)

    @property
    def in_flight(self) -> int:
        return self.outcomes[Outcome.IN_FLIGHT]

    @property
    def unfinished(self) -> bool:
        return self.head.result not in (RunResult.COMPLETED, RunResult.STOPPED)

    def add(self, stored: Iterable[status.Eviction]) -> None:
        """Takes stored entries, which are already counted. Of two, one with an outcome is newer."""
        for entry in stored:
            key = entries.key(entry)
            made = self.head.dry_run or entry.outcome not in (PLANNED, DROPPED)
            known = self.evictions.get(key)
            if known is None or (made and known.outcome == Outcome.IN_FLIGHT):
                if entry.uid:
                    self.evictions.pop(f"{entry.namespace}/{entry.pod}", None)
                self.unmade.pop(key, None)
                (self.evictions if made else self.unmade)[key] = entry

    def apply(self, event: RunEvent) -> None:
        self.version += 1
        match event:
            case events.Planned(plan=plan):
                self.steps, self.refusals, self.notices = plan.steps, plan.refusals, event.notices
                self.summary = plan.summary
                self._note_planned(plan.moves)
            case PlanHeld():
                self.summary = event.summary
                for move in event.moves:
                    self.unmade.pop(move.pod.uid, None)
            case events.EvictionEvent():
                self._count(event)
            case events.CommandSettled(command=command) if command.empties and not event.failure:
                self._emptied += 1
                self._saving += command.hourly_saving
            case events.Finished():
                self.summary, self.refusals = event.summary, event.refusals
            case RunBegan() | RunEnded() | RunAbandoned():
                self._advance(event)

    def _advance(self, event: RunBegan | RunEnded | RunAbandoned) -> None:
        match event:
            case RunBegan():
                self._update(result=RunResult.RUNNING, completion_time=None, message=None)
            case RunEnded():
                ended, message = status.moment(event.time), clip(event.message, 1024) or None
                self._update(result=event.result, completion_time=ended, message=message)
                if not self.unfinished:
                    self.drop_unmade()
            case RunAbandoned():
                self.drop_unmade()

    def _update(self, **fields: object) -> None:
        self.version += 1
        self.head = self.head.model_copy(update=fields)

    def _note_planned(self, moves: Iterable[Move]) -> None:
        """What an approved run has left to do is also its consent, so nothing is added to that."""
        if self.name and self.head.trigger != Trigger.APPROVAL:
            for move in moves:
                if move.pod.uid not in self.unmade and move.pod.uid not in self.evictions:
                    self.unmade[move.pod.uid] = entries.of_move(move)

    def _count(self, event: events.EvictionEvent) -> None:
        eviction = event.eviction
        self.unmade.pop(eviction.uid, None)
        self.evictions.pop(str(eviction), None)  # the same eviction, as stored without its UID
        self.evictions[eviction.uid] = entries.of_eviction(eviction)
        strategy = (clip(eviction.step.profile, 128), eviction.step.strategy)
        match event:
            case events.WouldEvict():
                self.outcomes[PLANNED] += 1
                self._by_strategy[strategy] += 1
            case events.Begun():
                self.outcomes[Outcome.IN_FLIGHT.value] += 1
            case events.Evicted() | events.Retracted():
                change = 1 if isinstance(event, events.Evicted) else -1
                self.evicted += change
                self._by_strategy[strategy] += change
                self._directed += change * eviction.directed
            case events.Settled():
                self.outcomes[Outcome.IN_FLIGHT.value] = max(self.in_flight - 1, 0)
                self.outcomes[eviction.outcome.value] += 1
                on_target = eviction.made and eviction.landed == eviction.predicted
                self._landed += eviction.directed and on_target

    def drop_unmade(self) -> None:
        """The run will not go on, so what it planned and has not begun will never be."""
        self.version += 1
        objections = {refusal.pod.uid: refusal.objection for refusal in self.refusals or ()}
        for key, entry in self.unmade.items():
            if entry.outcome == PLANNED:
                cause = objections[key].detail if key in objections else self.head.message
                message = clip(cause or "the pod had gone, or no longer needed to")
                self.unmade[key] = entry.model_copy(update={"outcome": DROPPED, "message": message})

    def show_name(self) -> None:
        """Its DeschedulerRun exists now."""
        if self.head.name != self.name:
            self._update(name=self.name)

    def interrupt(self) -> None:
        """With no completionTime it stays plain that the counts may be short."""
        if self.head.result == RunResult.RUNNING:
            self._update(result=RunResult.INTERRUPTED, message="the operator that ran it went away")

    def catch_up(self, evicted: int, outcomes: Mapping[str, int]) -> None:
        """Takes the journal's counts, unless it knows of fewer evictions than were stored."""
        if sum(outcomes.values()) >= sum(self.head.outcomes.values()):
            self.version += 1
            self.evicted, self.outcomes = evicted, Counter(outcomes)

    def give_up(self, followed: Collection[str]) -> None:
        """Of the evictions in flight, only those whose UIDs are `followed` will have an outcome."""
        self.version += 1
        update = {"outcome": UNKNOWN, "message": "the operator that followed it went away"}
        for key, entry in self.evictions.items():
            if entry.outcome == Outcome.IN_FLIGHT and key not in followed:
                self.evictions[key] = entry.model_copy(update=update)
        if (lost := self.in_flight - sum(key in followed for key in self.evictions)) > 0:
            self.outcomes.update({Outcome.IN_FLIGHT.value: -lost, UNKNOWN: lost})

    def render(self) -> status.Run:
        """Complete counts, and samples of bounded length."""
        head = self.head
        refusals = head.refusals if self.refusals is None else entries.of_refusals(self.refusals)
        remarks = [*self.notices, *(notice for step in self.steps for notice in step.notices)]
        sample = nsmallest(SAMPLE, self.evictions.values(), key=_interest)
        return head.model_copy(
            update={
                "summary": self._summary(),
                "evicted": self.evicted,
                "would_evict": self.outcomes[PLANNED] if head.dry_run else None,
                "outcomes": dict(+self.outcomes),
                "directed": self._directed or None,
                "directed_landed": self._landed if self._directed else None,
                "nodes_emptied": self._emptied or None,
                "hourly_saving": round(self._saving, 4) or None,
                "strategies": self._strategies() if self.steps else head.strategies,
                "refusals": refusals,
                "evictions": sample,
                "notices": notices(remarks),
            }
        )

    def _summary(self) -> str:
        """A missed goal comes first."""
        if not self.summary:
            return self.head.summary
        missed = sorted((step for step in self.steps if step.shortfall), key=lambda s: -s.unmet)
        rest = self.summary
        for step in missed:  # The last plan's own summary has them too, further on.
            rest = rest.replace(f"{step.shortfall}. ", "").removesuffix(step.shortfall)
        first = [f"{step.step.strategy} misses its goal: {step.shortfall}" for step in missed[:2]]
        sentences = [*first, rest.removesuffix("; now "), *self._gains()]
        return clip(". ".join(filter(None, sentences)), 1024)

    def _gains(self) -> list[str]:
        saving = f", which saves {self._saving:.2f} an hour" if self._saving else ""
        emptied = f"{plural(self._emptied, 'node')} emptied{saving}"
        landed = f"{self._landed} of {plural(self._directed, 'directed replacement')} landed there"
        return [emptied] * bool(self._emptied) + [landed] * bool(self._directed)

    def _strategies(self) -> list[status.StrategyResult]:
        evicted = self._by_strategy.copy()
        refused = Counter(refusal.step for refusal in self.refusals or ())
        results = []
        for report in self.steps:
            step, profile = report.step, clip(report.step.profile, 128)
            count = evicted.pop((profile, step.strategy), 0)
            results.append(
                status.StrategyResult(
                    profile=profile,
                    strategy=step.strategy,
                    evicted=count,
                    refused=refused[step],
                    message=None if count else clip(report.idle) or None,
                    shortfall=clip(report.shortfall) or None,
                    unmet=report.unmet if report.shortfall else None,
                    error=clip(report.error) or None,
                )
            )
        if len(results) > STRATEGIES:
            results.sort(key=lambda result: (not result.error, -result.evicted, -result.refused))
        return results[:STRATEGIES]


def _interest(entry: status.Eviction) -> tuple[bool, bool]:
    """People look for what went badly, and then for what is still in flight."""
    return entry.outcome not in BAD_OUTCOMES, entry.outcome != Outcome.IN_FLIGHT
