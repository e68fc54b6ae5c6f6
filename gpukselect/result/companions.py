"""What `describe(by=...)` is given: other columns, or the texts, of the rows that were fitted."""

from typing import Any

import pandas as pd

from ..data.block import Array
from ..data.source import is_lazy, library_of
from .findings import Findings
from .members import sample_of


def sampled(found: Findings, by: Any) -> tuple[Any, list[str] | None]:
    """The sampled rows of `by`: a DataFrame or a Series and None, or a CSR matrix and its terms."""
    sample = sample_of(found)
    if is_lazy(by) or isinstance(by, str | dict | set) or not hasattr(by, "__len__"):
        raise TypeError(
            "by must be a table, a column or a list in memory, with one entry for each row, as in "
            f"by=table['notes'], not {type(by).__name__}."
        )
    if (rows := by.shape[0] if hasattr(by, "shape") else len(by)) != found.input_rows:
        raise ValueError(
            f"by has {rows:,} rows, but the input had {found.input_rows:,}. It needs the same rows "
            "in the same order."
        )
    if hasattr(by, "tocsr"):
        return by.tocsr()[sample.positions], [f"term {at}" for at in range(by.shape[1])]
    if isinstance(by, pd.DataFrame) and by.shape[1] and hasattr(by, "sparse"):
        return by.sparse.to_coo().tocsr()[sample.positions], list(map(str, by.columns))
    return _taken(by, sample.positions), None


def _taken(by: Any, positions: Array) -> pd.DataFrame | pd.Series:
    library = library_of(by)
    if isinstance(by, pd.DataFrame | pd.Series):
        return by.iloc[positions]
    if library in ("pyarrow", "cudf"):
        return by.take(positions).to_pandas()
    if library == "polars":
        return by[positions].to_pandas()
    if getattr(by, "ndim", 1) == 2:
        return pd.DataFrame(by[positions]).add_prefix("column ")
    return pd.Series([by[at] for at in positions.tolist()])
