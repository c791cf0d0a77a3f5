import pytest

from descheduler.cluster.decode import snapshot_of
from descheduler.sandbox.objects import NOW, budget, node, workload


@pytest.mark.parametrize("kind", ["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job"])
def test_a_workload_reads_as_a_settled_one(kind):
    snapshot = snapshot_of([node("a"), *workload("web", ["a", None], kind=kind)], NOW)

    assert [(pod.name, pod.node) for pod in snapshot.pods.values()] == [
        ("web-0", "a"),
        ("web-1", ""),
    ]
    assert {snapshot.workload(pod) for pod in snapshot.pods.values()} == {("default", kind, "web")}
    assert not any(owner.lagging or owner.outdated for owner in snapshot.owners.values())


@pytest.mark.parametrize(
    ("rule", "allowed"),
    [
        ({}, 1),
        ({"max_unavailable": "30%"}, 2),
        ({"min_available": "50%"}, 2),
        ({"min_available": 9}, 0),
    ],
)
def test_a_budget_rounds_as_the_controller_does(rule, allowed):
    assert budget("web", 5, **rule)["status"]["disruptionsAllowed"] == allowed
