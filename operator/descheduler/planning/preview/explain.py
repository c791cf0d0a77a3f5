"""Why a policy does or does not evict one pod."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from descheduler.cluster.pods import Pod
from descheduler.cluster.snapshot import Snapshot, Workload
from descheduler.planning.budgets import Budgets
from descheduler.planning.plan import Measurements, Move, Plan, Progress, Step, StepReport
from descheduler.planning.planner import Planner, plan
from descheduler.planning.settings import Settings
from descheduler.plugins.reasons import Objection


class Verdict(StrEnum):
    EVICTED = "Evicted"
    REFUSED = "Refused"
    PASSED_OVER = "PassedOver"  # it would do, but other pods are ahead of it
    NOT_SELECTED = "NotSelected"
    FAILED = "Failed"


@dataclass(frozen=True)
class Finding:
    step: Step
    verdict: Verdict
    why: str = ""
    move: Move | None = None
    objection: Objection | None = None


@dataclass(frozen=True)
class Explanation:
    time: float
    pod: Pod
    workload: Workload
    findings: Sequence[Finding]
    # These three hold whether or not a strategy selects the pod.
    protections: Sequence[tuple[str, Objection]]  # each with its profile's name
    budget: Objection | None
    fit: str

    @property
    def evicted(self) -> bool:
        return any(finding.move for finding in self.findings)


ByPolicy = Sequence[tuple[str, Explanation]]


def explain(
    pod: Pod,
    snapshot: Snapshot,
    settings: Settings,
    progress: Progress = Progress(),  # noqa: B008 - frozen
    usage: Measurements | None = None,
    peers: Sequence[Settings] = (),
) -> Explanation:
    """The real plan decides. A plan for this pod alone speaks where that one never reached it."""
    real = plan(snapshot, settings, progress, usage, peers)
    planner = Planner(snapshot, settings, progress, usage, peers)
    planner.narrow([pod])
    held = [(step.step.profile, step.context.objection(pod)) for step in planner.steps]
    protections = [(profile, objection) for profile, objection in dict.fromkeys(held) if objection]
    if pod.state.finished or not pod.shape.owners:
        fit = f"none, since it has {'finished' if pod.state.finished else 'no owner'}"
    else:
        fit = f"fits {planner.basis.placement.describe(pod)}"
    alone = replace(
        planner.plan(), refusals=tuple(r for s in planner.steps for r in s.refusals.values())
    )
    findings = [
        _outcome(pod, report, real, Verdict.EVICTED)
        or _outcome(pod, report, alone, Verdict.PASSED_OVER)
        or _unselected(pod, report, step.context.covers(pod.shape), snapshot, settings)
        for report, step in zip(real.steps, planner.steps, strict=True)
    ]
    budget = Budgets(snapshot, settings).objection(pod)
    return Explanation(
        snapshot.time, pod, snapshot.workload(pod), findings, protections, budget, fit
    )


def _outcome(pod: Pod, report: StepReport, within: Plan, if_moved: Verdict) -> Finding | None:
    step = report.step
    if report.error:
        return Finding(step, Verdict.FAILED, report.error)
    for move in within.moves:
        if move.pod is pod and move.step == step:
            return Finding(step, if_moved, move.why, move if if_moved == Verdict.EVICTED else None)
    for refusal in within.refusals:
        if refusal.pod is pod and refusal.step == step:
            return Finding(step, Verdict.REFUSED, refusal.why, objection=refusal.objection)
    return None


def _unselected(
    pod: Pod, report: StepReport, covered: bool, snapshot: Snapshot, settings: Settings
) -> Finding:
    node, why = snapshot.nodes.get(pod.node), report.idle
    if pod.state.terminating:
        why = "it is already terminating"
    elif not covered:
        why = "the strategy's namespaces or labelSelector leave it out"
    elif node and not settings.nodes.matches(node.labels):
        why = f"the policy's nodeSelector leaves out {node.name}"
    elif node and not node.ready:
        why = f"{node.name} is not Ready"
    return Finding(report.step, Verdict.NOT_SELECTED, why)


def summarize(by_policy: ByPolicy) -> str:
    """One sentence, on the finding that comes closest to an eviction."""
    pod, order = by_policy[0][1].pod, list(Verdict)
    found = [(name, finding) for name, each in by_policy for finding in each.findings]
    for name, finding in sorted(found, key=lambda pair: order.index(pair[1].verdict)):
        strategy = finding.step.strategy
        if finding.move:
            return f"{pod} would be evicted by {strategy} of policy {name}: {finding.why}"
        if finding.objection:
            return f"{pod} stays: {finding.objection.detail}"
        if finding.verdict == Verdict.PASSED_OVER:
            return f"{pod} stays for now: {strategy} could evict it, but other pods go first"
    return f"{pod} stays: no strategy selects it"
