"""What the status and the metrics say, and that the status stays small."""

import asyncio
import json
from dataclasses import replace

import pytest
from prometheus_client import generate_latest

from descheduler.cluster.decode import snapshot_of
from descheduler.cluster.kinds import BY_NAME
from descheduler.cluster.snapshot import Workload
from descheduler.controller import conditions, stored
from descheduler.controller.metrics import Metrics
from descheduler.controller.run_record import RunBegan, RunEnded, RunRecord
from descheduler.controller.sizes import clip
from descheduler.controller.status import PolicyState, Revision, render
from descheduler.execution import events
from descheduler.execution.events import Backoff, BrakeState, Outcome, Pause, PolicyId, RunId
from descheduler.planning.plan import Command, Intent, Plan, Refusal, Step, StepReport
from descheduler.plugins.reasons import Objection, Reason
from descheduler.policy import status
from descheduler.policy.compile import compile_policy
from descheduler.policy.status import RunResult
from descheduler.sandbox import objects
from tests.controller.memory import HOUR, POLICY, Cluster, operator, tainted
from tests.e2e.operating import samples
from tests.execution.runs import TAINTS
from tests.execution.virtual_time import EPOCH, virtual

NOW = EPOCH
RUN = RunId(PolicyId("default", "uid"), NOW)
STEP = Step(0, "main", "RemovePodsViolatingNodeTaints")
PLAIN = (StepReport(STEP),)
(POD,) = snapshot_of([objects.pod("web", "n1")], NOW).pods.values()


def revision(generation=1, **fields):
    return Revision(generation, compile_policy(objects.policy_spec(TAINTS, **fields)))


def moved(name, outcome=Outcome.IMPROVED, step=STEP, why="it is tainted", **fields):
    """The events of one eviction, from its start to its outcome."""
    workload = Workload("default", "Deployment", name)
    about = (f"uid-{name}", name, "n1", workload, step, Intent.MOVE, why, NOW)
    flying = events.Eviction(*about, predicted="n2", made=True, directed="directed" in fields)
    settled = events.Eviction(*about, predicted="n2", made=True, outcome=outcome, **fields)
    return [events.Begun(RUN, flying), events.Evicted(RUN, flying), events.Settled(RUN, settled)]


def after(*happened, steps=PLAIN, refusals=(), summary="", result=RunResult.COMPLETED):
    state = PolicyState(RUN.policy, revision())
    state.open(RunRecord(RUN, status.Run(start_time=status.moment(NOW), generation=1)))
    start = [RunBegan(RUN), events.Planned(RUN, Plan(NOW, steps=tuple(steps)))]
    end = [events.Finished(RUN, summary, refusals), RunEnded(RUN, result, "", NOW)]
    for event in (*start, *happened, *end):
        state.apply(event)
    return state


def shown(state, cache_error=""):
    health = conditions.true_condition(state, cache_error, NOW)
    return stored.encode(render(state, conditions.conditions(health, 1, (), NOW), [], NOW))


def true_condition(data):
    (condition,) = [each for each in data["conditions"] if each["status"] == "True"]
    return condition["type"], condition["reason"], condition["message"]


def test_a_run_is_counted_and_its_bad_outcomes_come_first():
    good = [event for n in range(99) for event in moved(f"web{n}", landed="n2")]
    bad = moved("db", Outcome.BOUNCED, landed="n1", detail="the scheduler packs")
    refusal = Refusal(POD, STEP, "", Objection(Reason.NO_ROOM, "0/2 nodes", "nodeFit"))
    data = shown(after(*good, *bad, refusals=[refusal] * 7))
    run = data["lastRun"]
    assert (run["evicted"], run["outcomes"]) == (100, {"Improved": 99, "Bounced": 1})
    assert run["strategies"] == [
        {"profile": "main", "strategy": STEP.strategy, "evicted": 100, "refused": 7}
    ]
    (group,) = run["refusals"]
    assert (group["reason"], group["count"], len(group["examples"])) == ("NoNodeFits", 7, 3)
    assert len(run["evictions"]) == 50
    first = run["evictions"][0]
    assert (first["pod"], first["predictedNode"], first["actualNode"]) == ("db", "n2", "n1")
    assert "the scheduler packs" in true_condition(data)[2]


def test_a_pod_that_stayed_after_all_is_in_no_count_of_evictions():
    begun, evicted, kept = moved("web", Outcome.KEPT)
    data = shown(after(begun, evicted, events.Retracted(RUN, evicted.eviction), kept))
    run = data["lastRun"]
    assert (data["totalEvicted"], run["evicted"], run["outcomes"]) == (0, 0, {"Kept": 1})
    assert run["strategies"][0]["evicted"] == 0


