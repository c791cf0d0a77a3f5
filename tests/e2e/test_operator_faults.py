"""Under each fault no budget is broken, no two replicas evict, and the operator recovers alone."""

import asyncio
import json
import threading
import time

import pytest

from descheduler.policy.compile import MAX_SPEC_BYTES
from descheduler.sandbox import objects
from descheduler.sandbox.admin import Refused
from descheduler.sandbox.control_plane import API_SERVER, CONTROLLERS
from tests.e2e.harness import ACCOUNT, NAMESPACE, wait_for
from tests.e2e.link import Link
from tests.e2e.operating import (
    KIND,
    QUICK_LEASE,
    TAINTS,
    condition,
    edit,
    events,
    evicted_by,
    leader,
    left_on_old,
    metric,
    request_run,
    run_with,
    status,
    tainted,
    taints_policy,
)

REPLICAS = 4


def hold_after_first_eviction(cluster, record, **fields):
    """The run cannot go on until `cluster.kubelets.paused` is cleared."""
    tainted(cluster, REPLICAS)
    cluster.kubelets.paused = True
    time.sleep(1)  # A resumed run takes pods from the second in which it began for its own.
    cluster.apply(taints_policy(**fields))
    wait_for(lambda: record.deleted)
    return run_with(cluster, result="Running", evicted=1)


def assert_finished_within_budget(cluster, record):
    run = run_with(cluster, result="Completed", evicted=REPLICAS)
    assert (left_on_old(cluster), len(record.deleted), record.most_down["web"]) == (0, REPLICAS, 1)
    assert status(cluster)["totalEvicted"] == REPLICAS
    return run


def restart_api_server(cluster):
    cluster.kill(API_SERVER)
    cluster.start_api_server()
    # These two would take up to half a minute to reconnect.
    cluster.kill(CONTROLLERS)
    cluster.start_controllers()
    cluster.start_scheduler()


@pytest.fixture
def pair(cluster, operator):
    """The leader and the standby."""
    replicas = [operator(*QUICK_LEASE, wait=False) for _ in range(2)]
    for replica in replicas:
        replica.wait_ready()
    name = wait_for(lambda: leader(cluster), ignoring=Refused)
    return sorted(replicas, key=lambda replica: replica.name != name)


def test_a_standby_finishes_the_run_of_a_leader_that_was_killed(cluster, record, pair):
    first, second = pair
    began = hold_after_first_eviction(cluster, record)
    assert (metric(first, "leader"), metric(second, "leader")) == ([1], [0])
    first.kill()
    wait_for(lambda: "is in force" in second.log())
    time.sleep(1)  # The first replacement is still not Ready.
    assert evicted_by(second) == 0
    cluster.kubelets.paused = False
    run = assert_finished_within_budget(cluster, record)
    assert (run["startTime"], run["outcomes"]) == (began["startTime"], {"Improved": REPLICAS})
    assert (evicted_by(first), evicted_by(second)) == (1, REPLICAS - 1)


def test_a_failover_does_not_hand_out_a_runs_limit_again(cluster, record, pair):
    first, second = pair
    hold_after_first_eviction(cluster, record, maxNoOfPodsToEvictTotal=2)
    assert first.terminate() == 0
    lease = cluster.get("Lease", ACCOUNT, NAMESPACE)["spec"]
    assert not lease["holderIdentity"].startswith(first.name)
    cluster.kubelets.paused = False
    run_with(cluster, result="Completed", evicted=2, outcomes={"Improved": 2})
    assert (status(cluster)["totalEvicted"], len(record.deleted), evicted_by(second)) == (2, 2, 1)


