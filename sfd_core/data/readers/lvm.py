"""LabVIEW measurement files."""

import re
from pathlib import Path
from typing import Any

import lvm_read
import numpy as np

from sfd_core.data.decoding import decode
from sfd_core.data.readers.clock import one_rate, rate_of_step
from sfd_core.data.readers.columns import Column, assemble
from sfd_core.data.readers.contents import Contents, shortfall
from sfd_core.data.setup import Setup
from sfd_core.errors import RecordingError


def read(path: Path, setup: Setup) -> Contents:
    data = path.read_bytes()
    text = data.decode(decode(data[: 1 << 16])[1], "replace").lstrip("\ufeff")
    text = text.replace("\r\n", "\n")
    if not text.endswith("\n"):
        raise RecordingError("the file is truncated: it stops within a line")
    if "Decimal_Separator" not in text[:2000] and re.search(r"\nDelta_X\t\d+,\d", text):
        text = text.replace("\n", "\nDecimal_Separator\t,\n", 1)  # early versions do not say
    # lvm_read.read would load and write a pickle beside the file.
    file = lvm_read.read_str(text.rstrip("\n") + "\n")
    segments = [file[at] for at in range(file["Segments"]) if "data" in file[at]]
    if not segments or any(not len(segment["data"]) for segment in segments):
        raise RecordingError("the file is empty or truncated: a header has no samples below it")
    first, last = segments[0], segments[-1]
    if any(segment["Channel names"] != first["Channel names"] for segment in segments):
        raise RecordingError("its segments hold different channels")
    if "freq" in str(first.get("X_Dimension")).lower():
        raise RecordingError("it holds a spectrum, not a time signal")

    names = [name for name in first["Channel names"] if name != "Comment"]
    table = np.concatenate([segment["data"][:, : len(names)] for segment in segments])
    shift = int(names[0] == "X_Value")  # the header's entries begin beside the first channel
    units = [""] * shift + first.get("Y_Unit_Label", []) + [""] * len(names)
    columns = [
        Column.headed(values, name, "s" if name == "X_Value" else unit)
        for values, name, unit in zip(table.T, names, units, strict=False)
        if name != "X_Value" or not np.isnan(values).all()
    ]
    steps = _of_filled_channels(first, "Delta_X")
    rates = {rate for step in steps if step != 1 and (rate := rate_of_step(step))}
    one_rate(rates, None)
    contents = assemble(columns, setup, rates)
    # With a single header, blocks of the announced length follow one another.
    block, rows = int(max(_of_filled_channels(last, "Samples"), default=1)), len(last["data"])
    return contents._replace(defect=shortfall(rows, rows + -rows % block))


def _of_filled_channels(segment: dict[str, Any], key: str) -> list[float]:
    entries = zip(segment.get(key, []), segment.get("Samples", []), strict=False)
    return [value for value, samples in entries if samples > 0]
