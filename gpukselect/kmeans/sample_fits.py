"""The sample on which k is chosen, and its fits at whatever k the method needs."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from ..backends.protocol import Backend, Centers
from ..data.block import Array, Block
from .dataset import Dataset
from .fit import Fit, host_labels
from .lloyd import StoppingRule
from .sample import Sample, stratify
from .sweep import ON_A_SAMPLE, fit_sample, refine

CLEARLY_BETTER = 0.05  # as a share of the inertia


@dataclass(frozen=True)
class SampleFits:
    backend: Backend
    block: Block  # working rows on the back end's device, with their weights on the host
    copies: Array  # how many rows of the input each row is, if whole weights count rows; else 1
    spherical: bool
    n_init: int
    rng: np.random.Generator
    fits: dict[int, Fit] = field(default_factory=dict)  # by rising k

    @classmethod
    def of(
        cls, data: Dataset, sample: Sample, n_init: int, rng: np.random.Generator
    ) -> "SampleFits":
        copies = sample.user_weights if data.stats.whole else np.ones(len(sample))
        return cls(data.parts.backend, sample.evidence, copies, data.space.spherical, n_init, rng)

    def __len__(self) -> int:
        return len(self.block)

    @property
    def weights(self) -> Array:
        assert self.block.weights is not None
        return self.block.weights

    @property
    def inertias(self) -> dict[int, float]:
        return {k: fit.inertia for k, fit in self.fits.items()}

    def fitted(self, ks: Iterable[int], stopping: StoppingRule = ON_A_SAMPLE) -> "SampleFits":
        """With fits at these k too, where the rows allow. The better of two fits is kept."""
        ks = [k for k in ks if 1 <= k <= len(self)]
        if not ks:
            return self
        fits = fit_sample(
            self.backend,
            self.block,
            ks,
            self.n_init,
            self.rng,
            spherical=self.spherical,
            stopping=stopping,
            known=self.fits,
        )
        fits |= {k: f for k, f in self.fits.items() if k not in fits or f.inertia < fits[k].inertia}
        return replace(self, fits=dict(sorted(fits.items())))

    def with_start(self, centers: Array) -> "SampleFits":
        """With the fit that grows from `centers`, (k, columns) in working coordinates.

        It stands for that k unless the searched fit is clearly better, so that clusters stay where
        they were when nothing is gained by moving them. Call it after the last `fitted` at that k.
        """
        k = len(centers)
        fit = refine(self.backend, self.block, {k: centers}, spherical=self.spherical).get(k)
        searched = self.fits[k].inertia if k in self.fits else np.inf
        if fit is None or searched < (1 - CLEARLY_BETTER) * fit.inertia:
            return self
        return replace(self, fits=dict(sorted((self.fits | {k: fit}).items())))

    def subset(self, which: Array, inflation: Array | float = 1.0) -> "SampleFits":
        """Some of the rows, not yet fitted."""
        block = Block(self.block.values[which], self.weights[which] * inflation)
        return replace(self, block=block, copies=self.copies[which], fits={})

    def thinned(self, size: int) -> "SampleFits":
        """About `size` rows at most, not yet fitted, among which no small cluster is lost."""
        if len(self) <= size:
            return replace(self, fits={})
        finest = self.fits[max(self.fits)]
        labels = self.labels([finest])
        return self.subset(*stratify(labels, self.weights, [finest.weights], size, self.rng))

    def labels(self, fits: Iterable[Fit]) -> Array:
        """Each row's nearest centre in each fit: (fits, rows), on the host."""
        centers = Centers.stack(fit.centers for fit in fits)
        return host_labels(self.backend, self.block.values, centers)
