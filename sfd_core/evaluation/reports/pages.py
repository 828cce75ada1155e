"""The templates of the pages. Whatever goes into them is escaped."""

import re
from collections.abc import Callable

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sfd_core.evaluation.rates import percent


def templates_of(package: str, **filters: Callable[..., object]) -> Environment:
    """The templates in the folder `templates` of `package`."""
    environment = Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(filters)
    return environment


def render(template: str, /, **context: object) -> str:
    return _templates.get_template(template).render(context)


def _breakable(name: str) -> Markup:
    """Lets a long name wrap between its words and folders."""
    return Markup("<wbr>").join(re.split(r"(?<=[/\\_])", name))


_templates = templates_of(
    "sfd_core.evaluation.reports",
    percent=percent,
    fixed=lambda value, digits=3: "–" if pd.isna(value) else f"{value:.{digits}f}",
    decibels=lambda value: "–" if pd.isna(value) else f"{value:z.1f}\u00a0dB",
    moment=lambda time: "" if pd.isna(time) else f"{time:%Y-%m-%d %H:%M}",
    breakable=_breakable,
    whole=lambda value: f"{value:,.0f}",
    spaced=lambda faults: faults.replace("+", " + "),  # lets a long set wrap
)
