"""Name the cell, weight or value that no fit can use."""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from .block import Array, Block, to_host
from .matrix import concrete
from .space import Space
from .sparse_rows import SparseRows

BLOCK_ROWS = 15  # that share a value, from which it is no stray
SWAMPING = 1e10  # times every other value; the rounding of a mean of such rows outweighs the rest


def refuse_rows(block: Block, space: Space, names: Sequence[str] | None) -> NoReturn:
    if isinstance(rows := block.values, SparseRows):  # Only the first bad row is looked at.
        bad = rows.owners()[~np.isfinite(rows.data)][:1]
        block = Block(rows[bad].dense(), start=block.start + int(bad.sum()))
    for _, tile in block.tiles(max(1, 2**22 // block.values.shape[1])):
        values = concrete(space.treated(tile.values))
        bad = ~np.isfinite(values)
        if bad.any():
            row, column = divmod(int(bad.argmax()), values.shape[1])
            value = float(values[row, column])
            name = f" ({names[column]!r})" if names else ""
            raise ValueError(
                f"X has {'a missing value (NaN)' if np.isnan(value) else 'an infinity'} in row "
                f"{tile.start + row}, column {column}{name}, counting from 0. Drop such rows or "
                "fill them in, for example with DataFrame.dropna() or scikit-learn's SimpleImputer."
            )
        directed = space.spherical and not space.columns  # A sparse model labels an empty row.
        if directed and (zero := (to_host(values) == space.shift).all(axis=1)).any():
            scaled = " once standardised" if space.shift.any() else ""
            raise ValueError(
                f"Row {tile.start + zero.argmax()} of X is all zeros{scaled}, so it has no "
                "direction under metric='cosine'. Drop it, or use metric='euclidean'."
            )
    raise ValueError(
        f"X has values too large to square in {space.dtype}. Divide it by a constant, "
        "or remove any placeholders for missing data."
    )


def without_placeholder(rows: Array, spreads: Array) -> Array:
    """A sample of host rows, less a block that shares its most extreme value, such as −9999.

    Raises ValueError if that value is so far that the other rows cannot be told apart beside it.
    """
    value = max(rows.min(), rows.max(), key=abs)
    shared = rows == value
    marked = shared.any(axis=1)
    if not BLOCK_ROWS <= marked.sum() < len(rows):
        return rows
    others = rows[~marked]
    sizes = np.abs(others, dtype=np.float64).max(axis=0) / spreads
    reach = abs(float(value)) / spreads[shared.any(axis=0)].min()
    if np.ptp(others, axis=0).any() and reach > SWAMPING * sizes.max():
        raise ValueError(
            f"Many rows of X hold the value {value:.6g}, beside which the other rows cannot be "
            "told apart. If it stands for missing data, drop those rows or fill them in."
        )
    return others


def check_total_weight(total: float) -> None:
    if total == 0:
        raise ValueError("sample_weight is zero for every row. Some weight must be above zero.")


def check_weights(block: Block) -> None:
    assert block.weights is not None
    bad = ~(np.isfinite(block.weights) & (block.weights >= 0))
    if bad.any():
        row = int(bad.argmax())
        raise ValueError(
            f"sample_weight must be finite and not negative, but row {block.start + row} has "
            f"{float(block.weights[row])}."
        )
