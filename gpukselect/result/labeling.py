"""The labels of the rows that were fitted, at any k."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ..data.batch import NO_ROWS, Batch
from ..data.block import Array, array_module, on_device, to_host
from ..data.selection import Selection
from ..data.source import is_lazy
from ..io.formats import Files
from ..kmeans.fit import Fit
from ..partitions.interface import Opened
from ..partitions.mapped import fingerprint, is_mapped
from ..partitions.rowwise import Rowwise
from . import predict
from .model import Model
from .new_rows import Reader


@dataclass(frozen=True)
class Kept:
    """From the last pass over rows in memory."""

    model: Model
    labels: Mapping[int, Array]  # in the order fitted
    skipped: Array
    wrap: Callable[[Array], Any]

    def __call__(self, k: int) -> Any:
        return self.wrap(self._between(k, 0, len(self.labels[k])))

    def of_batch(self, k: int, batch: Batch, start: int) -> Array:
        return np.asarray(to_host(self._between(k, start, start + batch.rows)))

    def _between(self, k: int, start: int, stop: int) -> Array:
        labels = self.model.renumber(self.labels[k][start:stop], k)
        if len(skipped := self.skipped[(self.skipped >= start) & (self.skipped < stop)]):
            labels[array_module(labels).asarray(skipped - start)] = predict.UNLABELLED
        return labels


@dataclass(frozen=True)
class OnDemand:
    """From one more pass over rows that are elsewhere."""

    model: Model
    X: Any
    selection: Selection | None
    lengths: list[int] | None
    backend: str
    fingerprint: tuple[int, int] | None  # of a mapped array

    def __call__(self, k: int) -> Any:
        if self.fingerprint and fingerprint(self.X) != self.fingerprint:
            raise ValueError(
                "The mapped file has changed since the fit, so the fitted rows' labels are gone. "
                "Fit again, or call predict(X) for the labels of what it holds now."
            )
        return self._labeller(k).over(self.X)

    def of_batch(self, k: int, batch: Batch, start: int) -> Array:
        labeller = self._labeller(k)
        return np.asarray(to_host(labeller.over_block(labeller.read(batch, start))))

    def _labeller(self, k: int) -> Rowwise:
        reader = Reader(self.model, k, self.model.preparation.fills, False, self.selection)
        return predict.labeller(reader, self.lengths, backend=self.backend)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the labels of rows in this process, not the rows, which may be huge."""
        if is_lazy(self.X) or isinstance(self.X, Files):
            return OnDemand, tuple(vars(self).values())
        return Listed, ({k: _compact(self(k), self.model.ids(k)) for k in self.model.centers},)


@dataclass(frozen=True)
class Listed:
    labels: Mapping[int, Any]

    def __call__(self, k: int) -> Any:
        labels = self.labels[k]
        return labels.astype(np.int32) if isinstance(labels, np.ndarray) else labels


Labeler: TypeAlias = Kept | OnDemand | Listed


def labeler(opened: Opened, model: Model, fits: Mapping[int, Fit]) -> Labeler:
    given = opened.given
    selection = given.table.selection if given.table else None
    if opened.parts.resident:
        # The result for host data holds no GPU memory, and unpickles where there is no GPU.
        stays = on_device(given.rows.values)
        kept: Any = {k: fit.labels if stays else to_host(fit.labels) for k, fit in fits.items()}
        return Kept(model, kept, selection.skipped if selection else NO_ROWS, given.wrap)
    # They may be computed where there is no GPU, though the fit had one.
    backend = "numpy" if opened.backend == "numpy" else "auto"
    mark = fingerprint(given.X) if is_mapped(given.X) else None
    return OnDemand(model, given.X, selection, given.lengths, backend, mark)


def _compact(labels: Any, ids: Array) -> Any:
    return labels.astype(np.int8) if isinstance(labels, np.ndarray) and ids[-1] < 128 else labels
