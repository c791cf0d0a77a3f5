"""What the operator's ServiceAccount may do with its optional rights, and what it is refused."""

import asyncio
import json

import pytest

from descheduler.kube.client import ApiError, connect
from descheduler.sandbox import objects
from descheduler.sandbox.objects import node, taint, workload
from tests.e2e.harness import DESCHEDULER
from tests.e2e.rights import DIRECTING, allow

PODS = "/api/v1/namespaces/default/pods"
OURS, KUEUE = {"name": "descheduler.io/directing"}, {"name": "kueue.x-k8s.io/admission"}
STEERING = taint("descheduler.io/steering", effect="PreferNoSchedule")
EMPTIED = "descheduler.io/emptied"


async def verdict(api, method, path, body=None):
    """Whether admission lets the request through. It is only a dry run, so order does not count."""
    try:
        await api.request(method, path, body, params={"dryRun": "All"})
    except ApiError as error:
        if "the descheduler" not in error.message:
            raise
        return "refused"
    return "allowed"


async def until_refused(api, *request):
    async with asyncio.timeout(60):
        while await verdict(api, *request) == "allowed":
            await asyncio.sleep(0.1)


def pod_patches(owner, digest):
    """Each is the feature that may make it, if any, a pod or its subresource, and the patch."""
    (container,) = objects.pod("any", None, container={"image": "other:1"})["spec"]["containers"]
    labels = {"pod-template-hash": None, "descheduler.io/detached": digest}
    detach = {"labels": labels, "ownerReferences": [owner | {"controller": False}]}
    lift = {"labels": {OURS["name"]: None}}
    nomination = {"status": {"nominatedNodeName": "a"}}
    return [
        ("directing", "held", {"metadata": lift, "spec": {"schedulingGates": [KUEUE]}}),
        ("directing", "held/status", nomination),
        ("directing", "pending/status", nomination),
        ("replaceFirst", "web-0", {"metadata": detach}),
        (None, "web-0", {"spec": {"activeDeadlineSeconds": 1}}),
        (None, "web-0", {"spec": {"containers": [container]}}),
        (None, "web-0", {"metadata": {"labels": {"app": "other"}}}),
        (None, "web-0", {"metadata": {"labels": {"app": None}}}),
        (None, "web-0", {"metadata": {"labels": {"pod-template-hash": "other"}}}),
        (None, "web-0", {"metadata": {"labels": {OURS["name"]: "x"}}}),
        (None, "web-0", {"metadata": {"annotations": {"a": "b"}}}),
        (None, "web-0", {"metadata": {"finalizers": ["example.com/keep"]}}),
        (None, "web-0", {"metadata": {"ownerReferences": None}}),
        (None, "web-0", {"metadata": {"ownerReferences": [owner | {"uid": "other"}]}}),
        (None, "web-0/status", nomination),
        (None, "web-0/status", {"status": {"phase": "Failed"}}),
        (None, "web-0/status", {"metadata": {"labels": {"app": "other"}}}),
        (None, "held", {"spec": {"schedulingGates": []}}),
        (None, "held", {"spec": {"schedulingGates": [OURS]}}),
        (None, "held", {"spec": {"nodeSelector": {"pool": "other"}}}),
    ]


@pytest.mark.parametrize("features", [("directing",), ("directing", "replaceFirst")])
async def test_a_pod_can_be_patched_only_in_the_features_own_fields(cluster, features):
    held = objects.pod("held", None, labels={OURS["name"]: "x"}, schedulingGates=[KUEUE, OURS])
    cluster.load([node("a"), *workload("web", ["a"]), held, objects.pod("pending", None, "99")])
    meta = cluster.get("Pod", "web-0")["metadata"]
    patches = pod_patches(meta["ownerReferences"][0], meta["labels"]["pod-template-hash"])
    async with connect(allow(cluster, *features)) as api:
        await until_refused(api, "PATCH", f"{PODS}/web-0", patches[4][2])
        for feature, name, patch in patches:
            expected = "allowed" if feature in features else "refused"
            assert await verdict(api, "PATCH", f"{PODS}/{name}", patch) == expected, patch
        if "replaceFirst" in features:
            assert await verdict(api, "DELETE", f"{PODS}/web-0") == "refused"
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "web-0"}}
        assert await verdict(api, "POST", f"{PODS}/web-0/eviction", eviction) == "allowed"

        group = "/apis/admissionregistration.k8s.io/v1beta1"
        for resource in ("mutatingadmissionpolicies", "mutatingadmissionpolicybindings"):
            with pytest.raises(ApiError, match="not allowed to patch"):
                await api.request("PATCH", f"{group}/{resource}/{DIRECTING}", {})
    cluster.patch("Pod", "web-0", {"metadata": {"annotations": {"others": "are not confined"}}})


async def test_a_node_can_be_patched_only_in_our_own_taints(cluster):
    theirs = {"key": "gpu", "value": "yes", "effect": "NoSchedule"}
    cluster.load([node("a", taints=[theirs, STEERING]), node("bare")])
    emptied = taint(EMPTIED, "1800000000", "PreferNoSchedule")
    cases = [
        ("refused", "a", {"spec": {"unschedulable": True}}),
        ("allowed", "a", {"spec": {"taints": [theirs]}}),
        ("allowed", "a", {"spec": {"taints": [theirs, STEERING, emptied]}}),
        ("allowed", "bare", {"spec": {"taints": [STEERING]}}),
        ("refused", "a", {"spec": {"taints": [STEERING]}}),
        ("refused", "a", {"spec": {"taints": [theirs, STEERING | {"effect": "NoExecute"}]}}),
        ("refused", "bare", {"spec": {"taints": [STEERING | {"key": "other"}]}}),
        ("refused", "a", {"metadata": {"labels": {"pool": "other"}}}),
        ("refused", "a", {"metadata": {"annotations": {"descheduler.io/hourly-cost": "0"}}}),
    ]
    async with connect(allow(cluster, "steering")) as api:
        await until_refused(api, "PATCH", "/api/v1/nodes/a", cases[0][2])
        for expected, name, patch in cases:
            assert await verdict(api, "PATCH", f"/api/v1/nodes/{name}", patch) == expected, patch


def test_replace_first_works_where_editing_an_owner_needs_the_right_to_delete(cluster, record):
    """As on OpenShift."""
    cluster.start_api_server("--enable-admission-plugins=OwnerReferencesPermissionEnforcement")
    cluster.start_scheduler()
    owner, *rest = workload("web", ["old"])
    rest[-1]["metadata"]["ownerReferences"][0]["blockOwnerDeletion"] = True
    cluster.load([node("old", taints=[taint("retired")]), node("new"), owner, *rest])
    file = cluster.directory / "first.json"
    policy = objects.policy(
        {"RemovePodsViolatingNodeTaints": {}}, disruption={"replaceFirst": True}
    )
    file.write_text(json.dumps(policy))
    flags = f"--policy-config-file={file}", f"--kubeconfig={allow(cluster, 'replaceFirst')}"

    done = cluster.run(*DESCHEDULER, *flags, "--allow-replace-first")

    assert done.returncode == 0, done.stderr
    assert (record.names, record.outages) == (["web-0"], [])
