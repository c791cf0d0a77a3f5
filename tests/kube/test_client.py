"""Answers that a real API server cannot be made to give on demand, from a loopback stand-in."""

import asyncio
import io
import json
from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from descheduler.cluster.decode import snapshot_of
from descheduler.cluster.kinds import KINDS, PODS
from descheduler.cluster.pods import REQUEST_EVICT_ONLY
from descheduler.cluster.store import Store
from descheduler.kube import reflector
from descheduler.kube.cache import Cache
from descheduler.kube.client import ApiError, Unreachable, connect
from descheduler.kube.encodings import PROTOBUF
from descheduler.kube.eviction import Reply, evict
from descheduler.kube.export import export
from descheduler.kube.listing import list_kind
from descheduler.sandbox import objects as make
from tests.kube.test_kubeconfig import write


@pytest.fixture
def serving(tmp_path):
    @asynccontextmanager
    async def serve(handler):
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", handler)
        async with TestServer(app, host="127.0.0.1") as server:
            config = write(tmp_path / "config", server=str(server.make_url("")))
            async with connect(config) as api:
                yield api

    return serve


def record(**options):
    return snapshot_of([make.pod("p", "n", **options)], 0).pods["default", "p"]


async def test_retry_after_is_obeyed_but_never_for_an_eviction(serving):
    methods = []

    async def throttle(request):
        methods.append(request.method)
        if len(methods) == 3:
            return web.json_response({"ok": True})
        return web.Response(status=429, text="Too many requests\n", headers={"Retry-After": "0"})

    async with serving(throttle) as api:
        assert await api.request("GET", "/version") == {"ok": True}
        answer = await evict(api, record(), "why")
    assert (answer.result, answer.retry_after) == (Reply.THROTTLED, 0)
    assert methods == ["GET", "GET", "GET", "POST"]


async def test_a_redirect_is_not_followed_and_a_web_page_is_one_line(serving):
    async def portal(request):
        status = 302 if request.path == "/moved" else 200
        return web.Response(status=status, text="<html>\nLog in\n", headers={"Location": "/"})

    async with serving(portal) as api:
        with pytest.raises(ApiError, match=r"\(HTTP 302\): <html> Log in$"):
            await api.request("GET", "/moved")
        with pytest.raises(Unreachable, match="cannot list pods: bad answer"):
            await list_kind(api, PODS, print)


WEBHOOK = 'admission webhook "virt" denied the request: '


@pytest.mark.parametrize(
    ("status", "message", "migrates", "result"),
    [
        (429, f"{WEBHOOK}Eviction triggered evacuation of VMI", True, Reply.BACKGROUND),
        (429, f"{WEBHOOK}Eviction triggered evacuation of VMI", False, Reply.REFUSED),
        (404, f"{WEBHOOK}no such VM", False, Reply.REFUSED),
        (400, "name in URL does not match name in Eviction object", False, Reply.REFUSED),
        (401, "Unauthorized", False, Reply.FORBIDDEN),
        (504, "Timeout: request did not complete within the allotted time", False, Reply.UNKNOWN),
    ],
)
async def test_eviction_answers(serving, status, message, migrates, result):
    bodies = []

    async def refuse(request):
        bodies.append(await request.json())
        return web.json_response({"message": message}, status=status)

    pod = record(annotations={REQUEST_EVICT_ONLY: ""} if migrates else None)
    async with serving(refuse) as api:
        assert (await evict(api, pod, "why", grace_seconds=0)).result is result
    (body,) = bodies
    assert body["deleteOptions"] == {"preconditions": {"uid": pod.uid}, "gracePeriodSeconds": 0}
    assert body["metadata"]["annotations"] == {
        "reason": "why",
        "requested-by": "sigs.k8s.io/descheduler" if migrates else "descheduler-operator",
    }


def field(number, payload):
    size, header = len(payload), [number << 3 | 2]
    while size > 127:
        header.append(size & 127 | 128)
        size >>= 7
    return bytes([*header, size]) + payload


