from descheduler.execution.history import History
from descheduler.execution.report import Eviction, Outcome
from tests.execution.moves import move_of

WEB = move_of().workload


def record(history, outcome, now=0, **move):
    history.record(Eviction(move_of(**move), now, outcome, detail="the cause"), now)


def test_a_back_off_doubles_up_to_a_day_and_a_success_ends_it():
    history, now, waits = History(), 0, []
    for _ in range(10):
        history.expire(now)
        record(history, Outcome.BOUNCED, now)
        waits.append((history.backoffs[WEB].until - now) / 60)
        now = history.backoffs[WEB].until
    assert waits == [10, 20, 40, 80, 160, 320, 640, 1280, 1440, 1440]
    history.resume()
    record(history, Outcome.IMPROVED, now)
    assert history == History()


def test_replicas_in_flight_together_fail_once_and_do_not_excuse_each_other():
    history = History()
    for outcome in (Outcome.BOUNCED, Outcome.STRANDED, Outcome.IMPROVED):
        record(history, outcome)
    assert (history.backoffs[WEB].failures, history.streak) == (1, 2)


def test_three_bad_outcomes_in_a_row_pause_the_policy_for_longer_each_time():
    history = History()
    record(history, Outcome.BOUNCED, app="a")
    record(history, Outcome.IMPROVED, app="b")
    for app in "cde":
        assert not history.paused(0)
        record(history, Outcome.STRANDED, app=app)
    record(history, Outcome.IMPROVED, app="f")
    assert history.paused(3599).message.endswith("default/e-0: the cause")
    assert not history.paused(3600)
    record(history, Outcome.BOUNCED, 4000, app="g")
    assert history.pause.until == 4000 + 7200


def test_pods_that_were_already_broken_do_not_pause_the_policy():
    history = History()
    for app in "abcd":
        record(history, Outcome.NOT_READY, app=app, pod={"ready": False})
    assert (len(history.backoffs), history.streak) == (4, 0)
    history.expire(2 * 86400)
    assert history == History()
