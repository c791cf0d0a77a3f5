"""The Plan, which every command, the status and the metrics render, and what a run feeds back."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from descheduler.cluster.pods import Key, Pod
from descheduler.cluster.snapshot import Snapshot, Workload
from descheduler.cluster.usage import Usage, UsageQuery
from descheduler.plugins.goals import Goal
from descheduler.plugins.reasons import Objection
from descheduler.scheduling.profiles import Check


class Intent(StrEnum):
    MOVE = "move"  # the replacement must land somewhere better
    RESTART = "restart"  # it must land somewhere, its own node included
    CLEANUP = "cleanup"  # a finished or unscheduled pod needs no destination


@dataclass(frozen=True, slots=True)
class Step:
    """One strategy of one profile. Names may repeat, so the index tells steps apart."""

    index: int
    profile: str
    strategy: str


@dataclass(frozen=True, slots=True)
class Move:
    pod: Pod
    workload: Workload
    step: Step
    intent: Intent
    why: str
    goal: Goal | None = None  # None for a restart or a cleanup
    landing: str = ""  # the likeliest node; "" for a cleanup, or where checks are switched off
    winners: Collection[str] = ()  # every node that the scheduler may plausibly pick
    acceptable: Collection[str] = ()  # every node where landing serves the goal
    certainty: float = 1  # the chance that the replacement lands on an acceptable node
    directed: bool = False  # the replacement is to be sent to `landing`
    downtime: bool = False  # its workload has no other available replica meanwhile
    after: tuple[str, ...] = ()  # the UIDs of evicted pods whose room its replacement needs
    gain: str = ""  # what the move achieves, such as "n1 cpu 70% -> 45%"
    scarce: bool = False  # it must wait, and later moves could take the only room that it has
    group: int | None = None  # moves of one group are worthless unless all are made
    presumed: str = ""  # the scheduler scoring that the strategy presumed, if the policy names none
    steer: frozenset[str] = frozenset()  # the nodes that must carry the steering taint meanwhile
    replace_first: bool = False
    checks: frozenset[Check] | None = None  # the strategy's own, in place of nodeFit
    # Measured load that goes with the pod, in fractions of the source node's allocatable.
    load: Mapping[UsageQuery, Mapping[str, float]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Reservation:
    """Room that a command frees for a Pending pod."""

    pod: Pod
    node: str


@dataclass(frozen=True, slots=True)
class Command:
    """Moves that reach one goal together, and are worthless unless all are made."""

    goal: Goal | None
    moves: tuple[Move, ...]
    reservations: tuple[Reservation, ...] = ()
    empties: str = ""  # the node that has no pods to move afterwards
    hourly_saving: float = 0  # the price of that node, where it is known
    hold_seconds: float = 0  # how long new pods are kept off that node, for an autoscaler


@dataclass(frozen=True, slots=True)
class Refusal:
    pod: Pod
    step: Step
    why: str  # why the strategy selected the pod
    objection: Objection


@dataclass(frozen=True, slots=True)
class StepReport:
    step: Step
    idle: str = ""  # why it selected nothing, such as "no node is under cpu 20%; the lowest is ..."
    shortfall: str = ""  # what is left of its goal, such as "54 of 60 nodes are still over ..."
    unmet: int = 0  # the figure in `shortfall`
    notices: tuple[str, ...] = ()
    error: str = ""  # the plugin raised, and the step's moves were dropped
    traceback: str = field(default="", compare=False)  # of that error, or one in a notice
    seconds: float = field(default=0, compare=False)


@dataclass(frozen=True, slots=True)
class NodeLoad:
    """Requests as percentages of allocatable, for cpu, memory, pods and any accelerators."""

    node: str
    zone: str
    before: Mapping[str, float]
    after: Mapping[str, float]


@dataclass(frozen=True)
class Plan:
    time: float
    commands: tuple[Command, ...] = ()
    refusals: tuple[Refusal, ...] = ()
    steps: tuple[StepReport, ...] = ()
    loads: Sequence[NodeLoad] = ()  # every node; each entry is worked out when it is read
    summary: str = ""  # one sentence: what will happen, or why nothing will

    @cached_property
    def moves(self) -> tuple[Move, ...]:
        return tuple(move for command in self.commands for move in command.moves)


@dataclass(frozen=True)
class Progress:
    """What the planner cannot see in a snapshot: this run so far, and other runs under way."""

    first: Snapshot | None = None  # as the run began; a pod that is not in it is left alone
    evicted: Sequence[Move] = ()  # by this run; they count against its limits
    # The same before a failover, of which only the step's index, node and namespace are kept.
    earlier: Sequence[tuple[int, str, str]] = ()
    in_flight: Sequence[Move] = ()  # by any run, until the replacement is Ready
    unplaced: Sequence[Move] = ()  # those in flight whose replacement does not exist yet
    backoffs: Mapping[Workload, float] = field(default_factory=dict)  # left alone until this time
    failed: Mapping[str, Objection] = field(default_factory=dict)  # by pod UID; not tried again
    halted: Mapping[int, str] = field(default_factory=dict)  # step indexes to skip, and why
    own_pod: Key | None = None
    missed: Collection[Key] = ()  # replacements that the sample sent astray; they may go once more


Measurements = Mapping[UsageQuery, Usage]
