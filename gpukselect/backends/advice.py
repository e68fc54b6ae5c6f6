"""Which install suits the cards, the driver and the packages that are here already."""

import re
from importlib.metadata import distributions

from .cards import driver_version, visible_cards

OLDEST_FOR_CUDA_13 = (
    7,
    5,
)  # It cannot compile for a V100, a P100 or a GTX 10, whatever the driver.
_CUPY = r"cupy(-cuda\d+x)?"
_BUILT_FOR = r"(?:cupy-cuda|cudf-cu|cuml-cu|rmm-cu)(\d\d)x?"


def installed() -> dict[str, str]:
    """The version of each package, by its normalised name."""
    # Reversed, so that the first on the path, which is the one that imports, has the last word.
    found = [package.metadata for package in distributions()][::-1]
    return {about["Name"].lower().replace("_", "-"): about["Version"] for about in found if about}


def install_advice(extra: str = "cuda") -> str:
    """What to do to get the `cuda` or `cuml-cuda` extra that would work here."""
    packages = installed()
    if not visible_cards():
        return f"install gpukselect's `{extra}12` or `{extra}13` extra"
    if driver_version()[0] < 12:
        return "update NVIDIA's driver to 525 or later, for CUDA 12"
    major = _cuda_major(packages)
    if "cupy" in packages:  # Conda's name for it. A wheel beside it would overwrite its files.
        wanted = "cupy" if extra == "cuda" else "-c rapidsai cuml"
        return f"run `conda install -c conda-forge {wanted} cuda-version={major}`"
    advice = f"install gpukselect's `{extra}{major}` extra"
    if _wrong_cupy(packages):  # They share one folder, so all must go.
        return f"run `pip uninstall {' '.join(_cupys(packages))}`, then {advice}"
    return advice


def cupy_conflict() -> str:
    """Why the CuPy wheels that are installed cannot work here and what to do, or nothing."""
    packages = installed()
    if not visible_cards() or not _wrong_cupy(packages):
        return ""
    cupys = _cupys(packages)
    cause = "overwrite each other" if len(cupys) > 1 else "does not suit this card and driver"
    return f"{' and '.join(cupys)} {cause}: {install_advice()}"


def _cuda_major(packages: dict[str, str]) -> int:
    """13 where it runs, unless the environment is built on 12, as Colab's is."""
    old = any(card.capability < OLDEST_FOR_CUDA_13 for card in visible_cards())
    built_for = {int(found[1]) for name in packages if (found := re.fullmatch(_BUILT_FOR, name))}
    return 12 if old or driver_version()[0] < 13 or 12 in built_for else 13


def _cupys(packages: dict[str, str]) -> list[str]:
    return sorted(name for name in packages if re.fullmatch(_CUPY, name))


def _wrong_cupy(packages: dict[str, str]) -> bool:
    return _cupys(packages) not in ([], ["cupy"], [f"cupy-cuda{_cuda_major(packages)}x"])
