"""The operator under churn with 20 policies: is its memory flat, and is its cache still right?

    python -m benchmarks.soak [--minutes 30]

The operator runs in a child process with leader election, probes and metrics on. Workloads,
nodes and policies keep coming and going under new names, so anything that is kept by
name shows as growth.
"""

import argparse
import asyncio
import itertools
import json
import random
import signal
import statistics
import sys
import time
from http.client import HTTPConnection
from pathlib import Path

ROOT = Path(__file__).parents[1]
POLICIES = 20
NODES = 30
WORKLOADS = 60
FLAT = 1.05  # the last sixth of the samples against the second sixth
STRATEGIES = [
    {"RemovePodsViolatingNodeTaints": {}},
    {"RemoveDuplicates": {}},
    {"LowNodeUtilization": {"thresholds": {"cpu": 10}, "targetThresholds": {"cpu": 25}}},
    {"RemovePodsViolatingTopologySpreadConstraint": {}},
    {"PodLifeTime": {"maxPodLifeTimeSeconds": 300}},
]


class Churn:
    """One change to the cluster at each step."""

    def __init__(self, cluster):
        from descheduler.sandbox import objects

        self.objects, self.cluster = objects, cluster
        self.random, self.serial = random.Random(1), itertools.count()
        self.nodes = [self.add_node() for _ in range(NODES)]
        self.workloads = [self.add_workload() for _ in range(WORKLOADS)]
        self.policies = [self.add_policy() for _ in range(POLICIES)]
        self.tainted, self.evicted = self.nodes[0], 0

    def add_node(self):
        name = f"node-{next(self.serial)}"
        self.cluster.load([self.objects.node(name, zone=self.random.choice("abc"))])
        return name

    def add_workload(self):
        name = f"app-{next(self.serial)}"
        rules = {"topologySpreadConstraints": [self.objects.spread(name)]}
        deployment = self.objects.workload(name, [None] * 5, "150m", **rules)[0]
        self.cluster.load([deployment])
        return name

    def add_policy(self):
        number = next(self.serial)
        policy = self.objects.policy(
            STRATEGIES[number % len(STRATEGIES)],
            f"policy-{number}",
            interval=f"{self.random.randint(10, 30)}s",
            dryRun=number % 2 == 0,
            maxNoOfPodsToEvictTotal=3,
        )
        self.cluster.request("POST", "/apis/descheduler.io/v1beta1/deschedulerpolicies", policy)
        return policy["metadata"]["name"]

    def step(self):
        changes = {self.scale: 60, self.replace_workload: 25, self.move_taint: 6}
        changes |= {self.replace_policy: 6, self.replace_node: 3}
        self.random.choices(list(changes), list(changes.values()))[0]()

    def scale(self):
        replicas = {"spec": {"replicas": self.random.randint(2, 8)}}
        self.cluster.patch("Deployment", self.random.choice(self.workloads), replicas)

    def replace_workload(self):
        name = self.workloads.pop(0)
        self.cluster.delete("Deployment", name)
        self.workloads.append(self.add_workload())

    def move_taint(self):
        if self.tainted in self.nodes:
            self.cluster.patch("Node", self.tainted, {"spec": {"taints": []}})
        self.tainted = self.random.choice(self.nodes)
        self.cluster.patch("Node", self.tainted, {"spec": {"taints": [self.objects.taint("x")]}})

    def replace_policy(self):
        name = self.policies.pop(0)
        self.evicted += self.cluster.get("DeschedulerPolicy", name)["status"].get("totalEvicted", 0)
        self.cluster.delete("DeschedulerPolicy", name)
        self.policies.append(self.add_policy())

    def replace_node(self):
        name = self.nodes.pop(0)
        self.cluster.delete("Node", name)
        self.cluster.kubectl("delete", "pods", f"--field-selector=spec.nodeName={name}", "--force")
        self.nodes.append(self.add_node())


