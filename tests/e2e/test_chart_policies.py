"""Policies in the chart's values, under both Helms and with a post-renderer, as Flux has."""

import json

import pytest

from descheduler.sandbox.install import program
from descheduler.sandbox.objects import policy_spec
from tests.e2e.harness import CHART, ROOT
from tests.e2e.rights import helm

KIND = "DeschedulerPolicy"
HELM_3 = "3.19.0"
SPEC = policy_spec({"RemovePodsViolatingNodeTaints": {}}, interval="1h")
FIRST = {"changed": SPEC | {"dryRun": True}, "dropped": SPEC}
SECOND = {"changed": SPEC | {"interval": "2h"}}


@pytest.fixture
def post_renderer(cluster, tmp_path):
    """A Helm 4 plugin that passes all manifests, hooks too, through kustomize. Gives its flag."""
    plugin = {
        "apiVersion": "v1",
        "type": "postrenderer/v1",
        "name": "kustomize",
        "version": "1.0.0",
        "runtime": "subprocess",
        "runtimeConfig": {"platformCommand": [{"command": str(tmp_path / "run")}]},
    }
    kustomization = {"resources": ["all.yaml"], "labels": [{"pairs": {"rendered": "twice"}}]}
    (tmp_path / "plugin.yaml").write_text(json.dumps(plugin))
    (tmp_path / "kustomization.yaml").write_text(json.dumps(kustomization))
    script = f"#!/bin/sh\ncd '{tmp_path}' && cat > all.yaml && '{program('kubectl')}' kustomize\n"
    (tmp_path / "run").write_text(script)
    (tmp_path / "run").chmod(0o755)
    cluster.helm("plugin", "install", tmp_path)
    yield "--post-renderer=kustomize"
    cluster.helm("plugin", "uninstall", "kustomize")


def install(cluster, chart, *flags, version=None):
    """Gives the policy `changed` as it is once it has done some work."""
    helm(cluster, "install", chart, "--create-namespace", *flags, version=version, policies=FIRST)
    return cluster.patch(KIND, "changed/status", {"status": {"totalEvicted": 7}})


def only_policy(cluster):
    (policy,) = cluster.items(KIND)
    assert (policy["spec"]["interval"], policy["spec"].get("dryRun", False)) == ("2h", False)
    return policy


def test_a_post_renderer_installs_changes_and_removes_policies(cluster, post_renderer):
    before = install(cluster, CHART, post_renderer)
    assert before["metadata"]["labels"]["rendered"] == "twice"
    helm(cluster, "uninstall")
    assert cluster.items(KIND) == []

    cluster.kubectl("delete", "-f", ROOT / "crds")
    before = install(cluster, CHART, post_renderer)
    helm(cluster, "upgrade", CHART, post_renderer, policies=SECOND)

    after = only_policy(cluster)
    assert after["metadata"]["uid"] == before["metadata"]["uid"]
    assert after["status"]["totalEvicted"] == 7


def test_helm_3_hands_the_totals_on_to_the_policy_that_it_makes_anew(cluster):
    install(cluster, CHART, version=HELM_3)
    helm(cluster, "upgrade", CHART, version=HELM_3, policies=SECOND)

    after = only_policy(cluster)
    former = json.loads(after["metadata"]["annotations"]["descheduler.io/former-status"])
    assert former == {"totalEvicted": 7}

    helm(cluster, "upgrade", CHART, version=HELM_3, policies={"changed": SPEC})
    assert cluster.get(KIND, "changed")["metadata"]["uid"] == after["metadata"]["uid"]
    assert cluster.get(KIND, "changed")["spec"]["interval"] == "1h"
