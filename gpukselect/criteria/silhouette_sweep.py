"""The silhouette of every k in a sweep: exact, or from one sample that serves them all."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..backends.protocol import Centers
from ..data.block import Block
from ..data.space import Space
from ..kmeans.dataset import CheckedRows
from ..kmeans.fit import Fit, host_labels, nearest
from ..kmeans.sample import Sample, stratify
from .options import Options
from .silhouette import DISTANCES, LEAST_SAMPLE, Silhouette, affordable_rows, check_exact
from .silhouette_sample import estimate


@dataclass(frozen=True)
class Scores:
    means: dict[int, float]
    errors: dict[int, float]  # 0 where the mean is exact


def check_affordable(rows: int, options: Options) -> None:
    """Refuse a silhouette past the limit, before any row is read."""
    wanted = options.silhouette_sample
    if "silhouette" in options.criteria and wanted != "auto":
        check_exact(min(rows, int(wanted or rows)))


def _rows_to_score(data: CheckedRows, labelings: int, wanted: int | str | None) -> int:
    """How many rows `silhouette_sample` stands for. All of them means exact."""
    rows = data.stats.rows
    if wanted == "auto":
        return rows if rows <= affordable_rows(data.parts.shape[1], labelings) else LEAST_SAMPLE
    return min(rows, int(wanted or rows))


def silhouettes(
    data: CheckedRows,
    sample: Sample,
    draw: Callable[[int, int, np.random.Generator], Sample],
    fits: Mapping[int, Fit],
    options: Options,
    rng: np.random.Generator,
) -> Scores | None:
    """Short of all the rows, those scored come from `sample` or from a larger `draw`."""
    if "silhouette" not in options.criteria:
        return None
    scored = _rows_to_score(data, len(fits), options.silhouette_sample)
    means, errors = dict.fromkeys(fits, np.nan), dict.fromkeys(fits, np.nan)
    fits = {k: fit for k, fit in fits.items() if k > 1}
    if not fits:
        return Scores(means, errors)
    centers = Centers.stack(fit.centers for fit in fits.values())
    sizes = [fit.weights for fit in fits.values()]
    distance = DISTANCES[data.space.metric]
    backend, repeat = data.parts.backend, data.stats.repeat

    if scored >= data.stats.rows:
        parts = data.parts.labelled(partial(nearest, data.space, centers))
        totals = parts.cross(Silhouette(data.space, distance, sizes, repeat).summed)
        values, spreads = totals / np.float64(data.stats.moments.weight), np.zeros(len(fits))
    else:
        if len(sample) < 2 * scored:
            sample = draw(2 * scored, max(fits), rng)
        pool = sample.head(4 * max(scored, LEAST_SAMPLE))
        plain = Space.identity(pool.rows.shape[1], pool.rows.dtype)
        labels = host_labels(backend, pool.rows, centers)
        drawn, inflation = stratify(labels, pool.weights, sizes, scored, rng)
        block = Block(pool.rows[drawn], pool.weights[drawn] * inflation, labels[:, drawn])
        inflation *= pool.inflation[drawn]
        found = estimate(backend, block, inflation, sizes, plain, distance, repeat)
        values, spreads = found.means, found.errors
    means.update(zip(fits, np.atleast_1d(values).tolist(), strict=True))
    errors.update(zip(fits, spreads.tolist(), strict=True))
    return Scores(means, errors)
