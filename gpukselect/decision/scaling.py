"""Whether to standardise the columns, which `scale="auto"` leaves to us."""

import numpy as np

from ..criteria.trial import Trial
from ..data.block import Block
from ..options import Options
from ..sweep.dataset import Dataset
from .evidence import gather
from .levels import DEEP_Z, find_levels
from .outliers import without_outliers

SEVERALFOLD = 3
TRIED = range(1, 17)
RESTARTS = 3


def as_asked(data: Dataset, options: Options, rng: np.random.Generator) -> Dataset:
    """The data in the space to cluster."""
    scale, spherical = options.scale, options.spherical
    scaled = _better_scaled(data, spherical, rng) if scale == "auto" else bool(scale)
    return data.viewed(scale=scaled, spherical=spherical)


def _better_scaled(data: Dataset, spherical: bool, rng: np.random.Generator) -> bool:
    """Yes if the columns look like different units, unless more groups stand apart as given."""
    if not _mixed_units(data):
        return False
    given, scaled = (data.viewed(scale=scale, spherical=spherical) for scale in (False, True))
    return _clear_clusters(scaled, rng) >= _clear_clusters(given, rng)


def _mixed_units(data: Dataset) -> bool:
    """Spreads are severalfold apart, and not just within one shared range, as with pixels."""
    ranges = np.ptp(data.pilot.rows, axis=0)
    spreads, ranges = np.sqrt(data.survey.moments.variance)[ranges > 0], ranges[ranges > 0]
    if len(spreads) < 2 or np.mean(ranges == ranges.max()) > 0.5:
        return False
    return bool(spreads.max() >= SEVERALFOLD * spreads.min())


def _clear_clusters(data: Dataset, rng: np.random.Generator) -> int:
    """The largest k at which the pilot's clusters all have a plain dip between them."""
    rows = data.parts.backend.prepare(data.pilot.rows, data.space)
    trial = Trial.of(data, Block(rows, data.pilot.weights), RESTARTS, rng)
    trial = without_outliers(trial.fitted(TRIED))
    levels = find_levels(trial, gather(trial))
    return max((level.groups for level in levels if level.dip >= DEEP_Z), default=1)
