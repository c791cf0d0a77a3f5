"""A plan in one sentence."""

from collections import Counter
from collections.abc import Sequence

from descheduler.planning.plan import Move, Refusal, StepReport
from descheduler.plugins.context import Context
from descheduler.plugins.reasons import Reason
from descheduler.text import plural

# These are as the policy wants them, so any other refusal is the likelier surprise.
_EXPECTED = (Reason.PROTECTED, Reason.OUT_OF_SCOPE, Reason.GROUP_INCOMPLETE)
_SCOPES = {"namespaces", "label_selector", "owner_kinds", "exclude_owner_kinds"}


def summarize(
    moves: Sequence[Move], refusals: Sequence[Refusal], steps: Sequence[StepReport]
) -> str:
    parts = [f"{report.step.strategy} failed: {report.error}" for report in steps if report.error]
    if moves:
        counts = Counter(move.step.strategy for move in moves)
        by_strategy = ", ".join(f"{count} by {strategy}" for strategy, count in counts.items())
        parts.append(f"{plural(len(moves), 'pod')} to evict: {by_strategy}")
    if refusals:
        parts.append(_staying(refusals))
    if not moves:
        idle = [report for report in steps if report.idle]
        parts += [f"{r.step.strategy}: {r.idle}" if len(steps) > 1 else r.idle for r in idle]
    return ". ".join(parts) or "the policy enables no strategy"


def why_idle(context: Context) -> str:
    """A strategy speaks only of the pods and nodes that it was given to look at."""
    if not context.nodes.any():
        selected = "no ready node matches the policy's nodeSelector"
        return "no node is ready" if context.every_node else selected
    narrowed = not context.every_node or _SCOPES & context.strategy.args.model_fields_set
    idle = context.idle or "it selects no pod"
    return f"within its scope, {idle}" if narrowed else idle


def _staying(refusals: Sequence[Refusal]) -> str:
    counts = Counter(refusal.objection.reason for refusal in refusals)
    reason = max(counts, key=lambda reason: (reason not in _EXPECTED, counts[reason]))
    example = next(refusal for refusal in refusals if refusal.objection.reason == reason)
    pods = len({refusal.pod for refusal in refusals})
    who = (
        f"{pods} selected pods stay, such as {example.pod}" if pods > 1 else f"{example.pod} stays"
    )
    return f"{who}: {example.objection.detail}"
