"""Default presets on workloads as clusters have them: only what comes back is evicted."""

import json

from descheduler.cluster.pods import DO_NOT_DISRUPT
from descheduler.sandbox import objects as make
from tests.e2e.harness import DESCHEDULER, wait_for


def test_only_the_pod_that_comes_back_is_evicted(cluster, record, tmp_path):
    closed = make.namespace("closed")
    closed["metadata"]["annotations"] = {DO_NOT_DISRUPT: "true"}
    cluster.load([closed, make.namespace("full"), make.priority_class("gold", 1000)])
    mesh = [{"name": "istio-data", "emptyDir": {}}]
    cluster.load(
        [
            make.node("old", taints=[make.taint("retiring")]),
            make.node("pressed", taints=[make.taint("node.cilium.io/agent-not-ready")]),
            make.node("new"),
            *make.workload("meshed", ["old"], volumes=mesh),
            *make.workload("waiting", ["pressed"]),
            *make.workload("batch", ["old"], kind="Job"),
            *make.workload("classy", ["old"], priorityClassName="gold"),
            *make.workload("staged", ["old"], kind="StatefulSet"),
            *make.workload("quiet", ["old"], namespace="closed"),
            *make.workload("over", ["old"], namespace="full"),
        ]
    )
    cluster.delete("PriorityClass", "gold")
    cluster.load([make.manifest("ResourceQuota", "none", "full", spec={"hard": {"pods": "0"}})])
    template = {"metadata": {"labels": {"next": "yes"}}}
    update = {"updateStrategy": {"type": "OnDelete", "rollingUpdate": None}, "template": template}
    cluster.patch("StatefulSet", "staged", {"spec": update})
    wait_for(lambda: cluster.get("StatefulSet", "staged")["status"]["observedGeneration"] == 2)
    file = tmp_path / "policy.yaml"
    file.write_text(json.dumps(make.policy({}) | {"spec": {"presets": ["EnforcePlacement"]}}))
    kubeconfig = f"--kubeconfig={cluster.kubeconfig}"

    plan = json.loads(cluster.run(*DESCHEDULER, "plan", file, kubeconfig, "-o", "json").stdout)
    done = cluster.run(*DESCHEDULER, f"--policy-config-file={file}", kubeconfig)

    assert {refusal["pod"]: refusal["reason"] for refusal in plan["refusals"]} == {
        "batch-0": "Protected",
        "quiet-0": "Protected",
        "classy-0": "NotReplaceable",
        "staged-0": "NotReplaceable",
        "over-0": "NotReplaceable",
    }
    assert done.returncode == 0, done.stderr
    assert [pod["metadata"]["name"] for pod in record.deleted] == ["meshed-0"]
