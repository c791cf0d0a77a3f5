"""What a cluster does once pods are evicted: owners replace them and the scheduler places those.

The clock stands still, or an age limit would find new pods to restart for ever. A replacement has
a new UID but keeps its pod's name, so that a reader can follow it from run to run.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

from msgspec import structs

from descheduler.cluster.objects import Budget
from descheduler.cluster.owners import Replaces, controller_kind
from descheduler.cluster.pods import Condition, ContainerState, Key, Pod, State
from descheduler.cluster.snapshot import Snapshot
from descheduler.cluster.usage import Reading, Usage, UsageQuery
from descheduler.planning import misses, pending
from descheduler.planning.placement import tie
from descheduler.planning.plan import Intent, Measurements, Plan, Reservation
from descheduler.planning.settings import Settings
from descheduler.scheduling.arrays import NOWHERE
from descheduler.scheduling.pods import SelectorIndex
from descheduler.scheduling.profiles import SchedulerProfile
from descheduler.scheduling.scheduler import Scheduler
from descheduler.scheduling.simulation import Simulation

_READY = tuple(Condition(kind, "True") for kind in ("PodScheduled", "ContainersReady", "Ready"))
_UNSCHEDULABLE = (Condition("PodScheduled", "False", "Unschedulable"),)


@dataclass(frozen=True)
class Cluster:
    snapshot: Snapshot
    usage: Measurements = field(default_factory=dict)
    pending: Mapping[Pod, str] = field(default_factory=dict)  # those that fit nowhere, and why
    expected_misses: float = 0  # the part of a miss that the moves so far have not had yet


class Departure(NamedTuple):
    pod: Pod
    landing: str = ""  # "" leaves it to the scheduler
    keeps_age: bool = False
    missed: Collection[str] = ()  # nodes that the scheduler's sample does not reach this time


def apply_plan(cluster: Cluster, plan: Plan, settings: Settings) -> Cluster:
    """Uncertain landings miss as often as they are expected to, at even intervals."""
    departures, expected = [], cluster.expected_misses
    for move in plan.moves:
        count, expected = divmod(expected + 1 - move.certainty, 1)
        # A real replacement soon outgrows minPodAge. Here it never would, which could hide a loop.
        keeps_age = move.intent == Intent.MOVE
        departures.append(
            Departure(move.pod, move.landing, keeps_age, move.acceptable if count else ())
        )
    after = settle(
        cluster, settings, departures, [r for c in plan.commands for r in c.reservations]
    )
    return replace(after, expected_misses=expected)


def settle(
    cluster: Cluster,
    settings: Settings,
    departures: Iterable[Departure] = (),
    reservations: Iterable[Reservation] = (),
) -> Cluster:
    """The cluster once these pods are gone, and every pod that can start is Ready."""
    snapshot, departures = cluster.snapshot, list(departures)
    scheduler = Scheduler(sim := Simulation(snapshot, cluster.usage))
    successors: dict[Pod, Pod] = {}
    for pod, landing, keeps_age, missed in departures:
        sim.remove(sim.pods.slot[pod])
        if _is_replaced(pod, snapshot):
            created = pod.created if keeps_age else int(snapshot.time)
            successors[pod] = Pod(pod.name, f"{pod.uid}+", "", pod.shape, pod.state, created)
            if missed:
                landing = _miss(pod, missed, scheduler, settings) or landing
            if node := pod.node if tie(snapshot, pod) else landing:
                sim.place(sim.pods.slot[pod], sim.nodes.index[node], sim.replacement_demand(pod))
    leaving = [departure.pod for departure in departures]
    waiting = {pod: pod for pod in pending.waiting_pods(sim)}
    for pod in leaving:
        waiting.pop(pod, None)
    waiting |= {old: new for old, new in successors.items() if _node_of(old, sim) == ""}
    for reservation in reservations:
        pod, index = reservation.pod, sim.nodes.index[reservation.node]
        sim.place(sim.pods.slot[pod], index, pod.shape.spec.demand)
    pending.schedule((pod for pod in waiting if not _node_of(pod, sim)), scheduler, settings)
    unfit = {pod.shape: pod for pod in waiting if not _node_of(pod, sim)}
    causes = {shape: _why_pending(pod, scheduler) for shape, pod in unfit.items()}
    placed = {old: _on(_node_of(old, sim), new) for old, new in (successors | waiting).items()}
    dropped = {*leaving, *placed}
    after = snapshot.with_pods(add=placed.values(), drop=dropped)
    return Cluster(
        replace(after, budgets=_recovered(snapshot.budgets, dropped, placed.values())),
        {query: _shifted(query, usage, scheduler) for query, usage in cluster.usage.items()},
        {pod: causes[pod.shape] for pod in placed.values() if not pod.node},
    )


def _is_replaced(pod: Pod, snapshot: Snapshot) -> bool:
    # A pod that has finished or is on its way out has its successor already, if it gets one.
    if controller_kind(pod.shape).replaces is Replaces.NEVER or not pod.live:
        return False
    return not pod.node or pod.node in snapshot.nodes or not tie(snapshot, pod)


def _node_of(pod: Pod, sim: Simulation) -> str:
    node = sim.held_at[sim.pods.slot[pod]]
    return "" if node == NOWHERE else sim.nodes.names[node]


def _miss(pod: Pod, missed: Collection[str], scheduler: Scheduler, settings: Settings) -> str:
    """The node that wins when the scheduler's sample has none of those that were meant."""
    nodes, demand = scheduler.sim.nodes, scheduler.sim.replacement_demand(pod)
    feasible = scheduler.filters.fit(pod, demand).feasible()
    feasible &= ~nodes.mask([nodes.index[name] for name in missed])
    profile = settings.scheduler_of(pod) or SchedulerProfile()
    return (
        nodes.names[scheduler.choose(pod, demand, feasible, profile).best] if feasible.any() else ""
    )


