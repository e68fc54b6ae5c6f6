"""What each back end would run on here, for `gpukselect info`."""

from dataclasses import dataclass

from .choose import backend_problem
from .threads import thread_count


@dataclass(frozen=True)
class Status:
    name: str
    available: bool
    detail: str  # the devices, or why there are none


def backend_statuses() -> list[Status]:
    statuses = [Status("numpy", True, f"{thread_count(None)} threads")]
    for name in ("cupy", "cuml"):
        problem = backend_problem(name)
        statuses.append(Status(name, not problem, problem or _devices()))
    return statuses


def _devices() -> str:
    from cupy.cuda import runtime

    cards = map(runtime.getDeviceProperties, range(runtime.getDeviceCount()))
    names = [
        f"{at}: {card['name'].decode()}, {card['totalGlobalMem'] / 2**30:.0f} GiB"
        for at, card in enumerate(cards)
    ]
    major, minor = divmod(runtime.driverGetVersion() // 10, 100)
    return "; ".join([*names, f"driver for CUDA {major}.{minor}"])
