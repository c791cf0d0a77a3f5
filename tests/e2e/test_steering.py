"""Steering, on the default scheduler, which spreads pods and knows nothing of real load."""

from descheduler.cluster.objects import STEERING_TAINT
from descheduler.execution.events import Outcome
from descheduler.execution.methods.editing import Editor
from descheduler.kube.client import connect
from descheduler.plugins.reasons import Reason
from descheduler.sandbox import objects
from descheduler.sandbox.objects import node, workload
from tests.e2e.harness import wait_for
from tests.e2e.operating import QUICK_LEASE, edit
from tests.e2e.running import execute, hosts
from tests.e2e.stand_ins import metrics_server, millicores_by_node
from tests.execution.runs import run_of, singles

PACK = {"HighNodeUtilization": {"thresholds": {"cpu": 20}}}
THEIRS = {"key": "team", "value": "x", "effect": "PreferNoSchedule"}
TOLERANT = {"tolerations": [{"key": "team", "operator": "Exists"}]}


def taints(cluster):
    return {n["metadata"]["name"]: n["spec"].get("taints", []) for n in cluster.items("Node")}


def steered(cluster):
    found = taints(cluster).items()
    return {name for name, each in found if any(t["key"] == STEERING_TAINT.key for t in each)}


def thinly_spread(cluster):
    size = {"cpu": "200m", "memory": "200Mi", **TOLERANT}
    small = [m for n in "abc" for m in singles(f"{n}1", f"{n}2", on=n, **size)]
    nodes = [node("a", taints=[THEIRS]), *map(node, "bcd")]
    cluster.load([*nodes, *small, *workload("big", ["d"], "4", "8Gi")])


async def test_nodes_are_emptied_with_no_bounce_and_no_taint_is_left_or_lost(cluster):
    thinly_spread(cluster)
    refused = await execute(cluster, run_of(PACK, steering=True))
    assert (refused.evictions, "--allow-steering" in refused.finished.error) == ([], True)

    report = await execute(cluster, run_of(PACK, steering=True), allow_steering=True)

    assert report.outcomes == {Outcome.IMPROVED: 6}
    assert hosts(cluster) == {"d": 7}
    assert taints(cluster) == {"a": [THEIRS], "b": [], "c": [], "d": []}


async def test_a_node_that_is_hot_but_lightly_requested_is_cooled(cluster):
    uses = {"idle": 200} | {f"busy{index}": 1000 for index in range(6)}
    busy = [m for name in uses if name != "idle" for m in workload(name, ["a"], "100m", "100Mi")]
    cluster.load([*map(node, "abc"), *workload("idle", ["b", "c"], "500m", "16Gi"), *busy])
    plugins = {"TargetLoadPacking": {"targetUtilization": 50}}
    fields = {"metricsProviders": [{"source": "KubernetesMetrics", "window": "2s"}]}
    unsteered = run_of(plugins, scheduler={"scoring": "LeastAllocated"}, **fields)

    with metrics_server(cluster, uses):
        stayed = (await execute(cluster, unsteered)).refusals
        assert [objection.reason for objection in stayed.values()] == [Reason.WOULD_RETURN] * 6
        report = await execute(
            cluster, run_of(plugins, steering=True, **fields), allow_steering=True
        )

    assert report.outcomes == {Outcome.IMPROVED: 2}, report.summary
    assert max(millicores_by_node(cluster, uses).values()) == 4000
    assert steered(cluster) == set()


def test_taints_go_after_a_crash_a_suspension_and_a_deletion(cluster, operator):
    thinly_spread(cluster)
    allow = {"allow": {"steering": True}}
    # The run then waits between one replica and the next, with its taints in place.
    cluster.kubelets.never_ready = lambda pod: True
    crashing = operator(*QUICK_LEASE, values=allow)
    cluster.apply(objects.policy(PACK, steering=True, interval="1h"))
    wait_for(lambda: steered(cluster))
    crashing.kill()
    edit(cluster, suspend=True)
    assert steered(cluster)
    operator(*QUICK_LEASE)
    wait_for(lambda: not steered(cluster))

    for stop in (
        lambda: edit(cluster, suspend=True),
        lambda: cluster.delete("DeschedulerPolicy", "default"),
    ):
        edit(cluster, suspend=False)
        wait_for(lambda: steered(cluster))
        stop()
        wait_for(lambda: not steered(cluster))
    assert taints(cluster)["a"] == [THEIRS]


async def test_a_taint_added_during_an_edit_survives(cluster):
    cluster.load([node("a")])
    ours = {"key": STEERING_TAINT.key, "effect": STEERING_TAINT.effect}

    def add_ours(current):
        before = current["spec"].get("taints", [])
        if not before:
            cluster.patch("Node", "a", {"spec": {"taints": [THEIRS]}})
        return {"spec": {"taints": [*before, ours]}}

    async with connect(cluster.kubeconfig) as api:
        assert await Editor(api, lambda: True).edit("/api/v1/nodes/a", add_ours)
    assert taints(cluster) == {"a": [THEIRS, ours]}
