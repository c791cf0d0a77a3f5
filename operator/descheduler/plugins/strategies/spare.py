"""The room that packing leaves free in each zone, for rollouts and for growth."""

from collections.abc import Mapping

import numpy as np

from descheduler.cluster.objects import ZONE
from descheduler.plugins.context import Context
from descheduler.plugins.reasons import Objection, Reason
from descheduler.plugins.strategies.statement import Vacancy
from descheduler.plugins.strategies.utilization import NodeUtilization, Percents
from descheduler.scheduling.arrays import Floats, Mask

_PIECES_A_NODE, _MOST_PIECES = 8, 200  # the optimiser keeps the room in pieces, like pods


class SpareCapacity:
    """Room counts only up to the bounds that packing keeps nodes within."""

    def __init__(
        self,
        context: Context,
        amounts: Mapping[str, int],
        gauge: NodeUtilization,
        bounds: Percents,
        gone: Mask,
    ) -> None:
        self._sim, self._bounds = context.sim, bounds
        self._amounts = {resource: amount for resource, amount in amounts.items() if amount}
        self._usable, zones = gauge.open, context.sim.nodes.domains(ZONE)
        self._names, self._zone_of = ["the nodes with no zone", *zones.ids], zones.of[:-1] + 1
        self._before = {resource: self._free(resource, gone) for resource in self._amounts}

    def _free(self, resource: str, gone: Mask) -> Floats:
        most = self._sim.nodes.allocatable(resource) * self._bounds.get(resource, 100) / 100
        free = (most - self._sim.requested(resource)).clip(0) * (self._usable & ~gone)
        return np.asarray(np.bincount(self._zone_of, free, len(self._names)), float)

    def objection(self, gone: Mask) -> Objection | None:
        """A zone that had less than its spare capacity to begin with only must not lose more."""
        for resource, before in self._before.items():
            short = self._free(resource, gone) < np.minimum(before, self._amounts[resource]) - 1e-6
            if short.any():
                zone = int(short.argmax())
                where = f"zone {self._names[zone]}" if zone else self._names[zone]
                detail = f"that would leave too little spare {resource} in {where}"
                return Objection(Reason.NO_ROOM, detail, "lower spareCapacity")
        return None

    def vacancies(self) -> list[Vacancy]:
        if not self._amounts:
            return []
        nodes = self._sim.nodes
        in_nodes = max(
            amount / max(nodes.allocatable(resource).max(), 1)
            for resource, amount in self._amounts.items()
        )
        count = int(np.clip(np.ceil(in_nodes * _PIECES_A_NODE), 1, _MOST_PIECES))
        piece = {resource: -(-amount // count) for resource, amount in self._amounts.items()}
        zones = np.unique(self._zone_of[self._usable]).tolist()
        return [Vacancy(piece, self._usable & (self._zone_of == zone)) for zone in zones] * count
