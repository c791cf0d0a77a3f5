from dataclasses import replace

import pytest

from descheduler.cluster.objects import ZONE
from descheduler.planning.planner import plan
from descheduler.plugins.goals import Goal
from descheduler.sandbox.objects import (
    anti_affinity,
    node,
    node_affinity,
    pod,
    pod_affinity,
    spread,
    taint,
    workload,
)
from tests.planning.helpers import TAINTS, directed, evicted, scripted, snapshot

# The scheduler would put the pod back on n1, which is nearly empty.
BUSY = [pod("base", "n2", "6", "24Gi")]


def to_n2(context, transaction):
    web, n2 = context.snapshot.pods["default", "web-0"], context.sim.nodes.index["n2"]
    transaction.move(web, "because", Goal(nodes=lambda pod: context.sim.nodes.mask([n2])))


def run(objects, directing=True, script=to_n2):
    return plan(snapshot(objects), replace(scripted(script), directing=directing))


def test_a_move_that_prediction_refuses_is_directed():
    cluster = [node("n1"), node("n2"), BUSY, workload("web", ["n1"])]
    (refusal,) = run(cluster, directing=False).refusals
    assert refusal.objection.reason == "WouldReturn"
    assert "allow directing" in refusal.objection.remedy
    (move,) = run(cluster).moves
    assert (move.directed, move.landing, list(move.winners)) == (True, "n2", ["n2"])


def test_a_move_that_lands_well_by_itself_is_not_directed():
    cluster = [node("n1", taints=[taint("x")]), node("n2"), workload("web", ["n1"])]
    assert [move.directed for move in directed(cluster, {TAINTS: {}}).moves] == [False]


def web(on=("n1",), **options):
    return workload("web", on, **options)


@pytest.mark.parametrize(
    ("second", "objects"),
    [
        (node("n2"), web(affinity=node_affinity("tier", "fast", weight=1))),
        (node("n2"), [web(affinity=pod_affinity("db", weight=1)), workload("db", ["n1"])]),
        (node("n2"), web(["n1", "n2"], affinity=anti_affinity("web", weight=1))),
        (
            node("n2", zone="b"),
            web(["n1", "n2"], topologySpreadConstraints=[spread("web", hard=False)]),
        ),
        (node("n2", taints=[taint("slow", effect="PreferNoSchedule")]), web()),
        (node("n2", taints=[taint("closed")]), web()),
        (node("n2", cpu="6"), web()),
    ],
)
def test_it_overrides_no_filter_and_no_stated_preference(second, objects):
    cluster = [node("n1", labels={"tier": "fast"}), second, BUSY, objects]
    assert evicted(run(cluster)) == []
    (refusal,) = run(cluster, directing=False).refusals
    assert "directing" not in refusal.objection.remedy


def test_a_preference_that_no_other_node_meets_either_is_not_lost():
    cluster = [node("n1"), node("n2"), BUSY, web(affinity=node_affinity("tier", "fast", weight=9))]
    assert evicted(run(cluster)) == ["web-0"]


def test_a_node_that_fits_only_once_the_old_pod_is_gone_is_no_target():
    apart = {"affinity": anti_affinity("web", ZONE)}
    nodes = [node("n1"), node("n2"), node("n3", zone="b"), BUSY]
    assert evicted(run([nodes, web(**apart)])) == []
    assert evicted(run([nodes, web(kind="StatefulSet", **apart)])) == ["web-0"]


def test_a_named_node_without_directing_must_be_the_schedulers_own_pick():
    def script(context, transaction):
        for name in ("n2", "n3"):
            web = context.snapshot.pods["default", "web-0"]
            transaction.move(web, "because", Goal(), to=context.sim.nodes.index[name])

    cluster = [node("n1", cordoned=True), node("n2"), node("n3"), BUSY, web()]
    assert [m.landing for m in run(cluster, False, script).moves] == ["n3"]
    assert [m.landing for m in run(cluster, True, script).moves] == ["n2"]


def test_a_chain_waits_for_the_room_that_it_frees():
    def script(context, transaction):
        start, index = transaction.savepoint(), context.sim.nodes.index
        for name, target in (("small-0", "n3"), ("web-0", "n2")):
            transaction.move(
                context.snapshot.pods["default", name], "why", Goal(), to=index[target]
            )
        transaction.commit(start, Goal(), empties="n1")

    cluster = [
        node("n1"),
        node("n2"),
        node("n3", cpu="3"),
        web(cpu="7"),
        workload("small", ["n2"], "2"),
    ]
    (command,) = run(cluster, script=script).commands
    small, large = command.moves
    assert (command.empties, small.after, large.after) == ("n1", (), (small.pod.uid,))
