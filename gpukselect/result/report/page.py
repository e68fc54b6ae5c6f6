"""The report: one HTML page that needs no other file, no network and no script."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from ...io.atomic import atomic_path
from ...messages.words import counted, listed
from ..findings import Findings
from ..movement import Movement
from ..summary import makeup
from . import pictures
from .markup import render
from .views import view

LISTED_COLUMNS = 30
USES = {"clustered": "Clustered", "described": "Used only to describe", "ignored": "Left out"}
CONFIDENCE = {
    "high": "The evidence for this is strong.",
    "medium": "The evidence for this is fair.",
    "low": "The evidence for this is weak, so take it as one reasonable choice.",
}


def write_page(
    found: Findings, path: str | os.PathLike[str], k: int, title: str | None, names: Any, by: Any
) -> None:
    named = _checked_names(names, found.model.ids(k).tolist())
    ks = sorted({k, found.best_k, *found.alternatives}.intersection(found.table.index))
    with atomic_path(path) as temporary:
        page = render(
            "page.html",
            found,
            len(found.table),
            title=title,
            opening=k,
            noun=_noun(found),
            answer=_answer(found),
            remarks=[CONFIDENCE[found.confidence], makeup(found)],
            views=[view(found, own, named if own == k else {}, by) for own in ks],
            movement=Movement.of(found),
            preparation=_preparation(found),
            support=pictures.of_support(found),
            criteria=pictures.of_criteria(found),
            structure=pictures.of_structure(found, k),
        )
        temporary.write_text(page, encoding="utf-8", errors="replace")


def _noun(found: Findings) -> str:
    return {"groups": "group", "segments": "segment"}.get(found.structure or "", "cluster")


def _answer(found: Findings) -> str:
    rows, k = counted(found.rows, "row"), found.best_k
    if len(found.table) == 1:
        return f"The {rows} are divided into {counted(k, _noun(found))}, as was asked."
    if found.structure == "groups":
        return f"The {rows} fall into {counted(k - len(found.outlier_clusters), 'natural group')}."
    if found.structure == "segments":
        segments = counted(k - len(found.outlier_clusters), "segment")
        return f"The {rows} divide into {segments}, which shade into one another."
    if found.structure == "none":
        return f"The {rows} show no clusters."
    return f"The criteria that were asked for divide the {rows} into {counted(k, 'cluster')}."


def _preparation(found: Findings) -> list[tuple[str, str, str]]:
    """The columns, what was done to them and why, with those that were treated alike together."""
    alike: dict[tuple[int, str, str], list[str]] = {}
    for column, use, treatment, filled, reason in found.preparation.itertuples():
        steps = [treatment, f"{counted(filled, 'blank')} filled" if filled else ""]
        done = ": ".join(filter(None, [USES[use], ", ".join(filter(None, steps))]))
        alike.setdefault((list(USES).index(use), done, reason), []).append(column)
    ranked = sorted(alike.items(), key=lambda pair: pair[0][0])
    return [
        (listed(columns, 3 if len(columns) > LISTED_COLUMNS else LISTED_COLUMNS), done, why)
        for (_, done, why), columns in ranked
    ]


def _checked_names(names: Any, ids: list[int]) -> dict[int, str]:
    if names is None:
        return {}
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise TypeError(f"names must be a list, or a dict by cluster, not {type(names).__name__}.")
    if not isinstance(names, Mapping | pd.Series):
        if len(names := list(names)) != len(ids):
            raise ValueError(f"names has {len(names)} entries, but there are {len(ids)} clusters.")
        names = dict(zip(ids, names, strict=True))
    if unknown := [number for number, _ in names.items() if number not in ids]:
        raise ValueError(f"names has cluster {unknown[0]!r}, but the clusters are {ids}.")
    return {int(number): str(name) for number, name in names.items()}
