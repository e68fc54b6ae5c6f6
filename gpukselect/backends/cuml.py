"""cuML's KMeans does the fits; the passes and scores are the CuPy back end's.

Importing cuML replaces CuPy's allocator, so only a request for this back end imports this module.
"""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import cuml.cluster
import numpy as np

from ..data.block import Array, Block, on_device, to_host
from ..data.space import Space
from .cupy import gpu_memory
from .cupy.gpu_backend import CupyBackend

TOLERANCE = 1e-6  # cuML's is not scaled by the variance, but working rows have a spread near 1


class CumlBackend(CupyBackend):
    name = "cuml"

    def fits_whole(self, block: Block, space: Space) -> bool:
        needed = len(block) * (len(space.shift) + 8) * space.dtype.itemsize
        return on_device(block.values) and gpu_memory.has_room(self.device, 2 * needed)

    def fit(self, block: Block, space: Space, starts: Mapping[int, Array]) -> dict[int, Array]:
        rows = self.prepare(block.values, space)
        weights = None if block.weights is None else self.xp.asarray(block.weights, rows.dtype)
        self.xp.cuda.get_current_stream().synchronize()  # Streams belong to threads too.

        def fit_from(start: Array) -> Array:
            model = cuml.cluster.KMeans(
                n_clusters=len(start),
                init=self.xp.asarray(start, rows.dtype),
                n_init=1,
                tol=TOLERANCE,
                random_state=0,
                output_type="cupy",
            )
            model.fit(rows, sample_weight=weights)
            return to_host(model.cluster_centers_).astype(np.float64)

        # cuML keeps one handle for each thread, tied to the first device that it meets there.
        with ThreadPoolExecutor(1, "gpukselect", initializer=self.device.use) as thread:
            return {k: thread.submit(fit_from, start).result() for k, start in starts.items()}
