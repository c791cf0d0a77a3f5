import pytest

from benchmarks import scenarios
from benchmarks.planning import carried_out, placed
from descheduler.cluster.objects import ZONE
from descheduler.cluster.usage import METRIC, Reading, UsageQuery
from descheduler.sandbox.objects import NOW, node, pod, taint, timestamp, workload
from tests.planning.helpers import (
    LOW,
    directed,
    evicted,
    landings,
    measured,
    nodes,
    planned,
    refused,
    snapshot,
)

KEEP = {"karpenter.sh/do-not-disrupt": "true"}
BY_METRICS = {"metricsUtilization": {"source": "KubernetesMetrics"}}


def low(cluster, usage=None, fields=None, **args):
    return planned(cluster, {"LowNodeUtilization": LOW | args}, usage, **(fields or {}))


def apps(on, *millicores, **options):
    return [workload(f"{on}-{i}", [on], f"{size}m", **options) for i, size in enumerate(millicores)]


def sizes(result):
    return [move.pod.shape.spec.demand.requests["cpu"] for move in result.moves]


@pytest.mark.parametrize(
    ("pods", "moved"),
    [
        ((2000, 1000, 500, 500), []),
        ((2000, 1500, 700, 300, 100), [700]),
        ((1500, 1500, 1500, 1500, 600, 100), [1500, 1500]),
        ((2000, 1200, 1100, 1000, 600, 300), [2000, 300]),
    ],
)
def test_the_smallest_that_is_enough_or_else_the_largest(pods, moved):
    assert sizes(low([nodes(3), apps("n1", *pods)])) == moved


def test_it_says_why_it_does_nothing():
    cluster = [nodes(2), apps("n1", 6000), apps("n2", 2480)]
    assert low(cluster).summary == "no node is under cpu 20%; the lowest is n2 at 31%"
    assert low([nodes(2), apps("n1", 100)]).summary == "no node is over cpu 50%"
    few = low([nodes(2), apps("n1", 3000, 3000)], numberOfNodes=1)
    assert few.summary == "only 1 node under cpu 20%, and numberOfNodes is 1"


def test_the_destination_is_not_pushed_over_the_target():
    assert refused(low([nodes(2), apps("n1", 5000)])) == {"n1-0-0": "NoGain"}
    assert sizes(low([nodes(2), apps("n1", 2000, 2000, 2000, 2000), apps("n2", 1000)])) == [2000]


def test_a_pod_that_takes_none_of_the_excess_stays():
    idle = workload("idle", ["n1"], cpu=None, memory=None)
    assert evicted(low([nodes(2), idle, apps("n1", 3000, 2000)])) == ["n1-1-0"]


def test_a_node_that_protected_pods_keep_hot_is_left_alone():
    result = low([nodes(2), workload("db", ["n1"], "4100m", annotations=KEEP), apps("n1", 90, 90)])
    assert evicted(result) == []
    assert "keep n1 at cpu 51.2%" in result.summary


def test_protected_pods_count_as_load():
    db = workload("db", ["n1"], "3500m", namespace="data")
    result = low([nodes(2), db, apps("n1", 1000)], evictableNamespaces={"exclude": ["data"]})
    assert evicted(result) == ["n1-0-0"]


def test_a_node_is_not_relieved_twice_for_a_terminating_pod():
    pods = apps("n1", 3000, 3000)
    pods[0][-1]["metadata"]["deletionTimestamp"] = timestamp(NOW)
    assert low([nodes(2), pods]).summary == "no node is over cpu 50%"


def test_soft_taints_and_wildcard_tolerations_are_read_as_the_scheduler_does():
    idle = node("n2", taints=[taint("a"), taint("b", effect="PreferNoSchedule")])
    pods = apps("n1", 3000, 3000, tolerations=[{"operator": "Exists"}])
    assert landings(low([node("n1"), idle, pods])) == {"n2": 1}


def test_a_resource_that_the_destination_lacks_holds_up_only_those_who_need_it():
    cluster = [node("n1", resources={"x.io/gpu": "1"}), node("n2"), apps("n1", 3000, 3000)]
    both = {
        "thresholds": {"cpu": 20, "x.io/gpu": 20},
        "targetThresholds": {"cpu": 50, "x.io/gpu": 50},
    }
    assert landings(low(cluster, **both)) == {"n2": 1}


def test_cordoned_nodes_do_not_drag_the_mean_down():
    cluster = [nodes(2), node("n3", cordoned=True), apps("n1", 2000, 2000, 2000), apps("n2", 2000)]
    args = {"thresholds": {"cpu": 10}, "targetThresholds": {"cpu": 10}}
    assert sizes(low(cluster, useDeviationThresholds=True, **args)) == [2000]


def test_the_hottest_node_goes_first_by_percent():
    cluster = [nodes(4), apps("n1", 2500, 2500, memory="9Gi"), apps("n2", 3000, 3000)]
    assert [move.pod.node for move in low(cluster).moves] == ["n2", "n1"]


@pytest.mark.parametrize("limit", [0, 1, 2])
def test_its_own_limit(limit):
    cluster = [nodes(3), apps("n1", *[1000] * 8)]
    assert len(low(cluster, evictionLimits={"node": limit}).moves) == limit


