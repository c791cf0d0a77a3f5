from collections import Counter

import pytest

from benchmarks import scenarios
from benchmarks.planning import carried_out, placed
from descheduler.cluster.objects import HOURLY_COST, ZONE
from descheduler.cluster.usage import Reading, Usage
from descheduler.planning.plan import Move, Progress
from descheduler.planning.planner import plan
from descheduler.planning.recheck import Rechecker
from descheduler.policy.compile import InvalidPolicy, compile_policy
from descheduler.sandbox import objects as make
from descheduler.sandbox.objects import node, workload
from tests.planning.helpers import nodes, refused, snapshot

KEEP = {"karpenter.sh/do-not-disrupt": "true"}


def policy(plugins, directing=True, **fields):
    return compile_policy(make.policy_spec(plugins, **fields)).with_directing(directing).settings


def consolidated(cluster, directing=True, fields=None, others=None, **args):
    settings = policy({"Consolidate": args, **(others or {})}, directing, **(fields or {}))
    result = plan(snapshot(cluster), settings)
    assert [report.traceback for report in result.steps if report.error] == []
    return result


def emptied(result):
    return sorted(command.empties for command in result.commands)


def priced(name, price, **options):
    made = node(name, **options)
    made["metadata"]["annotations"] = {HOURLY_COST: price}
    return made


def one_each(count, cpu="3"):
    return [workload(f"app{i}", [f"n{i}"], cpu) for i in range(1, count + 1)]


def test_the_dearest_node_goes_and_is_held_for_the_autoscaler():
    result = consolidated(
        [priced("n1", "0.2"), priced("n2", "0.9"), priced("n3", "0.3"), one_each(3)]
    )
    (command,) = result.commands
    assert (command.empties, command.hourly_saving, command.hold_seconds) == ("n2", 0.9, 900)
    assert [move.directed for move in command.moves] == [True]


def test_prices_come_from_the_annotation_then_the_table_then_opencost():
    kind = {"node.kubernetes.io/instance-type": "large"}
    hosts = [priced("n1", "3", labels=kind), node("n2", labels=kind), node("n3")]
    cluster = [hosts, one_each(3, "1"), node("n4"), workload("db", ["n4"], annotations=KEEP)]
    provider = {"source": "Prometheus", "prometheus": {"url": "http://127.0.0.1"}}
    args = {"prices": {"table": {"large": 2}, "openCost": True}}
    settings = policy({"Consolidate": args}, metricsProviders=[provider])
    (query,) = settings.usage_queries
    readings = {f"n{i}": {"hourly-cost": Reading(1, 0, 1, 1)} for i in range(1, 5)}
    result = plan(snapshot(cluster), settings, usage={query: Usage(readings)})
    assert {c.empties: c.hourly_saving for c in result.commands} == {"n1": 3, "n2": 2, "n3": 1}


def test_with_no_price_size_stands_in_and_no_money_is_claimed():
    result = consolidated([node("n1"), node("n2", "32", "128Gi"), one_each(2)])
    assert [(c.empties, c.hourly_saving) for c in result.commands] == [("n2", 0)]


@pytest.mark.parametrize("text", ["$0.38", "-1", "nan", "inf", ""])
def test_a_price_that_is_no_number_is_named(text):
    result = consolidated([priced("n1", text), priced("n2", "1"), one_each(2)])
    assert "is not a number such as 0.38 on n1" in result.steps[0].notices[0]
    assert len(result.commands) == 1


@pytest.mark.parametrize(("cpu", "count"), [(74, 0), (75, 1)])
def test_destinations_stay_within_max_utilization(cpu, count):
    assert len(consolidated([nodes(2), one_each(2)], maxUtilization={"cpu": cpu}).commands) == count


def test_a_node_with_a_protected_pod_stays_and_takes_the_others():
    cluster = [priced("n1", "9"), priced("n2", "1"), workload("db", ["n1"], annotations=KEEP)]
    agents = workload("agent", ["n1", "n2"], kind="DaemonSet")
    assert emptied(consolidated([cluster, one_each(2), agents])) == ["n2"]


def test_no_pod_goes_to_a_node_that_is_empty_already():
    assert emptied(consolidated([nodes(2), one_each(1)])) == []


