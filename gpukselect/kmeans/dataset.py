"""Checked rows, the space they are clustered in, and samples of them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..backends.protocol import Centers, Moments, SamplingPlan
from ..data.block import Array, Block, to_host
from ..data.faults import without_placeholder
from ..data.space import Space
from ..data.treatment import Treatment
from ..partitions.interface import Partitions
from ..partitions.local import Local
from .column_stats import ColumnStats, column_stats
from .sample import Sample, draw
from .seeding import seed_rows

PILOT_ROWS = 1024
ROUGH_CENTERS = 40  # at least
LEAST_SUPPORT = 4  # pilot rows about a rough centre
MEDIAN_ROWS = 63
EVEN_DRAW = 4  # times the average chance, which no row could exceed if distances were measured


@dataclass(frozen=True)
class CheckedRows:
    """What passes and scores need, of dense or sparse rows."""

    parts: Partitions
    names: tuple[str, ...] | None  # of all the input's columns
    stats: ColumnStats  # of the treated rows
    space: Space
    variance: Array  # of each working column


@dataclass(frozen=True)
class Dataset(CheckedRows):
    pilot: Sample  # a few treated rows, drawn by weight alone, on the host

    @classmethod
    def read(
        cls,
        parts: Partitions,
        names: tuple[str, ...] | None,
        rng: np.random.Generator,
        treatment: Treatment | None = None,
    ) -> "Dataset":
        """Check and measure the treated rows. `viewed` then sets the metric and the scaling."""
        given = replace(Space.identity(parts.shape[1], parts.dtype), treatment=treatment)
        measured = column_stats(parts, given, names)
        floor = _steady(measured.moments.weight) / PILOT_ROWS if measured.rows > PILOT_ROWS else 0.0
        pilot = draw(parts, given, SamplingPlan(_seed(rng), floor), 2 * PILOT_ROWS).on_host()
        return cls(parts, names, measured, given, measured.moments.variance, pilot)

    @classmethod
    def estimated(
        cls,
        parts: Partitions,
        names: tuple[str, ...] | None,
        rng: np.random.Generator,
        treatment: Treatment,
        sample: Array,
        count: int,
    ) -> "Dataset":
        """As `read`, with no pass, from an even sample of `count` rows known to be sound."""
        block = Block(sample, np.full(len(sample), count / len(sample)))
        some = cls.read(Local(parts.backend, parts.backend.hold(block)), names, rng, treatment)
        moments = replace(some.stats.moments, weight=float(count), longest=np.inf)
        stats = ColumnStats(moments, count, 0.0, True, 0.0)
        return replace(some, parts=parts, stats=stats)

    def viewed(
        self, *, spreads: Array | None = None, spherical: bool = False, origin: Array | None = None
    ) -> "Dataset":
        """`spreads` divide the columns. Where one is NaN, the standard deviation does."""
        moments, given, treatment = self.stats.moments, self.pilot.rows, self.space.treatment
        spreads = np.ones(len(moments.mean)) if spreads is None else spreads
        standardised = np.isnan(spreads)
        spreads = np.where(standardised, standard_deviations(moments), spreads)
        if spherical:
            shift = moments.mean * standardised.any() if origin is None else origin
            space = Space(shift.astype(given.dtype), spreads, 1.0, True, treatment)
            variance = column_stats(self.parts, space, self.names).moments.variance
            return replace(self, space=space, variance=variance)

        # The median, unlike the mean, stays among the rows however far an outlier is.
        rows = without_placeholder(given, spreads)[:MEDIAN_ROWS]
        shift = np.sort(rows, axis=0)[len(rows) // 2]
        variance = moments.variance / spreads**2
        spread = np.sqrt(variance.sum())
        typical = np.abs((rows.astype(np.float64) - shift) / spreads).max()
        unit = 2.0 ** np.frexp(spread)[1]
        # float32 cannot square the near rows and the far ones in one unit, or hold this factor.
        far = 0 < typical < 1e-10 * spread or self.stats.ignored > 1e15 * unit * spreads.min()
        if far or np.abs(np.log2(spreads * unit)).max() > 100:
            shift = shift.astype(np.float64)
        space = Space(shift, spreads, unit, treatment=treatment)
        return replace(self, space=space, variance=variance / unit**2)

    def sample(self, size: int, k: int, rng: np.random.Generator) -> Sample:
        """About `size` rows, or all of them if there are no more, for fitting up to `k` centres.

        Half of a row's chance is its squared distance to some rough centres, so any group that
        matters to the inertia is drawn, however small, even between larger ones. Where no row can
        be far, as among most embeddings, the draw is even and reads only the rows that it takes.
        """
        centers, base = self._rough_centers(k, rng)
        share = 2 * _steady(self.stats.moments.weight) / size if self.stats.rows > size else 0.0
        seed = _seed(rng)
        if share and base + self._farthest(centers) ** 2 <= EVEN_DRAW * 2 * base:
            return draw(self.parts, self.space, SamplingPlan(seed, share / 2), 2 * size)
        sample = draw(
            self.parts, self.space, SamplingPlan(seed, share * base, base, centers), 2 * size
        )
        if sample.threshold > 2 * share * base:
            # Far rows that the pilot missed have crowded out the rest. Now their mass is known.
            base = sample.inflation @ sample.importances / self.stats.moments.weight
            sample = draw(
                self.parts, self.space, SamplingPlan(seed, share * base, base, centers), 2 * size
            )
        return sample

    def _farthest(self, centers: Centers) -> float:
        """A bound on any row's distance to the nearest centre, by way of the origin."""
        space, origin, longest = self.space, np.zeros(1), 1.0
        if not space.spherical:
            origin = -space.shift * space.factor
            longest = self.stats.moments.longest * float(space.factor.max())
        return longest + float(np.linalg.norm(centers.values - origin, axis=1).min())

    def _rough_centers(self, k: int, rng: np.random.Generator) -> tuple[Centers, float]:
        """Pilot rows from the sizeable groups, and the mean squared distance to expect."""
        backend, weights = self.parts.backend, self.pilot.weights
        rows = to_host(backend.prepare(self.pilot.rows, self.space.untreated))
        chosen, cost = seed_rows(rows, weights, min(max(k, ROUGH_CENTERS), len(rows) // 8 + 1), rng)
        plain = Space.identity(rows.shape[1], rows.dtype)
        summed, _ = backend.cluster_sums(Block(rows, weights), plain, Centers.stack([rows[chosen]]))
        # A centre on a rare group would hide the very rows that a draw by weight is likely to miss.
        masses = summed.totals[:, 0]
        common = masses >= min(masses.max(), LEAST_SUPPORT * weights.sum() / PILOT_ROWS)
        base = max(cost / weights.sum(), 1e-30 * self.variance.sum()) or 1.0
        return Centers.stack([rows[chosen[common]]]), base


def standard_deviations(moments: Moments) -> Array:
    """A column that is constant but for rounding keeps its units."""
    spreads = _steady(np.sqrt(moments.variance))
    return np.where(spreads > 4 * np.spacing(np.abs(moments.mean)), spreads, 1.0)


def _steady(sums: Any) -> Any:
    """Drop the last bits, which vary with the chunking and would send the search another way."""
    fractions, exponents = np.frexp(sums)
    return np.ldexp(np.round(fractions * 2**38), exponents - 38)


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**62))
