"""A simulation that follows the cluster from snapshot to snapshot, at the cost of what changed.

Each shape has a few vacant slots for its new pods. A pod of a shape that is new takes one of the
slots for strangers, where only its requests count. The simulation is built anew where that will
not do.
"""

from collections import Counter
from dataclasses import replace

from msgspec import structs

from descheduler.cluster.objects import Node
from descheduler.cluster.pods import Demand, Pod, Shape, Spec, State
from descheduler.cluster.snapshot import Snapshot
from descheduler.planning.pending import is_waiting, waiting_pods
from descheduler.planning.plan import Measurements
from descheduler.scheduling.arrays import NOWHERE
from descheduler.scheduling.scheduler import Scheduler
from descheduler.scheduling.simulation import Simulation

_VACANT = State("Succeeded", finished=True)
_STRANGER = Shape("", {}, {}, (), Spec(Demand({}, (0, 0))))
_STRANGERS = 500
_LIFETIME = 60  # seconds; the images on nodes change all the time, and are read again this often
_TABLES = (
    "services", "namespaces", "claims", "volumes", "storage_classes", "attach_limits", "attachments"
)  # fmt: skip


class Outgrown(Exception):
    """The mirror cannot show this change, and must be built anew."""


class Mirror:
    def __init__(self, snapshot: Snapshot, usage: Measurements, expected: list[Shape]) -> None:
        """`expected` has the shapes of replacements to come, which may have no pod at present."""
        shapes = {
            s: (*pods, *_vacancies(s, _spare(len(pods)))) for s, pods in snapshot.shapes.items()
        }
        for shape in expected:
            shapes[shape] = (*shapes.get(shape, ()), *_vacancies(shape, 1))
        shapes[_STRANGER] = _vacancies(_STRANGER, _STRANGERS)
        self.sim = Simulation(replace(snapshot, shapes=shapes), usage)
        self.sim.snapshot = self._first = snapshot
        self.scheduler = Scheduler(self.sim)
        self.waiting = set(waiting_pods(self.sim))
        self._vacant: dict[Shape, list[int]] = {}
        self._shapes = shapes.keys()
        self._strangers: set[Pod] = set()

    def advance(self, snapshot: Snapshot, usage: Measurements) -> None:
        if snapshot is self.sim.snapshot:
            return
        first, before, now = self._first, self.sim.snapshot.shapes, snapshot.shapes
        same = all(getattr(first, table) == getattr(snapshot, table) for table in _TABLES)
        recent = abs(snapshot.time - first.time) < _LIFETIME
        # A measurement includes the pods that have arrived, which would then count twice.
        if usage or not (same and recent and self._has_same_nodes(snapshot)):
            raise Outgrown
        changed = [shape for shape, pods in now.items() if before.get(shape) is not pods]
        for shape in (*(before.keys() - now.keys()), *changed):
            self._update(before.get(shape, ()), now.get(shape, ()))
        self.sim.snapshot = snapshot

    def _has_same_nodes(self, snapshot: Snapshot) -> bool:
        old, new = self.sim.snapshot.nodes, snapshot.nodes
        return old == new or (
            old.keys() == new.keys()
            and all(node is old[name] or _alike(node, old[name]) for name, node in new.items())
        )

    def _update(self, before: tuple[Pod, ...], now: tuple[Pod, ...]) -> None:
        table, staying = self.sim.pods, set(before).intersection(now)
        gone = {pod.uid: pod for pod in before if pod not in staying and pod in table.slot}
        for pod in now:
            if pod not in staying and (pod.node or not pod.shape.spec.gates):
                old = gone.pop(pod.uid, None)
                self._put(table.slot[old] if old else self._take_vacancy(pod.shape), pod, old)
        for pod in gone.values():
            slot, shape = table.slot[pod], self._slot_shape(pod.shape)
            self.vacancies(shape).append(slot)
            self._put(slot, _vacancies(shape, 1)[0], pod)

    def _put(self, slot: int, pod: Pod, old: Pod | None) -> None:
        sim = self.sim
        sim.pods.swap(slot, pod)
        self.waiting.discard(old or pod)
        self._strangers.discard(old or pod)
        if is_waiting(pod):
            self.waiting.add(pod)
        if pod.shape not in self._shapes:
            self._strangers.add(pod)
        node = NOWHERE if pod.state.finished else sim.nodes.index.get(pod.node, NOWHERE)
        if node == NOWHERE:
            sim.remove(slot)
        elif not (old and old.node == pod.node and old.state.resized == pod.state.resized):
            sim.place(slot, node, pod.state.resized or pod.shape.spec.demand, live=pod.live)
        elif not pod.live:
            sim.terminate(slot)
        elif not old.live:  # It was only shown as terminating, and has stayed.
            raise Outgrown

    def _slot_shape(self, shape: Shape) -> Shape:
        return shape if shape in self._shapes else _STRANGER

    def vacancies(self, shape: Shape) -> list[int]:
        """The free slots for a pod of this shape."""
        shape, table = self._slot_shape(shape), self.sim.pods
        if shape not in self._vacant:
            slots = table.slots([shape]).tolist()
            self._vacant[shape] = [slot for slot in slots if table.records[slot].state is _VACANT]
        return self._vacant[shape]

    def _take_vacancy(self, shape: Shape) -> int:
        spec = shape.spec
        affects_others = (
            spec.affinity or spec.anti_affinity or spec.preferred_pods or spec.host_ports
        ) or (spec.claims or spec.ephemeral_claims or spec.disks)
        if not self.vacancies(shape) or (affects_others and shape not in self._shapes):
            raise Outgrown
        return self.vacancies(shape).pop()

    def require(self, pod: Pod | None, expected: list[Shape]) -> None:
        """Raises Outgrown unless it shows the pod, and all that its replacement depends on."""
        for shape, count in Counter(expected).items():
            if shape not in self._shapes or len(self.vacancies(shape)) < count:
                raise Outgrown
        if pod is None:
            return
        slot = self.sim.pods.slot.get(pod)
        if slot is None or slot in self.sim.arrivals:
            raise Outgrown
        spec = pod.shape.spec
        terms = (*spec.affinity, *spec.anti_affinity, *(term for _, term in spec.preferred_pods))
        selectors = [term.selector for term in terms] + [each.selector for each in spec.spread]
        for shape in {stranger.shape for stranger in self._strangers}:
            related = shape.owners[:1] == pod.shape.owners[:1]
            if related or any(selector.matches(shape.labels) for selector in selectors):
                raise Outgrown


def _spare(replicas: int) -> int:
    """A replacement needs a slot while the pod that it replaces still holds one."""
    return 1 + min(replicas, 10) + replicas // 8


def _vacancies(shape: Shape, count: int) -> tuple[Pod, ...]:
    return (Pod("", "", "", shape, _VACANT),) * count


def _alike(new: Node, old: Node) -> bool:
    return structs.astuple(structs.replace(new, images=old.images)) == structs.astuple(old)
