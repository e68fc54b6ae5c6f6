"""Fill an HTML template from a result. Every value is escaped, so names stay text."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ...criteria.registry import criteria_in
from .. import summary
from ..findings import Findings
from ..wording import percent

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["percent"] = percent


def render(template: str, found: Findings, most: int = summary.SHOWN_ROWS, **values: Any) -> str:
    """`most` limits the rows of the table of scores."""
    return _TEMPLATES.get_template(template).render(
        found=found,
        headline=summary.headline(found),
        reasons=summary.reasons(found),
        changes=summary.changes(found),
        setting=summary.setting(found),
        curves=criteria_in(found.table),
        scores=summary.score_rows(found, most),
        **values,
    )
