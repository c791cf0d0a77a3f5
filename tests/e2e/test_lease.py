"""Election on a real Lease, in the cases that whole operators seldom meet."""

import asyncio
import time

import pytest

from descheduler.kube.client import connect
from descheduler.kube.lease import Election, Lease
from tests.e2e.harness import wait_for

ELECTION = Election("default", "ours", duration=3, renew_deadline=2.5, retry_period=0.1)


@pytest.fixture
async def api(cluster):
    async with connect(cluster.kubeconfig) as api:
        yield api


async def test_of_many_that_start_together_one_leads_and_each_release_lets_in_one(cluster, api):
    waiting = {}
    for lease in (Lease(api, ELECTION) for _ in range(5)):
        waiting[asyncio.create_task(lease.acquire())] = lease
    leases = list(waiting.values())
    while waiting:
        (won,), _ = await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
        await asyncio.sleep(0.2)
        leader = waiting.pop(won)
        assert not any(lease.held for lease in leases if lease is not leader)
        await leader.release()
    assert cluster.get("Lease", "ours")["spec"]["leaseTransitions"] == 4


@pytest.mark.parametrize("deleted", [False, True])
async def test_a_standby_waits_out_the_holders_own_duration_by_its_own_clock(cluster, api, deleted):
    spec = {"holderIdentity": "other", "leaseDurationSeconds": 4}
    spec["renewTime"] = "2001-01-01T00:00:00.000000Z"
    header = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease"}
    cluster.apply(header | {"metadata": {"name": "ours", "namespace": "default"}, "spec": spec})
    lease, began = Lease(api, ELECTION), time.monotonic()
    acquiring = asyncio.create_task(lease.acquire())
    if deleted:
        await asyncio.to_thread(wait_for, lambda: lease._seen)
        cluster.delete("Lease", "ours")
    await acquiring
    assert time.monotonic() - began >= 4
    assert cluster.get("Lease", "ours")["spec"]["holderIdentity"] == lease.identity
