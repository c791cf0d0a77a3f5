"""Prometheus and load-watcher as a small server plays them, at their best and at their worst."""

import asyncio
import time

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from descheduler.cluster.decode import snapshot_of
from descheduler.cluster.usage import Reading
from descheduler.policy.compile import compile_policy
from descheduler.sandbox.objects import node, policy_spec
from descheduler.usage import endpoint
from descheduler.usage.access import Access
from descheduler.usage.meter import measure_once

TOKEN = "own-token"


@pytest.fixture
async def measure(tmp_path):
    (tmp_path / "token").write_text(TOKEN + "\n")

    async def measure(answer, source="LoadWatcher", listed=""):
        async def handle(request):
            measure.requests.append((request.path, request.headers.get("Authorization")))
            return await answer() if callable(answer) else answer

        async with RawTestServer(handle, host="127.0.0.1") as server:
            url = f"http://127.0.0.1:{server.port}/base"
            block = "prometheus" if source == "Prometheus" else "loadWatcher"
            query = {"prometheus": {"query": "load"}} if source == "Prometheus" else {}
            plugins = {"TargetLoadPacking": {"metricsUtilization": {"source": source, **query}}}
            provider = {"source": source, "window": "0s", block: {"url": url}}
            policy = compile_policy(policy_spec(plugins, metricsProviders=[provider]))
            access = Access(token_urls=(listed.format(url=url),), service_account=tmp_path)
            snapshot = snapshot_of(map(node, "abc"), 0)
            (usage,) = (await measure_once(None, snapshot, policy, access)).values()
            return usage

    measure.requests = []
    return measure


def watcher(age=0, **nodes):
    metrics = {
        name: {"metrics": [{"type": "CPU", "operator": o, "value": v} for o, v in figures.items()]}
        for name, figures in nodes.items()
    }
    return web.json_response({"timestamp": time.time() - age, "data": {"NodeMetricsMap": metrics}})


async def test_load_watcher_gives_a_mean_and_a_deviation_or_the_present(measure):
    usage = await measure(watcher(a={"AVG": 75, "STD": 25}, b={"Latest": 50}, c={"AVG": -1}))
    assert usage.nodes == {
        "a": {"cpu": Reading(0.75, 0.25, 0.5, 0.75)},
        "b": {"cpu": Reading(0.5, 0, 0.5, 0.5)},
    }
    assert usage.left_out == {"c": "its figures are not percentages"}
    assert (await measure(watcher(600, a={"AVG": 75}))).problem == "its figures are 10m old"


async def test_a_node_with_two_series_or_no_number_is_left_out(measure):
    now = time.time() + 60
    pairs = [("a", "0.5"), ("a:9100", "0.1"), ("b", "many"), ("c", "1.02")]
    result = [{"metric": {"instance": name}, "values": [[now, value]]} for name, value in pairs]
    answer = web.json_response({"data": {"resultType": "matrix", "result": result}})
    usage = await measure(answer, "Prometheus")
    assert usage.nodes == {"c": {"cpu": Reading(1, 0, 1, 1)}}
    assert "2 series" in usage.left_out["a"]
    assert "not a number" in usage.left_out["b"]


@pytest.mark.parametrize(
    ("listed", "sent"),
    [("{url}/", True), ("", False), ("http://127.0.0.1", False), ("{url}/x", False)],
)
async def test_the_own_token_goes_only_to_a_listed_url(measure, listed, sent):
    await measure(watcher(), listed=listed)
    assert measure.requests == [("/base/watcher", f"Bearer {TOKEN}" if sent else None)]


async def slow():
    await asyncio.sleep(1)


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        (web.Response(status=307, headers={"Location": "/elsewhere"}), "redirect"),
        (web.Response(status=401, text=TOKEN), "rejects the token"),
        (web.json_response({"error": f"bad {TOKEN}"}, status=400), "400: bad [token]"),
        (web.Response(status=500, text=TOKEN), "answered 500"),
        (web.Response(text=f"<html>{TOKEN}"), "expected form"),
        (web.json_response({"data": {"resultType": TOKEN}}), "expected form"),
        (web.Response(text=" " * (2 << 20)), "more than 1 MiB"),
    ],
)
async def test_a_bad_answer_is_named_and_never_shows_the_token(
    measure, monkeypatch, answer, problem
):
    monkeypatch.setattr(endpoint, "MAX_BYTES", 1 << 20)
    usage = await measure(answer, "Prometheus", "{url}")
    assert problem in usage.problem
    assert TOKEN not in usage.problem
    assert len(measure.requests) == 1


async def test_a_server_that_hangs_is_given_up_on(measure, monkeypatch):
    monkeypatch.setattr(endpoint, "TIMEOUT", 0.05)
    assert "did not answer" in (await measure(slow)).problem
