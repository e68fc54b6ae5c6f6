"""A tally has shape (4, width): how many numbers each column has, and their low, high and sum."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .block import Array, array_module, on_device, to_host

TILE_CELLS = 2**17


def tallies(parts: Sequence[Array], each: Callable[..., Any]) -> list[Array]:
    """One for each array of shape (rows,) or (rows, width). `each` maps over threads."""
    tiles = []
    for at, part in enumerate(parts):
        part = part if part.ndim == 2 else part[:, None]
        step = 2**20 if on_device(part) else max(256, 2 * TILE_CELLS // (part.shape[1] or 1))
        tiles += [(at, part[first : first + step]) for first in range(0, len(part) or 1, step)]
    measure = each if sum(part.size for part in parts) > 16 * TILE_CELLS else map
    found: dict[int, Array] = {}
    for (at, _), own in zip(tiles, measure(tally, [tile for _, tile in tiles]), strict=True):
        found[at] = combined(found[at], own) if at in found else own
    return list(found.values())


def combined(first: Array, second: Array) -> Array:
    with np.errstate(invalid="ignore", over="ignore"):
        both = first + second
    both[1], both[2] = np.fmin(first[1], second[1]), np.fmax(first[2], second[2])
    return both


def tally(tile: Array) -> Array:
    """Of a tile of shape (rows, width), on any device."""
    xp, (rows, width) = array_module(tile), tile.shape
    if not tile.size:
        return np.array([[0.0], [np.nan], [np.nan], [0]]).repeat(width, axis=1)
    # NumPy reduces along a short row slowly, so many are laid end to end.
    fold = 64 if tile.flags.c_contiguous and 1 < width <= 64 and rows % 64 == 0 else 1
    wide = tile.reshape(rows // fold, fold * width)

    def reduced(function: Any, values: Array) -> Array:
        return to_host(function(function(values, axis=0).reshape(fold, width), axis=0))

    with np.errstate(invalid="ignore", over="ignore"):
        low, present = reduced(xp.min, wide), np.full(width, rows)
        if not np.isnan(low).any():
            high, sums = reduced(xp.max, wide), reduced(xp.sum, wide)
        else:
            blank = xp.isnan(wide)
            present, sums = rows - reduced(xp.sum, blank), reduced(xp.sum, xp.where(blank, 0, wide))
            low = np.where(present, reduced(xp.min, xp.where(blank, np.inf, wide)), np.nan)
            high = np.where(present, reduced(xp.max, xp.where(blank, -np.inf, wide)), np.nan)
    return np.array([present, low, high, sums], float)
