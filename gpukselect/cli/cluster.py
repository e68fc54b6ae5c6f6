"""`--scheduler`, `--workers` and `--gpus`: where the passes over the rows run."""

import logging
import re
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from typer import BadParameter

from .values import check_backend


@dataclass(frozen=True)
class Cluster:
    scheduler: str | None = None
    workers: int | None = None
    gpus: str | None = None

    def __post_init__(self) -> None:
        if [self.scheduler, self.workers, self.gpus].count(None) < 2:
            raise BadParameter("give only one of --scheduler, --workers and --gpus.")
        if self.gpus is not None and self.gpus.lower() != "all":
            listed = re.fullmatch(r"\d+(,\d+)*", self.gpus) and self._devices
            if not listed or len(set(listed)) < len(listed):
                message = f'"{self.gpus}" is not all, or distinct device numbers such as 0,1.'
                raise BadParameter(message, param_hint="'--gpus'")

    @property
    def _devices(self) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", self.gpus or "")]

    def client(self, n_jobs: int | None) -> AbstractContextManager[Any]:
        """A client, or None if no cluster was asked for. What this starts, it closes."""
        if self == Cluster():
            return nullcontext()
        try:
            from ..partitions.dask import clients as clusters
        except ImportError as error:
            raise RuntimeError(f"A cluster needs gpukselect's `dask` extra ({error}).") from None
        # After Ctrl-C, it would print a traceback for each result that the client was awaiting.
        logging.getLogger("asyncio").setLevel(logging.CRITICAL)
        if self.scheduler is not None:
            return clusters.connect(self.scheduler)
        if self.workers is not None:
            return clusters.local_workers(self.workers, n_jobs)
        return clusters.gpu_workers(self._devices or None)

    def backend(self, name: str) -> str:
        """Checked here only if this process has the workers' devices."""
        if self.gpus is not None:
            return "cupy" if name == "auto" else name
        return name if self.scheduler else check_backend(name)
