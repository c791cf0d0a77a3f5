from collections import Counter

import pytest

from descheduler.cluster.objects import HOSTNAME
from descheduler.planning.planner import plan
from descheduler.planning.preview.effects import Cluster, apply_plan
from descheduler.planning.preview.simulate import Ending, simulate
from descheduler.planning.preview.what_if import add_nodes, cordon_nodes, remove_nodes
from descheduler.sandbox.objects import DAY, NOW, anti_affinity, budget, node, pod, workload
from tests.planning.helpers import (
    LOW,
    METRICS,
    TAINTS,
    measured,
    nodes,
    retiring,
    settings,
    snapshot,
)

DUPLICATES = {"RemoveDuplicates": {}}
PILED = [nodes(4), workload("web", ["n1"] * 4)]


def forecast(objects, plugins, max_runs=100, **fields):
    return simulate(Cluster(snapshot(objects)), settings(plugins, **fields), max_runs=max_runs)


def after_one_run(objects, plugins, usage=None):
    cluster, policy = Cluster(snapshot(objects), usage or {}), settings(plugins)
    return apply_plan(cluster, plan(cluster.snapshot, policy, usage=usage), policy)


def places(cluster):
    return Counter(each.node for each in cluster.snapshot.pods.values())


def test_replacements_are_ready_on_their_landing_and_the_old_snapshot_is_untouched():
    before, policy = Cluster(snapshot(PILED)), settings(DUPLICATES)
    planned = plan(before.snapshot, policy)
    after = apply_plan(before, planned, policy)
    assert len(planned.moves) == 3
    for move in planned.moves:
        new = after.snapshot.pods[move.pod.key]
        assert (new.node, new.state.ready) == (move.landing, True)
        assert new.uid != move.pod.uid
    assert places(before) == {"n1": 4}


def test_a_finished_pod_is_not_replaced():
    failed = workload("job", ["n1"], kind="Job", status={"phase": "Failed"})
    assert places(after_one_run([nodes(1), failed], {"RemoveFailedPods": {}})) == {}


def test_a_budget_recovers_when_an_unready_pod_is_replaced():
    guard = budget("web", 2)
    guard["status"] |= {"currentHealthy": 1, "disruptionsAllowed": 0}
    web = workload("web", ["n1", "n2"], restarts=0)
    web[-1]["status"] = pod("broken", "n2", ready=False, restarts=9)["status"]
    plugins = {"RemovePodsHavingTooManyRestarts": {"podRestartThreshold": 5}}
    (after,) = after_one_run([nodes(2), web, guard], plugins).snapshot.budgets.values()
    assert (after.healthy, after.allowed) == (2, 1)


def test_measured_load_moves_with_the_pod():
    args = LOW | {"metricsUtilization": {"source": "KubernetesMetrics"}}
    usage = measured({"n1": 0.7, "n2": 0.05}, {"web-0": 2400, "web-1": 2400})
    cluster = [node("n1"), node("n2", "16"), workload("web", ["n1", "n1"])]
    readings = after_one_run(cluster, {"LowNodeUtilization": args}, usage).usage[METRICS].nodes
    assert {name: each["cpu"].mean for name, each in readings.items()} == pytest.approx(
        {"n1": 0.4, "n2": 0.2}
    )


def test_a_limit_spreads_the_work_over_runs():
    result = forecast(PILED, DUPLICATES, maxNoOfPodsToEvictTotal=1)
    assert result.ending == Ending.REST
    assert result.summary == "Comes to rest after 3 evictions in 3 runs"
    assert [(load.before["cpu"], load.after["cpu"]) for load in result.loads] == [
        (25, 6.25),
        *[(0, 6.25)] * 3,
    ]


def test_it_gives_up_after_the_most_runs():
    result = forecast(PILED, DUPLICATES, max_runs=2, maxNoOfPodsToEvictTotal=1)
    assert (result.ending, len(result.runs), result.looping) == (Ending.UNFINISHED, 2, [])


def test_an_age_limit_restarts_each_pod_once_and_is_no_loop():
    plugins = {"PodLifeTime": {"maxPodLifeTimeSeconds": 60}}
    result = forecast([nodes(1), workload("web", ["n1"] * 3)], plugins, maxNoOfPodsToEvictTotal=1)
    assert (result.ending, len(result.runs)) == (Ending.REST, 3)
    assert {each.created for each in result.end.snapshot.pods.values()} == {NOW}


