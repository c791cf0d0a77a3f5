"""Directing as users meet it, through the operator and the command line, whatever befalls them."""

import asyncio
import json
import queue
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from descheduler.execution.methods.direct_parameter import LIFETIME
from descheduler.sandbox import objects
from descheduler.sandbox.kubelets import is_ready
from descheduler.sandbox.objects import node, workload
from tests.e2e.harness import ACCOUNT, DESCHEDULER, NAMESPACE, wait_for
from tests.e2e.link import Link
from tests.e2e.operating import QUICK_LEASE, edit, run_with
from tests.e2e.pod_webhook import pod_webhook
from tests.e2e.rights import PARAMETER, allow, awaited, gated, helm
from tests.e2e.running import hosts

PACKING = {"HighNodeUtilization": {"thresholds": {"cpu": 20}}}
USER = f"system:serviceaccount:{NAMESPACE}:{ACCOUNT}"
STEPS = {"eviction": "eviction", "nomination": "status", "lift": ""}  # by the pod's subresource


def quiet_beside_busy(cluster, name="web", **options):
    """Left to itself, the scheduler would put the replacement back on `quiet`."""
    if not cluster.items("Node"):
        cluster.load([node("quiet"), node("busy"), objects.pod("ballast", "busy", "4", "16Gi")])
    cluster.load(workload(name, ["quiet"], "100m", **options))


def single_run(cluster, kubeconfig, name="run", plugins=PACKING):
    file = cluster.directory / f"{name}.json"
    file.write_text(json.dumps(objects.policy(plugins, name)))
    flags = f"--policy-config-file={file}", f"--kubeconfig={kubeconfig}", "--allow-directing"
    return cluster.spawn(name, *DESCHEDULER, *flags)


def all_ready(cluster, app, count=1):
    pods = cluster.items("Pod", selector=f"app={app}")
    return len(pods) == count and all(map(is_ready, pods))


class Trap:
    """Strikes as the operator's write of one step arrives, and refuses that write."""

    def __init__(self):
        self._set, self._sprung = queue.SimpleQueue(), queue.SimpleQueue()
        self._step = None

    def set(self, step, strike):
        self._set.put(strike)
        self._step = STEPS[step]

    def wait(self):
        self._sprung.get(timeout=90)

    def __call__(self, request):
        if (request["userInfo"]["username"], request.get("subResource", "")) != (USER, self._step):
            return None
        self._step = None
        self._set.get()()
        self._sprung.put(True)
        return False


def test_five_equally_quiet_nodes_are_packed_with_no_taint(cluster, record):
    names = [f"node-{number}" for number in range(5)]
    cluster.load([*map(node, names), *workload("web", names, "1")])
    allow(cluster, "directing")
    run = single_run(cluster, cluster.kubeconfig)

    assert run.process.wait(120) == 0, run.log()
    assert len(hosts(cluster)) < 3, run.log()
    assert (all_ready(cluster, "web", 5), record.outages, awaited(cluster)) == (True, [], [])
    assert not any(each["spec"].get("taints") for each in cluster.items("Node"))


def test_it_works_together_with_replace_first(cluster, record, operator):
    quiet_beside_busy(cluster)
    operator(values={"allow": {"directing": True, "replaceFirst": True}})
    cluster.apply(objects.policy(PACKING, interval="1h", disruption={"replaceFirst": True}))

    (eviction,) = run_with(cluster, result="Completed")["evictions"]
    assert (eviction["actualNode"], eviction["outcome"], record.outages) == ("busy", "Improved", [])


def test_another_node_is_chosen_if_the_target_fills_up_meanwhile(cluster):
    quiet_beside_busy(cluster)
    cluster.load([node("spare", cordoned=True), objects.pod("more", "spare", "4", "16Gi")])

    def change_the_cluster(request):
        if request.get("subResource") == "eviction":
            cluster.load([objects.pod("filler", "busy", "4")])
            cluster.patch("Node", "spare", {"spec": {"unschedulable": False}})
            time.sleep(1)  # for both changes to reach the run's cache

    kubeconfig = allow(cluster, "directing")
    with pod_webhook(cluster, change_the_cluster):
        run = single_run(cluster, kubeconfig)
        assert run.process.wait(120) == 0, run.log()
    assert hosts(cluster, "app=web") == {"spare": 1}, run.log()


