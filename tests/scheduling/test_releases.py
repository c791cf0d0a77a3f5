"""What the table of releases and `spec.scheduler` change. The differential benchmark checks the
table against the real schedulers up to 1.34."""

from dataclasses import replace

import numpy as np
import pytest

from descheduler.policy.compile import compile_policy
from descheduler.policy.problems import InvalidPolicy
from descheduler.sandbox.objects import NOW, node, pod, timestamp
from descheduler.scheduling.profiles import DEFAULT_SCHEDULER, SchedulerProfile, version_notice
from descheduler.scheduling.releases import parse_version
from descheduler.scheduling.scheduler import Scheduler
from descheduler.scheduling.simulation import Simulation
from tests.planning.helpers import snapshot

BALANCE, FIT = "NodeResourcesBalancedAllocation", "NodeResourcesFit"


def described(**scheduler):
    return compile_policy({"scheduler": scheduler}).settings.schedulers


def model(version, residents, newcomer):
    cluster = snapshot([node("a", "10", "10Gi"), node("b", "10", "10Gi"), residents, newcomer])
    return Scheduler(Simulation(replace(cluster, version=version))), cluster.pods["default", "new"]


def scores(server, residents, **scheduler):
    judge, new = model(server, residents, pod("new", None, "1", "3Gi"))
    profile = described(**scheduler).get(DEFAULT_SCHEDULER, SchedulerProfile())
    found = judge.scores(new, new.shape.spec.demand, np.arange(2), profile)
    return {plugin: np.broadcast_to(each, 2).tolist() for plugin, each in found.items()}


LOPSIDED = [pod("hungry", "a", "8", "1Gi")]


@pytest.mark.parametrize(
    ("server", "stated", "balance"),
    [
        (None, None, [75, 90]),
        ((1, 35), None, [75, 90]),
        ((1, 36), None, [80, 70]),
        ((1, 50), None, [80, 70]),
        ((1, 34), "1.36", [80, 70]),
        ((1, 36), "v1.34.2", [75, 90]),
    ],
)
def test_from_1_36_the_balance_score_is_the_change_in_balance(server, stated, balance):
    assert scores(server, LOPSIDED, version=stated)[BALANCE] == balance


def test_openshifts_packing_profile():
    found = scores(None, LOPSIDED, scoring="MostAllocated", weights={FIT: 5, BALANCE: 0})
    assert (found[FIT], found[BALANCE], found["TaintToleration"]) == (
        [325, 100],
        [0, 0],
        [300, 300],
    )


def with_sidecar(name, host):
    made = pod(name, host, "2", "2Gi")
    sidecar = {
        "name": "proxy",
        "restartPolicy": "Always",
        "resources": {"requests": {"cpu": "1", "memory": "1Gi"}},
        "ports": [{"hostPort": 80}],
    }
    made["spec"]["initContainers"] = [sidecar]
    return made


@pytest.mark.parametrize(
    ("minor", "fit", "port_free"), [(31, 60, True), (33, 50, True), (34, 50, False)]
)
def test_sidecars_came_to_count_in_two_steps(minor, fit, port_free):
    assert scores((1, minor), with_sidecar("old", "a"))[FIT][0] == fit
    judge, new = model((1, minor), with_sidecar("old", "a"), with_sidecar("new", None))
    assert judge.filters.fit(new, new.shape.spec.demand).feasible().tolist() == [port_free, True]


@pytest.mark.parametrize(
    ("scheduler", "problem"),
    [
        ({"weights": {"NodeResourceFit": 2}}, f"did you mean {FIT}"),
        ({"weights": {"TargetLoadPacking": 2}}, "LeastAllocated has no score plugin"),
        ({"weights": {FIT: -1}}, FIT),
        ({"version": "latest"}, "not a version"),
        ({"version": 1.3}, "version"),
    ],
)
def test_mistakes(scheduler, problem):
    with pytest.raises(InvalidPolicy, match=problem):
        described(**scheduler)


def test_a_version_outside_the_table_is_pointed_out():
    assert version_notice((1, 99), {}).startswith("Kubernetes 1.99 is newer")
    assert version_notice((1, 29), {}).endswith("as for 1.30")
    assert version_notice((1, 99), described(version="1.36")) == version_notice(None, {}) == ""


def test_versions_as_servers_give_them():
    texts = ("v1.34.3-eks-473151a", "1.30+", "v0.0.0-master+$Format:%H$", ".")
    assert list(map(parse_version, texts)) == [(1, 34), (1, 30), None, None]


@pytest.mark.parametrize("shuffled", [False, True])
def test_nodes_that_have_just_joined_end_the_scan_whatever_their_names(shuffled):
    nodes = [node(f"n{i:02}") for i in range(20)]
    for i, made in enumerate(nodes):
        made["metadata"]["creationTimestamp"] = timestamp(NOW - i - (10**6 if i > 1 else 0))
    by_age, restarted = Simulation(snapshot(nodes)).nodes.scan_orders(shuffled, NOW)
    assert by_age.nodes.tolist() == list(range(19, -1, -1))
    assert restarted.nodes[-2:].tolist() == [1, 0]
    assert (restarted.nodes[:-2].tolist() == list(range(2, 20))) != shuffled
