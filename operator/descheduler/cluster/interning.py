"""Makes pods share their Spec, Shape and State, and converts each distinct one only once.

A decoder hands over a pod with the serialised form of its three parts, less the fields marked OWN.
Those bytes are the keys here, so a replica of a known pod costs three look-ups.
"""

from collections.abc import Callable, Collection, Hashable
from hashlib import sha256
from typing import Any, NamedTuple, TypeVar

from msgspec.msgpack import encode

from descheduler.cluster import convert_pods as convert
from descheduler.cluster import wire
from descheduler.cluster.convert_pods import seconds
from descheduler.cluster.demand import Sizing, resized
from descheduler.cluster.pods import ANNOTATIONS, Pod, Shape, Spec, State

Record = TypeVar("Record", Spec, State)
Read = Callable[[Any], Any]  # turns a part of the pod, as the decoder holds it, into its wire form


class _Spec(NamedTuple):
    record: Spec
    sizing: Sizing
    names: tuple[str, ...]  # of the containers in `sizing`
    named_volumes: tuple[int, ...]  # the positions of the volumes whose names are in the record


class InternedState(NamedTuple):
    record: State
    exited: bool  # whether any container has an exit time worth reading


class Interner:
    def __init__(self) -> None:
        self._specs: dict[bytes, _Spec] = {}
        self._shapes: dict[Hashable, Shape] = {}
        self._states: dict[Hashable, InternedState] = {}
        self._values: dict[bytes, Any] = {}  # parts that differ on the wire can convert alike
        self.nodes: dict[str, str] = {}

    def keep(self, pods: Collection[Pod], shapes: Collection[Shape]) -> None:
        """Forgets whatever these pods, which have these shapes, do not use."""
        used = {shape.spec for shape in shapes} | {pod.state for pod in pods}
        # Any number of wire forms can lead to one live record, so these two start afresh.
        self._specs, self._states = {}, {}
        self._shapes = {key: s for key, s in self._shapes.items() if s in shapes}
        self._values = {key: s for key, s in self._values.items() if s in used}
        self.nodes = {pod.node: pod.node for pod in pods}

    def pod(self, given: wire.Pod) -> Pod:
        """Converts a pod that came from JSON or YAML, and blanks its own fields on the way."""
        meta, spec, status = given.metadata, given.spec, given.status
        name, node = meta.name, spec.node_name
        uid = convert.uid_of(meta.uid, "Pod", convert.namespace_of(meta), name)
        created, started = seconds(meta.creation_timestamp), seconds(status.start_time)
        transitions = []
        for condition in status.conditions:
            transitions.append(seconds(condition.last_transition_time))
            condition.last_transition_time = None
        last_exit = 0
        for ended in _exits(status):
            last_exit = max(last_exit, seconds(ended.finished_at))
            ended.finished_at = None
        for volume in spec.volumes:
            volume.name = volume.name if _name_matters(volume) else ""
        spec.node_name, status.start_time = "", None
        shape, (state, _) = self.parts(
            given,
            _as_it_is,
            encode((meta.namespace, meta.labels, meta.owner_references), order="deterministic"),
            encode(spec),
            encode(status),
            meta.annotations,
            meta.deletion_timestamp is not None,
        )
        node = self.nodes.setdefault(node, node)
        return Pod(name, uid, node, shape, state, created, started, tuple(transitions), last_exit)

    def parts(
        self,
        pod: Any,
        read: Read,
        meta_key: bytes,
        spec_key: bytes,
        status_key: bytes,
        annotations: wire.Labels,
        terminating: bool,
    ) -> tuple[Shape, InternedState]:
        spec = self._specs.get(spec_key) or self._spec(spec_key, pod, read)
        if spec.named_volumes:
            volumes = pod.spec.volumes
            spec_key += encode([volumes[position].name for position in spec.named_volumes])
            spec = self._specs.get(spec_key) or self._spec(spec_key, pod, read)

        kept: tuple[tuple[str, str], ...] = ()
        if annotations and not ANNOTATIONS.isdisjoint(annotations):
            kept = tuple(
                [(k, annotations[k]) for k in sorted(ANNOTATIONS.intersection(annotations))]
            )
        shape = self._shapes.get((meta_key, spec.record, kept))
        if shape is None:
            meta = read(pod.metadata)
            shape = Shape(
                convert.namespace_of(meta),
                meta.labels,
                {key: meta.annotations[key] for key, _ in kept},
                convert.owners(meta),
                spec.record,
            )
            # Metadata can differ in what a shape leaves out, such as blockOwnerDeletion.
            value = encode((shape.namespace, shape.labels, shape.owners), order="deterministic")
            shape = self._shapes.setdefault((sha256(value).digest(), spec.record, kept), shape)
            self._shapes[meta_key, spec.record, kept] = shape

        status = (
            self._states.get((status_key, terminating))
            or self._states.get((status_key, terminating, spec.sizing, spec.names))
            or self._status(status_key, terminating, read(pod.status), spec)
        )
        return shape, status

    def _spec(self, key: bytes, pod: Any, read: Read) -> _Spec:
        given = read(pod.spec)
        sizing = Sizing.of(given)
        names = tuple([c.name for c in given.init_containers + given.containers])
        named = tuple([i for i, volume in enumerate(given.volumes) if _name_matters(volume)])
        spec = self._specs[key] = _Spec(
            self._one(convert.spec(given, sizing)), sizing, names, named
        )
        return spec

    def _status(
        self, key: bytes, terminating: bool, given: wire.PodStatus, spec: _Spec
    ) -> InternedState:
        reported = any(
            s.resources for s in given.container_statuses + given.init_container_statuses
        )
        held = resized(spec.sizing, spec.names, given) if reported else None
        state = convert.state(given, terminating, given.qos_class or spec.sizing.qos(), held)
        status = InternedState(self._one(state), bool(_exits(given)))
        if reported or not given.qos_class:  # then it depends on the spec as well
            self._states[key, terminating, spec.sizing, spec.names] = status
        else:
            self._states[key, terminating] = status
        return status

    def _one(self, record: Record) -> Record:
        first: Record = self._values.setdefault(encode(record), record)
        return first


def _name_matters(volume: wire.Volume) -> bool:
    """Other volumes, such as the one for the token, can have another name in each replica."""
    return bool(volume.ephemeral or volume.empty_dir or volume.host_path)


def _as_it_is(part: Any) -> Any:
    return part


def _exits(status: wire.PodStatus) -> list[wire.Terminated]:
    containers = status.container_statuses + status.init_container_statuses
    return [
        state.terminated
        for container in containers + status.ephemeral_container_statuses
        for state in (container.state, container.last_state)
        if state and state.terminated
    ]
