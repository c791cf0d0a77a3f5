"""Emptying nodes and making room, on the stock scheduler and with the chart's own rights."""

import asyncio

from descheduler.execution.events import CommandSettled, Outcome
from descheduler.execution.holds import EMPTIED
from descheduler.sandbox import objects
from descheduler.sandbox.objects import node
from tests.e2e import rights
from tests.e2e.harness import NAMESPACE, wait_for
from tests.e2e.running import execute, executing, hosts
from tests.execution.runs import eventually, run_of, singles


def installed(cluster):
    kubeconfig = rights.allow(cluster, "directing")
    return {"kubeconfig": kubeconfig, "namespace": NAMESPACE, "allow_directing": True}


def anchor():
    """A pod that fills half of node b, and must stay there."""
    return singles("b", on="b", cpu="4", annotations={"karpenter.sh/do-not-disrupt": "true"})


def held(cluster):
    taints = {n["metadata"]["name"]: n["spec"].get("taints", ()) for n in cluster.items("Node")}
    return {name for name, each in taints.items() if any(t["key"] == EMPTIED for t in each)}


def node_of(cluster, pod):
    return cluster.get("Pod", pod)["spec"].get("nodeName")


async def test_an_emptied_node_stays_empty_until_a_pod_needs_it(cluster):
    options = installed(cluster)
    cluster.load([node("a"), node("b"), *singles("a1", "a2", on="a"), *anchor()])

    report = await execute(cluster, run_of({"Consolidate": {}}), **options)

    assert (report.outcomes, hosts(cluster)) == ({Outcome.IMPROVED: 2}, {"b": 3})
    assert [(e.command.empties, e.failure) for e in report.of(CommandSettled)] == [("a", "")]
    async with executing(cluster, **options) as restarted:
        await restarted.recover()
        cluster.load([objects.pod("small", None)])
        assert await eventually(lambda: node_of(cluster, "small")) == "b"
        assert held(cluster) == {"a"}

        cluster.load([objects.pod("large", None, "6")])
        assert await eventually(lambda: node_of(cluster, "large")) == "a"
        await eventually(lambda: not held(cluster))


async def test_a_pending_pod_is_nominated_for_the_room_that_is_made_and_takes_it(cluster):
    options = installed(cluster)
    cluster.load(
        [
            *map(node, "ab"),
            *singles("a1", "a2", on="a", cpu="1500m"),
            *anchor(),
            objects.pod("big", None, "7"),
        ]
    )
    wait_for(lambda: cluster.get("Pod", "big")["status"].get("conditions"))
    cluster.kubelets.never_ready = lambda pod: True
    request = run_of({"MakeRoomForPendingPods": {"waitFor": "1s"}})
    await asyncio.sleep(2)

    task = asyncio.create_task(execute(cluster, request, **options))
    await eventually(lambda: hosts(cluster)["a"] == 1 and len(cluster.items("Pod")) == 4)
    await eventually(lambda: cluster.get("Pod", "big")["status"].get("nominatedNodeName"))
    cluster.kubelets.never_ready = lambda pod: False
    report = await task

    assert (node_of(cluster, "big"), report.evicted) == ("a", 2)
    assert [event.failure for event in report.of(CommandSettled)] == [""]
