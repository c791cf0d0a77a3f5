"""Which nodes an autoscaler would remove if they were empty. Emptying any other is of no use."""

from descheduler.cluster.objects import SCALE_DOWN_DISABLED, Node
from descheduler.cluster.pods import DO_NOT_DISRUPT
from descheduler.plugins.context import Context
from descheduler.plugins.strategies.tenants import Tenants

_CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
_NEW_SECONDS = 600  # cluster-autoscaler removes no node for this long after it has added one
_BEING_REMOVED = ("ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted")


def removable(context: Context, nodes: list[int]) -> list[int]:
    """Those of the nodes that have pods and could go. If none could, `context.idle` says why."""
    records, counts = context.sim.nodes.records, Tenants.of(context).counts
    now, oldest = context.snapshot.time, min((node.created for node in records), default=0)
    used = (node for node in nodes if counts[node])
    reasons = {n: why_kept(records[n]) or _why_not_now(records[n], now, oldest) for n in used}
    found = [node for node, reason in reasons.items() if not reason]
    if reasons and not found:
        node, reason = next(iter(reasons.items()))
        context.idle = f"{records[node].name} is not emptied, since it {reason}"
    return found


def why_kept(node: Node) -> str:
    """Why no autoscaler will ever remove the node, if none will."""
    for key in (SCALE_DOWN_DISABLED, DO_NOT_DISRUPT):
        if node.annotations.get(key) == "true":
            return f"is annotated {key}"
    return "runs the control plane" if _CONTROL_PLANE in node.labels else ""


def _why_not_now(node: Node, now: float, oldest: float) -> str:
    """`oldest` is when the cluster's oldest node joined. In a new cluster no node is a newcomer."""
    if any(taint.key in _BEING_REMOVED for taint in node.taints):
        return "is already being drained by its autoscaler"
    return "has just joined" if now - node.created < _NEW_SECONDS < node.created - oldest else ""
