import asyncio
import base64
import json
from contextlib import asynccontextmanager

import pytest

from descheduler.cluster.kinds import KINDS
from descheduler.controller.certificate import self_signed
from descheduler.kube import listing, reflector
from descheduler.kube.cache import Cache, NotSynced
from descheduler.kube.client import ApiError, Unreachable, connect
from descheduler.kube.listing import read_cluster
from descheduler.sandbox import objects as make
from tests.e2e.harness import wait_for
from tests.e2e.link import Link


async def until(condition):
    async with asyncio.timeout(90):
        while not condition():
            await asyncio.sleep(0.05)


@asynccontextmanager
async def cache_behind(link, cluster):
    async with link.serving() as url:
        path = cluster.directory / "relayed"
        cluster.write_kubeconfig(path, {"token": cluster.admin_token}, url)
        async with connect(path) as api, Cache(api, watch_seconds=2) as cache:
            with pytest.raises(NotSynced):
                cache.snapshot()
            await cache.synced(patient=True)
            yield cache


def remove(cluster, name):
    cluster.request("DELETE", f"/api/v1/namespaces/default/pods/{name}", {"gracePeriodSeconds": 0})


async def test_a_silent_watch_is_noticed_and_resumed(cluster):
    cluster.load([make.node("n"), make.pod("doomed", "n")])
    link, nodes = Link(cluster.port), []
    async with cache_behind(link, cluster) as cache:
        await until(lambda: cache.pod(("default", "doomed")) and cache.node("n"))
        cache.listen("nodes", lambda old, new: nodes.append((old.cordoned, new.cordoned)))
        cluster.patch("Node", "n", {"metadata": {"annotations": {"unread": "x"}}})
        link.cut()
        remove(cluster, "doomed")
        cluster.patch("Node", "n", {"spec": {"unschedulable": True}})
        await until(lambda: not cache.fresh and cache.age > 2)
        assert cache.pod(("default", "doomed")) and cache.alive and cache.problem
        link.open = True
        await until(lambda: cache.fresh and nodes and not cache.pod(("default", "doomed")))
        assert nodes == [(False, True)]


async def test_changes_during_a_restart_are_found_by_listing_again(cluster, monkeypatch, caplog):
    monkeypatch.setattr(listing, "PAGE", 2)
    monkeypatch.setattr(listing, "_FIRST_PAGE", 2)
    caplog.set_level("DEBUG", "descheduler.kube.reflector")
    cluster.stop_controllers()
    cluster.load([make.node("n"), *(make.pod(name, "n") for name in ("a", "b", "gone", "reborn"))])
    link, changes = Link(cluster.port), []
    async with cache_behind(link, cluster) as cache:
        await until(
            lambda: (
                len(pods := cache.snapshot().pods) == 4 and all(p.started for p in pods.values())
            )
        )
        kept = cache.pod(("default", "b"))
        cache.listen("pods", lambda old, new: changes.append(f"{old} > {new}"))
        link.cut()
        remove(cluster, "gone"), remove(cluster, "reborn")
        cluster.load([make.pod("reborn", "n"), make.pod("new", "n")])
        cluster.kill("kube-apiserver")  # which forgets the history that a watch would resume from
        await asyncio.to_thread(cluster.start_api_server)
        link.open = True
        await until(lambda: cache.fresh and not cache.pod(("default", "gone")))
        assert "listing pods again: cannot watch pods (HTTP 410)" in caplog.text
        assert sorted(changes) == [
            "None > default/new",
            "None > default/reborn",
            "default/gone > None",
            "default/reborn > None",
        ]
        assert cache.pod(("default", "b")) is kept
        remove(cluster, "a")
        await until(lambda: not cache.pod(("default", "a")))


def grant(cluster, name, resources, verbs):
    rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": name}}
    rule = {"apiGroups": ["*"], "resources": resources, "verbs": verbs}
    binding = {
        "roleRef": {"kind": "ClusterRole", "name": name, "apiGroup": "rbac.authorization.k8s.io"},
        "subjects": [{"kind": "Group", "name": "system:authenticated"}],
    }
    cluster.load([rbac | {"kind": "ClusterRole", "rules": [rule]}])
    cluster.load([rbac | {"kind": "ClusterRoleBinding"} | binding])
    question = "auth", "can-i", verbs[0], resources[0], "-A", "--as=someone"
    wait_for(lambda: cluster.kubectl(*question, check=False).returncode == 0)