def test_a_leader_frozen_past_its_lease_wakes_up_harmless(cluster, record, pair):
    first, second = pair
    hold_after_first_eviction(cluster, record)
    first.freeze()
    cluster.kubelets.paused = False  # on waking it finds that its next eviction is due
    wait_for(lambda: evicted_by(second))
    first.thaw()
    assert_finished_within_budget(cluster, record)
    wait_for(lambda: "Another replica has taken the Lease" in first.log())
    assert (evicted_by(first), evicted_by(second)) == (1, REPLICAS - 1)

    assert second.terminate() == 0
    request_run(cluster, "who is there")
    assert (leader(cluster), status(cluster)["totalEvicted"]) == (first.name, REPLICAS)


def test_the_api_server_restarts_in_mid_run(cluster, record, operator):
    replica = operator(*QUICK_LEASE)
    hold_after_first_eviction(cluster, record)
    cluster.kill(API_SERVER)
    wait_for(lambda: metric(replica, "leader") == [0])
    assert (replica.get("/readyz")[0], replica.get("/healthz")[0]) == (503, 200)
    restart_api_server(cluster)
    cluster.kubelets.paused = False
    assert_finished_within_budget(cluster, record)
    assert "Traceback" not in replica.log()


@pytest.fixture
def link(cluster):
    """A relay to the API server on a thread of its own, with its address as `url`."""
    link, loop = Link(cluster.port), asyncio.new_event_loop()
    serving, ended = link.serving(), threading.Event()
    link.url = loop.run_until_complete(serving.__aenter__())

    async def serve():
        await asyncio.to_thread(ended.wait)
        await serving.__aexit__(None, None, None)
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})

    thread = threading.Thread(target=loop.run_until_complete, args=[serve()])
    thread.start()
    yield link
    ended.set()
    thread.join()
    loop.close()


def test_policies_come_and_go_while_watches_are_silent_and_then_expired(
    cluster, record, operator, link
):
    user = {"token": cluster.token(ACCOUNT, NAMESPACE)}
    relayed = cluster.write_kubeconfig(cluster.directory / "relayed", user, link.url)
    replica = operator(*QUICK_LEASE, kubeconfig=relayed)
    cluster.apply(taints_policy("asleep", suspend=True))
    condition(cluster, "Ready", "Suspended", "asleep")
    hold_after_first_eviction(cluster, record)

    link.cut()
    cluster.kubectl("delete", "dsp", "--all")
    cluster.apply(taints_policy("newcomer", dryRun=True))
    restart_api_server(cluster)  # which forgets the history that the watches would resume from
    cluster.kubelets.paused = False
    link.open = True

    run_with(cluster, "newcomer", result="Completed", wouldEvict=REPLICAS - 1)
    wait_for(lambda: len(metric(replica, "policy_ready")) == 1)
    assert len(record.deleted) == 1
    assert replica.get("/healthz")[0] == 200


def test_nothing_is_evicted_while_the_status_is_rejected(cluster, record, operator):
    tainted(cluster, REPLICAS)
    cluster.apply(taints_policy())
    rule = {"apiGroups": ["descheduler.io"], "apiVersions": ["*"], "operations": ["UPDATE"]}
    rules = {"resourceRules": [rule | {"resources": ["deschedulerpolicies/status"]}]}
    admission = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": "no"}}
    deny = {"matchConstraints": rules, "validations": [{"expression": "false"}]}
    bind = {"policyName": "no", "validationActions": ["Deny"]}
    cluster.apply(
        admission | {"kind": "ValidatingAdmissionPolicy", "spec": deny},
        admission | {"kind": "ValidatingAdmissionPolicyBinding", "spec": bind},
    )
    probe = ["patch", "dsp", "default", "--subresource=status", "--type=merge", "--dry-run=server"]
    wait_for(
        lambda: cluster.kubectl(*probe, '-p{"status":{"cadence":"x"}}', check=False).returncode
    )

    replica = operator()
    wait_for(lambda: "StatusRejected" in events(cluster, KIND))
    assert (record.deleted, replica.get("/healthz")[0]) == ([], 200)
    cluster.delete("ValidatingAdmissionPolicyBinding", "no")
    assert_finished_within_budget(cluster, record)


