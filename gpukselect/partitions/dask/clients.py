"""Clients for the command line: of a running scheduler, or of a cluster started on loopback."""

import logging
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Client, LocalCluster

from ...backends.cards import gpu_present
from ...backends.threads import thread_count

# Without an address of its own, the scheduler's status server would ask for port 8787.
LOOPBACK = {
    "protocol": "tcp://",
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "scheduler_kwargs": {"dashboard": False},
    "silence_logs": logging.CRITICAL,
}
CLOSE_SECONDS = 15  # Dask can wait for ever to close a worker that is restarting.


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
    with _client_of(LocalCluster(**options)) as client:
        yield client


@contextmanager
def gpu_workers(devices: list[int] | None) -> Iterator[Client]:
    """One process for each device, or for each visible one."""
    if not gpu_present():
        raise RuntimeError("--gpus needs a GPU, and none is visible. Check that `nvidia-smi` runs.")
    if devices:  # This process searches the sample on a GPU too, and must keep to the same ones.
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(_physical(devices))
    try:
        from dask_cuda import LocalCUDACluster

        cluster = LocalCUDACluster(**LOOPBACK)
    except ImportError as error:
        raise RuntimeError(f"--gpus needs gpukselect's `dask-cuda` extra ({error}).") from None
    except Exception as error:  # NVML's errors derive from nothing more particular.
        raise RuntimeError(f"Cannot start workers on the GPUs: {error}") from error
    with _client_of(cluster) as client:
        yield client


def _physical(devices: list[int]) -> list[str]:
    """Device numbers count the visible GPUs, as in CUDA. dask-cuda takes them for the machine's."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        return [str(device) for device in devices]
    names = [name.strip() for name in visible.split(",")]
    if max(devices) >= len(names):
        raise RuntimeError(
            f"--gpus asks for device {max(devices)}, but CUDA_VISIBLE_DEVICES={visible} leaves "
            f"{len(names)}, numbered from 0."
        )
    return [names[device] for device in devices]


@contextmanager
def _client_of(cluster: LocalCluster) -> Iterator[Client]:
    """Closes the cluster too."""
    try:
        with Client(cluster, set_as_default=False) as client:
            if cluster.processes:  # Ctrl-C reaches the workers too, but it is for us to close them.
                client.run(_ignore_interrupts)
            yield client
    finally:
        with suppress(TimeoutError):
            cluster.close(timeout=CLOSE_SECONDS)


def _ignore_interrupts() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
