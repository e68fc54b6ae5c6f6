"""The commands' arguments and options, each checked as it is parsed."""

import codecs
import io
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from ..criteria.registry import CRITERIA
from ..io.paths import LABEL_FORMATS


class BackendName(StrEnum):
    auto = "auto"
    numpy = "numpy"
    cupy = "cupy"
    cuml = "cuml"


class MetricName(StrEnum):
    euclidean = "euclidean"
    cosine = "cosine"


class Switch(StrEnum):
    auto = "auto"
    true = "true"
    false = "false"

    @property
    def argument(self) -> bool | str:
        """The value as `select_k` takes it."""
        return "auto" if self is Switch.auto else self is Switch.true


class DecimalMark(StrEnum):
    point = "."
    comma = ","


def _ending_in(*suffixes: str) -> Callable[[Path | None], Path | None]:
    def check(path: Path | None) -> Path | None:
        if path is not None and not path.name.lower().endswith(suffixes):
            raise BadParameter(f"{path} must end in {' or '.join(suffixes[:4])}.")
        return path

    return check


def _separator(text: str | None) -> str | None:
    text = "\t" if text in ("tab", "\\t") else text
    if text is not None and (len(text) != 1 or not text.isascii() or text in '"\r\n'):
        raise BadParameter("give one character, such as ';', or the word tab.")
    return text


def _encoding(name: str | None) -> str | None:
    try:
        return name and codecs.lookup(io.TextIOWrapper(io.BytesIO(), name).encoding).name
    except LookupError:
        raise BadParameter(f"{name} is not a text encoding. Try cp1252 or utf-16.") from None


def _option(metavar: str | None, text: str, *names: str, **settings: Any) -> Any:
    return Option(*names, metavar=metavar, help=text, case_sensitive=False, **settings)


def _output(text: str, *suffixes: str) -> Any:
    return _option("FILE", text, callback=_ending_in(*suffixes) if suffixes else None)


Files = Annotated[
    list[str],
    Argument(
        metavar="FILE",
        help="CSV, TSV, Parquet, Feather, JSON Lines, Excel or .npy files, a folder of them, "
        "an s3:// or gs:// path, or - for standard input.",
    ),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file written by select --save.")]

Columns = Annotated[list[str] | None, _option("A,B", "Cluster by just these columns.")]
Exclude = Annotated[list[str] | None, _option("A,B", "Leave these columns out.")]
Weights = Annotated[str | None, _option("COLUMN", "The column that holds each row's weight.")]
Separator = Annotated[
    str | None, _option("CHAR", "The character between cells, or tab.", callback=_separator)
]
Decimal = Annotated[DecimalMark | None, _option(".|,", "The decimal mark.")]
Header = Annotated[int | None, _option("LINE", "The line of column names; 0 for none.", min=0)]
Encoding = Annotated[str | None, _option("NAME", "The text encoding.", callback=_encoding)]
Sheet = Annotated[str | None, _option("NAME", "The workbook's sheet; by default the largest.")]

KRange = Annotated[
    str | None,
    _option(
        "RANGE",
        "The k to try: 2:20 (with 20), 10:100:10, 2,4,8 or 4. By default it finds a range.",
        "--k",
        "-k",
    ),
]
OneK = Annotated[int | None, _option("K", "Use this k, not the best.", "--k", "-k", min=1)]
Criteria = Annotated[
    str | None,
    _option("A,B", f"Decide by these: {', '.join(CRITERIA)}."),
]
Metric = Annotated[MetricName, _option("NAME", "euclidean, or cosine for embeddings.")]
Scale = Annotated[
    Switch, _option("WHEN", "auto prepares the columns; true only standardises; false leaves them.")
]
SilhouetteSample = Annotated[str, _option("ROWS", "Rows to score: a number, auto or all.")]
NInit = Annotated[int, _option("N", "Restarts for each k.", min=1)]
RandomState = Annotated[int, _option("SEED", "The same seed repeats a run.", min=0)]
Backend = Annotated[BackendName, _option("NAME", "auto, numpy, cupy or cuml.")]
NJobs = Annotated[int | None, _option("N", "Threads; by default all.", min=1)]

Scheduler = Annotated[str | None, _option("ADDRESS", "Use this Dask scheduler.")]
Workers = Annotated[int | None, _option("N", "Start N workers on this machine.", min=1)]
Gpus = Annotated[str | None, _option("all|0,1", "Start a worker on each of these GPUs.")]

Json = Annotated[bool, _option(None, "Print the result as JSON.", "--json")]
Labels = Annotated[
    Path | None, _output("Write the rows with a cluster column: CSV or Parquet.", *LABEL_FORMATS)
]
Plot = Annotated[Path | None, _output("Draw the criteria.", ".png", ".svg", ".pdf", ".jpg")]
Report = Annotated[Path | None, _output("Write a one-page HTML report.", ".html", ".htm")]
Title = Annotated[str | None, _option("TEXT", "The report's title.")]
Previous = Annotated[
    Path | None, _option("MODEL", "Refit from this saved model, and keep its clusters' numbers.")
]
Distances = Annotated[bool, _option(None, "Add distance and unusual columns.", "--distances")]
Save = Annotated[Path | None, _output("Save the model, for gpukselect predict.")]
Progress = Annotated[Switch, _option("WHEN", "Show a bar: auto, true or false.")]
