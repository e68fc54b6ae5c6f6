"""Ways out of a local optimum: split a cluster, merge two, or do both at once."""

import numpy as np

from ..backends.compiled.jit import inner, kernel
from ..backends.compiled.layout import Cloud, buffer, direct
from ..backends.compiled.simd import SPAN, span, store, total
from ..data.block import Array

SPLITS = 2  # tried at k + 1
MERGES = 2  # tried at k − 1
SWAPS = 3  # tried at k


@inner
def halve(
    points: Array, weights: Array, labels: Array, centers: Array, mass: Array, halves: Array
) -> Array:
    """Split every cluster in two, into `halves`, and return the inertia that each split saves.

    Two cuts face the cluster's farthest point: one through the centre, which finds two groups
    side by side, and one halfway out, which finds a small group far away.
    """
    k, width = centers.shape
    reach, far = np.zeros(k), np.zeros(k, np.int64)
    for i in range(len(labels)):
        squared = direct(centers, labels[i], points, i)
        if squared > reach[labels[i]]:
            reach[labels[i]], far[labels[i]] = squared, i

    gains, cuts = np.zeros(k), np.zeros(k)
    normals = buffer(k, width, centers)
    for attempt in range(2):
        for c in range(k):
            cuts[c] = attempt * reach[c] / 2
            for j in range(width):
                normals[c, j] = points[far[c], j] - centers[c, j]
        for _ in range(3 - attempt):
            beyond, sums = np.zeros(k), buffer(k, width, centers)
            for i in range(len(labels)):
                c = labels[i]
                back = (span(centers, c, 0) - span(points, i, 0)) * span(normals, c, 0)
                for j in range(SPAN, width, SPAN):
                    back += (span(centers, c, j) - span(points, i, j)) * span(normals, c, j)
                w = weights[i] * (-total(back) > cuts[c])
                beyond[c] += w
                for j in range(0, width, SPAN):
                    step = (span(centers, c, j) - span(points, i, j)) * w
                    store(sums, c, j, span(sums, c, j) - step)
            for c in range(k):
                rest = mass[c] - beyond[c]
                if beyond[c] == 0 or rest <= 1e-12 * mass[c]:
                    continue
                length = 0.0
                for j in range(width):
                    length += sums[c, j] * sums[c, j]
                    normals[c, j] = sums[c, j]
                cuts[c] = length * (1 / beyond[c] - 1 / rest) / 2
                gain = length * (1 / beyond[c] + 1 / rest)
                if gain > gains[c]:
                    gains[c] = gain
                    for j in range(width):
                        halves[0, c, j] = centers[c, j] + sums[c, j] / beyond[c]
                        halves[1, c, j] = centers[c, j] - sums[c, j] / rest
    return gains


@inner
def _pair(centers: Array, mass: Array, partners: Array) -> Array:
    """Each cluster's cheapest later partner, and the inertia that merging adds (Ward's cost)."""
    costs = np.full(len(centers), np.inf)
    for a in range(len(centers)):
        for b in range(a + 1, len(centers)):
            product = mass[a] * mass[b]
            cost = product and product / (mass[a] + mass[b]) * direct(centers, a, centers, b)
            if cost < costs[a]:
                costs[a], partners[a] = cost, b
    return costs


@inner
def _pop_least(values: Array) -> int:
    """The position of the least value, which becomes infinite; −1 once they all are."""
    least = 0
    for i in range(len(values)):
        least = i if values[i] < values[least] else least
    found = values[least] < np.inf
    values[least] = np.inf
    return least if found else -1


@inner
def _write(centers: Array, mass: Array, halves: Array, move: Array, out: Array) -> int:
    """Write the centres after splitting move[0] and merging move[1] with move[2]; count them."""
    split, a, b = move[0], move[1], move[2]
    count = 0
    for c in range(len(centers)):
        if c == b:
            continue
        share = mass[b] / (mass[a] + mass[b]) if c == a and mass[b] > 0 else 0.0
        for j in range(out.shape[1]):
            out[count, j] = centers[c, j] + share * (centers[b, j] - centers[c, j])
            if c == split:
                out[count, j], out[count + 1, j] = halves[0, c, j], halves[1, c, j]
        count += 1 + (c == split)
    return count


@kernel
def propose(cloud: Cloud, solution: Array, labels: Array) -> tuple[Array, Array]:
    """The most promising starts near one solution. Start i is `starts[i, :sizes[i]]`."""
    (points, _, weights), (k, width) = cloud, solution.shape
    centers, mass = buffer(k, points.shape[1], solution), np.zeros(k)
    for c in range(k):
        for j in range(width):
            centers[c, j] = solution[c, j]
    for i in range(len(labels)):
        mass[labels[i]] += weights[i]
    halves, partners = np.empty((2, k, points.shape[1])), np.zeros(k, np.int64)
    gains = halve(points, weights, labels, centers, mass, halves)
    costs = _pair(centers, mass, partners)

    losses, swaps = np.empty(k), np.empty(k * k)
    for c in range(k):
        losses[c] = -gains[c] if gains[c] > 0 else np.inf
        for a in range(k):
            swaps[c * k + a] = np.inf if c in (a, partners[a]) else losses[c] + costs[a]

    starts = np.empty((SPLITS + MERGES + SWAPS, k + 1, width))
    sizes, move = np.zeros(len(starts), np.int64), np.empty(3, np.int64)
    for at in range(len(starts)):
        split = merge = -1
        if at < SPLITS:
            split = _pop_least(losses)
        elif at < SPLITS + MERGES:
            merge = _pop_least(costs)
        else:
            swap = _pop_least(swaps)
            if swap >= 0:
                split, merge = swap // k, swap % k
        if split >= 0 or merge >= 0:
            move[0], move[1], move[2] = split, merge, partners[merge] if merge >= 0 else -1
            sizes[at] = _write(centers, mass, halves, move, starts[at])
    return starts, sizes
