"""Real helm, kubectl and promtool on the chart. No image runs, so replicas start as processes."""

import json
import re
import shutil

import pytest
import yaml

from descheduler.sandbox import objects
from descheduler.sandbox.install import program
from descheduler.sandbox.kubelets import is_ready
from descheduler.sandbox.objects import node, policy_spec, taint, workload
from tests.e2e.harness import ACCOUNT, CHART, NAMESPACE, ROOT, render_chart, wait_for

CRD = "deschedulerpolicies.descheduler.io"
TAINTS = {"RemovePodsViolatingNodeTaints": {}}


def helm(cluster, verb, *args, check=True, **values):
    flags = ("--values=-",) if args else ()
    command = (verb, ACCOUNT, *args, *flags, f"--namespace={NAMESPACE}")
    return cluster.helm(*command, stdin=json.dumps(values), check=check)


def install(cluster, **values):
    """Into a namespace that admits only pods of the restricted Pod Security Standard."""
    restricted = {"pod-security.kubernetes.io/enforce": "restricted"}
    cluster.load([node("a"), node("b"), objects.namespace(NAMESPACE, restricted)])
    helm(cluster, "install", CHART, **values)


def specs(cluster):
    return {p["metadata"]["name"]: p["spec"] for p in cluster.items("DeschedulerPolicy")}


def test_install_upgrade_and_uninstall(cluster, tmp_path):
    spec = policy_spec(TAINTS)
    install(cluster, policies={"kept": spec, "changed": spec | {"dryRun": True}, "dropped": spec})
    cluster.apply(objects.policy(TAINTS, "users-own"))
    assert set(specs(cluster)) == {"kept", "changed", "dropped", "users-own"}
    kept = cluster.get("DeschedulerPolicy", "kept")["metadata"]["uid"]
    wait_for(lambda: sum(map(is_ready, cluster.items("Pod", NAMESPACE))) == 2)

    newer = shutil.copytree(CHART, tmp_path / "chart")
    definition = newer / "files/deschedulerpolicies.yaml"
    definition.write_text(definition.read_text().replace("- dsp\n", "- newer\n"))
    helm(cluster, "upgrade", newer, policies={"kept": spec, "changed": spec})

    assert cluster.get("CustomResourceDefinition", CRD)["spec"]["names"]["shortNames"] == ["newer"]
    assert set(specs(cluster)) == {"kept", "changed", "users-own"}
    assert specs(cluster)["changed"] == specs(cluster)["kept"]
    assert cluster.get("DeschedulerPolicy", "kept")["metadata"]["uid"] == kept

    helm(cluster, "uninstall")

    assert set(specs(cluster)) == {"users-own"}
    assert cluster.items("Deployment") == []
    misspelt = json.dumps(objects.policy(TAINTS, "misspelt", dryrun=True))
    done = cluster.kubectl("apply", "--validate=false", "-f-", stdin=misspelt, check=False)
    assert done.returncode == 1
    assert "dryrun" in done.stderr


def test_uninstalling_straight_away_takes_the_releases_policies_along(cluster):
    install(cluster, policies={"default": policy_spec(TAINTS)})
    helm(cluster, "uninstall")
    assert specs(cluster) == {}

    helm(cluster, "install", CHART, policies={"again": policy_spec(TAINTS)})
    assert set(specs(cluster)) == {"again"}


def test_a_misspelt_value_is_refused(cluster):
    done = helm(cluster, "template", CHART, check=False, allow={"stearing": True})
    assert done.returncode == 1
    assert "stearing" in done.stderr


def rights(values):
    roles = [m for m in render_chart(values) if m["kind"].endswith("Role")]
    return {
        (role["metadata"].get("namespace"), group, resource, verb)
        for role in roles
        for rule in role["rules"]
        if role["metadata"]["name"] == ACCOUNT
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for verb in rule["verbs"]
    }


def test_by_default_the_operator_reads_no_secret_and_changes_no_workload():
    assert {(r, verb) for _, _, r, verb in rights({}) if verb not in ("list", "watch")} == {
        ("pods/eviction", "create"),
        ("events", "create"),
        ("deschedulerpolicies/status", "patch"),
        *(("leases", verb) for verb in ("get", "create", "update")),
    }
    assert not any(resource == "secrets" for _, _, resource, _ in rights({}))


