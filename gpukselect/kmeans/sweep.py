"""The sweep's two halves: fit every k on a sample, then finish on all rows."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from ..backends.protocol import Backend, Centers, Fitter
from ..data.block import Array, Block, to_host
from ..data.space import Space
from ..partitions.local import Local
from .coreset import coreset
from .dataset import Dataset
from .fit import Fit
from .lloyd import CONVERGED, StoppingRule, lloyd, settle
from .projection import search_basis
from .sample import Sample
from .search import search

NARROW = 8  # columns, up to which local optima are many and close, and more rows are cheap
LEAST_SAMPLE = 10_000
DESCENT_DISTANCES = 2**25  # `Backend.descend` keeps each row's distance to each centre
ON_A_SAMPLE = StoppingRule(1e-4, 20, momentum=0.7)


def sample_size(data: Dataset, k: int) -> int:
    """Centres fitted on m rows lose about k / m of the inertia, whatever the number of columns."""
    share = data.stats.rows // (8 if data.parts.shape[1] <= NARROW else 16)
    return int(np.clip(share, max(LEAST_SAMPLE, 128 * k), max(65_536, 4096 * k)))


def fit_sample(
    backend: Backend,
    block: Block,
    ks: Iterable[int],
    n_init: int,
    rng: np.random.Generator,
    *,
    spherical: bool = False,
    stopping: StoppingRule = ON_A_SAMPLE,
) -> dict[int, Fit]:
    """Fit working rows of positive weight at every k for which there are enough distinct ones."""
    block = backend.hold(block)
    starts = _search(backend, block, sorted(set(ks)), n_init, rng)
    return refine(backend, block, starts, spherical=spherical, stopping=stopping)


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
    if len(block) > LEAST_SAMPLE:  # Gains far below a sample's own error, k / m, are not real.
        error = max(starts, default=0) / len(block)
        stopping = replace(stopping, tolerance=max(stopping.tolerance, error / 10))
    starts = {k: space.admit(centers) for k, centers in starts.items()}
    return settle(Local(backend, block), space, starts, stopping, block)


def finish(data: Dataset, sample: Sample, fits: Mapping[int, Fit]) -> dict[int, Fit]:
    """Carry the sample's fits over all rows. Their labels are kept if the rows are resident."""
    starts = {k: data.space.admit(fit.means) for k, fit in fits.items()}
    if isinstance(fitter := data.parts.backend, Fitter):
        starts = _fit_with(fitter, data, sample, starts)
    stopping = CONVERGED if sample.complete else _stopping_rule(data.stats.rows)
    if sample.complete:
        starts = _converge(data, sample.block, starts)
    return settle(data.parts, data.space, starts, stopping, sample.block, keep=True)


def _converge(data: Dataset, block: Block, starts: dict[int, Array]) -> dict[int, Array]:
    """On the sample's copy of all the rows, where a step costs far less than a pass."""
    backend, space, rows = data.parts.backend, data.space, block.values
    small = rows.size <= backend.descent_values and len(rows) * sum(starts) <= DESCENT_DISTANCES
    if small and not space.spherical:
        stack = Centers.stack(starts.values())
        found, _, _ = backend.descend(
            to_host(rows), to_host(block.weights), stack, CONVERGED.passes
        )
        return {k: found.values[span] for k, span in zip(starts, found.spans(), strict=True)}
    if data.parts.resident:
        return starts
    plain = Space.identity(rows.shape[1], rows.dtype, space.spherical)
    return {
        k: fit.centers for k, fit in lloyd(Local(backend, block), plain, starts, CONVERGED).items()
    }


def _fit_with(
    fitter: Fitter, data: Dataset, sample: Sample, starts: Mapping[int, Array]
) -> dict[int, Array]:
    """On all rows where they are on one device, otherwise on the sample."""
    block, space = sample.block, Space.identity(data.parts.shape[1], data.space.dtype)
    if isinstance(data.parts, Local) and fitter.fits_whole(data.parts.block, data.space):
        block, space = data.parts.block, data.space
    return {k: data.space.admit(found) for k, found in fitter.fit(block, space, starts).items()}


def _stopping_rule(rows: int) -> StoppingRule:
    """The fewer the rows, the cheaper a pass, and the closer we come to convergence."""
    return StoppingRule(1e-3 * min(1, rows / 200_000) ** 2, int(np.clip(10**6 // rows, 4, 100)))


def _search(
    backend: Backend, block: Block, ks: list[int], n_init: int, rng: np.random.Generator
) -> dict[int, Array]:
    rows, basis = block.values, search_basis(backend, block.values, ks[-1], rng)
    if basis is not None:
        rows = backend.product(rows, backend.xp.asarray(basis, rows.dtype))
    cells = 1536 if rows.shape[1] <= NARROW and len(rows) > LEAST_SAMPLE else 768
    points, weights = coreset(backend, Block(rows, block.weights), max(cells, 12 * ks[-1]))
    ks = [k for k in ks if k <= len(points)]
    found = search(backend, points, weights, ks, n_init, rng) if ks else {}
    return found if basis is None else {k: centers @ basis.T for k, centers in found.items()}
