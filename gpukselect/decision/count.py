"""How many groups the data holds, whatever range was asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from ..criteria.elbow import LOOK_AHEAD
from ..criteria.trial import Trial
from .evidence import gather
from .levels import ELBOW, MOST_TESTED, NEARLY, RULED_OUT, SHARPEST, Level, find_levels
from .outliers import without_outliers

Confidence: TypeAlias = Literal["high", "medium", "low"]

FEW_POINTS = 8  # distinct rows, too few to test
ENOUGH_ROWS = 100  # to be sure that there are no groups
FIRM = 1.5
CLEAR_ELBOW = 2.0


@dataclass(frozen=True)
class Count:
    groups: int
    confidence: Confidence
    reason: str
    others: Sequence[Level] = ()  # that also describe the data, best first
    shown_at: int = 0  # where k-means needs more centres than groups to keep them apart, how many
    at_least: int = 0  # where valleys go on to the last k tried, how many groups they show


def count_groups(trial: Trial) -> Count:
    trial = without_outliers(trial)
    evidence = gather(trial)
    ties = evidence.ties
    if ties.distinct == 1:
        return Count(1, "high", "There is nothing to split: the rows are the same.")
    scattered = ties.distinct == 2 or not ties.full_grid
    if ties.distinct <= FEW_POINTS and ties.repeats >= 2 and scattered:
        return Count(ties.distinct, "medium", f"The rows sit on just {ties.distinct} points.")

    levels = find_levels(trial, evidence)
    if levels and levels[-1].groups > MOST_TESTED:
        reason = (
            f"Inertia has a sharp elbow at k = {levels[-1].groups}. "
            f"Valleys are not tested beyond k = {MOST_TESTED}."
        )
        return Count(levels[-1].groups, "low", reason)
    supported = _standing(levels)
    if not supported:
        return _overlapping(levels) or _no_groups(levels, len(evidence))

    finest, top = supported[-1], max(trial.fits)
    sharpest = max(supported, key=lambda level: level.sharpness)
    beyond = levels[finest.groups - 1 :]
    endless = finest.groups > NEARLY * top + LOOK_AHEAD and finest.sharpness < CLEAR_ELBOW
    fading = any(level.fading and level.deep > finest.deep / 2 for level in beyond)
    if endless or (fading and finest.sharpness < CLEAR_ELBOW):
        # With valleys at every scale, as in text, the finest count is just where rows run out.
        chosen = sharpest if sharpest.sharpness >= ELBOW else finest
        reason = f"{_reason(chosen)} Finer groups go on appearing, with no clear end."
        count = Count(chosen.groups, "low", reason, _others(levels, chosen))
        return replace(count, at_least=finest.groups * endless)

    rival = any(level.close or _faint_elbow(level, finest) for level in beyond)
    firm = finest.support >= FIRM
    confidence: Confidence = "low" if rival and not firm else "medium"
    if firm and not rival and finest.sharpness >= CLEAR_ELBOW:
        confidence = "high"
    shown_at = finest.shown_at if finest.dip <= 0 and finest.shown_at > finest.groups else 0
    return Count(finest.groups, confidence, _reason(finest), _others(levels, finest), shown_at)


def _standing(levels: Sequence[Level]) -> list[Level]:
    """Those with enough support.

    Cutting a ring in two also makes a dip, so past a far sharper elbow a dip needs firm support.
    """
    standing: list[Level] = []
    for level in levels:
        sharpest = max((coarser.sharpness for coarser in standing), default=0)
        outshone = sharpest >= SHARPEST and level.sharpness < min(SHARPEST, sharpest / 2)
        if level.support >= (FIRM if outshone and level.dip > 0 else 1):
            standing.append(level)
    return standing


def _overlapping(levels: Sequence[Level]) -> Count | None:
    """Where no level stands on its weakest border, one may stand on all its borders together."""
    best = max(levels, key=lambda level: level.by_all_borders, default=None)
    if best is None or best.by_all_borders < 1:
        return None
    reason = (
        f"The rows thin out a little between the {best.groups} clusters, "
        "but the groups overlap, with no clear gap."
    )
    return Count(best.groups, "low", reason, _others(levels, best))


def _no_groups(levels: Sequence[Level], rows: int) -> Count:
    reason = "No clusters: at no k do the rows thin out between all the neighbouring clusters."
    near = [level for level in levels if level.close or level.by_all_borders >= NEARLY]
    near.sort(key=lambda level: -level.sharpness)
    if rows < ENOUGH_ROWS:
        return Count(1, "low", f"{reason} With so few rows, only wide gaps would show.", near)
    return Count(1, "medium" if near else "high", reason, near)


def _faint_elbow(level: Level, chosen: Level) -> bool:
    """A nearby elbow, almost as sharp as the chosen one, that its borders do not rule out."""
    sharp = level.sharpness >= NEARLY * max(CLEAR_ELBOW, chosen.sharpness)
    return sharp and level.groups <= 2 * chosen.groups and level.dip > 2 * RULED_OUT


def _others(levels: Sequence[Level], chosen: Level) -> list[Level]:
    """Coarser levels that have an elbow, and finer ones that nearly stood."""

    def describes(level: Level) -> bool:
        if level.groups < chosen.groups:
            return level.support >= 1 and level.sharpness >= ELBOW
        finer = level.close or _faint_elbow(level, chosen)
        return finer and level is not chosen

    return sorted(filter(describes, levels), key=lambda level: -level.sharpness)


def _reason(level: Level) -> str:
    k = level.groups
    if level.by_elbow < 1:
        return (
            f"Deep valleys divide the rows into {k} groups: between neighbours, "
            "the density falls below half that of either one."
        )
    times = "over 100" if level.sharpness > 100 else f"{level.sharpness:.1f}"
    return (
        f"At k = {k} the rows thin out between each cluster and its closest neighbour. "
        f"Inertia falls {times} times as steeply on reaching {k} as just after it."
    )
