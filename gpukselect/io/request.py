"""What the user says about their files and columns."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    """How the files were saved. `None` is worked out from each file."""

    separator: str | None = None
    decimal: str | None = None
    header: int | None = None  # The line of the column names, from 1; 0 if there are none.
    encoding: str = "utf-8"
    sheet: str | None = None


@dataclass(frozen=True)
class Request:
    """The columns that the user named. With no `columns`, they are chosen from the data."""

    columns: Sequence[str] = ()
    exclude: Sequence[str] = ()
    weights: str | None = None
