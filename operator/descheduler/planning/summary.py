"""A plan in one sentence."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from descheduler.cluster.pods import Pod
from descheduler.planning.plan import Move, Refusal, StepReport
from descheduler.plugins.context import Context
from descheduler.plugins.reasons import Reason
from descheduler.text import plural

# These are as the policy wants them, so any other refusal is the likelier surprise.
_EXPECTED = (Reason.PROTECTED, Reason.OUT_OF_SCOPE, Reason.GROUP_INCOMPLETE)
_SHORTFALLS = 2
_SCOPES = {"namespaces", "label_selector", "owner_kinds", "exclude_owner_kinds"}


def summarize(
    moves: Sequence[Move], refusals: Sequence[Refusal], steps: Sequence[StepReport]
) -> str:
    """What went wrong or is left undone comes first."""
    parts = [f"{report.step.strategy} failed: {report.error}" for report in steps if report.error]
    missed = sorted((report for report in steps if report.shortfall), key=lambda r: -r.unmet)
    parts += [report.shortfall for report in missed[:_SHORTFALLS]]
    if moves:
        counts = Counter(move.step.strategy for move in moves)
        by_strategy = ", ".join(f"{count} by {strategy}" for strategy, count in counts.items())
        parts.append(f"{plural(len(moves), 'pod')} to evict: {by_strategy}")
    if refusals:
        parts.append(_staying(refusals))
    if not (moves or refusals) and len(steps) == 1 and steps[0].idle:
        parts.append(steps[0].idle)
    elif not parts and steps:
        parts.append(f"none of its {len(steps)} strategies selects a pod")
    return ". ".join(parts) or "the policy enables no strategy"


def shortfall(
    context: Context, wanted: Collection[Pod], refusals: Mapping[Pod, Refusal]
) -> tuple[str, int]:
    """The strategy's own account or, with none, the pods that it wanted gone and that are stuck."""
    if context.shortfall:
        return context.shortfall, context.unmet
    reasons = [refusals[pod].objection.reason for pod in wanted if pod in refusals]
    if stuck := sum(reason not in _EXPECTED for reason in reasons):
        return f"{stuck} of {plural(len(wanted), 'selected pod')} cannot go", stuck
    return "", 0


def why_idle(context: Context) -> str:
    """A strategy speaks only of the pods and nodes that it was given to look at."""
    if not context.nodes.any():
        selected = "no ready node matches the policy's nodeSelector"
        return "no node is ready" if context.every_node else selected
    narrowed = not context.every_node or _leaves_pods_out(context)
    idle = context.idle or "it selects no pod"
    return f"within its scope, {idle}" if narrowed else idle


def _leaves_pods_out(context: Context) -> bool:
    scoped = not _SCOPES.isdisjoint(context.strategy.args.model_fields_set)
    return scoped and not all(map(context.covers, context.sim.pods.shapes))


def _staying(refusals: Sequence[Refusal]) -> str:
    counts = Counter(refusal.objection.reason for refusal in refusals)
    reason = max(counts, key=lambda reason: (reason not in _EXPECTED, counts[reason]))
    example = next(refusal for refusal in refusals if refusal.objection.reason == reason)
    pods = len({refusal.pod for refusal in refusals})
    who = (
        f"{pods} selected pods stay, such as {example.pod}" if pods > 1 else f"{example.pod} stays"
    )
    return f"{who}: {example.objection.detail}"
