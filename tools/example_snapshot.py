"""The cluster in examples/snapshot.json: a shop whose third zone is back after an outage."""

import json
from collections.abc import Iterable
from hashlib import sha256

from descheduler.cluster.kinds import KINDS
from descheduler.cluster.pods import DO_NOT_DISRUPT
from descheduler.kube.files import VERSION
from descheduler.sandbox import objects
from descheduler.sandbox.objects import Manifest, budget, workload

# Three nodes in each of three zones, named as EKS names them.
A1, A2, A3, B1, B2, B3, C1, C2, C3 = NODES = [
    f"ip-10-120-{address}.eu-west-1.compute.internal"
    for address in (
        *("11-108", "14-37", "27-201"),
        *("41-19", "52-144", "58-230"),
        *("73-62", "80-115", "91-7"),
    )
]
_NAME_LETTERS = "bcdfghjklmnpqrstvwxz2456789"  # those that Kubernetes makes names from


def cluster() -> list[Manifest]:
    zones = (f"eu-west-1{letter}" for letter in "aaabbbccc")
    nodes = {name: objects.node(name, zone=zone) for name, zone in zip(NODES, zones, strict=True)}
    nodes[B3]["spec"]["taints"] = [objects.taint("maintenance", "tonight")]
    shop, data = {"namespace": "shop"}, {"namespace": "data"}
    manifests = [
        *nodes.values(),
        *map(objects.namespace, ("data", "kube-system", "shop")),
        *workload(
            "log-agent",
            NODES,
            "100m",
            "256Mi",
            kind="DaemonSet",
            namespace="kube-system",
            tolerations=[{"operator": "Exists"}],
        ),
        *workload("web", [A1, A1, A1, A2, B1, B1], "1", "2Gi", **shop),
        budget("web", 6, **shop),
        *workload("checkout-api", [A1, A2, A2, B2], "1500m", "4Gi", **shop),
        *workload("search", [A3, B1], "2", "12Gi", **shop),
        *workload("mailer", [B3], "500m", "1Gi", **shop),
        *workload("payments", [B1, B3], "1", "2Gi", **shop),
        budget("payments", 2, min_available=2, **shop),
        *workload("session-cache", [A1, A3, B2], "1", "8Gi", **data),
        *workload("trainer", [B1], "2", "6Gi", annotations={DO_NOT_DISRUPT: "true"}, **data),
        *workload(
            "postgres",
            [A2],
            "2500m",
            "12Gi",
            kind="StatefulSet",
            volumes=[objects.claim("postgres-data")],
            **data,
        ),
        *objects.bound_volume("postgres-data", "eu-west-1a", **data),
    ]
    for manifest in manifests:
        if manifest["kind"] == "Pod":
            _name_as_its_owner_would(manifest["metadata"])
    return manifests


def _name_as_its_owner_would(metadata: Manifest) -> None:
    (owner,) = metadata["ownerReferences"]
    if owner["kind"] != "StatefulSet":
        digest = sha256(metadata["name"].encode()).digest()
        suffix = "".join(_NAME_LETTERS[byte % len(_NAME_LETTERS)] for byte in digest[:5])
        metadata["name"] = f"{owner['name']}-{suffix}"


def as_snapshot(manifests: Iterable[Manifest]) -> str:
    """The file that `descheduler snapshot` writes, one object a line."""
    header = json.dumps({"version": VERSION, "time": objects.timestamp(objects.NOW)})
    items = ",\n".join(json.dumps(manifest, separators=(",", ":")) for manifest in manifests)
    kinds = json.dumps([kind.name for kind in KINDS])
    head = f'"apiVersion": "v1", "kind": "List", "snapshot": {header}'
    return f'{{{head}, "items": [\n{items}\n], "kinds": {kinds}}}\n'


def render() -> dict[str, str]:
    return {"examples/snapshot.json": as_snapshot(cluster())}
