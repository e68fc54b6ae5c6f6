"""The sweep's two halves: fit every k on a sample, then finish on all rows."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from ..backends.protocol import Backend, Centers, Fitter
from ..data.block import Array, Block, to_host
from ..data.space import Space
from ..partitions.local import Local
from .coreset import coreset
from .dataset import Dataset
from .fit import Fit
from .growth import grow
from .lloyd import CONVERGED, SMALL_K, StoppingRule, lloyd, settle
from .projection import search_basis
from .sample import Sample
from .search import search
from .seeding import seed_rows

NARROW = 8  # columns, up to which local optima are many and close, and more rows are cheap
LEAST_SAMPLE = 10_000
ROWS_PER_CENTER = 128  # in the sample, at least
CONVERGED_ROWS = 20_000  # up to which data that is its own sample runs to convergence
COPIED_VALUES = 2**24  # of rows that live elsewhere, up to which they are fitted on a copy
LEAST_PASSES = 4  # over all rows, that a k may take
SEEDING_ROWS = 512  # at least, among which the first centres of a large k are chosen
# One run of the search on few rows is quick, and spares a first call the compiling of growth.
FEW_ROWS = 5000
MOST_IN_ONE_RUN = 420
DESCENT_DISTANCES = 2**25  # `Backend.descend` keeps each row's distance to each centre
ON_A_SAMPLE = StoppingRule(1e-4, 20, momentum=0.7)


def sample_size(data: Dataset, k: int) -> int:
    """Centres fitted on m rows lose about k / m of the inertia, whatever the number of columns."""
    rows, columns = data.stats.rows, data.parts.shape[1]
    if columns <= NARROW:
        wanted = min(rows // 8, max(65_536, 4096 * k))
    else:  # Growth takes more steps on the sample than the search does.
        wanted = min(rows // (16 if k <= most_searched(columns) else 40), 2048 * k)
    return max(wanted, LEAST_SAMPLE, ROWS_PER_CENTER * k)


def fit_sample(
    backend: Backend,
    block: Block,
    ks: Iterable[int],
    n_init: int,
    rng: np.random.Generator,
    *,
    spherical: bool = False,
    stopping: StoppingRule = ON_A_SAMPLE,
    known: Mapping[int, Fit] | None = None,
) -> dict[int, Fit]:
    """Fit working rows of positive weight at every k for which there are enough distinct ones.

    A small k is searched for with `n_init` restarts. A large one, or any if `n_init` is 0, grows
    from the fit of a smaller k, which may be among those `known` already.
    """
    block, ks, fits = backend.hold(block), sorted(set(ks)), {}
    most = most_searched(block.values.shape[1]) if n_init else 0
    if n_init == 1 and len(block) <= FEW_ROWS:
        most = MOST_IN_ONE_RUN
    if small := [k for k in ks if k <= most]:
        starts = _search(backend, block, small, n_init, rng)
        fits = refine(backend, block, starts, spherical=spherical, stopping=stopping)
    if large := [k for k in ks if k > most]:
        smaller = {k: fit for k, fit in {**(known or {}), **fits}.items() if k <= large[0]}
        start = smaller[max(smaller)].centers if smaller else _seeds(block, large[0], rng)
        space = Space.identity(block.values.shape[1], block.values.dtype, spherical)
        stopping = _above_noise(stopping, block, 1 / ROWS_PER_CENTER)
        fits |= grow(backend, block, space, start, large, stopping)
    return fits


def most_searched(n_columns: int) -> int:
    """The largest k at which restarts repay their cost. Few columns have more local optima."""
    return int(np.clip(2048 // n_columns, SMALL_K, 192))


def _seeds(block: Block, k: int, rng: np.random.Generator) -> Array:
    """Distinct rows, about a quarter of k, from which its fit can grow."""
    some = slice(None, None, -(-len(block) // max(SEEDING_ROWS, 2 * k)))
    rows, weights = to_host(block.values[some]), to_host(block.weights)[some].copy()
    return rows[seed_rows(rows, weights, -(-k // 4), rng)[0]]


def refine(
    backend: Backend,
    block: Block,
    starts: Mapping[int, Array],
    *,
    spherical: bool = False,
    stopping: StoppingRule = ON_A_SAMPLE,
) -> dict[int, Fit]:
    """Fit working rows from these centres. A k that cannot fill its clusters is left out."""
    block = backend.hold(block)
    space = Space.identity(block.values.shape[1], block.values.dtype, spherical)
    starts = {k: space.admit(centers) for k, centers in starts.items()}
    stopping = _above_noise(stopping, block, max(starts, default=0) / len(block))
    return settle(Local(backend, block), space, starts, stopping, block)


def _above_noise(stopping: StoppingRule, block: Block, noise: float) -> StoppingRule:
    """Gains far below a sample's own error, a share of about k / m, are not real."""
    if len(block) <= LEAST_SAMPLE:
        return stopping
    return replace(stopping, tolerance=max(stopping.tolerance, noise / 10))


