"""Repeats a policy's runs on the model until nothing is left to do, or the runs go in circles."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from descheduler.cluster.pods import Key
from descheduler.planning.plan import Command, Move, NodeLoad, Plan, Progress
from descheduler.planning.planner import plan
from descheduler.planning.preview.effects import Cluster, apply_plan, settle
from descheduler.planning.settings import Settings
from descheduler.text import plural


class Ending(StrEnum):
    REST = "Rest"
    LOOP = "Loop"
    UNFINISHED = "Unfinished"


@dataclass(frozen=True)
class Forecast:
    ending: Ending
    runs: Sequence[tuple[Move, ...]]  # those that evict something
    period: int  # how many of the last runs repeat for ever; 0 without a loop
    last: Plan  # for the cluster as it ends up; its refusals are what is left
    end: Cluster
    loads: Sequence[NodeLoad]
    commands: Sequence[Command] = ()  # of every run, in order

    @property
    def looping(self) -> list[Move]:
        return [move for run in self.runs[len(self.runs) - self.period :] for move in run]

    @property
    def summary(self) -> str:
        pending = len(self.end.pending)
        return self._course + f". {plural(pending, 'pod')} left Pending" * bool(pending)

    @property
    def _course(self) -> str:
        done = f"{plural(sum(map(len, self.runs)), 'eviction')} in {plural(len(self.runs), 'run')}"
        if self.ending == Ending.LOOP:
            strategies = " and ".join(dict.fromkeys(move.step.strategy for move in self.looping))
            return f"Never comes to rest: {strategies} would evict the same pods again and again"
        if self.ending == Ending.UNFINISHED:
            return f"Not yet at rest after {done}"
        return f"Comes to rest after {done}" if self.runs else self.last.summary


def simulate(
    cluster: Cluster,
    settings: Settings,
    progress: Progress = Progress(),  # noqa: B008 - frozen
    peers: Sequence[Settings] = (),
    max_runs: int = 100,
    on_run: Callable[[int], None] = lambda number: None,
) -> Forecast:
    cluster = settle(cluster, settings)
    runs: list[tuple[Move, ...]] = []
    evicted: set[Key] = set()
    seen: dict[object, int] = {}
    commands: list[Command] = []
    period = 0
    current = plan(cluster.snapshot, settings, progress, cluster.usage, peers)
    first = list(current.loads)
    while current.moves and not period and len(runs) < max_runs:
        cluster, made = _run(cluster, current, settings, progress, peers)
        runs.append(tuple(move for command in made for move in command.moves))
        commands += made
        on_run(len(runs) + 1)
        evicted |= {move.pod.key for move in runs[-1]}
        period = len(runs) - seen.setdefault(_arrangement(cluster, evicted), len(runs))
        current = plan(cluster.snapshot, settings, progress, cluster.usage, peers)
    loads = [
        NodeLoad(start.node, start.zone, start.before, end.before)
        for start, end in zip(first, current.loads, strict=True)
    ]
    if not current.moves:
        return Forecast(Ending.REST, runs, 0, current, cluster, loads, commands)
    return Forecast(
        Ending.LOOP if period else Ending.UNFINISHED,
        runs,
        period,
        current,
        cluster,
        loads,
        commands,
    )


def _run(
    cluster: Cluster,
    current: Plan,
    settings: Settings,
    progress: Progress,
    peers: Sequence[Settings],
) -> tuple[Cluster, list[Command]]:
    """As a live run does, it plans again while landings may have missed, and spares new pods."""
    progress, made = replace(progress, first=cluster.snapshot), list[Command]()
    while True:
        cluster = apply_plan(cluster, current, settings)
        made += current.commands
        astray = {move.pod.key for move in current.moves if _missed(move, cluster)}
        retried = {move.pod.key for move in current.moves}.intersection(progress.missed)
        missed = astray.union(progress.missed) - retried
        if all(move.certainty == 1 for move in current.moves):
            return cluster, made
        progress = replace(progress, evicted=(*progress.evicted, *current.moves), missed=missed)
        current = plan(cluster.snapshot, settings, progress, cluster.usage, peers)


def _missed(move: Move, cluster: Cluster) -> bool:
    replacement = cluster.snapshot.pods.get(move.pod.key)
    return move.certainty < 1 and bool(replacement and replacement.node not in move.acceptable)


def _arrangement(cluster: Cluster, evicted: set[Key]) -> object:
    """Equal for two clusters that differ only in which replica is which."""
    replacements = filter(None, map(cluster.snapshot.pods.get, evicted))
    places = Counter((pod.shape, pod.node, pod.created) for pod in replacements)
    return len(evicted), frozenset(places.items()), cluster.expected_misses
