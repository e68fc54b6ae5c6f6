"""Prepare a table's columns as an analyst would, and keep the record of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..messages.words import counted, listed
from .blanks import Prototypes
from .block import Array
from .choice import ColumnUse, by_reason
from .scaling import CODES, TAIL, Scaling, automatic, flag_divisors
from .table import Table
from .treatment import Treatment

JUDGED_CELLS = 2**19


@dataclass(frozen=True)
class Preparation:
    """What happened to each column, and what it takes to read new rows the same way."""

    uses: Sequence[ColumnUse] = ()
    categories: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the levels clustered
    fills: bool = False  # whether a table's blanks are filled, or else refused
    percent: float = 100  # what a percentage is divided by

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(list(self.uses), columns=ColumnUse._fields).set_index("column")

    def summary(self) -> str:
        """What was done beyond a change of unit, in a line or two."""
        steps = []
        for word, phrase in ("log", "log scale for"), ("capped", "extreme values capped in"):
            if names := [own.column for own in self.uses if word in own.treatment]:
                steps.append(f"{phrase} {listed(names, 3)}")
        if gappy := sorted((own for own in self.uses if own.filled), key=lambda own: -own.filled):
            cells = counted(sum(own.filled for own in gappy), "blank")
            steps.append(f"{cells} filled in {listed([own.column for own in gappy], 3)}")
        others = by_reason(self.uses)
        lines = [f"Prepared: {'; '.join(steps)}."] * bool(steps)
        return " ".join(lines + [f"Not clustered: {others}."] * bool(others))


def choose_scaling(
    table: Table,
    weights: Array | None,
    scale: bool | str,
    spherical: bool,
    round_groups: Callable[[Array], bool],
) -> Scaling:
    """`weights` are the sample's. `round_groups` tells whether rows show such groups as given."""
    fields, columns = table.selection.fields, table.sample.shape[1]
    if scale == "auto" and all(own.width for own in fields):
        return Scaling.uniform(columns, False, "an embedding")
    if scale == "auto":
        return automatic(_judged(table, weights), table.extremes, spherical, round_groups)
    scaling = Scaling.uniform(columns, bool(scale), f"scale={scale}")
    indicators = np.array([bool(own.levels) for own in fields for _ in own.names])
    spreads, levels = scaling.spreads.copy(), table.sample[:, indicators]
    spreads[indicators] = flag_divisors(levels == 1, levels == 0)
    return replace(scaling, spreads=spreads)


def with_fitting_caps(scaling: Scaling, table: Table) -> Scaling:
    """An earlier scaling, less any cap that is now passed by too many rows for them to be wild."""
    low, high = caps = scaling.treatment.caps
    rows = np.where(np.isin(np.abs(table.sample), CODES), np.nan, table.sample)
    beyond = np.array([(rows < low).mean(axis=0), (rows > high).mean(axis=0)])
    caps = np.where(beyond > TAIL, [[-np.inf], [np.inf]], caps)
    return replace(scaling, treatment=replace(scaling.treatment, caps=caps))


def with_fills(scaling: Scaling, table: Table, weights: Array | None) -> Scaling:
    """Ready for the table's blanks, if it has any and is not so already."""
    if scaling.treatment.prototypes or not (table.blanks.any() or len(table.selection.skipped)):
        return scaling
    rows = scaling.treatment.apply(_judged(table, weights), np.float64)
    unseen = np.isnan(rows).all(axis=0)  # A column can be too empty to show in the sample.
    rows[:, unseen] = scaling.treatment.apply(table.extremes, np.float64).mean(axis=0)[unseen]
    spreads = np.where(np.isnan(scaling.spreads), np.nanstd(rows, axis=0), scaling.spreads)
    prototypes = Prototypes.of(rows, np.where(spreads > 0, spreads, 1))
    return replace(scaling, treatment=replace(scaling.treatment, prototypes=prototypes))


def recorded(
    table: Table | None, names: Sequence[str] | None, scaling: Scaling, fills: bool
) -> Preparation:
    """An array's columns are called x0, x1 and so on."""
    titles = names or [f"x{at}" for at in range(len(scaling.spreads))]
    if table is None:
        words = zip(titles, scaling.methods, scaling.reasons, strict=True)
        return Preparation([ColumnUse(name, "clustered", how, 0, why) for name, how, why in words])
    done, at = {}, 0
    for own in table.selection.fields:
        width = len(own.names)
        treatment, reason = _in_words(scaling, at)
        filled = int(table.blanks[at : at + (own.width or 1)].sum())
        if own.levels:
            treatment, reason = "one-hot", f"a category of {counted(width, 'level')}"
        done[own.name] = ColumnUse(
            own.name if names else titles[at], "clustered", treatment, filled, reason
        )
        at += width
    categories = {own.name: own.levels for own in table.selection.fields if own.levels}
    uses = [done.get(own.column, own) for own in table.uses]
    return Preparation(uses, categories, fills, table.percent)


def _in_words(scaling: Scaling, at: int) -> tuple[str, str]:
    treatment: Treatment = scaling.treatment
    steps, reasons = [scaling.methods[at]], [scaling.reasons[at]]
    if at in treatment.logged:
        steps.insert(0, "log scale")
        reasons = ["a long tail"]
    if at in treatment.capped:
        caps = (float(f"{cap:.3g}") for cap in treatment.caps[:, at] if np.isfinite(cap))
        steps.append("capped at " + " and ".join(f"{cap:,.15g}" for cap in caps))
        reasons.append("a few values lie far out")
    return ", ".join(steps), "; ".join(reasons)


def _judged(table: Table, weights: Array | None) -> Array:
    """Enough of the sample to judge each column by, with each row as often as its weight says."""
    rows, most = table.sample, max(512, JUDGED_CELLS // table.sample.shape[1])
    if weights is None and len(rows) <= most:
        return rows.astype(np.float64)
    if weights is None or not ((weights >= 0) & (weights < np.inf)).all() or not weights.any():
        weights = np.ones(len(rows))  # The first pass over all rows names a bad weight.
    whole = (weights == np.round(weights)).all()
    count = int(min(most, weights.sum() if whole else 4 * len(rows)))
    ticks = (np.arange(count) + 0.5) * weights.sum() / count
    return rows[np.searchsorted(weights.cumsum(), ticks).clip(max=len(rows) - 1)].astype(np.float64)
