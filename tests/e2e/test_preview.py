"""Previews against a real API server, and a simulation against what really happens."""

import json
from collections import Counter

import pytest

from descheduler.cluster.kinds import KINDS
from descheduler.sandbox.kubelets import is_ready
from descheduler.sandbox.objects import (
    NOW,
    anti_affinity,
    budget,
    manifest,
    node,
    policy,
    taint,
    timestamp,
    workload,
)
from tests.e2e.harness import DESCHEDULER, wait_for
from tests.e2e.rights import allow
from tests.e2e.stand_ins import metrics_server
from tests.planning.helpers import LOW, TAINTS, flatten

RBAC = "rbac.authorization.k8s.io"
PLUGINS = {TAINTS: {}, "RemoveDuplicates": {}, "LowNodeUtilization": LOW}


def lopsided():
    # Nodes of unlike sizes, so that the scheduler has no ties to break at random.
    return flatten(
        [
            node("old", taints=[taint("retiring")]),
            node("busy", "8", "32Gi"),
            node("large", "20", "56Gi"),
            node("small", "6", "20Gi"),
            workload(
                "web",
                ["busy"] * 3,
                "1",
                "1Gi",
                container={"env": [{"name": "KEY", "value": "hush"}]},
            ),
            workload("batch", ["busy"], "3500m", "6Gi"),
            workload(
                "db", ["old"], "1", "4Gi", kind="StatefulSet", affinity=anti_affinity("batch")
            ),
            workload("vault", ["old"]),
            budget("vault", 1, min_available=1),
        ]
    )


@pytest.fixture
def policy_file(tmp_path):
    path = tmp_path / "policy.json"
    path.write_text(json.dumps(policy(PLUGINS, maxNoOfPodsToEvictTotal=2)))
    return path


def descheduler(cluster, *args):
    done = cluster.run(*DESCHEDULER, *args)
    assert done.returncode == 0, done.stderr
    return done


def document(cluster, *args):
    return json.loads(descheduler(cluster, *args, "-o", "json").stdout)


def lister(cluster, resources):
    """A kubeconfig that may list these, and do nothing else."""
    rule = {"apiGroups": ["*"], "resources": resources, "verbs": ["list"]}
    binding = {
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "lister"},
        "subjects": [{"kind": "ServiceAccount", "name": "lister", "namespace": "default"}],
    }
    cluster.load(
        [
            manifest("ServiceAccount", "lister", "default"),
            manifest("ClusterRole", "lister", apiVersion=f"{RBAC}/v1", rules=[rule]),
            manifest("ClusterRoleBinding", "lister", apiVersion=f"{RBAC}/v1", **binding),
        ]
    )
    path = cluster.kubeconfig_for("lister")
    asked = ("auth", "can-i", "list", resources[0], f"--kubeconfig={path}")
    wait_for(lambda: cluster.kubectl(*asked, check=False).returncode == 0)
    return f"--kubeconfig={path}"


def at_rest(cluster):
    """Each app's nodes, once all six pods are Ready and the controllers know it."""
    pods = cluster.items("Pod")
    known = sum(each["status"].get("readyReplicas", 0) for each in cluster.items("Deployment"))
    if len(pods) == 6 and all(map(is_ready, pods)) and known == 5:
        return Counter((p["metadata"]["labels"]["app"], p["spec"]["nodeName"]) for p in pods)
    return None


def test_a_simulation_ends_where_the_cluster_does(cluster, record, policy_file):
    cluster.load(lopsided())
    expected = wait_for(lambda: at_rest(cluster))
    forecast = document(cluster, "simulate", policy_file)
    assert (forecast["ending"], forecast["runs"]) == ("Rest", 2)
    for move in forecast["evictions"]:
        app = move["workload"].rpartition("/")[2]
        expected[app, move["node"]] -= 1
        expected[app, move["landing"]] += 1

    for _ in range(forecast["runs"]):
        descheduler(cluster, "--policy-config-file", policy_file)
        actual = wait_for(lambda: at_rest(cluster))
    assert actual == +expected
    assert len(record.deleted) == len(forecast["evictions"])
    afterwards = document(cluster, "plan", policy_file)
    assert afterwards["evictions"] == []
    assert afterwards["refusals"] == forecast["refusals"] != []
    assert [n["before"] for n in afterwards["nodes"]] == [n["after"] for n in forecast["nodes"]]


