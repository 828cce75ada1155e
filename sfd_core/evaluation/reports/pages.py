"""The templates of the pages and charts. Whatever goes into them is escaped."""

from functools import cache

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from sfd_core.evaluation.rates import percent


def render(template: str, /, **context: object) -> str:
    return _environment().get_template(template).render(context)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("sfd_core.evaluation.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=percent,
        fixed=lambda value, digits=3: "–" if pd.isna(value) else f"{value:.{digits}f}",
        decibels=lambda value: "–" if pd.isna(value) else f"{value:z.1f}\u00a0dB",
        moment=lambda time: "" if pd.isna(time) else f"{time:%Y-%m-%d %H:%M}",
        whole=lambda value: f"{value:,.0f}",
        spaced=lambda faults: faults.replace("+", " + "),  # lets a long set wrap
    )
    return environment
