"""What would make a Pending pod fit."""

from dataclasses import replace

from descheduler.cluster.pods import Pod
from descheduler.cluster.snapshot import Snapshot
from descheduler.planning import misses
from descheduler.planning.pending import is_waiting
from descheduler.planning.planner import plan
from descheduler.planning.settings import Limits, Profile, Settings
from descheduler.plugins.evictor.default_evictor import DefaultEvictor, DefaultEvictorArgs
from descheduler.plugins.strategies.make_room import MakeRoomArgs, MakeRoomForPendingPods
from descheduler.scheduling.filters import Filters
from descheduler.scheduling.profiles import EVERY_CHECK, Check
from descheduler.scheduling.simulation import Simulation
from descheduler.text import listed, plural

_MOVES_NAMED = 10


def what_would_fit(pod: Pod, snapshot: Snapshot, settings: Settings) -> list[str]:
    """Whole sentences. The moves are those that the policy's protections would allow."""
    spec = pod.shape.spec
    if spec.gates:
        return [f"It is not scheduled until these gates are removed: {listed(spec.gates)}."]
    if pod.state.nominated_node:
        return [f"Room is being made for it on {pod.state.nominated_node}."]
    alone = snapshot.with_pods(
        drop=[p for p in snapshot.pods.values() if is_waiting(p) and p is not pod]
    )
    sim = Simulation(alone)
    if not len(sim.nodes):
        return ["The cluster has no node."]
    fit = Filters(sim).fit(pod, spec.demand)
    if fit.feasible().any():
        return [f"It fits {misses.tally(fit)}.", "Other Pending pods may take that room first."]
    said, usable = [f"It fits {misses.tally(fit)}."], fit.feasible(EVERY_CHECK - {Check.RESOURCES})
    if not usable.any():
        return [
            *said,
            "Free room would not help: change the pod's rules, or add a node that meets them.",
        ]
    for resource, amount in spec.demand.requests.items():
        if amount > (most := int(sim.nodes.allocatable(resource)[usable].max())):
            asked, has = _amount(amount, resource), _amount(most, resource)
            said.append(
                f"It asks for {asked} {resource}, and the largest node that it may use has {has}."
            )
    return said if len(said) > 1 else said + _by_moving(alone, settings)


def _by_moving(snapshot: Snapshot, settings: Settings) -> list[str]:
    profile, enabled = _profile(settings)
    trial = replace(settings, profiles=(profile,), limits=Limits(), directing=True)
    commands = plan(snapshot, trial).commands
    if not commands:
        return [
            "No move of a pod that may go makes room for it: add a node, or lower its requests."
        ]
    moves = [f"{move.pod} moved to {move.landing}" for move in commands[0].moves]
    said = [f"It would fit on {commands[0].reservations[0].node} if {listed(moves, _MOVES_NAMED)}."]
    if not enabled:
        said.append(f"The MakeRoom preset would make {plural(len(moves), 'move')} like that.")
    return said


def _profile(settings: Settings) -> tuple[Profile, bool]:
    """One that only makes room, at once, and whether the policy has that strategy."""
    at_once = MakeRoomArgs.model_validate({"waitFor": "0"})
    for profile, strategy in settings.steps:
        if isinstance(strategy, MakeRoomForPendingPods):
            args = strategy.args.model_copy(update={"wait_for": at_once.wait_for})
            return replace(profile, strategies=(MakeRoomForPendingPods(args),)), True
    evictors = (DefaultEvictor(DefaultEvictorArgs()),)
    return Profile("", (MakeRoomForPendingPods(at_once),), evictors, evictors, evictors), False


def _amount(amount: int, resource: str) -> str:
    if resource == "cpu":
        return f"{amount / 1000:g}"
    in_bytes = resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-")
    return f"{amount / 2**30:.4g}Gi" if in_bytes else str(amount)
