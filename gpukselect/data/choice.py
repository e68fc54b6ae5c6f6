"""Which of a table's columns are clustered, which describe the clusters, and why."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from ..messages.words import listed
from .batch import Batch
from .block import Array
from .identifiers import reason_to_ignore
from .names import find_column, match_columns
from .scan import MAX_LEVELS, ColumnScan, Scan
from .selection import Field, not_numeric

Use: TypeAlias = Literal["clustered", "described", "ignored"]


@dataclass(frozen=True)
class Request:
    """What the caller says about the columns. With no `columns`, the values decide."""

    columns: Sequence[Any] = ()
    exclude: Sequence[Any] = ()
    weights: str | None = None
    barred: Sequence[str] = ()  # as `exclude`, but the table need not have them
    as_given: bool = False  # every column and every row, as in scikit-learn
    categories: Mapping[str, Sequence[str]] = field(default_factory=dict)  # known levels
    percent: float = 100

    @classmethod
    def checked(cls, columns: Any, exclude: Any) -> "Request":
        def as_list(names: Any) -> list[Any]:
            return [] if names is None else [names] if np.isscalar(names) else list(names)

        if columns is not None and not as_list(columns):
            raise ValueError("columns is empty. Name at least one, or leave it out.")
        return cls(as_list(columns), as_list(exclude))

    @property
    def named(self) -> list[str]:
        """Every name that an entry of `columns` may stand for."""
        return [name for entry in map(str, self.columns) for name in {entry, *entry.split(",")}]


class ColumnUse(NamedTuple):
    """A row of `Result.preparation`."""

    column: str
    use: Use
    treatment: str = ""
    filled: int = 0
    reason: str = ""


class Choice(NamedTuple):
    fields: list[Field]
    weights: str | None
    uses: list[ColumnUse]  # of every column, in the input's order


def choose_columns(scan: Scan, sample: Sequence[Batch], request: Request) -> Choice:
    available, source = list(scan.columns), scan.source
    weights = match_columns([request.weights] if request.weights else [], available, source)
    if len(weights) > 1:
        raise ValueError("--weights takes one column.")
    excluded = set(match_columns(request.exclude, available, source))
    excluded |= {own for name in request.barred if (own := find_column(name, available))}
    named = [n for n in match_columns(request.columns, available, source) if n not in excluded]
    if request.as_given and not named:
        named = [name for name in available if name not in (*scan.index, *scan.partitions)]
        if others := [n for n in named if scan.columns[n].kind not in ("number", "list")]:
            raise not_numeric(others)

    verdicts: dict[str, tuple[Use, str]] = dict.fromkeys(named, ("clustered", ""))
    verdicts |= dict.fromkeys(weights, ("ignored", "the weights"))
    verdicts |= dict.fromkeys(excluded, ("ignored", "excluded"))
    judged = {name: _verdict(name, scan, sample) for name in available if name not in verdicts}
    verdicts |= _beside(judged, "not named") if request.columns else _among(judged, scan)
    clustered = [name for name in named or available if verdicts[name][0] == "clustered"]
    uses = [ColumnUse(name, verdicts[name][0], reason=verdicts[name][1]) for name in available]
    if not clustered:
        raise ValueError(
            f"{source} has no numeric column to cluster. Left out {by_reason(uses)}. "
            "To cluster any of those, name them in columns= or --columns."
        )
    for name in [*clustered, *weights]:
        if fault := scan.columns[name].fault:
            raise ValueError(fault)
    fields = [_field(name, scan.columns[name], request.categories) for name in clustered]
    return Choice(fields, next(iter(weights), None), uses)


def by_reason(uses: Sequence[ColumnUse]) -> str:
    """The columns that are not clustered: "id (identifier); name, town (text)"."""
    groups: dict[str, list[str]] = {}
    for own in uses:
        # A separator at the end of each line makes a column that the user never meant.
        if own.use != "clustered" and (own.reason, own.column[:8]) != ("empty", "unnamed "):
            groups.setdefault(own.reason, []).append(own.column)
    return "; ".join(f"{listed(names)} ({reason})" for reason, names in groups.items())


def sampled_numbers(sample: Sequence[Batch], name: str) -> Array:
    """A column over the sample's batches, with NaN where it is no number."""
    parts = []
    for batch in sample:
        own = batch.find(name)
        numeric = own and batch.kind(own) == "number"
        parts.append(batch.numbers(own).values if own and numeric else np.full(batch.rows, np.nan))
    return np.concatenate(parts)


