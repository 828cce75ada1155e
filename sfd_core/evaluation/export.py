"""Tables for spreadsheets."""

from pathlib import Path

import pandas as pd

from sfd_core.data.files import write_atomically

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    """Write `frame` without its index, as UTF-8 that Excel recognises; text is never a formula."""
    safe = frame.astype(object).map(_as_text).rename(columns=_as_text)
    with write_atomically(path) as draft:
        safe.to_csv(draft, index=False, encoding="utf-8-sig", lineterminator="\r\n")


def _as_text(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell
