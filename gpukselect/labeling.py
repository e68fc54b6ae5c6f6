"""The labels of the rows that were fitted, at any k."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from .data.block import Array, to_host
from .model import Model
from .partitions.opening import Opened
from .sweep.fit import Fit


@dataclass(frozen=True)
class _Kept:
    model: Model
    labels: Mapping[int, Array]
    wrap: Callable[[Array], Any]

    def __call__(self, k: int) -> Any:
        return self.wrap(self.model.renumber(self.labels[k], k))


def labeler(X: Any, opened: Opened, model: Model, fits: Mapping[int, Fit]) -> Callable[[int], Any]:
    """Labels kept from the last pass if the rows are in memory, otherwise computed on demand."""
    if opened.parts.resident:
        # The result for host data holds no GPU memory, and unpickles where there is no GPU.
        kept = {
            k: fit.labels if opened.from_device else to_host(fit.labels) for k, fit in fits.items()
        }
        return _Kept(model, kept, opened.wrap)
    # They may be computed where there is no GPU, though the fit had one.
    return partial(model.predict, X, backend="numpy" if opened.backend == "numpy" else "auto")
