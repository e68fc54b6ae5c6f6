"""Rows of words among rows of numbers: footnotes, repeated headers and second tables."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..messages.words import listed
from .batch import NO_ROWS, Batch, Numbers
from .block import Array
from .names import find_column


def worded_rows(numbers: Mapping[str, Numbers]) -> tuple[Array, Array]:
    """The rows with words but no number in these columns, and how many words each has."""
    worded = [column.unreadable for column in numbers.values()]
    if len(worded) < 2:  # In a lone column, a word is more likely a slip than a footnote.
        return NO_ROWS, NO_ROWS
    rows, words = np.unique(np.concatenate(worded), return_counts=True)
    for column in numbers.values() if len(rows) else ():
        bare = np.isnan(column.values[rows]).reshape(len(rows), column.values[0].size).all(axis=1)
        rows, words = rows[bare], words[bare]
    return rows, words


def other_names(batch: Batch, names: Sequence[str], row: int) -> list[str]:
    """A row's cells in those columns, unless they merely repeat the header."""
    cells = {name: batch.text(name, np.array([row]))[0].as_py() for name in names}
    cells = {name: cell for name, cell in cells.items() if cell}
    repeats = all(find_column(cell, [name]) for name, cell in cells.items())
    return [] if repeats else list(cells.values())


def check_one_table(
    batch: Batch, names: Sequence[str], rows: Array, words: Array, kept: Array
) -> None:
    """Stop at other column names that have numbers above and below them."""
    # Only the first of consecutive rows of words can be a header. Units may follow it.
    headers = rows[words >= max(2, len(names) - 1)]
    headers = headers[~np.isin(headers - 1, headers)]
    first, last = kept.argmax(), len(kept) - kept[::-1].argmax()
    for row in headers[(headers > first) & (headers < last)][:1000]:
        cells = other_names(batch, names, row)
        if cells and len(set(cells)) == len(cells) and not any(c[0].isdigit() for c in cells):
            raise ValueError(
                f"{batch.source}, {batch.locate(row)}: a second table starts here, with other "
                f"columns ({listed(cells, 3)}). Save each table on its own, or delete that row "
                "if it is not a header."
            )
