"""Choose what marks a cluster, and put it in words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .contrasts import Contrast
from .wording import amounts, dates, percent, shortened

MARKED = 0.2  # the least strength of a trait: its rows lie at the 60th percentile on average
NOTICEABLE = 0.05  # likewise, of a share, or in a column that was not clustered
EXTREME = 0.8  # the 90th percentile
MULTIPLE = 2  # from which a value is given as so many times the typical
NAME_LENGTH = 48


@dataclass(frozen=True)
class Trait:
    label: str  # for a name: "high spend"
    statement: str  # "spend is 6× the typical (median 1200 vs 200 overall)"
    value: str = ""  # for a name that the label leaves ambiguous


def strongest(
    contrasts: Sequence[Contrast], cluster: int, most: int, least: float, exact: bool
) -> list[Trait]:
    """Up to `most` traits, of which amounts need the strength `least`.

    A column that says much the same as one already chosen gives way to one that adds more.
    """
    left = [(abs(own.strengths[cluster]), own) for own in contrasts]
    left = [(s, own) for s, own in left if s >= (least if own.kind == "amount" else NOTICEABLE)]
    traits: list[Trait] = []
    chosen: list[Contrast] = []

    def worth(entry: tuple[float, Contrast]) -> float:
        return entry[0] * (1 - 0.7 * max(map(entry[1].likeness, chosen), default=0))

    while left and len(traits) < most:
        _, best = left.pop(max(range(len(left)), key=lambda at: worth(left[at])))
        trait = _trait(best, cluster, "" if exact else "about ")
        if trait and not any(_same_zeros(best, other, cluster) for other in chosen):
            traits.append(trait)
            chosen.append(best)
            left = [entry for entry in left if entry[1].column != best.column]
    return traits


def _same_zeros(one: Contrast, other: Contrast, cluster: int) -> bool:
    """As with a count of purchases and their sum, in a cluster that mostly has none."""
    if one.zeros is None or other.zeros is None or one.zeros[cluster] <= 0.5:
        return False
    return bool(np.abs(one.zeros - other.zeros)[[cluster, -1]].max() < 0.01)


def direction(contrast: Contrast, cluster: int) -> str:
    """As in "high spend", with no figure."""
    high = contrast.strengths[cluster] > 0
    words = ("late", "early") if contrast.kind == "date" else ("high", "low")
    return f"{words[not high]} {_title(contrast)}"


def _title(contrast: Contrast) -> str:
    return "column " * contrast.column.isdigit() + shortened(contrast.column, NAME_LENGTH)


def _trait(contrast: Contrast, cluster: int, about: str) -> Trait | None:
    """None if the figures are unknown, or do not show what the strength says."""
    if np.isnan(contrast.means[cluster]):
        return None
    if contrast.kind in ("amount", "date"):
        return _of_zeros(contrast, cluster, about) or _of_middle(contrast, cluster, about)
    column, level = _title(contrast), shortened(contrast.level, NAME_LENGTH)
    own, overall = contrast.means[[cluster, -1]]
    subject = {"flag": column, "blank": f"blank {column}"}.get(contrast.kind, f"{column} = {level}")
    if own > overall:
        label = f"{'mostly' if own > 0.5 else 'more often'} {subject}"
    else:
        label = f"{'no' if own == 0 else 'less often'} {subject}"
    return Trait(label, _share(column, level or "blank", own, overall, about))


def _of_zeros(contrast: Contrast, cluster: int, about: str) -> Trait | None:
    """Where most of a cluster's rows are 0, its median says too little."""
    if contrast.zeros is None or contrast.zeros[cluster] <= 0.5:
        return None
    column, (own, overall) = _title(contrast), contrast.zeros[[cluster, -1]]
    if contrast.strengths[cluster] < 0 and own > overall:
        label = f"{'no' if own > 0.995 else 'hardly any' if own > 0.8 else 'low'} {column}"
        return Trait(label, _share(column, "0", own, overall, about))
    if contrast.strengths[cluster] > 0 and own < overall:
        return Trait(f"some {column}", _share(column, "above 0", 1 - own, 1 - overall, about))
    return None


def _of_middle(contrast: Contrast, cluster: int, about: str) -> Trait | None:
    """By the medians or, where few distinct values make them equal, by the means."""
    label, column = direction(contrast, cluster), _title(contrast)
    for word, figures in ("median", contrast.medians), ("average", contrast.means):
        if figures is None:
            continue
        own, overall = figures[[cluster, -1]]
        texts = (dates if contrast.kind == "date" else amounts)([own, overall])
        if texts[0] != texts[1] and (own > overall) == (contrast.strengths[cluster] > 0):
            how = label.split()[0]
            # A multiple means nothing on a scale that runs below 0.
            if contrast.zeros is not None and overall > 0 and own >= MULTIPLE * overall:
                how = f"{about}{amounts([float(f'{own / overall:.2g}')])[0]}× the typical"
            figure = f"{word} {about}{texts[0]} vs {texts[1]} overall"
            label = f"very {label}" if abs(contrast.strengths[cluster]) > EXTREME else label
            return Trait(label, f"{column} is {how} ({figure})", f"{column} near {texts[0]}")
    return None


def _share(column: str, what: str, own: float, overall: float, about: str) -> str:
    share = percent(own)
    about = about if share[0].isdigit() else ""
    return f"{column} is {what} in {about}{share} of rows ({percent(overall)} overall)"