def test_a_missed_goal_is_said_first_and_briefly_and_has_a_metric():
    steps = [StepReport(STEP, shortfall="54 of 60 nodes are still over cpu 50%", unmet=54)]
    state = after(*moved("web"), steps=steps, summary="1 pod evicted; now " + "so on, " * 100)
    message = true_condition(shown(state))[2]
    assert message.startswith(f"{STEP.strategy} misses its goal: 54 of 60 nodes are still over")
    assert "1 pod evicted" in message
    assert len(message) <= 201
    assert shown(state)["lastRun"]["strategies"][0]["unmet"] == 54
    assert metrics_of(state)("goal_unmet", strategy=STEP.strategy) == [54]


def metrics_of(state, happened=()):
    cluster = Cluster([objects.node("n1")])
    cluster.fresh, cluster.clock.monotonic = False, lambda: 0
    metrics = Metrics(cluster, cluster.clock, lambda: True, lambda: [state])
    for event in happened:
        metrics.on_event(event, state.last)
    page = generate_latest(metrics.registry).decode()
    return lambda name, **labels: samples(page, f"descheduler_{name}", **labels)


def test_directed_moves_emptied_nodes_and_money_are_in_the_status_and_the_metrics():
    def emptied(failure=""):
        command = Command(None, (), empties="n1", hourly_saving=0.38)
        return events.CommandSettled(RUN, command, failure)

    happened = [
        *moved("hit", directed=True, landed="n2"),
        *moved("miss", Outcome.BOUNCED, directed=True, landed="n3"),
        *moved("plain", landed="n2"),
        *(emptied(), emptied(), emptied("a pod arrived")),
    ]
    state = after(*happened, summary="3 pods evicted")
    run = shown(state)["lastRun"]
    keys = ("directed", "directedLanded", "nodesEmptied", "hourlySaving")
    assert [run[key] for key in keys] == [2, 1, 2, 0.76]
    assert "2 nodes emptied, which saves 0.76 an hour" in run["summary"]
    assert {each["pod"] for each in run["evictions"] if each.get("directed")} == {"hit", "miss"}
    metric = metrics_of(state, happened)
    assert metric("directed_moves_total", result="landed") == [1]
    assert metric("directed_moves_total", result="missed") == [1]
    assert (metric("nodes_emptied_total"), metric("hourly_savings_total")) == ([2], [0.76])


@pytest.mark.parametrize("letter", ["x", "語", "🙂", "<", '"', "\x1b", "\ud800"])
def test_the_status_stays_under_64_kib_and_keeps_its_counts(letter):
    text, name = letter * 5000, "n" * 250
    steps = [Step(index, letter * 253, f"Strategy{index}") for index in range(150)]
    worst = (moved(f"{name}{n}", Outcome.BOUNCED, steps[0], text, detail=text) for n in range(60))
    state = after(
        *(event for eviction in worst for event in eviction),
        refusals=[Refusal(POD, STEP, text, Objection(each, text, text)) for each in Reason] * 100,
        steps=[StepReport(s, text, text, 1, (f"{s.index}{text}",), text) for s in steps],
        summary=text,
    )
    noisy = replace(state.revision.policy, notices=[f"{n}{text}" for n in range(100)])
    state.revision = Revision(1, noisy)
    workloads = (Workload("s" * 63, "Deployment", f"{n}{name}") for n in range(1000))
    backoffs = {w: Backoff(NOW + n, 1, Outcome.BOUNCED) for n, w in enumerate(workloads)}
    state.brake = BrakeState(backoffs, pause=Pause(NOW + HOUR, Outcome.BOUNCED, text))
    data = shown(state)
    assert len(json.dumps(data).replace("<", "\\u003c")) < 64 * 1024
    assert data["lastRun"]["evicted"] == 60
    assert [group["count"] for group in data["lastRun"]["refusals"]] == [100] * len(Reason)
    assert data["backoffs"][0]["name"].startswith("999")


def test_clipped_text_is_whole_characters_and_cannot_drive_a_terminal():
    assert clip("語" * 10, 10) == "語語..."
    assert clip("a\x1b[2J\nb") == "a\\x1b[2J\\nb"


PAUSED = BrakeState(pause=Pause(NOW + HOUR, Outcome.BOUNCED, "they came back"))


