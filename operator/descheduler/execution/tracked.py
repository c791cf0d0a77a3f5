"""One eviction, from its request to its outcome. It is told the time and what was seen."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto

from msgspec import Struct

from descheduler.cluster.owners import OwnerKind, Replaces, owner_kind
from descheduler.cluster.pods import Key, OwnerRef, Pod
from descheduler.cluster.snapshot import Snapshot
from descheduler.execution import pacing, replicas
from descheduler.execution.events import Eviction, RunId
from descheduler.execution.signal import Signal
from descheduler.planning.plan import Move
from descheduler.planning.settings import Settings
from descheduler.scheduling.sampling import sample_size

SLOW_STOP_SECONDS = 5  # after which a pod with a long grace period is taken to be using it
STOP_MARGIN = 15
BROKEN_SECONDS = 30  # how long the replacement of a pod that did not work holds a place
LONGEST_USUAL_START = 120
# The scheduler's scan order is only estimated, so a move that the model calls safe can miss too:
# about one in twenty did, on 300 nodes.
LEAST_SAMPLING_RISK = 0.1
_TROUBLES = frozenset(
    {"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"}
    | {"CrashLoopBackOff", "CreateContainerConfigError", "CreateContainerError"}
)


class Stage(Enum):
    REQUESTED = auto()  # the old pod is not on its way out yet
    TERMINATING = auto()  # it is, or it is gone, and there is no replacement
    CREATED = auto()
    BOUND = auto()
    SETTLED = auto()


class Manner(StrEnum):
    UNSENT = "Unsent"  # nothing has been done to the pod that is known to have taken effect
    EVICTED = "Evicted"
    MIGRATING = "Migrating"  # KubeVirt moves the VM, and the pod ends afterwards
    DETACHED = "Detached"  # it stays until its replacement is available


class Expectation(Struct, frozen=True, omit_defaults=True):
    """What should follow an eviction, as far as the old pod and its owner told."""

    owner: OwnerRef | None = None  # the controller that is to replace it
    owner_seen: bool = False  # the cache held that owner, so its absence means that it is gone
    at_risk: bool = True
    grace_seconds: int = 30
    min_ready_seconds: int = 0
    start_seconds: int = 0  # how long the old pod took to become Ready
    scheduler: str = "default-scheduler"
    recent_siblings: tuple[str, ...] = ()  # UIDs that the next process must not take for new

    @property
    def kind(self) -> OwnerKind:
        return owner_kind(self.owner) if self.owner else OwnerKind(Replaces.NEVER)


class StoredEviction(Struct, frozen=True, omit_defaults=True):
    run_started: int
    record: Eviction
    expected: Expectation
    manner: Manner
    holds: bool = True


@dataclass(eq=False)
class TrackedEviction:
    """Only the tracker changes it. Its times are monotonic."""

    run: RunId
    record: Eviction
    expected: Expectation
    checked: float  # when its move was last re-checked
    sent: float
    move: Move | None = None  # None for one that another process made
    budgets: Collection[Hashable] = ()
    window: int = 1  # the run's, as it was made
    sampled: bool = False  # its replacement is scheduled on a sample of the nodes
    manner: Manner = Manner.UNSENT
    stage: Stage = Stage.REQUESTED
    listening: bool = False  # from now on a new pod of its owner is its replacement
    asking: bool = False  # a write has been sent and not answered
    replacement: Pod | None = None
    available: bool = False
    bounced: bool = False
    overtaken: int = 0  # by this many later evictions of its policy
    holds: bool = True  # whether it can keep its policy from evicting
    cleared: float | None = None  # since when the old pod is out of its replacement's way
    bound: float | None = None
    ended: float = 0  # when it was settled
    relapsed: float | None = None  # since when its replacement is no longer available
    migration_seen: bool = False
    behind: str = ""  # the lower ordinal that its StatefulSet waits for
    changes: Signal = field(default_factory=Signal)

    @property
    def key(self) -> Key:
        return self.record.namespace, self.record.pod

    @property
    def risk(self) -> float:
        planned = 1 - self.move.certainty if self.move else 0
        return max(planned, LEAST_SAMPLING_RISK if self.sampled else 0)

    @property
    def settled(self) -> bool:
        return self.stage == Stage.SETTLED

    @property
    def placed(self) -> bool:
        return bool(self.replacement and self.replacement.node)

    @property
    def schedulable(self) -> bool:
        """Whether it has a replacement that no gate hides from the scheduler."""
        return bool(self.replacement and not self.replacement.shape.spec.gates)

    @property
    def unschedulable(self) -> bool:
        return is_unschedulable(self.replacement)

    def claims(self, newborn: Pod) -> bool:
        """Whether a pod that has just appeared is this one's replacement."""
        owner, kind = self.expected.owner, self.expected.kind
        if self.replacement or not (self.listening and owner and newborn.shape.owners):
            return False
        named = not kind.same_name or newborn.name == self.record.pod
        return named and newborn.shape.owners[0].uid == owner.uid and newborn.uid != self.record.uid

    def lingers(self, now: float) -> bool:
        """Whether it may take long for a reason that says nothing about other evictions."""
        expected = self.expected
        if self.stage == Stage.BOUND:
            return not expected.at_risk and now - (self.bound or now) > BROKEN_SECONDS
        if self.stage == Stage.REQUESTED or self.cleared is not None:
            return bool(self.behind) and now - self.sent > pacing.USUAL_GRACE
        slow = expected.grace_seconds > pacing.USUAL_GRACE
        patience = SLOW_STOP_SECONDS if slow else expected.grace_seconds + STOP_MARGIN
        waits_for_old = self.unschedulable or (
            self.stage == Stage.TERMINATING and expected.kind.replaces != Replaces.AT_ONCE
        )
        return waits_for_old and now - self.sent > patience

    def doubt(self, now: float) -> str:
        """Why its replacement may never come, which more evictions would only repeat."""
        new, about = self.replacement, f"the replacement of {self.record}"
        if not (self.holds and self.expected.at_risk) or self.lingers(now) or self.available:
            return ""
        if new is None:
            at_once = self.expected.kind.replaces == Replaces.AT_ONCE
            due = self.cleared is not None or (at_once and self.stage == Stage.TERMINATING)
            return f"{about} has not been created" if due and not self.behind else ""
        if not new.node:
            # With checks off, a Pending pod is how an autoscaler is asked for room.
            meant = self.unschedulable and not self.record.predicted
            return "" if meant else f"{about} has no node"
        if trouble := next((c.reason for c in new.state.containers if c.reason in _TROUBLES), ""):
            return f"{about} is in {trouble}"
        return f"{about} is overdue" if self._overdue(now) else ""

    def _overdue(self, now: float) -> bool:
        """Replacements that do come must not widen the window around one that never will."""
        usual = min(self.expected.start_seconds, LONGEST_USUAL_START)
        late = now - (self.bound or now) >= usual + self.expected.min_ready_seconds
        return late and self.overtaken + 1 >= self.window

    def in_flight(self, now: float) -> pacing.InFlight:
        return pacing.InFlight(
            self.record.workload,
            self.budgets,
            self.move,
            self.expected.at_risk and self.holds,
            self.placed,
            self.lingers(now),
            self.doubt(now),
        )

    def stored(self) -> StoredEviction:
        return StoredEviction(self.run.started, self.record, self.expected, self.manner, self.holds)


