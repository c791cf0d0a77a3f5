"""The cluster in examples/snapshot.json: a shop whose third zone is back after an outage."""

import json
from collections.abc import Iterable

from descheduler.cluster.kinds import KINDS
from descheduler.cluster.pods import DO_NOT_DISRUPT
from descheduler.kube.files import VERSION
from descheduler.sandbox import objects
from descheduler.sandbox.objects import Manifest, budget, workload


def cluster() -> list[Manifest]:
    nodes = [objects.node(f"{zone}{i}", zone=f"zone-{zone}") for zone in "abc" for i in (1, 2, 3)]
    nodes[5]["spec"]["taints"] = [objects.taint("maintenance", "tonight")]
    names = [node["metadata"]["name"] for node in nodes]
    shop, data = {"namespace": "shop"}, {"namespace": "data"}
    return [
        *nodes,
        *map(objects.namespace, ("data", "kube-system", "shop")),
        *workload(
            "log-agent",
            names,
            "100m",
            "256Mi",
            kind="DaemonSet",
            namespace="kube-system",
            tolerations=[{"operator": "Exists"}],
        ),
        *workload("web", ["a1", "a1", "a1", "a2", "b1", "b1"], "1", "2Gi", **shop),
        budget("web", 6, **shop),
        *workload("api", ["a1", "a2", "a2", "b2"], "1500m", "4Gi", **shop),
        *workload("search", ["a3", "b1"], "2", "12Gi", **shop),
        *workload("mailer", ["b3"], "500m", "1Gi", **shop),
        *workload("payments", ["b1", "b3"], "1", "2Gi", **shop),
        budget("payments", 2, min_available=2, **shop),
        *workload("cache", ["a1", "a3", "b2"], "1", "8Gi", **data),
        *workload("trainer", ["b1"], "2", "6Gi", annotations={DO_NOT_DISRUPT: "true"}, **data),
        *workload(
            "postgres",
            ["a2"],
            "2500m",
            "12Gi",
            kind="StatefulSet",
            volumes=[objects.claim("postgres-data")],
            **data,
        ),
        *objects.bound_volume("postgres-data", "zone-a", **data),
    ]


def as_snapshot(manifests: Iterable[Manifest]) -> str:
    """The file that `descheduler snapshot` writes, one object a line."""
    header = json.dumps({"version": VERSION, "time": objects.timestamp(objects.NOW)})
    items = ",\n".join(json.dumps(manifest, separators=(",", ":")) for manifest in manifests)
    kinds = json.dumps([kind.name for kind in KINDS])
    head = f'"apiVersion": "v1", "kind": "List", "snapshot": {header}'
    return f'{{{head}, "items": [\n{items}\n], "kinds": {kinds}}}\n'


def render() -> dict[str, str]:
    return {"examples/snapshot.json": as_snapshot(cluster())}
