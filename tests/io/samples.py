"""The wine data, and the ways in which people save it."""

import csv
import io
from collections import namedtuple
from dataclasses import replace
from functools import cache

import numpy as np
from sklearn.datasets import load_wine

from gpukselect.data.choice import Request, by_reason
from gpukselect.io.formats import Files
from gpukselect.io.inputs import find_files
from gpukselect.io.sheet import Format
from gpukselect.partitions.opening import open_rows

Read = namedtuple("Read", "values columns weights notes")


@cache
def wine():
    frame = load_wine(as_frame=True).data
    frame.insert(0, "ID", range(1001, 1179))
    frame["grower"] = [["Rossi, Anna", "Müller", 'The "Hill"'][i % 3] for i in range(178)]
    return frame


def wine_values():
    return wine().iloc[:, 1:-1].to_numpy()


def read(*paths, columns=(), exclude=(), weights=None, **form):
    """The rows that are clustered, with NaN for a blank."""
    found, notes = find_files(paths)
    files = replace(Files.of(found, Format(**form), notes), weights=weights)
    with open_rows(files, centers=1, request=Request(columns, exclude)) as opened:
        blocks = opened.parts.reduce(lambda _, block: [block])
    table = opened.given.table
    values = np.vstack([np.asarray(block.values) for block in blocks])
    values = np.delete(values, table.selection.skipped, axis=0)
    weights = weights and np.concatenate([block.weights for block in blocks])
    notes = [by_reason(table.uses), *opened.given.notes]
    return Read(values, list(table.selection.names), weights, notes)


def save(folder, text, name="data.csv"):
    (folder / name).write_bytes(text.encode())
    return folder / name


def grid(number=str):
    rows = [[str(i), *map(number, values), name] for i, *values, name in wine().to_numpy()]
    return [list(wine().columns), *rows]


def as_csv(rows, separator=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **{"lineterminator": "\n", **options}).writerows(rows)
    return text.getvalue()


def european(value):
    return f"{value:,}".removesuffix(".0").translate(str.maketrans(",.", ".,"))


def with_rows(position, *extra):
    rows = grid()
    rows[position:position] = extra
    return rows


def sums(values):
    return [f"{total:.2f}" for total in values.sum(axis=0)]


def subtotals():
    header, *rows = grid()
    first = ["", *sums(wine_values()[:59]), "North Total"]
    second = ["", *sums(wine_values()[59:]), "South Total"]
    grand = ["", *sums(wine_values()), "Grand Total"]
    return [header, *rows[:59], first, *rows[59:], second, grand]


UNITS = ["", "%", *["mg/l"] * 12, ""]

WINE_VARIANTS = {
    "clean": lambda: as_csv(grid()),
    "tabs": lambda: as_csv(grid(), "\t"),
    "spaces": lambda: as_csv(grid(), " "),
    "decimal commas": lambda: as_csv(grid(lambda v: str(v).replace(".", ",")), ";"),
    "quoted decimal commas": lambda: as_csv(grid(lambda v: str(v).replace(".", ","))),
    "thousands points": lambda: as_csv(grid(european), ";"),
    "thousands spaces": lambda: as_csv(grid(lambda v: european(v).replace(".", "\u202f")), ";"),
    "thousands commas": lambda: as_csv(grid(lambda v: f"{v:,}".removesuffix(".0"))),
    "currency": lambda: as_csv(grid(lambda v: f"${v:,}")),
    "byte-order mark": lambda: "\ufeff" + as_csv(grid(), quoting=csv.QUOTE_ALL),
    "windows lines": lambda: as_csv(with_rows(0, ["Wines"], []), lineterminator="\r\n"),
    "space after comma": lambda: as_csv(grid(), "|", quoting=csv.QUOTE_ALL).replace("|", ", "),
    "title": lambda: as_csv(with_rows(0, ["Wines of Piedmont, 1991"], [])),
    "padded title": lambda: as_csv(with_rows(0, ["Wines"] + [""] * 14, ["Rows", 178] + [""] * 13)),
    "group names": lambda: as_csv(with_rows(0, ["", *["chemistry"] * 13, ""])),
    "units": lambda: as_csv(with_rows(1, UNITS)),
    "blank rows": lambda: as_csv(with_rows(40, [], [""] * 15, ["  "])) + "\n,,,\n",
    "repeated header": lambda: as_csv(with_rows(120, grid()[0])),
    "footnote": lambda: as_csv(with_rows(179, [], ["Source: UCI"])),
    "totals": lambda: as_csv(with_rows(179, ["Total", *sums(wine_values()), ""])),
    "unlabelled totals": lambda: as_csv(with_rows(179, ["", *sums(wine_values()), ""])),
    "totals on top": lambda: as_csv(with_rows(1, ["", *sums(wine_values()), "All"])),
    "average": lambda: as_csv(with_rows(179, ["", *wine_values().mean(axis=0), "Average"])),
    "subtotals": lambda: as_csv(subtotals()),
    "trailing separator": lambda: as_csv([*row, ""] for row in grid()),
    "pandas index": lambda: wine().to_csv(),
    "pandas numbered header": lambda: wine().set_axis(range(15), axis=1).to_csv(),
    "no header": lambda: as_csv(grid()[1:]),
}
