"""Read a file in the format that its name gives."""

import csv
import lzma
import zipfile
from pathlib import Path

import pyarrow as pa

from .binary import read_array, read_parquet
from .delimited import read_delimited
from .paths import PARQUET, WORKBOOK, display_name
from .request import Format
from .sheet import Sheet

_DAMAGE = (OSError, csv.Error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowInvalid)


def read_sheet(path: Path, form: Format) -> Sheet:
    name, suffix = display_name(path), path.suffix.lower()
    try:
        if suffix in PARQUET:
            sheet = read_parquet(path)
        elif suffix in WORKBOOK:
            from .workbook import read_workbook

            sheet = read_workbook(path, form)
        elif suffix == ".npy":
            sheet = read_array(path)
        else:
            sheet = read_delimited(path, form)
    except UnicodeError as error:
        raise ValueError(
            f"{name} is not {form.encoding} text. "
            "Save it as UTF-8, or name its encoding, such as --encoding cp1252 or utf-16."
        ) from error
    except _DAMAGE as error:
        raise ValueError(f"Cannot read {name}: {error}") from error
    if len(sheet.table) == 0:
        raise ValueError(f"{name} has no rows of data.")
    return sheet
