"""The few numbers that the rule weighs at each k. docs/choosing-k.md explains each."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..criteria.elbow import LOOK_AHEAD
from ..data.block import Array
from .evidence import Evidence, sharpness
from .outliers import FEW_ROWS
from .valleys import CLEAR_Z, dips, troughs


def measurements(evidence: Evidence) -> dict[str, Array]:
    """Each has one value for each of the evidence's splits, of which there must be some."""
    splits = evidence.splits.values()
    groups = np.array([split.groups for split in splits])
    firsts = groups.cumsum() - groups

    def each(name: str) -> Array:
        return np.concatenate([getattr(split, name) for split in splits])

    def total(values: Array) -> Array:
        return np.add.reduceat(values, firsts)

    profiles, shares, leaks = each("profiles"), each("shares"), each("leaks")
    wide, faint = dips(profiles, width=0.17, share=0.7), dips(profiles, width=0.15, share=0.8)
    # Bells that overlap leave a dip at the border; sharp edges leave a narrow gap anywhere near it.
    narrow = np.maximum(
        dips(profiles, width=0.1, share=0.6), troughs(profiles, width=0.05, share=0.5) - 0.5
    )
    weakest = _capped(np.minimum.reduceat(narrow, firsts))
    clearest = np.maximum.accumulate(weakest[::-1])[::-1]
    smallest = np.minimum.reduceat(shares, firsts)
    elbows = _elbows(evidence, groups, smallest * len(evidence.observations))
    return {
        "leak": total(np.sqrt(leaks)) / groups,
        "contact": total(np.log(each("contacts") + 0.001)) / groups,
        "valleys": np.log1p(total((1 + np.tanh(wide - CLEAR_Z)) / 2)),
        "depth": total(_capped(faint)) / groups,
        "cuts": np.log1p(total(np.minimum(narrow, 0) ** 2) / 2),
        "finer": np.append(clearest[1:], weakest[-1]),
        "elbow": elbows,
        "balance": np.log(smallest * groups),
        "halves": (groups == 2).astype(float),
        "mixing": total((leaks / (1.001 - shares)).clip(max=1.5)) / groups,
        "rows": np.full(len(groups), np.log(len(evidence.observations))),
        "vagueness": total(leaks) / groups * (1 - elbows.clip(0)),  # how loosely the count is known
    }


def _capped(z: Array) -> Array:
    """Past about 6 either way, a z-score says more about the number of rows than of groups."""
    return np.arcsinh(z / 2).clip(-1, 1.8)


def _elbows(evidence: Evidence, groups: Array, fewest: Array) -> Array:
    """Those of the inertia or, where a few rows in few columns would decide it, of the scatter."""
    ahead = sliding_window_view(np.pad(fewest, (0, LOOK_AHEAD), "edge"), 1 + LOOK_AHEAD)
    trust = (ahead.min(axis=1) < FEW_ROWS) * min(1, 2 / evidence.observations.rows.shape[1])
    inertias = {count: own + evidence.hidden for count, own in evidence.inertias.items()}
    return (1 - trust) * sharpness(inertias, groups) + trust * sharpness(evidence.scatters, groups)
