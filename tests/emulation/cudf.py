"""A stand-in for cuDF's DataFrame and Series, with only what cuDF 26.10 has and allows."""

import numpy as np
import pandas as pd
import pyarrow as pa

from .arrays import DeviceArray


class Series:
    __module__ = "cudf.core.series"
    ndim = 1

    def __init__(self, data, index=None):
        self._host = pd.Series(data.get() if isinstance(data, DeviceArray) else data, index=index)
        self.index, self.null_count = self._host.index, int(self._host.isna().sum())
        self.dtype = getattr(self._host.dtype, "numpy_dtype", self._host.dtype)

    def __array__(self, *args, **kwargs):
        raise TypeError("Implicit conversion to a host NumPy array is not allowed.")

    def __len__(self):
        return len(self._host)

    def astype(self, dtype):
        return Series(self._host.astype(dtype))

    def take(self, indices):
        return Series(self._host.take(indices))

    def to_arrow(self):
        return pa.array(self._host, from_pandas=True)

    def to_cupy(self, na_value=None):
        if self.null_count and (na_value is None or self.dtype.kind != "f"):
            raise ValueError("Column must have no nulls.")
        return DeviceArray(np.array(self._host.to_numpy(self.dtype)))


class DataFrame:
    __module__ = "cudf.core.dataframe"
    ndim = 2

    def __init__(self, data):
        self._host, self.index, self.shape = data, data.index, data.shape

    __array__ = Series.__array__
    __len__ = Series.__len__

    @property
    def columns(self):
        return self._host.columns

    def items(self):
        return ((name, Series(column)) for name, column in self._host.items())
