"""Synthetic clusters with something wrong in them, and how to count what is still wrong."""

import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from descheduler.cluster.objects import HOURLY_COST, ZONE
from descheduler.sandbox import objects as make

GPU = "nvidia.com/gpu"
KEEP = {"karpenter.sh/do-not-disrupt": "true"}
# Cores, GiB and dollars an hour, in the proportions of the public clouds' machine families.
MACHINES = (
    (4, 8, 0.17),
    (4, 16, 0.2),
    (8, 32, 0.4),
    (8, 64, 0.53),
    (16, 32, 0.68),
    (16, 64, 0.8),
)


@dataclass(frozen=True)
class Scenario:
    title: str
    unit: str  # what `faults` counts
    manifests: list
    plugins: dict
    faults: Callable[[list], float]  # of the pods that have a node, each as (app, node)
    nearest: dict | None = None  # what upstream runs, where it lacks the strategy


class _Cluster:
    """Places pods on the least full node, as the default scheduler does."""

    def __init__(self, seed, capacities):
        self.rng = random.Random(seed)
        self.capacity = np.array(capacities, float)
        self.used = np.zeros_like(self.capacity)
        self.zones = np.arange(len(capacities)) % 3
        self.manifests, self.sizes = [], {}

    def host(self, size, allowed=True, most=0.9):
        fullness = ((self.used + size) / self.capacity).max(axis=1)
        start = self.rng.randrange(len(fullness))  # ties go to any node
        fullness = np.roll(np.where(allowed & (fullness <= most), fullness, np.inf), -start)
        if np.isinf(fullness.min()):
            return None
        node = (int(fullness.argmin()) + start) % len(fullness)
        self.used[node] += size
        return node

    def fill(self, share, memory_per_core):
        """Adds services, with their usual rules, until this share of the cpu is taken."""
        rng = self.rng
        while self.used[:, 0].sum() < share * self.capacity[:, 0].sum():
            name, cores = f"app-{len(self.sizes)}", rng.choice([0.25, 0.5, 0.5, 1, 1.5])
            size = self.sizes[name] = cores, cores * rng.choice(memory_per_core)
            rule = rng.choices(["none", "spread", "apart", "volume", "keep"], [60, 15, 15, 8, 2])[0]
            hosts = []
            for index in range(1 if rule in ("volume", "keep") else rng.choice([1, 2, 3, 3, 5])):
                allowed = (self.zones == index % 3) | (rule != "spread")
                allowed[hosts] = False
                if (node := self.host(size, allowed)) is not None:
                    hosts.append(node)
            if hosts:
                self._add(name, size, rule, hosts)

    def _add(self, name, size, rule, hosts):
        options = {
            "spread": {"topologySpreadConstraints": [make.spread(name)]},
            "apart": {"affinity": make.anti_affinity(name)},
            "volume": {"volumes": [make.claim(name)]},
            "keep": {"annotations": KEEP},
        }.get(rule, {})
        on, cpu, memory = [f"node-{i}" for i in hosts], int(size[0] * 1000), int(size[1] * 1024)
        self.manifests += make.workload(name, on, f"{cpu}m", f"{memory}Mi", **options)
        if rule == "volume":
            self.manifests += make.bound_volume(name, "abc"[self.zones[hosts[0]]])
        elif len(hosts) > 2:
            self.manifests.append(make.budget(name, len(hosts)))


def _node(index, cores, gibibytes, **options):
    return make.node(
        f"node-{index}", str(cores), f"{gibibytes}Gi", zone="abc"[index % 3], **options
    )


