from datetime import datetime

import pytest

from descheduler.policy.timing import Timing, next_run, next_window, window_open

BERLIN = {"timeZone": "Europe/Berlin"}  # in 2027, clocks change on 28 March and 31 October
NIGHT = {"windows": [{"days": ["Sun"], "start": "22:00", "end": "05:00"}]}


def at(text):
    return datetime.fromisoformat(f"2027-{text}").timestamp() if text else None


@pytest.mark.parametrize(
    ("spec", "last", "now", "due"),
    [
        ({}, None, "01-04T10:00Z", "01-04T10:00Z"),
        ({}, "01-04T10:00Z", "01-04T10:01Z", "01-04T10:05Z"),
        ({"interval": "1h"}, "01-01T10:00Z", "01-04T10:01Z", "01-04T10:01Z"),
        ({"schedule": "@hourly"}, None, "01-04T10:01Z", "01-04T11:00Z"),
        ({"schedule": "0 * ? * *"}, "01-04T10:00Z", "01-04T10:00Z", "01-04T11:00Z"),
        ({"schedule": "0 3 * * *"}, "01-01T03:00Z", "01-04T10:01Z", "01-04T10:01Z"),
        ({"schedule": "0 3 * * *"} | BERLIN, None, "07-01T00:00Z", "07-01T01:00Z"),
        # 02:30 does not exist in spring, and comes twice in autumn.
        ({"schedule": "30 2 * * *"} | BERLIN, None, "03-28T00:00+01", "03-28T03:00+02"),
        ({"schedule": "30 2 * * *"} | BERLIN, "10-31T02:30+02", "10-31T02:31+02", "11-01T02:30+01"),
        ({"schedule": "30 2 * * *"} | BERLIN, "10-31T02:10+01", "10-31T02:11+01", "11-01T02:30+01"),
        (NIGHT, "01-04T04:58Z", "01-04T04:59Z", "01-10T22:00Z"),
    ],
)
def test_when_the_next_run_is_due(spec, last, now, due):
    assert next_run(Timing.model_validate(spec), at(last), at(now)) == at(due)


def test_a_first_scheduled_run_is_not_skipped_by_a_restart():
    spec, now = Timing(schedule="0 3 * * *"), at("01-04T03:01Z")
    assert next_run(spec, None, now, created=at("01-04T02:00Z")) == now


@pytest.mark.parametrize(
    ("now", "is_open"),
    [
        ("01-03T04:00Z", False),
        ("01-03T21:59:59Z", False),
        ("01-03T22:00Z", True),
        ("01-04T04:59:59Z", True),
        ("01-04T05:00Z", False),
        ("01-04T22:30Z", False),
    ],
)
def test_a_window_runs_past_midnight_and_the_end_of_the_week(now, is_open):
    assert window_open(Timing.model_validate(NIGHT), at(now)) is is_open


@pytest.mark.parametrize(
    ("start", "end", "now", "opens"),
    [
        ("02:30", "04:00", "03-28T01:00:30+01", "03-28T03:00+02"),
        ("02:10", "02:50", "03-28T01:00+01", "03-29T02:10+02"),
        ("02:10", "02:50", "10-31T02:55+02", "10-31T02:10+01"),
        ("09:00", "24:00", "01-04T23:59:30+01", "01-04T23:59:30+01"),
    ],
)
def test_windows_follow_the_wall_clock(start, end, now, opens):
    spec = Timing.model_validate({"windows": [{"start": start, "end": end}]} | BERLIN)
    assert next_window(spec, at(now)) == at(opens)
