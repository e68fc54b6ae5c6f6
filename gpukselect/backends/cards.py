"""What NVIDIA's driver says of the visible GPUs. It answers with no CuPy installed."""

import ctypes
import os
import sys
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

# CUdevice_attribute, from cuda.h. Clocks are in kHz and the bus is in bits.
_CLOCK, _PROCESSORS, _MEMORY_CLOCK, _BUS, _MAJOR, _MINOR, _FLOAT64_RATIO = (
    13,
    16,
    36,
    37,
    75,
    76,
    87,
)
_LANES = 64  # float32 multiply-adds per processor and cycle: the fewest of any generation

PAIR_OVERHEAD = 32  # Ranking or summing one distance costs about as much as this many columns.

# An H100 works through 2·10¹² multiply-adds a second in a sweep (docs/performance.md), and its
# memory moves 3.35·10¹² bytes. Most of the kernels are bound by that.
_WORK_PER_BYTE = 0.6
_LEAST_RATE = 1e10  # for a card that does not report a clock


@dataclass(frozen=True)
class Card:
    name: str
    capability: tuple[int, int]
    memory: int  # bytes
    bandwidth: float  # bytes a second
    arithmetic: float  # float32 multiply-adds a second
    float64_ratio: int  # how many times slower float64 is: 2 in a data centre, 32 or 64 elsewhere

    def rate(self, dtype: np.dtype) -> float:
        """An estimate of the multiply-adds a second that our kernels get through."""
        if dtype == np.float32:
            rate = min(self.bandwidth * _WORK_PER_BYTE, self.arithmetic)
        else:
            rate = min(self.bandwidth * _WORK_PER_BYTE / 2, self.arithmetic / self.float64_ratio)
        return max(rate, _LEAST_RATE)


@cache
def _driver() -> Any:
    try:
        return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None


def gpu_present() -> bool:
    """Whether there is a driver, and GPUs are not hidden. This does not start CUDA."""
    return _driver() is not None and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1")


def driver_version() -> tuple[int, int]:
    """The newest CUDA that the driver runs."""
    return divmod(_integer(_driver().cuDriverGetVersion) // 10, 100)


def visible_cards() -> tuple[Card, ...]:
    """By device number. There are none if the driver does not start."""
    return _cards(_driver()) if gpu_present() else ()


@cache
def _cards(driver: Any) -> tuple[Card, ...]:
    count = 0 if driver.cuInit(0) else _integer(driver.cuDeviceGetCount)
    return tuple(_card(driver, _integer(driver.cuDeviceGet, at)) for at in range(count))


def _card(driver: Any, device: int) -> Card:
    def attribute(code: int) -> int:
        return _integer(driver.cuDeviceGetAttribute, code, device)

    name, memory = ctypes.create_string_buffer(256), ctypes.c_size_t()
    driver.cuDeviceGetName(name, len(name), device)
    driver.cuDeviceTotalMem_v2(ctypes.pointer(memory), device)
    return Card(
        name.value.decode(errors="replace"),
        (attribute(_MAJOR), attribute(_MINOR)),
        memory.value,
        2e3 * attribute(_MEMORY_CLOCK) * attribute(_BUS) / 8,
        1e3 * attribute(_CLOCK) * attribute(_PROCESSORS) * _LANES,
        max(1, attribute(_FLOAT64_RATIO)),
    )


def _integer(function: Any, *arguments: int) -> int:
    """What a driver's function writes to its first argument, or 0 if it fails."""
    out = ctypes.c_int()
    function(ctypes.pointer(out), *arguments)
    return out.value
