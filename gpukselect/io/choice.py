"""Choose the columns to cluster, across all the files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from ..messages.words import listed
from .columns import find_column, is_named_identifier, match_columns, reason_to_leave_out
from .measures import Measures, measure
from .numerals import holds_numbers, is_text
from .request import Request
from .sheet import Sheet
from .vectors import holds_vectors, is_list


@dataclass(frozen=True)
class Choice:
    files: list[Measures]
    columns: list[str]
    weights: str | None
    left_out: dict[str, str]  # Each column's reason.


def choose_columns(sheets: Sequence[Sheet], request: Request) -> Choice:
    available, file = sheets[0].table.column_names, sheets[0].origin.name
    candidates, weights = requested_columns(request, available, file)
    named = bool(request.columns)
    sheets = [_respelled(sheet, available) for sheet in sheets]

    left_out = {} if named else _by_type(sheets, candidates)
    candidates = [name for name in candidates if name not in left_out]
    for sheet in sheets[1:]:
        match_columns([*candidates, *weights], sheet.table.column_names, sheet.origin.name)
        extra = [name for name in sheet.table.column_names if name not in available]
        left_out |= {} if named else dict.fromkeys(extra, "not in every file")

    scalars = [name for name in candidates if not is_list(sheets[0].table[name])]
    files = [measure(sheet, [*scalars, *weights]) for sheet in sheets]
    if not named:
        left_out |= {name: reason for name in scalars if (reason := _by_values(files, name))}
    columns = [name for name in candidates if name not in left_out]
    if not columns:
        reasons = f" Left out {describe(left_out)}." if left_out else ""
        raise ValueError(f"{file} has no numeric column to cluster.{reasons}")
    for measures in files:
        for name in (name for name in measures.numbers if name not in left_out):
            measures.check(name)
    return Choice(files, columns, next(iter(weights), None), left_out)


def requested_columns(
    request: Request, available: Sequence[str], file: str
) -> tuple[list[str], list[str]]:
    """The columns that the request allows, and the column of weights in a list of one or none."""
    weights = match_columns([request.weights] if request.weights else [], available, file)
    if len(weights) > 1:
        raise ValueError("--weights takes one column.")
    barred = {*match_columns(request.exclude, available, file), *weights}
    named = match_columns(request.columns, available, file)
    return [name for name in named or available if name not in barred], weights


def describe(left_out: dict[str, str]) -> str:
    """The columns by reason: "id (identifier); name, town (text or date)"."""
    groups: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        groups.setdefault(reason, []).append(name)
    return "; ".join(f"{listed(names)} ({reason})" for reason, names in groups.items())


def _respelled(sheet: Sheet, names: Sequence[str]) -> Sheet:
    """Give a sheet's columns the first file's spelling."""
    own = sheet.table.column_names
    if own == names:
        return sheet
    spelling = {find_column(name, own): name for name in names if name not in own}
    new = [name if name in names else spelling.get(name, name) for name in own]
    return replace(sheet, table=sheet.table.rename_columns(new))


def _by_type(sheets: Sequence[Sheet], names: Sequence[str]) -> dict[str, str]:
    first = sheets[0].table
    if vectors := [name for name in names if holds_vectors(first[name])]:
        if len(vectors) > 1:
            raise ValueError(
                f"{sheets[0].origin.name} has several list columns: {listed(vectors)}. "
                "Choose with --columns."
            )
        return {name: "beside an embedding" for name in names if name not in vectors}
    reasons = {}
    tables = [(sheet.table, set(sheet.table.column_names)) for sheet in sheets]
    for name in names:
        if not any(holds_numbers(table[name]) for table, own in tables if name in own):
            reasons[name] = _kind(first[name])
    return reasons


def _kind(column: pa.ChunkedArray) -> str:
    if column.null_count == len(column) or (is_text(column) and not pc.max(column).as_py()):
        return "empty"
    return "text or date" if is_text(column) or pa.types.is_temporal(column.type) else "not numbers"


def _by_values(files: Sequence[Measures], name: str) -> str | None:
    if any(len(file.unreadable(name)) for file in files):
        return "identifier" if is_named_identifier(name) else None
    parts = [file.data(name) for file in files]
    if len({part.type for part in parts}) > 1:
        parts = [part.cast(pa.float64(), safe=False) for part in parts]
    chunks = [chunk for part in parts for chunk in part.chunks]
    return reason_to_leave_out(name, pa.chunked_array(chunks, parts[0].type))
