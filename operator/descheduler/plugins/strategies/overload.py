"""What the strategies that relieve busy nodes share: when to start, and what is left at the end."""

import numpy as np

from descheduler.cluster.pods import Pod
from descheduler.plugins.context import Context
from descheduler.plugins.strategies.relief import PLACES, Relief
from descheduler.plugins.strategies.utilization import (
    A,
    Bounds,
    LoadStrategy,
    bounds_of,
    percentages,
)
from descheduler.plugins.transaction import Transaction
from descheduler.scheduling.arrays import Floats, Ints, Mask
from descheduler.text import plural


class OverloadStrategy(LoadStrategy[A]):
    def targets(self, context: Context) -> Bounds:
        raise NotImplementedError

    def why_not_start(self, context: Context) -> str:
        return ""

    def why_stop(self, context: Context) -> str:
        return ""

    def most_per_node(self, context: Context) -> int | None:
        # Where a pod's load is only a guess, the next measurement must confirm each move.
        return None if self.gauged(context).exact else 1

    def barred(self, context: Context, pod: Pod, in_advance: bool = False) -> Mask:
        """The nodes that the pod stays off although they have room.

        `in_advance` asks for an answer that holds whatever other moves are planned.
        """
        return ~context.sim.nodes.every

    def bounds(self, context: Context) -> Bounds:
        """The targets as they were before this strategy's first move."""
        return context.once(self.targets, context)

    def excess(self, context: Context) -> Floats:
        gauge = self.gauged(context)
        points = np.sum(list(gauge.excess(self.bounds(context)).values()), axis=0)
        return np.where(gauge.judged, points, 0)

    def _why_idle(self, context: Context) -> str:
        problem = self.gauged(context).problem
        return problem or ("" if context.begun else self.why_not_start(context))

    def plan(self, context: Context, transaction: Transaction) -> None:
        context.idle = self._why_idle(context)
        if context.idle:
            return
        gauge, excess = self.gauged(context), self.excess(context)
        hottest_first = np.argsort(-excess, kind="stable")[: np.count_nonzero(excess)].tolist()
        if not hottest_first:
            busiest = int(np.argmax(gauge.percent(gauge.resources[0]) * gauge.judged))
            context.idle = (
                f"no node is over {percentages(bounds_of(self.bounds(context), busiest))}"
            )
            return
        context.idle = (
            f"no pod that may go would relieve {context.sim.nodes.names[hottest_first[0]]}"
        )
        relief = Relief(self, context, transaction, hottest_first)
        relief.run()
        if left := int(np.count_nonzero(self.excess(context))):
            nodes, verb = plural(int(gauge.judged.sum()), "node"), "is" if left == 1 else "are"
            context.unmet, context.shortfall = (
                left,
                f"{left} of {nodes} {verb} still over the target",
            )
            if more := relief.more_by_directing():
                context.shortfall += f"; directing would relieve {more} more"

    def would_undo(self, context: Context, pod: Pod, landings: Ints) -> bool:
        gauge, targets = self.gauged(context), self.bounds(context)
        slot, home = context.sim.pods.slot[pod], context.home(pod)
        if not (gauge.judged & ~gauge.room_for(slot, targets))[landings].any():
            return False
        nodes = np.append(landings[gauge.judged[landings]], home)
        added = sum(
            np.clip((gauge.percent(r) - targets[r])[nodes] + share, 0, share)
            for r, share in gauge.shares(slot, nodes).items()
        )
        worse = np.asarray(added).round(PLACES)
        return bool(worse.max() > worse[-1]) and not self._why_idle(context)
