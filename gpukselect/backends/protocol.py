"""The operations that a back end offers, and the small, addable records that they return."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, Literal, Protocol, TypeAlias, TypeVar, runtime_checkable

import numpy as np

from ..data.block import Array, Block, label_dtype
from ..data.space import Space
from ..data.sparse_rows import SparseRows

T = TypeVar("T")
R = TypeVar("R")
Distance: TypeAlias = Literal["euclidean", "sqeuclidean", "manhattan"]


@dataclass(frozen=True)
class Centers:
    """The centres of several labelings, stacked so that one product serves them all."""

    values: Array  # (centres, columns) float64, in working coordinates, on the host
    offsets: Array  # (labelings + 1,): labeling i owns values[offsets[i]:offsets[i + 1]]
    numbers: Array | None = None  # int32: labels to give out in place of 0, 1, 2 and so on
    # (columns, count), orthonormal, the widest first: directions in which the centres lie apart.
    # A back end may use them to rule centres out. They change no label.
    axes: Array | None = None

    @classmethod
    def stack(cls, groups: Iterable[Array]) -> "Centers":
        groups = list(groups)
        return cls(np.concatenate(groups, dtype=np.float64), offsets_of([len(g) for g in groups]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def spans(self) -> Iterator[slice]:
        return spans_of(self.offsets)

    @property
    def widest(self) -> int:
        return max(last - first for first, last in pairwise(self.offsets.tolist()))

    @property
    def label_dtype(self) -> np.dtype:
        return label_dtype(self.widest) if self.numbers is None else self.numbers.dtype


def offsets_of(counts: Sequence[int]) -> Array:
    return np.array([0, *accumulate(counts)], np.int64)


def spans_of(offsets: Array) -> Iterator[slice]:
    return (slice(first, last) for first, last in pairwise(offsets.tolist()))


@dataclass(frozen=True)
class Moments:
    """Weighted moments of each column."""

    weight: float
    mean: Array
    squares: Array  # about the mean
    longest: float = np.inf  # No row is longer. A back end need not measure it.

    @classmethod
    def about(cls, origin: Array, weight: float, sums: Array, squares: Array) -> "Moments":
        """From the sums of (row − origin) and of its square."""
        with np.errstate(invalid="ignore", over="ignore"):
            step = sums / (weight or 1)
            return cls(weight, origin + step, np.maximum(squares - sums * step, 0))

    def __add__(self, other: "Moments") -> "Moments":
        """The pairwise update of Chan, Golub and LeVeque."""
        weight = self.weight + other.weight
        heavy, light = (self, other) if self.weight >= other.weight else (other, self)
        share = light.weight / (weight or 1)
        with np.errstate(invalid="ignore", over="ignore"):
            step = light.mean - heavy.mean
            between = step * (step * heavy.weight * share)
            mean, squares = heavy.mean + step * share, self.squares + other.squares + between
        return Moments(weight, mean, squares, max(self.longest, other.longest))

    @property
    def variance(self) -> Array:
        return self.squares / self.weight


@dataclass(frozen=True)
class ClusterSums:
    """Weighted float64 sums over the rows of each stacked centre, on the host."""

    totals: Array  # (centres, 3): weight, distance to the centre, squared distance
    sums: Array  # (centres, columns)

    def __add__(self, other: "ClusterSums") -> "ClusterSums":
        return ClusterSums(self.totals + other.totals, self.sums + other.sums)


@dataclass(frozen=True)
class SamplingPlan:
    """The terms of a draw; see `priority`."""

    seed: int
    floor: float  # rows of lower priority are not drawn
    base: float = 1.0
    centers: Centers | None = None  # with none, every squared distance counts as 0


@dataclass(frozen=True)
class Drawn:
    """The rows of a block whose priority is above the floor, on the host."""

    positions: Array
    importances: Array
    priorities: Array
    masses: Array  # the weight of all the block's rows that are nearest to each of the centres

    @classmethod
    def join(cls, parts: Sequence["Drawn"]) -> "Drawn":
        if len(parts) == 1:
            return parts[0]
        *rows, masses = zip(*(vars(part).values() for part in parts), strict=True)
        positions, importances, priorities = map(np.concatenate, rows)
        return cls(positions, importances, priorities, np.sum(masses, axis=0))


@dataclass(frozen=True)
class Runs:
    """Rows sorted so that those with the same label in every labeling are adjacent."""

    rows: Array  # (rows, columns), in working coordinates
    weights: Array  # (rows,), in the working type
    starts: Array  # (runs + 1,) int64
    clusters: Array  # (runs, labelings) int64: each run's stacked cluster numbers
    count: int  # of stacked clusters


class Backend(Protocol):
    name: str

    @property
    def xp(self) -> Any:
        """The array module, NumPy or CuPy."""

    @property
    def scratch(self) -> int:
        """Bytes that one temporary array may take."""

    @property
    def descent_values(self) -> int:
        """The most values, points × columns, on which `descend` should stand in for passes."""

    def __enter__(self) -> "Backend": ...

    def __exit__(self, *error: object) -> None: ...

    def each(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Map host work over this back end's threads, keeping the order."""

    def hold(self, block: Block) -> Block:
        """The block, where this back end reads it fastest, for several passes."""

    def prepare(self, values: Array, space: Space) -> Array:
        """A new C-ordered array of the rows in working coordinates, on this device."""

    def product(self, left: Array, right: Array) -> Array:
        """left @ right on this device, at the full precision of their type."""

    def moments(self, block: Block, space: Space) -> Moments:
        """Moments of the working rows. A NaN or an infinity shows in them."""

    def draw(self, block: Block, space: Space, plan: SamplingPlan) -> Drawn:
        """A row's importance is its weight × (the base + its squared distance to a centre)."""

    def label(self, block: Block, space: Space, centers: Centers) -> Array | None:
        """Each row's nearest centre, (labelings, rows), or None if some row is not finite."""

    def distances(self, block: Block, space: Space, centers: Array) -> Array | None:
        """(rows, centres): Euclidean distances in the user's units, or None as for `label`."""

    def cluster_sums(
        self, block: Block, space: Space, centers: Centers, keep: bool = False
    ) -> tuple[ClusterSums, Array | None]:
        """Sum the rows by the block's labels, or else by their nearest centres.

        With `keep`, those labels come back too.
        """

    def descend(
        self, points: Array, weights: Array, starts: Centers, steps: int
    ) -> tuple[Centers, Array, Array]:
        """Run Lloyd's algorithm on a few host points from many starts, for at most `steps`.

        Returns, on the host, the labels' means, each problem's inertia about them, and the labels.
        """

    def distance_sums(self, queries: Array, runs: Runs, distance: Distance) -> Array:
        """(clusters, queries) on this device: the weighted distances to each cluster's rows."""


class Products(Protocol):
    """A device's work on sparse rows. Dense matrices are float64, and may have spare columns."""

    tile_values: int  # in the dense result of one tile

    def each(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]: ...

    def zeros(self, lines: int, count: int) -> Array: ...

    def transposed(self, points: Array) -> Array:
        """(columns, points), from host points."""

    def product(self, rows: SparseRows, dense: Array) -> Array:
        """rows @ dense"""

    def add_transposed(self, rows: SparseRows, dense: Array, out: Array) -> None:
        """out += rows.T @ dense"""

    def best(self, dots: Array, halves: Array, offsets: Array) -> Array:
        """(labelings, rows): where dots − halves is first highest, in each span of `offsets`."""

    def label_sums(self, rows: SparseRows, weights: Array, labels: Array, offsets: Array) -> Array:
        """(stacked clusters, columns), on the host."""


@runtime_checkable
class Fitter(Protocol):
    """A back end that hands the fits to another library's k-means."""

    def fits_whole(self, block: Block, space: Space) -> bool:
        """Whether the library can take all of the block at once."""

    def fit(self, block: Block, space: Space, starts: Mapping[int, Array]) -> dict[int, Array]:
        """Host centres, run to convergence from the starts."""
