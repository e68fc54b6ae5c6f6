"""From opened rows to the space in which they are clustered."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..backends.protocol import Backend
from ..data.block import Array, Block, to_host
from ..data.choice import ColumnUse
from ..data.preparation import Preparation, choose_scaling, recorded, with_fills
from ..data.scaling import Scaling
from ..data.space import Space
from ..kmeans.dataset import Dataset
from ..kmeans.sparse_dataset import SparseDataset
from ..partitions.interface import Opened
from .units import round_groups


def prepare(
    opened: Opened,
    scale: Scaling | bool | str,
    spherical: bool,
    fills: bool,
    weighted: bool,
    rng: np.random.Generator,
) -> tuple[Dataset, Preparation, Array | None]:
    """Also gives the weights of the table's sample. `fills` says whether blanks are allowed."""
    parts, table, names = opened.parts, opened.given.table, opened.given.names
    weights = None
    if table and (weighted or table.selection.weights):
        weights = np.concatenate(parts.reduce(partial(_weights_at, table.positions)))
    if isinstance(scale, Scaling):
        scaling = scale
    elif table:
        known = weights if weights is None else np.where(np.isfinite(weights), weights, 0).clip(0)
        scaling = choose_scaling(
            table, known, scale, spherical, partial(round_groups, parts.backend)
        )
    else:
        scaling = Scaling.uniform(parts.shape[1], bool(scale))
    if table and fills:
        scaling = with_fills(scaling, table, weights)
    elif scaling.treatment.prototypes:
        scaling = replace(scaling, treatment=replace(scaling.treatment, prototypes=None))

    data = Dataset.read(parts, names, rng, scaling.treatment or None)
    data = data.viewed(spreads=scaling.spreads, spherical=spherical, origin=scaling.origin)
    return data, recorded(table, names, scaling, fills), weights


def prepare_sparse(
    opened: Opened, scale: Space | bool | str, spherical: bool
) -> tuple[SparseDataset, Preparation]:
    """`scale` may be an earlier model's space. One line of the record stands for every column."""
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
    return data, Preparation([ColumnUse("all columns", "clustered", method, 0, reason)])


def _weights_at(positions: Array, backend: Backend, block: Block) -> list[Array]:
    own = positions[(positions >= block.start) & (positions < block.start + len(block))]
    assert block.weights is not None
    return [to_host(block.weights[own - block.start])]
