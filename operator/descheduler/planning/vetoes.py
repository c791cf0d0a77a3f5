"""Keeps one strategy from undoing another's work, within a policy and across policies."""

import traceback

import numpy as np

from descheduler.cluster.pods import Pod
from descheduler.plugins.context import Context
from descheduler.plugins.reasons import Objection, Reason
from descheduler.plugins.transaction import Landing


class Vetoes:
    def __init__(self, contexts: list[Context]) -> None:
        self._contexts = contexts
        self.errors: dict[
            str, str
        ] = {}  # a sentence on each strategy that raised, and its traceback

    def against(self, mover: Context, pod: Pod, landing: Landing) -> Objection | None:
        winners = np.flatnonzero(landing.winners & landing.acceptable)
        for other in self._contexts if len(winners) else ():
            name = other.strategy.name
            try:
                if other is not mover and other.strategy.would_undo(other, pod, winners):
                    where = mover.sim.nodes.names[landing.node]
                    detail = f"moving it to {where} works against {name}"
                    return Objection(Reason.WOULD_BE_UNDONE, detail, f"loosen or disable {name}")
            except Exception as error:  # One broken strategy must not stop all the others.
                notice = f"{name} could veto no move, since its would_undo raised {error!r}"
                self.errors.setdefault(notice, traceback.format_exc())
        return None
