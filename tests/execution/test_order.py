from types import SimpleNamespace

import pytest

from descheduler.execution.agenda import Agenda
from descheduler.execution.flights import Flights
from descheduler.planning.plan import Step
from descheduler.plugins.reasons import Objection, Reason
from tests.execution.moves import move_of


def test_a_group_that_was_begun_goes_first_and_falls_together():
    other = move_of("other", step=Step(1, "main", "Other"))
    a1, b1, b2, b3 = (move_of(name, group=ord(name[0])) for name in ("a1", "b1", "b2", "b3"))
    agenda = Agenda([other, a1, b1, b2, b3])
    agenda.done(b1)
    assert (agenda.candidates(), agenda.mid_group) == ([b2, b3, other], True)

    agenda.drop(b3, Objection(Reason.NO_ROOM, "no room"))
    assert (agenda.candidates(), agenda.mid_group) == ([other, a1], False)
    reasons = [refusal.objection.reason for refusal in agenda.dropped]
    assert reasons == [Reason.GROUP_INCOMPLETE, Reason.NO_ROOM]


@pytest.mark.parametrize(
    ("held", "others", "queuing", "expected"),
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
def test_places_are_shared_fairly(held, others, queuing, expected):
    flights = Flights(None, None)
    flights.queuing = set(queuing)
    for name in held:
        flights.add(SimpleNamespace(run=SimpleNamespace(name=name)))
    assert flights.has_place("a", others) == expected
