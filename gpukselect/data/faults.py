"""Name the cell that made a pass's sums not finite."""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from .block import Block, on_device, to_host
from .space import Space


def refuse_rows(block: Block, space: Space, names: Sequence[str] | None) -> NoReturn:
    for _, tile in block.tiles(max(1, 2**22 // block.values.shape[1])):
        values = tile.values if on_device(tile.values) else np.asarray(tile.values)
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
        if space.spherical and (zero := (to_host(values) == space.shift).all(axis=1)).any():
            scaled = " once standardised" if space.shift.any() else ""
            raise ValueError(
                f"Row {tile.start + zero.argmax()} of X is all zeros{scaled}, so it has no "
                "direction under metric='cosine'. Drop it, or use metric='euclidean'."
            )
    raise ValueError(
        f"X has values too large to square in {space.dtype}. Divide it by a constant, "
        "or remove any placeholders for missing data."
    )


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
