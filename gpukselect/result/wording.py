"""The input's values and names, as a reader sees them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd


def amounts(values: Iterable[float]) -> list[str]:
    """Values of one column, to three digits, or as many as the least and the most need to differ.

    Up to 9999 a number keeps all its whole digits and has no comma, so that a year reads as one.
    """
    values = list(values)
    known = [value for value in values if np.isfinite(value)]
    low, high = min(known, default=0), max(known, default=0)
    digits = next((n for n in range(3, 13) if _amount(low, n) != _amount(high, n)), 3)
    return [_amount(value, digits) for value in values]


def _amount(value: float, digits: int) -> str:
    if not np.isfinite(value):
        return "-"
    value = float(f"{value:.12g}")  # so that 1.675 is rounded one way, whatever its last bits
    if value and not 1e-4 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    if abs(value) >= 10_000:
        return f"{float(f'{value:.{digits}g}'):,.{max(0, digits - len(str(int(abs(value)))))}f}"
    digits = max(digits, 4 if abs(value) >= 1000 else 0)
    return np.format_float_positional(value + 0.0, digits, fractional=False, trim="-")


def dates(days: Iterable[float]) -> list[str]:
    """Of days since 1970."""
    return list(pd.to_datetime(list(days), unit="D").strftime("%Y-%m-%d").fillna("-"))


def percent(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    if 1e-9 < share < 0.0005:
        return "under 0.1%"
    if 0.9995 <= share < 1 - 1e-9:
        return "over 99.9%"
    return f"{share:.1%}" if 1e-9 < min(share, 1 - share) < 0.01 else f"{share:z.0%}"


def shortened(name: str, most: int) -> str:
    """On one line, and with no control character."""
    name = " ".join("".join(c if c.isprintable() else " " for c in name).split())
    return name if len(name) <= most else f"{name[: most - 1]}…"