def finish(data: Dataset, sample: Sample, fits: Mapping[int, Fit]) -> dict[int, Fit]:
    """Carry the sample's fits over all rows. Their labels are kept if the rows are resident."""
    parts, space, backend = data.parts, data.space, data.parts.backend
    starts = {k: space.admit(fit.means) for k, fit in fits.items()}
    if isinstance(backend, Fitter):
        starts = _fit_with(backend, data, sample, starts)
    stopping = _stopping_rule(data.stats.rows, parts.shape[1])
    if sample.complete and len(sample) <= CONVERGED_ROWS:
        stopping, starts = CONVERGED, _descended(backend, space, sample.block, starts)
    if not parts.resident and stopping.passes > LEAST_PASSES:
        # Each pass is a round of the cluster or a reading of the file, so take them on a copy.
        passes = LEAST_PASSES
        if (copy := _all_rows(data, sample)) is not None:
            plain = Space.identity(parts.shape[1], space.dtype, space.spherical)
            local = lloyd(Local(backend, backend.hold(copy)), plain, starts, stopping)
            starts, passes = {k: fit.centers for k, fit in local.items()}, 1
        stopping = replace(stopping, passes=passes)
    return settle(parts, space, starts, stopping, sample.block, keep=True)


def _all_rows(data: Dataset, sample: Sample) -> Block | None:
    """The working rows of positive weight, unless they are too many to bring to this process."""
    if data.parts.shape[0] * data.parts.shape[1] > COPIED_VALUES:
        return sample.block if sample.complete else None
    pieces = data.parts.reduce(partial(_working_rows, data.space))
    rows, weights = map(np.concatenate, zip(*pieces, strict=True))
    return Block(rows, weights)


def _working_rows(space: Space, backend: Backend, block: Block) -> list[tuple[Array, Array]]:
    weights = np.ones(len(block)) if block.weights is None else to_host(block.weights)
    return [(to_host(backend.prepare(block.values, space))[weights > 0], weights[weights > 0])]


def _descended(
    backend: Backend, space: Space, block: Block, starts: dict[int, Array]
) -> dict[int, Array]:
    """Converged on the sample's copy of all the rows, if a step there costs less than a pass."""
    rows = block.values
    small = rows.size <= backend.descent_values and len(rows) * sum(starts) <= DESCENT_DISTANCES
    if space.spherical or not small:
        return starts
    stack = Centers.stack(starts.values())
    found, _, _ = backend.descend(to_host(rows), to_host(block.weights), stack, CONVERGED.passes)
    return {k: found.values[span] for k, span in zip(starts, found.spans(), strict=True)}


def _fit_with(
    fitter: Fitter, data: Dataset, sample: Sample, starts: Mapping[int, Array]
) -> dict[int, Array]:
    """On all rows where they are on one device, otherwise on the sample."""
    block, space = sample.block, Space.identity(data.parts.shape[1], data.space.dtype)
    if isinstance(data.parts, Local) and fitter.fits_whole(data.parts.block, data.space):
        block, space = data.parts.block, data.space
    return {k: data.space.admit(found) for k, found in fitter.fit(block, space, starts).items()}


def _stopping_rule(n_rows: int, n_columns: int) -> StoppingRule:
    """The cheaper a pass, the closer we come to convergence."""
    tolerance = 1e-3 * min(1, n_rows / 200_000) ** 2
    passes = int(np.clip(10**6 // n_rows, LEAST_PASSES, 100))
    return StoppingRule(tolerance, passes, per_center=tolerance * n_columns / 512)


def _search(
    backend: Backend, block: Block, ks: list[int], n_init: int, rng: np.random.Generator
) -> dict[int, Array]:
    rows, basis = block.values, search_basis(backend, block.values, ks[-1], rng)
    if basis is not None:
        rows = backend.product(rows, backend.xp.asarray(basis, rows.dtype))
    size = 1536 if rows.shape[1] <= NARROW and len(rows) > LEAST_SAMPLE else 768
    points, weights = coreset(backend, Block(rows, block.weights), max(size, 12 * ks[-1]))
    ks = [k for k in ks if k <= len(points)]
    found = search(backend, points, weights, ks, n_init, rng) if ks else {}
    return found if basis is None else {k: centers @ basis.T for k, centers in found.items()}
