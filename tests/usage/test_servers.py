"""Prometheus and load-watcher as a small server plays them, at their best and at their worst."""

import asyncio
import time

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from descheduler.cluster.decode import snapshot_of
from descheduler.cluster.usage import Reading
from descheduler.controller.certificate import self_signed
from descheduler.policy import metrics
from descheduler.policy.compile import compile_policy
from descheduler.policy.problems import InvalidPolicy
from descheduler.sandbox.objects import node, policy_spec
from descheduler.usage import endpoint
from descheduler.usage.access import Access
from descheduler.usage.meter import measure_once
from tests.kube.test_credentials import echo, https

TOKEN = "own-token"


@pytest.fixture
async def measure(tmp_path):
    (tmp_path / "token").write_text(TOKEN + "\n")

    async def measure(
        answer, source="LoadWatcher", listed="", query_string="", plugins=None, **settings
    ):
        async def handle(request):
            measure.requests.append((request.path, request.headers.get("Authorization")))
            measure.last = request
            return await answer() if callable(answer) else answer

        async with RawTestServer(handle, host="127.0.0.1") as server:
            url = f"http://127.0.0.1:{server.port}/base"
            block = "prometheus" if source == "Prometheus" else "loadWatcher"
            query = {"prometheus": {"query": "load"}} if source == "Prometheus" else {}
            plugins = plugins or {
                "TargetLoadPacking": {"metricsUtilization": {"source": source, **query}}
            }
            provider = {
                "source": source,
                "window": "0s",
                block: {"url": url + query_string, **settings},
            }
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
        (web.Response(status=401, text=TOKEN), "rejects the credentials"),
        (web.json_response({"error": f"bad {TOKEN}"}, status=400), "400: bad [secret]"),
        (web.Response(status=401, text="no org id\n"), "set tenant"),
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


def matrix(label="instance", values=(("a", "0.5"),), **extra):
    result = [{"metric": {label: name}, "values": [[time.time() + 60, v]]} for name, v in values]
    return web.json_response({"data": {"resultType": "matrix", "result": result}, **extra})


@pytest.mark.parametrize(
    ("extra", "whole"),
    [
        ({"isPartial": True}, False),
        ({"warnings": ["receive series from store-1: rpc error: code = Unavailable"]}, False),
        ({"warnings": ["PromQL info: metric might not be a counter"], "isPartial": False}, True),
    ],
)
async def test_a_partial_answer_is_neither_asked_for_nor_used(measure, extra, whole):
    usage = await measure(matrix(**extra), "Prometheus")
    assert (bool(usage.nodes), "partial" in usage.problem) == (whole, not whole)
    asked = measure.last.query
    assert (asked["partial_response"], asked["deny_partial_response"]) == ("false", "1")


async def test_a_server_that_refuses_unknown_parameters_is_asked_without_them(measure):
    async def strict():
        if "partial_response" in measure.last.query:
            return web.Response(status=400, text='Unknown name "partial_response"')
        return matrix()

    assert list((await measure(strict, "Prometheus")).nodes) == ["a"]


async def test_a_query_string_and_a_tenant_go_with_the_request(measure):
    given = "/?extra_label=a%3Db&extra_label=c&key=hunter2&query=other"
    usage = await measure(web.Response(status=500), "Prometheus", query_string=given, tenant="a|b")
    asked = measure.last
    assert (asked.path, asked.headers["X-Scope-OrgID"]) == ("/base/api/v1/query_range", "a|b")
    assert [asked.query.getall(name) for name in ("extra_label", "query")] == [
        ["a=b", "c"],
        ["load"],
    ]
    assert "answered 500" in usage.problem
    assert "hunter2" not in usage.problem


SECRET = {"secretReference": {"namespace": "ops", "name": "login"}}


@pytest.mark.parametrize(
    ("settings", "mistake"),
    [
        ({"tenant": "a\r\nAuthorization: x"}, "tenant"),
        ({"authToken": SECRET, "basicAuth": SECRET}, "both set"),
        ({"clientCertificate": SECRET}, "needs TLS"),
    ],
)
async def test_credentials_that_cannot_work_are_refused(measure, settings, mistake):
    with pytest.raises(InvalidPolicy, match=mistake):
        await measure(watcher(), **settings)


async def test_prices_are_not_fractions(measure):
    answer = matrix("node", [("a", "32.77"), ("b", "-1")])
    usage = await measure(
        answer, "Prometheus", plugins={"Consolidate": {"prices": {"openCost": True}}}
    )
    assert usage.nodes["a"]["hourly-cost"].latest == 32.77
    assert usage.left_out == {"b": "its price is -1.0", "c": "it has no single price"}


def issued(name, issuer):
    """A certificate for loopback that may sign others, and its key, as `self_signed` gives them."""
    pem, key = self_signed(name)
    own, signer = map(x509.load_pem_x509_certificate, (pem, issuer[0]))
    valid = own.not_valid_before_utc, own.not_valid_after_utc
    builder = x509.CertificateBuilder(
        signer.subject, own.subject, own.public_key(), 1, *valid, list(own.extensions)
    ).add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
    made = builder.sign(serialization.load_pem_private_key(issuer[1], None), hashes.SHA256())
    return made.public_bytes(serialization.Encoding.PEM), key


async def test_an_intermediate_ca_is_trusted_without_its_root(tmp_path):
    intermediate = issued("intermediate", self_signed("root"))
    async with https(tmp_path, echo, pem=b"".join(issued("server", intermediate))) as server:
        given = metrics.Endpoint(url=str(server.make_url("")), caBundle=intermediate[0].decode())
        source = endpoint.Endpoint(given, None, Access(service_account=tmp_path))
        assert "Host" in await source.get("/", {}, dict)
