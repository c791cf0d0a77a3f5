"""When an eviction has its outcome, and what the likely cause of a bad one is. It is pure."""

from collections.abc import Callable
from typing import NamedTuple

from descheduler.cluster.objects import Owner
from descheduler.cluster.owners import Replaces, migrates
from descheduler.cluster.pods import EVICTION_IN_PROGRESS, Pod
from descheduler.execution.events import Miss, Outcome
from descheduler.execution.tracked import Manner, Stage, TrackedEviction
from descheduler.planning.plan import Intent, Move
from descheduler.text import span

# How long each thing may take, in seconds.
TO_TAKE_EFFECT = 45  # the API server gives up on a request well within this
TO_MIGRATE = 600
TO_STOP = 120  # beyond its grace period; a finalizer or a dead node can hold a pod for ever
TO_BE_OFFERED = 30  # by an owner that may owe no replacement, such as a Job
TO_BE_CREATED = 120
TO_BE_RETRIED = 10  # by an owner that says that it could not create a pod
TO_BE_PLACED = 60
TO_BE_PROVISIONED = 600  # where checks are off, so that an autoscaler can add a node
TO_START = 600
TO_START_AT_MOST = 3600
CRASHES = 4


class Settlement(NamedTuple):
    outcome: Outcome
    detail: str = ""


class Seen(NamedTuple):
    """The cluster, as far as it bears on one eviction."""

    old: Pod | None
    owner: Owner | None
    owed: Callable[[], bool]  # whether the owner may still be short of a pod


def judge(tracked: TrackedEviction, seen: Seen, now: float) -> Settlement | None:
    """None while it is too early to say."""
    if tracked.stage == Stage.REQUESTED and tracked.manner != Manner.DETACHED and seen.old:
        return _staying(tracked, seen.old, now)
    new = tracked.replacement
    waited = 0 if tracked.cleared is None else now - tracked.cleared
    if new is None:
        return _uncreated(tracked, seen, now, waited)
    if not new.node:
        return _unplaced(tracked, seen, now, waited)
    # A volume or a lock that the old pod holds can keep the new one from starting.
    return _starting(tracked, new, min(waited, now - (tracked.bound or now)))


def _staying(tracked: TrackedEviction, old: Pod, now: float) -> Settlement | None:
    if tracked.manner != Manner.MIGRATING:
        late = now - tracked.sent > TO_TAKE_EFFECT
        return Settlement(Outcome.KEPT, "the request did not take effect") if late else None
    annotations = old.shape.annotations
    ended = tracked.migration_seen and EVICTION_IN_PROGRESS not in annotations
    if ended or not migrates(old.shape):
        return Settlement(Outcome.KEPT, "its migration was called off")
    if now - tracked.sent > TO_MIGRATE:
        return Settlement(Outcome.KEPT, f"it had not migrated after {span(TO_MIGRATE)}")
    return None


def _stuck(tracked: TrackedEviction, now: float) -> Settlement | None:
    """For a replacement that waits for the old pod to be gone."""
    if now - tracked.sent <= tracked.expected.grace_seconds + TO_STOP:
        return None
    return Settlement(
        Outcome.STRANDED,
        f"it is still terminating {span(TO_STOP)} after its grace period, and its replacement "
        f"waits for that; a finalizer may hold it, or {tracked.record.node} may be down",
    )


def _uncreated(
    tracked: TrackedEviction, seen: Seen, now: float, waited: float
) -> Settlement | None:
    reference, kind = tracked.expected.owner, tracked.expected.kind
    if reference is None:
        return Settlement(Outcome.REMOVED)
    if tracked.cleared is None and kind.replaces != Replaces.AT_ONCE:
        return _stuck(tracked, now)
    if not seen.owed() or (kind.built_in and kind.runs_once and waited > TO_BE_OFFERED):
        return Settlement(Outcome.REMOVED)
    waited = now - tracked.sent if tracked.cleared is None else waited
    owner, limit = f"{reference.kind} {reference.name}", TO_BE_CREATED
    if tracked.behind:
        limit, cause = TO_START, f"{owner} waits for {tracked.behind} to be available"
    elif seen.owner and seen.owner.replica_failure:
        limit = TO_BE_RETRIED
        cause = f"a quota or an admission rule refuses it, which the Events of {owner} show"
    elif kind.built_in:
        cause = (
            f"a quota or an admission rule may refuse it, which the Events of {owner} would show, "
            "or kube-controller-manager may be down"
        )
    else:
        cause = f"the controller of {owner} may not be running, or may not replace pods"
    if waited <= limit:
        return None
    return Settlement(Outcome.STRANDED, f"no replacement was created in {span(limit)}; {cause}")


