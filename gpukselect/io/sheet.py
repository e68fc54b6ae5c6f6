"""What every file format is read into."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import pyarrow as pa


@dataclass(frozen=True)
class Origin:
    """The way back to a file's rows, for messages and for writing them out again."""

    name: str
    cells: Callable[[], pa.Table]  # The rows exactly as the user saved them.
    locate: Callable[[int], str] = lambda row: f"row {row + 1}"
    header: tuple[str, ...] | None = None  # The names as typed, in a CSV file or a workbook.
    separator: str = ","

    def fault(self, row: int, column: str, problem: str) -> ValueError:
        return ValueError(f'{self.name}, {self.locate(row)}, column "{column}": {problem}')


@dataclass(frozen=True)
class Sheet:
    """One file's rows under unique column names. Numbers may still be text."""

    table: pa.Table
    origin: Origin
    decimal: str | None = "."  # None: the file does not show whether 1,234 is above a thousand.
    notes: tuple[str, ...] = ()


def unique_names(names: Iterable[str]) -> list[str]:
    """Trim the names, number the blank ones by position and tell repeats apart."""
    found: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        name = " ".join(name.split()) or f"unnamed {position}"
        while name in found:
            name = f"{name} ({position})"
        found[name] = None
    return list(found)
