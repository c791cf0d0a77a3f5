import random

import numpy as np
import pytest

from descheduler.sandbox.objects import workload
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
