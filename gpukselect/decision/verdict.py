"""The answer, within the range that was asked for."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..criteria.elbow import elbow
from ..criteria.trial import Trial
from .count import CLEAR_ELBOW, Confidence, Count
from .outliers import centers_for

MOST_ALTERNATIVES = 4


@dataclass(frozen=True)
class Verdict:
    best_k: int
    confidence: Confidence
    reason: str
    alternatives: list[int]
    notes: list[str]


def wanted_ks(count: Count, trial: Trial) -> list[int]:
    """The answer and its alternatives as numbers of centres, best first, whatever the range."""
    groups = [count.groups, *filter(None, [count.shown_at]), *(at.groups for at in count.others)]
    return list(dict.fromkeys(centers_for(number, trial) for number in groups))


def from_count(count: Count, trial: Trial, ks: Sequence[int]) -> Verdict:
    """`ks` is the range, in rising order. The trial has a fit at each."""
    target, *others = wanted_ks(count, trial)
    others = [k for k in others if k in ks]
    if count.groups == 1 and ks[-1] > target:
        others.append(elbow(trial.inertias, [k for k in ks if k > target], share=1))
    best, confidence, reason, notes = target, count.confidence, count.reason, []

    if count.at_least > ks[-1]:
        notes.append(
            f"The range may be too short: valleys divide the rows into at least {count.at_least} "
            f"groups, and k stops at {ks[-1]}."
        )
    if target not in ks:
        confidence = "low"
        plain = {
            centers_for(at.groups, trial) for at in count.others if at.sharpness >= CLEAR_ELBOW
        }
        nearest = min(ks, key=lambda k: (abs(k - target), -k))
        best = next((k for k in others if k in plain or count.groups == 1), nearest)
        if count.groups == 1 and best > target:
            reason += f" Of the splits asked for, k = {best} is the most useful."
            notes.append(f"The data shows no clusters, so k = {best} gives segments, not groups.")
        else:
            reason = f"Of the k asked for, {best} best describes data that points to k = {target}."
            if target < ks[-1] or len(ks) == 1:
                notes.append(f"The data points to k = {target}, which was not asked for.")
            elif not notes:
                notes.append(
                    f"The range is too short: the data points to k = {target}. "
                    "Widen it, or leave k out."
                )
    elif count.shown_at:
        notes.append(
            f"At k = {best}, k-means cuts through a group, as it does when groups are long or very "
            f"unequal. It takes k = {centers_for(count.shown_at, trial)} to keep them apart."
        )
    alternatives = [k for k in dict.fromkeys(others) if k != best]
    return Verdict(best, confidence, reason, alternatives[:MOST_ALTERNATIVES], notes)


def from_picks(picks: Mapping[str, int], ks: Sequence[int]) -> Verdict:
    """The most common pick; a tie goes to the criterion that was named first."""
    if not picks:
        return Verdict(ks[0], "low", "The criteria asked for have no value at these k.", [], [])
    (best, votes), *rest = Counter(picks.values()).most_common()
    voters = ", ".join(name for name, k in picks.items() if k == best)
    reason = f"k = {best} is the pick of {voters}."
    if rest:
        reason += f" That is {votes} of the {len(picks)} criteria asked for."
    notes = []
    if best == ks[-1] and len(ks) > 1:
        notes.append(f"The range may be too short: the pick is its top, k = {best}.")
    # No textbook rule is right often enough for "high".
    confidence: Confidence = "low" if notes or 2 * votes <= len(picks) else "medium"
    return Verdict(best, confidence, reason, [k for k, _ in rest][:MOST_ALTERNATIVES], notes)
