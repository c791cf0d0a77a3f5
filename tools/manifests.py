"""Renders deploy/, the plain manifests for kustomize, from the chart's default values.

The CRDs are left out, so that deleting these manifests leaves users' policies alone. They are in
crds/. The sandbox gets its own copy of the gate for directing, since the chart is not in the wheel.
"""

import subprocess
from pathlib import Path

import yaml

from descheduler.sandbox.install import KUBERNETES, program

CHART = Path(__file__).parents[1] / "charts/descheduler-operator"
NAMESPACE = "descheduler"
HEADER = "# Generated from the Helm chart by `make generate`. Do not edit.\n"


def template(*options: str) -> list[object]:
    target = f"--namespace={NAMESPACE}", f"--kube-version={KUBERNETES}"
    command = [program("helm"), "template", CHART.name, CHART, *target, *options]
    output = subprocess.check_output(command).replace(b"app.kubernetes.io/managed-by: Helm", b"")
    return list(filter(None, yaml.safe_load_all(output)))


def render() -> dict[str, str]:
    """Text by path."""
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}}
    kustomization = {
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        "resources": ["operator.yaml"],
    }
    files = {
        "deploy/kustomization.yaml": [kustomization],
        "deploy/operator.yaml": [namespace, *template("--set=crds.install=false")],
        "operator/descheduler/sandbox/directing.yaml": template(
            "--set=allow.directing=true",
            "--api-versions=admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy",
            "--show-only=templates/directing.yaml",
        ),
    }
    return {path: HEADER + yaml.safe_dump_all(ms, sort_keys=False) for path, ms in files.items()}
