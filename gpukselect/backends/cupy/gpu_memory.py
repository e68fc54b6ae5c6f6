"""How much of a GPU's memory is to be had, under CuPy's allocator or another.

Importing cuDF or cuML installs RMM's. It may keep most of the card in a pool that the driver counts
as used, and it does not say how much of that is idle. When full, it raises plain `MemoryError`,
from which CuPy's own error derives.
"""

from typing import Any

import cupy
import numpy as np


def free_bytes(device: Any) -> tuple[int, int]:
    """The least and the most that can be allocated on the current device."""
    (free, total), pool = device.mem_info, cupy.get_default_memory_pool()
    if cupy.cuda.get_allocator() != pool.malloc:
        return free, total
    free += pool.free_bytes()
    free = min(free, pool.get_limit() - pool.used_bytes()) if pool.get_limit() else free
    return free, free


def has_room(device: Any, size: int) -> bool:
    """Whether `size` bytes are free. Between the least and the most, only trying will tell."""
    least, most = free_bytes(device)
    if least < size <= most:
        try:
            cupy.empty(size, np.uint8)
        except MemoryError:
            return False
    return size <= most
