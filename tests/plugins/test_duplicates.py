import pytest

from descheduler.sandbox.objects import node, workload
from tests.planning.helpers import evicted, landings, nodes, planned

DUPLICATES = {"RemoveDuplicates": {}}
KEEP = {"karpenter.sh/do-not-disrupt": "true"}


@pytest.mark.parametrize(
    ("on", "moves"),
    [("111111", 4), ("1122", 0), ("1112", 1), ("123", 0), ("11", 1), ("1111223", 1)],
)
def test_no_node_keeps_more_than_its_share(on, moves):
    result = planned([nodes(3), workload("web", [f"n{i}" for i in on])], DUPLICATES)
    assert len(result.moves) == moves


def test_full_nodes_do_not_lower_the_share():
    cluster = [nodes(2), node("n3", cpu="100m"), node("n4", cordoned=True)]
    assert landings(planned([cluster, workload("web", ["n1"] * 6)], DUPLICATES)) == {"n2": 3}
    even = planned([cluster, workload("web", ["n1", "n2"] * 3)], DUPLICATES)
    assert (even.moves, even.refusals) == ((), ())
    assert "as even as it can be" in even.summary


def test_protected_replicas_count_and_the_next_is_tried():
    web = workload("web", ["n1", "n1", "n1", "n2"])
    for pod in (web[-4], web[-3], web[-1]):
        pod["metadata"]["annotations"] = KEEP
    assert evicted(planned([nodes(2), web], DUPLICATES)) == ["web-2"]


def test_pods_with_other_images_are_not_duplicates():
    web = workload("web", ["n1", "n1"])
    web[-1]["spec"]["containers"][0]["image"] = "registry.invalid/other:1"
    assert evicted(planned([nodes(2), web], DUPLICATES)) == []


@pytest.mark.parametrize(("kind", "moves"), [("ReplicaSet", 0), ("Deployment", 0), ("Job", 1)])
def test_owner_kinds_match_the_top_owner_too(kind, moves):
    plugins = {"RemoveDuplicates": {"excludeOwnerKinds": [kind]}}
    assert len(planned([nodes(2), workload("web", ["n1"] * 2)], plugins).moves) == moves


def test_the_share_rises_when_a_node_fills_up():
    cluster = [nodes(2), node("n3", resources={"pods": "1"}), workload("web", ["n1"] * 9)]
    result = planned(cluster, DUPLICATES)
    assert (landings(result), result.refusals) == ({"n2": 4, "n3": 1}, ())
