"""The fitted centres of every k, and labelling rows with them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .backends.protocol import Backend, Centers
from .data.block import Array, Block, on_device
from .data.faults import refuse_rows
from .data.source import library_of
from .data.space import Space, working_dtype
from .partitions.opening import open_rows


@dataclass(frozen=True)
class Model:
    """Arrays are in the order fitted, which breaks ties; users see clusters by falling weight."""

    space: Space
    names: tuple[str, ...] | None
    centers: Mapping[int, Array]  # in working coordinates
    weights: Mapping[int, Array]  # of each cluster

    def order(self, k: int) -> Array:
        """The fitted position of the user's cluster 0, 1, 2 and so on."""
        return np.argsort(-self.weights[k], kind="stable")

    def centers_for(self, k: int) -> Array:
        return self.space.to_input(self.centers[k][self.order(k)])

    def renumber(self, labels: Array, k: int) -> Array:
        """Fitted positions as the user's cluster numbers."""
        numbers = np.argsort(self.order(k)).astype(np.int32)
        if on_device(labels):
            import cupy

            with labels.device:
                return cupy.asarray(numbers)[labels]
        return numbers[labels]

    def predict(self, X: Any, k: int, client: Any = None) -> Any:
        with open_rows(self._matched(X), centers=k, client=client) as opened:
            columns, expected = opened.parts.shape[1], len(self.space.shift)
            if columns != expected:
                raise ValueError(
                    f"X has {columns} columns, but the model was fitted on {expected}."
                )
            return opened.parts.rowwise(partial(self._label, k))

    def _matched(self, X: Any) -> Any:
        """A table's columns are found by name, in any order and among others."""
        arrow = library_of(X) == "pyarrow"
        columns = getattr(X, "column_names" if arrow else "columns", None)
        if self.names is None or columns is None or tuple(map(str, columns)) == self.names:
            return X
        found = {str(column): column for column in columns}
        if missing := [name for name in self.names if name not in found]:
            raise ValueError(f"X lacks columns that the model was fitted on: {missing}.")
        wanted = [found[name] for name in self.names]
        return X.select(wanted) if arrow else X[wanted]

    def _label(self, k: int, backend: Backend, block: Block) -> Array:
        dtype = np.promote_types(self.space.dtype, working_dtype(block.values.dtype))
        space = replace(self.space, shift=self.space.shift.astype(dtype))
        labels = backend.label(block, space, Centers.stack([self.centers[k]]))
        if labels is None:
            refuse_rows(block, space, self.names)
        return self.renumber(labels[0], k)
