"""The gate on the real API server and scheduler, worked with the operator's own ServiceAccount."""

import asyncio
import contextlib
import time
from collections import defaultdict

import pytest

from descheduler.errors import UserError
from descheduler.execution.methods import direct_parameter
from descheduler.execution.methods.direct import Director
from descheduler.execution.methods.direct_pods import GATE
from descheduler.kube.cache import Cache
from descheduler.kube.client import connect
from descheduler.sandbox import objects
from descheduler.sandbox.objects import node, workload
from tests.e2e.harness import ACCOUNT, NAMESPACE, wait_for
from tests.e2e.pod_webhook import pod_webhook
from tests.e2e.rights import PARAMETER, allow, awaited, gated, helm

PODS = "/api/v1/namespaces/default/pods"
KUEUE = {"name": "kueue.x-k8s.io/admission"}
PIN = [{"op": "add", "path": "/spec/nodeName", "value": "old"}]


def lopsided(cluster, *manifests):
    """Left to itself, the scheduler picks the node `empty`. It never picks `busy`."""
    nodes = [node("old"), node("empty"), node("busy"), node("full")]
    ballast = [objects.pod("b", "busy", "6", "24Gi"), objects.pod("f", "full", "8")]
    cluster.load([*nodes, *ballast, objects.pod("o", "old", "2", "8Gi"), *manifests])


@contextlib.asynccontextmanager
async def directing(kubeconfig):
    async with connect(kubeconfig) as api, Cache(api) as cache:
        await cache.synced()
        async with Director(api, cache) as director:

            async def prepare(name, target="busy"):
                async def choose(replacement):
                    return await target() if callable(target) else target

                return await director.prepare(cache.pod(("default", name)), choose, "busy")

            yield director, prepare


async def until(condition):
    return await asyncio.to_thread(wait_for, condition)


async def replaced(cluster, direction):
    """Deletes the pod, and gives its replacement as it is once bound."""
    cluster.delete("Pod", direction.pod.name)
    await direction.done.wait()
    name = direction.replacement.name
    await until(lambda: cluster.get("Pod", name)["spec"].get("nodeName"))
    return cluster.get("Pod", name)


def creations(cluster):
    """Every pod's gates as they were first seen, by its app label."""
    first = defaultdict(dict)

    def see(pod, gone):
        app = pod["metadata"].get("labels", {}).get("app")
        first[app].setdefault(pod["metadata"]["uid"], pod["spec"].get("schedulingGates", []))

    cluster.kubelets.listeners.append(see)
    return first


def custom_pod(name, on, **options):
    pod = objects.pod(name, on, **options)
    owner = {"apiVersion": "example.com/v1", "kind": "Database", "name": "db", "uid": "db-uid"}
    pod["metadata"]["ownerReferences"] = [owner | {"controller": True}]
    return pod


def create(cluster, pod):
    keep = ("name", "labels", "ownerReferences")
    meta = {key: value for key, value in pod["metadata"].items() if key in keep}
    return cluster.request("POST", PODS, {"metadata": meta, "spec": pod["spec"]})


async def test_replacements_land_where_they_are_sent_and_keep_no_trace(cluster):
    repeated = {"env": [{"name": "A", "value": "1"}, {"name": "A", "value": "2"}]}
    lopsided(
        cluster,
        *workload("web", ["old"] * 4, "100m", container=repeated),
        *workload("db", ["old"] * 2, "100m", kind="StatefulSet"),
    )
    async with directing(allow(cluster, "directing")) as (director, prepare):
        assert await director.problem() == ""
        for name in ("web-0", "db-0"):
            pod = await replaced(cluster, await prepare(name))
            assert pod["spec"]["nodeName"] == "busy"
            assert GATE not in str([pod["spec"], pod["metadata"]["labels"]])

        # The scheduler's filters still decide.
        pod = await replaced(cluster, await prepare("web-1", "full"))
        assert pod["spec"]["nodeName"] == "empty"
        assert pod["spec"]["containers"][0]["env"] == repeated["env"]

        async def fail():
            raise ValueError("a bug")

        pod = await replaced(cluster, await prepare("web-2", fail))
        assert pod["spec"]["nodeName"] in ("empty", "old")
        pod = await replaced(cluster, await prepare("web-3", asyncio.Event().wait))
        assert pod["spec"]["nodeName"] == "busy"
        await until(lambda: not awaited(cluster))


