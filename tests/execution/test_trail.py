from dataclasses import replace

import pytest
from msgspec import structs

from descheduler.cluster.pods import EVICTION_IN_PROGRESS, REQUEST_EVICT_ONLY, ContainerState
from descheduler.execution.report import Outcome
from descheduler.execution.trail import Manner, Trail, bounce
from descheduler.planning.plan import Intent
from tests.execution.moves import like, move_of

CRASHING = (ContainerState("app", "waiting", "CrashLoopBackOff", restarts=4),)


def follow(move, replacement=None, owed=True, stops_at=0, manner=Manner.EVICTED):
    """The outcome and when it is given, if the old pod goes at `stops_at`."""
    trail = Trail(move, 0, manner, replacement and like(move.pod, **replacement))
    old = like(move.pod, terminating=manner == Manner.EVICTED)
    for now in range(0, 10_000, 10):
        if verdict := trail.judge(now, old if now < stops_at else None, lambda: owed):
            return verdict.outcome, now
    raise AssertionError("it is followed for ever")


@pytest.mark.parametrize(
    ("kind", "replacement", "owed", "expected"),
    [
        ("Deployment", {"node": "new", "ready": True}, True, (Outcome.IMPROVED, 0)),
        ("Deployment", {"node": "new"}, True, (Outcome.NOT_READY, 610)),
        ("Deployment", {"node": "new", "containers": CRASHING}, True, (Outcome.NOT_READY, 0)),
        ("Deployment", {"phase": "Failed", "finished": True}, True, (Outcome.NOT_READY, 0)),
        ("Deployment", {"node": ""}, True, (Outcome.STRANDED, 70)),
        ("Deployment", None, True, (Outcome.STRANDED, 130)),
        ("Deployment", None, False, (Outcome.REMOVED, 0)),
        ("Job", None, None, (Outcome.REMOVED, 40)),
        ("Job", {"phase": "Succeeded", "finished": True}, None, (Outcome.IMPROVED, 0)),
        ("Job", {"phase": "Failed", "finished": True}, None, (Outcome.REMOVED, 0)),
    ],
)
def test_outcomes(kind, replacement, owed, expected):
    assert follow(move_of(kind=kind), replacement, owed) == expected


@pytest.mark.parametrize(
    ("replacement", "expected"), [(None, 3130), ({"node": ""}, 3070), ({"node": "new"}, 3610)]
)
def test_no_clock_runs_during_a_long_grace_period(replacement, expected):
    move = move_of(kind="StatefulSet", pod={"terminationGracePeriodSeconds": 3600})
    assert follow(move, replacement, stops_at=3000)[1] == expected


def test_a_pod_that_never_finishes_terminating_is_not_awaited_for_ever():
    assert follow(move_of(kind="StatefulSet"), stops_at=10**6) == (Outcome.STRANDED, 290)


def test_an_autoscaler_gets_time_to_add_a_node():
    assert follow(move_of(landing=""), {"node": ""}) == (Outcome.STRANDED, 610)


def test_a_detached_pod_does_not_stop_the_clock():
    assert follow(move_of(), {"node": ""}, stops_at=10**6, manner=Manner.DETACHED)[1] == 70


def test_a_slow_starter_gets_twice_its_last_time():
    move = move_of()
    move = replace(move, pod=structs.replace(move.pod, started=move.pod.started - 900))
    assert follow(move, {"node": "new"}) == (Outcome.NOT_READY, 1810)


def test_a_migration_that_is_called_off_ends_the_flight():
    asked = move_of(pod={"annotations": {REQUEST_EVICT_ONLY: ""}})
    moving = move_of(pod={"annotations": {REQUEST_EVICT_ONLY: "", EVICTION_IN_PROGRESS: ""}})
    trail = Trail(asked, 0, Manner.MIGRATING)
    verdicts = [trail.judge(100, move.pod, bool) for move in (asked, moving, asked)]
    assert [verdict and verdict.outcome for verdict in verdicts] == [None, None, Outcome.KEPT]


def test_a_replacement_has_the_same_owner_and_for_a_stateful_set_the_same_name():
    web, db = move_of(), move_of("db", "StatefulSet")
    assert Trail(web, 0).claims(like(web.pod, name="web-x"))
    assert not Trail(web, 0).claims(db.pod)
    assert Trail(db, 0).claims(db.pod)
    assert not Trail(db, 0).claims(like(db.pod, name="db-1"))


@pytest.mark.parametrize(
    ("fields", "landed", "words"),
    [
        ({}, "other", ""),
        ({}, "old", "returned to old where new was predicted: default-scheduler probably scores"),
        ({}, "third", "landed on third"),
        ({"presumed": "MostAllocated"}, "old", "presumed that default-scheduler scores with Most"),
        ({"intent": Intent.RESTART}, "old", ""),
        ({"landing": ""}, "third", ""),
        ({"landing": ""}, "old", "nodeFit"),
    ],
)
def test_bounces(fields, landed, words):
    said = bounce(move_of(**fields), landed)
    assert words in said if words else not said
