"""When a policy runs: after edits, requests, node changes and restarts."""

import pytest

from descheduler.controller import record
from descheduler.controller.state import Revision, Trigger
from descheduler.execution.history import Pause
from descheduler.execution.report import Outcome
from descheduler.policy.status import PolicyStatus
from tests.controller.states import HOUR, NOON, new_state, ran, revision

NIGHTLY = {"schedule": "0 3 * * *"}
LIMITED = {"maxNoOfPodsToEvictTotal": 5}


def restarted(state, stored_at, now, spec=None):
    stored = record.encode(record.render(state, "", PolicyStatus(), stored_at))
    return record.restore("default", "uid", spec or state.revision, record.decode(stored, ""), now)


def test_an_interval_runs_at_once_and_then_from_start_to_start():
    state = new_state(interval="1h")
    assert state.next_time(NOON) == NOON
    assert ran(state, NOON + 5) == Trigger.SCHEDULE
    assert state.next_time(NOON + 600) == NOON + 5 + HOUR


def test_an_edit_runs_an_interval_now_but_keeps_a_schedule_to_its_time():
    state = new_state(interval="1h")
    ran(state)
    state.edit(revision(2, interval="2h"), NOON + 60)
    assert ran(state, NOON + 60) == Trigger.EDIT
    state.edit(revision(3, **NIGHTLY), NOON + 120)
    assert state.next_time(NOON + 120) == NOON + 15 * HOUR


@pytest.mark.parametrize("spec", [revision(2, suspend=True), Revision(2, problem="bad")])
def test_nothing_starts_a_suspended_or_invalid_policy(spec):
    state = new_state(triggers={"nodeChange": True})
    state.edit(spec, NOON)
    state.ask("now", NOON)
    state.node_changed(NOON)
    assert state.next_time(NOON + HOUR) is None


def test_a_request_is_served_once_even_across_a_restart():
    state = new_state(**NIGHTLY)
    assert state.ask("first", NOON)
    assert restarted(state, NOON, NOON + 1).ask("first", NOON + 1)
    assert ran(state) == Trigger.REQUEST
    assert not state.ask("first", NOON + 1)
    assert not restarted(state, NOON, NOON + 1).ask("first", NOON + 1)
    assert state.ask("second", NOON + 2)


def test_a_request_waits_for_the_window():
    state = new_state(windows=[{"start": "22:00", "end": "02:00"}])
    state.ask("now", NOON)
    assert state.next_time(NOON) == NOON + 10 * HOUR
    assert state.next_time(NOON + 15 * HOUR) == NOON + 34 * HOUR


@pytest.mark.parametrize(
    "resume", [lambda s: s.ask("now", NOON + 1), lambda s: s.edit(revision(2), NOON + 1)]
)
def test_a_pause_survives_a_restart_and_is_lifted_by_a_request_or_an_edit(resume):
    state = new_state()
    ran(state)
    state.history.pause = Pause(NOON + HOUR, Outcome.BOUNCED, "they came back")
    state = restarted(state, NOON, NOON + 1)
    assert state.next_time(NOON + 1) == NOON + HOUR
    resume(state)
    assert state.next_time(NOON + 1) == NOON + 1


def test_node_changes_are_gathered_but_not_for_ever():
    state = new_state(**NIGHTLY, triggers={"nodeChange": True, "debounce": "10s"})
    state.node_changed(NOON)
    state.node_changed(NOON + 8)
    assert state.next_time(NOON + 8) == NOON + 18
    for second in range(9, 50):
        state.node_changed(NOON + second)
    assert state.next_time(NOON + 49) == NOON + 50


def test_node_changes_are_ignored_unless_asked_for():
    state = new_state(**NIGHTLY)
    state.node_changed(NOON)
    assert state.next_time(NOON) == NOON + 15 * HOUR


@pytest.mark.parametrize(
    ("spec", "has_run", "due"),
    [({"interval": "1h"}, True, HOUR), (NIGHTLY, False, 15 * HOUR)],
)
def test_a_restart_neither_repeats_nor_skips(spec, has_run, due):
    state = new_state(**spec)
    if has_run:
        ran(state)
    assert restarted(state, NOON, NOON + 60).next_time(NOON + 60) == NOON + due
    late = NOON + 100 * HOUR
    state = restarted(state, NOON, late)
    assert state.next_time(late) <= late
    ran(state, late)
    assert state.next_time(late) > late


def test_an_edit_made_while_no_operator_ran_takes_effect():
    state = new_state(interval="1h")
    ran(state)
    state = restarted(state, NOON, NOON + 60, revision(2, interval="1h"))
    assert ran(state, NOON + 60) == Trigger.EDIT


@pytest.mark.parametrize(
    ("spec", "result", "evicted", "goes_on"),
    [
        ({}, "Running", 2, True),
        ({}, "Interrupted", 2, True),
        ({}, "Stopped", 2, False),
        (LIMITED, "Running", 0, False),
        (LIMITED, "Interrupted", 2, False),
        (LIMITED, "Interrupted", 0, True),
    ],
)
def test_an_unfinished_run_goes_on_only_where_that_cannot_double_a_limit(
    spec, result, evicted, goes_on
):
    state = new_state(interval="1h", **spec)
    ran(state, result=result, evicted=evicted)
    for now in (NOON + 10, NOON + 20):  # the first successor may not last either
        state = restarted(state, now, now)
        assert state.next_time(now) == (now if goes_on else NOON + HOUR)
        assert state.last_run.result != "Running"


def test_a_run_that_keeps_failing_is_retried_ever_more_slowly():
    state, now, waits = new_state(interval="24h"), NOON, []
    ran(state, result="Failed")
    for _ in range(10):
        state.ended(now)
        waits.append(state.next_time(now) - now)
        now += waits[-1]
        assert state.begin(state.revision.policy, now) == Trigger.RESUME
    assert waits == [5, 5, 10, 20, 40, 80, 160, 320, 600, 600]
