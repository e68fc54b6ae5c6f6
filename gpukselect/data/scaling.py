"""What `scale="auto"` makes of each column, from a sample of the rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .block import Array
from .treatment import Treatment

TAIL = 0.02  # of the rows, at each end of a column, which may be wrong without being missed
WILD = 3  # times the width of the rest, beyond which a cell is wild
CODES = 10.0 ** np.arange(3, 10) - 1
LONG_TAILED = 2  # the skewness, without wild cells, from which a column goes on a log scale
EVEN_ENOUGH = 1  # the skewness that the log scale aims for
RARE = 0.1  # A column that departs from one value in fewer rows acts as a flag.
SEVERALFOLD = 3  # between spreads, from which they look like different units
TELLING = 5  # rows in which two independent flags would both be set
NEGLIGIBLE = 2.0**20  # a divisor that leaves a column no say, and keeps it in the centres
WIDE = 32  # columns, from which like spreads are no coincidence


@dataclass(frozen=True)
class Scaling:
    treatment: Treatment
    spreads: Array  # (columns,): each one's divisor, or NaN for its standard deviation
    methods: Sequence[str]
    reasons: Sequence[str]
    origin: Array | None = None  # under cosine, if it is settled: the point that angles are about

    @classmethod
    def uniform(cls, columns: int, standardised: bool, reason: str = "") -> "Scaling":
        spreads = np.full(columns, np.nan if standardised else 1)
        method = "standardised" if standardised else "as given"
        return cls(Treatment.none(columns), spreads, [method] * columns, [reason] * columns)


@np.errstate(over="ignore", invalid="ignore")  # A wild cell may be too large to square.
def automatic(
    rows: Array, extremes: Array, spherical: bool, round_groups: Callable[[Array], bool]
) -> Scaling:
    """From (rows, columns) with NaN for a blank, and the low and high of all rows."""
    columns, (low, high) = rows.shape[1], extremes
    rows = np.where(np.isnan(rows).all(axis=0), low, rows)
    flags = (low < high) & ((rows == low) | (rows == high) | np.isnan(rows)).all(axis=0)
    amounts = (low < high) & ~flags
    if not amounts.any() and len(set((high - low)[flags])) < 2:
        return Scaling.uniform(columns, False, "flags" if flags.any() else "constant")
    deviations = np.nanstd(rows[:, low < high], axis=0)
    if len(deviations) > 1 and (np.abs(deviations - 1) < 0.02).all():
        return Scaling.uniform(columns, False, "the columns are standardised already")
    fences = _fences(rows)
    spreads = np.nanstd(rows.clip(*fences), axis=0)
    if amounts.any() and (reason := _one_unit(rows, extremes, spreads, amounts, spherical)):
        return _as_given(rows, extremes, spreads, reason)

    steps = np.where(flags, high - low, _rare_steps(rows.clip(*fences)))
    blocks, divisors = np.zeros(columns, bool), steps.copy()
    divisors[flags] *= flag_divisors(rows[:, flags] == high[flags], rows[:, flags] == low[flags])
    blocks[flags] = divisors[flags] != steps[flags]
    measured = amounts & np.isnan(steps)
    knees = np.zeros(columns)
    knees[measured] = [_knee(rows[:, at], *fences[:, at]) for at in np.flatnonzero(measured)]

    caps = _caps(fences, extremes, amounts)
    method, reason = "standardised", "its unit may differ from the others'"
    unlike = measured.sum() > 1 and (knees.any() or _ratio(spreads[measured], 0) > SEVERALFOLD**0.5)
    if unlike and round_groups(_complete(rows.clip(*fences)[:, measured])):
        method, reason = "as given", "the groups are about as wide in every column"
        divisors = np.where(np.isnan(divisors), 1, divisors / np.median(spreads[measured]))
        knees[:] = 0
    elif knees.any():
        logs = Treatment(knees, Treatment.none(columns).caps)
        fences = _fences(logs.apply(rows, np.float64))
        caps = logs.undo(_caps(fences, logs.apply(extremes, np.float64), amounts))
    kinds = [blocks, flags, ~np.isnan(steps), low == high]
    methods = np.select(kinds, ["one-hot", "flag", "flag", "as given"], method)
    reasons = np.select(
        kinds,
        ["one level of a category", "two values", "nearly always one value", "constant"],
        reason,
    )
    return Scaling(Treatment(knees, caps), divisors, methods.tolist(), reasons.tolist())


def flag_divisors(ones: Array, zeros: Array) -> Array:
    """For flags of step 1, from where each is set and where it is not: (rows, flags) twice.

    Two columns of a one-hot block change at once, so each takes half of the squared step. A flag
    that only repeats an earlier one, or its opposite, takes none to speak of.
    """
    ones, zeros = ones.astype(np.float32), zeros.astype(np.float32)
    counts = ones.sum(axis=0)
    # Rare flags are never set together by mere chance.
    exclusive = (ones.T @ ones == 0) & (np.outer(counts, counts) >= TELLING * len(ones))
    mixed = ones.T @ zeros == 0
    twins = ((ones.T @ ones == 0) & (zeros.T @ zeros == 0)) | (mixed & mixed.T)
    shared = np.where((exclusive & ~twins).any(axis=1), 2**0.5, 1)
    return np.where(np.tril(twins, -1).any(axis=1), NEGLIGIBLE, shared)


def _fences(rows: Array) -> Array:
    """(2, columns): as far beyond the bulk of each column as the bulk is wide.

    A code for a missing value, such as −999, is no part of the bulk, however common it is.
    """
    coded = np.isin(np.abs(rows), CODES)
    rows = (
        np.where(coded & (~coded & ~np.isnan(rows)).any(axis=0), np.nan, rows)
        if coded.any()
        else rows
    )
    ordered, counts = np.sort(rows, axis=0), (~np.isnan(rows)).sum(axis=0)
    tail = np.minimum(np.ceil(TAIL * counts).astype(int), counts // 8)
    low, high = np.take_along_axis(ordered, np.array([tail, counts - 1 - tail]), axis=0)
    # Where the bulk is one value, the other values are the column.
    for at in np.flatnonzero((low == high) & (np.nanmin(rows, 0) < np.nanmax(rows, 0))):
        others = rows[np.abs(rows[:, at] - low[at]) > 0, at]
        ends = np.quantile(others, [TAIL, 1 - TAIL], method="nearest")
        low[at], high[at] = min(low[at], ends[0]), max(high[at], ends[1])
    width = np.where(high > low, high - low, np.inf)
    return np.array([low - width, high + width])


def _caps(fences: Array, extremes: Array, columns: Array | bool = True) -> Array:
    """The fences that some wild cell lies beyond. A tail that merely reaches them is left whole."""
    reach = (WILD - 1) * (fences[1] - fences[0]) / 3
    beyond = (np.array([fences[0] - extremes[0], extremes[1] - fences[1]]) > reach) & columns
    return np.where(beyond, fences, [[-np.inf], [np.inf]])


def _one_unit(rows: Array, extremes: Array, spreads: Array, amounts: Array, spherical: bool) -> str:
    """Why the columns look like coordinates in one space, or nothing."""
    (low, high), spreads, count = extremes[:, amounts], spreads[amounts], int(amounts.sum())
    ranges = (high - low) / (high - low).max()
    pixels = count >= WIDE and np.mean(ranges == 1) > 0.25  # Those at the edge hardly vary.
    if pixels or (count >= 4 and np.mean(ranges == 1) > 0.5 and ranges.min() > 1 / SEVERALFOLD):
        return "the columns share one range, as pixels and ratings do"
    if (count >= WIDE or spherical) and _ratio(spreads, 0.1) < SEVERALFOLD:
        return "the columns have like spreads, as in an embedding"
    if count < 2 or not ((low < 0) & (high > 0)).mean() > 0.75:
        return ""
    falling = np.corrcoef(np.argsort(np.argsort(-spreads)), np.arange(count))[0, 1] > 0.8
    # Those of some of the rows that they were found on are correlated, but still fall gently.
    gently = count >= 8 and _ratio(spreads, 0) < 10 * SEVERALFOLD
    if falling and (gently or _uncorrelated(_complete(rows[:, amounts]))):
        return "the columns look like principal components"
    return ""


def _as_given(rows: Array, extremes: Array, spreads: Array, reason: str) -> Scaling:
    """One pair of fences for all, and a column in quite another unit weighs as any other."""
    typical = np.quantile(spreads[spreads > 0], 0.9) if spreads.any() else 0
    alien = (spreads > 10 * SEVERALFOLD * typical) & ("principal" not in reason)
    fences = _fences(rows)
    fences[~np.isfinite(fences)] = np.nan
    shared = [
        [np.nanmin(fences[0, ~alien], initial=np.inf)],
        [np.nanmax(fences[1, ~alien], initial=-np.inf)],
    ]
    caps = _caps(np.where(alien, fences, shared), extremes, spreads > 0)
    divisors = np.where(alien, spreads / (typical or 1), 1)
    methods = np.where(alien, "rescaled", "as given").tolist()
    reasons = np.where(alien, "far wider than the other columns", reason).tolist()
    return Scaling(Treatment(np.zeros(len(spreads)), caps), divisors, methods, reasons)


def _rare_steps(rows: Array) -> Array:
    """The usual departure of each column that nearly always holds one value; NaN for the rest."""
    departures = np.abs(rows - np.nanmedian(rows, axis=0))
    counts, steps = (departures > 0).sum(axis=0), np.full(rows.shape[1], np.nan)
    for at in np.flatnonzero((counts > 0) & (counts < RARE * (~np.isnan(rows)).sum(axis=0))):
        steps[at] = np.sqrt(np.mean(departures[departures[:, at] > 0, at] ** 2))
    return steps


def _knee(column: Array, low: float, high: float) -> float:
    """That of the gentlest log scale that evens out a long tail, or 0 if there is none.

    A stronger one would open a gap between the zeros and the rest, and make groups of a cloud.
    """
    values = np.sort(column[(column >= low) & (column <= high)])
    # A log would stretch rows that lie about zero, so a far group must not pass for their tail.
    gaps = np.flatnonzero(np.diff(values) > values[:-1] - values[0])
    about_zero = values[0] < 0 and len(gaps) and gaps[-1] > len(values) / 2
    if _skewness(values[: gaps[-1] + 1] if about_zero else values) < LONG_TAILED:
        return 0
    for knee in np.quantile(np.abs(values[values != 0]), [0.75, 0.5, 0.35, 0.25, 0.1]):
        if _skewness(np.arcsinh(values / knee)) < EVEN_ENOUGH:
            break
    return float(knee)


def _skewness(values: Array) -> float:
    steps = values - values.mean()
    steps /= np.abs(steps).max() or 1
    squares = steps * steps
    return float(squares @ steps / len(steps) / (squares.mean() ** 1.5 or 1))


def _ratio(spreads: Array, trimmed: float) -> float:
    low, high = np.quantile(spreads, [trimmed, 1 - trimmed])
    return float(high / low) if low > 0 else np.inf


def _complete(rows: Array) -> Array:
    return rows[~np.isnan(rows).any(axis=1)]


def _uncorrelated(rows: Array) -> bool:
    """Centred and at right angles, more nearly than chance would make independent columns."""
    lengths = np.linalg.norm(rows, axis=0)
    if len(rows) < 3 or not lengths.all():
        return False
    axes = np.column_stack([rows / lengths, np.full(len(rows), len(rows) ** -0.5)])
    return bool(np.abs(axes.T @ axes - np.eye(axes.shape[1])).max() < 0.1 / len(rows) ** 0.5)
