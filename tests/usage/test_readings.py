import math

import pytest

from descheduler.cluster.decode import snapshot_of
from descheduler.cluster.usage import Reading, Usage, UsageQuery
from descheduler.sandbox.objects import node
from descheduler.usage.shifts import Shifts
from descheduler.usage.source import NodeNames
from descheduler.usage.window import UnusableError, Windows, read
from tests.execution.moves import move_of

QUERY = UsageQuery("KubernetesMetrics")


def every_15s(*values):
    """Samples that end at time 0."""
    return [(15 * (i + 1 - len(values)), v) for i, v in enumerate(values) if v is not None]


def figures(reading):
    return pytest.approx((reading.mean, reading.deviation, reading.low, reading.latest))


@pytest.mark.parametrize(
    ("values", "window", "expected"),
    [
        ((0.2, 0.2, 0.2, 0.2, 0.9), 60, (0.2, 0, 0.2, 0.9)),
        ((0.2, 0.6, 0.2, 0.6, 0.6), 60, (0.4, 0.2, 0.2, 0.6)),
        ((0.0, 0.7, 0.7, math.nan, 0.7, 0.7), 60, (0.7, 0, 0.7, 0.7)),
        ((0.1, 0.7), 0, (0.7, 0, 0.7, 0.7)),
    ],
)
def test_readings(values, window, expected):
    assert figures(read(every_15s(*values), 0, window)) == expected


@pytest.mark.parametrize(
    ("values", "why"),
    [
        ((), "no data"),
        ((0.9,) * 5, "cover 1m of the 5m window"),
        ((0.9, *[None] * 19, 0.9), "cover 30s"),
        ((*[0.9] * 20, None, None), "30s old"),
        ((*[0.9] * 20, math.nan), "nan"),
        ((*[0.9] * 20, math.inf), "inf"),
    ],
)
def test_data_that_is_not_acted_on(values, why):
    with pytest.raises(UnusableError, match=why):
        read(every_15s(*values), 0, 300)


def polled(window, *minutes):
    """Reads a source that measures once a minute, and is polled four times as often."""
    windows = Windows()
    for now in range(0, 60 * len(minutes), 15):
        windows.add("n", now, now // 60, {"cpu": minutes[now // 60]})
    return windows.read("n", now, window)["cpu"]


def test_a_measurement_counts_once_however_often_it_is_polled():
    assert figures(polled(300, 0.2, 0.2, 0.2, 0.9, 0.2, 0.2)) == (0.2, 0, 0.2, 0.2)
    assert polled(40, 0.2, 0.9).low == 0.2
    assert polled(0, 0.2, 0.9).low == 0.9
    with pytest.raises(UnusableError, match="measured only once"):
        polled(40, 0.9)


def test_labels_name_nodes():
    nodes = [node("a"), node("b", labels={"kubernetes.io/hostname": "host"})]
    for made, own in zip(nodes, ("192.0.2.1", "2001:db8::2"), strict=True):
        made["status"]["addresses"] = [{"address": own}, {"address": "shared"}]
    names = NodeNames(snapshot_of(nodes, 0).nodes)
    labels = ["a", "a:9100", "192.0.2.1:9100", "host", "[2001:db8::2]:9100", "2001:db8::2"]
    assert "".join(map(names.find, labels)) == "aaabbb"
    assert not any(map(names.find, ["shared:9100", "", "c", ":9100"]))


def measurements(**loads):
    return {QUERY: Usage({name: {"cpu": Reading(v, 0, v, v)} for name, v in loads.items()})}


def means(measured):
    return pytest.approx([readings["cpu"].mean for readings in measured[QUERY].nodes.values()])


def test_a_move_counts_once_however_far_the_measurements_have_caught_up():
    nodes = snapshot_of([node("old"), node("new", "16"), node("other")], 0).nodes
    shifts, move = Shifts(), move_of(load={QUERY: {"cpu": 0.2}})
    before = measurements(old=0.8, new=0.1, other=0.1)
    shifts.note(move, "other", nodes.get, before, until=100)
    shifts.note(move, "new", nodes.get, before, until=100)

    for old, new in ((0.8, 0.1), (0.7, 0.15), (0.6, 0.2)):
        assert means(shifts.apply(measurements(old=old, new=new, other=0.1), 0)) == [0.6, 0.2, 0.1]
    news = shifts.apply(measurements(old=0.3, new=0.5), 0)
    assert (news[QUERY].nodes["old"]["cpu"].low, means(news)) == (0.3, [0.6, 0.5])
    assert shifts.apply(before, 100) == before
