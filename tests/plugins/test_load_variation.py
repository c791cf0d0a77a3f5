import pytest

from descheduler.cluster.usage import Reading, Usage
from descheduler.sandbox.objects import workload
from tests.planning.helpers import METRICS, landings, nodes, planned

CALM = Reading(0.1, 0, 0.1, 0.1)


@pytest.mark.parametrize(
    ("deviations", "args", "expected"),
    [
        ((0.05, 0), {}, {}),
        ((0.2, 0), {}, {"n2": 1}),
        ((0.2, 0.3), {}, {}),
        ((0.05, 0), {"safeVarianceMargin": 4}, {"n2": 1}),
        ((0.04, 0), {"safeVarianceSensitivity": 2}, {"n2": 1}),
        ((0.2, 0), {"riskThreshold": 85}, {}),
    ],
)
def test_pods_leave_risky_nodes_for_safe_ones(deviations, args, expected):
    readings = {
        name: {"cpu": Reading(mean, deviation, mean - deviation, mean), "memory": CALM}
        for name, mean, deviation in zip(("n1", "n2"), (0.6, 0.3), deviations, strict=True)
    }
    usage = {METRICS: Usage(readings, {("default", "web-0"): {"cpu": 1600, "memory": 1}})}
    cluster = [nodes(2), workload("web", ["n1"])]
    assert landings(planned(cluster, {"LoadVariationRiskBalancing": args}, usage)) == expected