def changes(cluster):
    """The API server's own count of requests to change something, refused ones included."""
    lines = cluster.kubectl("get", "--raw", "/metrics").stdout.splitlines()
    writes = [f'verb="{verb}"' for verb in ("POST", "PUT", "PATCH", "APPLY", "DELETE")]
    ours = [f'resource="{name}"' for name in ("pods", "nodes", "events", "deschedulerpolicies")]
    return {
        line
        for line in lines
        if line.startswith(("apiserver_request_total", "authorization_attempts_total"))
        and (
            "no-opinion" in line
            or (any(w in line for w in writes) and any(r in line for r in ours))
        )
    }


def test_previews_need_only_to_list_and_write_nothing(cluster, crds, policy_file, tmp_path):
    cluster.stop_controllers()
    cluster.load(lopsided())
    cluster.apply(json.loads(policy_file.read_text()))
    reader = lister(
        cluster, [*(kind.resource for kind in KINDS), "deschedulerpolicies", "runtimeclasses"]
    )
    before = changes(cluster)

    live = document(cluster, "plan", "default", reader)
    assert (len(live["evictions"]), live["notices"]) == (2, [])
    assert document(cluster, "simulate", "default", reader)["ending"] == "Rest"
    assert "PodDisruptionBudget vault" in descheduler(cluster, "explain", "vault-0", reader).stdout
    for saved in (tmp_path / "cluster.json", tmp_path / "cluster.yaml"):
        descheduler(cluster, "snapshot", saved, reader)
        assert "hush" not in saved.read_text()
        offline = document(cluster, "plan", policy_file, "--snapshot", saved)
        assert offline | {"time": ""} == live | {"time": ""}
    assert changes(cluster) == before != set()


def test_a_policy_in_the_cluster_is_previewed_with_its_back_offs(cluster, crds):
    cluster.load(lopsided())
    cluster.apply(policy({TAINTS: {}}, "drain"))
    backoff = {"namespace": "default", "kind": "StatefulSet", "name": "db", "failures": 1}
    backoff |= {"until": timestamp(NOW * 2), "outcome": "Bounced"}
    path = "/apis/descheduler.io/v1beta1/deschedulerpolicies/drain/status"
    cluster.request("PATCH", path, {"status": {"backoffs": [backoff]}})
    (explained,) = document(cluster, "explain", "db-0")["policies"]
    assert (explained["name"], explained["steps"][0]["reason"]) == ("drain", "BackedOff")
    unknown = cluster.run(*DESCHEDULER, "plan", "drian")
    assert (unknown.returncode, "no policy named drian; it has drain" in unknown.stderr) == (
        1,
        True,
    )


def test_a_missing_right_weakens_the_answer_or_is_named(cluster, policy_file):
    cluster.load(lopsided())
    reader = lister(cluster, ["nodes", "pods"])
    weak = descheduler(cluster, "plan", policy_file, reader)
    assert "notice: you may not list poddisruptionbudgets, so" in weak.stderr
    refused = cluster.run(*DESCHEDULER, "plan", "default", reader)
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "not allowed to list deschedulerpolicies" in refused.stderr


def test_directing_is_used_where_it_is_installed(cluster, policy_file):
    names = ["n1", "n2", "n3"]
    cluster.load([*map(node, names), *flatten(workload(f"app-{n}", [n]) for n in names)])
    policy_file.write_text(json.dumps(policy({"Consolidate": {}})))

    def directed(*options):
        return document(cluster, "plan", policy_file, *options)["totals"]["directed"]

    assert directed() == 0
    allow(cluster, "directing")
    assert (directed(), directed("--no-directing")) == (2, 0)


def test_measured_load_is_taken_live(cluster, policy_file):
    cluster.load([node("hot"), node("cold"), *workload("web", ["hot"] * 3, "500m")])
    args = LOW | {"metricsUtilization": {"source": "KubernetesMetrics"}}
    policy_file.write_text(json.dumps(policy({"LowNodeUtilization": args})))
    wait_for(lambda: cluster.items("Deployment")[0]["status"].get("readyReplicas") == 3)
    with metrics_server(cluster, {"web": 1800}):
        forecast = document(cluster, "simulate", policy_file)
    assert [(move["node"], move["landing"]) for move in forecast["evictions"]] == [("hot", "cold")]
    assert forecast["ending"] == "Rest"
    assert "the load of this moment" in forecast["notices"][0]