async def test_a_protobuf_list_in_any_pieces_with_text_that_is_not_utf8(serving):
    note = field(12, field(1, REQUEST_EVICT_ONLY.encode()) + field(2, b"\xff" * 200))
    pods = [field(1, field(1, name) + note) + field(3, field(4, b"\xfe")) for name in (b"a", b"b")]
    listing = field(1, field(2, b"42")) + b"".join(field(2, pod) for pod in pods)
    body = b"k8s\0" + field(1, field(2, b"PodList")) + field(2, listing) + field(3, b"")

    async def trickle(request):
        response = web.StreamResponse(headers={"Content-Type": PROTOBUF})
        await response.prepare(request)
        for index in range(len(body)):
            await response.write(body[index : index + 1])
            await asyncio.sleep(0)
        return response

    store = Store()

    def take(encoding, data):
        store.put(PODS, *encoding.entry(store, PODS, data))

    async with serving(trickle) as api:
        assert await list_kind(api, PODS, take) == "42"
        a, b = store.snapshot(0).pods.values()
        assert (a.state.reason, b.shape.annotations) == (
            "\ufffd",
            {REQUEST_EVICT_ONLY: "\ufffd" * 200},
        )
        body = body[:-100]
        with pytest.raises(Unreachable, match="cut short"):
            await list_kind(api, PODS, take)


async def test_a_server_that_speaks_only_json(serving):
    secret = make.pod("first", "n", annotations={"password": "hunter2"}, labels={"a": "\u202e"})

    async def json_only(request):
        query, pods = request.query, request.path == PODS.path
        if "watch" not in query:
            page = make.pod("second", "n") if "continue" in query else secret
            meta = {"resourceVersion": "1", "continue": "t" * (pods and page is secret)}
            return web.json_response({"metadata": meta, "items": [page] if pods else []})
        response = web.StreamResponse(headers={"Content-Type": "application/json"})
        await response.prepare(request)
        await release.wait()
        if pods:
            await response.write(json.dumps({"type": "DELETED", "object": secret}).encode() + b"\n")
        return response

    release, deleted, out = asyncio.Event(), asyncio.Queue(), io.BytesIO()
    async with serving(json_only) as api, Cache(api) as cache:
        await cache.synced()
        assert len(cache.snapshot().pods) == 2
        cache.listen("pods", lambda old, new: 1 / 0)
        cache.listen("pods", lambda old, new: deleted.put_nowait((old.name, new)))
        release.set()
        assert await deleted.get() == ("first", None)
        assert cache.alive
        await export(api, out)
        await export(api, as_yaml := io.BytesIO(), as_yaml=True)
    assert out.getvalue().isascii() and as_yaml.getvalue().isascii()
    assert b"hunter2" not in out.getvalue()
    assert len(json.loads(out.getvalue())["kinds"]) == len(KINDS)


def versioned(name, version):
    made = make.pod(name, "n")
    made["metadata"]["resourceVersion"] = str(version)
    return made


@pytest.mark.parametrize(("in_memory", "listed"), [(9, ["memory"]), (6, ["first", "second"])])
async def test_a_list_from_the_servers_memory_is_no_older_than_the_first_page(
    serving, in_memory, listed
):
    async def lagging(request):
        if wanted := request.query.get("resourceVersion"):
            if int(wanted) > in_memory:
                return web.json_response({"message": "Too large resource version"}, status=504)
            name, token = "memory", ""
        else:
            name, token = ("second", "") if "continue" in request.query else ("first", "more")
        meta = {"resourceVersion": "9", "continue": token}
        return web.json_response({"metadata": meta, "items": [versioned(name, 7)]})

    names = []
    async with serving(lagging) as api:
        await list_kind(
            api, PODS, lambda _, data: names.append(json.loads(data)["metadata"]["name"])
        )
    assert names == listed


async def test_a_reopened_watch_is_fresh_only_once_it_has_replayed_the_gap(serving, monkeypatch):
    monkeypatch.setattr(reflector, "_CATCH_UP_SECONDS", 3600)
    monkeypatch.setattr(reflector, "_FIRST_DELAY", 0)
    events, changes, now = asyncio.Queue(), asyncio.Queue(), {"resourceVersion": "1"}

    async def replaying(request):
        if "watch" not in request.query:
            return web.json_response({"metadata": now, "items": []})
        response = web.StreamResponse(headers={"Content-Type": "application/json"})
        await response.prepare(request)
        source = events if request.path == PODS.path else asyncio.Queue()
        while True:
            event = await source.get()
            await response.write(json.dumps(event).encode() + b"\n")
            if event["type"] == "ERROR":
                return response

    async with serving(replaying) as api, Cache(api) as cache:
        await cache.synced()
        cache.listen("pods", lambda old, new: changes.put_nowait(new.name))
        now["resourceVersion"] = "3"
        events.put_nowait({"type": "ERROR", "object": {"code": 500, "message": "etcd is down"}})
        events.put_nowait({"type": "ADDED", "object": versioned("missed", 2)})
        assert await changes.get() == "missed"
        await asyncio.sleep(0.05)
        assert not cache.fresh
        events.put_nowait({"type": "ADDED", "object": versioned("last", 3)})
        await cache.synced(patient=True)
        assert cache.pod(("default", "last"))
