"""Each example evicts what its comment says, and leaves the near misses alone."""

import pytest

from descheduler.cluster.usage import Reading
from descheduler.planning.planner import plan
from descheduler.policy.formats import read_policies
from descheduler.sandbox import objects as make
from descheduler.sandbox.objects import DAY, node, workload
from tests.planning.helpers import measured, nodes, retiring, snapshot
from tests.policy.builders import EXAMPLES

FAILED = {"phase": "Failed", "conditions": [], "containerStatuses": []}
WEEKLY = {"restart": "weekly"}
ZONES = [node("n1", zone="a"), node("n2", zone="b")]


def crashing(name, restarts, reason="CrashLoopBackOff", **options):
    last = {"terminated": {"exitCode": 1, "finishedAt": make.timestamp(make.NOW - 60)}}
    state = {"restartCount": restarts, "state": {"waiting": {"reason": reason}}, "lastState": last}
    return workload(name, ["n1"], ready=False, status={"containerStatuses": [state]}, **options)


def of_a_cron_job(job):
    job[0]["metadata"]["ownerReferences"] = [make.reference(make.manifest("CronJob", "nightly"))]
    return job


def piled(name, hard):
    return workload(name, ["n1", "n1"], topologySpreadConstraints=[make.spread(name, hard=hard)])


# For each example: a cluster, and the workloads that lose a pod.
CASES = {
    "cheaper-nodes": (
        [
            node("n1"),
            node("n2", labels={"pool": "preemptible"}, taints=[make.taint("cheap")]),
            workload("tolerant", ["n1"], tolerations=[{"key": "cheap", "operator": "Exists"}]),
            workload("plain", ["n1"]),
        ],
        ["tolerant"],
    ),
    "consolidate": (
        [
            node("n1", labels={"node.kubernetes.io/instance-type": "m6i.2xlarge"}),
            node("n2", labels={"node.kubernetes.io/instance-type": "r6i.2xlarge"}),
            workload("cheap", ["n1"], "1"),
            workload("dear", ["n2"], "2", "8Gi"),
        ],
        ["dear"],
    ),
    "make-room": (
        [
            nodes(2),
            workload("small", ["n1"], "3", "12Gi"),
            workload("large", ["n2"], "4", "16Gi"),
            workload("waiting", [None], "6", age=600),
        ],
        ["large"],
    ),
    "pod-affinity": (
        [
            ZONES,
            workload("web", ["n1", "n1"], affinity=make.anti_affinity("web", weight=1)),
            workload("plain", ["n1", "n1"]),
        ],
        ["web"],
    ),
    "failed-pods": (
        [
            nodes(1),
            workload("old", ["n1"], kind="Job", age=2 * DAY, status=FAILED),
            workload("recent", ["n1"], kind="Job", age=3600, status=FAILED),
            of_a_cron_job(workload("cron", ["n1"], kind="Job", age=2 * DAY, status=FAILED)),
        ],
        ["old"],
    ),
    "high-node-utilization": (
        [nodes(2), workload("quiet", ["n1"], "1"), workload("busy", ["n2"], "4", "16Gi")],
        ["quiet"],
    ),
    "inter-pod-anti-affinity": (
        [
            nodes(2),
            workload("apart", ["n1", "n1"], affinity=make.anti_affinity("apart")),
            workload(
                "dns", ["n1", "n1"], namespace="kube-system", affinity=make.anti_affinity("dns")
            ),
        ],
        ["apart"],
    ),
    "load-variation": (
        [nodes(3), workload("erratic", ["n1"] * 3, "1"), workload("steady", ["n2"] * 3, "1")],
        ["erratic"],
    ),
    "low-node-utilization": (
        [nodes(3), workload("hot", ["n1"] * 2, "2"), workload("average", ["n2"], "2")],
        ["hot"],
    ),
    "node-affinity": (
        [
            [node("n1"), node("n2", labels={"disk": "ssd"})],
            workload("needs", ["n1", "n2"], affinity=make.node_affinity("disk", "ssd")),
            workload("prefers", ["n1"], affinity=make.node_affinity("disk", "ssd", weight=100)),
            workload("indifferent", ["n1"]),
        ],
        ["needs", "prefers"],
    ),
    "node-taints": (
        [
            [retiring("n1"), node("n3")],
            node("n2", cordoned=True, taints=[make.taint("node.kubernetes.io/unschedulable")]),
            workload("tainted", ["n1"]),
            workload("cordoned", ["n2"]),
        ],
        ["tainted"],
    ),
    "pod-life-time": (
        [
            nodes(1),
            workload("old", ["n1"], labels=WEEKLY, age=8 * DAY),
            workload("young", ["n1"], labels=WEEKLY, age=6 * DAY),
            workload("unlabelled", ["n1"], age=8 * DAY),
        ],
        ["old"],
    ),
    "pod-status-phase": (
        [
            nodes(1),
            crashing("looping", 21),
            crashing("early", 20),
            crashing("pulling", 21, "ImagePullBackOff"),
            crashing("stateful", 21, kind="StatefulSet"),
        ],
        ["looping"],
    ),
    "presets": (
        [
            [retiring("n1"), node("n2"), node("n3")],
            workload("tainted", ["n1"]),
            workload("piled", ["n2", "n2"]),
            workload("failed", ["n2"], kind="Job", status=FAILED),
            workload("settled", ["n2", "n3"]),
        ],
        ["failed", "piled", "tainted"],
    ),
    "remove-duplicates": (
        [
            nodes(2),
            workload("piled", ["n1", "n1"]),
            workload("stateful", ["n1", "n1"], kind="StatefulSet"),
            workload("dns", ["n1", "n1"], namespace="kube-system"),
        ],
        ["piled"],
    ),
    "target-load-packing": (
        [nodes(3), workload("hot", ["n1"] * 4, "1"), workload("warm", ["n2"] * 4, "1")],
        ["hot"],
    ),
    "too-many-restarts": ([nodes(1), crashing("worn", 100), crashing("tired", 99)], ["worn"]),
    "topology-spread": (
        [ZONES, piled("hard", True), piled("soft", False), workload("free", ["n1", "n1"])],
        ["hard", "soft"],
    ),
}
LOADS = {
    "load-variation": {"n1": Reading(0.6, 0.2, 0.4, 0.6), "n2": 0.6, "n3": 0.1},
    "target-load-packing": {"n1": 0.7, "n2": 0.55, "n3": 0.1},
}


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_evicts_what_it_describes(example):
    (found,) = read_policies(example.read_bytes(), example.name)
    settings, usage = found.policy.settings, {}
    objects, expected = CASES[example.stem]
    for query in settings.usage_queries:
        usage |= measured(LOADS[example.stem], query=query)
    result = plan(snapshot(objects), settings, usage=usage)
    assert sorted(move.workload.name for move in result.moves) == expected, result.summary
