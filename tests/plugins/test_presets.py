"""The presets do what their names say, on clusters as people have them."""

from collections import Counter

import pytest

from descheduler.planning.planner import plan
from descheduler.policy.compile import InvalidPolicy, compile_policy
from descheduler.sandbox.objects import node, taint, workload
from tests.planning.helpers import evicted, landings, nodes, snapshot

GPU = "nvidia.com/gpu"
TOLERANT = {"tolerations": [{"operator": "Exists"}]}


def preset(name, cluster, directing=False, **fields):
    policy = compile_policy({"presets": [name], **fields}).with_directing(directing)
    result = plan(snapshot(cluster), policy.settings)
    assert [report.error for report in result.steps if report.error] == []
    return result


def apps(on, count, cpu="800m", memory="3Gi", **options):
    return [workload(f"{on}-{i}", [on], cpu, memory, **options) for i in range(count)]


@pytest.mark.parametrize(
    ("idle", "rules"),
    [
        ({"taints": [taint("node-role.kubernetes.io/control-plane")]}, {}),
        ({"taints": [taint(GPU)], "resources": {GPU: "8"}}, {}),
        ({}, {"nodeSelector": {"pool": "apps"}}),
    ],
)
def test_nodes_that_the_pods_cannot_use_stay_out_of_their_mean(idle, rules):
    cluster = [nodes(3, labels={"pool": "apps"}), [node(f"idle{i}", **idle) for i in range(3)]]
    cluster += [apps("n1", 9, **rules), apps("n2", 4, **rules), apps("n3", 4, **rules)]
    cluster.append(workload("dns", ["n1", "n2"], "100m", "70Mi", priority=2 * 10**9, **TOLERANT))
    result = preset("BalanceLoad", cluster)
    assert len(result.moves) == 3
    assert set(landings(result)) == {"n2", "n3"}
    even = [*cluster[:2], [apps(f"n{i}", 6, **rules) for i in (1, 2, 3)], cluster[-1]]
    assert preset("BalanceLoad", even).refusals == ()


def test_each_pool_is_balanced_within_itself():
    spot = [node(name, taints=[taint("spot")], labels={"pool": "spot"}) for name in ("s1", "s2")]
    rules = {"nodeSelector": {"pool": "spot"}, **TOLERANT}
    cluster = [nodes(2), apps("n1", 1), apps("n2", 1), spot]
    result = preset("BalanceLoad", [cluster, apps("s1", 9, **rules), apps("s2", 5, **rules)])
    assert landings(result) == {"s2": 1}


def test_an_empty_node_is_filled_although_none_is_over_the_margin():
    result = preset("BalanceLoad", [nodes(11), [apps(f"n{i}", 5) for i in range(1, 11)]])
    assert landings(result) == {"n11": 4}
    assert len({move.pod.node for move in result.moves}) == 4


@pytest.mark.parametrize("requests", [("50m", "64Mi"), (None, None)])
def test_pod_counts_are_evened_out_after_a_reboot(requests):
    def cluster(counts):
        return [nodes(3), [apps(name, count, *requests) for name, count in counts.items()]]

    counts = Counter(n1=16, n2=16, n3=2)
    result = preset("BalanceLoad", cluster(counts))
    counts += landings(result)
    counts -= Counter(move.pod.node for move in result.moves)
    assert counts == {"n1": 12, "n2": 12, "n3": 10}
    assert evicted(preset("BalanceLoad", cluster(counts))) == []


def test_few_pods_are_no_fault_on_a_small_node_or_where_they_are_large():
    small = [nodes(2), node("n3", "1", "4Gi"), apps("n3", 2, "50m", "64Mi")]
    busy = [apps(name, 16, "50m", "64Mi") for name in ("n1", "n2")]
    assert evicted(preset("BalanceLoad", [small, busy])) == []
    assert evicted(preset("BalanceLoad", [nodes(3), busy, apps("n3", 1, "1", "1Gi")])) == []


@pytest.mark.parametrize("directing", [False, True])
@pytest.mark.parametrize(("hosts", "used"), [(2, 0), (3, 1)])
def test_the_last_free_gpu_node_stays_whole(hosts, used, directing):
    one = {"resources": {"requests": {"cpu": "900m", GPU: "1"}}}
    cluster = [nodes(hosts, resources={GPU: "8"}), apps("n1", 8, container=one)]
    assert len(landings(preset("BalanceLoad", cluster, directing))) == used


@pytest.mark.parametrize("name", ["EnforcePlacement", "PackNodes", "BalanceLoad"])
def test_no_preset_turns_a_cordon_into_a_drain(name):
    cordoned = node("n1", cordoned=True, taints=[taint("node.kubernetes.io/unschedulable")])
    cluster = [cordoned, node("n2"), apps("n1", 2), apps("n2", 4)]
    assert evicted(preset(name, cluster)) == []


def test_a_node_with_few_large_pods_is_not_filled_past_the_mean():
    cluster = [
        nodes(3),
        apps("n1", 9),
        apps("n2", 1, "3200m", "12Gi"),
        apps("n3", 1, "3200m", "12Gi"),
    ]
    assert len(preset("BalanceLoad", cluster).moves) == 3


def test_presets_take_arguments():
    cluster = [nodes(2), apps("n1", 7), apps("n2", 3)]
    for margin, moves in ((5, 2), (10, 1), (25, 0)):
        given = {"BalanceLoad": {"margin": margin}}
        assert len(preset("BalanceLoad", cluster, presetArgs=given).moves) == moves
    elsewhere = {"BalanceLoad": {"nodeSelector": "pool=other"}}
    assert preset("BalanceLoad", cluster, presetArgs=elsewhere).moves == ()


def test_arguments_for_a_preset_that_is_not_listed_are_an_error():
    with pytest.raises(InvalidPolicy, match="PackNodes is not among the presets"):
        compile_policy({"presets": ["CleanUp"], "presetArgs": {"PackNodes": {"threshold": 5}}})


def test_packing_on_an_undescribed_scheduler_says_what_it_presumes_and_what_would_work():
    busy = preset("PackNodes", [nodes(2), apps("n1", 1), apps("n2", 5)])
    assert [move.presumed for move in busy.moves] == ["MostAllocated"]
    even = preset("PackNodes", [nodes(3), [apps(f"n{i}", 1) for i in (1, 2, 3)]])
    assert even.steps[0].shortfall.startswith("2 more nodes could be emptied with directing")


@pytest.mark.parametrize("directing", [False, True])
def test_a_few_new_nodes_among_many_come_near_the_mean_load(directing):
    sizes = ("1500m", "1", "1", "1", "500m", "300m")
    pods = [
        workload(f"a{i}-{k}", [f"n{i}"], cpu, "1Gi")
        for i in range(1, 109)
        for k, cpu in enumerate(sizes)
    ]
    result = preset("BalanceLoad", [nodes(120), pods], directing)
    assert min(load.after["cpu"] for load in result.loads) > 59.6 - 10
    assert sum(load.after["cpu"] for load in result.loads if not load.before["cpu"]) / 12 > 55
    assert result.refusals == ()
