"""Files to one matrix of rows: choose the columns, copy them once, drop incomplete rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..messages.words import counted, listed
from .binary import array_names, array_origin, map_array
from .choice import Choice, choose_columns, describe
from .formats import read_sheet
from .measures import Measures
from .request import Format, Request
from .sheet import Origin
from .vectors import copy_vectors, vector_width

_BLOCK_CELLS = 1 << 17  # A block of the matrix stays in cache while it is filled.


@dataclass(frozen=True)
class Part:
    """How one file's rows relate to the matrix."""

    origin: Origin
    used: np.ndarray  # True for the rows that are in the matrix.
    blank: np.ndarray  # Positions of the rows with nothing in them.
    names: Sequence[str]  # Its columns, as the first file spells them.
    decimal: str | None = "."


@dataclass(frozen=True)
class Rows:
    values: np.ndarray  # (rows, columns), all finite.
    columns: list[str]
    weights: np.ndarray | None
    parts: list[Part]
    notes: list[str]  # What was used and what was left out, as sentences.


def read_rows(files: Sequence[Path], form: Format, request: Request) -> Rows:
    """Read the files, in order, as one table."""
    if len(files) == 1 and files[0].suffix.lower() == ".npy":
        rows = _mapped_rows(files[0], request)
        if rows is not None:
            return rows
    choice = choose_columns([read_sheet(file, form) for file in files], request)
    widths = {name: _width(choice.files, name) for name in choice.columns}
    columns = [
        f"{name}[{i}]" if width else name
        for name, width in widths.items()
        for i in range(width or 1)
    ]
    sizes = [len(file.is_data) for file in choice.files]
    values = np.empty((sum(sizes), len(columns)), _dtype(choice))
    parts, weights, gaps = [], [], np.zeros(len(columns), int)

    end = 0
    for file, size in zip(choice.files, sizes, strict=True):
        block, used = values[end : end + size], file.is_data.copy()
        _fill(block, file, widths)
        gaps += _drop_incomplete(block, used, columns, file.sheet.origin)
        if choice.weights:
            weights.append(_weights(file, choice.weights, used))
        end += _compact(block, used)
        sheet = file.sheet
        parts.append(Part(sheet.origin, used, file.blank, sheet.table.column_names, sheet.decimal))

    missing = sum(int(file.is_data.sum()) for file in choice.files) - end
    gappy = [columns[i] for i in np.argsort(-gaps, kind="stable") if gaps[i]]
    where = f"in {listed(gappy or [choice.weights or ''], 3)}"
    if end == 0:
        raise ValueError(f"Every row has a missing value, {where}. Use --exclude or --columns.")
    notes = [_summary(end, list(widths), len(columns), choice), *_file_notes(choice.files)]
    if missing:
        notes.append(f"Left out {counted(missing, 'row')} with missing values, {where}.")
    return Rows(values[:end], columns, np.concatenate(weights) if weights else None, parts, notes)


def _mapped_rows(path: Path, request: Request) -> Rows | None:
    """A complete array, used whole, stays on disk."""
    array = map_array(path)
    names = array_names(array)
    if request.exclude or request.weights or list(request.columns or names) != names:
        return None
    if not all(np.isfinite(array[span]).all() for span in _spans(array)):
        return None
    part = Part(array_origin(path, array), np.ones(len(array), bool), np.empty(0, np.intp), names)
    note = f"Using {counted(len(array), 'row')} and {counted(len(names), 'column')}."
    return Rows(array, names, None, [part], [note])


def _width(files: Sequence[Measures], name: str) -> int:
    """The length of a list column's lists, or 0 for a column of single numbers."""
    width = 0
    if name not in files[0].numbers:
        for file in files:
            width = vector_width(file.sheet.table[name], name, file.sheet.origin, width)
        if width == 0:
            raise ValueError(f'Column "{name}" holds no lists of numbers.')
    return width


