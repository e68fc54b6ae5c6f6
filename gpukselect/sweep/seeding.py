"""Greedy k-means++ (Arthur and Vassilvitskii, 2007). Each prefix of a run seeds a smaller k."""

import numpy as np

from ..compiled import kernel
from ..data.block import Array


def trials(k: int, rng: np.random.Generator) -> Array:
    """The random numbers of one greedy run: a few candidates for each centre."""
    return rng.random((k, 2 + int(np.log(k))))


def seed_rows(rows: Array, weights: Array, k: int, rng: np.random.Generator) -> tuple[Array, float]:
    """Up to k distinct rows by plain k-means++, and the inertia about them."""
    return seed(np.ascontiguousarray(rows.T), weights, rng.random((k, 1)))


@kernel
def seed(columns: Array, weights: Array, uniforms: Array) -> tuple[Array, float]:
    """Positions of the chosen points, fewer if the distinct ones run out, and their inertia."""
    count = len(weights)
    chosen = np.empty(len(uniforms), np.int64)
    cumulative = np.empty(count)
    nearest = np.empty(count, columns.dtype)
    trial, best = np.empty(count, columns.dtype), np.empty(count, columns.dtype)
    cost = 0.0
    for c in range(len(uniforms)):
        total = 0.0
        for i in range(count):
            total += weights[i] * nearest[i] if c else weights[i]
            cumulative[i] = total
        if total == 0:
            return chosen[:c], 0.0
        cost = np.inf
        for t in range(uniforms.shape[1] if c else 1):
            pick, high, target = 0, count - 1, uniforms[c, t] * total
            while pick < high:
                middle = (pick + high) // 2
                if cumulative[middle] > target:
                    high = middle
                else:
                    pick = middle + 1
            for i in range(count):
                trial[i] = 0
            for j in range(len(columns)):
                column, value = columns[j], columns[j, pick]
                for i in range(count):
                    trial[i] += (column[i] - value) * (column[i] - value)
            trial_cost = 0.0
            for i in range(count):
                trial[i] = nearest[i] if c and nearest[i] < trial[i] else trial[i]
                trial_cost += weights[i] * trial[i]
            if trial_cost < cost:
                cost, chosen[c] = trial_cost, pick
                trial, best = best, trial
        nearest, best = best, nearest
    return chosen, cost
