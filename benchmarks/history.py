"""What the status, the runs and the reports write to etcd during one large run of the operator.

    python -m benchmarks.history [--moves 1000] [--cleanups 3000] [--namespaces 20]

The figures are the API server's own count of the requests that write, and of their bodies' bytes.
"""

import argparse
import json
import math
import time
from collections import Counter
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.measure import DESCHEDULER, row, seconds, table
from descheduler.sandbox import objects
from descheduler.sandbox.sandbox import Sandbox

PLUGINS = {"RemoveFailedPods": {"minPodLifetimeSeconds": 0}, "RemovePodsViolatingNodeTaints": {}}
RESOURCES = ("deschedulerruns", "deschedulerreports", "deschedulerpolicies", "leases")
PODS_PER_NODE, REPLICAS = 50, 10


def cluster(moves, cleanups, namespaces):
    """Names are as long as a cloud's."""
    count = math.ceil(moves / PODS_PER_NODE)
    old, new = (
        [f"ip-10-{block}-{index}-101.eu-central-1.compute.internal" for index in range(count)]
        for block in (120, 130)
    )
    spaces = [f"team-payments-{index}" for index in range(namespaces)]
    yield from map(objects.namespace, spaces)
    yield from (objects.node(name, taints=[objects.taint("retired")]) for name in old)
    yield from map(objects.node, new)
    for index in range(moves // REPLICAS):
        hosts = [old[(index * REPLICAS + replica) % count] for replica in range(REPLICAS)]
        name, namespace = f"checkout-frontend-{index}", spaces[index % namespaces]
        yield from objects.workload(name, hosts, "10m", "16Mi", namespace=namespace)
    for index in range(cleanups):
        name, namespace = f"nightly-export-{index}", spaces[index % namespaces]
        failed = {"phase": "Failed"}
        yield objects.pod(name, new[index % count], namespace=namespace, status=failed)


def written(sandbox):
    """Requests and bytes, by resource."""
    totals = Counter()
    lines = sandbox.kubectl("get", "--raw=/metrics").stdout.splitlines()
    wanted = "\n".join(line for line in lines if "apiserver_request_body_size_bytes" in line)
    for family in text_string_to_metric_families(wanted):
        for sample in family.samples:
            resource = sample.labels["resource"].partition(".")[0]
            totals[resource, sample.name.rpartition("_")[2]] += sample.value
    return totals


def measure(moves, cleanups, namespaces):
    with Sandbox() as sandbox:
        sandbox.kubectl("apply", "--server-side", "-f", Path(__file__).parents[1] / "crds")
        sandbox.kubectl("wait", "--for=condition=Established", "crd", "--all")
        sandbox.load(cluster(moves, cleanups, namespaces))
        evictor = {"DefaultEvictor": {"evictFailedBarePods": True}}
        sandbox.apply(objects.policy(PLUGINS | evictor, interval="24h"))
        before, began = written(sandbox), time.monotonic()
        flags = ("--port=0", f"--kubeconfig={sandbox.kubeconfig}")
        operator = sandbox.spawn("operator", *DESCHEDULER, "operator", *flags)
        while operator.alive and "Policy default: " not in operator.log().rpartition("force")[2]:
            time.sleep(1)
        took = time.monotonic() - began
        time.sleep(5)  # for the last writes
        totals = written(sandbox) - before
        (run,) = (each["status"] for each in sandbox.items("DeschedulerRun"))
        reports = [each["report"] for each in sandbox.items("DeschedulerReport")]

    table(f"{moves:,} moves and {cleanups:,} cleanups, in {seconds(took)}", "Writes", "MB")
    for resource in RESOURCES:
        row(resource, f"{totals[resource, 'count']:,.0f}", f"{totals[resource, 'sum'] / 1e6:.1f}")
    table("Afterwards", "", "")
    row("Outcomes", run["outcomes"])
    row("Evicted, listed", f"{run['evicted']:,}, {len(run['evictions']):,}")
    row("Evicted, by the reports", f"{sum(report['totalEvicted'] for report in reports):,}")
    row("The run's size", f"{len(json.dumps(run)) / 1024:.0f} KiB")
    row("The reports' size together", f"{len(json.dumps(reports)) / 1024:.0f} KiB")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.history", description=__doc__)
    parser.add_argument("--moves", type=int, default=1000)
    parser.add_argument("--cleanups", type=int, default=3000)
    parser.add_argument("--namespaces", type=int, default=20)
    measure(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
