"""Drives the executor inside the test's own process, or through the command line."""

import asyncio
import contextlib
import json
import time
from collections import Counter

from descheduler.execution.executor import Executor
from descheduler.execution.request import Installation, Run
from descheduler.kube.cache import Cache
from descheduler.kube.client import connect
from descheduler.policy.compile import compile_policy
from descheduler.sandbox import objects
from descheduler.sandbox.kubelets import is_ready
from tests.e2e.harness import DESCHEDULER

TAINTS = {"RemovePodsViolatingNodeTaints": {}}


def retired(name="old"):
    return objects.node(name, taints=[objects.taint("retired")])


def run_of(plugins=TAINTS, name="default", **fields):
    return Run(name, compile_policy(objects.policy_spec(plugins, **fields)))


@contextlib.asynccontextmanager
async def executing(cluster, kubeconfig=None, leading=lambda: True, **installation):
    async with connect(kubeconfig or cluster.kubeconfig) as api, Cache(api) as cache:
        await cache.synced()
        async with Executor(api, cache, Installation(**installation), leading) as executor:
            yield executor


async def execute(cluster, run, **options):
    async with executing(cluster, **options) as executor:
        return await executor.run(run)


def single_run(cluster, plugins, *flags, **fields):
    """Starts `descheduler --policy-config-file`, and returns the child process."""
    file = cluster.directory / "single-run.json"
    file.write_text(json.dumps(objects.policy(plugins, **fields)))
    where = f"--policy-config-file={file}", f"--kubeconfig={cluster.kubeconfig}"
    return cluster.spawn("single-run", *DESCHEDULER, *where, *flags)


async def eventually(condition, timeout=60):
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while not (last := condition()):
        assert time.monotonic() < deadline, f"still {last!r} after {timeout} s"
        await asyncio.sleep(0.05)
    return last


async def cancel(task):
    task.cancel()
    await asyncio.wait([task])


def outcomes(report):
    return Counter(eviction.outcome for eviction in report.evictions)


def refusals(report):
    return {refusal.pod.name: refusal.objection for refusal in report.refusals}


def hosts(cluster, selector=""):
    """How many Ready pods each node has."""
    pods = filter(is_ready, cluster.items("Pod", selector=selector))
    return Counter(pod["spec"]["nodeName"] for pod in pods)
