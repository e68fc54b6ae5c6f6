"""Whether the rows thin out between each cluster and its closest neighbour."""

import numpy as np

from ..backends.compiled.jit import kernel
from ..backends.compiled.layout import add_span, buffer, direct
from ..backends.compiled.simd import SPAN
from ..data.block import Array

BINS = 32
CLEAR_Z = 2.0
# Along the line through both centres, the first is at 0, the border at 0.5 and the second at 1.
PLACES = (np.arange(BINS) + 0.5) * 2 / BINS - 0.5


def dips(profiles: Array, width: float, share: float) -> Array:
    """The z-score that each border has under `share` of the density that its centres imply.

    Within one bell, even with Cauchy's tails, the root of the density midway is at least the
    harmonic mean of its roots at the ends. `width` is that of the smoothing.
    """
    roots, variances = _smoothed(profiles, np.array([0, 1, 0.5]), width)
    ends = roots[:, :2]
    implied = 2 / (1 / ends).sum(axis=1)
    noise = share * implied**4 / 4 * (variances[:, :2] / ends**4).sum(axis=1)
    return (np.sqrt(share) * implied - roots[:, 2]) / np.sqrt(noise + variances[:, 2])


def troughs(profiles: Array, width: float, share: float) -> Array:
    """The z-score that some place near each border has under `share` of both peaks beside it."""
    roots, variances = _smoothed(profiles, np.linspace(-0.1, 1.1, 13), width)
    each, scores = np.arange(len(roots)), []
    for low in range(4, 9):  # from 0.3 to 0.7
        left, right = roots[:, :low].argmax(axis=1), low + 1 + roots[:, low + 1 :].argmax(axis=1)
        peak = each, np.where(roots[each, left] < roots[each, right], left, right)
        margin = np.sqrt(share) * roots[peak] - roots[:, low]
        scores.append(margin / np.sqrt(share * variances[peak] + variances[:, low]))
    return np.max(scores, axis=0)


def thinning(profiles: Array) -> Array:
    """Whether the rows are clearly sparser somewhere near each border than on both sides of it."""
    return troughs(profiles, width=0.1, share=0.9) > CLEAR_Z


def filled_in(profiles: Array) -> Array:
    """Whether each border is clearly too full for a valley. With few rows, none is."""
    return troughs(profiles, width=0.1, share=0.6) < -CLEAR_Z


def _smoothed(profiles: Array, at: Array, width: float) -> tuple[Array, Array]:
    """The root of the weight near each place, and its variance. Roots give counts an even one."""
    windows = np.exp(-0.5 * ((PLACES[:, None] - at) / width) ** 2)
    masses = profiles[:, 0] @ windows + 0.25
    return np.sqrt(masses), (profiles[:, 1] @ windows**2 + 0.25) / (4 * masses)


def profiles(rows: Array, weights: Array, labels: Array, links: Array) -> Array:
    """How the rows lie across each cluster's closest border.

    `rows` are padded, and those labelled −1 are left out. A cluster's closest neighbour is the one
    with which it has the most `links`, or else the nearest. The result has shape
    (k, 2, BINS): the weights, and the squared weights, of the two clusters' rows by their place on
    the line from its centre to that neighbour's.

    Two whole clusters narrow toward their border where others press in, which makes a valley in any
    data. So a row counts only if it meets no third cluster on its way to the border. Those rows
    fill a prism, in which flat data gives a flat profile.
    """
    out = np.zeros((len(links), 2, BINS))
    _bin_rows(rows, weights, labels, links, out)
    return out


@kernel
def _bin_rows(rows: Array, weights: Array, labels: Array, links: Array, out: Array) -> None:
    k, width = len(out), rows.shape[1]
    sums, masses, centers = buffer(k, width, weights), np.zeros(k), buffer(k, width, rows)
    for row in range(len(labels)):
        own = labels[row]
        if own >= 0:
            masses[own] += weights[row]
            for j in range(0, width, SPAN):
                add_span(rows, row, j, weights[row], sums, own, j)
    for c in range(k):
        for j in range(width):
            centers[c, j] = sums[c, j] / masses[c]

    # Each cluster's list of those that chose it starts at `chooser`, and goes on in `following`.
    partners, apart = np.arange(k), np.full(k, np.inf)
    chooser, following = np.full(k, -1), np.full(k, -1)
    for c in range(k):
        most = 0.0
        for other in range(k):
            squared = direct(centers, c, centers, other)
            if other != c and (links[c, other], -squared) > (most, -apart[c]):
                most, apart[c], partners[c] = links[c, other], squared, other
        if partners[c] != c:
            following[c], chooser[partners[c]] = chooser[partners[c]], c

    foot = buffer(1, width, rows)
    for row in range(len(labels)):
        own = labels[row]
        if own < 0:
            continue
        weight, home = weights[row], np.float64(direct(rows, row, centers, own))
        # A row pulls its own centre toward it, which would open a false gap. Undo the pull.
        home /= max(1 - weight / masses[own], 1e-3) ** 2
        c = int(own)
        while c >= 0:
            other = partners[c] if c == own else c
            way = (direct(rows, row, centers, other) - home) / (2 * apart[c])  # to the border
            place = BINS * (1 + (-way if c == own else way)) / 2
            counts = 0 <= place < BINS
            if counts:
                for j in range(width):
                    foot[0, j] = rows[row, j] + way * (centers[other, j] - centers[own, j])
                reach = direct(foot, 0, centers, own)
                for third in range(k):
                    if third != own and third != other and direct(foot, 0, centers, third) < reach:
                        counts = False
                        break
            if counts:
                out[c, 0, int(place)] += weight
                out[c, 1, int(place)] += weight * weight
            c = chooser[own] if c == own else following[c]
