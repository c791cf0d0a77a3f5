"""Drives the executor inside the test's own process, or through the command line."""

import contextlib
import json
from collections import Counter

from descheduler.execution.executor import Executor
from descheduler.execution.request import Installation
from descheduler.kube.cache import Cache
from descheduler.kube.client import connect
from descheduler.sandbox import objects
from descheduler.sandbox.kubelets import is_ready
from tests.e2e.harness import DESCHEDULER
from tests.execution.runs import Report, run_of

__all__ = ["execute", "executing", "hosts", "outcomes", "run_of", "single_run"]


class _Reporting(Executor):
    async def run(self, request):
        """Gives all that the run said, and not just its last word."""
        report = Report(self, request)
        await super().run(request)
        assert "internal error" not in report.finished.error
        return report


@contextlib.asynccontextmanager
async def executing(cluster, kubeconfig=None, leading=lambda: True, **installation):
    async with connect(kubeconfig or cluster.kubeconfig) as api, Cache(api) as cache:
        await cache.synced()
        async with _Reporting(api, cache, Installation(**installation), leading) as executor:
            yield executor


async def execute(cluster, request, **options):
    async with executing(cluster, **options) as executor:
        return await executor.run(request)


def single_run(cluster, plugins, *flags, **fields):
    """Starts `descheduler --policy-config-file`, and returns the child process."""
    file = cluster.directory / "single-run.json"
    file.write_text(json.dumps(objects.policy(plugins, **fields)))
    where = f"--policy-config-file={file}", f"--kubeconfig={cluster.kubeconfig}"
    return cluster.spawn("single-run", *DESCHEDULER, *where, *flags)


def outcomes(report):
    return report.outcomes


def hosts(cluster, selector=""):
    """How many Ready pods each node has."""
    pods = filter(is_ready, cluster.items("Pod", selector=selector))
    return Counter(pod["spec"]["nodeName"] for pod in pods)
