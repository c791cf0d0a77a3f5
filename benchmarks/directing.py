"""Directed replacements on the real control plane: do they land on target, and how soon?

    python -m benchmarks.directing [--nodes 500] [--moves 2000] [--api-servers 2]

Each pod is evicted and its replacement sent to a node picked at random, by the operator's own
ServiceAccount. Meanwhile workloads scale up and down, those being moved included, and nodes change.
With two API servers, the controllers use one and the operator the other.
"""

import argparse
import asyncio
import contextlib
import random
import statistics
import time

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.measure import row, table
from descheduler.execution.methods.direct import Director
from descheduler.execution.methods.direct_parameter import Parameter
from descheduler.kube.cache import Cache
from descheduler.kube.client import ApiError, connect
from descheduler.sandbox import objects
from descheduler.sandbox.processes import free_port
from descheduler.sandbox.sandbox import Sandbox
from tests.e2e.harness import ACCOUNT, NAMESPACE
from tests.e2e.rights import allow, gated

REPLICAS = 8
PODS = "/api/v1/namespaces/default/pods"


def populate(cluster, nodes, moves, chance):
    """Gives the workloads. One in ten is a StatefulSet."""
    names = [f"node-{number}" for number in range(nodes)]
    manifests = [objects.node(name, zone="abc"[i % 3]) for i, name in enumerate(names)]
    workloads = []
    for number in range(-(-moves // REPLICAS)):
        kind = "Deployment" if number % 10 else "StatefulSet"
        hosts = chance.choices(names, k=REPLICAS)
        manifests += objects.workload(f"app-{number}", hosts, "200m", kind=kind)
        workloads.append((kind, f"app-{number}"))
    cluster.load([*manifests, *objects.workload("batch", names[:1], "200m")])
    return names, workloads


class Witness:
    """Times each gate from a watch of its own."""

    def __init__(self, cluster):
        self.held, self._since = {}, {}
        cluster.kubelets.listeners.append(self._see)

    def _see(self, pod, gone):
        uid = pod["metadata"]["uid"]
        if pod["spec"].get("schedulingGates"):
            self._since.setdefault(uid, time.monotonic())
        elif uid in self._since:
            self.held[uid] = time.monotonic() - self._since.pop(uid)


async def churn(cluster, nodes, moving, chance):
    """Only upwards for a workload that is being moved, so that none of its pods is taken away."""
    while True:
        await asyncio.sleep(0.5)
        label = {"metadata": {"labels": {"round": str(chance.randrange(99))}}}
        changes = [
            ("Deployment", "batch", {"spec": {"replicas": chance.randint(1, 8)}}),
            ("Node", chance.choice(nodes), label),
        ]
        if moving:
            changes.append((*chance.choice(sorted(moving)), {"spec": {"replicas": REPLICAS + 1}}))
        for change in changes:
            await asyncio.to_thread(cluster.patch, *change)


async def move(api, cache, director, name, target):
    """Gives the replacement's UID, whether it landed on target, and the time taken to prepare."""

    async def choose(replacement):
        return target

    began = time.monotonic()
    direction = await director.prepare(cache.pod(("default", name)), choose)
    preparing = time.monotonic() - began
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    await api.request("POST", f"{PODS}/{name}/eviction", eviction)
    await direction.done.wait()
    if direction.replacement is None:
        return None, False, preparing
    while not (pod := cache.pod(direction.replacement.key)).state.ready:
        await asyncio.sleep(0.05)
    return pod.uid, pod.node == target, preparing


async def move_all(cluster, kubeconfig, nodes, workloads, in_flight, chance):
    results, moving, queue = [], set(), iter(workloads)

    async def work():
        for workload in queue:
            moving.add(workload)
            for index in range(REPLICAS):
                name = f"{workload[1]}-{index}"
                results.append(await move(api, cache, director, name, chance.choice(nodes)))
            moving.remove(workload)

    async with connect(kubeconfig) as api, Cache(api) as cache:
        await cache.synced()
        async with Director(api, cache) as director:
            assert not await director.problem()
            background = asyncio.create_task(churn(cluster, nodes, moving, chance))
            await asyncio.gather(*(work() for _ in range(in_flight)))
            background.cancel()
    return results


def plugin_seconds(cluster, plugin, operation):
    """The API server's own sum and count of the time spent in one admission plugin."""
    wanted = {"name": plugin, "operation": operation}.items()
    page = cluster.kubectl("get", "--raw=/metrics").stdout
    prefix = "apiserver_admission_controller_admission_duration_seconds"
    lines = "".join(line for line in page.splitlines(True) if line.startswith(prefix))
    samples = [s for family in text_string_to_metric_families(lines) for s in family.samples]
    return [
        sum(s.value for s in samples if s.name == f"{prefix}_{part}" and wanted <= s.labels.items())
        for part in ("sum", "count")
    ]


async def admission_cost(cluster, awaited, requests=500):
    """Milliseconds that the chart's policies add to another pod's creation and to its update."""
    sidecar = {"env": [{"name": f"SETTING_{number}", "value": "x" * 40} for number in range(30)]}
    *_, pod = objects.workload("other", [None], container=sidecar)
    pod["spec"]["containers"].append(pod["spec"]["containers"][0] | {"name": "proxy"})
    pod["metadata"] = {"name": "other", "ownerReferences": pod["metadata"]["ownerReferences"]}
    plugins = ("MutatingAdmissionPolicy", "CREATE"), ("ValidatingAdmissionPolicy", "UPDATE")
    async with connect(cluster.kubeconfig) as api:
        with contextlib.suppress(ApiError):
            await api.request("POST", PODS, pod)
        parameter = Parameter(api)
        await parameter.write({f"owner-{number}": [] for number in range(awaited)})
        before = [plugin_seconds(cluster, *plugin) for plugin in plugins]
        pod["metadata"]["name"] = "another"
        for _ in range(requests):
            await api.request("POST", f"{PODS}?dryRun=All", pod)
            await api.request("PATCH", f"{PODS}/other/status?dryRun=All", {})
        after = [plugin_seconds(cluster, *plugin) for plugin in plugins]
        await parameter.write({})
    return [1000 * (a[0] - b[0]) / (a[1] - b[1]) for a, b in zip(after, before, strict=True)]


def spread(seconds):
    cuts = statistics.quantiles(seconds, n=100, method="inclusive")
    return " / ".join(f"{1000 * each:.0f}" for each in (cuts[49], cuts[98], max(seconds))) + " ms"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--nodes", type=int, default=500)
    parser.add_argument("--moves", type=int, default=2000)
    parser.add_argument("--in-flight", type=int, default=10)
    parser.add_argument("--api-servers", type=int, choices=(1, 2), default=1)
    args, chance = parser.parse_args(), random.Random(1)
    with Sandbox() as cluster:
        kubeconfig = allow(cluster, "directing")
        table("Admission, for other pods", "Owners awaited", "A creation", "An update")
        for awaited in (0, 100):
            costs = asyncio.run(admission_cost(cluster, awaited))
            row(awaited, *(f"{cost:.2f} ms" for cost in costs))

        if args.api_servers == 2:
            cluster.start_api_server(port=(port := free_port()))
            user = {"token": cluster.token(ACCOUNT, NAMESPACE)}
            cluster.write_kubeconfig(kubeconfig, user, f"https://127.0.0.1:{port}")
        nodes, workloads = populate(cluster, args.nodes, args.moves, chance)
        cluster.kubelets.start_delay = 1
        witness = Witness(cluster)
        results = asyncio.run(
            move_all(cluster, kubeconfig, nodes, workloads, args.in_flight, chance)
        )

        uids, landed, preparing = zip(*results, strict=True)
        held = [witness.held.pop(uid) for uid in uids if uid in witness.held]
        table(f"Directing on {args.nodes} nodes", "", "Result (times are median / p99 / most)")
        row("On target", f"{sum(landed):,} of {len(landed):,}")
        row("Until the gate is in force", spread(preparing))
        row("A replacement is held for", spread(held))
        row("Held for over 200 ms", sum(seconds > 0.2 for seconds in held))
        row("Pods of a scale-up that were held", len(witness.held))
        row("Pods left with a gate", len(gated(cluster)))


if __name__ == "__main__":
    main()