def _dtype(choice: Choice) -> np.dtype:
    """float32 if that holds every column exactly."""
    kinds = {
        file.numbers[name].values.type if name in file.numbers else _element_type(file, name)
        for file in choice.files
        for name in choice.columns
    }
    small = all(kind == pa.float32() or kind.bit_width <= 16 for kind in kinds)
    return np.dtype(np.float32 if small else np.float64)


def _element_type(file: Measures, name: str) -> pa.DataType:
    return file.sheet.table[name].type.value_type


def _block_rows(matrix: np.ndarray) -> int:
    return max(256, _BLOCK_CELLS // matrix.shape[1])


def _spans(matrix: np.ndarray) -> Iterator[slice]:
    step = _block_rows(matrix)
    return (slice(start, start + step) for start in range(0, len(matrix), step))


def _fill(out: np.ndarray, file: Measures, widths: dict[str, int]) -> None:
    left = 0
    for width, group in groupby(widths, key=widths.__getitem__):
        names = list(group)
        if width:
            for name in names:
                copy_vectors(file.sheet.table[name], out[:, left : left + width])
                left += width
            continue
        table = pa.table({name: file.numbers[name].values for name in names})
        top = 0
        for batch in table.to_batches(_block_rows(out)):
            values = batch.to_tensor(null_to_nan=True).to_numpy()
            out[top : top + len(batch), left : left + len(names)] = values
            top += len(batch)
        left += len(names)


def _drop_incomplete(
    block: np.ndarray, used: np.ndarray, columns: Sequence[str], origin: Origin
) -> np.ndarray:
    """Clear `used` for the rows with a NaN, and count those in each column."""
    gaps = np.zeros(len(columns), int)
    for span in _spans(block):
        if np.isfinite(block[span]).all():
            continue
        for row, column in np.argwhere(np.isinf(block[span]) & used[span, None])[:1]:
            problem = "the value is infinite. Correct or empty the cell."
            raise origin.fault(span.start + row, columns[column], problem)
        missing = np.isnan(block[span]) & used[span, None]
        gaps += missing.sum(axis=0)
        used[span] &= ~missing.any(axis=1)
    return gaps


def _weights(file: Measures, name: str, used: np.ndarray) -> np.ndarray:
    """The weights of the rows in use. A row with no weight goes out of use."""
    weights = file.numbers[name].values.to_numpy().astype(np.float64)
    used &= ~np.isnan(weights)
    for row in np.flatnonzero(used & ((weights < 0) | np.isinf(weights)))[:1]:
        problem = f"{weights[row]:g} is no weight. Weights are finite and not negative."
        raise file.sheet.origin.fault(row, name, problem)
    return weights[used]


def _compact(block: np.ndarray, used: np.ndarray) -> int:
    """Move the rows in use to the top, in place, and count them."""
    if used.all():
        return len(block)
    end = 0
    for span in _spans(block):
        kept = block[span][used[span]]
        block[end : end + len(kept)] = kept
        end += len(kept)
    return end


def _summary(rows: int, names: list[str], width: int, choice: Choice) -> str:
    text = f"Using {counted(rows, 'row')} and {counted(width, 'column')} ({listed(names, 4)})"
    if len(choice.files) > 1:
        text += f" from {len(choice.files):,} files"
    if choice.weights:
        text += f", weighted by {choice.weights}"
    # A separator at the end of each line makes a column that the user never meant.
    left_out = {
        name: reason
        for name, reason in choice.left_out.items()
        if not (name.startswith("unnamed ") and reason == "empty")
    }
    return f"{text}. Left out {describe(left_out)}." if left_out else f"{text}."


def _file_notes(files: Sequence[Measures]) -> Iterator[str]:
    for file in files:
        prefix = f"{file.sheet.origin.name}: " if len(files) > 1 else ""
        yield from (prefix + note for note in (*file.sheet.notes, *file.notes))
