"""Two tests of whether the rows thin out between two centres."""

import math

import numpy as np

from ..compiled.jit import inner
from ..data.block import Array
from .borders import BINS

TRIVIAL = 0.9  # a border at least this dense, next to the centres, is no dip however many rows
DEEP = 0.5  # likewise for a deep valley, next to its lower peak
LEAST_WIDTH = 4  # bins in a deep valley
PEAK_WIDTHS = (2, 4, 8)

# Along the line through both centres, the first is at 0, the border at 0.5 and the second at 1.
_PLACES = (np.arange(2 * BINS) + 0.5) / BINS - 0.5
_WINDOWS = np.exp(-0.5 * ((_PLACES - np.array([[0], [0.5], [1]])) / 0.1) ** 2)


def dips(histograms: Array, i: Array, j: Array) -> Array:
    """For each pair of clusters, the z-score that its border is emptier than its centres imply.

    Within one bell, even with Cauchy's tails, the root of the density midway is at least the
    harmonic mean of its roots at the ends. Roots also give counts an even variance.
    """
    # Summed weights and squared weights, in bins from behind centre i to beyond centre j.
    profiles = np.concatenate([histograms[i, j, :, ::-1], histograms[j, i]], axis=2)
    mass = profiles[:, 0] @ _WINDOWS.T + 0.25
    variances = (profiles[:, 1] @ _WINDOWS.T**2 + 0.25) / (4 * mass)
    first, border, second = np.sqrt(mass).T
    implied = 2 / (1 / first + 1 / second)
    noise = variances[:, 1] + implied**2 / 4 * (variances / mass)[:, ::2].sum(axis=1)
    return (np.sqrt(TRIVIAL) * implied - border) / np.sqrt(noise)


@inner
def deep_valley(histograms: Array, i: int, j: int) -> float:
    """The z-score that some stretch between the centres is under half as dense as both peaks.

    Each stretch is tried against the fullest window on either side, and the weaker side counts.
    """
    bins, best = 2 * BINS, 0.0
    sums = np.zeros((2, bins + 1))
    for power in range(2):
        for b in range(bins):
            count = (
                histograms[i, j, power, BINS - 1 - b]
                if b < BINS
                else histograms[j, i, power, b - BINS]
            )
            sums[power, b + 1] = sums[power, b] + count
    mass, squares = sums[0], sums[1]
    for left in range(bins // 4, 3 * bins // 4):
        for right in range(left + LEAST_WIDTH, 3 * bins // 4 + 1, 2):
            weaker, low = math.inf, mass[right] - mass[left]
            for first, last in ((np.int64(0), left), (right, bins)):
                side = 0.0
                for width in PEAK_WIDTHS:
                    at, peak = first, 0.0
                    for start in range(first, last - width + 1):
                        held = mass[np.uint64(start + width)] - mass[np.uint64(start)]
                        at, peak = (start, held) if held > peak else (at, peak)
                    noise = squares[at + width] - squares[at] + squares[right] - squares[left]
                    share = width / (width + DEEP * (right - left))
                    side = max(side, _excess(peak, low, noise, share))
                weaker = min(weaker, side)
                if weaker <= best:
                    break
            best = max(best, weaker)
    return best


@inner
def _excess(peak: float, low: float, squares: float, share: float) -> float:
    """The root of the binomial deviance that the peak holds more than its share of the two.

    Weights are turned into Kish's effective number of rows, so a heavy row is still one row.
    """
    total = peak + low
    if peak <= total * share or squares <= 0:
        return 0.0
    deviance = peak * math.log(peak / (total * share))
    if low > 0:
        deviance += low * math.log(low / (total * (1 - share)))
    return math.sqrt(max(0.0, 2 * deviance * total / squares))
