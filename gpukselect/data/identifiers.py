"""Whole numbers that name a row, a day or a place, and measure nothing."""

import re

import numpy as np

from .block import Array
from .names import words_of

CHANCE = 1e-4  # below which a lack of repeats is no accident
LONG_CODE = 1e8
# Some columns look like measurements unless their name agrees with their values.
KEYS = re.compile(
    r"(.* )?(id|uuid|guid|no|nr|num|number|key|code)|(user|customer|order|row)id"
    r"|index|idx|unnamed \d"
)
POSTCODES = re.compile(r"(.* )?(zip( ?code)?|post(al)? ?code|plz)")
PHONES = re.compile(r"(.* )?(phone|telephone|mobile|tel)( .*)?")
LABELS = re.compile(r"cluster( \d+)?")


def reason_to_ignore(name: str, values: Array, low: float, high: float, rows: int) -> str | None:
    """From a sample of a column in row order, with no blanks, and the range of all `rows`."""
    if not len(values) or (values != np.round(values)).any():
        return None
    count, distinct, words = len(values), np.unique(values), words_of(name)
    if _are_dates(values, low, high):
        return "date"
    if LABELS.fullmatch(words) and low in (-1, 0) and high < 2 * len(distinct):
        return "earlier labels"
    if POSTCODES.fullmatch(words) and low >= 500 and np.median(values) < 1e6:
        return "postcode"
    phones = PHONES.fullmatch(words) and np.median(values) >= 1e6
    unrepeated = len(distinct) >= max(3, 0.95 * count)
    if unrepeated:
        # The chance that so many values within this range would all differ.
        chance = np.log1p(-np.arange(len(distinct)) / (high - low + 1)).sum()
        if chance < np.log(CHANCE) - 10 * (count - len(distinct)):
            return "identifier"
    flat = _evenly_spread(distinct if unrepeated else values, slack=0 if unrepeated else 0.1)
    if KEYS.fullmatch(words):
        codes = 5 * len(distinct) < min(count, high - low)  # a few, far apart, such as stores
        found = flat or codes or (unrepeated and not words.endswith(("num", "number")))
    else:
        found = unrepeated and flat and (high - low < 2 * rows or low >= LONG_CODE)
    return "identifier" if found or phones or _counts_rows_again(values) else None


def _evenly_spread(values: Array, slack: float) -> bool:
    """As serial numbers, times and random codes are. Measurements bunch somewhere.

    With no `slack`, each bound is one that uniform values pass 99 times in 100.
    """
    if (count := len(values)) < 50 or len(np.unique(values)) < 20:
        return False
    places = np.sort(values - values.min()) / np.ptp(values)
    return bool(
        np.abs(places - np.linspace(0, 1, count)).max() < 1.7 / count**0.5 + slack
        and abs(places.std() - 12**-0.5) < 0.4 / count**0.5 + slack / 4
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
