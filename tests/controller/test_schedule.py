"""When a policy runs: after edits, requests and node changes, and by a clock that is wrong."""

from datetime import UTC, datetime

import pytest

from descheduler.controller.schedule import Schedule, Trigger
from descheduler.policy.timing import Timing

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC).timestamp()
HOUR, DAY = 3600, 86400
HOURLY, NIGHTLY = {"interval": "1h"}, {"schedule": "0 3 * * *"}


def started(now=NOON, **spec):
    schedule = Schedule()
    schedule.start(Timing.model_validate(spec), Trigger.SCHEDULE, now)
    return schedule


def test_an_interval_runs_at_once_and_then_from_start_to_start():
    schedule = started(**HOURLY)
    assert schedule.next_time(NOON) == NOON
    assert schedule.begin(NOON + 5) == Trigger.SCHEDULE
    assert schedule.next_time(NOON + 600) == NOON + 5 + HOUR


def test_an_edit_runs_an_interval_now_but_keeps_a_schedule_to_its_time():
    schedule = started(**HOURLY)
    schedule.begin(NOON)
    schedule.start(Timing.model_validate(HOURLY), Trigger.EDIT, NOON + 60)
    assert schedule.begin(NOON + 60) == Trigger.EDIT
    schedule.start(Timing.model_validate(NIGHTLY), Trigger.EDIT, NOON + 120)
    assert schedule.next_time(NOON + 120) == NOON + 15 * HOUR


def test_nothing_starts_a_suspended_policy_and_a_request_outlasts_that():
    schedule = started(triggers={"nodeChange": True})
    schedule.start(None, Trigger.EDIT, NOON)
    schedule.ask("now", NOON)
    schedule.node_changed(NOON)
    assert schedule.next_time(NOON + HOUR) is None
    schedule.start(Timing.model_validate(NIGHTLY), Trigger.EDIT, NOON + HOUR)
    assert schedule.begin(NOON + HOUR) == Trigger.REQUEST


def test_a_request_is_served_once_and_waits_for_the_window():
    schedule = started(windows=[{"start": "22:00", "end": "02:00"}])
    assert schedule.ask("first", NOON)
    assert not schedule.ask("first", NOON + 1)
    assert schedule.next_time(NOON + 1) == NOON + 10 * HOUR
    assert schedule.next_time(NOON + 15 * HOUR) == NOON + 34 * HOUR
    assert schedule.begin(NOON + 34 * HOUR) == Trigger.REQUEST
    assert schedule.handled_request == "first"


def test_node_changes_are_gathered_but_not_for_ever():
    schedule = started(**NIGHTLY, triggers={"nodeChange": True, "debounce": "10s"})
    schedule.node_changed(NOON)
    schedule.node_changed(NOON + 8)
    assert schedule.next_time(NOON + 8) == NOON + 18
    for second in range(9, 50):
        schedule.node_changed(NOON + second)
    assert schedule.next_time(NOON + 49) == NOON + 50


def test_node_changes_are_ignored_unless_asked_for():
    schedule = started(**NIGHTLY)
    assert not schedule.node_changed(NOON)
    assert schedule.next_time(NOON) == NOON + 15 * HOUR


def test_an_approved_plan_goes_first_and_stands_in_for_no_other_run():
    schedule = started(**HOURLY)
    schedule.set_approved(True, NOON + 1)
    assert [schedule.begin(NOON + 1), schedule.begin(NOON + 2)] == ["Approval", "Schedule"]


@pytest.mark.parametrize(("spec", "wait"), [(HOURLY, HOUR), (NIGHTLY, 15 * HOUR)])
def test_times_from_a_clock_that_was_ahead_do_not_silence_it(spec, wait):
    schedule = started(**spec)
    schedule.begin(NOON + DAY)
    assert schedule.next_time(NOON) == NOON + wait
    successor = Schedule()
    successor.take_over(Timing.model_validate(spec), NOON + DAY + wait, NOON + DAY, NOON)
    assert successor.next_time(NOON) == NOON + wait


def test_a_request_made_while_the_clock_was_ahead_is_still_due():
    schedule = started(**NIGHTLY)
    schedule.ask("now", NOON + DAY)
    assert schedule.next_time(NOON) == NOON
