"""Whether columns share a unit though their spreads differ, as when groups lie along one axis."""

import numpy as np

from ..backends.protocol import Backend
from ..data.block import Array, Block
from ..data.scaling import SEVERALFOLD
from ..kmeans.dataset import PILOT_ROWS, Dataset
from ..kmeans.sample_fits import SampleFits
from ..partitions.local import Local
from .evidence import Evidence
from .valleys import thinning

TRIED = range(1, 17)
RESTARTS = 3


def round_groups(backend: Backend, rows: Array) -> bool:
    """Whether host rows, as given, fall into clear groups about as wide in every column."""
    if len(rows) <= max(TRIED):
        return False
    rng = np.random.default_rng(0)  # Its own, so that the search is the same either way.
    rows = rows[rng.permutation(len(rows))[:PILOT_ROWS]]
    data = Dataset.read(Local(backend, backend.hold(Block(rows))), None, rng).viewed()
    sample = data.sample(len(rows), max(TRIED), rng)
    sample_fits = SampleFits.of(data, sample, RESTARTS, rng).fitted(TRIED)
    splits = Evidence.of(sample_fits).splits
    clear = [k for k, split in splits.items() if thinning(split.profiles).all()]
    if not clear:
        return False
    fit = sample_fits.fits[max(clear)]
    steps = sample.on_host().rows - fit.centers[sample_fits.labels([fit])[0]]
    widths = steps.std(axis=0)
    return bool(widths.max() < SEVERALFOLD * widths.min())