def is_unschedulable(pod: Pod | None) -> bool:
    conditions = pod.state.conditions if pod else ()
    return any(c.type == "PodScheduled" and c.reason == "Unschedulable" for c in conditions)


def is_sampled(move: Move, snapshot: Snapshot, settings: Settings) -> bool:
    """A presumed scoring is on trial, so its misses are never put down to sampling."""
    profile, nodes = settings.scheduler_of(move.pod), len(snapshot.nodes)
    if profile is None or move.directed or move.presumed:
        return False
    return sample_size(nodes, profile.percentage_of_nodes_to_score) < nodes


def record_of(move: Move, snapshot: Snapshot) -> Eviction:
    lineage = snapshot.lineage(move.pod.shape)
    return Eviction(
        move.pod.uid,
        move.pod.name,
        move.pod.node,
        move.workload,
        move.step,
        move.intent,
        move.why,
        snapshot.time,
        top_owner=lineage[-1] if lineage else None,
        predicted=move.landing,
        directed=move.directed,
        downtime=move.downtime,
        was_ready=move.pod.state.ready,
    )


def expectation_of(move: Move, snapshot: Snapshot, grace_seconds: int | None) -> Expectation:
    pod = move.pod
    owner = next((ref for ref in pod.shape.owners[:1] if ref.controller), None)
    owners = snapshot.known_owners(pod.shape)
    return Expectation(
        owner,
        owner_seen=owner is not None and owner.uid in snapshot.owners,
        at_risk=pacing.is_at_risk(move),
        grace_seconds=pod.shape.spec.grace_seconds if grace_seconds is None else grace_seconds,
        min_ready_seconds=max((each.min_ready_seconds for each in owners), default=0),
        start_seconds=max(0, pod.ready_changed - pod.started)
        if pod.state.ready and pod.started
        else 0,
        scheduler=pod.shape.spec.scheduler,
        recent_siblings=replicas.recent_siblings_of(pod, snapshot),
    )