def test_a_rotated_token_is_picked_up(cluster, record, operator):
    file = cluster.directory / "token"
    file.write_text(cluster.token(ACCOUNT, NAMESPACE))
    rotating = cluster.write_kubeconfig(cluster.directory / "rotating", {"tokenFile": str(file)})
    replica = operator(*QUICK_LEASE, kubeconfig=rotating)
    hold_after_first_eviction(cluster, record)

    cluster.delete("ServiceAccount", ACCOUNT, NAMESPACE)  # which voids its tokens
    operator.install()
    restart_api_server(cluster)  # so that no open watch or cached verdict hides it
    wait_for(lambda: "rejected the credentials" in replica.log())
    file.write_text(cluster.token(ACCOUNT, NAMESPACE))
    cluster.kubelets.paused = False
    assert_finished_within_budget(cluster, record)
    cluster.apply(taints_policy("newcomer"))
    condition(cluster, "Ready", "RunCompleted", "newcomer")


def test_the_status_names_a_permission_that_was_taken_away(cluster, record, operator):
    def revoke(resource):
        rules = cluster.get("ClusterRole", ACCOUNT)["rules"]
        kept = [rule for rule in rules if resource not in rule["resources"]]
        cluster.patch("ClusterRole", ACCOUNT, {"rules": kept})

    def grant():
        cluster.delete("ClusterRole", ACCOUNT)
        operator.install()

    tainted(cluster, REPLICAS)
    operator()
    revoke("pods/eviction")
    cluster.apply(taints_policy())
    assert "create pods/eviction" in condition(cluster, "Reconciling", "RunFailed")
    revoke("poddisruptionbudgets")
    message = condition(cluster, "Reconciling", "ClusterUnreadable")
    assert " poddisruptionbudgets.policy" in message
    assert not record.deleted
    grant()
    assert_finished_within_budget(cluster, record)


def test_odd_but_legal_objects_and_a_policy_at_the_size_limit(cluster, record, operator):
    tainted(cluster, REPLICAS)
    long, stranger = "n" * 253, {"apiVersion": "a.b/v1", "kind": "語", "name": "<x>\n", "uid": "1"}
    odd = objects.pod(long, "old", "1e-3", "1.5Gi", annotations={"a": "語\x1b" * 999})
    odd["metadata"]["ownerReferences"] = [stranger | {"controller": True}]
    odd["spec"]["schedulerName"] = "nobody"
    nodes = [
        objects.node(long, "0", "0", labels={"kubernetes.io/hostname": ""}),
        objects.node("vast", "9e15", "7Ei", cordoned=True),
        objects.manifest("Node", "blank"),
    ]
    pods = [objects.pod("lost", "nowhere", None, None), objects.pod("greedy", None, "9e15", "7Ei")]
    cluster.load([*nodes, odd, *pods])

    policy = taints_policy()
    (profile,) = policy["spec"]["profiles"]
    names = (f"{n}{'語' * 60}" for n in range(100))
    policy["spec"]["profiles"] = [json.loads(json.dumps(profile)) | {"name": n} for n in names]
    room = MAX_SPEC_BYTES - len(json.dumps(policy["spec"], separators=(",", ":"))) - 100
    padding = {"excludedTaints": [f"{n:060}" for n in range(room // 63)]}
    policy["spec"]["profiles"][-1]["pluginConfig"] = [{"name": n, "args": padding} for n in TAINTS]
    replica = operator()
    cluster.apply(policy)
    run = assert_finished_within_budget(cluster, record)
    assert "CannotJudge" in {group["reason"] for group in run["refusals"]}
    assert len(json.dumps(status(cluster), ensure_ascii=False).encode()) < 64 * 1024

    edit(cluster, nodeSelector="a" * 300)
    assert "larger than 256 KiB" in condition(cluster, "Stalled", "InvalidPolicy")
    assert "Traceback" not in replica.log()
