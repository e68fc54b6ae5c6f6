"""Whether to standardise the columns, which `scale="auto"` leaves to us."""

from dataclasses import replace

import numpy as np

from ..criteria.options import Options
from ..kmeans.dataset import Dataset
from ..kmeans.sample_fits import SampleFits
from .evidence import Evidence
from .valleys import thinning

SEVERALFOLD = 3
TRIED = range(1, 17)
RESTARTS = 3


def apply_scaling(data: Dataset, options: Options) -> Dataset:
    """The data in the space to cluster."""
    scale, spherical = options.scale, options.spherical
    scaled = _better_scaled(data, spherical) if scale == "auto" else bool(scale)
    return data.viewed(scale=scaled, spherical=spherical)


def _better_scaled(data: Dataset, spherical: bool) -> bool:
    """Yes if the columns look like different units, unless more groups stand apart as given."""
    if not _mixed_units(data):
        return False
    given, scaled = (data.viewed(scale=scale, spherical=spherical) for scale in (False, True))
    return _clear_clusters(scaled) >= _clear_clusters(given)


def _mixed_units(data: Dataset) -> bool:
    """Spreads are severalfold apart, and not just within one shared range, as with pixels."""
    ranges = np.ptp(data.pilot.rows, axis=0)
    spreads, ranges = np.sqrt(data.stats.moments.variance)[ranges > 0], ranges[ranges > 0]
    if len(spreads) < 2 or np.mean(ranges == ranges.max()) > 0.5:
        return False
    return bool(spreads.max() >= SEVERALFOLD * spreads.min())


def _clear_clusters(data: Dataset) -> int:
    """The largest k at which the pilot's rows thin out between all the neighbouring clusters."""
    pilot = replace(data.pilot, rows=data.parts.backend.prepare(data.pilot.rows, data.space))
    # Its own random numbers leave the search the same as under `scale=True` or `False`.
    sample_fits = SampleFits.of(data, pilot, RESTARTS, np.random.default_rng(0)).fitted(TRIED)
    splits = Evidence.of(sample_fits).splits.values()
    return max((split.groups for split in splits if thinning(split.profiles).all()), default=1)
