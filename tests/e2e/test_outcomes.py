"""Replacements that do not turn out as predicted."""

import pytest

from descheduler.execution import outcomes
from descheduler.execution.events import Outcome
from descheduler.plugins.reasons import Reason
from descheduler.sandbox import objects
from descheduler.sandbox.objects import node, workload
from tests.e2e import rights
from tests.e2e.harness import NAMESPACE
from tests.e2e.running import execute
from tests.execution.runs import retired, run_of, singles


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(outcomes, "TO_BE_PLACED", 2)
    monkeypatch.setattr(outcomes, "TO_BE_CREATED", 3)
    monkeypatch.setattr(outcomes, "TO_BE_RETRIED", 1)


async def test_a_presumption_is_tried_on_one_pod_and_dropped_when_it_bounces(cluster, record):
    # Were they equally quiet, the first pod could land on the other by a tie, and not bounce.
    quiet = [*workload("a", ["a"], "200m", "800Mi"), *workload("b", ["b"], "1", "4Gi")]
    cluster.load([*map(node, "abc"), *quiet, *workload("big", ["c"], "4", "16Gi")])
    run = run_of({"HighNodeUtilization": {"thresholds": {"cpu": 20}}})

    report = await execute(cluster, run)

    assert (report.outcomes, len(record.deleted)) == ({Outcome.BOUNCED: 1}, 1)
    assert (
        "presumed that default-scheduler scores with MostAllocated"
        in report.plans[-1].steps[0].idle
    )
    assert list(report.brake.backoffs) == [report.evictions[0].workload]


async def test_a_hidden_filter_strands_one_pod_and_the_next_process_holds_too(cluster, record):
    hidden = objects.node_affinity("pool", "none")["nodeAffinity"]
    config = [{"name": "NodeAffinity", "args": {"addedAffinity": hidden}}]
    cluster.start_scheduler({"profiles": [{"pluginConfig": config}]})
    cluster.load([retired(), node("new"), *singles(*"abcde")])

    report = await execute(cluster, run_of(uid="0"))
    again = await execute(cluster, run_of(uid="0"))

    assert (report.outcomes, len(record.deleted)) == ({Outcome.STRANDED: 1}, 1)
    assert "a filter or an extender that is not modelled" in report.finished.stopped
    assert again.finished.stopped == report.finished.stopped
    about = [
        e for e in cluster.items("Event") if e["involvedObject"]["kind"] == "DeschedulerPolicy"
    ]
    reasons = {"RemovePodsViolatingNodeTaints", "Stranded", "ReplacementMissing"}
    assert {e["reason"] for e in about} == reasons


async def test_the_charts_rights_remember_a_refused_replacement(cluster, record):
    kubeconfig = rights.allow(cluster)
    cluster.load([retired(), node("new"), *singles(*"abc", namespace="guarded")])
    refuse_new_pods(cluster)

    for _ in range(2):
        report = await execute(cluster, run_of(), kubeconfig=kubeconfig, namespace=NAMESPACE)
        assert "a quota or an admission rule" in report.finished.stopped
    assert len(record.deleted) == 1


async def test_a_dry_run_creation_sees_the_refusal_beforehand(cluster, record):
    cluster.load([retired(), node("new"), *singles(*"ab", namespace="guarded")])
    refuse_new_pods(cluster)

    report = await execute(cluster, run_of(), allow_dry_run_creation=True)

    assert (record.deleted, report.reasons) == ([], {Reason.NOT_REPLACEABLE: 2})
    assert "violates PodSecurity" in report.refusals["a-0"].detail


def refuse_new_pods(cluster):
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    cluster.patch("Namespace", "guarded", {"metadata": {"labels": labels}})
