"""Schedules Pending pods in the simulation, as kube-scheduler will before any replacement."""

from collections.abc import Iterable

from descheduler.cluster.pods import Pod, Shape
from descheduler.planning.settings import Settings
from descheduler.scheduling.arrays import NOWHERE
from descheduler.scheduling.profiles import SchedulerProfile
from descheduler.scheduling.scheduler import Scheduler
from descheduler.scheduling.simulation import Simulation


def is_waiting(pod: Pod) -> bool:
    return pod.live and not pod.node


def waiting_pods(sim: Simulation) -> list[Pod]:
    return list(filter(is_waiting, sim.pods.at((sim.pods.home == NOWHERE).nonzero()[0])))


def schedule(pods: Iterable[Pod], scheduler: Scheduler, settings: Settings) -> None:
    """Places those that fit, in the order of the scheduler's queue."""
    sim, hopeless = scheduler.sim, set[Shape]()
    for pod in sorted(pods, key=lambda p: (-(p.shape.spec.priority or 0), p.created, p.key)):
        if pod.shape.spec.gates:
            continue
        node = sim.nodes.index.get(pod.state.nominated_node, NOWHERE)
        demand = sim.replacement_demand(pod) if pod.node else pod.shape.spec.demand
        if node == NOWHERE and pod.shape not in hopeless:
            if (feasible := scheduler.filters.fit(pod, demand).feasible()).any():
                profile = settings.scheduler_of(pod) or SchedulerProfile()
                node = scheduler.choose(pod, demand, feasible, profile).best
            else:
                hopeless.add(pod.shape)
        if node != NOWHERE:
            # One that the scheduler has turned down may never come. It keeps its room, but adds
            # no load that would drive other pods away.
            turned_down = any(c.reason == "Unschedulable" for c in pod.state.conditions)
            sim.place(sim.pods.slot[pod], node, demand, live=not turned_down)
