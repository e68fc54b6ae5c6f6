"""Clients for the command line: of a running scheduler, or of a cluster started on loopback."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from distributed import Client, LocalCluster

from ...backends.gpu import gpu_present
from ...backends.threads import thread_count

# Without an address of its own, the scheduler's status server would ask for port 8787.
LOOPBACK = {
    "protocol": "tcp://",
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "scheduler_kwargs": {"dashboard": False},
    "silence_logs": logging.CRITICAL,
}


@contextmanager
def connect(address: str) -> Iterator[Client]:
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OSError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield client


@contextmanager
def local_workers(count: int, n_jobs: int | None = None, **options: Any) -> Iterator[Client]:
    """Processes that share this machine's cores, or have `n_jobs` threads each."""
    threads = n_jobs or max(1, thread_count(None) // count)
    options = {"n_workers": count, "threads_per_worker": threads, **LOOPBACK, **options}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@contextmanager
def gpu_workers(devices: list[int] | None) -> Iterator[Client]:
    """One process for each device, or for each visible one."""
    if not gpu_present():
        raise RuntimeError("--gpus needs a GPU, and none is visible. Check that `nvidia-smi` runs.")
    try:
        from dask_cuda import LocalCUDACluster

        cluster = LocalCUDACluster(CUDA_VISIBLE_DEVICES=devices, **LOOPBACK)
    except ImportError as error:
        raise RuntimeError(f"--gpus needs gpukselect's `dask-cuda` extra ({error}).") from None
    except Exception as error:  # NVML's errors derive from nothing more particular.
        raise RuntimeError(f"Cannot start workers on the GPUs: {error}") from error
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client
