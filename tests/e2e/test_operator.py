"""The operator as its users meet it: through kubectl, with the chart's own rights."""

import time
from datetime import UTC, datetime, timedelta

from descheduler.sandbox import objects
from tests.e2e.harness import ROOT, wait_for
from tests.e2e.operating import (
    KIND,
    condition,
    edit,
    events,
    last_run,
    left_on_old,
    metric,
    request_run,
    run_with,
    seconds,
    status,
    tainted,
    taints_policy,
)


def test_from_kubectl_apply_to_status(cluster, record, operator):
    pods = [m for n in range(6) for m in objects.workload(f"app{n}", ["n0", "n1"], "1")]
    cluster.load([*(objects.node(f"n{n}") for n in range(4)), *pods])
    replica = operator()
    cluster.kubectl("apply", "-f", ROOT / "examples/rebalance.yaml")
    applied = cluster.get(KIND, "rebalance")
    cluster.kubectl("wait", "--for=condition=Ready", "dsp/rebalance", "--timeout=60s")
    run = run_with(cluster, "rebalance", result="Completed")

    assert (run["evicted"], len(record.deleted), record.outages) == (4, 4, [])
    assert run["outcomes"] == {"Improved": 4}
    assert sorted(e["pod"] for e in run["evictions"]) == sorted(record.names)
    assert {e["actualNode"] for e in run["evictions"]} <= {"n2", "n3"}
    assert all(e["why"] and e["predictedNode"] for e in run["evictions"])
    assert sum(strategy["evicted"] for strategy in run["strategies"]) == 4
    policy = cluster.get(KIND, "rebalance")
    assert (policy["status"]["totalEvicted"], policy["status"]["observedGeneration"]) == (4, 1)
    assert seconds(policy["status"]["nextRunTime"]) - seconds(run["startTime"]) == 300
    row = cluster.kubectl("get", "deschedulerpolicies").stdout.splitlines()[1].split()
    assert row[:3] == ["rebalance", "True", "5m"]
    assert row.count("4") == 2

    for each in (applied, policy):
        for key in ("resourceVersion", "managedFields"):
            del each["metadata"][key]
    assert (policy["metadata"], policy["spec"]) == (applied["metadata"], applied["spec"])
    for kind in ("Pod", "Deployment", KIND):
        wait_for(lambda kind=kind: events(cluster, kind))

    assert sum(metric(replica, "pods_evicted_total", result="success", profile="balance")) == 4
    assert metric(replica, "outcomes_total", policy="rebalance", outcome="Improved") == [4]
    assert metric(replica, "leader") == metric(replica, "loop_duration_seconds_count") == [1]
    assert metric(replica, "strategy_duration_seconds_count", strategy="LowNodeUtilization") == [1]
    assert replica.get("/healthz") == (200, "ok")
    cluster.delete("Node", "n0")
    wait_for(lambda: not metric(replica, "pods_evicted_total", node="n0"))
    assert metric(replica, "pods_evicted_total", node="n1")
    cluster.kubectl("delete", "dsp", "rebalance", "--timeout=10s")
    wait_for(lambda: '="rebalance"' not in replica.get("/metrics")[1])
    assert not metric(replica, "pods_evicted_total")
    assert replica.terminate() == 0
    assert "Traceback" not in replica.log()


def test_suspend_edit_and_delete_each_stop_a_run_in_mid_course(cluster, record, operator):
    tainted(cluster, 8)
    replica = operator()

    def interrupt(start, change, noticed):
        """Holds a run after its next eviction, changes the policy, and lets the pod recover."""
        cluster.kubelets.paused, before = True, len(record.deleted)
        start()
        wait_for(lambda: len(record.deleted) > before)
        change()
        noticed()
        cluster.kubelets.paused = False
        wait_for(lambda: cluster.get("Deployment", "web")["status"].get("readyReplicas") == 8)
        time.sleep(1)  # long enough for a run that was not stopped to go on
        assert len(record.deleted) == before + 1

    interrupt(
        lambda: cluster.apply(taints_policy()),
        lambda: edit(cluster, suspend=True),
        lambda: run_with(cluster, result="Stopped", message="the policy was suspended"),
    )
    assert "nextRunTime" not in status(cluster)
    interrupt(
        lambda: edit(cluster, suspend=False),
        lambda: edit(cluster, dryRun=True),
        lambda: run_with(cluster, dryRun=True, trigger="Edit", result="Completed"),
    )
    assert (status(cluster)["totalEvicted"], last_run(cluster)["evicted"]) == (2, 0)
    assert last_run(cluster)["wouldEvict"] == 6
    interrupt(
        lambda: edit(cluster, dryRun=False),
        lambda: cluster.delete(KIND, "default"),
        lambda: wait_for(lambda: "was deleted" in replica.log()),
    )


def test_run_requests_and_restarts(cluster, record, operator):
    tainted(cluster, 6)
    first = operator()
    cluster.apply(taints_policy(maxNoOfPodsToEvictTotal=1), taints_policy("often", dryRun=True))
    run = run_with(cluster, result="Completed", trigger="Schedule")
    assert {group["reason"] for group in run["refusals"]} == {"TotalLimit"}
    request_run(cluster, "one")
    run_with(cluster, result="Completed", trigger="Request")
    edit(cluster, "often", interval="3s")
    run_with(cluster, "often", generation=2, result="Completed")
    assert first.terminate() == 0
    before, missed = status(cluster), seconds(status(cluster, "often")["nextRunTime"])
    wait_for(lambda: time.time() > missed)

    operator()
    wait_for(lambda: seconds(last_run(cluster, "often")["startTime"]) >= missed + 3)
    assert status(cluster) == before
    assert before["totalEvicted"] == len(record.deleted) == 2


