"""Policies inside other tools' files, and other projects' formats."""

import json
from textwrap import indent

import pytest
import yaml

from descheduler.policy.formats import Form, read_policies
from tests.policy.test_formats import BODY, HEAD, OURS, SPEC, VALUES, config_map, read, refusal


def under(head, text, depth):
    return head + indent(text, " " * depth)


APP = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: tidy}\nspec:\n"
HELM = APP + "  source:\n    chart: descheduler\n    helm:\n"
K3S = "apiVersion: helm.cattle.io/v1\nkind: HelmChart\nmetadata: {name: tidy}\nspec:\n"
STALE = VALUES.replace("7", "99")
WRAPPERS = {
    "Argo CD string": under(HELM + "      values: |\n", VALUES, 8),
    "Argo CD object": under(HELM + "      valuesObject:\n", VALUES, 8),
    "Argo CD object, which wins": under(HELM + "      valuesObject:\n", VALUES, 8)
    + under("      values: |\n", STALE, 8),
    "Argo CD sources": under(
        APP + "  sources:\n    - {ref: values}\n    - helm:\n        values: |\n", VALUES, 10
    ),
    "Argo CD with its history": under(HELM + "      valuesObject:\n", VALUES, 8)
    + under("status:\n  history:\n    - source:\n        helm:\n          values: |\n", STALE, 12),
    "kustomization": under("helmCharts:\n  - releaseName: tidy\n    valuesInline:\n", VALUES, 6),
    "k3s": under(K3S + "  set: {image.tag: v1}\n  valuesContent: |-\n", VALUES, 4),
    "helmfile": under("releases:\n  - releaseName: tidy\n    values:\n      -\n", VALUES, 8),
    "Secret": under(
        "apiVersion: v1\nkind: Secret\nmetadata: {name: tidy}\nstringData:\n  v: |\n", VALUES, 4
    ),
    "policy in another chart": under(
        HELM + "      valuesObject:\n        files:\n          policy.yaml: |\n", HEAD + BODY, 12
    ),
    "our own chart": under(
        HELM + "      values: |\n        policies:\n          tidy:\n", BODY, 12
    ),
}


@pytest.mark.parametrize("text", WRAPPERS.values(), ids=WRAPPERS)
def test_the_values_are_found_wherever_they_are_held(text):
    found = read(text)
    assert (found.name, found.written, found.notices) == ("tidy", SPEC, [])
    assert read(json.dumps(yaml.safe_load(text))).written == SPEC
    line = text[: text.index("exclude")].count("\n") + 1
    assert refusal(text.replace("exclude", "exlude")).startswith(f"p.yaml:{line}: ")


def test_values_in_other_files_get_a_notice():
    text = under(HELM + "      valueFiles: [prod.yaml]\n      values: |\n", VALUES, 8)
    assert read(text).notices == ["the release's valueFiles are not in this file"]


@pytest.mark.parametrize(
    "head",
    [
        HELM + "      parameters: [{name: cmdOptions.dry-run, value: 'true'}]\n      values: |\n",
        K3S + "  set: {cmdOptions.dry-run: 'true'}\n  valuesContent: |\n",
    ],
)
def test_a_dry_run_that_is_set_beside_the_values_is_not_lost(head):
    assert "the release overrides cmdOptions.dry-run" in refusal(under(head, VALUES, 8))


def test_references_to_a_policy_are_not_policies():
    crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n"
    crd += "spec: {names: {kind: DeschedulerPolicy}}\n---\n"
    run = "apiVersion: descheduler.io/v1beta1\nkind: DeschedulerRun\nspec: {policy: ours}\n---\n"
    assert read(crd + run + under(OURS + "spec:\n", BODY, 2)).form == Form.RESOURCE


def test_strings_within_strings_count_against_one_limit():
    text = VALUES
    for _ in range(6):
        text = under("a: &a |\n", text, 2) + f"b: [{'*a, ' * 30}]\n"
    assert "more than 200,000 values" in refusal(text)


KOORDINATOR = "apiVersion: descheduler/v1alpha2\nkind: DeschedulerConfiguration\nprofiles: [{}]\n"
VOLCANO = HEAD + BODY.replace("RemoveDuplicates", "LoadAware")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (KOORDINATOR, "p.yaml:1: this is Koordinator's DeschedulerConfiguration"),
        (config_map(KOORDINATOR), "p.yaml:7: this is Koordinator's"),
        (VOLCANO, "LoadAware is a plugin of Volcano's descheduler; use LowNodeUtilization"),
        ("actions: shuffle\ntiers: []", "Volcano's scheduler configuration"),
        ("apiVersion: karpenter.sh/v1\nkind: NodePool", "a Karpenter NodePool"),
        ("kind: KubeSchedulerConfiguration\nprofiles: [{}]", "under spec.scheduler"),
        ("apiVersion: v1\nkind: Service\n---\n" + HELM, "in its Service, Application"),
    ],
)
def test_another_format_is_refused_by_name_in_one_line(text, said):
    (line,) = refusal(text).splitlines()
    assert said in line


def test_several_policies_in_our_charts_values():
    values = "policies:\n  a: {presets: [CleanUp]}\n  b: {presets: [BalanceLoad]}\n  dropped: null"
    assert [found.name for found in read_policies(values.encode(), "values.yaml")] == ["a", "b"]
