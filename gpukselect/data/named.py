"""Containers that are one matrix with names: AnnData, and a frame whose columns are all sparse."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..io.sheet import array_names
from ..messages.words import counted, listed
from .block import is_numeric, library_of, to_host
from .names import match_columns
from .sparse_rows import SparseRows, UsedColumns, is_sparse_matrix

COMPONENTS = "X_pca"


@dataclass(frozen=True)
class Named:
    values: Any  # `SparseRows`, or a 2-D array
    names: tuple[str, ...]
    index: pd.Index | None = None  # a frame's, which its labels get too

    @classmethod
    def of(cls, X: "Named | SparseRows") -> "Named":
        """Columns without names get those of an array."""
        return X if isinstance(X, Named) else cls(X, tuple(array_names(X.width)))

    def frame(self) -> pd.DataFrame:
        """Of dense values."""
        return pd.DataFrame(to_host(self.values), columns=list(self.names), copy=False)

    def chosen(self, columns: Sequence[Any], exclude: Sequence[Any] = ()) -> "Named":
        """Of sparse values: those columns in that order, or else all, less any to exclude."""
        if not exclude and tuple(columns) in ((), self.names):
            return self
        barred = set(match_columns(exclude, self.names, "X"))
        names = [
            n for n in match_columns(columns, self.names, "X") or self.names if n not in barred
        ]
        if not names:
            raise ValueError("exclude leaves no column to cluster.")
        if len(places := {name: at for at, name in enumerate(self.names)}) < len(self.names):
            repeated = [name for at, name in enumerate(self.names) if places[name] != at]
            raise ValueError(f"X has more than one column called {listed(repeated)}.")
        taken = UsedColumns(np.array([places[name] for name in names]), len(self.names))
        return Named(taken.take(self.values), tuple(names), self.index)


def unpacked(X: Any, fitted: Sequence[str] | None = None) -> tuple[Any, list[str]]:
    """Such a container as `Named`, with notes on how it was read. Anything else is left as it is.

    `fitted` are a model's names, which tell what part of an AnnData it clustered.
    """
    library = library_of(X)
    if library == "anndata":
        return _of_anndata(X, fitted)
    if library == "pandas" and X.ndim == 2 and X.shape[1] and _all_sparse(X):
        return _of_sparse_frame(X)
    return X, []


def _of_anndata(X: Any, fitted: Sequence[str] | None) -> tuple[Any, list[str]]:
    reduced = fitted[0].startswith(f"{COMPONENTS}[") if fitted else COMPONENTS in X.obsm
    if reduced and COMPONENTS not in X.obsm:
        raise ValueError(f'The model was fitted on obsm["{COMPONENTS}"], which this AnnData lacks.')
    if (values := X.obsm[COMPONENTS] if reduced else X.X) is None:
        raise ValueError(f'This AnnData has neither X nor obsm["{COMPONENTS}"].')
    if reduced:
        names = tuple(f"{COMPONENTS}[{at}]" for at in range(values.shape[1]))
        note = f'Clustered obsm["{COMPONENTS}"] of the AnnData, {counted(len(names), "component")}.'
    else:
        names = tuple(map(str, X.var_names))
        why = (
            "the previous model did" if COMPONENTS in X.obsm else f'it has no obsm["{COMPONENTS}"]'
        )
        note = f"Clustered X of the AnnData, since {why}."
    if hasattr(values, "__dask_graph__"):
        return values, [note]
    values = values.to_memory() if hasattr(values, "to_memory") else values  # backed by a file
    if is_sparse_matrix(values):
        return Named(SparseRows.of(values), names), [note]
    return Named(values if library_of(values) == "cupy" else np.asarray(values), names), [note]


def _all_sparse(frame: pd.DataFrame) -> bool:
    """Whether each column holds numbers, and leaves out its zeros or its NaNs."""

    def sparse(dtype: Any) -> bool:
        numeric = isinstance(dtype, pd.SparseDtype) and is_numeric(dtype.subtype)
        return numeric and (pd.isna(dtype.fill_value) or dtype.fill_value == 0)

    # The first column settles it for most frames, in less time than it takes to list the types.
    return sparse(next(frame.items())[1].dtype) and all(map(sparse, frame.dtypes))


def _of_sparse_frame(frame: pd.DataFrame) -> tuple[Named, list[str]]:
    from scipy.sparse import csc_array

    arrays = [column.array for _, column in frame.items()]
    data = np.concatenate([array.sp_values for array in arrays])
    rows = np.concatenate([array.sp_index.to_int_index().indices for array in arrays])
    matrix = csc_array((data, rows, np.cumsum([0, *(a.npoints for a in arrays)])), frame.shape)
    # pandas 3 gives a frame that it makes from a SciPy matrix of floats this fill value.
    gappy = any(pd.isna(a.fill_value) and a.npoints < len(a) for a in arrays)
    note = "The cells that the sparse columns leave out count as 0, though pandas shows NaN."
    return Named(SparseRows.of(matrix), tuple(map(str, frame.columns)), frame.index), [note] * gappy
