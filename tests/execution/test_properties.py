"""Random clusters, faults and interleavings: no budget or limit is exceeded, no count is wrong."""

import asyncio
import random
from collections import Counter

import pytest

from descheduler.execution import events
from descheduler.execution.events import Outcome
from descheduler.execution.methods.replace_first import DETACHED
from descheduler.kube.client import ApiError, Unreachable
from descheduler.sandbox.objects import budget, node, workload
from tests.execution.memory import MemoryCluster
from tests.execution.runs import cancel, process, retired, run_of
from tests.execution.virtual_time import virtual

POOLS = "ab"


def random_cluster(rng):
    manifests = [*(retired(p, cpu="64", labels={"pool": p}) for p in POOLS), node("new", "64")]
    for index in range(rng.randint(3, 9)):
        name, replicas = f"app{index}", rng.choice([1, 1, 2, 3, 5])
        kind = rng.choice(["Deployment", "Deployment", "StatefulSet"])
        manifests += workload(name, rng.choices(POOLS, k=replicas), "100m", kind=kind)
        if rng.random() < 0.3:
            manifests.append(budget(name, replicas))
    cluster = MemoryCluster(manifests)
    cluster.lag, cluster.latency = rng.choice([0.001, 0.05, 0.4]), rng.choice([0.001, 0.02, 0.2])
    cluster.start_seconds = lambda pod: rng.choice([0.2, 1, 1, 20])
    cluster.stop_seconds = lambda pod: rng.choice([0.1, 1, 25])
    return cluster


def faulty_api(rng, cluster):
    """Refuses, delays and loses requests, and loses the answers to some that it carries out."""

    async def intercept(method, path, body):
        roll = rng.random()
        if roll < 0.1:
            await asyncio.sleep(rng.uniform(0, 3))
        if not path.endswith("/eviction") or roll > 0.25:
            return
        if roll < 0.13:
            raise ApiError(429, "too many requests", retry_after=1)
        if roll < 0.16:
            raise ApiError(403, "admission webhook denied the request")
        pod = cluster.get("Pod", path.split("/")[-2])
        if roll < 0.21 and pod:
            cluster.evicted.append(pod)
            cluster.terminate(pod)
        raise Unreachable("no answer")

    return intercept


async def drop_the_watch(rng, cluster):
    while True:
        await asyncio.sleep(rng.uniform(0, 40))
        cluster.fresh = False
        await asyncio.sleep(rng.uniform(0, 5))
        cluster.fresh = True


def requests_of(rng):
    limits = {pool: rng.choice([None, 1, 3]) for pool in POOLS}
    requests = [
        run_of(
            name=pool,
            uid=pool,
            nodeSelector=f"pool={pool}",
            disruption={"replaceFirst": rng.random() < 0.3},
            **{"maxNoOfPodsToEvictPerNode": limits[pool]} if limits[pool] else {},
        )
        for pool in POOLS
    ]
    return limits, requests


def assert_safe(cluster, limits):
    assert max(cluster.most_down.values(), default=0) <= 1
    from_node = Counter(pod["spec"]["nodeName"] for pod in cluster.evicted)
    assert all(from_node[pool] <= limit for pool, limit in limits.items() if limit)
    assert from_node["new"] == 0


@pytest.mark.parametrize("seed", range(40))
@virtual
async def test_one_process_keeps_every_budget_and_counts_every_eviction_once(seed):
    rng = random.Random(seed)
    cluster, (limits, requests), heard = random_cluster(rng), requests_of(rng), []
    cluster.intercept, most = faulty_api(rng, cluster), rng.choice([2, 10])
    outages = asyncio.create_task(drop_the_watch(rng, cluster))
    async with process(cluster, allow_replace_first=True, max_in_flight=most) as executor:
        executor.subscribe(lambda event: heard.append((event, executor.in_flight)))
        for request in requests:
            await executor.adopt(request.id.policy)
        tasks = [asyncio.create_task(executor.run(request)) for request in requests]
        if rng.random() < 0.5:
            await asyncio.sleep(rng.uniform(0, 30))
            await cancel(tasks[0])
            tasks[0] = asyncio.create_task(executor.run(requests[0]))
        await asyncio.wait_for(asyncio.gather(*tasks), 3600)
        await cancel(outages)
        cluster.fresh = True
        await asyncio.sleep(200)
        states = [executor.run_state(request.id.policy) for request in requests]
        assert executor.in_flight == 0

    assert_safe(cluster, limits)
    assert max(count for _, count in heard) <= most
    kinds = {kind: [e.eviction for e, _ in heard if type(e) is kind] for kind in EVICTION_EVENTS}
    uids = {kind: Counter(each.uid for each in found) for kind, found in kinds.items()}
    gone = Counter({pod["metadata"]["uid"]: 1 for pod in cluster.evicted})
    assert uids[events.Evicted] - uids[events.Retracted] == gone
    assert uids[events.Begun] == uids[events.Settled]
    assert {each.outcome for each in kinds[events.Settled]} <= {Outcome.IMPROVED, Outcome.KEPT}
    assert sum(state.evicted for state in states) == len(gone)
    assert cluster.lost == 0
    assert not any(DETACHED in pod["metadata"]["labels"] for pod in cluster.items("Pod"))


EVICTION_EVENTS = (events.Begun, events.Evicted, events.Retracted, events.Settled)


async def lead_for(cluster, requests, seconds):
    """A leader that is killed after `seconds`, so that none of its later requests arrives."""
    alive = True

    class Link:
        async def request(self, *args, **options):
            if not alive:
                raise Unreachable("killed", sent=False)
            return await asyncio.shield(cluster.request(*args, **options))

    async with process(cluster, lambda: alive, Link(), allow_replace_first=True) as executor:
        await executor.recover()
        for request in requests:
            await executor.adopt(request.id.policy)
        tasks = [asyncio.create_task(executor.run(request)) for request in requests]
        await asyncio.wait(tasks, timeout=seconds)
        await asyncio.sleep(0 if seconds else 60)
        states = [executor.run_state(request.id.policy) for request in requests]
        alive = False
        for task in tasks:
            await cancel(task)
    await asyncio.sleep(5)  # the Lease has to lapse
    return states


@pytest.mark.parametrize("seed", range(40))
@virtual
async def test_leaders_that_are_killed_at_any_step_keep_every_budget_and_count(seed):
    rng = random.Random(seed)
    cluster, (limits, requests) = random_cluster(rng), requests_of(rng)
    for _ in range(4):
        await lead_for(cluster, requests, rng.uniform(0.01, 1) * rng.choice([1, 5, 30]))
    states = await lead_for(cluster, requests, None)

    assert_safe(cluster, limits)
    assert sum(state.evicted for state in states) == len(cluster.evicted)
    assert not any(state.outcomes["InFlight"] for state in states)
    assert cluster.lost == 0


@pytest.mark.parametrize("seed", range(20))
@virtual
async def test_a_cause_that_sets_in_at_any_moment_costs_no_more_than_the_window(seed):
    rng = random.Random(seed)
    cluster, request = random_cluster(rng), run_of()
    fault, value = rng.choice(
        [("admits", lambda _: False), ("scheduler_runs", False), ("start_seconds", lambda _: None)]
    )
    asyncio.get_running_loop().call_later(rng.uniform(0, 20), setattr, cluster, fault, value)
    for _ in range(3):
        await lead_for(cluster, [run_of()], rng.choice([45, 200]))
    await lead_for(cluster, [request], None)

    came_back = len(cluster.evicted) - cluster.lost
    assert cluster.lost <= 1 + came_back
