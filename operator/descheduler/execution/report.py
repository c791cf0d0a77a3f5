"""What a run did, as the status, the metrics and the logs render it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from descheduler.planning.plan import Move, Refusal, Step, StepReport


class Outcome(StrEnum):
    PLANNED = "Planned"  # a dry run
    IN_FLIGHT = "InFlight"
    IMPROVED = "Improved"  # the replacement is Ready, on a node that serves the goal
    BOUNCED = "Bounced"  # it landed on a node that does not
    STRANDED = "Stranded"  # it found no node, or could not be created
    NOT_READY = "NotReady"
    REMOVED = "Removed"  # no replacement was due: a cleanup, a scale-down, a finished Job
    KEPT = "Kept"  # the pod stayed after all

    @property
    def bad(self) -> bool:
        return self in (Outcome.BOUNCED, Outcome.STRANDED, Outcome.NOT_READY)


class Result(StrEnum):
    """How an eviction request ended, in the words of upstream's `result` label."""

    SUCCESS = "success"
    BACKGROUND = "background"
    ERROR = "error"


@dataclass(eq=False, slots=True)
class Eviction:
    move: Move  # move.landing is the prediction
    time: float
    outcome: Outcome = Outcome.IN_FLIGHT
    landed: str = ""
    detail: str = ""  # what went wrong
    made: bool = True  # False while the pod is being replaced first, and if it stayed after all


@dataclass
class Report:
    """Filled in as the run goes. Outcomes keep arriving after a run was cancelled."""

    started: float = 0
    finished: float = 0
    evictions: list[Eviction] = field(default_factory=list)
    refusals: Sequence[Refusal] = ()  # the last plan's, and what the API server refused
    steps: Sequence[StepReport] = ()  # the last plan's
    durations: dict[Step, float] = field(default_factory=dict)  # seconds of planning
    plans: int = 0
    summary: str = ""
    notices: list[str] = field(default_factory=list)  # such as nodes with no measurements
    stopped: str = ""  # why it ended early: the gate closed, a pause, a cancellation
    error: str = ""  # a fault that a person must mend, such as a missing permission

    @property
    def evicted(self) -> int:
        return sum(eviction.made for eviction in self.evictions)


class Observer:
    """Hears of a run as it goes, on the event loop. Override what is of interest."""

    def requested(self, move: Move, result: Result) -> None:
        """An eviction request was answered. A dry run reports each move as a success."""

    def settled(self, eviction: Eviction) -> None:
        """An eviction has its final outcome, which may come after its run has ended."""

    def changed(self) -> None:
        """The report or the history is different. This can be called very often."""
