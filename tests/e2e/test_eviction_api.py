"""Each answer of the real Eviction API. No controller runs, so budgets keep the status they get."""

import ssl

import msgspec
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from descheduler.cluster.decode import snapshot_of
from descheduler.cluster.pods import REQUEST_EVICT_ONLY
from descheduler.kube.client import connect
from descheduler.kube.eviction import Reply, evict
from descheduler.sandbox import objects as make
from descheduler.sandbox.processes import free_port


@pytest.fixture
async def api(cluster):
    cluster.stop_controllers()
    async with connect(cluster.kubeconfig) as api:
        yield api


def create(cluster, name, *more, **options):
    cluster.load([make.pod(name, "n", labels={"app": name}, **options), *more])
    return snapshot_of([cluster.get("Pod", name)], 0).pods["default", name]


def budget(app, name="", **status):
    made = make.budget(app, 1, name=name)
    made["status"] |= status
    return made


async def test_answers(cluster, api):
    crowded = {f"p{index}": make.timestamp(make.NOW) for index in range(2001)}
    cases = {
        "free": ([], Reply.ACCEPTED, None),
        "spent": ([budget("spent", disruptionsAllowed=0)], Reply.BUDGET, None),
        "stale": ([budget("stale", observedGeneration=0)], Reply.BUDGET, 10),
        "crowded": ([budget("crowded", disruptedPods=crowded)], Reply.BUDGET, None),
        "twice": ([budget("twice"), budget("twice", "again")], Reply.SEVERAL_BUDGETS, None),
    }
    for name, (budgets, result, retry_after) in cases.items():
        answer = await evict(api, create(cluster, name, *budgets), "why", grace_seconds=77)
        assert (answer.result, answer.retry_after) == (result, retry_after), answer
        grace = cluster.get("Pod", name)["metadata"].get("deletionGracePeriodSeconds")
        assert grace == (77 if result is Reply.ACCEPTED else None)

    pod = create(cluster, "kept")
    assert (await evict(api, msgspec.structs.replace(pod, name="x"), "")).result is Reply.GONE
    assert (await evict(api, msgspec.structs.replace(pod, uid="x"), "")).result is Reply.CHANGED
    path, admin = cluster.directory / "other", {"token": cluster.admin_token}
    async with connect(cluster.write_kubeconfig(path, admin | {"as": "nobody"})) as nobody:
        answer = await evict(nobody, pod, "")
    assert answer.result is Reply.FORBIDDEN
    assert answer.message.startswith("not allowed to create pods/eviction: ")
    async with connect(
        cluster.write_kubeconfig(path, admin, f"https://127.0.0.1:{free_port()}")
    ) as down:
        assert (await evict(down, pod, "")).result is Reply.UNSENT
    assert "deletionTimestamp" not in cluster.get("Pod", "kept")["metadata"]

    cluster.children["kube-apiserver"].freeze()
    assert (await evict(api, pod, "", timeout=0.5)).result is Reply.UNKNOWN


async def test_a_webhook_that_migrates_the_pod(cluster, api):
    async def review(request):
        asked = await request.json()
        status = {"code": 429, "message": 'Eviction triggered evacuation of VMI "default/vm"'}
        verdict = {"uid": asked["request"]["uid"], "allowed": False, "status": status}
        return web.json_response(asked | {"response": verdict})

    app, tls = web.Application(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    app.router.add_post("/", review)
    tls.load_cert_chain(cluster.certificate, cluster.key)
    server = TestServer(app, host="127.0.0.1")
    await server.start_server(ssl=tls)
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods/eviction"]}
    hook = {
        "name": "virt.example.com",
        "clientConfig": {
            "url": str(server.make_url("/")),
            "caBundle": cluster.certificate.read_bytes(),
        },
        "rules": [rule | {"operations": ["CREATE"]}],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    config = {"apiVersion": "admissionregistration.k8s.io/v1", "webhooks": [hook]}
    hooks = make.manifest("ValidatingWebhookConfiguration", "virt", **config)
    vm = create(cluster, "vm", hooks, annotations={REQUEST_EVICT_ONLY: ""})
    try:
        while (answer := await evict(api, vm, "")).result is Reply.ACCEPTED:
            pass  # the API server has yet to learn of the webhook
        assert answer.result is Reply.BACKGROUND
        assert (await evict(api, create(cluster, "plain"), "")).result is Reply.REFUSED
    finally:
        await server.close()
