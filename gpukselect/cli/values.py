"""Turn options' text into `select_k`'s arguments, and refuse bad ones before any file is read."""

import re
from itertools import chain

from typer import BadParameter


def parse_k(text: str | None) -> list[int] | None:
    if text is None:
        return None
    from ..criteria.options import requested_ks

    try:
        return requested_ks(chain.from_iterable(map(_range, text.split(","))))
    except ValueError as error:
        raise BadParameter(str(error), param_hint="'--k'") from None


def _range(text: str) -> range:
    if match := re.fullmatch(r"\s*(\d+)(?::(\d+)(?::([1-9]\d*))?)?\s*", text):
        first, last, step = int(match[1]), int(match[2] or match[1]), int(match[3] or 1)
        if first <= last:
            return range(first, last + 1, step)
    raise ValueError(f'"{text}" is not a range. Write 2:20, 10:100:10, 2,4,8 or 4.')


def parse_criteria(text: str | None) -> list[str] | None:
    if text is None:
        return None
    from ..criteria.options import requested_criteria

    try:
        return requested_criteria(
            name.strip().lower().replace("-", "_") for name in text.split(",")
        )
    except ValueError as error:
        raise BadParameter(str(error), param_hint="'--criteria'") from None


def parse_sample(text: str) -> int | str | None:
    if text.lower() in ("auto", "all"):
        return "auto" if text.lower() == "auto" else None
    if not text.isdecimal() or int(text) < 2:
        message = f'"{text}" is not auto, all or a number of rows from 2 up.'
        raise BadParameter(message, param_hint="'--silhouette-sample'")
    return int(text)


def check_backend(name: str) -> str:
    if name not in ("auto", "numpy"):
        from ..backends.choose import backend_problem

        if problem := backend_problem(name):
            raise RuntimeError(f"--backend {name} cannot run here: {problem}")
    return name
