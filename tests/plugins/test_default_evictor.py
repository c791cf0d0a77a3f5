import pytest

from descheduler.cluster import pods
from descheduler.cluster.owners import controller_kind
from descheduler.plugins.context import belongs_to_kubelet
from descheduler.sandbox.objects import (
    NOW,
    bound_volume,
    budget,
    claim,
    namespace,
    node,
    pod,
    priority_class,
    timestamp,
    workload,
)
from tests.planning.helpers import TAINTS, evicted, nodes, planned, refused, retiring, snapshot

OLD = {"PodLifeTime": {"maxPodLifeTimeSeconds": 1}}
SCRATCH = {"volumes": [{"name": "tmp", "emptyDir": {}}]}
DISK = {"volumes": [claim("data")]}
VOLUNTEER = {pods.EVICT: "true"}


def lifted(name):
    return {"podProtections": {"defaultDisabled": [name]}}


def added(name, **more):
    return {"podProtections": {"extraEnabled": [name], **more}}


def app(**options):
    return workload("app", ["n1"], **options)


def of_class(name):
    volume, bound = bound_volume("data")
    bound["spec"]["storageClassName"] = name
    return [volume, bound, *app(**DISK)]


ONLY_FAST = added(
    "PodsWithPVC", config={"PodsWithPVC": {"protectedStorageClasses": [{"name": "fast"}]}}
)
CASES = [
    (app(), {}, True),
    (app(**SCRATCH), {}, False),
    (app(**SCRATCH), lifted("PodsWithLocalStorage"), True),
    (app(**SCRATCH), {"evictLocalStoragePods": True}, True),
    (app(**SCRATCH, annotations=VOLUNTEER), {}, True),
    (app(kind="DaemonSet"), {}, False),
    (app(kind="DaemonSet"), lifted("DaemonSetPods"), True),
    (app(priority=2_000_000_000), {}, False),
    (app(priority=2_000_000_000), lifted("SystemCriticalPods"), True),
    (app(priority=10), {"priorityThreshold": {"value": 10}}, False),
    (app(priority=9), {"priorityThreshold": {"value": 10}}, True),
    (app(priority=10), {"priorityThreshold": {"value": 10}} | lifted("SystemCriticalPods"), False),
    ([priority_class("p", 10), app(priority=9)], {"priorityThreshold": {"name": "p"}}, True),
    (app(priority=9), {"priorityThreshold": {"name": "missing"}}, False),
    ([pod("app-0", "n1")], lifted("FailedBarePods"), False),
    ([pod("app-0", "n1", annotations=VOLUNTEER)], {}, True),
    ([pod("app-0", "n1", status={"phase": "Failed"})], {}, False),
    ([pod("app-0", "n1", status={"phase": "Failed"})], lifted("FailedBarePods"), True),
    (of_class("fast"), {}, True),
    (of_class("slow"), added("PodsWithPVC"), False),
    (of_class("fast"), ONLY_FAST, False),
    (of_class("slow"), ONLY_FAST, True),
    (of_class(""), ONLY_FAST, False),
    (app(), added("PodsWithoutPDB"), False),
    ([app(), budget("app", 1)], {"ignorePodsWithoutPDB": True}, True),
    (
        app(resourceClaims=[{"name": "gpu"}]),
        added("PodsWithResourceClaims") | {"nodeFit": False},
        False,
    ),
    (app(), {"minReplicas": 2}, False),
    (app(age=59), {"minPodAge": "1m"}, False),
    (app(age=60), {"minPodAge": "1m"}, True),
    (app(annotations={pods.EVICT: "false"}), {}, False),
    (app(annotations={pods.DO_NOT_DISRUPT: "true"}), {}, False),
    (app(annotations={pods.SAFE_TO_EVICT: "false"}), {}, False),
    (app(annotations={pods.SAFE_TO_EVICT: "true"}), {}, True),
    (app(annotations={pods.PREFER_NO_EVICTION: ""}), {}, True),
    (
        app(annotations={pods.PREFER_NO_EVICTION: ""} | VOLUNTEER),
        {"noEvictionPolicy": "Mandatory"},
        False,
    ),
    (app(annotations=VOLUNTEER), {"labelSelector": {"matchLabels": {"app": "other"}}}, False),
    (app(annotations={pods.MIRROR: "x"} | VOLUNTEER), {}, False),
    (app(annotations={pods.CONFIG_SOURCE: "file"} | VOLUNTEER), {}, False),
    (
        [namespace("default", {"a": "b"}), app()],
        {"namespaceLabelSelector": {"matchLabels": {"a": "b"}}},
        True,
    ),
    (
        [namespace("default"), app(annotations=VOLUNTEER)],
        {"namespaceLabelSelector": {"matchLabels": {"a": "b"}}},
        False,
    ),
]


@pytest.mark.parametrize(("objects", "args", "goes"), CASES)
def test_protections(objects, args, goes):
    result = planned([nodes(2), objects], OLD | {"DefaultEvictor": args})
    assert evicted(result) == ["app-0"] * goes
    # A DaemonSet's pod or a static one is not listed, since nobody expects it to move.
    (found,) = (p for p in snapshot(objects).pods.values() if p.name == "app-0")
    listed = not (goes or controller_kind(found.shape).same_node or belongs_to_kubelet(found.shape))
    assert len(result.refusals) == listed


def test_dead_and_leaving_siblings_are_not_replicas():
    web = workload("web", ["n1", "n1", "n1", None], cpu="9")
    web[-2]["status"] = {"phase": "Failed"}
    web[-3]["metadata"]["deletionTimestamp"] = timestamp(NOW)
    result = planned(
        [retiring(), node("n2"), web], {TAINTS: {}, "DefaultEvictor": {"minReplicas": 2}}
    )
    assert refused(result) == {"web-0": "Protected"}


def rolling():
    web = workload("app", ["n1"] * 2)
    web[0]["status"]["updatedReplicas"] = 1
    return web


@pytest.mark.parametrize(
    ("objects", "name"),
    [
        (workload("app", ["n1"] * 2, kind="Job"), "RunningJobs"),
        (workload("app", ["n1"] * 2, ready=False), "StartingPods"),
        (rolling(), "RollingWorkloads"),
    ],
)
def test_balancing_leaves_work_in_progress_alone(objects, name):
    cluster = [node("n1"), node("n2", cpu="32", memory="128Gi"), objects]
    held = planned(cluster, {"RemoveDuplicates": {}})
    assert evicted(held) == []
    assert held.refusals[0].objection.reason == "Protected"
    assert (
        len(planned(cluster, {"RemoveDuplicates": {}, "DefaultEvictor": lifted(name)}).moves) == 1
    )
    assert len(planned(cluster, OLD).moves) == 2


def test_order_is_priority_then_qos_then_preference_then_cost():
    limits = {"resources": {key: {"cpu": "1", "memory": "1Gi"} for key in ("requests", "limits")}}
    options = [
        {"priority": 1, "cpu": None, "memory": None},
        {"container": limits},
        {"annotations": {pods.PREFER_NO_EVICTION: ""}},
        {"annotations": {pods.DELETION_COST: "5"}},
        {"annotations": {pods.DELETION_COST: "lots"}},
        {"cpu": None, "memory": None},
    ]
    apps = [workload(f"app{i}", ["n1"], **each) for i, each in enumerate(options)]
    result = planned([retiring(), node("n2"), apps], {TAINTS: {}})
    assert evicted(result) == [f"app{i}-0" for i in reversed(range(6))]
