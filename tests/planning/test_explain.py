import pytest

from descheduler.cluster.pods import DO_NOT_DISRUPT
from descheduler.planning.planner import plan
from descheduler.planning.preview.explain import Verdict, explain, summarize
from descheduler.plugins.reasons import Reason
from descheduler.sandbox.objects import bound_volume, budget, claim, node, workload
from tests.planning.helpers import LOW, TAINTS, nodes, retiring, settings, snapshot


def explained(objects, plugins, name="web-0", **fields):
    cluster = snapshot(objects)
    return explain(cluster.pods["default", name], cluster, settings(plugins, **fields))


def test_it_agrees_with_the_plan_on_every_pod():
    objects = [nodes(2), workload("web", ["n1"] * 6, "1")]
    plugins = {"LowNodeUtilization": LOW}
    planned = {move.pod.name for move in plan(snapshot(objects), settings(plugins)).moves}
    assert len(planned) == 2
    for name in (f"web-{i}" for i in range(6)):
        (finding,) = explained(objects, plugins, name).findings
        assert finding.verdict == (Verdict.EVICTED if name in planned else Verdict.PASSED_OVER)


def test_nodes_are_counted_by_why_they_refuse_with_the_setting_to_change():
    objects = [
        retiring(),
        [node(f"small-{i}", "1") for i in range(3)],
        [node(f"far-{i}", zone="b") for i in range(2)],
        bound_volume("data", "a"),
        workload("web", ["n1"], "2", volumes=[claim("data")]),
    ]
    result = explained(objects, {TAINTS: {}})
    counts = "0/6 nodes: 3 insufficient cpu, 2 volume node affinity, 1 untolerated taint"
    assert result.findings[0].objection.detail == counts
    assert "nodeFit" in result.findings[0].objection.remedy
    assert summarize([("p", result)]) == f"default/web-0 stays: {counts}"


def test_a_limit_that_other_pods_used_up_is_named():
    objects = [retiring(), node("n2"), workload("web", ["n1", "n1"])]
    result = explained(objects, {TAINTS: {}}, "web-1", maxNoOfPodsToEvictTotal=1)
    assert result.findings[0].objection.reason == Reason.TOTAL_LIMIT


def test_protections_and_budgets_are_given_for_a_pod_that_nothing_selects():
    web = workload("web", ["n1"], annotations={DO_NOT_DISRUPT: "true"})
    result = explained([nodes(2), web, budget("web", 1, min_available=1)], {TAINTS: {}})
    assert result.findings[0].verdict == Verdict.NOT_SELECTED
    assert DO_NOT_DISRUPT in result.protections[0][1].detail
    assert result.budget.reason == Reason.BUDGET
    assert result.fit == "fits 2/2 nodes"


@pytest.mark.parametrize(
    ("args", "fields", "why"),
    [
        ({"namespaces": {"exclude": ["default"]}}, {}, "namespaces or labelSelector"),
        ({}, {"nodeSelector": "pool=batch"}, "nodeSelector leaves out n1"),
    ],
)
def test_it_says_what_puts_a_pod_out_of_scope(args, fields, why):
    objects = [retiring(), node("n2"), workload("web", ["n1"])]
    (finding,) = explained(objects, {TAINTS: args}, **fields).findings
    assert (finding.verdict, why in finding.why) == (Verdict.NOT_SELECTED, True)
