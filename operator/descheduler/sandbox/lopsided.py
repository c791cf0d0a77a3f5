"""The demo's cluster: three nodes have just joined three busy ones, and nothing has moved."""

from importlib.resources import files

from descheduler.sandbox.objects import Manifest, budget, node, workload


def policy_text() -> str:
    """The project's examples/rebalance.yaml, to which the file in this package is a link."""
    return (files(__package__) / "rebalance.yaml").read_text(encoding="utf-8")


def cluster() -> list[Manifest]:
    def on(*numbers: int) -> list[str]:
        return [f"node-{number}" for number in numbers]

    return [
        *(node(f"node-{number}", zone=f"zone-{zone}") for number, zone in enumerate("aabbcc", 1)),
        *workload("web", on(1, 1, 1, 2, 2, 3), "1", "2Gi"),
        budget("web", 6),
        *workload("api", on(1, 2, 2, 3), "1", "3Gi"),
        *workload("encoder", on(1, 2), "2", "6Gi"),
        *workload("cache", on(1, 3), "500m", "4Gi"),
        # These are bunched too, and must stay so.
        *workload("queue", on(3, 3), "1", "4Gi", kind="StatefulSet"),
        budget("queue", 2, min_available=2),
    ]
