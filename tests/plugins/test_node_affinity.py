import pytest

from descheduler.sandbox.objects import node, node_affinity, taint, workload
from tests.planning.helpers import AFFINITY, evicted, landings, planned, refused

REQUIRED = {AFFINITY: {"nodeAffinityType": ["requiredDuringSchedulingIgnoredDuringExecution"]}}
PREFERRED = {AFFINITY: {"nodeAffinityType": ["preferredDuringSchedulingIgnoredDuringExecution"]}}
SSD = {"disk": "ssd"}


@pytest.mark.parametrize(
    "rule", [{"affinity": node_affinity("disk", "ssd")}, {"nodeSelector": SSD}]
)
def test_a_pod_follows_the_label_that_it_requires(rule):
    cluster = [node("n1"), node("n2"), node("n3", labels=SSD), workload("db", ["n1", "n3"], **rule)]
    result = planned(cluster, REQUIRED)
    assert (evicted(result), landings(result)) == (["db-0"], {"n3": 1})


def test_with_no_matching_node_it_stays_even_when_checks_are_off():
    cluster = [node("n1"), node("n2"), workload("db", ["n1"], nodeSelector=SSD)]
    result = planned(cluster, REQUIRED | {"DefaultEvictor": {"nodeFit": False}})
    assert refused(result) == {"db-0": "NoNodeFits"}


@pytest.mark.parametrize(
    ("options", "goes"),
    [
        ({}, True),
        ({"cordoned": True}, False),
        ({"taints": [taint("x")]}, False),
        ({"cpu": "100m"}, False),
    ],
)
def test_a_preferred_node_must_be_usable(options, goes):
    db = workload("db", ["n1"], affinity=node_affinity("disk", "ssd", weight=10))
    result = planned([node("n1"), node("n2"), node("n3", labels=SSD, **options), db], PREFERRED)
    assert landings(result) == ({"n3": 1} if goes else {})
    assert len(result.refusals) == (not goes)
