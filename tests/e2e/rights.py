"""Installs the chart's rights and admission policies, and acts as the operator's ServiceAccount."""

import json

from tests.e2e.harness import ACCOUNT, CHART, NAMESPACE, wait_for

DIRECTING = "directing.descheduler.io"
PARAMETER = f"/apis/node.k8s.io/v1/runtimeclasses/{DIRECTING}"


def helm(cluster, verb, *args, check=True, version=None, **values):
    flags = ("--values=-",) if args else ()
    command = (verb, ACCOUNT, *args, *flags, f"--namespace={NAMESPACE}")
    return cluster.helm(*command, stdin=json.dumps(values), check=check, version=version)


def allow(cluster, *features, replicas=0):
    """Returns the operator's kubeconfig, once the gate is in force if directing is among them."""
    values = {"allow": dict.fromkeys(features, True), "crds": {"install": False}}
    helm(cluster, "install", CHART, "--create-namespace", replicas=replicas, **values)
    if "directing" in features:
        probe = {"metadata": {"annotations": {"descheduler.io/in-force": "0"}}}

        def in_force():
            seen = cluster.request("PATCH", f"{PARAMETER}?dryRun=All", probe)
            return seen["metadata"]["annotations"]["descheduler.io/in-force"] != "0"

        wait_for(in_force)
    return cluster.kubeconfig_for(ACCOUNT, NAMESPACE)


def awaited(cluster):
    """The parameter's entries."""
    annotations = cluster.request("GET", PARAMETER)["metadata"]["annotations"]
    return [value for key, value in annotations.items() if key.startswith("awaited.")]


def gated(cluster):
    """The names of the pods that have any scheduling gate."""
    return [p["metadata"]["name"] for p in cluster.items("Pod") if p["spec"].get("schedulingGates")]
