"""Whether a move may go now, must wait, or is to be dropped. It is pure, so previews use it too."""

from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from descheduler.cluster.objects import Budget
from descheduler.cluster.owners import Replaces, controller_kind, runs_once
from descheduler.cluster.pods import Pod
from descheduler.cluster.snapshot import Snapshot, Workload
from descheduler.planning.budgets import Budgets
from descheduler.planning.plan import Intent, Move, Plan
from descheduler.planning.settings import Settings
from descheduler.plugins.reasons import Objection, Reason

LEAST_CEILING = 10
NODES_PER_PLACE = 50
RESERVED_PLACES = 3  # that a policy leaves to others, if there are that many
USUAL_GRACE = 45  # the default grace period and a margin

# Each budget that an eviction draws on, and how many may draw on it at once.
Allowances = Mapping[Hashable, int]


class Wait(NamedTuple):
    why: str
    everyone: bool = False  # no later move of the plan may overtake it


class InFlight(NamedTuple):
    """What pacing needs to know about an eviction that has no outcome yet."""

    workload: Workload
    budgets: Collection[Hashable] = ()
    move: Move | None = None  # None for one that another process made
    at_risk: bool = True
    placed: bool = False  # its replacement has a node
    lingering: bool = False  # it may take long through nobody's fault, and so takes no place
    doubt: str = ""  # why its replacement may never come


@dataclass(frozen=True)
class Situation:
    """All that a decision depends on, apart from the move."""

    ceiling: int
    proven: int = 0  # replacements of this run that became available
    own: Sequence[InFlight] = ()  # of this policy, whichever of its runs made them
    others: Mapping[Hashable, Sequence[InFlight]] = field(default_factory=dict)  # by policy
    peers: int = 0  # how many other policies are live
    queuing: Set[Hashable] = frozenset()  # other policies that are waiting for a place
    occupying: Set[str] = frozenset()  # the UIDs of pods that have yet to give up their room
    confirmed: Set[int] = frozenset()  # steps whose presumed scoring a landing has borne out
    halted: Mapping[int, str] = field(default_factory=dict)
    missing: str = ""  # this policy's replacements that never came
    short: Set[Workload] = frozenset()  # workloads that lack a replacement, from any policy
    incident: str = ""
    relapse: str = ""  # names a replacement of this policy that came, and then failed

    @property
    def window(self) -> int:
        return window(self.proven, self.ceiling)

    @cached_property
    def everything(self) -> list[InFlight]:
        return [*self.own, *(each for group in self.others.values() for each in group)]

    @cached_property
    def drawn(self) -> Counter[Hashable]:
        return Counter(budget for each in self.everything for budget in each.budgets)

    @cached_property
    def unplaced(self) -> list[Move]:
        return [each.move for each in self.everything if each.move and not each.placed]

    @cached_property
    def doubt(self) -> str:
        return next((each.doubt for each in self.own if each.doubt), self.relapse)

    @cached_property
    def at_risk(self) -> Counter[bool]:
        """This policy's working pods that are away, by whether they linger."""
        return Counter(each.lingering for each in self.own if each.at_risk)

    @cached_property
    def has_place(self) -> bool:
        """Pods that are slow to start hold places for minutes, so the last few are kept for
        policies that have none, and a freed one goes to whoever holds the fewest."""
        own = _places(self.own)
        held = {policy: _places(group) for policy, group in self.others.items()}
        free = self.ceiling - own - sum(held.values())
        kept = max(0, min(self.peers, RESERVED_PLACES) - sum(map(bool, held.values())))
        fair = all(own <= held.get(policy, 0) for policy in self.queuing)
        return fair and free > (kept if own else 0)


NO_PLACE = Wait("as many evictions are in flight as the installation allows", everyone=True)


def decide(move: Move, allowances: Allowances, now: Situation) -> Objection | Wait | None:
    """None lets the move go, and an Objection drops it."""
    return _objection(move, now) or _brake(move, now) or _turn(move, allowances, now)


def _objection(move: Move, now: Situation) -> Objection | None:
    if now.missing:
        return Objection(Reason.HELD, now.missing)
    if move.workload in now.short:
        return Objection(Reason.HELD, "the replacement of another of its pods is still missing")
    if now.incident and is_optional(move):
        return Objection(Reason.HELD, now.incident)
    if halted := now.halted.get(move.step.index):
        return Objection(Reason.BACKED_OFF, halted)
    return None


