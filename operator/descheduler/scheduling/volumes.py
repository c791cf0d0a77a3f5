"""The volume filters: where a claim can be reached, who else uses it, and attach limits."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce

import numpy as np

from descheduler.cluster.objects import Claim, StorageClass, Volume
from descheduler.cluster.pods import Key, Pod, Shape
from descheduler.cluster.selectors import Requirement
from descheduler.scheduling.arrays import NONE, NOWHERE, Ints, Mask, count_by, memo
from descheduler.scheduling.nodes import BETA_LABELS
from descheduler.scheduling.simulation import Simulation

_ZONE_LABELS = (*BETA_LABELS, *BETA_LABELS.values())
_CURRENT_LABELS = {beta: key for key, beta in BETA_LABELS.items()}
_NO_PROVISIONER = "kubernetes.io/no-provisioner"
_UNLIMITED = 2**31


@dataclass
class _Uses:
    """Who uses the volumes of one CSI driver."""

    ids: dict[str, int] = field(default_factory=dict)
    by_pods: list[tuple[int, int]] = field(default_factory=list)  # slot and volume
    by_attachments: list[tuple[int, int]] = field(default_factory=list)  # node and volume

    def id(self, handle: str) -> int:
        return self.ids.setdefault(handle, len(self.ids))

    @cached_property
    def _columns(self) -> tuple[Ints, Ints, Ints]:
        both = np.array(self.by_pods + self.by_attachments, np.int64).reshape(-1, 2)
        return both[: len(self.by_pods), 0], both[len(self.by_pods) :, 0], both[:, 1]

    def holders(self, handles: set[str], held_at: Ints) -> Ints:
        """The nodes where pods use these volumes, each once for every volume."""
        mine = {self.ids[handle] for handle in handles if handle in self.ids}
        slots, _, volumes = self._columns
        found = [np.unique(held_at[slots[volumes[: len(slots)] == volume]]) for volume in mine]
        return np.concatenate([NONE, *found])

    def attached(self, held_at: Ints) -> Ints:
        """The node of each distinct pair of node and volume."""
        slots, nodes, volumes = self._columns
        size = len(self.ids) + 1
        pairs = np.sort(np.concatenate([held_at[slots], nodes]) * size + volumes)
        distinct: Ints = pairs[np.diff(pairs, prepend=-size - 1) != 0]
        return distinct // size


class Volumes:
    def __init__(self, sim: Simulation) -> None:
        self._sim, self._snapshot, self._nodes = sim, sim.snapshot, sim.nodes

    def claims(self, pod: Pod) -> list[Claim | None]:
        return [self._snapshot.claims.get((pod.namespace, name)) for name in pod.shape.spec.claims]

    def _ephemeral(self, pod: Pod) -> list[Claim | None]:
        names = (f"{pod.name}-{volume}" for volume in pod.shape.spec.ephemeral_claims)
        return [self._snapshot.claims.get((pod.namespace, name)) for name in names]

    def _class(self, claim: Claim | None) -> StorageClass | None:
        return self._snapshot.storage_classes.get(claim.storage_class) if claim else None

    def verdicts(self, pod: Pod) -> Iterator[tuple[str, Mask]]:
        claims, nowhere = self.claims(pod), ~self._nodes.every
        for claim in claims:
            if claim is None or claim.unusable:
                yield "volume claim missing", nowhere
                continue
            if "ReadWriteOncePod" in claim.access_modes and self._in_use(claim):
                yield "volume in use by another pod", nowhere
            if not claim.volume:
                yield "volume cannot be provisioned", self._provisionable(claim, in_advance=False)
            elif volume := self._snapshot.volumes.get(claim.volume):
                yield "volume node affinity", self._nodes.matching(volume.terms)
                yield "volume zone", self._in_zone(volume)
            else:
                yield "volume missing", nowhere
        # A replacement gets ephemeral volumes of its own; the old claims only tell their class.
        ephemeral = self._ephemeral(pod)
        for claim in ephemeral:
            yield "volume cannot be provisioned", self._provisionable(claim, in_advance=True)
        if pod.shape.spec.disks:
            yield "disk in use", self._disks_free(pod.shape)
        if self._snapshot.attach_limits:
            yield from self._within_limits(claims, ephemeral)

    def _provisionable(self, claim: Claim | None, in_advance: bool) -> Mask:
        kind = self._class(claim)
        # Matching a claim to volumes that were made by hand is not modelled.
        if kind and kind.provisioner != _NO_PROVISIONER and (in_advance or kind.waits_for_consumer):
            return self._nodes.matching(kind.terms)
        return ~self._nodes.every

    def _in_zone(self, volume: Volume) -> Mask:
        mask = self._nodes.every
        for key in volume.labels.keys() & _ZONE_LABELS:
            zones = tuple(zone.strip() for zone in volume.labels[key].split("__"))
            wanted, own = Requirement(key, "In", zones), self._nodes.domains(key)
            fallback = self._nodes.domains(_CURRENT_LABELS.get(key, key)).satisfying(wanted)
            mask = mask & (own.satisfying(wanted) | ~own.labelled & fallback | self._zoneless)
        return mask

    @cached_property
    def _zoneless(self) -> Mask:
        return ~reduce(np.logical_or, [self._nodes.domains(key).labelled for key in _ZONE_LABELS])

    def _in_use(self, claim: Claim) -> bool:
        users = self._sim.pods.slots(self._users.get((claim.namespace, claim.name), []))
        return bool((self._sim.held_at[users] != NOWHERE).any())

    @cached_property
    def _users(self) -> Mapping[Key, list[Shape]]:
        users = defaultdict(list)
        for shape in self._sim.pods.having("claims"):
            for name in shape.spec.claims:
                users[shape.namespace, name].append(shape)
        return users

    def _disks_free(self, shape: Shape) -> Mask:
        rivals = [
            other
            for other in self._sim.pods.having("disks")
            if any(
                mine.identity == theirs.identity and not (mine.shareable and theirs.shareable)
                for mine in shape.spec.disks
                for theirs in other.spec.disks
            )
        ]
        return ~self._nodes.mask(self._sim.held_at[self._sim.pods.slots(rivals)])

    def _attachment(self, claim: Claim | None) -> tuple[str, str] | None:
        """The driver that a claim counts against, and what tells its volume from others."""
        if claim and (volume := self._snapshot.volumes.get(claim.volume)):
            return volume.driver, volume.handle
        kind = self._class(claim)
        return (kind.provisioner, f"{claim.namespace}/{claim.name}") if claim and kind else None

    def _within_limits(
        self, claims: list[Claim | None], ephemeral: list[Claim | None]
    ) -> Iterator[tuple[str, Mask]]:
        wanted: dict[str, set[str]] = defaultdict(set)
        for driver, handle in filter(None, map(self._attachment, claims)):
            wanted[driver].add(handle)
        for driver, handle in filter(None, map(self._attachment, ephemeral)):
            wanted[driver].add(f"the successor of {handle}")
        size = len(self._nodes)
        for driver, handles in wanted.items():
            uses, held_at = self._uses[driver], self._sim.held_at
            # A volume that is still attached, with no pod, takes a place and counts as new too.
            new = len(handles) - count_by(uses.holders(handles, held_at), size)[:-1]
            room = self._limits(driver) - count_by(uses.attached(held_at), size)[:-1]
            yield "too many volumes", (new == 0) | (new <= room)

    @memo
    def _limits(self, driver: str) -> Ints:
        limits = self._snapshot.attach_limits
        return np.array([limits.get(n, {}).get(driver, _UNLIMITED) for n in self._nodes.names])

    @cached_property
    def _uses(self) -> Mapping[str, _Uses]:
        uses: dict[str, _Uses] = defaultdict(_Uses)
        pods = self._sim.pods
        slots = pods.slots({*pods.having("claims"), *pods.having("ephemeral_claims")})
        for slot, pod in zip(slots.tolist(), pods.at(slots), strict=True):
            claims = self.claims(pod) + self._ephemeral(pod)
            for driver, handle in filter(None, map(self._attachment, claims)):
                uses[driver].by_pods.append((slot, uses[driver].id(handle)))
        counted = self._sim.release.counts_attachments
        for attachment in self._snapshot.attachments.values() if counted else ():
            if volume := self._snapshot.volumes.get(attachment.volume):
                node, of = self._nodes.index.get(attachment.node, NOWHERE), uses[attachment.driver]
                of.by_attachments.append((node, of.id(volume.handle)))
        return uses