def sampled_text(sample: Sequence[Batch], name: str) -> Array:
    """Likewise, as strings and None."""
    parts = [
        batch.text(own).to_numpy() if (own := batch.find(name)) else np.full(batch.rows, None)
        for batch in sample
    ]
    return np.concatenate(parts, dtype=object)


def _verdict(name: str, scan: Scan, sample: Sequence[Batch]) -> tuple[Use, str]:
    """On the column's own evidence."""
    column = scan.columns[name]
    if name in scan.index:
        return "ignored", "index"
    if name not in scan.first_names:
        return "ignored", "not in every file"
    if column.kind in ("text", "category"):
        cells = pd.Series(sampled_text(sample, name), dtype=object).dropna()
        if _are_dates(cells):
            return "ignored", "date"
        repeats = 2 * cells.nunique() <= len(cells) or column.kind == "category"
        return ("described", "category") if repeats else ("ignored", "text")
    if column.kind in ("date", "other"):
        return "ignored", "date" if column.kind == "date" else "not numbers"
    present, low, high = column.stats[:3].max(axis=1, initial=-np.inf).tolist()
    if 2 * present < scan.rows - sum(len(rows) for rows, _ in scan.left_out.values()):
        return "ignored", "mostly empty" if present > 0 or column.fault else "empty"
    if column.kind == "list":
        return "clustered", ""
    if low == high:
        return "ignored", "constant"
    if low.is_integer() and high.is_integer():
        values = sampled_numbers(sample, name).astype(float)
        if reason := reason_to_ignore(name, values[~np.isnan(values)], low, high, scan.rows):
            return "ignored", reason
    return "clustered", ""


def _among(judged: dict[str, tuple[Use, str]], scan: Scan) -> dict[str, tuple[Use, str]]:
    """The verdicts, seen together."""
    clustered = [name for name, (use, _) in judged.items() if use == "clustered"]
    if lists := [name for name in clustered if scan.columns[name].kind == "list"]:
        if len(lists) > 1:
            raise ValueError(
                f"{scan.source} has several list columns: {listed(lists)}. "
                "Choose with columns= or --columns."
            )
        # The text beside an embedding is what its clusters are about.
        text = {n: ("described", "text") for n, v in judged.items() if v == ("ignored", "text")}
        return _beside(judged, "beside an embedding") | text | {lists[0]: ("clustered", "")}  # type: ignore[return-value]
    # A matrix of numbers keeps its shape, as with the pixels that are blank in every image.
    reasons = {reason for _, reason in judged.values()} - {"index"}
    if reasons <= {"", "constant"} or (reasons == {"identifier"} and len(judged) == 1):
        return {n: v if v[1] == "index" else ("clustered", "") for n, v in judged.items()}
    return judged


def _beside(judged: dict[str, tuple[Use, str]], reason: str) -> dict[str, tuple[Use, str]]:
    """Where other columns are clustered, those that could have been describe them."""
    return {n: ("described", reason) if v[0] == "clustered" else v for n, v in judged.items()}


def _field(name: str, column: ColumnScan, known: Mapping[str, Sequence[str]]) -> Field:
    if name in known or column.kind in ("text", "category"):
        if len(column.levels) > MAX_LEVELS:
            raise ValueError(
                f'Column "{name}" has over {MAX_LEVELS:,} values, too many for a category.'
            )
        return Field(name, levels=tuple(known.get(name) or sorted(column.levels)))
    if column.stats is None:
        raise ValueError(f'Column "{name}" holds neither numbers nor categories.')
    if not column.stats[0].any():
        raise ValueError(f'Column "{name}" is empty.')
    return Field(name, column.stats.shape[1] if column.kind == "list" else 0)


def _are_dates(cells: pd.Series) -> bool:
    dated = r"\d{4}-\d\d-\d\d|\d\d?[/.-]\d\d?[/.-]\d{2,4}\b"
    return len(cells) > 0 and bool(cells[:100].str.match(dated).all())
