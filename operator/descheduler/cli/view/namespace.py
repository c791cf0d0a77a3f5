"""The view of one namespace's share of a plan. It names nothing of any other namespace."""

from collections.abc import Sequence
from dataclasses import replace

from descheduler.cli.view.model import PlanView, reworded
from descheduler.cli.view.plans import NOTHING, Waves, view_plan
from descheduler.cluster.snapshot import Snapshot
from descheduler.planning.plan import Command, Plan
from descheduler.planning.summary import summarize
from descheduler.privacy import for_namespace


def view_namespace(
    policy: str,
    notices: Sequence[str],
    plan: Plan,
    waves: Waves,
    namespace: str,
    snapshot: Snapshot,
) -> PlanView:
    inhabited = {shape.namespace for shape in snapshot.shapes}
    view = view_plan(policy, notices, _narrowed(plan, namespace), waves)
    if namespace not in inhabited:
        view.notices.append(f"there are no pods in namespace {namespace}")
    view.namespace = namespace
    view.headline = f"{view.headline} in namespace {namespace}"
    # Goals and emptied nodes are the work of the whole plan.
    view.highlights = [each for each in view.highlights if each.topic not in ("goal", "emptied")]
    for step in view.steps:
        step.goal = ""
    # A reason can name the other side of a conflict, which may be another team's pod.
    return reworded(view, lambda text: for_namespace(text, namespace, inhabited))


def _narrowed(plan: Plan, namespace: str) -> Plan:
    commands = tuple(
        Command(
            command.goal,
            tuple(move for move in command.moves if move.pod.namespace == namespace),
            tuple(each for each in command.reservations if each.pod.namespace == namespace),
        )
        for command in plan.commands
    )
    narrowed = Plan(
        plan.time,
        commands,
        tuple(refusal for refusal in plan.refusals if refusal.pod.namespace == namespace),
        tuple(replace(report, idle="", shortfall="", unmet=0) for report in plan.steps),
    )
    moves = narrowed.moves
    touched = {node for move in moves for node in (move.pod.node, move.landing)}
    summary = f"{NOTHING} in namespace {namespace}"
    if moves or narrowed.refusals or any(report.error for report in plan.steps):
        summary = f"In namespace {namespace}: {summarize(moves, narrowed.refusals, narrowed.steps)}"
    return replace(narrowed, summary=summary, loads=[x for x in plan.loads if x.node in touched])
