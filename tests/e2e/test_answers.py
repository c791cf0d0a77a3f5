"""What a run does with each answer of the Eviction API."""

import asyncio
import time

import pytest

from descheduler.cluster.pods import EVICTION_IN_PROGRESS, REQUEST_EVICT_ONLY
from descheduler.execution import outcomes
from descheduler.execution.events import Outcome
from descheduler.kube import eviction
from descheduler.kube.eviction import Answer, Reply
from descheduler.plugins.reasons import Reason
from descheduler.sandbox import objects
from descheduler.sandbox.objects import budget, node, workload
from tests.e2e.harness import wait_for
from tests.e2e.running import execute, executing, hosts
from tests.e2e.stand_ins import eviction_webhook
from tests.execution.runs import eventually, retired, run_of, singles, start


@pytest.fixture
def requests(monkeypatch):
    """Lists the answers. `before[name]` is called once, after the last check and before that pod's
    request, and may answer in the API server's place."""

    class Requests(list):
        before = {}  # noqa: RUF012

    seen, real = Requests(), eviction.evict

    async def evict(api, pod, *args):
        answer = seen.before.pop(pod.name, lambda: None)()
        answer = answer if isinstance(answer, Answer) else await real(api, pod, *args)
        seen.append((pod.name, answer.result))
        return answer

    monkeypatch.setattr(eviction, "evict", evict)
    return seen


async def test_a_namesake_made_between_the_check_and_the_request_is_spared(cluster, requests):
    cluster.load([retired(), node("new"), *singles("db", kind="StatefulSet")])
    namesake = {}

    def recreate():
        cluster.delete("Pod", "db-0")
        wait_for(lambda: hosts(cluster) == {"new": 1})
        namesake.update(cluster.get("Pod", "db-0")["metadata"])

    requests.before["db-0"] = recreate
    report = await execute(cluster, run_of())

    assert (requests, report.evicted) == ([("db-0", Reply.CHANGED)], 0)
    assert cluster.get("Pod", "db-0")["metadata"] == namesake


async def test_a_refusal_costs_no_limit_and_the_next_pod_goes(cluster, requests):
    cluster.load([retired(), node("new"), *singles("budget", "gone", "hook", "slow", "twice")])

    def gone():
        cluster.delete("Pod", "gone-0")
        wait_for(lambda: "gone-0" not in (p["metadata"]["name"] for p in cluster.items("Pod")))

    requests.before |= {
        "budget-0": lambda: cluster.load([budget("budget", 1, min_available=1)]),
        "twice-0": lambda: cluster.load([budget("twice", 1, name=name) for name in "xy"]),
        "gone-0": gone,
        "slow-0": lambda: Answer(Reply.THROTTLED, "Too many requests", 429, 0.1),
    }
    run = run_of(maxNoOfPodsToEvictTotal=2, evictionFailureEventNotification=True)
    with eviction_webhook(cluster, lambda name: name == "hook-0" and (429, "not today")):
        report = await execute(cluster, run)

    assert sorted(requests, key=lambda request: request[0]) == [
        ("budget-0", Reply.BUDGET),
        ("gone-0", Reply.GONE),
        ("hook-0", Reply.REFUSED),
        ("slow-0", Reply.THROTTLED),
        ("slow-0", Reply.ACCEPTED),
        ("twice-0", Reply.SEVERAL_BUDGETS),
    ]
    stayed = report.refusals
    assert (report.evicted, report.finished.error, report.brake.backoffs) == (1, "", {})
    assert stayed["budget-0"].reason == stayed["twice-0"].reason == Reason.BUDGET
    assert "not today" in stayed["hook-0"].detail
    warned = [
        e["involvedObject"] for e in cluster.items("Event") if e["reason"] == "EvictionFailed"
    ]
    assert {o["name"] for o in warned if o["kind"] == "Pod"} == {"budget-0", "hook-0", "twice-0"}