def test_a_moved_pod_keeps_its_age_so_that_min_pod_age_hides_nothing():
    ages = {each.created for each in after_one_run(PILED, DUPLICATES).snapshot.pods.values()}
    assert ages == {NOW - DAY}


def test_a_strategy_that_selects_its_own_replacements_is_a_loop():
    result = forecast(PILED, {"PodStatusPhase": {"podStatuses": ["Running"]}})
    assert result.ending == Ending.LOOP
    assert len(result.runs) < 10
    assert {str(move.workload) for move in result.looping} == {"default/Deployment/web"}
    assert "PodStatusPhase would evict the same pods again" in result.summary


def test_two_strategies_that_undo_each_other_are_a_loop(monkeypatch):
    # Built-in strategies veto such moves, so this takes one that does not, as a plugin may not.
    monkeypatch.setattr("descheduler.planning.vetoes.Vetoes.against", lambda *_: None)
    plugins = {"LowNodeUtilization": LOW, "HighNodeUtilization": {"thresholds": {"cpu": 20}}}
    cluster = [nodes(2), workload("web", ["n1"], "1", "4Gi"), pod("big", "n2", "3500m", "14Gi")]
    result = forecast(cluster, plugins)
    assert (result.ending, result.period) == (Ending.LOOP, 2)
    assert {move.step.strategy for move in result.looping} == set(plugins)


def test_with_nothing_to_do_it_says_why():
    result = forecast([nodes(2), workload("web", ["n1", "n2"], "3")], {"LowNodeUtilization": LOW})
    assert (result.ending, result.runs) == (Ending.REST, [])
    assert "cpu 20%" in result.summary


def test_a_pod_evicted_without_checks_is_left_pending():
    cluster = [retiring(), node("n2", "1"), workload("big", ["n1"], "4")]
    result = forecast(cluster, {TAINTS: {}, "DefaultEvictor": {"nodeFit": False}})
    ((stranded, why),) = result.end.pending.items()
    assert (stranded.name, stranded.state.phase) == ("big-0", "Pending")
    assert result.summary.endswith("1 pod left Pending")
    assert why == "0/2 nodes: 1 untolerated taint, 1 insufficient cpu"


def test_removing_a_node_reschedules_only_what_an_owner_would_replace():
    objects = [
        nodes(2),
        workload("agent", ["n1", "n2"], kind="DaemonSet"),
        workload("web", ["n1"]),
        workload("db", ["n1", "n2"], affinity=anti_affinity("db")),
        pod("bare", "n1"),
    ]
    after = remove_nodes(Cluster(snapshot(objects)), ["n1"], settings(DUPLICATES))
    assert {each.name: each.node for each in after.snapshot.pods.values()} == {
        "agent-1": "n2",
        "web-0": "n2",
        "db-0": "",
        "db-1": "n2",
    }
    assert list(after.pending.values()) == ["0/1 nodes: 1 pod anti-affinity"]


def test_added_nodes_get_daemons_then_pending_pods():
    objects = [
        node("n1", cordoned=True),
        workload("agent", ["n1"], kind="DaemonSet"),
        workload("db", ["n1", None, None], affinity=anti_affinity("db")),
    ]
    grown = add_nodes(Cluster(snapshot(objects)), "n1", 2)
    assert grown.snapshot.nodes["n1-new-2"].labels[HOSTNAME] == "n1-new-2"
    end = simulate(grown, settings(DUPLICATES)).end
    assert places(end) == {"n1": 2, "n1-new-1": 2, "n1-new-2": 2}


def test_a_cordoned_node_gets_no_pod():
    cordoned = cordon_nodes(Cluster(snapshot(PILED)), ["n3", "n4"])
    assert places(simulate(cordoned, settings(DUPLICATES)).end) == {"n1": 2, "n2": 2}


def test_misses_of_the_schedulers_sample_are_foretold():
    old = [f"n{i:03}" for i in range(135)]
    new = [node(f"new{i:02}") for i in range(15)]
    apps = [workload(f"app{i}", old[:40], "1") for i in range(5)]
    rest = [pod(name, name, "3900m") for name in old[40:]]
    cluster = Cluster(snapshot([map(node, old), new, apps, rest]))

    def evictions(**fields):
        forecast = simulate(cluster, settings({"LowNodeUtilization": LOW}, **fields))
        assert forecast.ending == "Rest"
        return sum(map(len, forecast.runs))

    assert evictions() > evictions(scheduler={"percentageOfNodesToScore": 100}) == 40
