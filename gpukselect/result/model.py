"""The fitted centres of every k, and the numbers by which users know the clusters."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..backends.protocol import Centers, offsets_of
from ..data.blanks import Prototypes
from ..data.block import Array, device_of, on_device
from ..data.preparation import Preparation
from ..data.selection import Field, category_fields
from ..data.space import Space
from ..data.table import Table
from ..data.treatment import Treatment
from ..io.sheet import array_names
from ..kmeans.dataset import CheckedRows
from ..kmeans.fit import Fit
from ..kmeans.sparse_sweep import DIRECTIONS
from .means import column_means


@dataclass(frozen=True)
class Model:
    """Arrays are in the order fitted, which breaks ties.

    Users see the clusters by falling weight, or by the numbers that an earlier model gave them.
    Those `ids` may skip a cluster that vanished; the `numbers` are their ranks, from 0 to k − 1.
    """

    space: Space
    names: tuple[str, ...] | None  # of all the input's columns
    centers: Mapping[int, Array]  # (k, columns), in working coordinates
    weights: Mapping[int, Array]  # (k,)
    means: Mapping[int, Array]  # (k, columns): of each cluster's rows, in the input's units
    spreads: Array  # (columns,): standard deviations, in the input's units
    preparation: Preparation
    inherited: Mapping[int, Array] = field(default_factory=dict)  # (k,): each centre's id
    retired: int = 0  # Earlier models have used every id below this.

    @classmethod
    def of(
        cls,
        data: CheckedRows,
        fits: Mapping[int, Fit],
        table: Table | None,
        preparation: Preparation,
    ) -> "Model":
        """From the fits over all rows, which must still be open."""
        centers = {k: fit.centers for k, fit in fits.items()}
        weights = {k: fit.weights for k, fit in fits.items()}
        spreads, gappy = np.sqrt(data.stats.moments.variance), np.empty(0, np.intp)
        if table and (treatment := data.space.treatment):
            gappy, logged = np.flatnonzero(table.blanks), treatment.logged
            spreads[logged] = np.nanstd(table.sample[:, logged].clip(*treatment.caps[:, logged]), 0)
        means = column_means(data, fits, gappy)
        return cls(data.space, data.names, centers, weights, means, spreads, preparation)

    @property
    def width(self) -> int:
        """How many columns the arrays have. Of sparse rows, those are the ones that occur."""
        return len(self.space.shift)

    @property
    def input_width(self) -> int:
        """How many columns the rows had."""
        return self.space.input_width

    @property
    def sparse(self) -> bool:
        return self.space.columns is not None

    @property
    def of_terms(self) -> bool:
        """Whether the columns are sparse and many, as words are, so that a few mark a cluster."""
        return self.sparse and self.width > DIRECTIONS[0]

    @cached_property
    def titles(self) -> tuple[str, ...]:
        """The names of the arrays' columns, or x0, x1 and so on."""
        names, places = self.names, self.space.input_places(np.arange(self.width))
        return tuple(names[at] if names else f"x{at}" for at in places)

    @property
    def fields(self) -> list[str]:
        """The names, with each category's in place of those of its levels."""
        owners = category_fields(self.preparation.categories)
        return list(dict.fromkeys(owners.get(name, Field(name)).name for name in self.names or ()))

    def has_columns_among(self, array: Any) -> bool:
        """Whether it clustered some of the columns of such an array."""
        if not self.names or (width := array.shape[1]) == self.input_width:
            return False
        return set(self.names) < set(array_names(width))

    def order(self, k: int) -> Array:
        """The fitted position of the user's first cluster, second cluster and so on."""
        return self.inherited.get(k, -self.weights[k]).argsort(kind="stable")

    def ids(self, k: int) -> Array:
        """What the user calls those clusters."""
        return np.sort(self.inherited[k]) if k in self.inherited else np.arange(k, dtype=np.int32)

    def ordered_centers(self, k: int) -> Array:
        """In working coordinates."""
        return self.centers[k][self.order(k)]

    def weights_for(self, k: int) -> Array:
        return self.weights[k][self.order(k)]

    def sizes(self, k: int, rows: int) -> Array:
        """The weights, as integers if they count that many rows."""
        sizes = self.weights_for(k)
        counted = sizes.sum() == rows and (sizes == np.rint(sizes)).all()
        return sizes.astype(np.int64) if counted else sizes

    def by_id(self, k: int, values: Array, blank: float) -> Array:
        """From the user's order to an array that labels can index, with `blank` at unused ids."""
        if (ids := self.ids(k))[-1] < k:
            return values
        spaced = np.full((ids[-1] + 1, *values.shape[1:]), blank, values.dtype)
        spaced[ids] = values
        return spaced

    def numbers(self, k: int) -> Array:
        """The place in the user's order of each fitted position."""
        return self.order(k).argsort().astype(np.int32)

    def numbered_centers(self, k: int) -> Centers:
        """For a back end to label rows by those places."""
        return Centers(self.centers[k], offsets_of([k]), self.numbers(k))

    def identified_centers(self, k: int) -> Centers:
        """For a back end to label rows as the user sees them."""
        return Centers(self.centers[k], offsets_of([k]), self._ids_as_fitted(k))

    def renumber(self, labels: Array, k: int) -> Array:
        """Fitted positions as the user's labels."""
        ids = self._ids_as_fitted(k)
        if on_device(labels):
            import cupy

            with cupy.cuda.Device(device_of(labels)):
                return cupy.asarray(ids)[labels]
        out = np.empty(len(labels), np.int32)
        for first in range(0, len(out), 2**14):  # NumPy widens the indices; these stay in cache.
            span = slice(first, first + 2**14)
            ids.take(labels[span], out=out[span], mode="clip")
        return out

    def filling(self, space: Space, k: int) -> Space:
        """`space`, with a way to fill blanks if it has none: from the centre that is nearest."""
        treatment = space.treatment or Treatment.none(self.width)
        if treatment.prototypes:
            return space
        if space.spherical:  # Its centres are only directions.
            typical = treatment.apply(np.nan_to_num(self.means[k]), np.float64)
        else:
            typical = space.untreated.to_input(self.centers[k])
        prototypes = Prototypes(typical, np.full(k, 1 / k), space.scale, 0.0)
        return replace(space, treatment=replace(treatment, prototypes=prototypes))

    def magnitudes(self, k: int) -> tuple[Array, Array]:
        """(columns,) twice: the least and the greatest size that is usual in each column."""
        if k not in self._magnitudes:
            typical = (
                self.means[k] if self.space.spherical else self.space.to_input(self.centers[k])
            )
            sizes = np.abs(np.nan_to_num(typical))
            self._magnitudes[k] = sizes.min(axis=0), sizes.max(axis=0) + self.spreads
        return self._magnitudes[k]

    @cached_property
    def _magnitudes(self) -> dict[int, tuple[Array, Array]]:
        return {}

    def _ids_as_fitted(self, k: int) -> Array:
        return self.inherited[k] if k in self.inherited else self.numbers(k)
