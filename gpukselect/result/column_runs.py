"""Numbered columns that only mean something together: a curve, or an embedding."""

import calendar
import re
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from ..data.block import Array
from .findings import Findings
from .members import remembered

CURVE_COLUMNS = 7  # the fewest
ROUGHNESS = 0.4  # the most for a curve; columns in no order have 1
# The fewest in an embedding. Named columns need more, since q1 to q40 may be a survey's questions.
EMBEDDING_COLUMNS, NAMED_EMBEDDING_COLUMNS = 17, 64

_CALENDAR = (*calendar.month_name[1:], *calendar.month_abbr[1:], *calendar.day_name)
_DATE_WORD = rf"(?<![a-z])(?:{'|'.join((*_CALENDAR, *calendar.day_abbr))})(?![a-z])"
_TIME = re.compile(rf"{_DATE_WORD}|\d:\d\d|\d{{4}}-\d\d|(?<![a-z])hour", re.IGNORECASE)
_COUNTER = re.compile(rf"{_DATE_WORD}|\d+(?:\.\d+)?(?: ?[ap]m)?", re.IGNORECASE)


@dataclass(frozen=True)
class ColumnRuns:
    """Positions among the clustered columns."""

    curves: list[range]  # in an order, such as the hours of a day
    single: list[int]  # each with a meaning of its own; the rest are an embedding's

    @property
    def nameless(self) -> bool:
        """Whether no column means anything alone."""
        return not (self.curves or self.single)


@remembered
def column_runs(found: Findings) -> ColumnRuns:
    """Judged by the names, and by how the clusters' means run along the columns."""
    model, k, runs = found.model, found.best_k, ColumnRuns([], [])
    if model.of_terms:
        return runs
    titles, means = model.titles, model.means[k][model.weights[k] > 0]
    anonymous = model.names is None or model.space.spherical
    for _, places in groupby(range(len(titles)), lambda at: _COUNTER.sub("#", titles[at])):
        first, *rest = places
        run = range(first, first + 1 + len(rest))
        if len(run) >= CURVE_COLUMNS and (_TIME.search(titles[first]) or _smooth(means[:, run])):
            runs.curves.append(run)
        elif len(run) < (EMBEDDING_COLUMNS if anonymous else NAMED_EMBEDDING_COLUMNS) or _few_lead(
            means[:, run], model.spreads[run]
        ):
            runs.single.extend(run)
    return runs


def _few_lead(means: Array, deviations: Array) -> bool:
    """Whether three columns hold most of the difference, which in an embedding they never do."""
    parts = np.sort((means / np.where(deviations > 0, deviations, np.inf)).var(axis=0))
    return bool(parts[-3:].sum() > 2 * parts[:-3].sum())


def _smooth(curves: Array) -> bool:
    """By von Neumann's ratio of the squared steps to the variance. Few columns must be smoother."""
    curves = curves / (np.abs(curves).max() or 1)
    most = min(ROUGHNESS, 0.025 * curves.shape[1])
    return bool((np.diff(curves) ** 2).mean() < 2 * most * curves.var(axis=1).mean())
