import pytest

from descheduler.planning.placement import Placement
from descheduler.planning.planner import plan
from descheduler.plugins.context import Cancelled
from descheduler.plugins.goals import Goal
from descheduler.plugins.proposal import Proposal, Take
from descheduler.plugins.strategies.duplicates import RemoveDuplicates
from descheduler.sandbox.objects import anti_affinity, node, pod, workload
from tests.planning.helpers import (
    TAINTS,
    evicted,
    planned,
    refused,
    retiring,
    scripted,
    settings,
    snapshot,
)

CLUSTER = [retiring(), node("n2"), workload("a", ["n1"]), workload("b", ["n1"])]


def residents(context):
    return sorted(context.snapshot.pods.values(), key=str)


def test_a_move_is_answered_with_its_landing_or_the_objection_and_can_be_rolled_back():
    seen = []

    def script(context, transaction):
        (a, b), start = residents(context), transaction.savepoint()
        seen.append(transaction.move(a, "because", Goal()).node)
        seen.append(transaction.move(b, "because", Goal(), to=0).reason)
        seen.append(context.sim.load("pods").tolist())
        transaction.roll_back(start)
        seen.append(context.sim.load("pods").tolist())

    result = plan(snapshot(CLUSTER), scripted(script))
    assert seen == [1, "NoGain", [1, 1], [2, 0]]
    assert (result.moves, result.refusals) == ((), ())


def test_a_pod_is_never_planned_twice():
    def script(context, transaction):
        a, b = residents(context)
        for group in ([a], [a, b], [b, a]):
            transaction.offer(Proposal(group, "because", Goal(), Take.ALL))

    assert evicted(plan(snapshot(CLUSTER), scripted(script))) == ["a-0", "b-0"]


def test_room_for_a_pending_pod_is_kept_from_later_moves():
    def script(context, transaction):
        a, b, waiting = residents(context)
        start = transaction.savepoint()
        assert transaction.reserve(waiting, 0).reason == "NoNodeFits"
        transaction.move(a, "because", Goal())
        assert transaction.reserve(waiting, 0) is None
        transaction.commit(start, Goal())
        transaction.move(b, "because", Goal())

    apps = [workload("a", ["n1"], "5"), workload("b", ["n2"], "3"), pod("waiting", None, "6")]
    result = plan(snapshot([node("n1"), node("n2"), apps]), scripted(script))
    (command,) = result.commands
    assert [(r.pod.name, r.node) for r in command.reservations] == [("waiting", "n1")]
    assert refused(result) == {"b-0": "NoNodeFits"}


def test_a_refusal_for_anti_affinity_is_not_lent_to_another_workload(monkeypatch):
    monkeypatch.setattr("descheduler.planning.transaction.MISSES_JUDGED_SINGLY", 1)
    shunned = [workload("a", ["n1"] * 4), pod("shy", "n2", affinity=anti_affinity("a"))]
    result = planned([retiring(), node("n2"), shunned, workload("b", ["n1"])], {TAINTS: {}})
    assert evicted(result) == ["b-0"]


def fail(*_):
    raise ValueError("oops")


def test_an_error_is_blamed_on_the_code_that_raised_it_and_keeps_its_traceback(monkeypatch):
    def script(context, transaction):
        transaction.move(residents(context)[0], "because", Goal(nodes=fail))

    (report,) = plan(snapshot(CLUSTER), scripted(script)).steps
    assert (report.error, "in fail" in report.traceback) == ("ValueError('oops')", True)
    monkeypatch.setattr(Placement, "judge", None)
    (report,) = plan(snapshot(CLUSTER), settings({TAINTS: {}})).steps
    assert report.error.startswith("internal error in the planner: TypeError")
    assert "Traceback" in report.traceback


def test_an_error_in_would_undo_is_reported(monkeypatch):
    def script(context, transaction):
        transaction.move(residents(context)[0], "because", Goal())

    monkeypatch.setattr(RemoveDuplicates, "would_undo", fail)
    result = plan(snapshot(CLUSTER), scripted(script), peers=[settings({"RemoveDuplicates": {}})])
    (report,) = result.steps
    assert "would_undo raised ValueError('oops')" in report.notices[0]
    assert "in fail" in report.traceback


def test_planning_can_be_cancelled():
    with pytest.raises(Cancelled):
        plan(snapshot(CLUSTER), settings({TAINTS: {}}), cancelled=lambda: True)
