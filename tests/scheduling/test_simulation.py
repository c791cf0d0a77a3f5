import random

import numpy as np
import pytest

from descheduler.sandbox.objects import workload
from descheduler.scheduling.sampling import lowest_winning_score, sample_size
from descheduler.scheduling.simulation import Simulation
from tests.planning.helpers import nodes, snapshot


@pytest.mark.parametrize("seed", range(5))
def test_running_totals_equal_a_recount_and_undo_restores_them(seed):
    rng = random.Random(seed)
    apps = [workload(f"a{i}", [f"n{rng.randint(1, 4)}", None], f"{i + 1}00m") for i in range(5)]
    sim = Simulation(snapshot([nodes(4), apps]))
    first = sim.requested("cpu").tolist(), sim.load("cpu").tolist()
    demands = [pod.shape.spec.demand for pod in sim.pods.records]
    for _ in range(50):
        slot, act = rng.randrange(10), rng.choice([sim.terminate, sim.remove, None])
        act(slot) if act else sim.place(slot, rng.randrange(4), rng.choice(demands))
        sizes = np.array([sim.arrivals.get(i, d).requests["cpu"] for i, d in enumerate(demands)])
        assert sim.requested("cpu").tolist() == [sizes[sim.held_at == n].sum() for n in range(4)]
        assert sim.load("cpu").tolist() == [sizes[sim.live_at == n].sum() for n in range(4)]
    sim.undo(0)
    assert (sim.requested("cpu").tolist(), sim.load("cpu").tolist()) == first


@pytest.mark.parametrize(
    ("count", "percentage", "size"),
    [(99, 0, 99), (150, 0, 100), (500, 0, 230), (1000, 0, 420), (5000, 0, 500), (500, 100, 500)],
)
def test_sample_size(count, percentage, size):
    assert sample_size(count, percentage) == size


@pytest.mark.parametrize("seed", range(5))
def test_the_winner_of_every_scan_is_plausible(seed):
    rng = np.random.default_rng(seed)
    scores, feasible, order = rng.integers(0, 900, 400), rng.random(400) < 0.8, rng.permutation(400)
    ring = scores[order[feasible[order]]]
    lowest = lowest_winning_score(scores, feasible, [order], 100)
    assert lowest == min(np.roll(ring, -start)[:75].max() for start in range(len(ring)))
