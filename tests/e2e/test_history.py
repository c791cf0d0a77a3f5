"""History, approval and a team's answers, for real ServiceAccounts with the chart's roles."""

import json

import pytest

from descheduler.sandbox import objects
from tests.e2e.harness import ACCOUNT, DESCHEDULER, ROOT, install_crds, wait_for
from tests.e2e.operating import condition, edit, run_with, status, tainted, taints_policy

RBAC = "rbac.authorization.k8s.io"
CONSENT = ("--type=merge", '--patch={"spec":{"approved":true}}')


class User:
    """A ServiceAccount with one ClusterRole: in one namespace, or else everywhere."""

    def __init__(self, cluster, name, role, namespace=None):
        home, self._cluster = namespace or "default", cluster
        binding = {
            "apiVersion": f"{RBAC}/v1",
            "kind": "RoleBinding" if namespace else "ClusterRoleBinding",
            "metadata": {"name": name} | ({"namespace": namespace} if namespace else {}),
            "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": role},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": home}],
        }
        cluster.load([objects.manifest("ServiceAccount", name, home)])
        cluster.apply(binding)
        self._flag = f"--kubeconfig={cluster.kubeconfig_for(name, home)}"

    def kubectl(self, *args):
        return self._cluster.kubectl(*args, self._flag, check=False)

    def descheduler(self, *args):
        return self._cluster.run(*DESCHEDULER, *args, self._flag)


def admin(cluster, *args):
    done = cluster.run(*DESCHEDULER, *args, f"--kubeconfig={cluster.kubeconfig}")
    assert done.returncode == 0, done.stderr
    return done.stdout


def runs(cluster, result):
    found = cluster.items("DeschedulerRun")
    return [r["metadata"]["name"] for r in found if r.get("status", {}).get("result") == result]


def test_only_an_approver_consents_and_only_to_the_plan_that_waits(cluster, record, operator):
    tainted(cluster, 2)
    first = operator()
    editor = User(cluster, "editor", f"{ACCOUNT}-edit")
    approver = User(cluster, "approver", f"{ACCOUNT}-approve")
    cluster.apply(taints_policy(approval="Manual"))
    (old,) = wait_for(lambda: runs(cluster, "AwaitingApproval"))
    assert f"descheduler approve {old}" in condition(cluster, "Ready", "AwaitingApproval")
    assert "Forbidden" in editor.kubectl("patch", "dsr", old, *CONSENT).stderr
    assert "Forbidden" in approver.kubectl("delete", "dsp", "default").stderr

    edit(cluster, maxNoOfPodsToEvictTotal=5)
    (new,) = wait_for(lambda: set(runs(cluster, "AwaitingApproval")) - {old})
    assert "not awaiting approval" in approver.kubectl("patch", "dsr", old, *CONSENT).stderr
    row = approver.kubectl("get", "deschedulerruns", new, "--no-headers").stdout.split()
    assert row[:5] == [new, "default", "AwaitingApproval", "2", "0"]
    assert first.terminate() == 0

    cluster.load(objects.workload("late", ["old"] * 2))
    shown = approver.descheduler("approve", new)
    assert shown.returncode == 0, shown.stderr
    assert all(pod in shown.stdout for pod in ("web-0", "web-1"))
    assert not record.deleted
    second = operator("--logging-format=json")
    run_with(cluster, trigger="Approval", result="Completed")
    wait_for(lambda: runs(cluster, "Completed") == [new])
    assert sorted(record.names) == ["web-0", "web-1"]

    history = json.loads(admin(cluster, "history", "-o", "json"))["evictions"]
    keys = ("namespace", "pod", "workload", "node", "actualNode", "outcome")
    assert sorted([each[key] for key in keys] for each in history) == [
        ["default", pod, "default/Deployment/web", "old", "new", "Improved"]
        for pod in ("web-0", "web-1")
    ]
    replacement = next(each["replacement"] for each in history if each["pod"] == "web-0")
    assert f"Replaced by {replacement} on new" in admin(cluster, "explain", "web-0")
    outcomes = [line for line in map(json.loads, second.log().splitlines()) if "outcome" in line]
    assert [(line["actualNode"], "web" in line["workload"]) for line in outcomes] == [
        ("new", True)
    ] * 2


def test_a_team_with_the_view_role_sees_its_own_namespace_and_no_other(cluster, operator):
    shuns = objects.anti_affinity("ledger")
    (term,) = shuns["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    term["namespaces"] = ["bank"]
    tainted(cluster, 0)
    cluster.load(
        [
            *map(objects.namespace, ("shop", "bank")),
            *objects.workload("web", ["old"] * 2, namespace="shop"),
            *objects.workload("cart", ["new"], namespace="shop", affinity=shuns),
            *objects.workload("ledger", ["old", "new"], namespace="bank"),
        ]
    )
    team, said = User(cluster, "dev", "view", "shop"), []
    operator()

    def ask(tool, *args):
        done = tool(*args, "-n", "shop")
        assert done.returncode == 0, done.stderr
        said.append(done.stdout + done.stderr)
        return done.stdout

    def reported(text):
        done = team.kubectl("get", "deschedulerreports", "-n", "shop", "-o", "yaml")
        said.append(done.stdout)
        return text in done.stdout

    plugins = {"RemovePodsViolatingNodeTaints": {}, "RemovePodsViolatingInterPodAntiAffinity": {}}
    cluster.apply(objects.policy(plugins, dryRun=True, interval="1h"))
    wait_for(lambda: reported("totalPlanned: 2"))
    assert "would be evicted" in ask(team.descheduler, "explain", "deploy/web")
    assert "a pod of another namespace" in ask(team.descheduler, "explain", "cart-0")
    wait_for(lambda: "WouldEvict" in ask(team.kubectl, "get", "events"))

    edit(cluster, dryRun=False)
    run_with(cluster, dryRun=False, result="Completed", evicted=2)
    wait_for(lambda: reported("totalEvicted: 2") and not reported("InFlight"))
    history = json.loads(ask(team.descheduler, "history", "-o", "json"))
    assert {(e["pod"], e["outcome"]) for e in history["evictions"]} == {
        ("web-0", "Improved"),
        ("web-1", "Improved"),
    }
    assert "Replaced by web-" in ask(team.descheduler, "explain", "web-0")
    ask(team.kubectl, "get", "events")
    assert not [text for text in said if "bank" in text or "ledger" in text]
    assert "Forbidden" in team.kubectl("get", "deschedulerruns").stderr
    assert team.descheduler("history", "-n", "bank").returncode == 1


@pytest.fixture
def without_runs(cluster, operator):
    """The CRDs as the release before runs had them."""
    cluster.kubectl("delete", "-f", ROOT / "crds/deschedulerruns.yaml")


def test_an_upgrade_keeps_evicting_and_says_what_to_apply(cluster, operator, without_runs):
    tainted(cluster, 2)
    operator()
    cluster.apply(taints_policy())
    run_with(cluster, result="Completed", evicted=2)
    assert "apply crds/" in " ".join(status(cluster)["notices"])
    install_crds(cluster)
    wait_for(lambda: runs(cluster, "Completed"), ignoring=Exception)
    wait_for(lambda: not status(cluster)["notices"])