@pytest.mark.parametrize(
    ("values", "resources"),
    [
        ({"allow": {"steering": True}}, {(None, "", "nodes")}),
        ({"allow": {"replaceFirst": True}}, {(None, "", "pods")}),
        ({"allow": {"secrets": True}}, {(NAMESPACE, "", "secrets")}),
        ({"secretNamespaces": ["monitoring"]}, {("monitoring", "", "secrets")}),
    ],
)
def test_a_feature_adds_only_its_own_rights(values, resources):
    assert {right[:3] for right in rights(values) - rights({})} == resources


def test_kustomize_installs_the_operator_and_removing_it_leaves_policies(cluster, crds):
    cluster.load([node("a")])
    cluster.kubectl("apply", "-k", ROOT / "deploy")
    cluster.apply(objects.policy(TAINTS))
    cluster.kubectl("rollout", "status", "-n", NAMESPACE, f"deployment/{ACCOUNT}", "--timeout=60s")

    cluster.kubectl("delete", "-k", ROOT / "deploy", "--wait=false")

    assert cluster.items("Deployment") == []
    assert set(specs(cluster)) == {"default"}


def test_alerts_and_the_dashboard_work_on_what_the_operator_exports(cluster, operator, tmp_path):
    nodes = [node("a", taints=[taint("old")]), node("b")]
    cluster.load([*nodes, *workload("web", ["a", "b"]), *workload("huge", ["a"], cpu="7900m")])
    cluster.apply(objects.policy(TAINTS))
    replica = operator()
    wait_for(lambda: "descheduler_last_success_timestamp_seconds{" in replica.get("/metrics")[1])
    samples = re.findall(r"^(descheduler_.*) (\S+)$", replica.get("/metrics")[1], re.MULTILINE)

    on = {"enabled": True}
    made = {
        m["kind"]: m for m in render_chart({"serviceMonitor": on, "alerts": on, "dashboard": on})
    }
    assert made["ServiceMonitor"]["spec"]["endpoints"][0]["port"] == "metrics"
    (group,) = made["PrometheusRule"]["spec"]["groups"]
    panels = json.loads(made["ConfigMap"]["data"]["descheduler-operator.json"])["panels"]
    queries = [panel["targets"][0]["expr"].replace("$policy", ".*") for panel in panels]
    named = re.findall(r"descheduler_\w+", str([rule["expr"] for rule in group["rules"]]))
    assert set(named) <= {series.partition("{")[0] for series, _ in samples}

    def evaluate(samples, queries):
        """Each query must have an answer after the samples have stood for 40 minutes."""
        answer = [{"labels": "{}", "value": 1}]
        test = {
            "interval": "1m",
            "input_series": [{"series": s, "values": f"{float(v):f}+0x40"} for s, v in samples],
            "promql_expr_test": [
                {"expr": f"count({q}) > bool 0", "eval_time": "40m", "exp_samples": answer}
                for q in queries
            ],
        }
        (tmp_path / "rules").write_text(yaml.dump({"groups": [group]}))
        (tmp_path / "test").write_text(yaml.dump({"rule_files": ["rules"], "tests": [test]}))
        done = cluster.run(program("promtool"), "test", "rules", tmp_path / "test")
        assert done.returncode == 0, done.stderr

    evaluate(samples, [*queries, "absent(ALERTS)"])
    faults = {
        "DeschedulerHasNoLeader": ("descheduler_leader", 0),
        "DeschedulerCacheIsStale": ("descheduler_cache_age_seconds", 600),
        "DeschedulerPolicyNotReady": ("descheduler_policy_ready", 0),
        "DeschedulerEvictionsDoNotHelp": ("descheduler_backoffs", 1),
    }
    assert set(faults) == {rule["alert"] for rule in group["rules"]}
    for alert, (metric, value) in faults.items():
        faulty = [(s, value if s.startswith(metric) else v) for s, v in samples]
        evaluate(faulty, [f'ALERTS{{alertname="{alert}", alertstate="firing"}}'])
