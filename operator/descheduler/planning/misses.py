"""Puts into words why a landing will not do."""

import math
from collections.abc import Iterable

import numpy as np

from descheduler.planning.terms import Terms
from descheduler.plugins.reasons import Objection, Reason
from descheduler.scheduling.arrays import Mask
from descheduler.scheduling.filters import Fit
from descheduler.scheduling.nodes import NodeTable
from descheduler.scheduling.profiles import Check
from descheduler.scheduling.scheduler import Choice

OWN_NODE_REMEDY = "leave nodeFit out, so that its own node will do"
DIRECTING_REMEDY = "allow directing, with the chart's allow.directing or --allow-directing"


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
    stays_for_choice = own and terms.elsewhere and not terms.goal
    remedy = OWN_NODE_REMEDY if stays_for_choice else "add a node that it fits"
    return Objection(Reason.NO_ROOM, tally(fit, unwanted), remedy)


def waiver_remedy(terms: Terms, check: Check) -> str:
    setting = f"{terms.checks_setting}: {{{check}: false}}"
    return f"add a node that it fits or, if an autoscaler would, set {setting}"


def sampling_remedy(risk: float) -> str:
    percent = min(max(1, math.ceil(100 * risk)), 100)
    return f"accept the chance with disruption.samplingRiskPercent: {percent}"


def in_vain(
    nodes: NodeTable, home: int, choice: Choice, wrong: Mask, terms: Terms, sampled: bool
) -> Objection:
    """`wrong` has the plausible winners that do not serve the goal."""
    verb = "would" if np.count_nonzero(choice.winners) == 1 else "may"
    sampling = " (it scores only some nodes of a cluster this large)" if sampled else ""
    if wrong[home]:
        detail = f"the scheduler {verb} put its replacement back on {nodes.names[home]}{sampling}"
        return Objection(Reason.WOULD_RETURN, detail)
    node = choice.best if wrong[choice.best] else int(wrong.argmax())
    detail = f"the scheduler {verb} pick {nodes.names[node]}{sampling}, but {_miss(node, terms)}"
    return Objection(Reason.NO_GAIN, detail)


def _miss(node: int, terms: Terms) -> str:
    if not (terms.goal and terms.destinations[node]):
        return "that node is not ready, or not in DefaultEvictor's nodeSelector"
    return terms.goal.miss if terms.to in (None, node) else "it is meant for another node"


def not_directable(nodes: NodeTable, fit: Fit, node: int, terms: Terms, serves: bool) -> Objection:
    lead = f"its replacement cannot be sent to {nodes.names[node]}"
    for _, failure, passes in fit.verdicts:
        if not passes[node]:
            return Objection(Reason.NO_ROOM, f"{lead}: {failure}")
    why = "that would go against a stated preference" if serves else _miss(node, terms)
    return Objection(Reason.NO_GAIN, f"{lead}: {why}")
