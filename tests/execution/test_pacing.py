import pytest

from descheduler.cluster.decode import snapshot_of
from descheduler.execution import backoffs, incident, pacing
from descheduler.execution.events import BrakeState, Outcome
from descheduler.execution.pacing import InFlight, Situation
from descheduler.execution.queue import MoveQueue
from descheduler.planning import planner
from descheduler.planning.plan import Command, Plan, Step
from descheduler.plugins.reasons import Objection, Reason
from descheduler.sandbox import objects
from descheduler.sandbox.objects import node, workload
from tests.execution.moves import move_of
from tests.execution.runs import retired, run_of, singles

WEB = move_of().workload


def waves_of(*manifests, **fields):
    snapshot = snapshot_of([retired(cpu="64"), node("new", "64"), *manifests], objects.NOW)
    settings = run_of(**fields).policy.settings
    return pacing.waves(planner.plan(snapshot, settings), snapshot, settings)


def test_waves_start_with_one_move_and_widen_up_to_the_ceiling():
    waves = waves_of(*singles(*(f"app{index}" for index in range(30))))
    assert [waves.count(wave) for wave in range(6)] == [1, 2, 4, 8, 10, 5]


def test_a_wave_keeps_to_each_workloads_budget():
    assert waves_of(*workload("web", ["old"] * 3)) == [0, 1, 2]
    waves = waves_of(*workload("web", ["old"] * 8), disruption={"maxUnavailable": 3})
    assert waves == [0, 1, 1, 2, 2, 2, 3, 3]


def test_a_move_comes_a_wave_after_the_pod_whose_room_it_needs():
    a, b = move_of("a"), move_of("b")
    moves = (a, b, move_of("c", after=(b.pod.uid,)), move_of("d"))
    snapshot = snapshot_of(singles(*"abcd"), objects.NOW)
    plan = Plan(0, tuple(Command(None, (move,)) for move in moves))
    assert pacing.waves(plan, snapshot, run_of().policy.settings) == [0, 1, 2, 1]


@pytest.mark.parametrize(
    ("held", "peers", "queuing", "expected"),
    [
        ("a" * 9, 0, "", True),
        ("a" * 10, 0, "", False),
        ("b" * 10, 1, "", False),
        ("a" * 9, 1, "", False),  # the last place is kept for the other policy
        ("a" * 8 + "b", 1, "", True),
        ("b" * 9, 5, "", True),
        ("a" * 6, 20, "", True),
        ("a" * 7, 20, "", False),
        ("aab", 1, "b", False),
        ("abb", 1, "b", True),
    ],
)
def test_places_are_shared_fairly(held, peers, queuing, expected):
    own, others = ([InFlight(WEB)] * held.count(policy) for policy in "ab")
    now = Situation(10, 10, own, {"b": others}, peers, set(queuing))
    assert (pacing.decide(move_of(), {}, now) is None) == expected


def test_a_command_that_was_begun_goes_first_and_falls_together():
    other = move_of("other", step=Step(1, "main", "Other"))
    a1, b1, b2, b3 = map(move_of, ("a1", "b1", "b2", "b3"))
    queue = MoveQueue(Command(None, moves) for moves in ((other,), (a1,), (b1, b2, b3)))
    queue.done(b1)
    assert (list(queue.candidates()), len(queue.unfinished)) == ([b2, b3, other], 1)

    queue.drop(b3, Objection(Reason.NO_ROOM, "no room"))
    assert (list(queue.candidates()), queue.unfinished) == ([other, a1], [])
    reasons = [refusal.objection.reason for refusal in queue.dropped]
    assert reasons == [Reason.GROUP_INCOMPLETE, Reason.NO_ROOM]


@pytest.mark.parametrize(
    ("zones", "words"),
    [
        ({"a": "RRRR", "b": "RRRN"}, ""),
        ({"": "RN"}, ""),
        ({"a": "RRRRRRRRR", "b": "N"}, "zone b has 1 of 1"),
        ({"a": "RRRR", "b": "CCCR"}, ""),
        ({"a": "RRRN", "b": "RRRN"}, "2 of 8 nodes are NotReady"),
    ],
)
def test_incidents(zones, words):
    """Each letter is a node: Ready, NotReady, or NotReady and cordoned."""
    nodes = [
        node(f"n{zone}{index}", zone=zone, ready=state == "R", cordoned=state == "C")
        for zone, states in zones.items()
        for index, state in enumerate(states)
    ]
    said = incident.describe(snapshot_of(nodes, objects.NOW).nodes.values())
    assert said.startswith(words) if words else not said


def test_a_back_off_doubles_up_to_a_day_and_a_later_success_ends_it():
    brake, now, waits = BrakeState(), 0, []
    for _ in range(10):
        brake = backoffs.back_off(backoffs.expire(brake, now), WEB, Outcome.BOUNCED, now)
        assert backoffs.back_off(brake, WEB, Outcome.STRANDED, now + 1) == brake
        assert backoffs.forgive(brake, WEB, now) == brake
        waits.append((brake.backoffs[WEB].until - now) / 60)
        now = brake.backoffs[WEB].until
    assert waits == [10, 20, 40, 80, 160, 320, 640, 1280, 1440, 1440]
    assert backoffs.forgive(brake, WEB, now) == backoffs.expire(brake, now + 86400) == BrakeState()


def test_three_bad_outcomes_in_a_row_pause_the_policy_for_longer_each_time():
    brake = backoffs.lengthen_streak(BrakeState(), Outcome.BOUNCED, "a", 0)
    brake = backoffs.forgive(brake, WEB, 0)
    for pod in "bcd":
        assert not brake.pause
        brake = backoffs.lengthen_streak(brake, Outcome.BOUNCED, pod, 0)
    assert backoffs.forgive(brake, WEB, 0).pause.message.endswith("The last, of d")
    brake = backoffs.expire(brake, 3600)
    assert not brake.pause
    assert backoffs.lengthen_streak(brake, Outcome.BOUNCED, "e", 4000).pause.until == 4000 + 7200


def test_a_command_that_needs_anothers_room_is_not_begun_before_it_and_falls_with_it():
    a, b1 = move_of("a"), move_of("b1")
    b2 = move_of("b2", after=(a.pod.uid,))
    queue = MoveQueue([Command(None, (a,)), Command(None, (b1, b2))])
    assert [queue.is_blocked(move) for move in (a, b1, b2)] == [False, True, True]
    queue.drop(a, Objection(Reason.PROTECTED, "it is protected"))
    assert (bool(queue), len(queue.dropped)) == (False, 3)
