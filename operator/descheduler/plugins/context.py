"""What a plugin may read while one strategy of one profile is planned."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from descheduler.cluster.objects import Budget
from descheduler.cluster.pods import CONFIG_SOURCE, MIRROR, Key, Pod, Shape
from descheduler.cluster.snapshot import Snapshot
from descheduler.cluster.workloads import Workloads, is_primary
from descheduler.plugins import replacement
from descheduler.plugins.reasons import Objection, Reason
from descheduler.scheduling.arrays import Ints, Mask
from descheduler.scheduling.profiles import EVERY_CHECK, Check
from descheduler.scheduling.scheduler import Scheduler
from descheduler.scheduling.simulation import Simulation

if TYPE_CHECKING:
    from descheduler.plugins.contract import Evictor, Strategy

T = TypeVar("T")


class Cancelled(BaseException):
    """Nobody waits for the plan any more. A plugin's `except Exception` lets it pass."""


@dataclass
class Context:
    scheduler: Scheduler
    strategy: "Strategy[Any]"
    nodes: Mask  # the run's one list of nodes: ready, and matching the policy's nodeSelector
    available: Mask  # by slot: not terminating, and not yet in the plan
    budgets_of: Callable[[Shape], list[Budget]]
    filters: Sequence[Callable[["Context", Pod], Objection | None]]
    workloads: Workloads
    moving: bool = True  # the pods in question are to be moved, not restarted or cleaned up
    recovering: Collection[Key] = ()  # pods that were evicted, and are being replaced
    every_node: bool = True  # the policy has no nodeSelector
    own_pod: Key | None = None
    checks: frozenset[Check] = EVERY_CHECK
    steering: bool = False
    directing: bool = False
    cancelled: Callable[[], bool] = bool
    evicted: Counter[str] = field(default_factory=Counter)  # by this strategy this run, by node
    idle: str = ""  # a strategy sets this to say why it selects nothing
    shortfall: str = ""  # and this, to say what its moves leave of its goal
    unmet: int = 0  # the figure in `shortfall`
    notices: list[str] = field(default_factory=list)
    _remembered: dict[object, Any] = field(default_factory=dict)

    @property
    def sim(self) -> Simulation:
        return self.scheduler.sim

    @property
    def snapshot(self) -> Snapshot:
        return self.scheduler.sim.snapshot

    @property
    def begun(self) -> bool:
        """Conditions for starting, such as enough idle nodes, need not hold to the end."""
        return self.evicted.total() > 0

    def check_cancelled(self) -> None:
        """A long search calls this now and then."""
        if self.cancelled():
            raise Cancelled

    def home(self, pod: Pod) -> int:
        return self.sim.nodes.index[pod.node]

    def candidates(self, slots: Ints) -> list[Pod]:
        """The live pods among these that are on the run's nodes and in the strategy's scope."""
        sim = self.sim
        slots = slots[self.available[slots] & (sim.first_held_at[slots] >= 0)]
        pods = sim.pods.at(slots[self.nodes[sim.pods.home[slots]]])
        # Snapshots list pods in no set order, and equal clusters must give equal plans.
        return sorted((pod for pod in pods if self.covers(pod.shape)), key=lambda pod: pod.key)

    def covers(self, shape: Shape) -> bool:
        return self.once(self.strategy.covers, self.snapshot, shape, key=shape)

    def once(self, work: Callable[..., T], *args: Any, key: object = None) -> T:
        """Calls `work` only the first time that it is asked for with this key."""
        slot = work, key
        if slot not in self._remembered:
            self._remembered[slot] = work(*args)
        result: T = self._remembered[slot]
        return result

    def objection(self, pod: Pod) -> Objection | None:
        """What protects a pod. A strategy may ask in order to plan around it; it need not."""
        if fixed := self._always_protected(pod):
            return Objection(Reason.PROTECTED, fixed)
        for check in self.filters:
            try:
                if objection := check(self, pod):
                    return objection
            except Exception as error:
                return plugin_failed(check.__self__, error)  # type: ignore[attr-defined]
        if pod.state.finished or not pod.node:
            return None
        objection = self.once(replacement.of_replicas, self.snapshot, pod, key=pod.shape)
        return objection or replacement.of_member(self.snapshot, pod, self.recovering)

    def disruption(self, pod: Pod) -> int:
        """What evicting it costs: 2 for a database's primary, 1 for a last replica, or else 0."""
        if pod.state.ready and is_primary(pod.shape):
            return 2
        return int(self.workloads.is_last_replica(pod))

    def may_evict(self, pod: Pod) -> bool:
        return self.covers(pod.shape) and self.objection(pod) is None

    def _always_protected(self, pod: Pod) -> str:
        if belongs_to_kubelet(pod.shape):
            return "it is a static pod, which only its kubelet can stop"
        if pod.state.terminating:
            return "it is already terminating"
        return "it is this operator" if self.own_pod and pod.key == self.own_pod else ""


def belongs_to_kubelet(shape: Shape) -> bool:
    return MIRROR in shape.annotations or shape.annotations.get(CONFIG_SOURCE, "api") != "api"


def plugin_failed(plugin: "Evictor[Any]", error: Exception) -> Objection:
    return Objection(Reason.PLUGIN_FAILED, f"{plugin.name} raised {error!r}")
