"""Renders deploy/, the plain manifests for kustomize, from the chart's default values.

The CRD is left out, so that deleting these manifests leaves users' policies alone. It is in crds/.
"""

import subprocess
from pathlib import Path

import yaml

from descheduler.sandbox.install import KUBERNETES, program

CHART = Path(__file__).parents[1] / "charts/descheduler-operator"
NAMESPACE = "descheduler"
HEADER = "# Generated from the Helm chart by `make generate`. Do not edit.\n"


def render() -> dict[str, str]:
    """Text by path."""
    options = [
        f"--namespace={NAMESPACE}",
        f"--kube-version={KUBERNETES}",
        "--set=crds.install=false",
    ]
    output = subprocess.check_output([program("helm"), "template", CHART.name, CHART, *options])
    rendered = yaml.safe_load_all(output.replace(b"app.kubernetes.io/managed-by: Helm", b""))
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}}
    kustomization = {
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        "resources": ["operator.yaml"],
    }
    files = {
        "deploy/kustomization.yaml": [kustomization],
        "deploy/operator.yaml": [namespace, *filter(None, rendered)],
    }
    return {path: HEADER + yaml.safe_dump_all(ms, sort_keys=False) for path, ms in files.items()}