def _brake(move: Move, now: Situation) -> Wait | None:
    if now.doubt:
        return Wait(now.doubt, everyone=True)
    # Pods that are slow to terminate have a window of their own, which holds up only their like.
    if is_at_risk(move) and now.at_risk[False] >= now.window:
        return Wait("earlier replacements are not available yet", everyone=True)
    if is_at_risk(move) and stops_slowly(move) and now.at_risk[True] >= now.window:
        return Wait("earlier pods are still terminating")
    return None if now.has_place else NO_PLACE


def _turn(move: Move, allowances: Allowances, now: Situation) -> Wait | None:
    if not now.occupying.isdisjoint(move.after):
        return Wait("its replacement needs the room of a pod that has not left yet")
    if any(now.drawn[budget] >= max(allowed, 1) for budget, allowed in allowances.items()):
        return Wait("its workload, or its PodDisruptionBudget, allows no more", move.scarce)
    if (
        move.presumed
        and move.step.index not in now.confirmed
        and any(each.move and each.move.step == move.step for each in now.own)
    ):
        return Wait("no landing has borne out the presumed scoring yet")
    if any(_taints_clash(move, other) or _taints_clash(other, move) for other in now.unplaced):
        return Wait("a replacement that has no node yet needs other steering taints")
    return None


def _taints_clash(move: Move, other: Move) -> bool:
    if not move.steer or move.steer is other.steer:
        return False
    return any(node in other.winners for node in move.steer - other.steer)


def _places(evictions: Sequence[InFlight]) -> int:
    return sum(not each.lingering for each in evictions)


def ceiling(nodes: int, chosen: int | None = None) -> int:
    """The most evictions in flight over all policies."""
    return chosen or max(LEAST_CEILING, nodes // NODES_PER_PLACE)


def window(proven: int, most: int) -> int:
    """How many working pods may be away: one, and one more for each that has come back."""
    return min(1 + proven, most)


def is_optional(move: Move) -> bool:
    return move.intent != Intent.CLEANUP and not (move.goal and move.goal.required)


def is_at_risk(move: Move) -> bool:
    """Whether something that works is lost if no replacement comes."""
    shape = move.pod.shape
    if move.intent == Intent.RESTART and runs_once(shape):
        return False  # ending it is the point
    return move.pod.state.ready and controller_kind(shape).replaces != Replaces.NEVER


def stops_slowly(move: Move) -> bool:
    """Whether its replacement may have to wait out a long grace period."""
    shape = move.pod.shape
    at_once = controller_kind(shape).replaces == Replaces.AT_ONCE
    return shape.spec.grace_seconds > USUAL_GRACE and not at_once


def allowances_of(
    pods: Sequence[Pod], snapshot: Snapshot, settings: Settings, in_flight: Sequence[Move] = ()
) -> dict[str, Allowances]:
    """By pod UID, as they will be once the moves in flight are over."""
    budgets = Budgets(snapshot, settings, in_flight, recovering=True)
    return {
        pod.uid: {
            # A budget's record changes with its status, but its name does not.
            (key.namespace, key.name) if isinstance(key, Budget) else key: allowed
            for key, allowed in budgets.allowances(pod)
        }
        for pod in pods
    }


def waves(plan: Plan, snapshot: Snapshot, settings: Settings) -> list[int]:
    """The wave of each of the plan's moves, if those of one wave all come back together."""
    waiting = [move for move in plan.moves if move.intent != Intent.CLEANUP]
    allowances = allowances_of([move.pod for move in waiting], snapshot, settings)
    most, found = ceiling(len(snapshot.nodes)), dict[str, int]()
    confirmed: set[int] = set()
    wave = 0
    while waiting:
        occupying = {move.pod.uid for move in waiting}
        going: list[InFlight] = []
        now = Situation(most, len(found), occupying=occupying, confirmed=confirmed)
        for move in waiting:
            verdict = decide(move, allowances[move.pod.uid], now)
            if verdict is None:
                draws = allowances[move.pod.uid]
                going.append(InFlight(move.workload, draws, move, is_at_risk(move), placed=True))
                now = Situation(most, now.proven, going, occupying=occupying, confirmed=confirmed)
            elif isinstance(verdict, Wait) and verdict.everyone:
                break
        # Moves that wait for each other in a circle are no plan of ours, but must not hang this.
        made = [each.move for each in going if each.move] or waiting[:1]
        found |= {move.pod.uid: wave for move in made}
        confirmed |= {move.step.index for move in made}
        waiting = [move for move in waiting if move.pod.uid not in found]
        wave += 1
    return [found.get(move.pod.uid, 0) for move in plan.moves]
