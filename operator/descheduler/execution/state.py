"""What a run has spent and learned. It does no I/O, and survives a failover."""

import math
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from descheduler.cluster.pods import Key
from descheduler.execution.events import (
    Begun,
    Evicted,
    EvictionEvent,
    Landed,
    Miss,
    Outcome,
    Retracted,
    RunId,
    Settled,
)
from descheduler.planning.plan import Move, Refusal
from descheduler.plugins.reasons import Objection


class StoredRun(Struct, frozen=True, omit_defaults=True):
    started: int
    evicted: int = 0
    outcomes: dict[str, int] = {}
    spent: dict[str, int] = {}  # by "step/node/namespace"
    halted: dict[int, str] = {}


class RunState:
    def __init__(self, run: RunId, stored: StoredRun | None = None) -> None:
        stored = stored or StoredRun(run.started)
        self.id = run
        self.evicted = stored.evicted
        self.outcomes = Counter(stored.outcomes)
        self.halted = dict(stored.halted)  # steps that may evict no more, and why
        self.earlier = tuple(_accounts(stored.spent))  # what former processes spent
        self.spent: dict[str, Move] = {}  # what this one did, by pod UID
        self.failed: dict[str, Refusal] = {}  # these pods are not tried again
        self.held: dict[str, Refusal] = {}  # by an incident; another step may yet move these
        self.missed: set[Key] = set()  # replacements that the sample sent astray may go once more
        self._second_tries: set[str] = set()  # the UIDs of those that did
        self.proven = 0  # replacements that became available
        self.confirmed: set[int] = set()  # steps whose presumed scoring a landing has borne out
        self._counts = Counter(stored.spent)
        self._misses_foreseen, self._misses_seen = 0.0, 0

    def stored(self) -> StoredRun:
        outcomes, spent = dict(+self.outcomes), dict(self._counts)
        return StoredRun(self.id.started, self.evicted, outcomes, spent, dict(self.halted))

    def resume(self) -> None:
        """What was in the way may have been mended since, so every pod gets another try."""
        self.failed.clear()
        self.held.clear()

    def untried(self, move: Move) -> bool:
        return move.pod.uid not in self.spent and move.pod.uid not in self.failed

    def spend(self, move: Move) -> None:
        """Counts a move against the limits, before its request is sent."""
        self.spent[move.pod.uid] = move
        self._counts[_account(move)] += 1

    def refund(self, move: Move) -> None:
        self._counts[_account(self.spent.pop(move.pod.uid))] -= 1

    def fail(self, move: Move, objection: Objection) -> None:
        self.failed[move.pod.uid] = Refusal(move.pod, move.step, move.why, objection)

    def hold(self, move: Move, objection: Objection) -> None:
        """Stops the move's step, so that a step whose moves are required can have its pods."""
        self.halted[move.step.index] = objection.detail
        self.held[move.pod.uid] = Refusal(move.pod, move.step, move.why, objection)

    @property
    def setbacks(self) -> int:
        """It grows whenever the next plan has to try something else."""
        return len(self.failed) + len(self.halted)

    @property
    def misses_too_often(self) -> bool:
        """Whether foreseen misses are three standard deviations more frequent than foreseen."""
        expected = self._misses_foreseen
        return self._misses_seen > expected + 3 * math.sqrt(expected) + 1

    def apply(self, event: EvictionEvent) -> None:
        match event:
            case Begun(eviction=eviction):
                if (key := (eviction.namespace, eviction.pod)) in self.missed:
                    self.missed.remove(key)  # a StatefulSet's next pod has the same name
                    self._second_tries.add(eviction.uid)
                self.outcomes[Outcome.IN_FLIGHT.value] += 1
            case Evicted():
                self.evicted += 1
            case Retracted():
                self.evicted -= 1
            case Landed(move=Move() as move):
                self._learn(move, event)
            case Settled(eviction=eviction):
                self.outcomes[Outcome.IN_FLIGHT.value] -= 1
                self.outcomes[eviction.outcome.value] += 1
                self.proven += eviction.made and eviction.outcome in _CAME_BACK

    def _learn(self, move: Move, event: Landed) -> None:
        self._misses_foreseen += event.risk
        self._misses_seen += event.miss == Miss.FORESEEN
        if event.miss == Miss.FORESEEN and move.pod.uid not in self._second_tries:
            self.missed.add((move.pod.namespace, event.eviction.replacement))
        if move.presumed and event.miss is None and event.eviction.landed in move.winners:
            self.confirmed.add(move.step.index)
        if event.miss == Miss.FORESEEN and self.misses_too_often:
            self.halted[move.step.index] = (
                f"stopped after {self._misses_seen} replacements missed where "
                f"{self._misses_foreseen:.1f} were expected to; check spec.scheduler"
            )
        elif event.miss == Miss.UNEXPLAINED and move.presumed:
            self.halted[move.step.index] = f"stopped after {move.pod}: {event.eviction.detail}"


_CAME_BACK = (Outcome.IMPROVED, Outcome.BOUNCED)


def _account(move: Move) -> str:
    return f"{move.step.index}/{move.pod.node}/{move.pod.namespace}"


def _accounts(counts: dict[str, int]) -> Iterator[tuple[int, str, str]]:
    for account, count in counts.items():
        step, node, namespace = account.split("/")
        yield from [(int(step), node, namespace)] * count
