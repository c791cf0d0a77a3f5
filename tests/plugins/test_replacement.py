"""A live pod goes only if something will replace it, with the same thing."""

import pytest

from descheduler.cluster.pods import EVICT, REVISION_HASH
from descheduler.planning.plan import Progress
from descheduler.planning.planner import plan
from descheduler.sandbox.objects import NOW, manifest, node, priority_class, timestamp, workload
from tests.planning.helpers import TAINTS, edited, evicted, planned, retiring, settings, snapshot

OLD = {"PodLifeTime": {"maxPodLifeTimeSeconds": 1}}
OTHER = workload("other", ["n2"])
FAILURE = [{"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate"}]


def app(kind="Deployment", on=("n1",), **options):
    return workload("app", on, kind=kind, **options)


def quota(hard, used, **spec):
    return manifest(
        "ResourceQuota", "team", "default", spec={"hard": hard, **spec}, status={"used": used}
    )


def limit_range(**limits):
    return manifest(
        "LimitRange", "usual", "default", spec={"limits": [{"type": "Container", **limits}]}
    )


def staged(**spec):
    members = edited(app("StatefulSet"), 0, "status.updateRevision", "next")
    members[0]["status"] |= {
        "updatedReplicas": 0,
        "currentRevision": members[1]["metadata"]["labels"][REVISION_HASH],
    }
    members[0]["spec"] |= spec
    return members


def ordered(first, **spec):
    members = app("StatefulSet", ["n2"] * 19 + ["n1"], cpu="10m")
    members[0]["spec"] |= spec
    members[1:2] = app("StatefulSet", ["n2"], **first)[1:] if first else []
    return members


def retagged(image):
    members = app("ReplicaSet")
    members[0]["spec"]["template"]["spec"]["containers"][0]["image"] = image
    return members


def scoped(scope):
    return quota({"pods": "1"}, {"pods": "5"}, scopeSelector={"matchExpressions": [scope]})


STAYS = [
    ([app()[2:], OTHER], "ReplicaSet app-"),
    ([app()[1:], OTHER], "Deployment app is gone"),
    (edited(app(), 0, "metadata.deletionTimestamp", timestamp(NOW)), "is being deleted"),
    (edited(app(), 1, "status.conditions", FAILURE), "shows ReplicaFailure"),
    ([app(priorityClassName="gold"), priority_class("silver", 1)], "PriorityClass gold is gone"),
    ([app(), quota({"pods": "2"}, {"pods": "3"})], "too little pods"),
    ([app(), quota({"count/pods": "0"}, {})], "too little pods"),
    ([app(), quota({"cpu": "1"}, {"cpu": "1001m"})], "too little requests.cpu"),
    ([app(), quota({"limits.memory": "9Gi"}, {})], "requires limits.memory"),
    (
        [app(), quota({"limits.cpu": "1"}, {}), limit_range(default={"cpu": "2"})],
        "too little limits.cpu",
    ),
    ([app(), scoped({"scopeName": "NotBestEffort", "operator": "Exists"})], "too little pods"),
    (staged(updateStrategy={"type": "OnDelete"}), "another revision"),
    (retagged("registry.invalid/app:2"), "another revision"),
    (ordered({"ready": False}), "app-0 is not available"),
    (ordered({"age": 5}, minReadySeconds=60), "app-0 is not available"),
    (ordered(None), "app-0 is missing"),
]
GOES = [
    app()[2:],  # The snapshot lists no owner at all.
    app(priorityClassName="gold"),  # It lists no class.
    [app(priorityClassName="gold"), priority_class("gold", 1)],
    [edited(app(), 2, "spec.priorityClassName", "was-the-default"), priority_class("silver", 1)],
    [app(), quota({"pods": "3", "cpu": "1"}, {"pods": "3", "cpu": "1"})],
    [app(), quota({"requests.nvidia.com/gpu": "1"}, {"requests.nvidia.com/gpu": "4"})],
    [app(), quota({"limits.cpu": "3"}, {}), limit_range(default={"cpu": "2"})],
    [app(), scoped({"scopeName": "PriorityClass", "operator": "In", "values": ["gold"]})],
    staged(updateStrategy={"rollingUpdate": {"partition": 1}}),
    retagged("mirror.invalid/team/app:1"),
    ordered({"ready": False}, podManagementPolicy="Parallel"),
    ordered(None, ordinals={"start": 1}, replicas=19),
]


@pytest.mark.parametrize("strategy", [{TAINTS: {}}, OLD])
@pytest.mark.parametrize(("objects", "said"), STAYS)
def test_a_pod_stays_if_it_would_not_come_back_as_it_is(objects, said, strategy):
    result = planned([retiring(), node("n2"), objects], strategy)
    (refusal,) = (each for each in result.refusals if each.pod.node == "n1")
    assert refusal.objection.reason == "NotReplaceable"
    assert said in refusal.objection.detail


@pytest.mark.parametrize("objects", GOES)
def test_a_pod_that_comes_back_goes(objects):
    assert len(planned([retiring(), node("n2"), objects], {TAINTS: {}}).moves) == 1


def test_volunteering_does_not_make_a_replacement_come():
    objects = [retiring(), node("n2"), app(annotations={EVICT: "true"}), quota({"pods": "0"}, {})]
    assert evicted(planned(objects, {TAINTS: {}})) == []


def test_an_owner_that_is_no_controller_replaces_nothing():
    objects = app()
    objects[2]["metadata"]["ownerReferences"][0]["controller"] = False
    (refusal,) = planned([retiring(), node("n2"), objects], {TAINTS: {}}).refusals
    assert "none of its owners is a controller" in refusal.objection.detail


def test_a_daemonset_with_an_update_that_waits_is_not_restarted():
    status = {"currentNumberScheduled": 1, "updatedNumberScheduled": 0}
    plugins = OLD | {"DefaultEvictor": {"evictDaemonSetPods": True}}
    assert evicted(planned([node("n1"), app("DaemonSet")], plugins)) == ["app-0"]
    assert (
        evicted(planned([node("n1"), edited(app("DaemonSet"), 0, "status", status)], plugins)) == []
    )


def test_a_lower_ordinal_that_we_are_moving_holds_up_no_plan():
    leave, members = settings({TAINTS: {}}), app("StatefulSet", ["n1", "n1"])
    first, _ = plan(snapshot([retiring(), node("n2"), members]), leave).moves
    later = snapshot([retiring(), node("n2"), members[0], members[2]])
    assert evicted(plan(later, leave)) == []
    assert evicted(plan(later, leave, Progress(in_flight=[first]))) == ["app-1"]
