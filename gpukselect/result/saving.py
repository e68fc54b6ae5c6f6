"""A result as a file: a ZIP archive of one JSON header and plain float64 arrays.

docs/python-api.md describes the format. Raise `VERSION` when older releases would misread a file.
"""

import json
import os
import zipfile
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..data.block import Array
from ..data.space import Space
from ..io.atomic import atomic_path
from .findings import Findings
from .model import Model

FORMAT = "gpukselect"
VERSION = 1
MAX_BYTES = 2**30
HEADER = "result.json"
# What the readers of ZIP and JSON raise on a damaged file, and what a wrong header leads to.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


class _Refused(ValueError):
    """A file that is intact, but not one that this release reads."""


def decision(values: dict[str, Any]) -> dict[str, Any]:
    """The fields of a result that are not arrays, as plain Python values."""
    return {
        "best_k": int(values["best_k"]),
        "structure": values["structure"] and str(values["structure"]),
        "confidence": str(values["confidence"]),
        "reason": str(values["reason"]),
        "alternatives": [int(k) for k in values["alternatives"]],
        "picks": {str(name): int(k) for name, k in values["picks"].items()},
        "outlier_clusters": [int(cluster) for cluster in values["outlier_clusters"]],
        "notes": [str(note) for note in values["notes"]],
        "backend": str(values["backend"]),
        "fallback": str(values["fallback"]),
        "rows": int(values["rows"]),
    }


def write(found: Findings, path: str | os.PathLike[str]) -> None:
    model, space, ks = found.model, found.model.space, found.table.index.tolist()
    header = {
        "format": FORMAT,
        "version": VERSION,
        **decision(vars(found)),
        "k": ks,
        "scores": found.table.columns.tolist(),
        "columns": model.names,
        "n_columns": model.width,
        "dtype": space.dtype.name,
        "unit": float(space.unit),
        "metric": found.metric,
    }
    text = json.dumps(header, indent=1, allow_nan=False)
    arrays = {
        "table": [found.table.to_numpy(float)],
        "shift": [space.shift],
        "scale": [space.scale],
        "spreads": [model.spreads],
        "centers": [model.centers[k] for k in ks],
        "means": [model.means[k] for k in ks],
        "weights": [model.weights[k] for k in ks],
    }
    size = len(text) + 8 * sum(part.size for parts in arrays.values() for part in parts)
    _check_size(size, "This result", " Fit fewer values of k, such as k=result.best_k alone.")
    with atomic_path(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        # A bare ZipInfo has a fixed date, so equal results give equal files.
        archive.writestr(zipfile.ZipInfo(HEADER), text)
        for name, parts in arrays.items():
            values = np.concatenate(parts, dtype="<f8")
            archive.writestr(zipfile.ZipInfo(f"{name}.f8"), values.tobytes())


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The fields of the result that `path` holds."""
    foreign = f"{path} is not a gpukselect model. Write one with result.save() or --save."
    with open(path, "rb") as file:  # noqa: PTH123
        if file.read(2) != b"PK":
            raise ValueError(foreign)
        try:
            with zipfile.ZipFile(file) as archive:
                if HEADER not in archive.namelist():
                    raise _Refused(foreign)
                _check_size(sum(info.file_size for info in archive.infolist()), str(path))
                header = json.loads(_member(archive, HEADER))
                if not isinstance(header, dict) or header.get("format") != FORMAT:
                    raise _Refused(foreign)
                if header["version"] > VERSION:
                    raise _Refused(
                        f"{path} has format version {header['version']}, and this release reads "
                        f"up to {VERSION}. Upgrade gpukselect to load it."
                    )
                return _fields(header, lambda n: np.frombuffer(_member(archive, f"{n}.f8"), "<f8"))
        except _Refused as error:
            raise ValueError(str(error)) from None
        except DAMAGE as error:
            raise ValueError(
                f"{path} is damaged ({type(error).__name__}: {error}). Copy or save it again."
            ) from error


def _check_size(size: int, subject: str, hint: str = "") -> None:
    if size > MAX_BYTES:
        raise _Refused(
            f"{subject} takes {size:,} bytes and the limit for a model file is {MAX_BYTES:,}.{hint}"
        )


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    """No more than the size that the archive declares, however the bytes expand."""
    with archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size)


def _structure(header: dict[str, Any]) -> str | None:
    """A file of format 1 may lack the field. Its answer and its words then tell."""
    by_criteria = any(words in header["reason"] for words in ("the pick of", "criteria asked for"))
    if "structure" in header or by_criteria:
        return header.get("structure")
    if header["best_k"] == 1:
        return "none"
    return "segments" if header["reason"].startswith("No clusters") else "groups"


def _fields(header: dict[str, Any], array: Callable[[str], Array]) -> dict[str, Any]:
    fields = decision(header | {"structure": _structure(header)})
    ks, columns = header["k"], header["n_columns"]
    names = None if header["columns"] is None else tuple(map(str, header["columns"]))
    shift, scale, spreads = (array(name).reshape(columns) for name in ("shift", "scale", "spreads"))

    def by_k(name: str, *shape: int) -> dict[int, Array]:
        parts = np.split(array(name).reshape(sum(ks), *shape).astype(float), np.cumsum(ks)[:-1])
        return dict(zip(ks, parts, strict=True))

    dtype = {"float32": np.float32, "float64": np.float64}[header["dtype"]]
    spherical = {"euclidean": False, "cosine": True}[header["metric"]]
    space = Space(shift.astype(dtype), scale.astype(float), float(header["unit"]), spherical)
    centers, means = by_k("centers", columns), by_k("means", columns)
    model = Model(space, names, centers, by_k("weights"), means, spreads)
    scores = array("table").reshape(len(ks), len(header["scores"]))
    table = pd.DataFrame(scores, pd.Index(ks, name="k"), header["scores"], copy=True)

    numbers: list[Any] = [shift, scale, space.unit, *centers.values(), *model.weights.values()]
    sound = {
        "the values of k": ks == sorted(set(ks)) and ks[0] > 0 and fields["best_k"] in ks,
        "the outlier clusters": all(0 <= c < fields["best_k"] for c in fields["outlier_clusters"]),
        "the column names": names is None or len(names) == columns,
        "the centres": all(np.isfinite(values).all() for values in numbers),
        "the scales": space.unit > 0 and (scale > 0).all(),
    }
    for part, passed in sound.items():
        if not passed:
            raise ValueError(f"{part} are not valid")
    return {**fields, "table": table, "model": model}
