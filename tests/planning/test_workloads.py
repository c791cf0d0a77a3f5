"""Work that a move would destroy, what counts as unavailable, and the least downtime."""

import pytest

from descheduler.cluster.pods import REQUEST_EVICT_ONLY
from descheduler.planning.budgets import Budgets
from descheduler.planning.planner import plan
from descheduler.policy.compile import compile_policy
from descheduler.sandbox.objects import (
    DAY,
    NOW,
    bound_volume,
    budget,
    claim,
    manifest,
    node,
    pod,
    taint,
    timestamp,
    workload,
)
from tests.planning.helpers import (
    LOW,
    TAINTS,
    edited,
    evicted,
    planned,
    refused,
    retiring,
    settings,
    snapshot,
)

OLD = {"PodLifeTime": {"maxPodLifeTimeSeconds": 1}}


def member(name, on="n1", owner=("db.example.com/v1", "Cluster"), **options):
    reference = {"apiVersion": owner[0], "kind": owner[1], "name": "it", "controller": True}
    return edited([pod(name, on, **options)], 0, "metadata.ownerReferences", [reference])[0]


def leave(*objects, **fields):
    return planned([retiring(), node("n2"), objects], {TAINTS: {}}, **fields)


@pytest.mark.parametrize(
    "objects",
    [
        workload("it", ["n1"], kind="Job"),
        member("it-0", owner=("kubeflow.org/v1", "PyTorchJob"), restartPolicy="OnFailure"),
        member("it-0", owner=("argoproj.io/v1alpha1", "Workflow"), restartPolicy="Never"),
    ],
)
def test_a_pod_that_runs_once_goes_only_for_its_age_or_status(objects):
    assert refused(leave(objects)) == {"it-0": "Protected"}
    assert evicted(planned([node("n1"), objects], OLD)) == ["it-0"]


@pytest.mark.parametrize(
    "options",
    [
        {"owner": ("kubevirt.io/v1", "VirtualMachineInstance")},
        {"annotations": {REQUEST_EVICT_ONLY: ""}},
    ],
)
def test_a_virtual_machine_still_migrates_and_with_no_downtime(options):
    (move,) = leave(member("vm", restartPolicy="Never", **options)).moves
    assert not move.downtime


def revision(name, parent):
    objects = workload(name, ["n1", "n2"], kind="ReplicaSet")
    return edited(objects, 0, "metadata.ownerReferences", [parent | {"controller": True}])


def test_two_live_revisions_under_any_owner_are_a_rollout():
    rollout = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "name": "shop"}
    assert evicted(leave(revision("stable", rollout))) == ["stable-0"]
    result = leave(revision("stable", rollout), revision("canary", rollout))
    assert {r.objection.detail for r in result.refusals} == {"Rollout shop has two live revisions"}
    labelled = [member(f"it-{i}", labels={"controller-revision-hash": f"v{i}"}) for i in range(2)]
    assert evicted(leave(labelled)) == []


def test_two_deployments_of_one_operator_are_no_rollout():
    parent = [{"apiVersion": "example.com/v1", "kind": "Shop", "name": "shop", "controller": True}]
    apps = [edited(workload(name, ["n1"]), 0, "metadata.ownerReferences", parent) for name in "ab"]
    assert [(m.pod.name, m.downtime) for m in leave(apps).moves] == [("a-0", True), ("b-0", True)]


@pytest.mark.parametrize(("third_age", "goes"), [(None, False), (DAY, False), (60, True)])
def test_a_failed_member_is_unavailable_until_its_operator_replaces_it(third_age, goes):
    failed = member("it-9", "n2", status={"phase": "Failed", "reason": "Evicted"})
    third = [member("it-2", "n2", age=third_age)] if third_age else []
    assert evicted(leave(member("it-0"), member("it-1", "n2"), failed, third)) == ["it-0"] * goes


def test_a_replica_set_replaces_a_failed_pod_by_itself():
    web = workload("web", ["n1", "n2", "n2"], kind="ReplicaSet")[1:]
    assert evicted(leave(edited(web, 2, "status", {"phase": "Failed"}))) == ["web-0"]


@pytest.mark.parametrize(("ready_for", "goes"), [(299, False), (300, True)])
def test_a_pod_inside_its_min_ready_seconds_is_unavailable(ready_for, goes):
    web = edited(workload("web", ["n1", "n2", "n2"]), 0, "spec.minReadySeconds", 300)
    web[-1]["status"]["conditions"][-1]["lastTransitionTime"] = timestamp(NOW - ready_for)
    assert evicted(leave(web)) == ["web-0"] * goes


