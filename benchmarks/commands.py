"""Each preview command, from process start, on a file as `kubectl get -o json` prints it."""

import json
import tempfile
from pathlib import Path

import msgspec

from benchmarks import clusters
from benchmarks.measure import DESCHEDULER, command_cost, row, table


def _write(path, manifests):
    """Returns the names of the first pod and the first Deployment."""
    names = {}
    with path.open("wb") as file:
        file.write(b'{"apiVersion": "v1", "kind": "List", "items": [')
        for index, manifest in enumerate(manifests):
            text = msgspec.json.format(msgspec.json.encode(manifest, order="sorted"), indent=4)
            file.write(b"," * bool(index) + (b"\n" + text).replace(b"\n", b"\n        "))
            names.setdefault(manifest["kind"], manifest["metadata"])
        file.write(b"\n]}\n")
    pod, deployment = names["Pod"], names["Deployment"]
    return "{namespace}/{name}".format_map(pod), "{namespace}/deploy/{name}".format_map(deployment)


def run(options):
    for nodes in options.nodes or (100, 5000):
        with tempfile.TemporaryDirectory() as folder:
            snapshot, policy, page = (Path(folder, name) for name in ("s.json", "p.json", "p.html"))
            policy.write_text(json.dumps(clusters.usual_policy(node_fit=True)))
            tainted = max(nodes // 200, 1)
            pod, workload = _write(
                snapshot, clusters.cluster(nodes, options.seed, options.variant, tainted)
            )
            size = snapshot.stat().st_size / 1e6
            title = f"Commands, {nodes:,} nodes, {tainted} tainted, a {size:,.0f} MB file"
            table(title, "", "Wall", "CPU", "Peak memory")
            row("`--help`", *command_cost(options.runs, *DESCHEDULER, "--help").cells())
            for title, *command in (
                ("plan", "plan", policy),
                ("plan -o json", "plan", policy, "-o", "json"),
                ("plan --html", "plan", policy, "--html", page),
                ("plan -o yaml", "plan", policy, "-o", "yaml"),
                ("plan -n", "plan", policy, "-n", pod.partition("/")[0]),
                ("plan --allow-directing", "plan", policy, "--allow-directing"),
                ("explain POD", "explain", pod, "--policy", policy),
                ("explain deploy/NAME", "explain", workload, "--policy", policy),
                ("simulate", "simulate", policy),
            ):
                cost = command_cost(options.runs, *DESCHEDULER, *command, "--snapshot", snapshot)
                row(f"`{title}`", *cost.cells())
