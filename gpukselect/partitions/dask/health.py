"""Stop waiting for a cluster that cannot finish.

Dask pauses a worker at 80% of its memory limit and restarts it at 95%. It gives up on a task that
kills its workers, but waits for ever on workers that stay paused, die between tasks, or die
again as they start.
"""

import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import Any

from dask.utils import format_bytes

POLL_SECONDS = 2.0
PAUSED_SECONDS = 30.0  # long enough to spill and resume
LOSSES = 3  # for each worker, in one round
ADVICE = "Give each worker more memory, or use fewer workers or smaller chunks."


def worker_states(client: Any) -> dict[str, dict[str, Any]]:
    """The scheduler's record of each worker, by address."""
    info = client.scheduler_info()
    if len(info["workers"]) < info.get("n_workers", 0):  # Some versions list five unless asked.
        info = client.scheduler_info(n_workers=-1)
    return info["workers"]


class Watch:
    """What the workers have done since the first look."""

    def __init__(self, client: Any) -> None:
        self.client = client
        self.since: float | None = None  # by the scheduler's clock
        self.last_active = time.monotonic()
        self.most_workers = 1

    def trouble(self) -> str:
        workers, events = worker_states(self.client).values(), self.client.get_events("all")
        kills = self.client.get_events("worker-restart-memory")
        self.most_workers = max(self.most_workers, len(workers))
        if self.since is None:
            self.since = max((when for when, _ in [*events, *kills]), default=0)
        losses = sum(when > self.since and _is_loss(event) for when, event in events)
        if not workers:  # One that is killed as it starts never joins, and so is never lost.
            losses = max(losses, sum(when > self.since for when, _ in kills))
        if losses >= LOSSES * self.most_workers:
            return f"Dask's workers died {losses} times in a row, most likely for lack of memory."
        if not workers or not all(map(_is_stuck, workers)):
            self.last_active = time.monotonic()
        elif time.monotonic() - self.last_active > PAUSED_SECONDS:
            limit = format_bytes(min(worker["memory_limit"] for worker in workers))
            return f"Dask has paused every worker for lack of memory, at a limit of {limit}."
        return ""


def _is_loss(event: Any) -> bool:
    removed = isinstance(event, dict) and event.get("action") == "remove-worker"
    return removed and not event.get("expected")


def _is_stuck(worker: dict[str, Any]) -> bool:
    """A task that is still running may yet free its memory."""
    running = worker["metrics"].get("task_counts", {}).get("executing")
    return worker["status"] == "paused" and not running


def gather(client: Any, futures: list[Any]) -> list[Any]:
    """The futures' results, or an error if the workers keep dying or all stay paused."""
    from distributed import KilledWorker

    with _watching(client, futures) as troubles:
        try:
            return client.gather(futures)
        except KilledWorker as error:
            raise RuntimeError(
                f"Dask's workers died {error.allowed_failures + 1} times on one task, "
                f"most likely for lack of memory. {ADVICE}"
            ) from error
        except CancelledError:
            if troubles:
                raise RuntimeError(f"{troubles[0]} {ADVICE}") from None
            raise


@contextmanager
def _watching(client: Any, futures: list[Any]) -> Iterator[list[str]]:
    """Cancels the futures at the first trouble, after adding it to the list."""
    done, watch = Event(), Watch(client)
    troubles: list[str] = []

    def poll() -> None:
        while not troubles and not done.wait(POLL_SECONDS):
            with suppress(OSError, RuntimeError):  # `gather` reports a lost scheduler itself.
                if trouble := watch.trouble():
                    troubles.append(trouble)
                    client.cancel(futures)

    Thread(target=poll, name="gpukselect-watch", daemon=True).start()
    try:
        yield troubles
    finally:
        done.set()