@pytest.mark.parametrize(
    ("changes", "cache_error", "expected"),
    [
        ({"last": None}, "", ("Ready", "Scheduled", "next run")),
        ({}, "", ("Ready", "RunCompleted", "all is well")),
        ({"revision": revision(2)}, "", ("Ready", "Scheduled", "next run")),
        ({"revision": revision(2, suspend=True)}, "", ("Ready", "Suspended", "suspend")),
        ({"revision": Revision(2, problem="x: y")}, "", ("Stalled", "InvalidPolicy", "x: y")),
        ({"brake": PAUSED}, "", ("Stalled", "Paused", "descheduler.io/run-requested-at")),
        ({"brake": BrakeState(missing="a/b")}, "", ("Stalled", "ReplacementMissing", "a/b")),
        ({"brake": BrakeState(incident="zone a")}, "", ("Ready", "Incident", "zone a")),
        ({}, "cannot list pods", ("Reconciling", "ClusterUnreadable", "list pods")),
        ({"last": after(result=RunResult.FAILED).last}, "", ("Reconciling", "RunFailed", "")),
        (
            {"last": after(steps=[StepReport(STEP, error="KeyError")]).last},
            "",
            ("Stalled", "PluginFailed", "KeyError"),
        ),
    ],
)
def test_exactly_one_condition_holds_and_says_why(changes, cache_error, expected):
    state = replace(after(summary="all is well"), **changes)
    kind, reason, message = true_condition(shown(state, cache_error))
    assert (kind, reason) == expected[:2]
    assert expected[2] in message


@virtual
async def test_a_kind_that_may_not_be_read_is_a_notice_with_what_is_lost():
    cluster = Cluster()
    cluster.unread = (BY_NAME["ResourceQuota"],)
    cluster.apply()
    async with operator(cluster):
        await cluster.run_with(result="Completed")
    (notice,) = cluster.status()["notices"]
    assert "may not list resourcequotas, so a pod can be evicted whose replacement" in notice


@virtual
async def test_a_run_that_evicts_and_still_misses_its_goal_says_that_first_and_once():
    cluster = Cluster([*tainted("web"), *objects.workload("huge", ["old"] * 2, "100")])
    cluster.apply()
    async with operator(cluster):
        summary = (await cluster.run_with(result="Completed", evicted=2))["summary"]
    missed = f"{STEP.strategy} misses its goal: 2 of 2 selected pods cannot go"
    assert summary.startswith(f"{missed}. 2 pods evicted; now 2 selected pods stay, such as")


@virtual
async def test_a_dry_policy_adds_to_no_count_of_evictions():
    cluster = Cluster(tainted("web"))
    cluster.apply(dryRun=True)
    async with operator(cluster) as replica:
        await cluster.run_with(result="Completed", evicted=0, wouldEvict=2)
        assert replica.metric("pods_evicted_total") == [2]
        assert replica.metric("pods_evicted_total", result="dry-run") == [2]
    assert (cluster.status()["totalEvicted"], cluster.runs()) == (0, [])


@virtual
async def test_metrics_count_results_and_forget_what_is_deleted():
    cluster = Cluster([*tainted("web"), *objects.workload("job", ["old"] * 3, namespace="jobs")])
    cluster.apply(maxNoOfPodsToEvictPerNamespace=2)
    async with operator(cluster) as replica:
        await cluster.run_with(result="Completed", evicted=4)
        labels = {"strategy": STEP.strategy, "profile": "main", "namespace": "jobs", "node": "old"}
        limit = "maximum number of evicted pods per namespace reached"
        assert replica.metric("pods_evicted_total", result="success", **labels) == [2]
        assert replica.metric("pods_evicted_total", result=limit, **labels) == [1]
        assert replica.metric("refusals", policy="default", reason="NamespaceLimit") == [1]
        assert replica.metric("outcomes_total", outcome="Improved") == [4]
        assert replica.metric("last_success_timestamp_seconds")

        for kind, name, left in (("Namespace", "jobs", [2]), ("Node", "old", [])):
            cluster.remove(cluster.get(kind, name))
            await asyncio.sleep(1)
            assert replica.metric("pods_evicted_total") == left
        cluster.remove(cluster.get(POLICY, "default"))
        await asyncio.sleep(1)
        assert '="default"' not in replica.page


@virtual
async def test_a_profiles_name_stays_text_on_the_metrics_page():
    cluster = Cluster(tainted("web"))
    (profile,) = objects.policy_spec(TAINTS)["profiles"]
    cluster.apply()
    cluster.edit(profiles=[profile | {"name": "red\x1b[31m"}])
    async with operator(cluster) as replica:
        await cluster.run_with(result="Completed", evicted=2)
        assert 'profile="red' in replica.page
        assert "\x1b" not in replica.page