async def test_only_the_awaited_replacement_is_directed(cluster):
    lopsided(
        cluster,
        *workload("web", ["old"], "100m"),
        *workload("other", ["old"], "100m"),
        *workload("db", ["old"], "100m", kind="StatefulSet"),
    )
    first = creations(cluster)
    async with directing(allow(cluster, "directing")) as (director, prepare):
        web, db = await prepare("web-0"), await prepare("db-0")
        for kind, name in (("Deployment", "web"), ("Deployment", "other"), ("StatefulSet", "db")):
            cluster.patch(kind, name, {"spec": {"replicas": 2}})
        await until(lambda: sum("nodeName" in p["spec"] for p in cluster.items("Pod")) == 9)

        assert sum(p["spec"]["nodeName"] == "empty" for p in cluster.items("Pod")) == 3
        assert not any([*first["other"].values(), *first["db"].values()])
        assert (await replaced(cluster, web))["spec"]["nodeName"] == "busy"

        director.undo(db)
        await until(lambda: not awaited(cluster))


async def test_a_custom_owners_odd_pods_are_admitted_and_others_gates_stay(cluster):
    lopsided(cluster, custom_pod("db-a", "old"))
    async with directing(allow(cluster, "directing")) as (_, prepare):
        direction = await prepare("db-a")
        assert "schedulingGates" not in create(cluster, custom_pod("pinned", "old"))["spec"]
        with pod_webhook(cluster, lambda r: PIN if r["operation"] == "CREATE" else None):
            assert not create(cluster, custom_pod("placed", None))["spec"].get("schedulingGates")
        create(cluster, custom_pod("copied", None, schedulingGates=[{"name": GATE}]))
        cluster.delete("Pod", "db-a")
        await until(lambda: "nodeName" in cluster.get("Pod", "copied")["spec"])

        made = create(cluster, custom_pod("db-b", None, schedulingGates=[KUEUE]))
        assert made["spec"]["schedulingGates"] == [KUEUE, {"name": GATE}]
        await direction.done.wait()

    assert cluster.get("Pod", "db-b")["spec"]["schedulingGates"] == [KUEUE]
    cluster.patch("Pod", "db-b", {"spec": {"schedulingGates": []}})
    assert wait_for(lambda: cluster.get("Pod", "db-b")["spec"].get("nodeName")) == "busy"


async def test_a_wait_outlasts_the_entrys_lifetime_whatever_our_clock_says(cluster, monkeypatch):
    lopsided(cluster, *workload("db", ["old"], kind="StatefulSet"))
    cluster.kubelets.stop_delay = direct_parameter.LIFETIME + 1
    kubeconfig, true_time = allow(cluster, "directing"), time.time
    async with directing(kubeconfig) as (_, prepare):
        monkeypatch.setattr(time, "time", lambda: true_time() - 3600)
        assert (await replaced(cluster, await prepare("db-0")))["spec"]["nodeName"] == "busy"


async def test_nothing_is_awaited_unless_the_gate_works_and_can_be_lifted(cluster, caplog):
    lopsided(cluster, *workload("web", ["old"]))
    async with directing(cluster.kubeconfig) as (director, _):
        assert "allow.directing=true" in await director.problem()
        assert "allow.directing=true" in await director.problem()
        assert caplog.text.count("not directed") == 1

    async with directing(allow(cluster, "directing")) as (director, prepare):
        rules = cluster.get("ClusterRole", ACCOUNT)["rules"]
        fewer = [rule for rule in rules if "pods/status" not in rule["resources"]]
        cluster.patch("ClusterRole", ACCOUNT, {"rules": fewer})
        may_patch = f"auth can-i patch pods --as=system:serviceaccount:{NAMESPACE}:{ACCOUNT}"
        await until(lambda: cluster.kubectl(*may_patch.split(), check=False).returncode)
        with pytest.raises(UserError, match="not allowed to patch pods"):
            await prepare("web-0")
        assert not awaited(cluster)


async def test_a_missing_or_broken_parameter_blocks_no_pod(cluster):
    allow(cluster, "directing")
    key = f"{direct_parameter.ENTRY}db-uid"
    for number, entry in enumerate(["", "soon", "9999-01-01T00:00:00Z", "2000-01-01T00:00:00Z x"]):
        cluster.request("PATCH", PARAMETER, {"metadata": {"annotations": {key: entry}}})
        async with connect(cluster.kubeconfig) as api:
            parameter = direct_parameter.Parameter(api)
            await parameter.write({"another": []})
            await parameter.wait_in_force()
        create(cluster, custom_pod(f"odd-{number}", None))
    cluster.request("PATCH", PARAMETER, {"metadata": {"annotations": None}})
    create(cluster, custom_pod("without-annotations", None))
    cluster.request("DELETE", PARAMETER)
    create(cluster, custom_pod("without-parameter", None))

    assert (len(cluster.items("Pod")), gated(cluster)) == (6, [])


async def test_directing_works_again_after_the_chart_is_reinstalled(cluster):
    lopsided(cluster, *workload("web", ["old"]))
    allow(cluster, "directing")
    helm(cluster, "uninstall")
    await asyncio.sleep(1.5)  # the API server reloads its policies once a second
    async with directing(allow(cluster, "directing")) as (_, prepare):
        assert (await replaced(cluster, await prepare("web-0")))["spec"]["nodeName"] == "busy"
