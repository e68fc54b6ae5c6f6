"""Refit from an earlier model: its columns and preparation, and its numbers for the clusters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ..backends.protocol import Backend, Centers
from ..data.block import Array, Block, to_host
from ..data.choice import Request
from ..data.scaling import Scaling
from ..data.space import Space
from ..data.table import Table
from ..data.treatment import Treatment
from ..kmeans.dataset import CheckedRows
from ..kmeans.fit import Fit, nearest
from ..messages.words import listed
from .findings import Findings
from .model import Model
from .new_rows import off_scale

TILE_ROWS = 2**20


@dataclass(frozen=True)
class Previous:
    model: Model
    k: int
    reach: float  # the distance from its centre beyond which a row was unusual

    @classmethod
    def of(cls, previous: Any, spherical: bool) -> "Previous":
        if not isinstance(previous, Findings):
            raise TypeError(
                "previous must be a result of select_k or of gpukselect.load, "
                f"not {type(previous).__name__}."
            )
        if spherical and not previous.model.space.spherical:
            raise ValueError("metric is 'cosine', but previous was fitted with 'euclidean'.")
        model, k = previous.model, previous.best_k
        return cls(model, k, previous.usual_distance(k))

    def request(self, given: Request) -> Request:
        preparation, fields = self.model.preparation, self.model.fields
        same = sorted(_letters(given.columns)) == sorted(_letters(fields))  # in any order
        return replace(
            given,
            columns=fields if same else given.columns or fields,
            barred=[own.column for own in preparation.uses if own.reason == "excluded"],
            categories=preparation.categories,
            percent=preparation.percent,
        )

    def space(self, names: tuple[str, ...] | None, width: int) -> Space:
        """The earlier one, once it is clear that the columns are the same."""
        model = self.model
        renamed = names and model.names and _letters(names) != _letters(model.names)
        if width != model.input_width or renamed:
            raise ValueError(
                f"previous was fitted on {model.input_width} columns ({listed(model.titles)}), and "
                f"these are {width} others. Leave out columns= and exclude=, or leave out previous."
            )
        return model.space

    def scaling(self, names: tuple[str, ...] | None, width: int) -> Scaling:
        """That of the earlier space, for dense rows."""
        space = self.space(names, width).over(None)
        methods = np.where(space.scale == 1, "as given", "standardised").tolist()
        treatment = space.treatment or Treatment.none(width)
        origin = space.shift if space.spherical else None
        return Scaling(
            treatment, space.scale, methods, ["as in the previous model"] * width, origin
        )

    def centers_in(self, space: Space) -> Array:
        """The earlier centres, in working coordinates that differ only by a shift and a unit."""
        own, centers = self.model.space, self.model.ordered_centers(self.k)
        if own.spherical:
            return own.widened(centers, space.columns)
        treated = own.widened(own.untreated.to_input(centers), space.columns)
        return (treated - space.shift) / (space.scale * space.unit)

    def overlaps(self, data: CheckedRows, fits: Mapping[int, Fit]) -> dict[int, Array]:
        """For each k, (earlier clusters, k): the weight of the rows that the two have in common."""
        stack = Centers.stack([self.centers_in(data.space), *(f.centers for f in fits.values())])
        joint = data.parts.reduce(partial(_overlaps, data.space, stack))
        return dict(zip(fits, np.split(joint, np.cumsum(list(fits))[:-1], axis=1), strict=True))

    def heirs(self, model: Model, overlaps: Mapping[int, Array]) -> Model:
        """The new model, with the numbers that its clusters inherit."""
        ids = {k: self._ids_for(own, model.centers[k], model.space) for k, own in overlaps.items()}
        return replace(model, inherited=ids, retired=self._first_free)

    def changes(self, overlap: Array, model: Model) -> dict[str, Any]:
        """The fields of a result that compare it with the earlier one."""
        k, earlier = overlap.shape[1], self.model.ids(self.k)
        related = self._distances(model.ordered_centers(k), model.space) <= self._bounds
        return {
            "changes": changes_frame(overlap[:, model.order(k)], earlier, model.ids(k)),
            "earlier_sizes": self.model.weights_for(self.k).tolist(),
            "newcomers": model.ids(k)[~related.any(axis=0)].tolist(),
        }

    def notes(self, table: Table | None) -> list[str]:
        """If the rows are plainly in other units than the earlier ones."""
        note = table and not self.model.sparse and off_scale(self.model, self.k, table.sample)
        return [note] if note else []

    def _ids_for(self, overlap: Array, centers: Array, space: Space) -> Array:
        """Each new cluster's id: by the matching that keeps most rows, or else a fresh one.

        A new group is nearest to some earlier centre, however far. It yields to a cluster that is
        within that one's reach, and is no heir at all beyond the bounds.
        """
        from scipy.optimize import linear_sum_assignment

        distances = self._distances(centers, space)
        claims = overlap * np.where(distances > self.reach, 1e-3, 1) * (distances <= self._bounds)
        old, new = linear_sum_assignment(claims, maximize=True)
        ids, shared = np.full(overlap.shape[1], -1, np.int32), claims[old, new] > 0
        ids[new[shared]] = self.model.ids(self.k)[old[shared]]
        by_size = np.argsort(-overlap.sum(axis=0), kind="stable")
        fresh = by_size[ids[by_size] < 0]
        ids[fresh] = self._first_free + np.arange(len(fresh))
        return ids

    def _distances(self, centers: Array, space: Space) -> Array:
        """(earlier clusters, centres)"""
        from scipy.spatial.distance import cdist

        return np.asarray(cdist(self.centers_in(space), centers) * space.unit)

    @cached_property
    def _bounds(self) -> Array:
        """(earlier clusters, 1): how far each may move: its reach, or to its neighbour."""
        apart = self._distances(self.model.ordered_centers(self.k), self.model.space)
        np.fill_diagonal(apart, np.inf)
        return np.maximum(self.reach, apart.min(axis=1, keepdims=True))

    @property
    def _first_free(self) -> int:
        return max(self.model.retired, int(self.model.ids(self.k)[-1]) + 1)


def changes_frame(counts: Array, earlier: Array, ids: Array) -> pd.DataFrame:
    whole = (counts == np.round(counts)).all()
    rows = pd.Index(earlier, np.int64, name="previous")
    columns = pd.Index(ids, np.int64, name="cluster")
    return pd.DataFrame(counts.astype(np.int64 if whole else float), rows, columns)


def _letters(names: Sequence[Any]) -> list[str]:
    return ["".join(filter(str.isalnum, str(name).casefold())) for name in names]


def _overlaps(space: Space, stack: Centers, backend: Backend, block: Block) -> Array:
    earlier, *ks = np.diff(stack.offsets).tolist()
    total = np.zeros((earlier, sum(ks)))
    for _, tile in block.tiles(TILE_ROWS):
        before, *after = to_host(nearest(space, stack, backend, tile))
        before, weights = before.astype(np.intp), to_host(tile.weights)
        total += np.hstack(
            [
                np.bincount(before * k + labels, weights, earlier * k).reshape(earlier, k)
                for k, labels in zip(ks, after, strict=True)
            ]
        )
    return total