async def test_a_budget_whose_status_lags_is_asked_again(cluster, requests, monkeypatch):
    monkeypatch.setattr("descheduler.execution.retries.LONGEST_WAIT", 1)
    cluster.load([retired(), node("new"), *singles("web"), budget("web", 1)])
    controllers = cluster.children["kube-controller-manager"]

    def edit_unseen():
        controllers.freeze()
        cluster.patch("PodDisruptionBudget", "web", {"spec": {"maxUnavailable": 2}})

    requests.before["web-0"] = edit_unseen
    task = asyncio.create_task(execute(cluster, run_of()))
    await eventually(lambda: requests)
    controllers.thaw()

    assert (await task).outcomes == {Outcome.IMPROVED: 1}
    assert requests == [("web-0", Reply.BUDGET), ("web-0", Reply.ACCEPTED)]


async def test_a_request_with_no_answer_is_spent(cluster, record, monkeypatch):
    monkeypatch.setattr(eviction, "TIMEOUT", 0.5)
    monkeypatch.setattr(outcomes, "TO_TAKE_EFFECT", 1)
    cluster.load([retired(), node("new"), *workload("web", ["old"] * 2)])

    with eviction_webhook(cluster, lambda _: time.sleep(2) or (403, "too late")) as asked:
        report = await execute(cluster, run_of(maxNoOfPodsToEvictTotal=1))

    assert (report.outcomes, report.evicted, record.deleted) == ({Outcome.KEPT: 1}, 0, [])
    assert len(asked) <= 1
    assert [o.reason for o in report.refusals.values()] == [Reason.TOTAL_LIMIT]


async def test_a_missing_permission_ends_the_run_and_is_named(cluster, requests):
    rule = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["list", "watch"]}
    rbac = {"apiVersion": "rbac.authorization.k8s.io/v1"}
    binding = {
        "roleRef": {"kind": "ClusterRole", "name": "reader"},
        "subjects": [{"kind": "ServiceAccount", "name": "reader", "namespace": "default"}],
    }
    cluster.load(
        [
            *(retired(), node("new"), *singles("a", "b")),
            objects.manifest("ServiceAccount", "reader", "default"),
            objects.manifest("ClusterRole", "reader", **rbac, rules=[rule]),
            objects.manifest("ClusterRoleBinding", "reader", **rbac, **binding),
        ]
    )
    reader = cluster.kubeconfig_for("reader")
    can_list = "--kubeconfig", reader, "auth", "can-i", "list", "pods"
    wait_for(lambda: not cluster.kubectl(*can_list, check=False).returncode)

    report = await execute(cluster, run_of(), kubeconfig=reader)

    assert report.finished.error.startswith("not allowed to create pods/eviction")
    assert len(requests) == 1


async def test_a_vm_that_migrates_counts_against_limits_until_it_has_moved(cluster):
    def launcher(name, vm, on):
        pod = objects.pod(name, on, annotations={REQUEST_EVICT_ONLY: ""})
        owner = objects.manifest("VirtualMachineInstance", vm, apiVersion="kubevirt.io/v1")
        pod["metadata"]["ownerReferences"] = [objects.reference(owner)]
        return pod

    cluster.load([retired(), node("new"), launcher("a", "a", "old"), launcher("b", "b", "old")])
    run, answer = run_of(maxNoOfPodsToEvictPerNode=1), (429, "Eviction triggered evacuation of VMI")
    with eviction_webhook(cluster, lambda _: answer) as asked:
        async with executing(cluster) as executor:
            report, task = start(executor, run)
            (name,) = await eventually(lambda: report.evictions and asked)
            cluster.patch("Pod", name, {"metadata": {"annotations": {EVICTION_IN_PROGRESS: ""}}})

            elsewhere = await execute(
                cluster, run_of(maxNoOfPodsToEvictPerNode=1, gracePeriodSeconds=30)
            )
            assert [o.reason for o in elsewhere.refusals.values()] == [Reason.NODE_LIMIT]

            cluster.request(
                "POST", "/api/v1/namespaces/default/pods", launcher("next", name, "new")
            )
            cluster.patch("Pod", f"{name}/status", {"status": {"phase": "Succeeded"}})
            (moved,) = (await task).evictions

    assert (asked, moved.outcome, moved.landed) == ([name], Outcome.IMPROVED, "new")
