"""Whole numbers that name a row, a day or a place, and measure nothing."""

import re

import numpy as np

from .block import Array
from .names import words_of

CHANCE = 1e-4  # below which a lack of repeats is no accident
LONG_CODE = 1e6
# Three kinds of column look like measurements unless their whole name agrees with their values.
KEYS = re.compile(
    r"(.* )?(id|uuid|guid|no|nr|key)|(user|customer|order|row)id|index|idx|unnamed \d"
)
POSTCODES = re.compile(r"zip( ?code)?|post(al)? ?code|plz")
LABELS = re.compile(r"cluster( \d+)?")


def reason_to_ignore(name: str, values: Array, low: float, high: float, rows: int) -> str | None:
    """From a sample of a column in row order, with no blanks, and the range of all `rows`."""
    if (values != np.round(values)).any():
        return None
    distinct, words = len(np.unique(values)), words_of(name)
    if _are_dates(values, low, high):
        return "date"
    if LABELS.fullmatch(words) and low in (-1, 0) and high < 2 * distinct:
        return "earlier labels"
    if POSTCODES.fullmatch(words) and low >= 500 and high < LONG_CODE:
        return "postcode"
    if distinct < len(values) or distinct < 3:
        return "identifier" if _counts_rows_again(values) else None
    no_repeat = np.log1p(-np.arange(distinct) / (high - low + 1)).sum()
    if no_repeat < np.log(CHANCE) or KEYS.fullmatch(words):
        return "identifier"
    serial = (np.diff(values) > 0).all() or high - low < 2 * rows
    return "identifier" if (serial or low >= LONG_CODE) and _evenly_spread(values) else None


def _evenly_spread(values: Array) -> bool:
    """As serial numbers, times and random codes are. Measurements bunch somewhere.

    Each bound is one that uniform values pass 99 times in 100.
    """
    count, places = len(values), np.sort(values - values.min()) / np.ptp(values)
    return bool(
        count >= 50
        and np.abs(places - np.linspace(0, 1, count)).max() < 1.7 / count**0.5
        and abs(places.std() - 12**-0.5) < 0.4 / count**0.5
        and np.diff(places).max() * count < np.log(count) + 5
    )


def _counts_rows_again(values: Array) -> bool:
    """Row numbers that start over, as in files that were each saved with an index.

    Months, hours and days start over too soon, or take the same value in many rows.
    """
    return len(values) >= 100 and bool((np.diff(values) == 1).mean() > 0.985)


def _are_dates(values: Array, low: float, high: float) -> bool:
    """As in 20240131."""
    if not 19_000_101 <= low < high <= 21_001_231:
        return False
    months, days = values // 100 % 100, values % 100
    return bool(((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)).all())
