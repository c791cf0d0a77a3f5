"""Evictions, moves and refusals in the form in which they are stored."""

from collections import defaultdict
from collections.abc import Iterable

from descheduler.controller.sizes import clip
from descheduler.execution.events import Eviction, Outcome
from descheduler.planning.plan import Move, Refusal
from descheduler.policy import status

EXAMPLES = 3


def key(entry: status.Eviction) -> str:
    """An entry has no UID where the policy's CRD is one that does not keep it."""
    return entry.uid or f"{entry.namespace}/{entry.pod}"


def of_eviction(eviction: Eviction) -> status.Eviction:
    return status.Eviction(
        namespace=eviction.namespace,
        pod=eviction.pod,
        uid=eviction.uid,
        workload=clip(str(eviction.workload)),
        time=None if eviction.outcome == Outcome.PLANNED else status.moment(eviction.time),
        node=eviction.node,
        strategy=eviction.step.strategy,
        why=clip(eviction.why),
        predicted_node=eviction.predicted or None,
        directed=eviction.directed or None,
        downtime=eviction.downtime or None,
        replacement=eviction.replacement or None,
        actual_node=eviction.landed or None,
        outcome=eviction.outcome.value,
        message=clip(eviction.detail) or None,
    )


def of_move(move: Move) -> status.Eviction:
    return status.Eviction(
        namespace=move.pod.namespace,
        pod=move.pod.name,
        uid=move.pod.uid,
        workload=clip(str(move.workload)),
        node=move.pod.node,
        strategy=move.step.strategy,
        why=clip(move.why),
        predicted_node=move.landing or None,
        directed=move.directed or None,
        downtime=move.downtime or None,
        outcome=status.PLANNED,
    )


def of_refusals(refusals: Iterable[Refusal]) -> list[status.Refusals]:
    """Counted by reason, the commonest first."""
    by_reason = defaultdict(list)
    for refusal in refusals:
        by_reason[refusal.objection.reason.value].append(refusal)
    return [
        status.Refusals(
            reason=reason, count=len(group), examples=[_example(r) for r in group[:EXAMPLES]]
        )
        for reason, group in sorted(by_reason.items(), key=lambda item: -len(item[1]))
    ]


def _example(refusal: Refusal) -> status.RefusedPod:
    return status.RefusedPod(
        namespace=refusal.pod.namespace,
        pod=refusal.pod.name,
        strategy=refusal.step.strategy,
        message=clip(refusal.objection.detail),
        remedy=clip(refusal.objection.remedy) or None,
    )
