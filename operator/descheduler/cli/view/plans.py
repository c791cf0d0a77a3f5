"""The view of a plan, and of a simulation."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from msgspec import structs

from descheduler.cli.view import highlights
from descheduler.cli.view.model import (
    API_VERSION,
    EmptiedView,
    EvictionView,
    Highlight,
    LoopView,
    PendingView,
    PlanView,
    PodView,
    RefusalView,
    SimulationView,
    StepView,
    Tone,
    Totals,
    timestamp,
)
from descheduler.cli.view.nodes import shared_domain, view_nodes, view_ranges
from descheduler.planning.plan import Command, Move, NodeLoad, Plan, Refusal, StepReport
from descheduler.planning.preview.simulate import Ending, Forecast
from descheduler.text import plural

NOTHING = "Nothing to evict"

Waves = Mapping[str, int]  # by the UID of the evicted pod


def view_plan(policy: str, notices: Sequence[str], plan: Plan, waves: Waves) -> PlanView:
    loads = list(plan.loads)
    evictions = [structs.replace(view_move(move), wave=waves[move.pod.uid]) for move in plan.moves]
    emptied = _emptied(plan.commands, loads)
    reservations = [
        PodView(each.pod.namespace, each.pod.name, each.node)
        for command in plan.commands
        for each in command.reservations
    ]
    steps = _steps(plan)
    nodes = view_nodes(loads, {each.node for each in emptied})
    changes = Counter(node.change for node in nodes)
    return PlanView(
        api_version=API_VERSION,
        kind="Plan",
        time=timestamp(plan.time),
        summary=plan.summary,
        notices=list(notices),
        policy=policy,
        namespace="",
        headline=_headline(plan),
        tone=_tone(steps),
        highlights=[
            *highlights.of_goals(steps),
            *highlights.of_emptied(emptied),
            *highlights.of_reservations(reservations),
            *highlights.of_evictions(evictions),
        ],
        totals=Totals(
            evictions=len(evictions),
            staying=len({refusal.pod.key for refusal in plan.refusals}),
            downtime=sum(each.downtime for each in evictions),
            directed=sum(each.directed for each in evictions),
            emptied=len(emptied),
            lighter=changes["Lighter"],
            heavier=changes["Heavier"],
            hourly_saving=round(sum(each.hourly_saving for each in emptied), 4),
        ),
        evictions=evictions,
        refusals=[_refusal(refusal) for refusal in plan.refusals],
        emptied=emptied,
        reservations=reservations,
        steps=steps,
        node_domain=shared_domain(node.name for node in nodes),
        ranges=view_ranges(loads),
        nodes=nodes,
    )


def view_forecast(
    policy: str, notices: Sequence[str], changes: Sequence[str], forecast: Forecast, waves: Waves
) -> SimulationView:
    """All the runs as one plan, whose refusals and shortfalls are those left at the end."""
    commands = tuple(forecast.commands)
    whole = view_plan(
        policy, notices, replace(forecast.last, commands=commands, loads=forecast.loads), waves
    )
    numbers = (number for number, moves in enumerate(forecast.runs, 1) for _ in moves)
    for eviction, number in zip(whole.evictions, numbers, strict=True):
        eviction.run = number
    view = SimulationView(
        **structs.asdict(whole),
        changes=list(changes),
        ending=forecast.ending.value,
        runs=len(forecast.runs),
        loop=_loop(forecast),
        pending=[
            PendingView(pod.namespace, pod.name, pod.node, why)
            for pod, why in forecast.end.pending.items()
        ],
    )
    view.kind = "Simulation"
    view.headline = forecast.summary.partition(". ")[0]
    view.summary = forecast.summary
    if not forecast.runs:
        view.headline = "At rest, with nothing to evict"
        view.summary = f"{view.headline}. {forecast.summary}"
    if forecast.ending != Ending.REST:
        view.tone = "bad"
        view.highlights = [each for each in view.highlights if each.tone != "good"]
    elif view.tone == "neutral":
        view.tone = "warning" if view.pending else "good"
    view.highlights[:0] = [
        *(Highlight("change", "neutral", change) for change in changes),
        *highlights.of_pending(view.pending),
    ]
    return view


def view_move(move: Move) -> EvictionView:
    return EvictionView(
        namespace=move.pod.namespace,
        pod=move.pod.name,
        node=move.pod.node,
        workload=str(move.workload),
        profile=move.step.profile,
        strategy=move.step.strategy,
        intent=move.intent.value,
        why=move.why,
        landing=move.landing,
        gain=move.gain,
        group=move.group,
        replace_first=move.replace_first,
        downtime=move.downtime,
        directed=move.directed,
        certainty=float(move.certainty),
        presumed=move.presumed,
        marks=list(_marks(move)),
    )


def _marks(move: Move) -> Iterator[str]:
    if move.downtime:
        yield "downtime"
    if move.replace_first:
        yield "replaced first"
    if move.directed:
        yield "directed"
    if move.certainty < 1:
        yield f"{min(99, round(move.certainty * 100))}% sure"
    if move.presumed:
        yield f"presumes {move.presumed}"


def _headline(plan: Plan) -> str:
    if plan.moves:
        return f"{plural(len(plan.moves), 'pod')} to evict"
    causes = {report.idle for report in plan.steps}
    if len(causes) == 1 and (cause := causes.pop()):
        return f"{NOTHING}: {cause}"
    return NOTHING


def _tone(steps: Sequence[StepView]) -> Tone:
    if any(step.error for step in steps):
        return "bad"
    return "warning" if any(step.goal == "Missed" for step in steps) else "neutral"


def _emptied(commands: Sequence[Command], loads: Sequence[NodeLoad]) -> list[EmptiedView]:
    savings = {each.empties: each.hourly_saving for each in commands if each.empties}
    return [
        EmptiedView(load.node, float(savings.get(load.node, 0)))
        for load in loads
        if load.node in savings or (load.before["pods"] and not load.after["pods"])
    ]


def _refusal(refusal: Refusal) -> RefusalView:
    pod, step, objection = refusal.pod, refusal.step, refusal.objection
    return RefusalView(
        namespace=pod.namespace,
        pod=pod.name,
        node=pod.node,
        profile=step.profile,
        strategy=step.strategy,
        why=refusal.why,
        reason=objection.reason.value,
        detail=objection.detail,
        remedy=objection.remedy,
    )


def _steps(plan: Plan) -> list[StepView]:
    evictions = Counter(move.step for move in plan.moves)
    refusals = Counter(refusal.step for refusal in plan.refusals)
    return [
        StepView(
            profile=report.step.profile,
            strategy=report.step.strategy,
            evictions=evictions[report.step],
            refusals=refusals[report.step],
            idle=report.idle,
            notices=list(report.notices),
            error=report.error,
            goal=_goal(report, evictions[report.step]),
            shortfall=report.shortfall,
            unmet=report.unmet,
        )
        for report in plan.steps
    ]


def _goal(report: StepReport, evictions: int) -> Literal["", "Reached", "Missed"]:
    if report.shortfall:
        return "Missed"
    return "Reached" if evictions else ""


def _loop(forecast: Forecast) -> LoopView | None:
    if not forecast.period:
        return None
    return LoopView(
        runs=forecast.period,
        strategies=sorted({move.step.strategy for move in forecast.looping}),
        workloads=sorted({str(move.workload) for move in forecast.looping}),
    )