HOT = [nodes(3), apps("n1", 100, 100, 100)]
USED = {"n1-0-0": 3000, "n1-1-0": 2000, "n1-2-0": 600}


def test_measured_load_picks_by_measured_size():
    result = low(HOT, measured({"n1": 0.7, "n2": 0.1, "n3": 0.1}, USED), **BY_METRICS)
    assert evicted(result) == ["n1-1-0"]
    assert list(result.moves[0].load.values()) == [{"cpu": 0.25}]


def test_one_spike_moves_nothing():
    spike = Reading(mean=0.55, deviation=0.2, low=0.3, latest=1)
    assert (
        evicted(low(HOT, measured({"n1": spike, "n2": 0.1, "n3": 0.1}, USED), **BY_METRICS)) == []
    )


def test_a_node_without_data_is_named_and_the_rest_go_on():
    cluster = [HOT, apps("n3", 2000)]
    result = low(cluster, measured({"n1": 0.7, "n2": 0.1}, USED), **BY_METRICS)
    assert landings(result) == {"n2": 1}
    assert result.steps[0].notices == ("left out for want of usage: n3 (no data)",)


@pytest.mark.parametrize(("limit", "moves"), [(None, 1), (5, 2)])
def test_prometheus_stops_at_the_target_whatever_the_limit(limit, moves):
    query = UsageQuery("Prometheus", ((METRIC, "load"),))
    usage = measured({"n1": 0.72, "n2": 0.1}, query=query, resource=METRIC)
    result = low(
        [nodes(2), apps("n1", *[500] * 6)],
        usage,
        {"metricsProviders": [{"source": "Prometheus", "prometheus": {"url": "http://127.0.0.1"}}]},
        thresholds={METRIC: 20},
        targetThresholds={METRIC: 50},
        metricsUtilization={"source": "Prometheus", "prometheus": {"query": "load"}},
        evictionLimits={"node": limit},
    )
    assert len(result.moves) == moves


def test_a_node_that_would_be_left_hot_for_coming_late_goes_first():
    # Both would go to n3, which can take one. The hotter node's pod can also make do with n4.
    hosts = [node("n1"), node("n2", zone="b"), node("n3", zone="b"), node("n4")]
    fixed = [pod(f"db-{on}", on, cpu) for on, cpu in (("n1", "3"), ("n2", "2"), ("n4", "1"))]
    result = low([hosts, fixed, apps("n1", 2500), apps("n2", 2500, nodeSelector={ZONE: "b"})])
    assert [(move.pod.node, move.landing) for move in result.moves] == [("n2", "n3"), ("n1", "n4")]


def test_the_largest_pod_stays_if_smaller_ones_make_better_use_of_the_room():
    cluster = [nodes(2), pod("db", "n1", "1"), apps("n1", 2500, 2000, 2000)]
    assert sizes(low(cluster)) == [2000, 2000]


def test_a_large_relief_is_made_although_the_target_is_out_of_reach():
    result = low(
        [nodes(2), workload("db", ["n1"], "4400m", annotations=KEEP), apps("n1", *[800] * 4)]
    )
    assert sizes(result) == [800] * 4
    assert (result.steps[0].unmet, result.steps[0].shortfall) == (
        1,
        "1 of 2 nodes is still over the target",
    )


def test_its_own_node_selector():
    cluster = [node("n1", labels={"pool": "a"}), node("n2"), node("n3", labels={"pool": "a"})]
    cluster += [apps("n1", 3000, 3000), apps("n2", 3000, 3000)]
    assert [move.pod.node for move in low(cluster, nodeSelector="pool=a").moves] == ["n1"]
    assert low(cluster, nodeSelector="pool=b").summary == "no ready node matches its nodeSelector"


def test_with_directing_a_pod_makes_way_for_one_that_is_tied_to_its_zone():
    hosts = [node("n1"), node("n2"), node("n3", zone="b")]
    cluster = [hosts, apps("n1", 2500, 2500, nodeSelector={ZONE: "a"}), apps("n2", 3000)]
    assert low(cluster).moves == ()
    (command,) = directed(cluster, {"LowNodeUtilization": LOW}).commands
    assert [(move.pod.node, move.landing) for move in command.moves] == [("n2", "n3"), ("n1", "n2")]


@pytest.mark.parametrize("seed", range(3))
def test_with_directing_new_nodes_relieve_every_old_one(seed):
    scenario = scenarios.new_nodes(seed, 120)
    before = snapshot(scenario.manifests)
    result = directed(scenario.manifests, scenario.plugins)
    assert scenario.faults(placed(carried_out(before, result))) == 0
    assert len(result.moves) <= 1.3 * scenario.faults(placed(before))


@pytest.mark.parametrize("directing", [False, True])
def test_two_moves_without_downtime_come_before_one_of_a_single_replica(directing):
    cluster = [nodes(3), apps("n1", 2000), workload("web", ["n1"] * 4, "1")]
    plugins = {"LowNodeUtilization": LOW}
    result = directed(cluster, plugins) if directing else low(cluster)
    assert [move.workload.name for move in result.moves] == ["web", "web"]
