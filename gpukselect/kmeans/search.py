"""Find good centres for every k on a few weighted points: restarts, then repair."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from ..backends.compiled.layout import Cloud
from ..backends.protocol import Backend, Centers
from ..data.block import Array
from ..messages.progress import track
from .moves import propose
from .seeding import seed, trials

STEPS = 40
SCREENING_STEPS = 3
REPAIRS = 12
SHARED_FROM = 32  # beyond this k, neighbours share the restarts
EXTRA_RUNS = (4, 8)  # for each restart, one more run that seeds k up to each of these
WORTH_REPAIRING = 5e-4  # a solution that improves by less than this share is not explored again
THREADED_FROM = 2**17  # values × centres; a smaller task is done before a thread wakes
BATCH_VALUES = 2**22  # centre coordinates in one batch of problems


@dataclass(frozen=True)
class _Solution:
    centers: Array
    labels: Array
    inertia: float


def search(
    backend: Backend,
    points: Array,
    weights: Array,
    ks: Sequence[int],
    n_init: int,
    rng: np.random.Generator,
) -> dict[int, Array]:
    """The best centres found for each k. The points must be distinct, and at least max(ks)."""
    cloud = Cloud.of(points, weights)
    each: Any = backend.each if points.size * max(ks) > THREADED_FROM else map
    # Many groups fall into a few clusters in many ways, and small problems are cheap: try more.
    tops = [max(ks)] * n_init + [min(max(ks), top) for top in EXTRA_RUNS] * n_init
    draws = [trials(top, rng) for top in tops]
    runs = [chosen for chosen, _ in each(lambda u: seed(cloud, u), draws)]
    starts = [points[run[:k]] for k in ks for run in _runs_for(k, k - 1 in ks, runs)]
    starts = _promising(backend, points, weights, starts)

    best: dict[int, _Solution] = {}
    for _ in track(range(1 + REPAIRS), 1 + REPAIRS):
        improved = set()
        for batch in _batches(starts):
            centers, inertia, labels = backend.descend(points, weights, batch, STEPS)
            for at, span in enumerate(centers.spans()):
                k = span.stop - span.start
                record = best[k].inertia if k in best else np.inf
                if inertia[at] < record:
                    best[k] = _Solution(centers.values[span], labels[at], inertia[at])
                if inertia[at] < record * (1 - WORTH_REPAIRING):
                    improved.add(k)
        proposals = each(
            lambda k: propose(cloud, best[k].centers, best[k].labels), sorted(improved)
        )
        starts = [
            start[:size]
            for proposed, sizes in proposals
            for start, size in zip(proposed, sizes.tolist(), strict=True)
            if size in best and size > 1
        ]
        if not starts:
            break
    return {k: best[k].centers for k in ks if k in best}


def _promising(backend: Backend, points: Array, weights: Array, starts: list[Array]) -> list[Array]:
    """The best third of each k's restarts, as they stand after a few steps."""
    by_k = defaultdict(list)
    for batch in _batches(starts):
        centers, inertia, _ = backend.descend(points, weights, batch, SCREENING_STEPS)
        for at, span in enumerate(centers.spans()):
            by_k[span.stop - span.start].append((inertia[at], centers.values[span]))
    return [
        start
        for runs in by_k.values()
        for _, start in sorted(runs, key=itemgetter(0))[: -(-len(runs) // 3)]
    ]


def _runs_for(k: int, follows: bool, runs: list[Array]) -> list[Array]:
    """At large k repair does most of the work, so consecutive k take turns with the restarts."""
    runs = [run for run in runs if len(run) >= k]
    stride = min(len(runs), -(-k // SHARED_FROM)) if follows else 1
    return runs[:1] if k == 1 or not runs else runs[k % stride :: stride]


def _batches(starts: list[Array]) -> Iterator[Centers]:
    batch, size = [], 0
    for start in starts:
        batch.append(start)
        size += start.size
        if size >= BATCH_VALUES or start is starts[-1]:
            yield Centers.stack(batch)
            batch, size = [], 0