def _unplaced(tracked: TrackedEviction, seen: Seen, now: float, waited: float) -> Settlement | None:
    if tracked.cleared is None and tracked.unschedulable:
        return _stuck(tracked, now)
    predicted = tracked.record.predicted
    limit = TO_BE_PLACED if predicted else TO_BE_PROVISIONED
    if (now - tracked.sent if tracked.cleared is None else waited) <= limit:
        return None
    if tracked.replacement and (gates := tracked.replacement.shape.spec.gates):
        cause = f"the scheduling gate {gates[0]} holds it"
    elif not tracked.unschedulable:
        cause = f"scheduler {tracked.expected.scheduler} may not be running"
    elif predicted:
        cause = (
            f"{predicted} was predicted, so another pod took the room, or the "
            "scheduler has a filter or an extender that is not modelled"
        )
    else:
        cause = "nodeFit lets it go unchecked, and no room appeared"
    return Settlement(Outcome.STRANDED, f"its replacement found no node in {span(limit)}; {cause}")


def _starting(tracked: TrackedEviction, new: Pod, waited: float) -> Settlement | None:
    expected = tracked.expected
    if tracked.available:
        return Settlement(Outcome.IMPROVED)
    if new.state.finished and expected.kind.runs_once:
        return Settlement(Outcome.REMOVED)  # a Job's pods end as they please
    # A pod that was slow to start once gets twice as long.
    limit = min(max(TO_START, 2 * expected.start_seconds), TO_START_AT_MOST)
    if new.state.finished:
        problem = f"failed ({new.state.reason or 'no reason given'})"
    elif not new.state.ready and any(c.restarts >= CRASHES for c in new.state.containers):
        problem = "keeps crashing"
    elif waited > limit + expected.min_ready_seconds:
        waits = [c.reason for c in new.state.containers if c.state == "waiting" and c.reason]
        problem = f"was not Ready after {span(limit)}" + (f" ({waits[0]})" if waits else "")
    else:
        return None
    return Settlement(Outcome.NOT_READY, f"its replacement {new.name} on {new.node} {problem}")


def judge_landing(tracked: TrackedEviction, landed: str, raced: bool) -> tuple[Miss, str] | None:
    """None if the landing serves the goal. `raced`: the nodes in question changed meanwhile."""
    record, move = tracked.record, tracked.move
    returned = landed == record.node
    served = landed in move.acceptable if move and move.landing else not returned
    if record.intent != Intent.MOVE or served:
        return None
    what = f"its replacement {'returned to' if returned else 'landed on'} {landed}"
    if not record.predicted:
        return Miss.UNEXPLAINED, f"{what}; nodeFit lets it go unchecked"
    what += f" where {record.predicted} was {'chosen' if record.directed else 'predicted'}"
    if move is None:
        return Miss.RACED, what  # only the process that made the move knew the cluster then
    if tracked.sampled or (move.certainty < 1 and landed in move.winners and not move.directed):
        chance = f"about {tracked.risk:.0%}"
        return Miss.FORESEEN, f"{what}: the scheduler samples nodes, so the chance was {chance}"
    if raced:
        return Miss.RACED, f"{what}: other pods or nodes changed before it was scheduled"
    return Miss.UNEXPLAINED, f"{what}: {_blame(move, landed)}"


def _blame(move: Move, landed: str) -> str:
    scheduler = move.pod.shape.spec.scheduler
    if move.directed:
        return f"{scheduler} did not follow the nomination; it may have a filter that we lack"
    if landed in move.winners:
        return "the scheduler rated that node as highly, or did not look at the others"
    if move.presumed:
        return (
            f"{move.step.strategy} presumed that {scheduler} scores with {move.presumed}, which it "
            "does not seem to; describe it in spec.scheduler, or turn on steering"
        )
    return (
        f"{scheduler} probably scores nodes differently from what the policy says; "
        "describe it in spec.scheduler"
    )