def test_an_invalid_policy_evicts_nothing_and_disturbs_no_other(cluster, record, operator):
    tainted(cluster, 2)
    operator()
    wrong = {"thresholds": {"cpu": 200}, "targetThresholds": {"cpu": 50}}
    plugins = {"RemovePodsViolatingNodeTaints": {}, "LowNodeUtilization": wrong}
    cluster.apply(objects.policy(plugins, "broken"), taints_policy("steers", steering=True))
    message = condition(cluster, "Stalled", "InvalidPolicy", "broken")
    assert "spec.profiles[0].pluginConfig[1].args.thresholds" in message
    assert "--allow-steering" in condition(cluster, "Stalled", "InvalidPolicy", "steers")
    assert status(cluster, "broken")["observedGeneration"] == 1
    wait_for(lambda: "InvalidPolicy" in events(cluster, KIND))
    assert not record.deleted

    cluster.apply(taints_policy())
    run_with(cluster, result="Completed", evicted=2)
    assert not last_run(cluster, "broken")
    cluster.apply(taints_policy("broken"))
    condition(cluster, "Ready", "RunCompleted", "broken")


def test_windows_schedules_and_node_changes_decide_when(cluster, record, operator):
    nodes = [objects.node("old"), objects.node("new")]
    cluster.load([*nodes, *objects.workload("web", ["old"] * 2)])
    operator()
    now = datetime.now(UTC)
    opens, closes, nightly = (now + timedelta(hours=hours) for hours in (2, 3, 12))
    window = {"start": f"{opens:%H:%M}", "end": f"{closes:%H:%M}"}
    triggers = {"nodeChange": True, "debounce": "1s"}
    cluster.apply(
        taints_policy("later", windows=[window], triggers=triggers),
        taints_policy(schedule=f"0 {nightly.hour} * * *", triggers=triggers),
    )
    assert "window" in condition(cluster, "Ready", "Scheduled", "later")
    condition(cluster, "Ready", "Scheduled")
    assert status(cluster, "later")["nextRunTime"] == f"{opens:%Y-%m-%dT%H:%M}:00Z"
    assert status(cluster)["nextRunTime"] == f"{nightly:%Y-%m-%dT%H}:00:00Z"

    cluster.kubectl("annotate", "dsp", "later", "descheduler.io/run-requested-at=now")
    cluster.kubectl("taint", "node", "old", "retired:NoSchedule")
    run_with(cluster, trigger="NodeChange", result="Completed", evicted=2)
    assert not last_run(cluster, "later")


def test_two_policies_never_double_the_disruption(cluster, record, operator):
    tainted(cluster, 5)
    cluster.apply(taints_policy("one"), taints_policy("two"))
    operator()
    for name in ("one", "two"):
        run_with(cluster, name, result="Completed")
    assert (left_on_old(cluster), len(record.deleted), record.most_down["web"]) == (0, 5, 1)
    assert sum(status(cluster, name)["totalEvicted"] for name in ("one", "two")) == 5


def test_a_scheduler_that_packs_is_found_out_and_remembered(cluster, record, operator):
    packing = {"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}}
    only = {"disabled": [{"name": "*"}], "enabled": [{"name": "NodeResourcesFit"}]}
    profile = {"plugins": {"score": only}, "pluginConfig": [packing]}
    cluster.start_scheduler({"profiles": [{"schedulerName": "default-scheduler", **profile}]})
    pods = [m for n in range(12) for m in objects.workload(f"app{n}", ["full"], "400m")]
    cluster.load([objects.node("full"), objects.node("empty"), *pods])
    first = operator()
    balance = {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 50}}
    cluster.apply(objects.policy({"LowNodeUtilization": balance}, maxNoOfPodsToEvictTotal=1))

    run = run_with(cluster, outcomes={"Bounced": 1}, result="Completed")
    (bounce,) = run["evictions"]
    assert (bounce["predictedNode"], bounce["actualNode"]) == ("empty", "full")
    assert "spec.scheduler" in condition(cluster, "Ready", "RunCompleted")
    (backoff,) = status(cluster)["backoffs"]
    assert first.terminate() == 0

    second = operator()
    for bounces in (2, 3):
        request_run(cluster, str(bounces))
        wait_for(lambda bounces=bounces: len(status(cluster)["backoffs"]) == bounces)
        wait_for(lambda: last_run(cluster)["result"] != "Running")
    assert backoff in status(cluster)["backoffs"]
    assert len({pod["metadata"]["labels"]["app"] for pod in record.deleted}) == 3
    message = condition(cluster, "Stalled", "Paused")
    assert "spec.scheduler" in message
    assert "run-requested-at" in message
    assert metric(second, "policy_ready") == [0]

    edit(cluster, scheduler={"scoring": "MostAllocated"})
    run_with(cluster, generation=2, result="Completed", evicted=0)
    assert "pause" not in status(cluster)
    assert status(cluster)["totalEvicted"] == len(record.deleted) == 3
