"""Find a column by a name that may be spelt in another way."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import lru_cache
from numbers import Integral
from typing import Any

from ..messages.words import listed


@lru_cache(2**12)
def words_of(name: str) -> str:
    """A name without its spelling habits: "customer id" for CustomerID and customer_id."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def find_column(name: str, available: Collection[str]) -> str | None:
    """The column of that name, or the only one that differs just in case or punctuation."""
    if name in available:
        return name
    key = words_of(name).replace(" ", "")
    matches = [other for other in available if words_of(other).replace(" ", "") == key]
    return matches[0] if key and len(matches) == 1 else None


def match_columns(names: Sequence[Any], available: Sequence[str], source: str) -> list[str]:
    """The columns that `names` mean. An entry is a name, several joined by commas, or a place."""
    found, known = [], dict.fromkeys(available)
    for given in names:
        entry = str(given)
        if isinstance(given, Integral) and entry not in known and 0 <= int(given) < len(available):
            entry = available[int(given)]
        for name in [entry] if find_column(entry, known) else entry.split(","):
            # A model names each element of a list column, as in embedding[0].
            column = find_column(name, known) or find_column(list_name(name), known)
            if column is None:
                raise missing_column(name, available, source)
            found.append(column)
    return list(dict.fromkeys(found))


def missing_column(name: str, available: Sequence[str], source: str) -> ValueError:
    close = difflib.get_close_matches(name, available, 1)
    hint = f'Did you mean "{close[0]}"?' if close else f"It has {listed(available)}."
    return ValueError(f'{source} has no column "{name.strip()}". {hint}')


def list_name(name: str) -> str:
    return re.sub(r"\[\d+\]$", "", name)
