"""What `-o json`, `-o yaml` and the page hold. Scripts read it, so keys are only ever added."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec

from descheduler.cluster.pods import Pod
from descheduler.planning.plan import Move, NodeLoad, Plan, Refusal, Step
from descheduler.planning.preview.explain import ByPolicy, Finding
from descheduler.planning.preview.simulate import Forecast
from descheduler.plugins.reasons import Objection

Document = dict[str, Any]


def serialize(document: Document, form: str) -> bytes:
    if form == "yaml":
        return msgspec.yaml.encode(document)
    return msgspec.json.format(msgspec.json.encode(document)) + b"\n"


def of_plan(policy: str, notices: Sequence[str], plan: Plan) -> Document:
    return {
        **_head("Plan", plan.time, plan.summary, notices),
        "policy": policy,
        "evictions": list(map(_eviction, plan.moves)),
        "refusals": list(map(_refusal, plan.refusals)),
        "steps": _steps(plan, plan.moves),
        "nodes": list(map(_node, plan.loads)),
    }


def of_forecast(
    policy: str, notices: Sequence[str], changes: Sequence[str], forecast: Forecast
) -> Document:
    runs = list(enumerate(forecast.runs, 1))
    loop = {
        "runs": forecast.period,
        "strategies": sorted({move.step.strategy for move in forecast.looping}),
        "workloads": sorted({str(move.workload) for move in forecast.looping}),
    }
    return {
        **_head("Simulation", forecast.last.time, forecast.summary, notices),
        "policy": policy,
        "changes": list(changes),
        "ending": forecast.ending.value,
        "runs": len(runs),
        "loop": loop if forecast.period else None,
        "evictions": [{"run": run, **_eviction(move)} for run, moves in runs for move in moves],
        "refusals": list(map(_refusal, forecast.last.refusals)),
        "pending": [{**_pod(pod), "why": why} for pod, why in forecast.end.pending.items()],
        "steps": _steps(forecast.last, (move for _, moves in runs for move in moves)),
        "nodes": list(map(_node, forecast.loads)),
    }


def of_explanations(notices: Sequence[str], by_policy: ByPolicy, summary: str) -> Document:
    first = by_policy[0][1]
    return {
        **_head("Explanation", first.time, summary, notices),
        **_pod(first.pod),
        "workload": str(first.workload),
        "policies": [
            {
                "name": name,
                "evicted": each.evicted,
                "fit": each.fit,
                "budget": each.budget and _objection(each.budget),
                "protections": [
                    {"profile": profile, **_objection(objection)}
                    for profile, objection in each.protections
                ],
                "steps": list(map(_finding, each.findings)),
            }
            for name, each in by_policy
        ],
    }


def _head(kind: str, time: float, summary: str, notices: Sequence[str]) -> Document:
    return {
        "apiVersion": "descheduler.io/v1beta1",
        "kind": kind,
        "time": datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "summary": summary,
        "notices": list(notices),
    }


def _pod(pod: Pod) -> Document:
    return {"namespace": pod.namespace, "pod": pod.name, "node": pod.node}


def _step(step: Step) -> Document:
    return {"profile": step.profile, "strategy": step.strategy}


def _objection(objection: Objection) -> Document:
    return {
        "reason": objection.reason.value,
        "detail": objection.detail,
        "remedy": objection.remedy,
    }


def _eviction(move: Move) -> Document:
    return {
        **_pod(move.pod),
        "workload": str(move.workload),
        **_step(move.step),
        "intent": move.intent.value,
        "why": move.why,
        "landing": move.landing,
        "gain": move.gain,
        "wave": move.wave,
        "group": move.group,
        "replaceFirst": move.replace_first,
    }


def _refusal(refusal: Refusal) -> Document:
    selection = {**_pod(refusal.pod), **_step(refusal.step), "why": refusal.why}
    return selection | _objection(refusal.objection)


def _steps(plan: Plan, moves: Iterable[Move]) -> list[Document]:
    evictions = Counter(move.step for move in moves)
    refusals = Counter(refusal.step for refusal in plan.refusals)
    return [
        {
            **_step(report.step),
            "evictions": evictions[report.step],
            "refusals": refusals[report.step],
            "idle": report.idle,
            "notices": list(report.notices),
            "error": report.error,
        }
        for report in plan.steps
    ]


def _node(load: NodeLoad) -> Document:
    before, after = (
        {resource: round(float(percent), 1) for resource, percent in figures.items()}
        for figures in (load.before, load.after)
    )
    return {"name": load.node, "zone": load.zone, "before": before, "after": after}


def _finding(finding: Finding) -> Document:
    objection = finding.objection
    return {
        **_step(finding.step),
        "verdict": finding.verdict.value,
        "why": finding.why,
        "landing": finding.move.landing if finding.move else "",
        **(_objection(objection) if objection else {"reason": "", "detail": "", "remedy": ""}),
    }
