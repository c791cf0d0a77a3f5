"""The optimiser on bare numbers: against exhaustive search, and for what every answer must keep."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest

from descheduler.optimizer.admitting import admit
from descheduler.optimizer.cover import cheapest_cover
from descheduler.optimizer.emptying import empty
from descheduler.optimizer.orders import Trial, best_order
from descheduler.optimizer.problem import ALONE, Problem
from descheduler.optimizer.relieving import relieve
from descheduler.scheduling.arrays import NOWHERE


def problem(capacity, pods, limit=None, allowed=None, groups=None):
    """`pods` has each one's node and sizes; `allowed` has the only nodes of some, by pod."""
    capacity = np.array(capacity, float).reshape(len(capacity), -1).T
    home = np.array([pod[0] for pod in pods])
    sizes = np.array([pod[1:] for pod in pods], float).T
    count, placed = capacity.shape[1], home != NOWHERE
    rows = [np.isin(range(count), (allowed or {}).get(i, range(count))) for i in range(len(pods))]
    group = np.array(groups or [ALONE] * len(pods))
    return Problem(
        capacity,
        capacity if limit is None else capacity * limit,
        np.array([np.bincount(home[placed], row[placed], count) for row in sizes]),
        sizes,
        home,
        placed * 1.0,
        np.array([np.zeros(count, bool), *rows]),
        np.array([i + 1 if row.any() else 0 for i, row in enumerate(rows)]),
        group,
        np.ones(group.max() + 1, int),
    )


def carry_out(given, chains):
    """Checks every step, and returns where the pods end and the load that this leaves."""
    at, load = given.home.copy(), given.load.copy()
    for chain in chains:
        for pod, node, overfills in chain.transfers:
            assert at[pod] == given.home[pod] != node
            assert given.allowed[given.rule[pod], node]
            load[:, node] += given.sizes[:, pod]
            assert (load <= (given.allocatable if overfills else given.limit))[:, node].all()
            if at[pod] != NOWHERE:
                load[:, at[pod]] -= given.sizes[:, pod]
            at[pod] = node
    return at, load


def emptied(given, prices):
    used = np.isin(range(len(prices)), given.home)
    pinned = np.isin(range(len(prices)), given.home[given.rule == 0])
    chains = empty(given, np.array(prices, float), used & ~pinned)
    at, _ = carry_out(given, chains)
    assert not np.isin(at, [chain.node for chain in chains]).any()
    return chains, at


def scattered(seed, nodes, fullness):
    rng = np.random.default_rng(seed)
    capacity = rng.choice([[8, 16], [8, 32], [16, 32], [16, 64]], nodes)
    free, pods = capacity.astype(float), []
    while free[:, 0].sum() > (1 - fullness) * capacity[:, 0].sum():
        node, cpu = rng.integers(nodes), rng.choice([1, 1, 2, 3])
        size = np.array([cpu, cpu * rng.choice([1, 2, 4])])
        if (size <= free[node]).all():
            free[node] -= size
            pods.append((node, *size))
    allowed = {i: rng.permutation(nodes)[: rng.integers(nodes)] for i in range(0, len(pods), 9)}
    return capacity, pods, allowed


@pytest.mark.parametrize("seed", range(20))
def test_a_cover_has_the_fewest_pods(seed):
    rng = np.random.default_rng(seed)
    sizes, needed = rng.integers(1, 20, (1, 8)).astype(float), float(rng.integers(1, 60))
    sets = (c for n in range(9) for c in combinations(sizes[0], n) if sum(c) >= needed)
    fewest, found = next(sets, None), cheapest_cover(sizes, np.ones(8), np.array([needed]))
    assert (found is None) == (fewest is None)
    assert found is None or (len(found), sizes[0, found].sum() >= needed) == (len(fewest), True)


@pytest.mark.parametrize("seed", range(25))
def test_a_small_cluster_ends_near_the_lowest_cost_that_there_is(seed):
    rng = np.random.default_rng(seed)
    capacity = rng.choice([8, 12, 16], 4)
    pods = [(i % 4, rng.integers(1, 5)) for i in range(7)]
    prices, sizes = capacity + rng.integers(0, 4, 4), [size for _, size in pods]
    fitting = (
        at for at in product(range(4), repeat=7) if (np.bincount(at, sizes, 4) <= capacity).all()
    )
    lowest = min(prices[list(set(at))].sum() for at in fitting)
    _, at = emptied(problem(capacity, pods), prices)
    assert prices[np.unique(at)].sum() == lowest


