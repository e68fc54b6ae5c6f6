"""The fitted centres of every k, and labelling rows with them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .backends.protocol import Backend, Centers, Runs
from .data.block import Array, Block, on_device
from .data.faults import refuse_rows
from .data.source import library_of
from .data.space import Space, working_dtype
from .partitions.catalog import as_stored
from .partitions.kinds import is_stored
from .partitions.opening import open_rows
from .partitions.rowwise import Rowwise
from .sweep.dataset import Dataset
from .sweep.fit import Fit, measure, nearest
from .sweep.survey import survey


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
        spreads = np.sqrt(data.survey.moments.variance)
        return cls(data.space, data.names, centers, weights, _column_means(data, fits), spreads)

    def order(self, k: int) -> Array:
        """The fitted position of the user's cluster 0, 1, 2 and so on."""
        return np.argsort(-self.weights[k], kind="stable")

    def centers_for(self, k: int) -> Array:
        return self.space.to_input(self.centers[k][self.order(k)])

    def weights_for(self, k: int) -> Array:
        return self.weights[k][self.order(k)]

    def renumber(self, labels: Array, k: int) -> Array:
        """Fitted positions as the user's cluster numbers."""
        numbers = np.argsort(self.order(k)).astype(np.int32)
        if on_device(labels):
            import cupy

            with labels.device:
                return cupy.asarray(numbers)[labels]
        out = np.empty(len(labels), np.int32)
        for first in range(0, len(out), 2**14):  # NumPy widens the indices; these stay in cache.
            span = slice(first, first + 2**14)
            numbers.take(labels[span], out=out[span], mode="clip")
        return out

    def predict(self, X: Any, k: int, client: Any = None, **options: Any) -> Any:
        """Each row's cluster. The options here and below are those of `open_rows`."""
        task = partial(self._label, k)
        rowwise = Rowwise(task, np.empty(0, np.int32), self._check, k, client=client, **options)
        return rowwise.over(self._matched(X))

    def distances(self, X: Any, k: int, **options: Any) -> Any:
        """(rows, k): the Euclidean distance to each centre, in the space that was clustered."""
        task, empty = partial(self._distances, k), np.empty((0, k), self.space.dtype)
        return Rowwise(task, empty, self._check, k, **options).over(self._matched(X))

    def inertia(self, X: Any, k: int, **options: Any) -> float:
        with open_rows(self._matched(X), centers=k, **options) as opened:
            self._check(opened.parts.shape[1])
            space = self._space_for(opened.parts.dtype)
            survey(opened.parts, space, self.names)  # refuses bad values and weights
            return measure(opened.parts, space, {k: self.centers[k]})[k].inertia * space.unit**2

    def _check(self, columns: int) -> None:
        if columns != (expected := len(self.space.shift)):
            raise ValueError(f"X has {columns} columns, but the model was fitted on {expected}.")

    def _matched(self, X: Any) -> Any:
        """A table's columns are found by name, in any order and among others."""
        if is_stored(X):
            return as_stored(X, self.names)
        columns = columns_of(X)
        if self.names is None or columns is None or tuple(map(str, columns)) == self.names:
            return X
        found = {str(column): column for column in columns}
        if missing := [name for name in self.names if name not in found]:
            raise ValueError(f"X lacks columns that the model was fitted on: {missing}.")
        wanted = [found[name] for name in self.names]
        return X.select(wanted) if library_of(X) == "pyarrow" else X[wanted]

    def _space_for(self, dtype: np.dtype) -> Space:
        dtype = np.promote_types(self.space.dtype, working_dtype(dtype))
        return replace(self.space, shift=self.space.shift.astype(dtype))

    def _label(self, k: int, backend: Backend, block: Block) -> Array:
        space = self._space_for(block.values.dtype)
        labels = backend.label(block, space, Centers.stack([self.centers[k]]))
        if labels is None:
            refuse_rows(block, space, self.names)
        return self.renumber(labels[0], k)

    def _distances(self, k: int, backend: Backend, block: Block) -> Array:
        xp, space = backend.xp, self._space_for(block.values.dtype)
        points = xp.asarray(self.centers[k][self.order(k)], space.dtype)
        alone = Runs(points, xp.ones(k, space.dtype), xp.arange(k + 1), xp.arange(k)[:, None], k)
        out = xp.empty((len(block), k), space.dtype)
        for rows, tile in block.tiles(max(256, backend.scratch // (8 * (k + points.shape[1])))):
            if backend.label(tile, space, Centers.stack([self.centers[k][:1]])) is None:
                refuse_rows(tile, space, self.names)
            lengths = backend.distance_sums(backend.prepare(tile.values, space), alone, "euclidean")
            xp.multiply(lengths.T, space.unit, out=out[rows])
        return out


def columns_of(X: Any) -> Any:
    """A table's column labels, or None for an array."""
    return getattr(X, "column_names" if library_of(X) == "pyarrow" else "columns", None)


def _column_means(data: Dataset, fits: Mapping[int, Fit]) -> dict[int, Array]:
    """The means of each cluster's rows as given, or NaN for an empty cluster."""
    space = data.space
    if space.spherical:  # The fits know only the rows' directions, so this takes one more pass.
        centers = Centers.stack(fit.centers for fit in fits.values())
        parts = data.parts.labelled(partial(nearest, space, centers))
        space = data.viewed().space
        origins = {at: np.zeros_like(fit.centers) for at, fit in enumerate(fits.values())}
        fits = dict(zip(fits, measure(parts, space, origins).values(), strict=True))
    return {
        k: np.where(fit.weights[:, None] > 0, space.to_input(fit.means), np.nan)
        for k, fit in fits.items()
    }
