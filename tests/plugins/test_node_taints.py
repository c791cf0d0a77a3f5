import pytest

from descheduler.sandbox.objects import node, taint, workload
from tests.planning.helpers import TAINTS, evicted, landings, planned, refused, retiring

HARD, SOFT = taint("team", "db"), taint("team", "db", "PreferNoSchedule")


@pytest.mark.parametrize(
    ("on_node", "args", "goes"),
    [
        (HARD, {}, True),
        (SOFT, {}, False),
        (SOFT, {"includePreferNoSchedule": True}, True),
        (taint("team", effect="NoExecute"), {}, False),
        (HARD, {"excludedTaints": ["team"]}, False),
        (HARD, {"excludedTaints": ["team=db"]}, False),
        (HARD, {"excludedTaints": ["team=web"]}, True),
        (HARD, {"includedTaints": ["team=db"]}, True),
        (HARD, {"includedTaints": ["other"]}, False),
        (HARD, {"includedTaints": []}, True),
        (HARD, {"namespaces": {"exclude": ["default"]}}, False),
        (HARD, {"labelSelector": {"matchLabels": {"app": "db"}}}, False),
        (
            taint("descheduler.io/steering", "", SOFT["effect"]),
            {"includePreferNoSchedule": True},
            False,
        ),
    ],
)
def test_which_taints_count(on_node, args, goes):
    cluster = [node("n1", taints=[on_node]), node("n2"), workload("web", ["n1"])]
    assert evicted(planned(cluster, {TAINTS: args})) == ["web-0"] * goes


def test_a_pod_that_tolerates_the_taint_stays():
    web = workload("web", ["n1"], tolerations=[{"key": "retiring", "operator": "Exists"}])
    result = planned([retiring(), node("n2"), web], {TAINTS: {}})
    assert result.summary == "no pod is on a node whose taints it does not tolerate"


def test_a_cordoned_node_is_not_drained_into_a_full_cluster():
    cordon = taint("node.kubernetes.io/unschedulable")
    cluster = [node("n1", cordoned=True, taints=[cordon]), node("n2", cpu="1")]
    result = planned([cluster, workload("web", ["n1"] * 3, cpu="600m")], {TAINTS: {}})
    assert landings(result) == {"n2": 1}
    assert result.refusals[0].objection.detail == "0/2 nodes: 1 cordoned, 1 insufficient cpu"


def test_a_soft_taint_is_not_traded_for_another():
    cluster = [node(n, taints=[SOFT]) for n in ("n1", "n2")], workload("web", ["n1"])
    result = planned(cluster, {TAINTS: {"includePreferNoSchedule": True}})
    assert refused(result) == {"web-0": "NoGain"}