@pytest.mark.parametrize("seed", range(2))
def test_emptying_fits_at_every_step_repeats_itself_and_leaves_nothing_to_do(seed):
    capacity, pods, allowed = scattered(seed, 40, 0.45)
    prices = capacity @ [4, 0.25]
    given = problem(capacity, pods, 0.9, allowed)
    chains, at = emptied(given, prices)
    assert len(chains) >= 10
    assert emptied(given, prices)[0] == chains
    gone = [chain.node for chain in chains]
    after = problem(
        capacity, [(n, *pod[1:]) for n, pod in zip(at, pods, strict=True)], 0.9, allowed
    )
    after.allowed[:, gone] = False
    assert emptied(after, prices)[0] == []


def test_a_pod_makes_way_so_that_a_node_can_be_emptied():
    pods = [(0, 4), (1, 5), (1, 2), (2, 8)]
    chains, _ = emptied(problem([10] * 3, pods, allowed={1: [], 3: []}), [1, 1, 1])
    assert [transfer[:2] for transfer in chains[0].transfers] == [(2, 2), (0, 1)]


def test_replicas_that_must_be_apart_stay_apart():
    given = problem([10] * 4, [(0, 1), (1, 1), (2, 1), (3, 1)], groups=[0, 0, 0, ALONE])
    assert len(set(emptied(given, [1] * 4)[1][:3])) == 3


@pytest.mark.parametrize("most", [0, 3, 11])
def test_the_limit_on_moves_is_kept_with_whole_nodes(most):
    capacity, pods, _ = scattered(1, 20, 0.4)
    chains, _ = emptied(replace(problem(capacity, pods), most_moves=most), capacity[:, 0])
    assert most / 2 <= sum(len(chain.transfers) for chain in chains) <= most


def test_a_swap_relieves_where_no_move_can():
    given = problem([20, 20], [(0, 6), (0, 5), (1, 4), (1, 4)], limit=0.5)
    chains = relieve(given, [0])
    assert carry_out(given, chains)[1].max() <= 10
    assert [transfer.overfills for transfer in chains[0].transfers] == [True, False]


@pytest.mark.parametrize("seed", range(8))
def test_relief_puts_no_node_over_its_limit(seed):
    capacity, pods, allowed = scattered(seed, 30, 0.5)
    given = problem(capacity, pods, 0.7, allowed)
    hot = np.flatnonzero((given.load > given.limit).any(axis=0)).tolist()
    _, load = carry_out(given, relieve(given, hot))
    still = set(np.flatnonzero((load > given.limit).any(axis=0)).tolist())
    assert still < set(hot)
    assert len(still) <= 1


def test_room_is_made_for_the_highest_priority_with_the_fewest_moves():
    running = [(0, 1), (0, 1), (0, 1), (1, 2), (2, 5)]
    given = problem([8] * 3, [*running, (NOWHERE, 8), (NOWHERE, 7)])
    (chain,) = admit(given, {5: 0, 6: 10})
    assert [transfer.pod for transfer in chain.transfers] == [3, 6]
    carry_out(given, [chain])


def test_it_can_be_cancelled():
    def cancelled():
        raise TimeoutError

    capacity, pods, _ = scattered(1, 10, 0.4)
    with pytest.raises(TimeoutError):
        emptied(replace(problem(capacity, pods), check_cancelled=cancelled), capacity[:, 0])


def test_the_best_order_is_the_one_that_stays_applied():
    taken = []

    def attempt(order):
        for size in order:
            if sum(taken) + size <= 10:
                taken.append(size)
        return Trial((-len(taken),), set(order) - set(taken))

    best = best_order([9, 5, 4, 8], attempt, taken.clear, 100)
    assert (sorted(taken), best.left) == ([4, 5], {8, 9})


def test_room_is_made_for_the_smaller_pod_first_so_that_it_takes_no_other():
    running = [(0, 2), (1, 5), (2, 5), (3, 3), (3, 3)]
    given = problem([8] * 4, [*running, (NOWHERE, 8), (NOWHERE, 4)], allowed={6: [3]})
    assert [chain.transfers[-1].pod for chain in admit(given, {5: 0, 6: 0})] == [6, 5]


def test_large_pods_that_fit_nowhere_else_do_not_hide_the_node_that_can_be_freed():
    whole = [(node, 8) for node in range(20)]
    small = [(node, 1) for node in (20, 21) for _ in range(4)]
    given = problem([8] * 22, [*whole, *small, (NOWHERE, 8)])
    (chain,) = admit(given, {28: 0})
    assert len(chain.transfers) == 5
