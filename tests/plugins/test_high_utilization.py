import pytest

from descheduler.sandbox.objects import NOW, node, taint, timestamp, workload
from tests.planning.helpers import directed, evicted, landings, nodes, planned, refused

PACK = {"HighNodeUtilization": {"thresholds": {"cpu": 20}}}
BUSY = workload("base", ["n1"], "4", "16Gi")
DEFAULT_SCHEDULER = {"scheduler": {"scoring": "LeastAllocated"}}


def test_a_quiet_node_is_emptied_but_for_its_daemons():
    cluster = [nodes(3), BUSY, workload("a", ["n2"]), workload("b", ["n2"])]
    result = planned([cluster, workload("agent", ["n2"], "50m", kind="DaemonSet")], PACK)
    assert landings(result) == {"n1": 2}
    assert {(move.group, move.presumed) for move in result.moves} == {(0, "MostAllocated")}


def test_a_node_that_cannot_be_emptied_is_left_alone():
    kept = workload("b", ["n2"], volumes=[{"name": "tmp", "emptyDir": {}}])
    result = planned([nodes(2), BUSY, workload("a", ["n2"]), kept], PACK)
    assert refused(result) == {"a-0": "GroupIncomplete", "b-0": "Protected"}


def test_room_or_a_limit_for_only_some_moves_none():
    pair = [workload("a", ["n2"]), workload("b", ["n2"])]
    assert evicted(planned([node("n1", cpu="4600m"), node("n2"), BUSY, pair], PACK)) == []
    assert evicted(planned([nodes(2), BUSY, pair], PACK, maxNoOfPodsToEvictTotal=1)) == []


def test_quiet_nodes_are_packed_onto_the_fullest_of_them():
    pods = [workload(f"a{i}", [f"n{i}"], f"{200 * i}m", f"{i}Gi") for i in (1, 2, 3)]
    assert landings(planned([nodes(3), pods], PACK)) == {"n3": 2}


def test_only_thresholding_resources():
    args = PACK["HighNodeUtilization"] | {"evictionModes": ["OnlyThresholdingResources"]}
    cluster = [nodes(3), BUSY, workload("a", ["n2"]), workload("b", ["n3"], cpu=None)]
    assert evicted(planned(cluster, {"HighNodeUtilization": args})) == ["a-0"]


def test_the_default_scheduler_needs_steering():
    cluster = [nodes(4), BUSY, workload("a", ["n2"]), workload("b", ["n3"])]
    assert evicted(planned(cluster, PACK, **DEFAULT_SCHEDULER)) == []
    steered = planned(cluster, PACK, steering=True)
    assert landings(steered) == {"n1": 2}
    assert {move.steer for move in steered.moves} == {frozenset({"n2", "n3", "n4"})}


def test_steering_leaves_enough_of_an_all_quiet_cluster_open():
    pods = [workload(f"a{i}", [f"n{i}"]) for i in range(1, 5)]
    result = planned([nodes(4), pods], PACK, steering=True)
    assert landings(result) == {"n4": 3}


def test_room_for_one_nodes_pods_goes_to_the_node_with_fewer():
    crumbs = [workload(f"crumb{i}", ["n2"], "200m") for i in range(3)]
    cluster = [nodes(3), workload("base", ["n1"], "7", "28Gi"), crumbs]
    assert evicted(planned([cluster, workload("one", ["n3"], "900m")], PACK)) == ["one-0"]


@pytest.mark.parametrize("replicas", [2, 3, 4])
def test_a_workload_never_ends_up_on_one_node(replicas):
    hosts = [f"n{i + 1}" for i in range(replicas)]
    result = planned([nodes(replicas), BUSY, workload("api", hosts)], PACK, steering=True)
    assert len(result.moves) == replicas - 2


def with_metadata(**metadata):
    made = node("n2")
    made["metadata"] |= metadata
    return made


@pytest.mark.parametrize(
    ("quiet", "said"),
    [
        (with_metadata(annotations={"karpenter.sh/do-not-disrupt": "true"}), "do-not-disrupt"),
        (
            with_metadata(
                annotations={"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}
            ),
            "scale-down-disabled",
        ),
        (with_metadata(creationTimestamp=timestamp(NOW - 120)), "has just joined"),
        (node("n2", labels={"node-role.kubernetes.io/control-plane": ""}), "control plane"),
        (node("n2", taints=[taint("karpenter.sh/disrupted")]), "already being drained"),
    ],
)
def test_a_node_that_no_autoscaler_would_remove_is_not_emptied(quiet, said):
    result = planned([node("n1"), quiet, BUSY, workload("a", ["n2"])], PACK)
    assert evicted(result) == []
    assert said in result.summary


def test_in_a_new_cluster_no_node_has_just_joined():
    hosts = nodes(2)
    for host in hosts:
        host["metadata"]["creationTimestamp"] = timestamp(NOW - 30)
    assert evicted(planned([hosts, BUSY, workload("a", ["n2"])], PACK)) == ["a-0"]


def test_a_higher_threshold_never_empties_fewer_nodes():
    gpu = {"resources": {"requests": {"cpu": "100m", "x.io/gpu": "1"}}}
    pods = [
        workload(f"a{i}-{k}", [f"n{i}"], container=gpu)
        for i, count in enumerate((1, 3, 4, 4, 5, 6), 1)
        for k in range(count)
    ]
    cluster, emptied = [nodes(6, resources={"x.io/gpu": "8"}), pods], []
    for percent in (10, 20, 40, 50, 70, 100):
        plugins = {"HighNodeUtilization": {"thresholds": {"x.io/gpu": percent}}}
        emptied.append(len(planned(cluster, plugins, steering=True).commands))
    assert emptied == sorted(emptied)
    assert emptied[-1] == 3


def test_five_equally_quiet_nodes_are_packed_with_no_taint():
    cluster = [[node(f"n{i}"), workload(f"app{i}", [f"n{i}"], "1")] for i in range(5)]
    moves = directed(cluster, {"HighNodeUtilization": {"thresholds": {"cpu": 30}}}).moves
    assert (len(moves), len({move.landing for move in moves})) == (4, 1)
    assert not any(move.steer or move.presumed for move in moves)
