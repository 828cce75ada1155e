"""Users' text is shown in tables and as plain text only, never as Markdown."""

import json

import dagster as dg
import pandas as pd

_MOST_ROWS = 100


def table(frame: pd.DataFrame) -> dg.MetadataValue:
    """The first rows of `frame`; the whole of it is in the asset's file."""
    rows = json.loads(frame.head(_MOST_ROWS).to_json(orient="records", date_format="iso"))
    schema = dg.TableSchema([dg.TableColumn(str(name)) for name in frame.columns])
    return dg.MetadataValue.table([dg.TableRecord(row) for row in rows], schema)


def counts(values: pd.Series) -> dg.MetadataValue:
    return table(values.value_counts().sort_index().reset_index(name="recordings"))
