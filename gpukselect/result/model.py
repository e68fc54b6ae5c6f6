"""The fitted centres of every k, and the numbers by which users know the clusters."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..backends.protocol import Centers, offsets_of
from ..data.block import Array, device_of, on_device
from ..data.space import Space
from ..kmeans.dataset import Dataset
from ..kmeans.fit import Fit, label_means, nearest


@dataclass(frozen=True)
class Model:
    """Arrays are in the order fitted, which breaks ties; users see clusters by falling weight."""

    space: Space
    names: tuple[str, ...] | None
    centers: Mapping[int, Array]  # in working coordinates
    weights: Mapping[int, Array]  # of each cluster
    means: Mapping[int, Array]  # of each cluster's rows, in the input's units
    spreads: Array  # each column's standard deviation, in the input's units

    @classmethod
    def of(cls, data: Dataset, fits: Mapping[int, Fit]) -> "Model":
        """From the fits over all rows. Under cosine this reads the rows, which must be open."""
        centers = {k: fit.centers for k, fit in fits.items()}
        weights = {k: fit.weights for k, fit in fits.items()}
        spreads = np.sqrt(data.stats.moments.variance)
        return cls(data.space, data.names, centers, weights, _column_means(data, fits), spreads)

    @property
    def width(self) -> int:
        """How many columns were fitted."""
        return len(self.space.shift)

    @property
    def titles(self) -> tuple[str, ...]:
        """The columns' names, or x0, x1 and so on."""
        return self.names or tuple(f"x{at}" for at in range(self.width))

    def order(self, k: int) -> Array:
        """The fitted position of the user's cluster 0, 1, 2 and so on."""
        return (-self.weights[k]).argsort(kind="stable")

    def ordered_centers(self, k: int) -> Array:
        """In working coordinates."""
        return self.centers[k][self.order(k)]

    def weights_for(self, k: int) -> Array:
        return self.weights[k][self.order(k)]

    def numbers(self, k: int) -> Array:
        """The user's number for each fitted position."""
        return self.order(k).argsort().astype(np.int32)

    def numbered_centers(self, k: int) -> Centers:
        """For a back end to label rows as the user sees them."""
        return Centers(self.centers[k], offsets_of([k]), self.numbers(k))

    def renumber(self, labels: Array, k: int) -> Array:
        """Fitted positions as the user's cluster numbers."""
        numbers = self.numbers(k)
        if on_device(labels):
            import cupy

            with cupy.cuda.Device(device_of(labels)):
                return cupy.asarray(numbers)[labels]
        out = np.empty(len(labels), np.int32)
        for first in range(0, len(out), 2**14):  # NumPy widens the indices; these stay in cache.
            span = slice(first, first + 2**14)
            numbers.take(labels[span], out=out[span], mode="clip")
        return out


def _column_means(data: Dataset, fits: Mapping[int, Fit]) -> dict[int, Array]:
    """The means of each cluster's rows as given, or NaN for an empty cluster."""
    space, means = data.space, [fit.means for fit in fits.values()]
    if space.spherical:  # The fits know only the rows' directions, so this takes one more pass.
        centers = Centers.stack(fit.centers for fit in fits.values())
        parts = data.parts.labelled(partial(nearest, space, centers))
        space = data.viewed().space
        means = label_means(parts, space, list(fits))
    return {
        k: np.where(fit.weights[:, None] > 0, space.to_input(own), np.nan)
        for (k, fit), own in zip(fits.items(), means, strict=True)
    }
