"""Read rows as a model's own were read, and say so if they are plainly unlike those."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..data.batch import Batch
from ..data.block import Array, Block, to_host
from ..data.matrix import column_parts, empty_rows
from ..data.named import Named
from ..data.selection import Selection
from ..data.source import is_sparse, is_table, values_of
from ..messages.words import counted, listed
from .model import Model

JUDGED_ROWS = (5, 16)  # the least and the most, by which a batch's scale is judged
OFF_SCALE = 10  # times beyond the largest fitted centre, or twice that under the smallest


class UnlikeFittedRows(UserWarning):
    """New rows that cannot be labelled as reliably as those that the model was fitted on."""


@dataclass(frozen=True)
class Reader:
    """Gives a block in which a row that gets no label has a weight of 0."""

    model: Model
    k: int
    fills: bool  # whether a blank is let through
    checked: bool  # whether to warn
    selection: Selection | None = None  # the fit's own, where these are its rows

    def __call__(self, X: Any, start: int) -> Block:
        model = self.model
        if is_sparse(X):
            return self._from_sparse(X, start)
        X = X.frame() if isinstance(X, Named) else X
        if isinstance(X, Batch):
            block = self._from_table(X, start)
        elif is_table(X) or self.selection or self.model.has_columns_among(X):
            block = self._from_table(Batch.of(X, None, start, model.preparation.percent), start)
        else:
            block = Block(X, start=start)
        check_width(model, block.values.shape[1])
        if self.checked and not model.sparse and len(block) >= JUDGED_ROWS[0]:
            _warn(off_scale(model, self.k, block.values))
            _warn(_all_blank(model, block.values) if self.fills else "")
        return block

    def _from_sparse(self, X: Any, start: int) -> Block:
        names = self.model.names
        if names and (isinstance(X, Named) or self.model.has_columns_among(X)):
            X = Named.of(X).chosen(names)
        check_width(self.model, values_of(X).width)
        return Block(values_of(X), start=start)

    def _from_table(self, batch: Batch, start: int) -> Block:
        model = self.model
        if not batch.rows:
            raise ValueError("X is empty: it has 0 rows.")
        if self.selection:
            return replace(self.selection, weights=None).block(batch, start)
        if batch.matrix is not None and model.names in (None, tuple(batch.columns)):
            values, skipped = batch.matrix, np.empty(0, np.intp)
        else:
            selection = self._selection(batch)
            skipped = selection.footnotes(batch)
            values = selection.matrix(batch, skipped)
            for name, levels in selection.unseen(batch) if self.checked else ():
                _warn(
                    f'Column "{name}" holds {listed(list(map(repr, levels)))}, which the model has '
                    "never seen. Those rows are labelled by their other columns."
                )
        if self.fills and model.preparation.fills:
            skipped = empty_rows(values)
        elif self.fills:  # This model has no way to fill a blank.
            skipped = np.flatnonzero(np.isnan(np.asarray(values)).any(axis=1))
        if not len(skipped):
            return Block(values, start=start)
        if self.checked:
            _warn(
                f"{batch.source}: {counted(len(skipped), 'row')} got no label, for want of values "
                f"to go by. The first is {batch.locate(skipped[0])}."
            )
        weights = np.ones(batch.rows)
        weights[skipped] = 0
        return Block(values, weights, start=start)

    def _selection(self, batch: Batch) -> Selection:
        """A model of an array has no names to go by, so it takes the numbers in their order."""
        if self.model.names:
            return Selection.matching(self.model.names, self.model.preparation.categories, batch)
        return Selection.of_numbers(batch, refuse_others=batch.sheet is None)


def check_width(model: Model, columns: int) -> None:
    if columns != model.input_width:
        raise ValueError(
            f"X has {columns} columns, but the model was fitted on {model.input_width}."
        )


def off_scale(model: Model, k: int, values: Any) -> str:
    """A sentence on the columns in which nearly all the values are far too large or too small."""
    sizes, (least, most) = np.abs(_some(values)), model.magnitudes(k)
    off = (sizes > OFF_SCALE * most) | ((sizes < least / (2 * OFF_SCALE)) & (sizes > 0))
    if np.count_nonzero(off) < JUDGED_ROWS[0] - 1:
        return ""
    enough = np.maximum(0.6 * (sizes > 0).sum(axis=0), JUDGED_ROWS[0] - 1)
    if not (columns := np.flatnonzero((off.sum(axis=0) >= enough) & (most > 0)).tolist()):
        return ""
    at, own = columns[0], sizes[:, columns[0]]
    return (
        f"These rows are on another scale than the fitted ones in "
        f"{listed([model.titles[at] for at in columns], 12)}: {model.titles[at]} is about "
        f"{np.median(own[own > 0]):.3g}, where the clusters lay within {least[at]:.3g} to "
        f"{most[at]:.3g}. Check the units, since the labels may mean nothing."
    )


def _all_blank(model: Model, values: Any) -> str:
    if not len(suspects := np.flatnonzero(np.isnan(_some(values)).all(axis=0))):
        return ""
    parts = zip(suspects, column_parts(values, suspects), strict=True)
    names = [model.titles[at] for at, part in parts if np.isnan(to_host(part)).all()]
    # A level of a category is blank where the row's own is unseen, which has its own warning.
    names = sorted(set(names) & set(model.fields))
    return f"Every row is blank in {listed(names)}, so the other columns decide." if names else ""


def _some(values: Any) -> Array:
    return np.asarray(to_host(values[:: -(-len(values) // JUDGED_ROWS[1])]), float)


def _warn(message: str) -> None:
    if message:
        warnings.warn(message, UnlikeFittedRows, stacklevel=2)
