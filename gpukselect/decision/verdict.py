"""The answer within the range that was asked for, and its reason in words."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from .evidence import ALWAYS_TRIED, Split
from .rule import NOTABLE, TRACE, Support
from .segments import Segmentation
from .valleys import thinning

Structure: TypeAlias = Literal["groups", "segments", "none"]
Confidence: TypeAlias = Literal["high", "medium", "low"]

HIGH = 0.93  # support
MEDIUM = 0.5
STEADY = 0.75  # the reproducibility under which segments come back only weakly
MOST_ALTERNATIVES = 4


@dataclass(frozen=True)
class Verdict:
    best_k: int
    structure: Structure | None
    confidence: Confidence
    reason: str
    alternatives: list[int]
    notes: list[str]


def from_support(support: Support, ks: Sequence[int]) -> Verdict:
    """`ks` is the range, in rising order."""
    verdict = _from_support(support, ks)
    if not support.displaced or verdict.best_k != support.best:
        return verdict
    kept = (
        f"k = {support.best} is kept from the previous model. These rows alone favour "
        f"k = {support.displaced}, but not clearly."
    )
    reason = verdict.reason.replace("the most useful way", "a useful way")
    return replace(verdict, confidence="low", reason=f"{kept} {reason}")


def _from_support(support: Support, ks: Sequence[int]) -> Verdict:
    best, target = support.ranked(ks)[0], support.best
    others = alternatives(support, ks)
    if target not in ks:
        # More clusters than there are groups must cut through them.
        joined = support.grouped and best < target
        structure: Structure = "none" if best == 1 else "groups" if joined else "segments"
        reason, note = _outside(support, best, target, ks)
        return Verdict(best, structure, "low", reason, others, [note])

    strength = float(support.at([best])[0])
    confidence: Confidence = "medium" if strength >= MEDIUM else "low"
    if support.grouped:
        confidence = "high" if strength >= HIGH else confidence
        if support.points:
            reason = f"The rows are copies of just {best} points, and each is a group."
        else:
            reason = _groups_reason(best, support.evidence.splits[best])
        return Verdict(best, "groups", confidence, reason, others, [])
    # That no groups showed is never proof that there are none, so the confidence is not high.
    if best == 1:
        return Verdict(1, "none", confidence, _no_split_reason(support), others, [])
    segment = support.segments.get(best)
    if not segment or segment.reproducibility < STEADY:
        confidence = "low"
    reason = f"{_CLOUD} k = {best} is the most useful way to divide it. {_merits(segment)}"
    return Verdict(best, "segments", confidence, reason.rstrip(), others, [])


def alternatives(support: Support, ks: Sequence[int]) -> list[int]:
    """The k that come next after the best of `ks`, if their support is of any note."""
    least = max(NOTABLE * support.by_k[support.best], TRACE)
    return [k for k in support.ranked(ks)[1 : 1 + MOST_ALTERNATIVES] if support.at([k])[0] > least]


_CLOUD = "The rows look like one continuous cloud rather than separate groups."


def _groups_reason(k: int, split: Split) -> str:
    clear, groups = int(thinning(split.profiles).sum()), split.groups
    if clear == groups:
        between = "the two" if groups == 2 else "each group and its closest neighbour"
        gaps = f"The rows thin out between {between}."
    elif clear:
        gaps = f"The rows thin out around {clear} of the {groups} groups, and the others touch."
    else:
        gaps = "The groups touch, or have too few rows to show a clear gap."
    inside = 1 - split.leaks @ split.shares / split.shares.sum()
    return (
        f"At k = {k}, {int(100 * inside + 1e-6)}% of the rows most like a given row are in its own "
        f"group. {gaps}"
    )


def _merits(segment: Segmentation | None) -> str:
    if not segment:
        return ""
    how = "come back" if segment.reproducibility >= STEADY else "come back only weakly"
    return (
        f"The segments explain {segment.explained:.0%} of the variation, the smallest holds "
        f"{segment.smallest:.0%} of the rows, and they {how} when the rows are resampled "
        f"(agreement {segment.reproducibility:z.2f}, where 1 is perfect)."
    )


def _no_split_reason(support: Support) -> str:
    evidence = support.evidence
    if len(evidence.observations.distinct) == 1:
        return "There is nothing to split: the rows are the same."
    if support.segments:
        return "No clusters: no split of the rows comes back more reliably than a split of noise."
    if evidence.splits or max(evidence.groups.values()) < max(evidence.groups):
        return "No clusters: every split only sets a few extreme rows apart."
    return "No clusters: there are too few rows to show any."


def _outside(support: Support, best: int, target: int, ks: Sequence[int]) -> tuple[str, str]:
    """The reason and the note, where the data points to a k that was not asked for."""
    merits = _merits(support.segments.get(best))
    if target == 1:
        return (
            f"{_no_split_reason(support)} Of the k asked for, {best} is the most useful. {merits}",
            f"The data shows no clusters, so k = {best} gives segments, not groups.",
        )
    about = "about " if target > ALWAYS_TRIED else ""
    reason = f"Of the k asked for, {best} best describes data that points to {about}k = {target}."
    if not support.grouped:
        reason = f"{_CLOUD} {reason} {merits}".rstrip()
    if target < ks[-1] or len(ks) == 1:
        return reason, f"The data points to {about}k = {target}, which was not asked for."
    return reason, (
        f"The range is too short: the data points to {about}k = {target}. Widen it, or leave k out."
    )


def from_picks(picks: Mapping[str, int], ks: Sequence[int]) -> Verdict:
    """The most common pick; a tie goes to the criterion that was named first."""
    if not picks:
        return Verdict(
            ks[0], None, "low", "The criteria asked for have no value at these k.", [], []
        )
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
    return Verdict(best, None, confidence, reason, [k for k, _ in rest][:MOST_ALTERNATIVES], notes)
