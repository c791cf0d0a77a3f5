"""A snapshot from the folder that the real kubectl writes."""

import time

from descheduler.kube.files import read_snapshot_files
from descheduler.sandbox.objects import node, workload


def test_kubectl_cluster_info_dump(cluster, tmp_path):
    cluster.stop_controllers()
    nodes = [node("a"), node("b")]  # they have no address, so asking for logs dials nothing
    cluster.load([*nodes, *workload("web", ["a", "a"]), *workload("api", ["b"], namespace="shop")])
    cluster.kubectl("cluster-info", "dump", "--all-namespaces", f"--output-directory={tmp_path}")
    snapshot = read_snapshot_files([tmp_path], time.time()).snapshot
    assert sorted(snapshot.nodes) == ["a", "b"]
    assert sorted(str(snapshot.workload(pod)) for pod in snapshot.pods.values()) == [
        "default/Deployment/web",
        "default/Deployment/web",
        "shop/Deployment/api",
    ]
    assert "PodDisruptionBudget" in snapshot.unread
    assert "DaemonSet" not in snapshot.unread
