"""What the status says, that it stays small, and that it reads back."""

import json
from dataclasses import replace

import pytest

from descheduler.cluster.snapshot import Workload
from descheduler.controller import record
from descheduler.controller.state import Revision
from descheduler.controller.summary import clip, summarize
from descheduler.execution.history import Backoff, Pause
from descheduler.execution.report import Eviction, Outcome, Report
from descheduler.planning.plan import Refusal, Step, StepReport
from descheduler.plugins.reasons import Objection, Reason
from descheduler.policy.status import PolicyStatus
from tests.controller.states import HOUR, NOON, STEP, move, new_state, ran, revision


def stored(state, obstacle=""):
    return record.encode(record.render(state, obstacle, PolicyStatus(), NOON))


def after(report, **run):
    state = new_state()
    ran(state, **run)
    state.last_run = summarize(state.last_run, report)
    return state


def true_condition(status):
    (condition,) = [c for c in status["conditions"] if c["status"] == "True"]
    return condition


def test_a_run_is_counted_and_its_bad_outcomes_come_first():
    good = Eviction(move(), NOON, Outcome.IMPROVED, "n2")
    bad = Eviction(move("db"), NOON, Outcome.BOUNCED, "n1", "the scheduler packs")
    refusal = Refusal(good.move.pod, STEP, "", Objection(Reason.NO_ROOM, "0/2 nodes", "nodeFit"))
    report = Report(evictions=[good] * 99 + [bad], refusals=[refusal] * 7, steps=[StepReport(STEP)])
    status = stored(after(report))
    run = status["lastRun"]
    assert (run["evicted"], run["outcomes"]) == (100, {"Improved": 99, "Bounced": 1})
    assert run["strategies"] == [
        {"profile": "main", "strategy": STEP.strategy, "evicted": 100, "refused": 7}
    ]
    (refusals,) = run["refusals"]
    assert (refusals["reason"], refusals["count"], len(refusals["examples"])) == (
        "NoNodeFits",
        7,
        3,
    )
    assert len(run["evictions"]) == 50
    first = run["evictions"][0]
    assert (first["pod"], first["predictedNode"], first["actualNode"]) == ("db", "n2", "n1")
    assert "the scheduler packs" in true_condition(status)["message"]


def test_a_dry_run_is_not_counted_as_evicting():
    report = Report(evictions=[Eviction(move(), NOON, Outcome.PLANNED)])
    run = stored(after(report, dry_run=True))["lastRun"]
    assert (run["evicted"], run["wouldEvict"]) == (0, 1)


def test_a_run_that_goes_on_adds_to_its_counts():
    report = Report(evictions=[Eviction(move(), NOON, Outcome.IMPROVED)], steps=[StepReport(STEP)])
    run = summarize(after(report).last_run, report)
    assert (run.evicted, run.strategies[0].evicted, run.outcomes) == (2, 2, {"Improved": 2})


@pytest.mark.parametrize("letter", ["x", "é", "語", "🙂", "<", '"', "\x1b", "\ud800"])
def test_the_status_stays_under_64_kib_and_keeps_its_counts(letter):
    text, name = letter * 5000, "n" * 253
    steps = [Step(index, letter * 253, f"Strategy{index}") for index in range(150)]
    worst = move(name, name, "s" * 63, text, steps[0])
    objections = [Objection(reason, text, text) for reason in Reason]
    state = after(
        Report(
            evictions=[Eviction(worst, NOON, Outcome.BOUNCED, name, text)] * 2000,
            refusals=[Refusal(worst.pod, STEP, text, each) for each in objections] * 100,
            steps=[StepReport(step, text, (f"{step.index}{text}",), text) for step in steps],
            summary=text,
        )
    )
    noisy = replace(state.revision.policy, notices=[f"{n}{text}" for n in range(100)])
    state.revision = Revision(1, noisy)
    state.history.pause = Pause(NOON + HOUR, Outcome.BOUNCED, text)
    for n in range(1000):
        workload = Workload("s" * 63, "Deployment", f"{n}{name}")
        state.history.backoffs[workload] = Backoff(NOON + n, 1, Outcome.BOUNCED)
    status = stored(state)
    assert len(json.dumps(status).replace("<", "\\u003c")) < 64 * 1024
    assert status["lastRun"]["evicted"] == 2000
    assert [group["count"] for group in status["lastRun"]["refusals"]] == [100] * len(Reason)
    assert status["backoffs"][0]["name"].startswith("999")


def test_clipped_text_is_whole_characters_and_cannot_drive_a_terminal():
    assert clip("語" * 10, 10) == "語語..."
    assert clip("a\x1b[2J\nb") == "a\\x1b[2J\\nb"


def paused(state):
    state.history.pause = Pause(NOON + HOUR, Outcome.BOUNCED, "they came back")


def plugin_raised(state):
    ran(state)
    state.last_run = summarize(state.last_run, Report(steps=[StepReport(STEP, error="KeyError")]))


@pytest.mark.parametrize(
    ("change", "obstacle", "expected"),
    [
        (lambda s: None, "", ("Ready", "Scheduled", "next run")),
        (lambda s: ran(s, summary="all is well"), "", ("Ready", "RunCompleted", "all is well")),
        (lambda s: s.edit(revision(2, suspend=True), NOON), "", ("Ready", "Suspended", "suspend")),
        (
            lambda s: s.edit(Revision(2, problem="x: y"), NOON),
            "",
            ("Stalled", "InvalidPolicy", "x"),
        ),
        (paused, "", ("Stalled", "Paused", "descheduler.io/run-requested-at")),
        (plugin_raised, "", ("Stalled", "PluginFailed", "KeyError")),
        (lambda s: None, "cannot list pods", ("Reconciling", "ClusterUnreadable", "list pods")),
        (lambda s: ran(s, result="Failed", message="403"), "", ("Reconciling", "RunFailed", "403")),
    ],
)
def test_exactly_one_condition_holds_and_says_why(change, obstacle, expected):
    state = new_state()
    change(state)
    condition = true_condition(stored(state, obstacle))
    assert (condition["type"], condition["reason"]) == expected[:2]
    assert expected[2] in condition["message"]


def test_an_unchanged_state_renders_an_equal_status_so_nothing_is_written():
    state = after(Report(evictions=[Eviction(move(), NOON, Outcome.IMPROVED)]))
    first = record.render(state, "", PolicyStatus(), NOON)
    read_back = record.decode(record.encode(first), "default")
    assert record.render(state, "", read_back, NOON + 60) == first


def test_a_status_of_another_release_keeps_what_can_be_read():
    backoff = {"namespace": "a", "kind": "Deployment", "name": "web", "failures": 2, "novel": 1}
    backoff |= {"until": "2026-03-02T13:00:00Z", "outcome": "SomethingNew"}
    written = {"totalEvicted": 12, "backoffs": [backoff], "lastRun": {"startTime": "?"}, "novel": 1}
    state = record.restore("default", "uid", revision(), record.decode(written, "default"), NOON)
    assert (state.total_evicted, state.last_run) == (12, None)
    assert state.history.backoffs[Workload("a", "Deployment", "web")].until == NOON + HOUR
