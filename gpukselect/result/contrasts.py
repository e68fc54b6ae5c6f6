"""How each cluster differs from all the rows, in one column at a time."""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from ..data.block import Array
from .members import BEYOND_CHANCE, FEW, Members

Kind: TypeAlias = Literal["amount", "date", "flag", "category", "blank"]

LEAST_SHARE = 0.05  # of a cluster, for a category to be named
COMPARED_ROWS = 1000  # on which columns are found to say the same


@dataclass(frozen=True)
class Contrast:
    """The figures have shape (k + 1,): each cluster's, then that of all rows. NaN is unknown.

    For a flag, a category or blanks, the mean is the share of the rows that have it.
    """

    column: str
    kind: Kind
    # (k,), from −1 to 1: the chance that a cluster's row is above any row, less that it is below.
    # That is Cliff's delta, which long tails do not sway, and which for a share is the difference.
    strengths: Array
    means: Array
    medians: Array | None = None
    zeros: Array | None = None  # the share of rows at 0, if no value is negative
    level: str = ""  # the category, or a flag's value
    ranks: Array | None = None  # of some rows, as a unit vector about their mean

    def likeness(self, other: "Contrast") -> float:
        """The squared rank correlation: how far the two say the same."""
        if self.ranks is None or other.ranks is None:
            return 0.0
        return float(self.ranks @ other.ranks) ** 2


def of_means(column: str, means: Array, shares: Array, deviation: float) -> Contrast:
    """Without rows: from each cluster's mean and share, and the column's standard deviation."""
    overall = shares @ np.nan_to_num(means)
    steps = np.nan_to_num(means - overall) / (deviation or np.inf)
    means = np.append(means, overall)
    means[np.abs(means) < 1e-6 * deviation] = 0  # but for rounding
    # Near what Cliff's delta would be in a bell curve.
    return Contrast(column, "amount", np.tanh(0.6 * steps), means)


def of_column(name: str, cells: pd.Series, members: Members, tested: bool) -> list[Contrast]:
    """Those of a column's values and of its blanks. If `tested`, what chance explains is 0."""
    if cells.dtype.kind == "m":
        name, cells = f"{name} (days)", cells / pd.Timedelta(days=1)
    if cells.dtype.kind not in "biufM":
        return _of_categories(name, cells, members)
    blank = cells.isna().to_numpy()
    if cells.dtype.kind == "M":
        dates = pd.DatetimeIndex(cells).tz_localize(None)
        values = ((dates - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy(float)
    else:
        values = cells.to_numpy(float, na_value=np.nan)
    known = np.isfinite(values)
    found = [_of_share(name, "blank", "", blank, members)] if blank.any() else []
    if not known.any():
        return found
    if np.isin(values[known], (0, 1)).all():
        level = "true" if cells.dtype.kind == "b" else "1"
        flag = _of_share(name, "flag", level, values[known] == 1, members.take(known))
        return [flag if known.all() else replace(flag, ranks=None), *found]
    kind: Kind = "date" if cells.dtype.kind == "M" else "amount"
    return [_of_values(name, kind, values, members, tested), *found]


def _of_values(name: str, kind: Kind, values: Array, members: Members, tested: bool) -> Contrast:
    order = np.argsort(values)
    order = order[np.isfinite(values[order])]
    rising, members = values[order], members.take(order)
    reached = np.append(0, members.weights.cumsum())
    edges = np.flatnonzero(np.concatenate([[True], rising[1:] != rising[:-1], [True]]))
    ranks = np.repeat((reached[edges[:-1]] + reached[edges[1:]]) / reached[-1] - 1, np.diff(edges))
    strengths = np.nan_to_num(members.means(ranks)[:-1])
    if tested:
        strengths *= _beyond_chance(strengths, members.means(ranks**2)[-1], members)

    by_cluster = np.argsort(members.labels, kind="stable")
    medians = _medians(rising[by_cluster], members.weights[by_cluster], members.counts)
    medians = np.append(medians, _medians(rising, members.weights, np.array([len(rising)])))
    shown = np.where(np.append(members.counts, len(rising)) < FEW, np.nan, 1)
    zeros = members.means(rising == 0) * shown if rising[0] >= 0 and kind == "amount" else None
    placed = np.zeros(len(values))
    placed[order] = ranks
    means = members.means(rising) * shown
    return Contrast(name, kind, strengths, means, medians * shown, zeros, ranks=_unit(placed))


def _medians(values: Array, weights: Array, counts: Array) -> Array:
    """Of consecutive runs of sorted values. A row of weight n counts as n rows."""
    reached, ends = np.append(0, weights.cumsum()), counts.cumsum()
    halves = (reached[ends - counts] + reached[ends]) / 2
    middles = [np.searchsorted(reached, halves, side) - 1 for side in ("left", "right")]
    return values[np.clip(middles, ends - counts, ends - 1)].mean(axis=0)


def _of_categories(name: str, cells: pd.Series, members: Members) -> list[Contrast]:
    """Those of the category that each cluster has most in excess, and of blanks."""
    codes, levels = pd.factorize(cells.astype("string").str.strip().replace("", None), sort=True)
    found = [_of_share(name, "blank", "", codes < 0, members)] if (codes < 0).any() else []
    common = np.flatnonzero(np.bincount(codes + 1)[1:] >= FEW)
    common = common[["@" not in level for level in levels[common]]] if len(common) else common
    if not len(common):
        return found
    rows = np.flatnonzero(np.isin(codes, common))
    pairs = members.labels[rows].astype(np.int64) * len(common) + common.searchsorted(codes[rows])
    masses = np.bincount(pairs, members.weights[rows], members.k * len(common))
    masses = masses.reshape(members.k, -1)
    excess = masses - np.outer(members.masses, masses.sum(axis=0) / members.masses.sum())
    chosen = common[np.unique(excess.argmax(axis=1))]
    return [*(_of_share(name, "category", levels[c], codes == c, members) for c in chosen), *found]


def _of_share(name: str, kind: Kind, level: str, has: Array, members: Members) -> Contrast:
    shares = members.means(has)
    strengths = np.nan_to_num(shares[:-1] - shares[-1])
    strengths *= _beyond_chance(strengths, shares[-1] * (1 - shares[-1]), members)
    counts = np.bincount(members.labels[has], minlength=members.k)
    shared = (counts >= members.quorums) & (shares[:-1] >= LEAST_SHARE)
    # That a cluster lacks a category is said better by naming the one that it has.
    strengths *= np.where(strengths > 0, shared, kind == "flag")
    shares[:-1][members.counts < FEW] = np.nan
    return Contrast(name, kind, strengths, shares, level=level, ranks=_unit(has))


def _beyond_chance(steps: Array, variance: float, members: Members) -> Array:
    return np.abs(steps) > BEYOND_CHANCE * np.sqrt(max(variance, 0)) * members.errors


def _unit(values: Array) -> Array:
    some = values[:: -(-len(values) // COMPARED_ROWS)].astype(float)
    some -= some.mean()
    return some / (np.linalg.norm(some) or 1)
