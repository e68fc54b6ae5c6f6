"""For `k=None`: look for an elbow far beyond the usual range."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..backends.formulas import tie_margin
from ..criteria.elbow import around
from ..data.block import Array, Block, to_host
from ..kmeans.lloyd import StoppingRule
from ..kmeans.sample_fits import SampleFits
from ..kmeans.sweep import FEW_ROWS
from .evidence import ALWAYS_TRIED, LEAST_ROWS
from .observations import DIRECTIONS, few_directions

USUAL_LIMIT = 300
LIMIT = 2000  # where the rows lie in many small clumps
GROWTH = 1.4
BEND = 1.4  # the slope of log inertia on log k before a knee, over that after it
ZOOM = 4
MARGIN = 2
ROWS_PER_CLUSTER = 20  # at the limit, on which the probes are fitted
CLUMP_ROWS = 6 * LIMIT  # among which the neighbours are found
CLUMP_QUERIES = 64
CLUMP_GAP = 1.4  # how many times nearer than in a continuous cloud
ROUGH = StoppingRule(1e-2, 2)


def probe_limit(sample_fits: SampleFits) -> int:
    """How far to probe: beyond the usual limit only if the rows lie in many small clumps.

    In a continuous cloud, the distance to the j-th neighbour grows as a power of j. That power is
    read off the far neighbours, which such a clump would not hold, and carried back to a near one.
    """
    rows = sample_fits.block.values
    if len(rows) <= LEAST_ROWS * USUAL_LIMIT:
        return USUAL_LIMIT
    if len(rows) > CLUMP_ROWS:
        rows = rows[np.linspace(0, len(rows) - 1, CLUMP_ROWS).astype(np.int64)]
    distances = _distances(rows[:: len(rows) // CLUMP_QUERIES][:CLUMP_QUERIES], rows)
    distances[distances == 0] = distances.max() or 1  # Copies of a row are not a group about it.
    ranks = np.ceil(len(rows) / np.array([2 * LIMIT, USUAL_LIMIT / 1.5, USUAL_LIMIT / 6]))
    distances.sort(axis=1)
    near, middle, far = np.log(distances[:, ranks.astype(np.int64) - 1]).T
    inner, outer = np.diff(np.log(ranks - 0.5))
    gap = np.median(middle - near - (far - middle) * inner / outer)
    return LIMIT if gap > np.log(CLUMP_GAP) else USUAL_LIMIT


def _distances(queries: Array, rows: Array) -> Array:
    """(queries, rows) on the host, in float64 so that tight clumps show. A copy is at exactly 0."""
    queries, parts = to_host(queries).astype(np.float64), []
    margin, size = tie_margin(queries.dtype, rows.shape[1]), max(1, 2**18 // rows.shape[1])
    for first in range(0, len(rows), size):
        some = to_host(rows[first : first + size]).astype(np.float64)
        lengths = np.vecdot(queries, queries)[:, None] + np.vecdot(some, some)
        squared = lengths - 2 * (queries @ some.T)
        parts.append(np.sqrt(squared * (squared > margin * lengths)))
    return np.hstack(parts)


def probed(sample_fits: SampleFits, limit: int) -> SampleFits:
    """With fits around the last knee up to the limit, if there is one.

    The probes go all the way, since a 10 × 10 grid of groups looks settled at 10.
    """
    top = min(limit * GROWTH, len(sample_fits) // LEAST_ROWS)
    if max(sample_fits.fits) < ALWAYS_TRIED or top < ALWAYS_TRIED * GROWTH:
        return sample_fits
    scout = _scout(sample_fits.thinned(ROWS_PER_CLUSTER * limit))
    scout = replace(scout, n_init=int(len(scout) <= FEW_ROWS and limit == USUAL_LIMIT))
    first = ALWAYS_TRIED / GROWTH
    steps = round(np.log(top / first) / np.log(GROWTH))
    ks = np.geomspace(first, top, steps + 1).round().astype(int).tolist()
    scout = scout.fitted(ks, ROUGH)
    slopes = np.maximum(-np.diff(_logs(scout.inertias, ks)) / np.diff(np.log(ks)), 1e-3)
    bends = dict(zip(ks[1:-1], slopes[:-1] / slopes[1:], strict=True))
    knees = [k for k, bend in bends.items() if bend >= BEND]
    if not knees:
        # A curve that is still steepening may have its knee beyond the limit. Valleys will tell.
        steepening = top > limit and slopes[-1] > BEND**2 * slopes[-4]
        return also_fitted(sample_fits, [limit - 1, limit]) if steepening else sample_fits
    # A knee between two probes bends the curve at both.
    knee = max((k for k in knees if k * GROWTH * 1.1 > knees[-1]), key=bends.__getitem__)
    low, high = ks[ks.index(knee) - 1], ks[ks.index(knee) + 1]
    knee = _corner(scout, low, high)
    window = around(range(knee - MARGIN, knee + MARGIN + 1))
    return also_fitted(sample_fits, [k for k in window if k > ALWAYS_TRIED])


def _corner(scout: SampleFits, low: int, high: int) -> int:
    """The k whose inertia lies furthest below the chord, found by narrowing in on it."""
    corner, step = low, high - low
    while step > 1:
        first, last = max(low, corner - step), min(high, corner + step)
        step = -(-step // ZOOM)
        scout = scout.fitted(set(range(first, last, step)) - set(scout.fits), ROUGH)
        ks = np.array([k for k in range(low, high + 1) if k in scout.fits or k in (low, high)])
        curve = _logs(scout.inertias, ks.tolist())
        chord = np.interp(np.log(ks), np.log([low, high]), curve[[0, -1]])
        corner = int(ks[(chord - curve).argmax()])
    return corner


def also_fitted(sample_fits: SampleFits, ks: list[int]) -> SampleFits:
    """At large k, repair from the neighbours does more than restarts, at far less cost."""
    return replace(replace(sample_fits, n_init=1).fitted(ks), n_init=sample_fits.n_init)


def _scout(sample_fits: SampleFits) -> SampleFits:
    """A copy of the sample on which rough fits at large k are cheap."""
    rows, backend = sample_fits.block.values, sample_fits.backend
    if rows.shape[1] > DIRECTIONS:
        rows = backend.product(rows, few_directions(backend, rows, sample_fits.rng))
    return replace(sample_fits, block=Block(rows, sample_fits.weights), spherical=False)


def _logs(inertias: Mapping[int, float], ks: list[int]) -> Array:
    """A k with no fit is beyond the distinct rows, where no inertia is left."""
    floor = 1e-12 * max(inertias.values(), default=0) or 1.0
    return np.log([inertias.get(k, 0) + floor for k in ks])
