"""What each cluster is: its share, a name, a sentence, and its stability."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..messages.words import counted
from .column_runs import column_runs
from .companions import sampled
from .comparison import Comparison, of_fit, of_table
from .findings import Findings
from .jaccard import stabilities
from .members import FEW, Members, members_of, remembered, row_counts, sample_of
from .traits import MARKED, NOTICEABLE, Trait, direction, strongest
from .wording import shortened

TRAITS = 3  # in a sentence, from the columns that lead it
OTHER_TRAITS = 2


@dataclass(frozen=True)
class Portrait:
    names: list[str]  # shortest first; the first that no other cluster has is used
    sentence: str


def describe(found: Findings, k: int, by: Any = None) -> pd.DataFrame:
    """A row for each cluster, with "share", "name", "traits" and "stability"."""
    if by is not None:
        portraits, plain = _portraits_by(found, k, by), describe(found, k)
        return plain.assign(**_texts(portraits, plain.index))
    return (found.descriptions[k] if k in found.descriptions else _described(found, k)).copy()


@remembered
def _described(found: Findings, k: int) -> pd.DataFrame:
    members = None if found.sample is None else members_of(found, k)
    sizes, ids = found.model.weights_for(k), pd.Index(found.model.ids(k), np.int64, name="cluster")
    columns = {
        "share": sizes / sizes.sum(),
        **_texts(_portraits(found, k, members), ids),
        "stability": np.nan if members is None else stabilities(found, members),
    }
    return pd.DataFrame(columns, ids)


def _portraits(found: Findings, k: int, members: Members | None) -> list[Portrait]:
    if k == 1:
        return [Portrait(["All rows"], "Every row is in this one cluster.")]
    compared, rows = of_fit(found, k), row_counts(found, k)
    exact = found.sample is None or found.sample.complete
    words = _terms(found, members, k) if found.model.of_terms else _words(compared, members, k)
    nameless = column_runs(found).nameless
    sampled_rows = rows if members is None else members.counts
    # Means cover all the rows, so they serve for a cluster that the sample all but missed.
    coarse = of_fit(found, k, True) if members and sampled_rows.min() < FEW else compared
    portraits, ids = [], found.model.ids(k)
    for cluster in range(k):
        if rows[cluster] < FEW:
            portraits.append(_of_few(coarse, cluster, rows[cluster]))
            continue
        own, sure = (compared, exact) if sampled_rows[cluster] >= FEW else (coarse, True)
        leading = strongest(own.leading, cluster, TRAITS, MARKED, sure)
        others = _other_traits(own, cluster, sure)
        if nameless:
            sentence = f"It is most like cluster {ids[_neighbour(found, k, cluster)]}."
            plain = Portrait([f"Cluster {ids[cluster]}"], sentence)
            portraits.append(_portrait(words[cluster], others, [], plain))
        else:
            plain = Portrait(["Typical"], "No clustered column is notably high or low.")
            portraits.append(_portrait([], leading, [*others, *_said(words[cluster])], plain))
    return portraits


def _other_traits(compared: Comparison, cluster: int, exact: bool) -> list[Trait]:
    """A category comes first, since amounts that were not clustered often echo those that were."""
    categories, rest = (
        strongest(some, cluster, OTHER_TRAITS, NOTICEABLE, exact)
        for some in (
            [own for own in compared.others if own.kind == "category"],
            [own for own in compared.others if own.kind != "category"],
        )
    )
    return [*categories[:1], *rest, *categories[1:]][:OTHER_TRAITS]


def _portraits_by(found: Findings, k: int, by: Any) -> list[Portrait]:
    """A cluster that `by` does not mark keeps its name."""
    from .terms import Terms, distinctive

    (cells, terms), members = sampled(found, by), members_of(found, k)
    if terms is not None:
        compared, words = Comparison(), distinctive(Terms(cells, terms, members))
    else:
        if cells.ndim == 1:
            cells = cells.to_frame("value" if cells.name is None else cells.name)
        compared = of_table(cells, members, alone=cells.shape[1] == 1)
        words = _words(compared, members, k)
    exact, portraits = found.sample is not None and found.sample.complete, []
    for cluster, (name, sentence) in enumerate(describe(found, k)[["name", "traits"]].to_numpy()):
        traits = strongest(compared.leading, cluster, TRAITS, NOTICEABLE, exact)
        portraits.append(_portrait(words[cluster], traits, [], Portrait([name], sentence)))
    return portraits


def _words(compared: Comparison, members: Members | None, k: int) -> list[list[str]]:
    if not (compared.texts and members):
        return [[]] * k
    from .terms import Terms, distinctive

    return distinctive(Terms.of_texts(compared.texts, members))


def _terms(found: Findings, members: Members | None, k: int) -> list[list[str]]:
    """The sparse columns that mark each cluster."""
    from .terms import Terms, by_means, distinctive

    if members is None:
        return by_means(found.model, k)
    rows: Any = sample_of(found).rows
    return distinctive(Terms(abs(rows.to_scipy()), found.model.titles, members))


def _said(words: list[str]) -> list[Trait]:
    listing = ", ".join(shortened(word, 40) for word in words)
    return [Trait("", f"its most distinctive words are {listing}")] if words else []


def _portrait(
    words: list[str], leading: list[Trait], more: list[Trait], plain: Portrait
) -> Portrait:
    """Named by its words, or else by its leading traits. With neither it is `plain`."""
    sentence = "; ".join(trait.statement for trait in (*_said(words), *leading, *more))
    if words:
        names = [", ".join(shortened(word, 40) for word in words[:most]) for most in (3, 5)]
        return Portrait(names, f"{_capitalised(sentence)}.")
    if not leading:
        return Portrait(
            plain.names, f"{plain.sentence[:-1]}; {sentence}." if more else plain.sentence
        )
    labels = [trait.label for trait in leading]
    names = [_capitalised(", ".join(labels[:most])) for most in (2, 3)]
    if leading[0].value:
        names.append(", ".join([leading[0].value, *labels[1:2]]))
    return Portrait(names, f"{sentence}.")


def _of_few(compared: Comparison, cluster: int, rows: float) -> Portrait:
    """With no figure, since it would be some row's own."""
    if not rows:
        return Portrait(["Empty"], "No row is in this cluster.")
    ranked = sorted(compared.leading, key=lambda contrast: -abs(contrast.strengths[cluster]))
    marks = [
        direction(contrast, cluster)
        for contrast in ranked
        if contrast.kind == "amount" and abs(contrast.strengths[cluster]) >= 2 * MARKED
    ][:TRAITS]
    count = counted(max(1, round(rows)), "row")
    names = [f"{count} with {', '.join(marks[:most])}" for most in (1, 2)] if marks else [count]
    having = f", with {', '.join(marks)}" if marks else ""
    return Portrait(names, f"Only {count}{having}: too few to describe further.")


def _neighbour(found: Findings, k: int, cluster: int) -> int:
    centers = found.model.ordered_centers(k)
    distances = np.linalg.norm(centers - centers[cluster], axis=1)
    distances[cluster] = np.inf
    return int(distances.argmin())


def _texts(portraits: list[Portrait], ids: pd.Index) -> dict[str, list[str]]:
    def key(name: str) -> frozenset[str]:
        return frozenset(name.lower().split(", "))

    uses = Counter(own for portrait in portraits for own in set(map(key, portrait.names)))
    names = [
        next((name for name in own.names if uses[key(name)] == 1), f"{own.names[0]} ({cluster})")
        for cluster, own in zip(ids, portraits, strict=True)
    ]
    return {"name": names, "traits": [portrait.sentence for portrait in portraits]}


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]