def _why_pending(pod: Pod, scheduler: Scheduler) -> str:
    if pod.shape.spec.gates:
        return "it has a scheduling gate"
    return misses.tally(scheduler.filters.fit(pod, scheduler.sim.replacement_demand(pod)))


def _on(node: str, pod: Pod) -> Pod:
    state = _state(bool(node), pod.state.qos, len(pod.shape.spec.containers))
    times = (0,) * len(state.conditions)  # With no time on record it is available at once.
    return Pod(
        pod.name, pod.uid, node, pod.shape, state, pod.created, pod.created * bool(node), times
    )


@cache
def _state(placed: bool, qos: str, containers: int) -> State:
    if not placed:
        return State("Pending", qos=qos, conditions=_UNSCHEDULABLE)
    running = (ContainerState("app", "running"),) * containers
    return State("Running", ready=True, qos=qos, conditions=_READY, containers=running)


def _recovered(
    budgets: Mapping[Key, Budget], dropped: Iterable[Pod], added: Iterable[Pod]
) -> Mapping[Key, Budget]:
    gained = Counter(pod.shape for pod in added if pod.state.ready)
    gained.subtract(pod.shape for pod in dropped if pod.state.ready)
    index = SelectorIndex((key[:1], budget.selector, key) for key, budget in budgets.items())
    result = dict(budgets)
    for shape, count in gained.items():
        for key in index.find(shape.namespace, shape.labels) if count else ():
            healthy = result[key].healthy + count
            allowed = max(0, healthy - result[key].desired)
            result[key] = structs.replace(result[key], healthy=healthy, allowed=allowed)
    return result


def _shifted(query: UsageQuery, usage: Usage, scheduler: Scheduler) -> Usage:
    """Measured load goes with the pods that moved."""
    nodes = {name: dict(readings) for name, readings in usage.nodes.items()}
    for resource in {resource for readings in nodes.values() for resource in readings}:
        load = scheduler.measured(query, resource)
        shifts = (load.mean - load.first_mean) / load.capacity.clip(min=1)
        for node in (load.known & (shifts != 0)).nonzero()[0]:
            readings, shift = nodes[scheduler.sim.nodes.names[node]], float(shifts[node])
            was = readings[resource]
            mean, low, latest = (max(0, x + shift) for x in (was.mean, was.low, was.latest))
            readings[resource] = Reading(mean, was.deviation, low, latest)
    return replace(usage, nodes=nodes)
