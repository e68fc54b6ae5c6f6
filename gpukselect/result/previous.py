"""Refit from an earlier model: its columns and preparation, and its numbers for the clusters."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..backends.protocol import Backend, Centers
from ..data.block import Array, Block, to_host
from ..data.choice import Request
from ..data.scaling import Scaling
from ..data.space import Space
from ..data.treatment import Treatment
from ..kmeans.dataset import CheckedRows
from ..kmeans.fit import Fit, nearest
from ..messages.words import listed
from .findings import Findings
from .model import Model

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
        preparation = self.model.preparation
        return replace(
            given,
            columns=given.columns or self.model.fields,
            barred=[own.column for own in preparation.uses if own.reason == "excluded"],
            categories=preparation.categories,
            percent=preparation.percent,
        )

    def space(self, names: tuple[str, ...] | None, width: int) -> Space:
        """The earlier one, once it is clear that the columns are the same."""
        model = self.model
        spelt = [[name.casefold() for name in own] for own in (names, model.names) if own]
        if width != model.input_width or (
            len(spelt) == 2 and _letters(spelt[0]) != _letters(spelt[1])
        ):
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

    def ids_for(self, overlap: Array, centers: Array, space: Space) -> Array:
        """Each new cluster's id: by the matching that keeps most rows, or else a fresh one.

        A new group far from every earlier centre is still nearest to one, but is not its heir.
        """
        from scipy.optimize import linear_sum_assignment
        from scipy.spatial.distance import cdist

        far = cdist(self.centers_in(space), centers) * space.unit > self.reach

        earlier, ids = self.model.ids(self.k), np.full(overlap.shape[1], -1, np.int32)
        old, new = linear_sum_assignment(overlap * np.where(far, 1e-3, 1), maximize=True)
        shared = overlap[old, new] > 0
        ids[new[shared]] = earlier[old[shared]]
        by_size = np.argsort(-overlap.sum(axis=0), kind="stable")
        fresh = by_size[ids[by_size] < 0]
        ids[fresh] = earlier[-1] + 1 + np.arange(len(fresh))
        return ids

    def changes(self, overlap: Array, model: Model) -> pd.DataFrame:
        k = overlap.shape[1]
        counts = overlap[:, model.order(k)]
        return changes_frame(counts, self.model.ids(self.k), model.ids(k))


def changes_frame(counts: Array, earlier: Array, ids: Array) -> pd.DataFrame:
    whole = (counts == np.round(counts)).all()
    rows = pd.Index(earlier, np.int64, name="previous")
    columns = pd.Index(ids, np.int64, name="cluster")
    return pd.DataFrame(counts.astype(np.int64 if whole else float), rows, columns)


def _letters(names: list[str]) -> list[str]:
    return ["".join(filter(str.isalnum, name)) for name in names]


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
