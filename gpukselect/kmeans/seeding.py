"""Greedy k-means++ (Arthur and Vassilvitskii, 2007). Each prefix of a run seeds a smaller k."""

import numpy as np

from ..backends.compiled.jit import inlined, kernel
from ..backends.compiled.layout import TILE, Cloud, buffer, direct_lanes
from ..backends.compiled.simd import lane_count, lanes, store, where
from ..data.block import Array


def trials(k: int, rng: np.random.Generator) -> Array:
    """The random numbers of one greedy run: a few candidates for each centre."""
    return rng.random((k, 2 + int(np.log(k))))


def seed_rows(rows: Array, weights: Array, k: int, rng: np.random.Generator) -> tuple[Array, float]:
    """Up to k distinct rows by plain k-means++, and the inertia about them."""
    return seed(Cloud.of(rows, weights), rng.random((k, 1)))


@inlined
def _weigh(weights: Array, squared: Array, costs: Array) -> float:
    """Write each tile's weighted sum of `squared`, and return the total."""
    total = 0.0
    for tile in range(len(costs)):
        cost = 0.0
        for i in range(TILE):
            cost += weights[tile, i] * squared[tile, i]
        costs[tile] = cost
        total += cost
    return total


@inlined
def _pick(weights: Array, squared: Array, costs: Array, target: float) -> int:
    """The point at which the running sum passes `target`; never one that adds nothing."""
    tile = point = 0
    left = target
    for at in range(len(costs)):
        if costs[at] > 0 and target >= 0:
            tile, left = at, target
            target -= costs[at]
    for i in range(TILE):
        if weights[tile, i] * squared[tile, i] > 0 and left >= 0:
            point = i
            left -= weights[tile, i] * squared[tile, i]
    return tile * TILE + point


@kernel
def seed(cloud: Cloud, uniforms: Array) -> tuple[Array, float]:
    """Positions of the chosen points, fewer if the distinct ones run out, and their inertia."""
    rows, lines, given = cloud
    tiles = len(rows) // TILE
    width, chosen = len(lines) // tiles, np.empty(len(uniforms), np.int64)
    weights, nearest = buffer(tiles, TILE, given), buffer(tiles, TILE, rows)
    trial, best = buffer(tiles, TILE, rows), buffer(tiles, TILE, rows)
    for i in range(len(given)):
        weights[i // TILE, i % TILE], nearest[i // TILE, i % TILE] = given[i], 1
    costs, spare = np.empty(tiles), np.empty(tiles)
    cost = 0.0
    for c in range(len(uniforms)):
        total = _weigh(weights, nearest, costs)
        if total == 0:
            return chosen[:c], 0.0
        cost = np.inf
        for t in range(uniforms.shape[1] if c else 1):
            pick = np.uint64(_pick(weights, nearest, costs, uniforms[c, t] * total))
            for tile in range(tiles):
                for i in range(0, TILE, lane_count(lines)):
                    squared = direct_lanes(lines, tile, i, width, rows, pick)
                    before = lanes(nearest, tile, i) if c else squared
                    store(trial, tile, i, where(before < squared, before, squared))
            trial_cost = _weigh(weights, trial, spare)
            if trial_cost < cost:
                cost, chosen[c] = trial_cost, pick
                trial, best = best, trial
        nearest, best = best, nearest
    return chosen, cost
