"""Seeded random clusters and policies, messy enough for every strategy to find work."""

from descheduler.cluster.objects import HOSTNAME, ZONE
from descheduler.sandbox import objects as o
from tests.planning.helpers import AFFINITY, APART, SPREAD, TAINTS

KINDS = [f"{kind}DuringSchedulingIgnoredDuringExecution" for kind in ("required", "preferred")]


def random_cluster(rng):
    """The manifests, and the names of the workloads that must never lose a pod."""
    names = [f"n{i}" for i in range(rng.randint(2, 9))]
    objects, protected = [_node(rng, name) for name in names], set()
    crowded = names[: rng.randint(1, len(names))]
    for name in (f"app{i}" for i in range(rng.randint(1, 9))):
        on = rng.choices(crowded, k=rng.choice([1, 1, 2, 3, 6, 22]))
        options = {"kind": rng.choice(["Deployment"] * 3 + ["StatefulSet"])} | _rules(rng, name)
        if rng.random() < 0.2:
            protected.add(name)
            options |= rng.choice(_PROTECTIONS)
        cpu = rng.choice([50, 100]) if len(on) > 6 else rng.choice([100, 400, 900, 1700])
        objects += o.workload(name, on, f"{cpu}m", f"{rng.choice([64, 512, 2048])}Mi", **options)
        if rng.random() < 0.3:
            objects.append(o.budget(name, len(on), max_unavailable=rng.randint(0, 2)))
    return objects, protected


_PROTECTIONS = [
    {"annotations": {"karpenter.sh/do-not-disrupt": "true"}},
    {"volumes": [{"name": "tmp", "emptyDir": {}}]},
    {"priority": 2_000_000_000},
]


def _node(rng, name):
    effect = rng.choice([None] * 5 + ["NoSchedule", "PreferNoSchedule"])
    return o.node(
        name,
        cpu=rng.choice(["4", "8", "16"]),
        zone=rng.choice("abc"),
        labels={"tier": rng.choice(["fast", "slow"])},
        taints=[o.taint("t", effect=effect)] if effect else [],
        cordoned=rng.random() < 0.05,
    )


def _rules(rng, name):
    def spread(key):
        return o.spread(name, key, rng.randint(1, 2), hard=rng.random() < 0.6)

    other = rng.choice([name, "app0"])
    return rng.choice(
        [
            {},
            {},
            {"affinity": o.node_affinity("tier", "fast", weight=rng.choice([0, 50]))},
            {"affinity": o.anti_affinity(other, weight=rng.choice([0, 50]))},
            {"affinity": o.pod_affinity(other, ZONE, weight=rng.choice([0, 50]))},
            {"topologySpreadConstraints": [spread(ZONE)]},
            {"topologySpreadConstraints": [spread(ZONE), spread(HOSTNAME)]},
        ]
    )


def random_policy(rng):
    """The strategies with their args, and the policy's other fields."""
    strategies = {
        TAINTS: {"includePreferNoSchedule": rng.random() < 0.5},
        AFFINITY: {"nodeAffinityType": KINDS},
        APART: {},
        SPREAD: {"constraints": ["DoNotSchedule", "ScheduleAnyway"]},
        "RemoveDuplicates": {},
        "HighNodeUtilization": {"thresholds": {"cpu": rng.randint(5, 40)}},
        "LowNodeUtilization": {
            "thresholds": {"cpu": rng.randint(5, 30), "memory": 30},
            "targetThresholds": {"cpu": rng.randint(30, 70), "memory": 40},
            "useDeviationThresholds": rng.random() < 0.2,
        },
    }
    chosen = rng.sample(sorted(strategies), rng.randint(1, len(strategies)))
    fields = {
        f"maxNoOfPodsToEvict{scope}": rng.randint(1, 5)
        for scope in ("Total", "PerNode", "PerNamespace")
        if rng.random() < 0.2
    }
    fields |= rng.choice([{}, {}, {"steering": True}, {"scheduler": {"scoring": "MostAllocated"}}])
    return {name: strategies[name] for name in chosen}, fields
