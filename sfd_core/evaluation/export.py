"""Tables for spreadsheets."""

from pathlib import Path

import pandas as pd

from sfd_core.storage.files import write_atomically

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    """Write a table as CSV that a spreadsheet opens safely: text is never taken for a formula.

    Parameters
    ----------
    frame : DataFrame
        It is written without its index, as UTF-8 that Excel recognises.
    path : str or Path

    Examples
    --------
    >>> write_csv(pd.DataFrame({"unit": ["=A1"]}), "units.csv")
    >>> Path("units.csv").read_text("utf-8-sig").split()
    ['unit', "'=A1"]
    """
    safe = frame.astype(object).map(_as_text).rename(columns=_as_text)
    with write_atomically(path) as draft:
        safe.to_csv(draft, index=False, encoding="utf-8-sig", lineterminator="\r\n")


def _as_text(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell
