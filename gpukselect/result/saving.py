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

from ..data.blanks import Prototypes
from ..data.block import Array
from ..data.choice import ColumnUse
from ..data.preparation import Preparation
from ..data.space import Space
from ..data.sparse_rows import MAX_SPARSE_COLUMNS, UsedColumns
from ..data.treatment import Treatment
from ..io.atomic import atomic_path
from .description import describe
from .findings import Findings
from .members import row_counts
from .model import Model
from .previous import changes_frame

FORMAT = "gpukselect"
VERSION = 2
MAX_BYTES = 2**30
HEADER = "result.json"
PROTOTYPE_ARRAYS = "means", "shares", "scale"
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


def kept_descriptions(found: Findings) -> dict[int, pd.DataFrame]:
    """Those that outlive the rows: of the best k and its alternatives."""
    return {
        k: describe(found, k)
        for k in (found.best_k, *found.alternatives)
        if k in found.model.centers
    }


def write(found: Findings, path: str | os.PathLike[str]) -> None:
    model, space, ks = found.model, found.model.space, found.table.index.tolist()
    preparation, treatment = model.preparation, space.treatment or Treatment.none(model.width)
    prototypes, changes = treatment.prototypes, found.changes
    header = {
        "format": FORMAT,
        "version": VERSION,
        **decision(vars(found)),
        "k": ks,
        "scores": found.table.columns.tolist(),
        "columns": model.names,
        "n_columns": model.width,
        "sparse_columns": space.columns and int(space.columns.width),
        "dtype": space.dtype.name,
        "unit": float(space.unit),
        "metric": found.metric,
        "input_rows": int(found.input_rows),
        "preparation": [own._asdict() for own in preparation.uses],
        "categories": preparation.categories,
        "fills": preparation.fills,
        "percent": float(preparation.percent),
        "prototype_variance": prototypes and prototypes.variance,
        "ids": {k: ids.tolist() for k, ids in model.inherited.items()},
        "retired": model.retired,
        "earlier_sizes": list(found.earlier_sizes),
        "newcomers": list(found.newcomers),
        "changes": None if changes is None else changes.to_dict("split"),
        "descriptions": {
            k: own.astype(object).where(own.notna(), None).reset_index().to_dict("records")
            for k, own in kept_descriptions(found).items()
        },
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
        "counts": [row_counts(found, k) for k in ks],
        "knees": [treatment.knees],
        "caps": [treatment.caps],
    }
    if prototypes:
        arrays |= {f"prototype_{name}": [getattr(prototypes, name)] for name in PROTOTYPE_ARRAYS}
    if space.columns:
        arrays["places"] = [space.columns.places]
    size = len(text) + 8 * sum(part.size for parts in arrays.values() for part in parts)
    _check_size(size, "This result", " Fit fewer values of k, such as k=result.best_k alone.")
    packing = zipfile.ZIP_DEFLATED if model.sparse else zipfile.ZIP_STORED  # It is mostly zeros.
    with atomic_path(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        # A bare ZipInfo has a fixed date, so equal results give equal files.
        archive.writestr(zipfile.ZipInfo(HEADER), text)
        for name, parts in arrays.items():
            values = np.concatenate(parts, dtype="<f8")
            archive.writestr(zipfile.ZipInfo(f"{name}.f8"), values.tobytes(), packing, 1)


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
                members = [name for name in archive.namelist() if name.endswith(".f8")]
                arrays = {
                    name[:-3]: np.frombuffer(_member(archive, name), "<f8") for name in members
                }
                if header["version"] == 1:
                    header, arrays = _from_format_1(header, arrays)
                return _fields(header, arrays.__getitem__)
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


def _from_format_1(
    header: dict[str, Any], arrays: dict[str, Array]
) -> tuple[dict[str, Any], dict[str, Array]]:
    """It knew only a change of unit, filled no blanks, and read 40% as 40."""
    plain = Treatment.none(len(arrays["scale"]))
    names = header["columns"] or [f"x{at}" for at in range(len(plain.knees))]
    method = "standardised" if (arrays["scale"] != 1).any() else "as given"
    ordered = np.split(arrays["weights"], np.cumsum(header["k"])[:-1])
    counts = np.concatenate([-np.sort(-own) * header["rows"] / own.sum() for own in ordered])
    added = {
        "structure": _structure(header),
        "input_rows": header["rows"],
        "preparation": [ColumnUse(name, "clustered", method)._asdict() for name in names],
        "sparse_columns": None,
        "categories": {},
        "fills": False,
        "percent": 1,
        "prototype_variance": None,
        "ids": {},
        "retired": 0,
        "earlier_sizes": [],
        "newcomers": [],
        "changes": None,
        "descriptions": {},
    }
    return header | added, arrays | {"knees": plain.knees, "caps": plain.caps, "counts": counts}


def _structure(header: dict[str, Any]) -> str | None:
    """Format 1 has no such field, but its answer and its words tell."""
    by_criteria = any(words in header["reason"] for words in ("the pick of", "criteria asked for"))
    if by_criteria:
        return None
    if header["best_k"] == 1:
        return "none"
    return "segments" if header["reason"].startswith("No clusters") else "groups"


def _fields(header: dict[str, Any], array: Callable[[str], Array]) -> dict[str, Any]:
    fields = decision(header)
    ks, columns = header["k"], header["n_columns"]
    names = None if header["columns"] is None else tuple(map(str, header["columns"]))
    shift, scale, spreads = (array(name).reshape(columns) for name in ("shift", "scale", "spreads"))

    def by_k(name: str, *shape: int) -> dict[int, Array]:
        parts = np.split(array(name).reshape(sum(ks), *shape).astype(float), np.cumsum(ks)[:-1])
        return dict(zip(ks, parts, strict=True))

    dtype = {"float32": np.float32, "float64": np.float64}[header["dtype"]]
    spherical = {"euclidean": False, "cosine": True}[header["metric"]]
    treatment, unit = _treatment(header, array), float(header["unit"])
    terms = spherical, treatment or None, _columns(header, array)
    space = Space(shift.astype(dtype), scale.astype(float), unit, *terms)
    preparation = Preparation(
        [ColumnUse(**own) for own in header["preparation"]],
        {name: tuple(map(str, levels)) for name, levels in header["categories"].items()},
        bool(header["fills"]),
        float(header["percent"]),
    )
    ids = {int(k): np.array(own, np.int32) for k, own in header["ids"].items()}
    centers, means = by_k("centers", columns), by_k("means", columns)
    model = Model(
        space,
        names,
        centers,
        by_k("weights"),
        means,
        spreads,
        preparation,
        ids,
        int(header["retired"]),
    )
    scores = array("table").reshape(len(ks), len(header["scores"]))
    table = pd.DataFrame(scores, pd.Index(ks, name="k"), header["scores"], copy=True)

    numbers: list[Any] = [shift, scale, space.unit, *centers.values(), *model.weights.values()]
    sound = {
        "the values of k": ks == sorted(set(ks)) and ks[0] > 0 and fields["best_k"] in ks,
        "the outlier clusters": set(fields["outlier_clusters"])
        <= set(model.ids(fields["best_k"]).tolist()),
        "the clusters' numbers": all(
            len(set(own[own >= 0])) == len(own) == k for k, own in ids.items()
        ),
        "the column names": names is None or len(names) == space.input_width,
        "the centres": all(np.isfinite(values).all() for values in numbers),
        "the scales": space.unit > 0 and (scale > 0).all() and (treatment.knees >= 0).all(),
    }
    for part, passed in sound.items():
        if not passed:
            raise ValueError(f"{part} are not valid")
    moved = header["changes"]
    return fields | {
        "table": table,
        "model": model,
        "input_rows": int(header["input_rows"]),
        "counts": by_k("counts"),
        "earlier_sizes": [float(size) for size in header["earlier_sizes"]],
        "newcomers": [int(cluster) for cluster in header["newcomers"]],
        "changes": moved
        and changes_frame(np.array(moved["data"]), moved["index"], moved["columns"]),
        "descriptions": {
            int(k): pd.DataFrame(rows).set_index("cluster").astype({"stability": float})
            for k, rows in header["descriptions"].items()
        },
    }


def _columns(header: dict[str, Any], array: Callable[[str], Array]) -> UsedColumns | None:
    """Those of the input that a model of sparse rows has."""
    if (width := header["sparse_columns"]) is None:
        return None
    places = array("places").reshape(header["n_columns"])
    if not (width <= MAX_SPARSE_COLUMNS and (np.diff(np.r_[-1, places, width]) >= 1).all()):
        raise ValueError("the places of the columns are not valid")
    return UsedColumns(places.astype(np.int64), int(width))


def _treatment(header: dict[str, Any], array: Callable[[str], Array]) -> Treatment:
    columns, prototypes = header["n_columns"], None
    if (variance := header["prototype_variance"]) is not None:
        means, shares, scale = (array(f"prototype_{name}") for name in PROTOTYPE_ARRAYS)
        shaped = means.reshape(len(shares), columns), shares, scale.reshape(columns)
        prototypes = Prototypes(*shaped, float(variance))
    return Treatment(array("knees").reshape(columns), array("caps").reshape(2, columns), prototypes)