def new_nodes(seed, nodes):
    """A fifth of the nodes have just joined, and the rest are at 75%."""
    cluster = _Cluster(seed, [(8, 32)] * (nodes - nodes // 5))
    cluster.fill(0.75, [1, 2])

    def over(pods):
        cores = Counter()
        for app, node in pods:
            cores[node] += cluster.sizes[app][0]
        return sum(used > 0.65 * 8 for used in cores.values())

    args = {"thresholds": {"cpu": 40}, "targetThresholds": {"cpu": 65}}
    manifests = [*(_node(index, 8, 32) for index in range(nodes)), *cluster.manifests]
    title = f"{nodes // 5} empty nodes join {nodes - nodes // 5} busy ones"
    return Scenario(title, "nodes over 65%", manifests, {"LowNodeUtilization": args}, over)


def half_used(seed, nodes):
    machines = random.Random(seed).choices(MACHINES, k=nodes)
    cluster = _Cluster(seed, [machine[:2] for machine in machines])
    cluster.fill(0.45, [1, 2, 4, 8])
    hosts, prices = [], {}
    for index, (cores, gibibytes, price) in enumerate(machines):
        hosts.append(_node(index, cores, gibibytes))
        hosts[-1]["metadata"]["annotations"] = {HOURLY_COST: str(price)}
        prices[f"node-{index}"] = price
    return Scenario(
        f"{nodes} mixed machines at 45%",
        "dollars an hour",
        hosts + cluster.manifests,
        {"Consolidate": {"maxUtilization": {"cpu": 90, "memory": 90}}},
        lambda pods: round(sum(prices[node] for node in {node for _, node in pods}), 2),
        {"HighNodeUtilization": {"thresholds": {"cpu": 45}}},
    )


def scattered_gpus(seed, nodes):
    """Pods of one GPU take two thirds of them, and whole-node and half-node pods wait."""
    cluster = _Cluster(seed, [(64, 512, 8)] * nodes)
    manifests = [_node(index, 64, 512, resources={GPU: "8"}) for index in range(nodes)]

    def add(name, node, cores, gpus, **options):
        amounts = {"cpu": str(cores), "memory": f"{8 * cores}Gi", GPU: str(gpus)}
        container = {"resources": {"requests": amounts, "limits": {GPU: str(gpus)}}}
        manifests.extend(make.workload(name, [node], container=container, **options))

    for index in range(nodes * 8 * 2 // 3):
        cores = cluster.rng.choice([2, 4, 8])
        node = cluster.host((0, 0, 1), most=1)
        add(f"serve-{index}", f"node-{node}", cores, 1, annotations=KEEP if index % 23 == 0 else {})
    waiting = {}
    while sum(waiting.values()) < 2 * nodes:
        name = f"train-{len(waiting)}"
        waiting[name] = gpus = cluster.rng.choice([4, 8, 8])
        add(name, None, 6 * gpus, gpus)
    return Scenario(
        f"{nodes} GPU nodes, none with room for a large pod",
        "GPUs that Pending pods want",
        manifests,
        {"MakeRoomForPendingPods": {}},
        lambda pods: sum(waiting.values()) - sum(waiting.get(app, 0) for app, _ in pods),
        {"HighNodeUtilization": {"thresholds": {GPU: 65}}},
    )


def retired_node():
    """There is room elsewhere for the service, and for only one of the four large pods."""
    hosts = [make.node("old", "16", taints=[make.taint("retired")]), make.node("new", "6")]
    large = [m for index in range(4) for m in make.workload(f"large-{index}", ["old"], "3")]
    return Scenario(
        "A tainted node, and room for only some of its pods",
        "pods on that node",
        [*hosts, *make.workload("web", ["old"] * 3), *large],
        {"RemovePodsViolatingNodeTaints": {}},
        lambda pods: sum(node == "old" for _, node in pods),
    )


def held_in_place():
    """Volumes and preferences tie most pods to the busy zone. Only the plain ones can help."""
    manifests = [make.node("busy", zone="a"), make.node("idle", zone="b")]
    for name in ("db-0", "db-1"):
        manifests += make.workload(name, ["busy"], "1", volumes=[make.claim(name)])
        manifests += make.bound_volume(name, "a")
    near = make.node_affinity(ZONE, "a", weight=100)
    manifests += make.workload("near", ["busy"] * 2, "1", affinity=near)
    manifests += make.workload("plain", ["busy"] * 2, "1", priorityClassName="high", priority=10)
    manifests.insert(0, make.manifest("PriorityClass", "high", value=10))
    return Scenario(
        "A busy node, where most pods are tied to its zone",
        "nodes over 55%",
        manifests,
        {"LowNodeUtilization": {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 55}}},
        lambda pods: sum(count > 4 for count in Counter(node for _, node in pods).values()),
    )


JOBS = {"balance": new_nodes, "cost": half_used, "gpus": scattered_gpus}
SMALL = {"retired": retired_node, "tied": held_in_place}
