"""The view of why one pod is or is not evicted."""

from collections.abc import Sequence

from descheduler.cli.view import highlights
from descheduler.cli.view.model import (
    API_VERSION,
    ExplanationView,
    FindingView,
    ObjectionView,
    PolicyAnswer,
    ProtectionView,
    ReplicaView,
    timestamp,
)
from descheduler.cli.view.plans import view_move
from descheduler.cluster.pods import Pod
from descheduler.planning.plan import Plan
from descheduler.planning.preview.explain import ByPolicy, Explanation, Finding, summarize
from descheduler.plugins.reasons import Objection


def view_explanations(
    notices: Sequence[str],
    by_policy: ByPolicy,
    to_fit: Sequence[list[str]],
    replicas: Sequence[ReplicaView],
) -> ExplanationView:
    first = by_policy[0][1]
    policies = [_answer(*each, said) for each, said in zip(by_policy, to_fit, strict=True)]
    evictions = [step.eviction for each in policies for step in each.steps if step.eviction]
    marks = f" ({', '.join(evictions[0].marks)})" if evictions and evictions[0].marks else ""
    summary = summarize(by_policy) + marks
    if to_fit[0] and not evictions:
        summary = " ".join([f"{first.pod} is Pending.", *to_fit[0]])
    return ExplanationView(
        api_version=API_VERSION,
        kind="Explanation",
        time=timestamp(first.time),
        summary=summary,
        notices=list(notices),
        namespace=first.pod.namespace,
        pod=first.pod.name,
        node=first.pod.node,
        phase=first.pod.state.phase,
        workload=str(first.workload),
        highlights=list(highlights.of_evictions(evictions[:1])),
        policies=policies,
        replicas=list(replicas),
    )


def view_replicas(pods: Sequence[Pod], plans: Sequence[Plan]) -> list[ReplicaView]:
    """A line for each pod: first those to be evicted, then those selected in vain."""
    moves = {move.pod: move for plan in reversed(plans) for move in plan.moves}
    refusals = {each.pod: each for plan in reversed(plans) for each in reversed(plan.refusals)}

    def outlook(pod: Pod) -> str:
        if move := moves.get(pod):
            marks = "".join(f", {mark}" for mark in view_move(move).marks)
            return f"evicted by {move.step.strategy}{marks}"
        if refusal := refusals.get(pod):
            return f"stays: {refusal.objection.detail}"
        return "stays: no strategy selects it" if pod.node else "waits for a node"

    return [
        ReplicaView(pod.namespace, pod.name, pod.node, pod in moves, outlook(pod))
        for pod in sorted(pods, key=lambda pod: (pod not in moves, pod not in refusals, pod.name))
    ]


def _answer(name: str, explanation: Explanation, to_fit: list[str]) -> PolicyAnswer:
    budget = explanation.budget
    return PolicyAnswer(
        name=name,
        evicted=explanation.evicted,
        fit=explanation.fit,
        to_fit=to_fit,
        budget=ObjectionView(*_words(budget)) if budget else None,
        protections=[
            ProtectionView(*_words(objection), profile)
            for profile, objection in explanation.protections
        ],
        steps=[_finding(finding) for finding in explanation.findings],
    )


def _finding(finding: Finding) -> FindingView:
    reason, detail, remedy = _words(finding.objection) if finding.objection else ("", "", "")
    return FindingView(
        profile=finding.step.profile,
        strategy=finding.step.strategy,
        verdict=finding.verdict.value,
        why=finding.why,
        landing=finding.move.landing if finding.move else "",
        reason=reason,
        detail=detail,
        remedy=remedy,
        eviction=view_move(finding.move) if finding.move else None,
    )


def _words(objection: Objection) -> tuple[str, str, str]:
    return objection.reason.value, objection.detail, objection.remedy
