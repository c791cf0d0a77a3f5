"""Puts into words why a landing will not do."""

import math
from collections.abc import Iterable

import numpy as np

from descheduler.planning.terms import Terms
from descheduler.plugins.reasons import Objection, Reason
from descheduler.scheduling.arrays import Mask
from descheduler.scheduling.filters import Fit
from descheduler.scheduling.nodes import NodeTable
from descheduler.scheduling.scheduler import Choice

OWN_NODE_REMEDY = "leave nodeFit out, so that its own node will do"
_SCORING_REMEDY = "if your scheduler scores nodes differently, say so under spec.scheduler"
_SAMPLING_REMEDY = (
    "raise percentageOfNodesToScore, in the scheduler and under spec.scheduler, "
    "or accept the chance with disruption.samplingRiskPercent: {}"
)


def tally(fit: Fit, unwanted: Iterable[tuple[int, str]] = ()) -> str:
    """Like the scheduler's own message. `unwanted` counts nodes that fit but are of no use."""
    feasible, unwanted = fit.feasible(), list(unwanted)
    counts = [(count, failure) for (_, failure), count in fit.failures().most_common()]
    reasons = ", ".join(f"{count} {failure}" for count, failure in counts + unwanted if count)
    fitting = np.count_nonzero(feasible) - sum(count for count, _ in unwanted)
    return f"{fitting}/{len(feasible)} nodes{': ' if reasons else ''}{reasons}"


def no_room(fit: Fit, home: int, terms: Terms) -> Objection:
    feasible = fit.feasible()
    own = int(feasible[home])
    barred = int(np.count_nonzero(feasible)) - own
    unwanted = [(barred, "not ready or outside the evictor's nodeSelector"), (own, "its own node")]
    failed = [check for (check, _), _ in fit.failures().most_common() if check in terms.checks]
    remedy = "add a node that it fits"
    if own and terms.elsewhere and not terms.goal:
        remedy = OWN_NODE_REMEDY
    elif failed:
        remedy += f" or, if an autoscaler would, set nodeFit: {{{failed[0]}: false}}"
    return Objection(Reason.NO_ROOM, tally(fit, unwanted), remedy)


def in_vain(
    nodes: NodeTable, home: int, choice: Choice, wrong: Mask, terms: Terms, risk: float | None
) -> Objection:
    """`wrong` has the plausible winners that do not serve the goal; `risk` is from sampling."""
    verb = "would" if np.count_nonzero(choice.winners) == 1 else "may"
    sampling, remedy = "", _SCORING_REMEDY
    if risk is not None:
        sampling = " (it scores only some nodes of a cluster this large)"
        remedy = _SAMPLING_REMEDY.format(max(1, math.ceil(100 * risk)))
    if wrong[home]:
        detail = f"the scheduler {verb} put its replacement back on {nodes.names[home]}{sampling}"
        return Objection(Reason.WOULD_RETURN, detail, remedy)
    node = choice.best if wrong[choice.best] else int(wrong.argmax())
    miss = "that node is not ready, or not in DefaultEvictor's nodeSelector"
    if terms.goal and terms.destinations[node]:
        miss = terms.goal.miss
    detail = f"the scheduler {verb} pick {nodes.names[node]}{sampling}, but {miss}"
    return Objection(Reason.NO_GAIN, detail, remedy)
