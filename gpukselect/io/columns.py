"""Which columns describe the rows, and why each of the others is left out."""

import difflib
import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..messages.words import listed

_IDENTIFIER = re.compile(
    r"(.* )?(id|uuid|guid|zip|zip ?code|post ?code|postal code|phone)|id .*"
    r"|(user|customer|order|row)id|index|idx|unnamed 0|index level \d+"
)
_IDENTIFIER_IF_DISTINCT = re.compile(r"unnamed 1|(.* )?(no|nr|num|number|key|code)|row|")
_DATE = re.compile(r"(.* )?(date|datetime|timestamp|datum)( .*)?|.*ed (at|on)")
_LABELS = re.compile(r"cluster( \d+)?")
_FIRST_DATE = 10_000  # Below this, a number is no spreadsheet serial, Unix time or 20240131.


def _words(name: str) -> str:
    """A name without its spelling habits: "customer id" for CustomerID and customer_id."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def find_column(name: str, available: Sequence[str]) -> str | None:
    """The column of that name, or the only one that differs just in case or punctuation."""
    if name in available:
        return name
    key = _words(name).replace(" ", "")
    matches = [other for other in available if _words(other).replace(" ", "") == key]
    return matches[0] if key and len(matches) == 1 else None


def match_columns(names: Sequence[str], available: Sequence[str], file: str) -> list[str]:
    """The columns that `names` mean. Each entry is one name, or several joined by commas."""
    found = []
    for entry in names:
        for name in [entry] if find_column(entry, available) else entry.split(","):
            # A model names each element of a list column, as in embedding[0].
            column = find_column(name, available) or find_column(list_name(name), available)
            if column is None:
                close = difflib.get_close_matches(name, available, 1)
                hint = f'Did you mean "{close[0]}"?' if close else f"It has {listed(available)}."
                raise ValueError(f'{file} has no column "{name.strip()}". {hint}')
            found.append(column)
    return list(dict.fromkeys(found))


def list_name(name: str) -> str:
    return re.sub(r"\[\d+\]$", "", name)


def is_named_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(_words(name)))


def reason_to_leave_out(name: str, values: pa.ChunkedArray) -> str | None:
    """Why a numeric column says nothing about clusters, or None if it may."""
    if 2 * values.null_count > len(values):
        return "mostly empty"
    present = values.drop_null() if values.null_count else values
    first = present[:1000].to_numpy()
    if first.min() == first.max() and len(values) > 1 and len(pc.unique(present)) == 1:
        return "constant"
    words = _words(name)
    if _DATE.fullmatch(words) and first.min() >= _FIRST_DATE:
        return "date"
    if np.any(first != np.round(first)):
        return None
    if _LABELS.fullmatch(words):
        return "earlier labels"
    if _IDENTIFIER.fullmatch(words):
        return "identifier"
    if len(np.unique(first)) < len(first) and words != "unnamed 1":
        return None
    low, high = pc.min_max(present).as_py().values()
    counts_rows = len(present) >= 10 and high - low < 1.1 * len(present)
    if counts_rows and (words == "unnamed 1" or len(pc.unique(present)) == len(present)):
        return "identifier"
    named = _IDENTIFIER_IF_DISTINCT.fullmatch(words)
    return "identifier" if named and len(pc.unique(present)) == len(present) else None
