"""Whole runs, warm cycles, memory and the cache, on a healthy cluster in a real API server."""

import asyncio
import json
import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime
from http.client import HTTPConnection
from pathlib import Path

from benchmarks import clusters
from benchmarks.measure import DESCHEDULER, command_cost, row, seconds, table
from descheduler.cluster.kinds import PODS
from descheduler.kube.cache import Cache
from descheduler.kube.client import connect
from descheduler.planning.planner import plan
from descheduler.policy.compile import compile_policy
from descheduler.sandbox import objects as make
from descheduler.sandbox.processes import free_port
from descheduler.sandbox.sandbox import Sandbox

CRD = Path(__file__).parents[1] / "crds/deschedulerpolicies.yaml"
CYCLES = 3  # measured, after one that is not
_UPSTREAM_CYCLE = re.compile(r'^I(\d{4} [\d:.]+) .*"Number of evictions/requests"', re.MULTILINE)


def run(options):
    for nodes in options.nodes or (100, 1000):
        with Sandbox(controllers=False) as sandbox:
            sandbox.load(clusters.cluster(nodes, options.seed, options.variant))
            _compare(sandbox, nodes, options)
            table(f"The cache, {nodes:,} nodes", "", "")
            # In a process of its own, where the garbage collector has only the cache to look at.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                for cells in pool.submit(_cache_figures, sandbox.kubeconfig).result():
                    row(*cells)


def _compare(sandbox, nodes, options):
    cluster = ("--kubeconfig", sandbox.kubeconfig)
    policies = {fit: sandbox.directory / f"fit-{fit}.json" for fit in (False, True)}
    for fit, path in policies.items():
        path.write_text(json.dumps(clusters.usual_policy(fit)))
    runs = {fit: (*cluster, "--policy-config-file", path) for fit, path in policies.items()}

    table(f"{nodes:,} nodes in an API server", "", "Wall", "CPU", "Peak memory", "Against ours")
    ours = command_cost(options.runs, *DESCHEDULER, *runs[True])
    row("Whole run, every check on", *ours.cells(), "")
    cycle, peak = _operator(sandbox)
    row("Warm cycle, as the operator", seconds(cycle), "", f"{peak:,.0f} MiB", "")
    snapshot = sandbox.directory / "snapshot.json"
    for command in (("plan", policies[True]), ("snapshot", snapshot)):
        row(
            f"`{command[0]}`",
            *command_cost(options.runs, *DESCHEDULER, *command, *cluster).cells(),
            "",
        )
    if not options.upstream:
        return
    upstream = (options.upstream.absolute(), "--secure-port=0")
    theirs = _upstream_cycle(sandbox, *upstream, *runs[False])
    row("Upstream's warm cycle, nodeFit off", seconds(theirs), "", "", f"{theirs / cycle:.0f}x")
    for fit, word in ((False, "off"), (True, "on")):
        cost = command_cost(options.runs, *upstream, *runs[fit])
        ratios = f"{cost.wall / ours.wall:.1f}x time, {cost.mebibytes / ours.mebibytes:.1f}x memory"
        row(f"Upstream's whole run, nodeFit {word}", *cost.cells(), ratios)


def _await(child, probe):
    while not (found := probe()):
        if not child.alive:
            raise child.failure("has stopped")
        time.sleep(0.2)
    return found


def _operator(sandbox):
    """The mean of its loop duration metric, and its peak memory."""
    sandbox.kubectl("apply", "--server-side", "-f", CRD)
    sandbox.kubectl("wait", "--for=condition=Established", "--timeout=120s", "-f", CRD)
    sandbox.apply(
        make.policy({"DefaultEvictor": {"nodeFit": True}, **clusters.USUAL}, interval="1s")
    )
    port = free_port()
    child = sandbox.spawn("operator", *DESCHEDULER, "operator", f"--port={port}")

    def after(cycles):
        connection = HTTPConnection("127.0.0.1", port, timeout=30)
        try:
            connection.request("GET", "/metrics")
            page = connection.getresponse().read().decode()
        except OSError:
            return None
        finally:
            connection.close()
        found = dict(re.findall(r"^descheduler_loop_duration_seconds_(sum|count) (.+)", page, re.M))
        count, total = float(found.get("count", 0)), float(found.get("sum", 0))
        return count >= cycles and (count, total)

    first, before = _await(child, lambda: after(1))
    last, total = _await(child, lambda: after(first + CYCLES))
    status = Path(f"/proc/{child.process.pid}/status").read_text()
    child.terminate()
    return (total - before) / (last - first), int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


def _upstream_cycle(sandbox, *command):
    """With next to no interval, the time between the lines that end its cycles."""
    flags = ("--descheduling-interval=1ms", "--vmodule=descheduler=1")
    child = sandbox.spawn("upstream", *command, *flags)

    def ends():
        found = _UPSTREAM_CYCLE.findall(child.log())
        return len(found) > CYCLES and [
            datetime.strptime(f"2000{t}", "%Y%m%d %X.%f") for t in found
        ]

    times = _await(child, ends)
    child.kill()
    return (times[-1] - times[0]).total_seconds() / (len(times) - 1)


class _Replaying:
    """An API on which no pod is listed, and the first watch sends them all as events."""

    def __init__(self, api):
        self._api, self._replayed = api, False

    def open(self, method, path, params, *rest, **options):
        if path == PODS.path and "watch" not in params:
            params = params | {"fieldSelector": "metadata.name=none"}
        elif path == PODS.path and not self._replayed:
            params, self._replayed = {"watch": "true", "resourceVersion": "0"}, True
        return self._api.open(method, path, params, *rest, **options)


async def _longest_stall(work):
    task, longest = asyncio.ensure_future(work), 0
    while not task.done():
        start = time.perf_counter()
        await asyncio.sleep(0.002)
        longest = max(longest, time.perf_counter() - start)
    task.result()
    return f"{longest * 1000:.0f} ms"


async def _measure_cache(kubeconfig):
    settings = compile_policy(make.policy_spec(clusters.USUAL)).settings
    async with connect(kubeconfig) as api:
        async with Cache(api) as cache:
            yield "Longest loop stall while listing", await _longest_stall(cache.synced())

            async def cycle():
                await asyncio.to_thread(plan, cache.snapshot(), settings)

            yield "Longest loop stall while planning", await _longest_stall(cycle())
            start, pods = time.perf_counter(), len(cache.snapshot().pods)
            yield "Taking a snapshot", f"{(time.perf_counter() - start) * 1000:.1f} ms"
        seen, done = [], asyncio.Event()

        def count(old, new):
            seen.append(time.process_time())
            if len(seen) == pods:
                done.set()

        async with Cache(_Replaying(api)) as cache:
            cache.listen("pods", count)
            flood = asyncio.wait_for(done.wait(), 30 + pods / 1000)
            yield "Longest loop stall under a flood of events", await _longest_stall(flood)
        yield "Pod events a CPU second", f"{pods / (seen[-1] - seen[0]):,.0f}"


def _cache_figures(kubeconfig):
    async def collect():
        return [cells async for cells in _measure_cache(kubeconfig)]

    return asyncio.run(collect())