def test_spread_and_anti_affinity_are_kept():
    hosts = [node(f"n{i}", zone="abc"[i % 3]) for i in range(9)]
    spread = {"topologySpreadConstraints": [make.spread("spread")]}
    cluster = [hosts, workload("spread", [f"n{i}" for i in range(9)], **spread)]
    cluster += workload("apart", ["n0", "n1", "n2", "n3"], affinity=make.anti_affinity("apart"))
    before = snapshot(cluster)
    after = placed(carried_out(before, consolidated(cluster)))
    zones = Counter(before.nodes[on].labels[ZONE] for app, on in after if app == "spread")
    assert set(zones.values()) == {3}
    assert len({on for app, on in after if app == "apart"}) == len({on for _, on in after}) == 4


@pytest.mark.parametrize("mode", ["directing", "steering"])
def test_each_zone_keeps_its_spare_capacity(mode):
    hosts = [node(f"n{i}", zone="ab"[i % 2]) for i in range(1, 9)]
    cluster, fields = [hosts, one_each(8, "1")], {"steering": True}
    assert len(consolidated(cluster, mode == "directing", fields).commands) == 6
    result = consolidated(cluster, mode == "directing", fields, spareCapacity={"cpu": 8})
    assert Counter(int(name[1]) % 2 for name in emptied(result)) == {0: 2, 1: 2}


def test_a_limit_leaves_no_node_half_emptied():
    pods = [workload(f"a{i}-{k}", [f"n{i}"]) for i in range(1, 6) for k in range(2)]
    result = consolidated([nodes(5), pods], fields={"maxNoOfPodsToEvictTotal": 5})
    assert [len(command.moves) for command in result.commands] == [2, 2]
    assert consolidated([nodes(5), pods], fields={"maxNoOfPodsToEvictPerNode": 1}).moves == ()


def test_another_strategy_keeps_its_say():
    cluster = [nodes(4), workload("web", ["n1", "n2", "n3"]), workload("other", ["n4"])]
    before = snapshot(cluster)
    after = carried_out(before, consolidated(cluster, others={"RemoveDuplicates": {}}))
    assert len({on for _, on in placed(after)}) == 3
    assert plan(after, policy({"RemoveDuplicates": {}})).moves == ()


def test_without_directing_it_says_what_is_left_on_the_table():
    pods = [workload(f"a{i}-{k}", [f"n{i}"], "1", "4Gi") for i in (1, 2) for k in range(3)]
    result = consolidated([priced("n1", "0.5"), priced("n2", "0.5"), pods], directing=False)
    assert "WouldReturn" in refused(result).values()
    assert (
        result.steps[0].shortfall
        == "1 more node could be emptied, to save 0.50 an hour, with directing, "
        "or perhaps with steering"
    )


def test_a_half_used_cluster_is_packed_in_one_run():
    scenario = scenarios.half_used(0, 36)
    before, settings = snapshot(scenario.manifests), policy(scenario.plugins)
    result = plan(before, settings)
    after = carried_out(before, result)
    assert scenario.faults(placed(after)) < 0.55 * scenario.faults(placed(before))
    saved = scenario.faults(placed(before)) - scenario.faults(placed(after))
    assert sum(command.hourly_saving for command in result.commands) == pytest.approx(saved)
    assert plan(after, settings).moves == ()
    shuffled = plan(snapshot(scenario.manifests[::-1]), settings)
    assert [(m.pod.key, m.landing) for m in shuffled.moves] == [
        (m.pod.key, m.landing) for m in result.moves
    ]


def test_the_recheck_drops_a_move_whose_node_has_been_pinned_since():
    cluster, settings = (
        [priced("n1", "2"), priced("n2", "1"), one_each(2)],
        policy({"Consolidate": {}}),
    )
    (move,) = plan(snapshot(cluster), settings).moves
    assert isinstance(Rechecker(settings).check(move, snapshot(cluster), Progress()), Move)
    cluster[0]["metadata"]["annotations"] |= KEEP
    assert Rechecker(settings).check(move, snapshot(cluster), Progress()).reason == "NoGain"


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ({"maxUtilization": {"cpus": 90}}, "did you mean cpu"),
        ({"spareCapacity": {"memory": "lots"}}, "is not an amount"),
        ({"spareCapacity": {"cpu": -1}}, "is not an amount"),
        ({"prices": {"openCost": True}}, "Prometheus"),
    ],
)
def test_bad_arguments_are_named(args, said):
    with pytest.raises(InvalidPolicy, match=said):
        policy({"Consolidate": args})


def test_ordinary_pods_are_not_packed_onto_a_gpu_node():
    gpus = {"nvidia.com/gpu": "8"}
    cluster = [nodes(2), one_each(2), node("gpu", "96", "1000Gi", resources=gpus)]
    cluster += workload("train", ["gpu"], container={"resources": {"requests": gpus}})
    assert [move.landing[0] for move in consolidated(cluster).moves] == ["n"]
