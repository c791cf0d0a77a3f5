"""The filters of `descheduler history`, and how stored text reaches a terminal."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from descheduler.cli import history_views, past
from descheduler.cli.history_filter import Filter
from descheduler.cli.past import Past
from descheduler.errors import UserError
from descheduler.kube.client import ApiError
from descheduler.policy.history import ReportedEviction
from descheduler.sandbox import objects
from tests.controller.memory import Cluster, operator, tainted
from tests.execution.virtual_time import virtual

NOW = datetime.now(UTC)


def entry(pod, workload, hours_ago, **fields):
    time = None if hours_ago is None else NOW - timedelta(hours=hours_ago)
    usual = {"node": "n1", "strategy": "PodLifeTime", "policy": "default", "outcome": "Improved"}
    return ReportedEviction(
        namespace="shop", pod=pod, workload=f"shop/{workload}", time=time, **usual | fields
    )


PAST = Past(
    evictions=[
        entry("db-0", "StatefulSet/web", 50, outcome="Stranded", policy="nightly"),
        entry("web-0", "Deployment/web", 3, actual_node="n2", run="default-1"),
        entry("api-0", "Rollout/api", 1, node="n2", outcome="Bounced"),
    ],
    planned=[entry("next-0", "Deployment/next", None, outcome="Planned")],
    dropped=[entry("gone-0", "Deployment/gone", None, outcome="Dropped")],
)


def parsed(**flags):
    unset = dict.fromkeys(("workload", "node", "policy", "run", "since", "until"))
    return Filter.parse(**unset | {"outcomes": ()} | flags)


@pytest.mark.parametrize(
    ("flags", "pods"),
    [
        ({}, "db-0 web-0 api-0"),
        ({"workload": "web"}, "db-0 web-0"),
        ({"workload": "deploy/web"}, "web-0"),
        ({"workload": "statefulsets.apps/web"}, "db-0"),
        ({"workload": "shop/Rollout/api"}, "api-0"),
        ({"node": "n2"}, "web-0 api-0"),
        ({"policy": "nightly"}, "db-0"),
        ({"run": "default-1"}, "web-0"),
        ({"outcomes": ["stranded,Bounced"]}, "db-0 api-0"),
        ({"outcomes": ["Dropped", "planned"]}, "next-0 gone-0"),
        ({"since": "2d"}, "web-0 api-0"),
        ({"since": "4h", "until": "90m"}, "web-0"),
        ({"until": f"{NOW - timedelta(hours=2):%Y-%m-%dT%H:%M}"}, "db-0 web-0"),
    ],
)
def test_each_filter(flags, pods):
    assert [each.pod for each in parsed(**flags).apply(PAST).evictions] == pods.split()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"outcomes": ["Bounce"]}, "did you mean Bounced"),
        ({"since": "yesterday"}, "--since yesterday is not a time"),
        ({"until": "99999999999d"}, "is not a time"),
    ],
)
def test_a_filter_that_cannot_be_read_is_an_error(flags, message):
    with pytest.raises(UserError, match=message):
        parsed(**flags)


@virtual
async def test_whoever_may_not_list_runs_gets_the_report_of_their_contexts_namespace():
    async def forbid_runs(_method, path, _body):
        if "deschedulerruns" in path:
            raise ApiError(403, "forbidden")

    async def pods(namespace):
        return sorted(each.pod for each in (await past.read(cluster, namespace)).evictions)

    cluster = Cluster([*tainted("web"), *objects.workload("db", ["old"] * 2, namespace="bank")])
    cluster.namespace = "bank"
    cluster.apply()
    async with operator(cluster):
        await asyncio.sleep(60)
    assert await pods(None) == ["db-0", "db-1", "web-0", "web-1"]
    assert await pods("default") == ["web-0", "web-1"]
    cluster.intercept = forbid_runs
    assert await pods(None) == ["db-0", "db-1"]
    with pytest.raises(UserError, match="not a namespace's name"):
        await pods("../bank")


@pytest.mark.parametrize("form", ["table", "json", "yaml"])
def test_stored_text_cannot_drive_the_terminal(form, capfd):
    hostile = entry("web-0", "Deployment/web", 1, why="[red]\x1b[2J\x9b\u202e")
    history_views.present_history(Past([hostile], [hostile], notices=["\x1b"]), form)
    text = "".join(capfd.readouterr())
    assert "[red]" in text
    assert not set(text) & set("\x1b\x9b\u202e")
