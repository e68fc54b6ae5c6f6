"""A strict stand-in for CuPy's arrays and functions, over NumPy.

It refuses host operands, poisons `empty`, and binds each call to the real function's signature.
"""

import inspect
from contextlib import nullcontext, suppress
from types import SimpleNamespace

import cupy
import numpy as np

_REAL = dict(vars(cupy))


class Device(nullcontext):
    id = 0
    mem_info = (2**33, 2**33)

    def __init__(self, device=None):
        super().__init__(self)

    def use(self):
        pass


class DeviceArray(np.lib.mixins.NDArrayOperatorsMixin):
    __module__ = "cupy"
    __cuda_array_interface__ = None
    device = Device()

    def __init__(self, host):
        self.host = np.asarray(host)

    def __array__(self, *args, **kwargs):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
        assert method == "__call__"
        assert ufunc.__name__ in _REAL, f"CuPy has no {ufunc.__name__}"
        return _call(ufunc, inputs, kwargs)

    def __array_function__(self, function, types, args, kwargs):
        """As in CuPy, NumPy's functions pass device arrays to the one of the same name."""
        return getattr(Cupy(), function.__name__)(*args, **kwargs)

    def __getattr__(self, name):
        if name.startswith("_") or not hasattr(_REAL["ndarray"], name):
            raise AttributeError(name)
        value = getattr(self.host, name)
        if callable(value):
            return lambda *args, **kwargs: _call(value, args, kwargs)
        return DeviceArray(value) if isinstance(value, np.ndarray) else value

    def __getitem__(self, key):
        return DeviceArray(self.host[_unwrap(key, strict=False)])

    def __setitem__(self, key, value):
        self.host[_unwrap(key, strict=False)] = _unwrap(value)

    def __len__(self):
        return len(self.host)

    def __bool__(self):
        return bool(self.host)

    def __int__(self):
        return int(self.host)

    def __float__(self):
        return float(self.host)

    def get(self):
        return self.host.copy()

    def set(self, arr, stream=None):
        assert (type(arr), arr.dtype, arr.shape) == (np.ndarray, self.dtype, self.shape)
        assert self.host.flags.c_contiguous
        self.host[...] = arr


def _unwrap(value, strict=True):
    if isinstance(value, list | tuple):
        return type(value)(_unwrap(item, strict) for item in value)
    if strict and isinstance(value, np.ndarray) and value.ndim:
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    return value.host if isinstance(value, DeviceArray) else value


def _call(function, args, kwargs):
    if function is np.matmul:
        assert any(a.dtype == np.float64 for a in args), "matmul may round float32 to TF32"
    with np.errstate(all="ignore"):
        result = function(*_unwrap(args), **{k: _unwrap(v) for k, v in kwargs.items()})
    return _wrap(result)


def _wrap(result):
    if isinstance(result, tuple):
        return tuple(map(_wrap, result))
    return DeviceArray(result) if isinstance(result, np.ndarray | np.generic) else result


def _bound(real, function):
    def call(*args, **kwargs):
        if inspect.isfunction(real):
            with suppress(ValueError):  # Compiled functions have no signature.
                inspect.signature(real).bind(*args, **kwargs)
        return _call(function, args, kwargs)

    return call


def _empty(shape, dtype=float):
    array = np.empty(shape, dtype)
    array.reshape(-1).view(np.uint8)[:] = 0xFF
    return array


def _asarray(a, dtype=None):
    if isinstance(a, DeviceArray):
        return a if dtype in (None, a.dtype) else a.astype(dtype)
    return DeviceArray(np.array(a, dtype))


def gemm(transa, transb, a, b, out):
    assert (transa, transb) == ("N", "N")
    assert a.dtype == b.dtype == out.dtype
    return _call(lambda a, b, out: np.matmul(a, b, out=out), (a, b, out), {})


class Cupy:
    """What host code sees as the `cupy` module."""

    asarray = staticmethod(_asarray)
    empty = staticmethod(_bound(cupy.empty, _empty))
    linalg = SimpleNamespace(norm=_bound(cupy.linalg.norm, np.linalg.norm))
    cuda = SimpleNamespace(
        Device=Device,
        Event=lambda: SimpleNamespace(synchronize=lambda: None, record=lambda stream: None),
        get_current_stream=lambda: SimpleNamespace(synchronize=lambda: None),
        memory=cupy.cuda.memory,
        get_allocator=cupy.cuda.get_allocator,
    )

    def get_default_memory_pool(self):
        malloc = _REAL["get_default_memory_pool"]().malloc
        return SimpleNamespace(free_bytes=lambda: 0, get_limit=lambda: 0, malloc=malloc)

    def __getattr__(self, name):
        if name not in _REAL:
            raise AttributeError(f"CuPy has no {name}")
        real, caller = _REAL[name], inspect.currentframe().f_back.f_globals["__name__"]
        # CuPy's own code, such as the transpiler reading a kernel, gets the real thing.
        if caller.startswith("cupy") or isinstance(real, type) or not callable(real):
            return real
        return _bound(real, getattr(np, name))
