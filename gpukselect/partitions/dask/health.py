"""Stop waiting for a cluster that cannot finish.

Dask pauses a worker at 80% of its memory limit and restarts it at 95%. It gives up on a task that
kills its workers, but waits for ever on workers that stay paused, die between tasks, or die
again as they start.
"""

import time
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import Any

from dask.utils import format_bytes

POLL_SECONDS = 2.0
STALLED_SECONDS = 30.0  # long enough to spill and resume, or to restart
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
        self.most_workers = max(self.most_workers, len(workers))
        if self.since is None:
            self.since = max((when for when, _ in events), default=0)
        losses = sum(when > self.since and _is_loss(event) for when, event in events)
        if losses >= LOSSES * self.most_workers:
            return (
                f"Dask's workers died {losses} times in one pass, most likely for lack of memory."
            )
        stall = _paused(workers) if workers else self._not_restarted(events)
        if not stall:
            self.last_active = time.monotonic()
        return stall if time.monotonic() - self.last_active > STALLED_SECONDS else ""

    def _not_restarted(self, events: Sequence[tuple[float, Any]]) -> str:
        """Workers that are gone for any other reason may be waiting in a queue of jobs."""
        lost = [event["worker"] for _, event in events if _is_loss(event)]
        killed = self.client.get_events("worker-restart-memory")
        if any([event["worker"]] == lost[-1:] for _, event in killed):
            return "Dask killed the last worker for lack of memory, and none has come back."
        return ""


def _is_loss(event: Any) -> bool:
    removed = isinstance(event, dict) and event.get("action") == "remove-worker"
    return removed and not event.get("expected")


def _paused(workers: Collection[dict[str, Any]]) -> str:
    for worker in workers:
        # A task that is still running may yet free its memory.
        busy = worker["metrics"].get("task_counts", {}).get("executing")
        if busy or worker["status"] != "paused":
            return ""
    limit = format_bytes(min(worker["memory_limit"] for worker in workers))
    return f"Dask has paused every worker for lack of memory, at a limit of {limit}."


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
