"""Each expected value follows from Trimaran's published formulas, not from this code."""

import numpy as np
import pytest

from descheduler.cluster.usage import Reading, Usage
from descheduler.sandbox.objects import pod
from descheduler.scheduling import trimaran
from descheduler.scheduling.profiles import LoadRisk, SchedulerProfile, TargetLoad
from descheduler.scheduling.scheduler import Scheduler
from descheduler.scheduling.simulation import Simulation
from tests.planning.helpers import METRICS, measured, nodes, snapshot


@pytest.mark.parametrize(
    ("percent", "score"),
    [(0, 40), (10, 55), (25, 78), (40, 100), (41, 39), (70, 20), (100, 0), (130, 0)],
)
def test_packing_score(percent, score):
    assert trimaran.packing_scores(np.array([percent], float), 40) == [score]


@pytest.mark.parametrize(
    ("resources", "millicores"),
    [
        ({"limits": {"cpu": "2"}, "requests": {"cpu": "1"}}, 2000),
        ({"requests": {"cpu": "333m"}}, 500),
        ({}, 1000),
    ],
)
def test_predicted_load(resources, millicores):
    (shape,) = snapshot([pod("p", None, container={"resources": resources})]).shapes
    assert trimaran.predicted_millicores(shape.spec, TargetLoad(METRICS)) == millicores


@pytest.mark.parametrize(
    ("mean", "deviation", "margin", "sensitivity", "score"),
    [
        (0.5, 0.1, 1, 1, 70),
        (0.5, 0.04, 1, 2, 65),
        (0.2, 0.3, 5, 1, 40),
        (1.4, 0.5, 1, 0, 50),
        (0, 1, 1, 0, 50),
    ],
)
def test_risk_score(mean, deviation, margin, sensitivity, score):
    scoring = LoadRisk(METRICS, margin, sensitivity)
    assert trimaran.risk_scores(np.array([mean]), np.array([deviation]), scoring) == pytest.approx(
        [score]
    )


def scores(scoring, usage, *others):
    now = snapshot([nodes(3), pod("new", None, "800m", "8Gi"), others])
    new = now.pods["default", "new"]
    scheduler = Scheduler(Simulation(now, usage))
    return scheduler.scores(new, new.shape.spec.demand, np.arange(3), SchedulerProfile(scoring))


def test_packing_adds_pods_too_new_to_be_measured():
    # 5% measured + 15% predicted; on n2 another 15% for the newcomer; n3 has no data.
    result = scores(
        TargetLoad(METRICS), measured({"n1": 0.05, "n2": 0.05}), pod("p", "n2", "800m", age=9)
    )
    assert result["TargetLoadPacking"].tolist() == [70, 93, 0]


def test_risk_takes_the_worse_resource():
    cpu, memory = Reading(0.3, 0.1, 0, 0), Reading(0.35, 0.2, 0, 0)
    usage = {METRICS: Usage({"n1": {"cpu": cpu, "memory": memory}, "n2": {"cpu": cpu}})}
    assert scores(LoadRisk(METRICS), usage)["LoadVariationRiskBalancing"].tolist() == [60, 75, 0]