@pytest.mark.parametrize(("policy", "at_once"), [("OrderedReady", 1), ("Parallel", 2)])
def test_an_ordered_statefulset_loses_one_member_at_a_time(policy, at_once):
    db = edited(
        workload("db", ["n2"] * 20, "10m", kind="StatefulSet"),
        0,
        "spec.podManagementPolicy",
        policy,
    )
    now = snapshot([node("n2"), db])
    allowances = Budgets(now, settings({TAINTS: {}})).allowances(now.pods["default", "db-3"])
    assert [count for _, count in allowances] == [at_once]


@pytest.mark.parametrize(
    "key",
    [
        "node.kubernetes.io/disk-pressure",
        "node.cilium.io/agent-not-ready",
        "ebs.csi.aws.com/agent-not-ready",
        "ToBeDeletedByClusterAutoscaler",
        "karpenter.sh/disrupted",
    ],
)
def test_a_passing_taint_empties_no_node_unless_it_is_named(key):
    cluster = [node("n1", taints=[taint(key)]), node("n2"), workload("web", ["n1"])]
    assert evicted(planned(cluster, {TAINTS: {}})) == []
    assert evicted(planned(cluster, {TAINTS: {"includedTaints": [key]}})) == ["web-0"]


def test_the_strategy_drains_a_cordoned_node_and_its_preset_does_not():
    cordoned = node("n1", cordoned=True, taints=[taint("node.kubernetes.io/unschedulable")])
    cluster = [cordoned, node("n2"), workload("web", ["n1"])]
    assert evicted(planned(cluster, {TAINTS: {}})) == ["web-0"]
    preset = compile_policy({"presets": ["EnforcePlacement"]}).settings
    assert evicted(plan(snapshot(cluster), preset)) == []


def test_one_of_several_replicas_goes_before_the_only_one():
    apps = [workload("alone", ["n1"], "1"), workload("web", ["n1"] * 4, "1")]
    (move,) = planned([node("n1"), node("n2"), apps], {"LowNodeUtilization": LOW}).moves
    assert (move.workload.name, move.downtime) == ("web", False)


@pytest.mark.parametrize("label", [{"cnpg.io/instanceRole": "primary"}, {"spilo-role": "master"}])
@pytest.mark.parametrize("strategy", [{TAINTS: {}}, OLD])
def test_a_primary_goes_last(label, strategy):
    members = [member("it-0", labels=label, age=2 * DAY), member("it-1"), member("it-2")]
    assert evicted(planned([retiring(), node("n2"), members], strategy)) == ["it-1", "it-2", "it-0"]


def by_hash():
    web = workload("web", ["n1"])
    return [
        web,
        manifest("Service", "web", "default", spec={"selector": web[2]["metadata"]["labels"]}),
    ]


@pytest.mark.parametrize(
    "objects",
    [
        edited(workload("web", ["n1"]), 0, "spec.strategy", {"type": "Recreate"}),
        [workload("web", ["n1"], volumes=[claim("d")]), bound_volume("d")],
        by_hash(),
        [
            workload("web", ["n1"]),
            manifest(
                "ResourceQuota",
                "q",
                "default",
                spec={"hard": {"pods": "1"}},
                status={"used": {"pods": "1"}},
            ),
        ],
    ],
)
def test_where_two_copies_cannot_run_one_mode_refuses_and_the_other_evicts_plainly(objects):
    assert refused(leave(objects, disruption={"replaceFirst": True})) == {"web-0": "CannotOverlap"}
    moves = leave(
        objects,
        workload("free", ["n1"], namespace="other"),
        disruption={"replaceFirst": "WherePossible"},
    ).moves
    assert {m.pod.name: (m.replace_first, m.downtime) for m in moves} == {
        "web-0": (False, True),
        "free-0": (True, False),
    }


def test_the_plain_fallback_still_heeds_a_budget():
    web = workload("web", ["n1"], "5")
    fields = {"disruption": {"replaceFirst": "WherePossible"}}
    assert evicted(planned([node("n1"), web], OLD, **fields)) == ["web-0"]
    held = planned([node("n1"), web, budget("web", 1, min_available=1)], OLD, **fields)
    assert refused(held) == {"web-0": "DisruptionBudget"}
