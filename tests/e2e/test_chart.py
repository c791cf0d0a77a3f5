"""Real helm, kubectl and Prometheus on the chart. No image runs, so replicas start as processes."""

import json
import re
import shutil
import subprocess
from functools import partial
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
import yaml

from descheduler.sandbox import objects
from descheduler.sandbox.install import program
from descheduler.sandbox.kubelets import is_ready
from descheduler.sandbox.objects import node, policy_spec, taint, workload
from descheduler.sandbox.processes import free_port
from tests.e2e.harness import ACCOUNT, CHART, NAMESPACE, ROOT, render_chart, wait_for
from tests.e2e.rights import helm

CRD = "deschedulerpolicies.descheduler.io"
TAINTS = {"RemovePodsViolatingNodeTaints": {}}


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


def test_the_first_revisions_policies_follow_a_rollback_and_an_uninstall(cluster):
    install(cluster, policies={"first": policy_spec(TAINTS)})
    helm(cluster, "upgrade", CHART, policies={"second": policy_spec(TAINTS)})
    helm(cluster, "rollback")
    assert set(specs(cluster)) == {"first"}

    helm(cluster, "uninstall")
    assert specs(cluster) == {}

    helm(cluster, "install", CHART, policies={"again": policy_spec(TAINTS)})
    assert set(specs(cluster)) == {"again"}


def test_the_optional_values_reach_the_pod(cluster):
    passed_on = {
        "affinity": objects.anti_affinity("other"),
        "imagePullSecrets": [{"name": "registry"}],
        "nodeSelector": {"pool": "system"},
        "priorityClassName": "system-cluster-critical",
        "tolerations": [{"operator": "Exists"}],
    }
    install(
        cluster,
        **passed_on,
        podLabels={"team": "true"},
        tokenUrls=["https://prometheus.invalid/a: #b"],
        extraEnv=[{"name": "A", "value": "1"}],
        extraVolumes=[{"name": "ca", "configMap": {"name": "ca"}}],
        extraVolumeMounts=[{"name": "ca", "mountPath": "/ca"}],
    )
    pod = cluster.get("Deployment", ACCOUNT, NAMESPACE)["spec"]["template"]
    (container,) = pod["spec"]["containers"]

    assert {key: pod["spec"][key] for key in passed_on} == passed_on
    assert pod["metadata"]["labels"]["team"] == "true"
    assert container["args"][-1] == "--token-url=https://prometheus.invalid/a: #b"
    assert (container["env"][-1]["name"], container["volumeMounts"][0]["name"]) == ("A", "ca")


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
        ("deschedulerruns/status", "patch"),
        *(("deschedulerruns", verb) for verb in ("get", "create", "delete")),
        *(("deschedulerreports", verb) for verb in ("create", "patch", "delete")),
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


MUTATING = "--api-versions=admissionregistration.k8s.io/{}/MutatingAdmissionPolicy"


@pytest.mark.parametrize(
    ("flags", "version"),
    [
        (["--kube-version=1.35.0"], None),
        (["--kube-version=1.33.0", MUTATING.format("v1alpha1")], "v1alpha1"),
        (["--kube-version=1.35.0", *map(MUTATING.format, ("v1beta1", "v1alpha1"))], "v1beta1"),
        (["--kube-version=1.36.1-eks-1"], "v1"),
    ],
)
def test_directing_takes_the_newest_version_served_and_without_one_no_rights(flags, version):
    values = "--set=allow.directing=true,crds.install=false"
    text = subprocess.check_output([program("helm"), "template", CHART, values, *flags], text=True)
    made = {manifest["kind"]: manifest for manifest in filter(None, yaml.safe_load_all(text))}

    assert "Job" not in made  # kubectl would run the hook for an uninstall at once
    if version:
        assert made["MutatingAdmissionPolicy"]["apiVersion"].endswith(f"/{version}")
    else:
        assert ("MutatingAdmissionPolicy" in made, "pods/status" in text) == (False, False)


def test_kustomize_installs_the_operator_and_removing_it_leaves_policies(cluster, crds):
    cluster.load([node("a")])
    cluster.kubectl("apply", "-k", ROOT / "deploy")
    cluster.apply(objects.policy(TAINTS))
    cluster.kubectl("rollout", "status", "-n", NAMESPACE, f"deployment/{ACCOUNT}", "--timeout=60s")

    cluster.kubectl("delete", "-k", ROOT / "deploy", "--wait=false")

    assert cluster.items("Deployment") == []
    assert set(specs(cluster)) == {"default"}


def start_prometheus(cluster, target, rules):
    """Returns a function that answers a query."""
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": ["rules.yaml"],
        "scrape_configs": [{"job_name": "operator", "static_configs": [{"targets": [target]}]}],
    }
    (cluster.directory / "prometheus.yml").write_text(yaml.dump(config))
    (cluster.directory / "rules.yaml").write_text(yaml.dump(rules))
    address = f"127.0.0.1:{free_port()}"
    storage = f"--storage.tsdb.path=samples-{address}"
    cluster.spawn("prometheus", program("prometheus"), f"--web.listen-address={address}", storage)

    def ask(query):
        url = f"http://{address}/api/v1/query?{urlencode({'query': query})}"
        with build_opener(ProxyHandler({})).open(url) as response:
            return json.load(response)["data"]["result"]

    return ask


def test_alerts_and_the_dashboard_work_on_what_the_operator_exports(cluster, operator):
    features = {name: {"enabled": True} for name in ("serviceMonitor", "alerts", "dashboard")}
    made = {manifest["kind"]: manifest for manifest in render_chart(features)}
    (endpoint,) = made["ServiceMonitor"]["spec"]["endpoints"]
    assert endpoint["port"] == made["Service"]["spec"]["ports"][0]["name"]
    rules = made["PrometheusRule"]["spec"]
    panels = json.loads(made["ConfigMap"]["data"]["descheduler-operator.json"])["panels"]
    nodes = [node("a", taints=[taint("old")]), node("b")]
    cluster.load([*nodes, *workload("web", ["a", "b"]), *workload("huge", ["a"], cpu="7900m")])
    cluster.apply(objects.policy(TAINTS))
    replica = operator()
    ask = start_prometheus(cluster, f"127.0.0.1:{replica.port}", rules)

    queries = [panel["targets"][0]["expr"].replace("$policy", ".*") for panel in panels]
    queries += re.findall(r"descheduler_\w+", str(rules))
    for query in queries:
        wait_for(partial(ask, query), ignoring=OSError)

    def alerts():
        return {series["metric"]["alertname"] for series in ask("ALERTS")}

    wait_for(lambda: not alerts())
    cluster.apply(objects.policy({"LowNodeUtilization": {"thresholds": {"cpu": 200}}}, "invalid"))
    wait_for(lambda: alerts() == {"DeschedulerPolicyNotReady"})
    gate = "descheduler.io/directing"
    stuck = objects.pod("stuck", None, labels={gate: "x"}, schedulingGates=[{"name": gate}])
    cluster.load([stuck])  # without allow.directing, the operator has no right to lift that
    wait_for(lambda: "DeschedulerHoldsPods" in alerts())
    replica.kill()
    wait_for(lambda: alerts() == {"DeschedulerHasNoLeader"})
