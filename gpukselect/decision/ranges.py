"""Which k to try on the sample, and which of them to carry over all rows."""

from collections.abc import Sequence

import numpy as np

from ..criteria.elbow import LOOK_AHEAD, around
from ..criteria.options import Options
from ..kmeans.dataset import Dataset
from ..kmeans.sample import Sample
from ..kmeans.sample_fits import SampleFits
from ..kmeans.sweep import most_searched, sample_size
from .evidence import ALWAYS_TRIED, STEP, Evidence
from .probe import also_fitted, probe_limit, probed
from .rule import NOTABLE, Support, support_for
from .verdict import alternatives

USUAL = range(1, ALWAYS_TRIED + 1)
LADDER = (32, 38, 46, 55), (66, 79, 95, 114), (137, 164)  # tried a flight at a time
LADDER_ROWS = 6  # to a cluster, at least
SIZED_FOR = 100  # the k for which the sample is drawn, where no range is given
PROBED_ROWS = 32  # to a cluster at the probe's limit, at least
LEAST_SHOWN = 10


def planned(options: Options) -> Sequence[int]:
    """The k by which to judge the size of the job, before any row is read."""
    return options.ks or USUAL


def explore(data: Dataset, options: Options, rng: np.random.Generator) -> tuple[Sample, SampleFits]:
    """Draw the sample, and fit it at every k that bears on the answer."""
    asked, tried = options.ks, _tried(options)
    # Every row is measured against the rough centres that steer the draw, so they are few.
    rough = min(max(tried), most_searched(data.parts.shape[1]))
    sample = data.sample(sample_size(data, asked[-1] if asked else SIZED_FOR), rough, rng)
    sample_fits = SampleFits.of(data, sample, options.n_init, rng)
    if asked is None:
        limit = probe_limit(sample_fits)
        if not sample.complete and len(sample) < (size := PROBED_ROWS * limit):
            sample = data.sample(size, rough, rng)
            sample_fits = SampleFits.of(data, sample, options.n_init, rng)
        return sample, probed(sample_fits.fitted(tried), limit)
    sample_fits = sample_fits.fitted(tried)
    if asked[0] not in sample_fits.fits:
        # Every k asked for exceeds the distinct rows. If those are few, they are the clusters.
        sample_fits = sample_fits.fitted(USUAL)
        if min(sample_fits.inertias.values()) > 0:
            k = asked[0]
            raise ValueError(f"X has fewer than {k} distinct rows, so k={k} cannot be fitted.")
    return sample, sample_fits


def weigh(sample_fits: SampleFits, options: Options) -> tuple[SampleFits, Support]:
    """The support for each k, and the sample with any larger k that the support called for."""
    support, top = support_for(Evidence.of(sample_fits)), ALWAYS_TRIED + LOOK_AHEAD

    def widened(ks: Sequence[int]) -> tuple[SampleFits, Support]:
        wider = also_fitted(sample_fits, [k for k in ks if k not in sample_fits.fits])
        return wider, support_for(support.evidence.with_fits(wider))

    for flight in LADDER:
        ks = [k for k in flight if LADDER_ROWS * k <= len(support.evidence.observations.distinct)]
        if not ks or not _may_lie_beyond(support, top):
            break
        untried = [
            k for k in ks if not any(k / STEP < near < k * STEP for near in sample_fits.fits)
        ]
        (sample_fits, support), top = widened(untried), flight[-1]
    if options.ks is None and (best := support.best) > ALWAYS_TRIED:
        sample_fits, support = widened(range(best - LOOK_AHEAD, best + LOOK_AHEAD + 1))
    return sample_fits, support


def reported(sample_fits: SampleFits, support: Support | None, options: Options) -> list[int]:
    """The k that get a row of the table."""
    ks = options.ks or (
        _near(support, list(sample_fits.fits)) if support else list(sample_fits.fits)
    )
    return [k for k in ks if k in sample_fits.fits] or [max(sample_fits.fits)]


def _tried(options: Options) -> set[int]:
    """The rule takes the usual range too, so that the answer does not move with `k`."""
    if options.deciders and len(planned(options)) == 1:
        return set(planned(options))  # There is nothing to choose between.
    return around([*planned(options), *(() if options.deciders else USUAL)])


def _may_lie_beyond(support: Support, top: int) -> bool:
    """Whether the last third of the k up to `top` has support, or stray rows took most centres."""
    groups = max(count for k, count in support.evidence.groups.items() if k <= top)
    late = [k for k, count in support.evidence.groups.items() if count > groups / 1.5 and k <= top]
    return support.at(late).sum() > NOTABLE or 2 * groups < ALWAYS_TRIED


def _near(support: Support, fitted: list[int]) -> list[int]:
    """The small k, the answer's neighbours and the alternatives."""
    best = support.best
    small = max(LEAST_SHOWN, best + LOOK_AHEAD if best <= ALWAYS_TRIED else 0)
    near = range(max(1, best - LOOK_AHEAD), best + LOOK_AHEAD + 1)
    return sorted({*range(1, small + 1), *near, *alternatives(support, fitted)})
