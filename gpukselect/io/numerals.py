"""Numbers as people type them: 1,234.5 and 1.234,5, $12, 40%, TRUE, (3), n/a."""

import re
import statistics
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING = frozenset(
    {"", "-", "--", "–", "—", ".", "..", "?", "\\n", "<na>", "missing", "n.a.", "n/a", "na"}
    | {"nan", "-nan", "nil", "none", "null"}
    | {"#div/0!", "#n/a", "#name?", "#null!", "#num!", "#ref!", "#value!"}
)
USUAL_BLANKS = ["", "NA", "N/A", "n/a", "NULL", "null"]
TRUTHS = {"true": "1", "false": "0"}
_SYMBOLS = "$€£¥₹₩₽%"
_UNIT = f" ?[{_SYMBOLS}] ?"


def _grammar(decimal: str, grouped: str) -> str:
    digits = rf"(?:(?:{grouped}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:e[+-]?[0-9]+)?"
    return rf"^(?:[+-]?(?:{digits}|inf|infinity)|\({digits}\))$"


# Each pattern serves both Python's `re`, on a file's first cells, and Arrow, on whole columns.
_GRAMMARS = {
    ".": _grammar(".", "[1-9][0-9]{0,2}(?:,[0-9]{2})*(?:[, '\u2019][0-9]{3})+"),
    ",": _grammar(",", "[1-9][0-9]{0,2}(?:[. '\u2019][0-9]{3})+"),
}
_USUAL = re.compile(r"-?[0-9]+(\.[0-9]*)?")  # a quick way to accept most cells


@dataclass(frozen=True)
class Numbers:
    """A column's values, null where missing or unreadable, and the rows that are unreadable."""

    values: pa.ChunkedArray
    unreadable: np.ndarray
    problem: str = "is not a number. Correct or empty the cell, or exclude the column."


def _plain(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().lower().replace("−", "-")


def _marks(cell: str) -> list[str]:
    bare = re.sub(_UNIT, "", _plain(cell))
    marks = [mark for mark, grammar in _GRAMMARS.items() if re.match(grammar, bare)]
    return marks[:1] if cell.lstrip().startswith(("$", "£")) else marks  # $1,695 is no decimal.


def is_number(cell: str) -> bool:
    return bool(_USUAL.fullmatch(cell) or _marks(cell))


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number nor a way to say that one is missing."""
    return _plain(cell) not in MISSING and not is_number(cell)


def decimal_mark(cells: Iterable[str], separator: str) -> str | None:
    """The decimal mark that these cells use, or None if it could be either."""
    marked = [(cell, _marks(cell)) for cell in cells if "," in cell or "." in cell]
    if votes := [marks[0] for _, marks in marked if len(marks) == 1]:
        return max(".,", key=votes.count)
    commas = any("," in cell and marks for cell, marks in marked)
    return None if separator == ";" or (commas and separator != ",") else "."


def is_text(column: pa.ChunkedArray) -> bool:
    return column.type in (pa.string(), pa.large_string())


def mostly_numbers(cells: Iterable[str]) -> bool:
    """Whether at least half of the cells that hold anything read as numbers."""
    counts = Counter(cells)
    numbers = sum(n for cell, n in counts.items() if is_number(cell) or _plain(cell) in TRUTHS)
    present = sum(n for cell, n in counts.items() if _plain(cell) not in MISSING)
    # A few values of which a common one is no number, such as 1, 2, 3 and 4+, are categories.
    levels = len(counts) <= 12 and present - numbers >= max(5, present / 10)
    return 2 * numbers >= present and not levels


def parse_numbers(column: pa.ChunkedArray, decimal: str | None, percent: float = 100) -> Numbers:
    """Read text as numbers. `decimal` settles cells such as 1,234 if the column does not.

    A percentage is divided by `percent`.
    """
    none = np.empty(0, np.intp)
    if decimal == ".":
        with suppress(pa.ArrowInvalid):  # Nearly all columns are this plain.
            blank = pc.is_in(column, pa.array(USUAL_BLANKS, column.type))
            cells = pc.if_else(blank, None, column) if pc.any(blank).as_py() else column
            return Numbers(cells.cast(pa.float64()), none)

    cells = column
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "−", "-")
    cells = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    cells = pc.if_else(pc.is_in(cells, pa.array(MISSING)), None, cells)
    for word, digit in TRUTHS.items():
        cells = pc.if_else(pc.equal(cells, word), digit, cells)
    bare = pc.replace_substring_regex(cells, _UNIT, "")
    fits = {mark: pc.match_substring_regex(bare, _GRAMMARS[mark]) for mark in ".,"}
    counts = {mark: pc.sum(fit).as_py() for mark, fit in fits.items()}
    mark = max(".,", key=lambda mark: (counts[mark] or 0, mark == decimal))
    values = _convert(pc.if_else(fits[mark], bare, None), mark)
    values = pc.if_else(pc.match_substring(cells, "%"), pc.divide(values, percent), values)

    if (unreadable := rows_where(pc.invert(fits[mark]))).size:
        return Numbers(values, unreadable)
    if decimal is None and counts["."] == counts[","]:
        either = rows_where(pc.match_substring_regex(bare, "[.,]"))
        problem = "can be read in two ways. Name the decimal mark: --decimal . or --decimal ,"
        return Numbers(values, either, problem)
    if not bare.equals(cells):
        units = pc.replace_substring_regex(cells, f"[^{_SYMBOLS}]", "")
        units = pc.if_else(pc.equal(values, 0), None, units)
        usual = statistics.mode(units.drop_null()[:100].to_pylist() or [""])
        odd = rows_where(pc.not_equal(units, usual))
        return Numbers(values, odd, "has another unit than the rest of the column. Use one unit.")
    return Numbers(values, none)


def _convert(cells: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    cells = pc.replace_substring(cells, "(", "-")
    cells = pc.replace_substring_regex(cells, rf"[^0-9a-z{mark}+-]", "")
    return pc.replace_substring(cells, ",", ".").cast(pa.float64())


def rows_where(condition: pa.ChunkedArray) -> np.ndarray:
    """The positions at which a condition is true; null counts as false."""
    return np.flatnonzero(condition.fill_null(False).to_numpy())
