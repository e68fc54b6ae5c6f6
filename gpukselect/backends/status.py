"""What each back end would run on here, for `gpukselect info`."""

from dataclasses import dataclass

from .cards import driver_version, visible_cards
from .choose import backend_problem
from .threads import thread_count


@dataclass(frozen=True)
class Status:
    name: str
    available: bool
    detail: str  # if it is not available: why, and what to install


def backend_statuses() -> list[Status]:
    statuses = [Status("numpy", True, f"{thread_count(None)} threads")]
    for name in ("cupy", "cuml"):
        problem = backend_problem(name)
        statuses.append(Status(name, not problem, problem or "passed a small test"))
    return statuses


def gpu_descriptions() -> list[str]:
    """A line for each visible GPU, by device number."""
    return [
        "{}, {:.0f} GiB, compute capability {}.{}, driver for CUDA {}.{}".format(
            card.name, card.memory / 2**30, *card.capability, *driver_version()
        )
        for card in visible_cards()
    ]
