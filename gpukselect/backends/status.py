"""What each back end would run on here, for `gpukselect info`."""

from dataclasses import dataclass

from .threads import thread_count


@dataclass(frozen=True)
class Status:
    name: str
    available: bool
    detail: str  # the devices, or why there are none


def backend_statuses() -> list[Status]:
    return [Status("numpy", True, f"{thread_count(None)} threads")]
