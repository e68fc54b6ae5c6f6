"""From opened rows to the space in which they are clustered."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..backends.protocol import Backend
from ..data.block import Array, Block, to_host
from ..data.choice import ColumnUse
from ..data.preparation import Preparation, choose_scaling, recorded, with_fills, with_fitting_caps
from ..data.scaling import Scaling
from ..data.space import Space
from ..kmeans.dataset import CheckedRows, Dataset
from ..kmeans.fit import Fit
from ..kmeans.sample import Sample
from ..kmeans.sparse_dataset import SparseDataset
from ..kmeans.sparse_sweep import Projection
from ..kmeans.sweep import finish
from ..partitions.interface import Opened
from .units import round_groups


@dataclass(frozen=True)
class Prepared:
    data: CheckedRows
    view: Dataset  # in which k is sought: the rows themselves, or sparse rows' leading directions
    preparation: Preparation
    weights: Array | None = None  # the user's, of a table's sample
    projection: Projection | None = None

    def lowered(self, centers: Array) -> Array:
        """From the rows' working coordinates to the view's."""
        return self.projection.lowered(centers) if self.projection else centers

    def sample(self, size: int, k: int, rng: np.random.Generator) -> Sample:
        return (self.projection or self.view).sample(size, k, rng)

    def finish(self, sample: Sample, fits: Mapping[int, Fit]) -> tuple[Sample, dict[int, Fit]]:
        """The view's sample and its fits, carried over to the rows themselves, and all of them."""
        fits = finish(self.view, sample, fits)
        if not self.projection:
            return sample, fits
        sample = self.projection.data.with_rows(sample)
        return sample, self.projection.finish(sample, fits)


def prepare(
    opened: Opened,
    scale: Scaling | bool | str,
    spherical: bool,
    fills: bool,
    weighted: bool,
    rng: np.random.Generator,
) -> Prepared:
    """`fills` says whether blanks are allowed, and `weighted` whether the caller gave weights."""
    parts, table, names = opened.parts, opened.given.table, opened.given.names
    weights = None
    if table and (weighted or table.selection.weights):
        weights = np.concatenate(parts.reduce(partial(_weights_at, table.positions)))
    if isinstance(scale, Scaling):
        scaling = with_fitting_caps(scale, table) if table else scale
    elif table:
        clear = partial(round_groups, parts.backend)
        scaling = choose_scaling(table, weights, scale, spherical, clear)
    else:
        scaling = Scaling.uniform(parts.shape[1], bool(scale))
    if table and fills:
        scaling = with_fills(scaling, table, weights)
    elif scaling.treatment.prototypes:
        scaling = replace(scaling, treatment=replace(scaling.treatment, prototypes=None))

    if table and fills and scaling.treatment and weights is None and table.used > len(table.sample):
        # The scan has checked every cell, and treating them all again would cost a whole pass.
        data = Dataset.estimated(parts, names, rng, scaling.treatment, table.sample, table.used)
    else:
        data = Dataset.read(parts, names, rng, scaling.treatment or None)
    data = data.viewed(spreads=scaling.spreads, spherical=spherical, origin=scaling.origin)
    return Prepared(data, data, recorded(table, names, scaling, fills), weights)


def prepare_sparse(
    opened: Opened, scale: Space | bool | str, spherical: bool, k: int, rng: np.random.Generator
) -> Prepared:
    """For up to `k` centres. `scale` may be an earlier model's space."""
    earlier = scale if isinstance(scale, Space) else None
    if earlier and earlier.treatment:
        raise ValueError(
            "previous was fitted with logs, caps or filled blanks, which sparse rows cannot have. "
            "Pass a dense table, or leave out previous."
        )
    standardised = not earlier and scale != "auto" and bool(scale)
    data = SparseDataset.read(opened.parts, opened.given.names, spherical, standardised, earlier)
    method = "standardised" if (data.space.scale != 1).any() else "as given"
    reason = f"sparse: {len(data.census.places):,} of {data.space.input_width:,} columns occur"
    record = Preparation([ColumnUse("all columns", "clustered", method, 0, reason)])
    projection = Projection.of(data, k, rng)
    return Prepared(data, projection.view, record, None, projection)


def _weights_at(positions: Array, backend: Backend, block: Block) -> list[Array]:
    own = positions[(positions >= block.start) & (positions < block.start + len(block))]
    assert block.weights is not None
    return [to_host(block.weights[own - block.start])]
