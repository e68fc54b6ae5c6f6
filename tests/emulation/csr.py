"""A stand-in for `cupyx.scipy.sparse`, over SciPy, with only what the package calls."""

import numpy as np
from scipy import sparse

from .arrays import DeviceArray


class csr_matrix:
    def __init__(self, arg1, shape=None, dtype=None, copy=False):
        """From device arrays or, as in CuPy, from a SciPy matrix."""
        if not sparse.issparse(arg1):
            data, indices, indptr = (array.host for array in arg1)
            assert data.dtype.kind in "bf", "CuPy's sparse matrices hold no integers"
            assert indices.dtype == indptr.dtype == np.int32
            arg1 = sparse.csr_array((data, indices, indptr), shape, copy=copy)
            arg1.check_format()
        self.host = arg1

    def __getattr__(self, name):
        if name in ("data", "indices", "indptr"):
            return DeviceArray(getattr(self.host, name))
        if name in ("shape", "dtype", "has_canonical_format", "sum_duplicates"):
            return getattr(self.host, name)
        raise AttributeError(name)

    @property
    def T(self):
        return csr_matrix(self.host.T)

    def tocsr(self):
        return csr_matrix(self.host.tocsr())

    def copy(self):
        return csr_matrix(self.host.copy())

    def __matmul__(self, dense):
        assert self.host.nnz, "cuSPARSE takes no empty matrix"
        self.host.sum_duplicates()  # in place, as CuPy does
        return DeviceArray(np.asfortranarray(self.host @ dense.host))
