"""Lloyd's algorithm over partitions, with each pass serving every k that still gains."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..backends.protocol import Backend, Centers
from ..data.block import Array, Block, to_host
from ..data.space import Space
from ..partitions.interface import Partitions
from .fit import Fit, host_labels, measure

SPARE_ROWS = 4096
REFILLS = 8  # rounds of giving rows to empty clusters
SMALL_K = 32  # up to which restarts and passes are cheap
MOST_FORGONE = 0.02  # of the inertia, however much another pass would cost


@dataclass(frozen=True)
class StoppingRule:
    tolerance: float  # stop once moving the centres would save less than this share of inertia
    passes: int
    momentum: float = 0.0  # repeats this share of the last step, where centres creep
    per_center: float = 0.0  # added to the tolerance for each centre beyond `SMALL_K`

    def tolerance_at(self, k: int) -> float:
        return self.tolerance + min(self.per_center * max(0, k - SMALL_K), MOST_FORGONE)


CONVERGED = StoppingRule(1e-14, 300)


def lloyd(
    parts: Partitions,
    space: Space,
    starts: Mapping[int, Array],
    stopping: StoppingRule,
    keep: bool = False,
    fits: Mapping[int, Fit] | None = None,
) -> dict[int, Fit]:
    """Fits by rising k, each measured about its own centres. `fits` are those settled before."""
    fits = dict(fits or {})
    for _ in range(stopping.passes):
        # Of a fit that is measured again, only what momentum needs is kept meanwhile.
        again = fits.keys() & starts.keys()
        before = {k: (fits[k].inertia, fits[k].means) for k in again} if stopping.momentum else {}
        fits = {k: fit for k, fit in fits.items() if k not in again}
        fits |= measure(parts, space, starts, keep)
        fresh, starts, ceiling = starts, {}, np.inf
        for k, fit in sorted(fits.items()):
            inertia = fit.inertia
            if k in fresh or inertia > ceiling:
                moved = space.admit(fit.means)
                gain = min(fit.inertia_from(fit.centers) - fit.inertia_from(moved), inertia)
                if gain > stopping.tolerance_at(k) * inertia or inertia > ceiling > inertia - gain:
                    if k in before and inertia < before[k][0]:
                        moved = space.admit(moved + stopping.momentum * (moved - before[k][1]))
                    starts[k] = moved
                    inertia -= gain
            ceiling = min(ceiling, inertia)
        if not starts:
            break
        fits |= {k: fits[k].detached() for k in fresh if k not in starts}
    return dict(sorted(fits.items()))


def settle(
    parts: Partitions,
    space: Space,
    starts: Mapping[int, Array],
    stopping: StoppingRule,
    sample: Block,
    keep: bool = False,
) -> dict[int, Fit]:
    """As `lloyd`, and no cluster is empty and inertia never rises with k.

    A k that cannot fill its clusters, for want of distinct rows, is left out.
    """
    extend = partial(_extend, parts.backend, space, sample)
    fits = lloyd(parts, space, starts, stopping, keep)
    for _ in range(REFILLS):
        if not (starts := _restarts(fits, extend)):
            break
        fits = lloyd(parts, space, starts, stopping, keep, fits)
    return {k: fit for k, fit in fits.items() if fit.weights.all()}


def _restarts(fits: dict[int, Fit], extend: Callable[[Array, int], Array]) -> dict[int, Array]:
    starts, sound = {}, None
    for k, fit in fits.items():
        if sound is not None and fit.inertia > sound.inertia:
            starts[k] = extend(sound.centers, k)
        elif not fit.weights.all():
            starts[k] = extend(fit.centers[fit.weights > 0], k)
        else:
            sound = fit
    return {k: centers for k, centers in starts.items() if len(centers) == k}


def _extend(backend: Backend, space: Space, sample: Block, centers: Array, k: int) -> Array:
    """Add centres, which cannot raise the inertia, a short step towards the worst-fitted rows."""
    rows = to_host(sample.values[:SPARE_ROWS])
    labels = host_labels(backend, rows, Centers.stack([centers]))[0]
    steps = rows - centers[labels].astype(rows.dtype)
    squared = np.vecdot(steps, steps)
    _, distinct = np.unique(-squared, return_index=True)
    worst = distinct[squared[distinct] > 1e-20 * squared.max()][: k - len(centers)]
    return np.vstack([centers, space.admit(centers[labels[worst]] + steps[worst] / 16)])
