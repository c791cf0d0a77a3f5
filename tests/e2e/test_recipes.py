"""Each recipe's policy, taken from its page and given to the operator."""

import re
import shlex
import time
from collections import Counter

from descheduler.sandbox.kubelets import is_ready
from descheduler.sandbox.objects import (
    bound_volume,
    claim,
    namespace,
    node,
    taint,
    workload,
)
from tests.e2e.harness import DESCHEDULER, ROOT, wait_for
from tests.e2e.operating import run_with, status
from tests.planning.helpers import flatten, nodes

RECIPES = ROOT / "docs/recipes"
DIRECTING = {"allow": {"directing": True}}
GPU, INSTANCE_TYPE = "nvidia.com/gpu", "node.kubernetes.io/instance-type"


def apply_recipe(cluster, page):
    policy = re.search(r"```yaml\n(.*?)```", (RECIPES / page).read_text(), re.DOTALL)[1]
    cluster.kubectl("apply", "-f-", stdin=policy)


def ready_pods(cluster, app):
    """How many of an app's pods are Ready on each node."""
    pods = cluster.items("Pod", selector=f"app={app}")
    return Counter(pod["spec"]["nodeName"] for pod in pods if is_ready(pod))


def evicted_apps(record):
    return {pod["metadata"]["labels"]["app"] for pod in record.deleted}


def test_rolling_out(cluster, operator, record):
    def awaited_plan():
        return status(cluster, "cautious").get("awaitingApproval")

    page = (RECIPES / "rolling-out.md").read_text()
    to_manual, to_risky_only, _ = map(shlex.split, re.findall("^kubectl (patch .*)", page, re.M))
    cluster.load([node("old", taints=[taint("retiring")]), node("new")])
    cluster.load(workload("web", ["old", "new"]))
    operator()
    apply_recipe(cluster, "rolling-out.md")
    run_with(cluster, "cautious", wouldEvict=1)

    cluster.kubectl(*to_manual)
    waiting = wait_for(awaited_plan)
    assert record.deleted == []
    assert cluster.run(*DESCHEDULER, "approve", waiting["run"], "--yes").returncode == 0
    run_with(cluster, "cautious", result="Completed", evicted=1)

    cluster.load([*workload("api", ["old", "new"]), *workload("wiki", ["old"])])
    time.sleep(2)  # A run leaves alone the pods that were made in the second when it began.
    cluster.kubectl(*to_risky_only)
    wait_for(lambda: ready_pods(cluster, "api") == {"new": 2})
    wait_for(awaited_plan)
    assert evicted_apps(record) == {"web", "api"}


def test_rebalance(cluster, operator, record):
    cluster.load(flatten([nodes(3), (workload(app, ["n1", "n2"] * 3) for app in ("web", "api"))]))
    operator()
    apply_recipe(cluster, "rebalance.md")
    run_with(cluster, "rebalance", result="Completed")
    assert (ready_pods(cluster, "web") + ready_pods(cluster, "api"))["n3"] >= 3
    assert record.outages == []


def test_service_meshes(cluster, operator, record):
    def meshed(name, *own_volumes, **options):
        volumes = [{"name": volume, "emptyDir": {}} for volume in ("istio-data", *own_volumes)]
        return workload(name, ["n1"] * 2, volumes=volumes, **options)

    declared = {"cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes": "tmp,cache"}
    apps = [
        *(meshed("web"), meshed("uploads", "spool"), meshed("api", "tmp", annotations=declared)),
        meshed("gateway", namespace="istio-system"),
    ]
    cluster.load(flatten([nodes(2), namespace("istio-system"), apps]))
    operator()
    apply_recipe(cluster, "service-meshes.md")
    run_with(cluster, "meshed-apps", result="Completed")
    assert evicted_apps(record) == {"web", "api"}


def test_cutting_cost(cluster, operator, record):
    kinds = ["m6i.2xlarge"] * 2 + ["r6i.2xlarge"] * 2
    machines = [node(f"n{i}", labels={INSTANCE_TYPE: kind}) for i, kind in enumerate(kinds)]
    apps = [workload(f"app{i}", [f"n{i}", f"n{(i + 1) % 4}"], "1") for i in range(4)]
    cluster.load(flatten([machines, apps]))
    operator(values=DIRECTING)
    apply_recipe(cluster, "cutting-cost.md")
    run_with(cluster, "save-cost", result="Completed")
    assert {pod["spec"]["nodeName"] for pod in cluster.items("Pod")} == {"n0", "n1"}
    assert record.outages == []


def test_gpus(cluster, operator, record):
    def asking_for(gpus):
        return {"resources": {"limits": {GPU: gpus}, "requests": {GPU: gpus}}}

    machines = [node(name, resources={GPU: "4"}) for name in ("g1", "g2", "g3")]
    cluster.load([*machines, *workload("serving", ["g1", "g2", "g3"], container=asking_for("1"))])
    cluster.load(workload("training", [None], container=asking_for("4")))
    operator(values=DIRECTING)
    apply_recipe(cluster, "gpus.md")
    wait_for(
        lambda: ready_pods(cluster, "training") and ready_pods(cluster, "serving").total() == 3
    )
    assert len(record.deleted) == 1


def test_back_to_spot(cluster, operator, record):
    spot = {"labels": {"karpenter.sh/capacity-type": "spot"}, "taints": [taint("spot", "true")]}
    toleration = {"key": "spot", "operator": "Exists"}
    objects = [
        *(node("on-demand"), node("spot-1", **spot), node("spot-2", **spot)),
        workload("worker", ["on-demand"] * 2, tolerations=[toleration]),
        workload("db", ["on-demand"] * 2),
    ]
    cluster.load(flatten(objects))
    operator(values=DIRECTING)
    apply_recipe(cluster, "back-to-spot.md")
    run_with(cluster, "back-to-spot", result="Completed")
    assert ready_pods(cluster, "worker") == {"spot-1": 1, "spot-2": 1}
    assert evicted_apps(record) == {"worker"}


def test_databases_and_jobs(cluster, operator, record):
    objects = [
        *(node("old", taints=[taint("retiring")]), node("new"), bound_volume("data", "a")),
        workload("web", ["old"] * 2),
        workload("wiki", ["old"]),
        workload("db", ["old"] * 2, kind="StatefulSet", volumes=[claim("data")]),
        workload("training", ["old"] * 2, kind="Job"),
    ]
    cluster.load(flatten(objects))
    operator()
    apply_recipe(cluster, "databases-and-jobs.md")
    run_with(cluster, "stateless-only", result="Completed")
    assert evicted_apps(record) == {"web"}
    wait_for(lambda: ready_pods(cluster, "web") == {"new": 2})