def test_suspending_the_policy_closes_the_gate(cluster, record, operator):
    quiet_beside_busy(cluster, kind="StatefulSet")
    cluster.kubelets.stop_delay = 600
    operator(values={"allow": {"directing": True}})
    cluster.apply(objects.policy(PACKING, interval="1h"))
    wait_for(lambda: record.deleted)
    assert awaited(cluster)

    edit(cluster, suspend=True)

    wait_for(lambda: not awaited(cluster))


@pytest.mark.parametrize("fault", ["kill", "freeze", "cut"])
async def test_the_next_run_lifts_what_a_fault_at_any_step_leaves(cluster, fault):
    link = Link(cluster.port)
    async with link.serving() as url:
        await asyncio.to_thread(strike_at_every_step, cluster, link, url, fault)


def strike_at_every_step(cluster, link, url, fault):
    direct, trap = allow(cluster, "directing"), Trap()
    user = {"token": cluster.token(ACCOUNT, NAMESPACE)}
    relayed = cluster.write_kubeconfig(cluster.directory / "relayed", user, url)
    with pod_webhook(cluster, trap):
        for step in STEPS:
            quiet_beside_busy(cluster, step)
            link.open = True
            run = single_run(cluster, relayed, step)
            trap.set(step, {"kill": run.kill, "freeze": run.freeze, "cut": link.cut}[fault])
            trap.wait()
            if step == "eviction":  # as if it had gone through
                cluster.delete("Pod", f"{step}-0")
            else:
                assert gated(cluster)

            successor = single_run(cluster, direct, "successor", {"RemoveFailedPods": {}})

            assert successor.process.wait(120) == 0, successor.log()
            assert (gated(cluster), awaited(cluster)) == ([], []), step
            wait_for(lambda step=step: all_ready(cluster, step))
            run.kill()
            cluster.kubectl(
                "delete", "deployments,replicasets,pods", f"-lapp={step}", "--wait=false"
            )


def test_a_standby_lifts_the_gate_of_a_frozen_leader(cluster, operator):
    quiet_beside_busy(cluster)
    trap, leader = Trap(), operator(*QUICK_LEASE, values={"allow": {"directing": True}})
    operator(*QUICK_LEASE)
    with pod_webhook(cluster, trap):
        trap.set("nomination", leader.freeze)
        cluster.apply(objects.policy(PACKING, interval="1h"))
        trap.wait()
        wait_for(lambda: all_ready(cluster, "web"))
    leader.thaw()
    wait_for(lambda: not awaited(cluster))
    assert gated(cluster) == []


def test_with_no_operator_later_pods_run_and_an_uninstall_frees_the_rest(cluster):
    quiet_beside_busy(cluster)
    kubeconfig, trap = allow(cluster, "directing", replicas=1), Trap()
    with pod_webhook(cluster, trap):
        run = single_run(cluster, kubeconfig)
        trap.set("nomination", run.kill)
        trap.wait()
    (held,) = gated(cluster)

    time.sleep(LIFETIME)
    cluster.patch("Deployment", "web", {"spec": {"replicas": 3}})
    wait_for(lambda: sum(hosts(cluster, "app=web").values()) == 2)
    assert gated(cluster) == [held]

    with ThreadPoolExecutor() as threads:
        uninstall = threads.submit(helm, cluster, "uninstall")
        output = run_job(cluster, kubeconfig)
        uninstall.result()
    assert output == f"Released default/{held}.\n"
    wait_for(lambda: all_ready(cluster, "web", 3))


def run_job(cluster, kubeconfig):
    """No container runs here, so the command of the hook's pod is run as a process."""
    (pod,) = wait_for(lambda: cluster.items("Pod", NAMESPACE, "job-name"))
    assert pod["spec"]["serviceAccountName"] == ACCOUNT
    args = pod["spec"]["containers"][0]["args"]
    done = cluster.run(*DESCHEDULER, *args, f"--kubeconfig={kubeconfig}")
    assert cluster.kubectl("get", "--raw", PARAMETER, check=False).returncode, done.stderr
    phase = {"status": {"phase": "Succeeded"}}
    cluster.patch("Pod", f"{pod['metadata']['name']}/status", phase, NAMESPACE)
    return done.stdout
