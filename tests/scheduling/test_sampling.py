"""The forecast against a node-by-node imitation of the scheduler's scan."""

from math import comb, isqrt

import numpy as np
import pytest

from descheduler.scheduling.sampling import Sampling, ScanOrder, comb_share, sample_size


@pytest.mark.parametrize(
    ("count", "percentage", "size"),
    [(99, 0, 99), (150, 0, 100), (500, 0, 230), (1000, 0, 420), (5000, 0, 500), (500, 100, 500)],
)
def test_sample_size(count, percentage, size):
    assert sample_size(count, percentage) == size


def scanned(ring, start, size, cores):
    """Workers take chunks of the ring, and as many as there are cores advance in step."""
    chunk, found = min(isqrt(len(ring)), len(ring) // 16 + 1), []
    for first in range(0, len(ring), chunk * cores):
        places = np.arange(first, first + chunk * cores).reshape(cores, chunk).T.ravel()
        found.extend(np.roll(ring, -start)[places[places < len(ring)]])
        if len(found) >= size:
            break
    return np.array(found[:size])


def clusters(seed):
    """Scores, and an order, in which some nodes that joined together are the best."""
    rng = np.random.default_rng(seed)
    count = int(rng.choice([120, 150, 300, 400, 1000, 5000]))
    scores, order = rng.integers(300, 340, count), rng.permutation(count)
    scores[order[: rng.integers(1, count // 5)]] += 60
    return rng, scores, order, sample_size(count, 0)


@pytest.mark.parametrize("seed", range(12))
def test_the_chance_is_the_share_of_scans_and_every_winner_is_plausible(seed):
    rng, scores, order, size = clusters(seed)
    sampling = Sampling(scores, scores > 0, [ScanOrder(order, 1)], size)
    starts, winners = np.linspace(0, len(order), 150, endpoint=False).astype(int), []
    for start in starts:
        sample = scanned(order, start, size, 16 if rng.random() < comb_share(len(order)) else 1)
        winners.append(rng.choice(sample[scores[sample] == scores[sample].max()]))
    for nodes in (scores > 340, scores >= 339):
        assert sampling.chance(nodes) == pytest.approx(nodes[winners].mean(), abs=0.06)
    assert scores[winners].min() >= sampling.lowest_winning_score()


@pytest.mark.parametrize("seed", range(5))
def test_the_chances_of_the_feasible_nodes_add_up(seed):
    rng, scores, order, _ = clusters(seed)
    feasible, some = rng.random(len(order)) < 0.95, rng.random(len(order)) < 0.5
    sampling = Sampling(scores, feasible, [ScanOrder(order, 0.6)], 100)
    assert sampling.chance(~feasible) == 0
    assert sampling.chance(some) + sampling.chance(~some) == pytest.approx(1)


def test_in_an_unknown_order_a_miss_is_hypergeometric():
    good = np.arange(300) < 3
    sampling = Sampling(good.astype(np.int64), np.ones(300, bool), [], 144)
    assert sampling.chance(~good) == pytest.approx(comb(297, 144) / comb(300, 144))
    assert sampling.chance(np.arange(300) == 0) == pytest.approx(sampling.chance(good) / 3)


def test_a_few_good_nodes_are_never_a_certainty_however_evenly_they_are_spread():
    good = np.arange(5000) % 250 == 0
    sampling = Sampling(
        good.astype(np.int64), np.ones(5000, bool), [ScanOrder(np.arange(5000), 1)], 500
    )
    assert sampling.lowest_winning_score() == 0