async def test_missing_rights_weaken_a_preview_and_stop_a_cache(cluster):
    path = cluster.write_kubeconfig(
        cluster.directory / "as", {"token": cluster.admin_token, "as": "x"}
    )
    async with connect(path) as api:
        with pytest.raises(ApiError, match=r"^not allowed to list pods: "):
            await read_cluster(api)
        grant(
            cluster, "most", [k.resource for k in KINDS if k.name != "Service"], ["list", "watch"]
        )
        assert [kind.name for kind in (await read_cluster(api)).missing] == ["Service"]
        async with Cache(api) as cache:
            with pytest.raises(NotSynced, match=r"^not allowed to list services: "):
                await cache.synced()
            grant(cluster, "list", ["services"], ["list"])
            await until(lambda: cache.problem.startswith("not allowed to watch services"))
            grant(cluster, "watch", ["services"], ["watch"])
            await cache.synced(patient=True)
            assert cache.snapshot().namespaces


async def test_an_optional_kind_is_done_without_until_it_is_granted(cluster, monkeypatch, caplog):
    monkeypatch.setattr(reflector, "_DENIED_SECONDS", 0.1)
    cluster.load([make.manifest("ResourceQuota", "quota", "default", spec={"hard": {"pods": "9"}})])
    optional = {kind.name for kind in KINDS if kind.optional}
    grant(cluster, "old", [k.resource for k in KINDS if not k.optional], ["list", "watch"])
    user = {"token": cluster.admin_token, "as": "x"}
    async with (
        connect(cluster.write_kubeconfig(cluster.directory / "as", user)) as api,
        Cache(api, watch_seconds=1) as cache,
    ):
        await cache.synced()
        for snapshot in (cache.snapshot(), (await read_cluster(api)).snapshot):
            assert (snapshot.unread, snapshot.version) == (optional, (1, 34))
        grant(cluster, "new", ["resourcequotas"], ["list", "watch"])
        await until(lambda: "ResourceQuota" not in cache.snapshot().unread)
        assert list(cache.snapshot().quotas) == [("default", "quota")]
        assert caplog.text.count("not allowed to list resourcequotas, so a pod can be") == 1
        cluster.delete("ClusterRoleBinding", "new")
        await until(lambda: "resourcequotas" in cache.problem)
        assert cache.snapshot().quotas and not cache.fresh
        monkeypatch.setattr(reflector, "_STARTING_SECONDS", 0)
        await until(lambda: cache.snapshot().unread == optional)
        assert not cache.snapshot().quotas


async def whoami(api):
    review = await api.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
    return review["status"]["userInfo"]["username"]


async def test_a_rotated_token_is_picked_up_at_the_first_refusal(cluster):
    token = cluster.directory / "token"
    token.write_text("expired")
    path = cluster.write_kubeconfig(cluster.directory / "rotating", {"tokenFile": "token"})
    async with connect(path) as api:
        with pytest.raises(ApiError, match="rejected the credentials"):
            await whoami(api)
        token.write_text("")  # as while it is being rewritten
        with pytest.raises(ApiError, match="rejected the credentials"):
            await whoami(api)
        await api.headers()
        token.write_text(cluster.admin_token + "\n")
        assert await whoami(api) == "admin"


async def test_an_untrusted_server_is_refused(cluster, tmp_path):
    config = json.loads(cluster.kubeconfig.read_text())
    authority = base64.b64encode(self_signed("other")[0]).decode()
    config["clusters"][0]["cluster"] = {
        "server": cluster.url,
        "certificate-authority-data": authority,
    }
    (tmp_path / "config").write_text(json.dumps(config))
    async with connect(tmp_path / "config") as api:
        with pytest.raises(Unreachable, match="certificate is not trusted"):
            await whoami(api)


async def test_a_renewed_client_certificate_replaces_the_open_connections(cluster):
    def install(certificate, key):
        (cluster.directory / "client.crt").write_bytes(certificate)
        (cluster.directory / "client.key").write_bytes(key)

    holder, stranger = self_signed("holder"), self_signed("stranger")
    (cluster.directory / "holder.crt").write_bytes(holder[0])
    cluster.start_api_server("--client-ca-file=holder.crt")
    install(*stranger)
    user = {"client-certificate": "client.crt", "client-key": "client.key"}
    path = cluster.write_kubeconfig(cluster.directory / "certified", user)
    async with connect(path) as api, api.session() as session:

        async def status():
            async with session.get(f"{api.server}/api") as response:
                await response.read()
                return response.status

        assert await status() == 401
        with pytest.raises(ApiError, match="rejected the credentials"):
            await whoami(api)
        install(*holder)
        assert (await whoami(api), await status()) == ("holder", 200)
