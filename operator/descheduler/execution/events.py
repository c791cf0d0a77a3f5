"""What execution tells the rest of the process. Status, metrics, Events and logs consume these."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from descheduler.cluster.pods import OwnerRef
from descheduler.cluster.snapshot import Workload
from descheduler.planning.plan import Command, Intent, Move, Plan, Refusal, Step


class PolicyId(NamedTuple):
    name: str
    uid: str = ""  # of the DeschedulerPolicy; "" for a policy from a file
    digest: str = ""  # of a file's policy, since every file of upstream's has the same name


class RunId(NamedTuple):
    policy: PolicyId
    started: int  # Unix seconds, as in the status


class Outcome(StrEnum):
    PLANNED = "Planned"  # a dry run
    IN_FLIGHT = "InFlight"
    IMPROVED = "Improved"  # the replacement is available, on a node that serves the goal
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


class Miss(StrEnum):
    """Why a replacement landed on a node that does not serve the goal."""

    FORESEEN = "Foreseen"  # the plan had weighed that chance
    RACED = "Raced"  # the cluster changed before it was scheduled
    UNEXPLAINED = "Unexplained"


class Eviction(Struct, frozen=True, omit_defaults=True):
    """One eviction as it stands. It is plain data, and is stored for the next process."""

    uid: str
    pod: str
    node: str
    workload: Workload
    step: Step
    intent: Intent
    why: str
    time: float
    top_owner: OwnerRef | None = None
    predicted: str = ""
    directed: bool = False
    downtime: bool = False
    made: bool = False  # the pod went; not so in a dry run, or while it is being replaced first
    replacement: str = ""
    landed: str = ""
    outcome: Outcome = Outcome.IN_FLIGHT
    detail: str = ""  # what went wrong
    was_ready: bool = True

    @property
    def namespace(self) -> str:
        return self.workload.namespace

    def __str__(self) -> str:
        return f"{self.namespace}/{self.pod}"


@dataclass(frozen=True)
class Backoff:
    until: float
    failures: int
    outcome: Outcome


@dataclass(frozen=True)
class Pause:
    until: float
    outcome: Outcome
    message: str  # names the likely cause


@dataclass(frozen=True)
class BrakeState:
    """All that keeps one policy from evicting, apart from its own spec."""

    backoffs: Mapping[Workload, Backoff] = field(default_factory=dict)
    streak: int = 0  # bad outcomes in a row
    pause: Pause | None = None  # nothing is evicted until it ends
    missing: str = ""  # says which replacements never came; only cleanups are made meanwhile
    incident: str = ""  # says what ails the cluster; optional moves are held meanwhile


@dataclass(frozen=True)
class RunEvent:
    run: RunId


@dataclass(frozen=True)
class Planned(RunEvent):
    """A run plans several times. Each plan's steps and refusals replace the last one's."""

    plan: Plan
    notices: Sequence[str] = ()  # such as nodes with no measurements
    namespaces: Container[str] = ()  # the cluster's, whose names must not leak into each other


@dataclass(frozen=True)
class EvictionEvent(RunEvent):
    """`eviction` replaces what was known under its UID. These can outlast their run."""

    eviction: Eviction


@dataclass(frozen=True)
class WouldEvict(EvictionEvent):
    """A move of a dry run. Nothing follows it."""


@dataclass(frozen=True)
class Begun(EvictionEvent):
    """The first news of an eviction: it is InFlight, until exactly one `Settled`."""


@dataclass(frozen=True)
class Evicted(EvictionEvent):
    """The pod counts as evicted from now on."""

    result: Result = Result.SUCCESS
    remark: str = ""


@dataclass(frozen=True)
class Retracted(EvictionEvent):
    """A pod that was counted as evicted has stayed after all."""


@dataclass(frozen=True)
class Landed(EvictionEvent):
    """The replacement has a node."""

    move: Move | None = None  # None for an eviction that another process made
    miss: Miss | None = None
    risk: float = 0  # the chance that there was of a miss by the scheduler's sampling


@dataclass(frozen=True)
class Settled(EvictionEvent):
    """The outcome is final."""


@dataclass(frozen=True)
class Refused(RunEvent):
    """The API server refused an eviction."""

    refusal: Refusal


@dataclass(frozen=True)
class CommandSettled(RunEvent):
    """The end of a command that was begun to empty a node or to make room for Pending pods."""

    command: Command
    failure: str = ""  # "" if the node is empty, and each Pending pod has a node
    in_vain: bool = False  # it failed although every move was made


@dataclass(frozen=True)
class Finished(RunEvent):
    """The last event of a run, also of one that is cancelled, apart from late outcomes."""

    summary: str = ""
    refusals: Sequence[Refusal] = ()  # the last plan's, and the moves that were dropped since
    stopped: str = ""  # why it ended early: the gate closed, the brake held, a cancellation
    braked: bool = False  # it was a pause or a missing replacement that stopped it
    error: str = ""  # a fault that a person must mend, such as a missing permission
    awaiting: Plan | None = None  # the plan that needs approval, of which nothing was done


@dataclass(frozen=True)
class BrakeChanged:
    policy: PolicyId
    brake: BrakeState


Event = RunEvent | BrakeChanged
Listener = Callable[[Event], None]
