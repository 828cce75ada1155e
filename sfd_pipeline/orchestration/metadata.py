"""Metadata for Dagster's UI. Users' text goes into tables and plain text, never into Markdown."""

import json
import textwrap

import dagster as dg
import pandas as pd

MOST_ROWS = 1000
"""Dagster stores a table in every event, and sends it whole to the browser."""
DIGITS = 3
_LINE_LENGTH = 26  # what an asset's page has room for in a window of 1280 pixels


def table(frame: pd.DataFrame) -> dg.MetadataValue:
    """`frame` with rounded numbers. If it is too long, the last row says how much is left out."""
    shown = frame.head(MOST_ROWS)
    rows = json.loads(shown.to_json(orient="records", date_format="iso", double_precision=DIGITS))
    names = [str(name) for name in frame.columns]
    if more := len(frame) - len(shown):
        rows.append(dict.fromkeys(names, "") | {names[0]: f"... and {more:,} more rows"})
    schema = dg.TableSchema([dg.TableColumn(name) for name in names])
    return dg.MetadataValue.table([dg.TableRecord(row) for row in rows], schema)


def counts(values: pd.Series) -> dg.MetadataValue:
    return table(values.value_counts().sort_index().reset_index(name="recordings"))


def rounded(values: dict[str, float]) -> dict[str, float]:
    return {name: round(float(value), DIGITS) for name, value in values.items()}


def sentences(*texts: str) -> dg.MetadataValue:
    """Text in short rows. Beside a link or a wide table, plain text would run out of the window."""
    lines = [line for text in texts for line in textwrap.wrap(text, _LINE_LENGTH)]
    return table(pd.DataFrame({" ": lines}))
