"""Which k to try on the sample, and which of them to carry over all rows."""

from collections.abc import Sequence

import numpy as np

from ..criteria.elbow import LOOK_AHEAD, around
from ..criteria.trial import Trial
from ..options import Options
from ..sweep.dataset import Dataset
from ..sweep.sample import Sample
from ..sweep.sweep import sample_size
from .count import Count
from .levels import ALWAYS_TRIED
from .probe import probed
from .verdict import MOST_ALTERNATIVES, wanted_ks

USUAL = range(1, ALWAYS_TRIED + 1)
SIZED_FOR = 100  # the k for which the sample is drawn, where no range is given
LEAST_SHOWN = 10


def planned(options: Options) -> Sequence[int]:
    """The k by which to judge the size of the job, before any row is read."""
    return options.ks or USUAL


def explore(data: Dataset, options: Options, rng: np.random.Generator) -> tuple[Sample, Trial]:
    """Draw the sample, and fit it at every k that bears on the answer."""
    asked, tried = options.ks, _tried(options)
    sample = data.sample(sample_size(data, asked[-1] if asked else SIZED_FOR), max(tried), rng)
    trial = Trial.of(data, sample.block, options.n_init, rng).fitted(tried)
    if asked is None:
        return sample, probed(trial)
    if asked[0] not in trial.fits:
        # Every k asked for exceeds the distinct rows. If those are few, they are the clusters.
        trial = trial.fitted(USUAL)
        if min(trial.inertias.values()) > 0:
            k = asked[0]
            raise ValueError(f"X has fewer than {k} distinct rows, so k={k} cannot be fitted.")
    return sample, trial


def reported(trial: Trial, count: Count | None, options: Options) -> tuple[Trial, list[int]]:
    """The k that get a row of the table, and the trial with a fit at each."""
    ks = options.ks or (_near(*wanted_ks(count, trial)) if count else list(trial.fits))
    trial = trial.fitted(set(ks) - _tried(options) - set(trial.fits))
    return trial, [k for k in ks if k in trial.fits] or [max(trial.fits)]


def _tried(options: Options) -> set[int]:
    """Counting groups takes the usual range too, so that the answer does not move with `k`."""
    return around([*planned(options), *(() if options.deciders else USUAL)])


def _near(best: int, *others: int) -> list[int]:
    """The small k, the answer's neighbours and the alternatives."""
    small = max(LEAST_SHOWN, best + LOOK_AHEAD if best <= ALWAYS_TRIED else 0)
    near = range(max(1, best - LOOK_AHEAD), best + LOOK_AHEAD + 1)
    return sorted({*range(1, small + 1), *near, *others[:MOST_ALTERNATIVES]})