def resident_mib(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmRSS")) / 1024


def get(port, path):
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    connection.request("GET", path)
    return connection.getresponse().read().decode()


def soak(minutes):
    from descheduler.sandbox.control_plane import CONTROLLERS
    from descheduler.sandbox.processes import free_port
    from descheduler.sandbox.sandbox import Sandbox

    with Sandbox() as cluster:
        cluster.kill(CONTROLLERS)
        cluster.start_controller_manager("garbagecollector")
        cluster.kubectl("apply", "--server-side", "-f", ROOT / "crds")
        cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
        changes = itertools.count()
        cluster.kubelets.listeners.append(lambda *_: next(changes))
        churn, port, verdict = Churn(cluster), free_port(), cluster.directory / "verdict.json"
        arguments = ("--operate", cluster.kubeconfig, str(port), verdict)
        operator = cluster.spawn("operator", sys.executable, __file__, *arguments)
        memory, end = [], time.monotonic() + minutes * 60
        for step in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(1)):
            churn.step()
            time.sleep(1)
            if step % 10 == 0:
                get(port, "/metrics")
                memory.append(resident_mib(operator.process.pid))
        page, health = get(port, "/metrics"), get(port, "/healthz")
        statuses = [policy["status"] for policy in cluster.items("DeschedulerPolicy")]
        cluster.kubectl("delete", "dsp", "--all")
        time.sleep(15)  # for the controllers to come to rest
        operator.process.send_signal(signal.SIGUSR1)
        operator.process.wait(120)
        sixths = [memory[len(memory) * n // 6 : len(memory) * (n + 1) // 6] for n in range(6)]
        runs = next(line for line in page.splitlines() if "loop_duration_seconds_count" in line)
        return {
            "minutes": minutes,
            "pod events": next(changes),
            "runs": int(float(runs.split()[1])),
            "evictions": churn.evicted + sum(s.get("totalEvicted", 0) for s in statuses),
            "MiB, median of each sixth": [round(statistics.median(s), 1) for s in sixths if s],
            "health": health,
            "tracebacks": operator.log().count("Traceback"),
            **json.loads(verdict.read_text()),
        }


async def operate(kubeconfig, port, verdict):
    """The operator, until SIGUSR1 has it compare its cache with a fresh list."""
    from descheduler.controller import logs, start
    from descheduler.controller.options import Listener, Options
    from descheduler.controller.process import open_process
    from descheduler.controller.tasks import race
    from descheduler.kube.lease import Election
    from descheduler.kube.listing import read_cluster

    asked = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, asked.set)

    async def compare(process):
        await asked.wait()
        fresh = contents((await read_cluster(process.api)).snapshot)
        cached = contents(process.cache.snapshot())
        differing = [key for key in fresh | cached if fresh.get(key) != cached.get(key)]
        Path(verdict).write_text(json.dumps({"objects": len(fresh), "differing": differing}))

    logs.configure(False, 0)
    options = Options(Path(kubeconfig), election=Election("kube-system", "soak", 15, 10, 2))
    listener = Listener("127.0.0.1", int(port), True)
    async with open_process(options) as process:
        await race(start.operate(process, options, listener, lambda: None), compare(process))


def contents(snapshot):
    """Every record as plain data, since records compare by identity."""
    import msgspec

    tables = {
        k: v for k, v in vars(snapshot).items() if k not in ("time", "shapes", "unread", "version")
    }
    return {
        f"{name} {key}": msgspec.to_builtins(value, order="deterministic", enc_hook=dict)
        for name, table in tables.items()
        for key, value in table.items()
    }


def main(argv=None):
    """Prints the figures, and returns 0 if the operator held up."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--operate", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args(argv)
    if options.operate:
        return asyncio.run(operate(*options.operate))
    figures = soak(options.minutes)
    for name, value in figures.items():
        print(f"{name}: {value}")
    memory = figures["MiB, median of each sixth"]
    flat = len(memory) > 1 and memory[-1] <= memory[1] * FLAT
    sound = figures["health"] == "ok" and not (figures["differing"] or figures["tracebacks"])
    return 0 if flat and sound else 1


if __name__ == "__main__":
    sys.exit(main())
