"""How the rows lie across the border between each two neighbouring clusters."""

import numpy as np

from ..compiled.jit import kernel
from ..data.block import Array
from .evidence import Evidence, shifted_distances
from .outliers import scant

BINS = 16  # on each side of a border; a cluster's centre is halfway along its side
NEIGHBOURS = 24
SHRINKAGE = 0.2
STRAY_ROWS = 8  # a lone row looks like a sharp peak


def borders(evidence: Evidence, centers: Array) -> tuple[Array, Array]:
    """Histograms of shape (k, k, 2, BINS), and which clusters are more than a few stray rows.

    Entry [i, j] bins cluster i's rows by their distance from its border with j, summing their
    weights and their squared weights.
    """
    k, weights = len(centers), evidence.weights
    centers = evidence.project(centers)
    labels = shifted_distances(evidence.rows, centers).argmin(axis=1)
    whitening = _whitening(evidence.spread - centers[labels], weights, k)
    rows, centers = evidence.rows @ whitening, centers @ whitening
    spread = rows if evidence.spread is evidence.rows else evidence.spread @ whitening

    # One step of Lloyd's algorithm lets the borders follow the clusters' common shape.
    labels = shifted_distances(rows, centers).argmin(axis=1)
    members = np.zeros((k, len(rows)))
    members[labels, np.arange(len(rows))] = weights
    sizes = np.bincount(labels, weights, k)
    np.divide(members @ rows, sizes[:, None], out=centers, where=sizes[:, None] > 0)

    # A row pulls its own centre toward it, which would open a false gap. Undo the pull.
    distances = shifted_distances(spread, centers)
    residuals = rows - centers[labels]
    others = np.maximum(1 - weights / sizes[labels], 1e-3)
    distances[np.arange(len(rows)), labels] += np.vecdot(residuals, residuals) * (others**-2 - 1)
    alive = ~scant(np.bincount(labels, minlength=k), STRAY_ROWS)
    distances[:, ~alive] = np.inf

    apart = shifted_distances(centers, centers) + np.vecdot(centers, centers)[:, None]
    near = np.ascontiguousarray(np.argsort(apart, axis=1)[:, : NEIGHBOURS + 1])
    paired = np.zeros((k, k), bool)
    np.put_along_axis(paired, near[:, 1:], True, axis=1)
    paired |= paired.T
    histograms = np.zeros((k, k, 2, BINS))
    _bin_rows(distances, weights, apart, paired, near, histograms)
    return histograms, alive


def _whitening(residuals: Array, weights: Array, k: int) -> Array:
    """A map that makes the clusters rounder on average: the more rows, the further it goes."""
    count, columns = residuals.shape
    residuals *= np.sqrt(weights)[:, None]
    variances, axes = np.linalg.eigh(residuals.T @ residuals)
    if variances[-1] <= 0:
        return axes
    shrinkage = min(1, SHRINKAGE + 2 * columns / max(count - k, 1))
    return axes / np.sqrt((1 - shrinkage) * variances / variances.mean() + shrinkage)


@kernel
def _bin_rows(
    distances: Array,
    weights: Array,
    apart: Array,
    paired: Array,
    near: Array,
    out: Array,
) -> None:
    """A row counts toward j only if, moved straight to that border, it meets no third cluster.

    Those rows fill a prism, so flat data gives a flat histogram. Two whole cells narrow toward
    their border, and would show a valley in any data. `apart` holds the centres' squared
    distances, `paired` says which are neighbours, and `near` lists each one's nearest.
    """
    for row in range(len(weights)):
        i, least = 0, np.inf
        for j in range(len(apart)):
            i, least = (j, distances[row, j]) if distances[row, j] < least else (i, least)
        for j in range(len(apart)):
            lead = distances[row, j] - least
            if j == i or not paired[i, j] or not lead < 2 * apart[i, j]:
                continue
            way = lead / (2 * apart[i, j])
            facing = True
            for b in range(near.shape[1]):
                third = np.uint32(near[i, b])
                closing = way * (apart[i, j] + apart[i, third] - apart[j, third])
                if distances[row, third] - least < closing and third not in (i, j):
                    facing = False
                    break
            if facing:
                at = min(int(way * BINS), BINS - 1)
                out[i, j, 0, at] += weights[row]
                out[i, j, 1, at] += weights[row] ** 2
