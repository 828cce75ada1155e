"""sfd diagnose"""

import math
import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sfd_core.errors import RecordingError
from sfd_core.storage.files import write_atomically
from sfd_pipeline.cli.choice import add_model_options, chosen_model
from sfd_pipeline.cli.output import check_target, print_json, remark, say

if TYPE_CHECKING:
    from sfd_core.data.dataset.sources import Source
    from sfd_core.diagnoser import Diagnoser
    from sfd_core.evaluation.reports.verdict_report import EvidencePage
    from sfd_core.evidence import Evidence

STATUS = {"pass": 0, "faults": 1, "unknown": 1, "invalid": 2}


def number(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ArgumentTypeError(f"must be a positive number, not {text}")
    return float(text)


def arguments(parser: ArgumentParser) -> None:
    """Give a verdict on each recording. Status 0: all pass; 1: some do not; 2: some are invalid."""
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="recordings, or folders of them")
    add_model_options(parser)
    add("--rpm", type=number, metavar="N", help="nominal speed of the input shaft")
    add("--sample-rate", type=number, metavar="HZ", help="for files that carry none")
    add("--report", type=Path, metavar="FILE", help="write the evidence as an HTML page")
    add("--csv", type=Path, metavar="FILE", help="write the verdicts as CSV")
    parser.set_defaults(command=command)


def command(args: Namespace) -> int:
    from sfd_core.data.dataset.sources import find_recordings

    check_target(args.csv, header="file,sha256,model_id,")
    check_target(args.report, suffix=".html", header="<!doctype html>")
    model = chosen_model(args, args.paths)
    sources = [
        each._replace(rpm=args.rpm or each.rpm, sample_rate=args.sample_rate or each.sample_rate)
        for each in find_recordings(args.paths)
    ]
    for warning in dict.fromkeys(each.warning for each in sources if each.warning):
        remark(warning)
    rows, page = [], _evidence_page(model) if args.report else None
    for row, evidence in diagnose_all(model, sources, with_evidence=bool(page)):
        rows.append(row)
        if page:
            page.add(row["file"], evidence)
        if args.json:
            print_json(row)
        else:
            say(f"{row['verdict']:8}{row['file']}  {_details(row)}".rstrip())
    if len(rows) > 1:
        counts = Counter(row["verdict"] for row in rows)
        remark(", ".join(f"{counts[verdict]} {verdict}" for verdict in STATUS if counts[verdict]))
    if args.csv:
        _write_csv(rows, model, args.csv)
    if page:
        with write_atomically(args.report) as draft:
            draft.write_text(page.render(), encoding="utf-8")
    return max(STATUS[row["verdict"]] for row in rows)


def diagnose_all(
    model: "Diagnoser", sources: Sequence["Source"], *, with_evidence: bool = False
) -> Iterator[tuple[dict[str, Any], "Evidence"]]:
    """A row for each file, in order, worked out on all cores. Each file is decoded once."""
    from sfd_core.data.hashing import file_hash
    from sfd_core.decision.verdict import Diagnosis
    from sfd_core.evidence import Evidence, explain

    def examine(source: "Source") -> Evidence:
        try:
            recording = model.read(source.path, source.sample_rate, source.setup)
        except RecordingError as error:
            return Evidence(Diagnosis.invalid(error))
        if with_evidence:
            return explain(model, recording, source.rpm)
        return Evidence(model.diagnose(recording, rpm=source.rpm))

    def diagnose(source: "Source") -> tuple[dict[str, Any], Evidence]:
        evidence = examine(source)
        identity = {"file": str(source.path), "sha256": file_hash(source.path)}
        return identity | {"model_id": model.model_id} | asdict(evidence.diagnosis), evidence

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        yield from pool.map(diagnose, sources)


def _details(row: dict[str, Any]) -> str:
    faults = " + ".join(f"{name} ({row['probabilities'][name]:.2f})" for name in row["faults"])
    return faults or ("" if row["verdict"] == "pass" else row["reason"])


def _write_csv(rows: list[dict[str, Any]], model: "Diagnoser", path: Path) -> None:
    import pandas as pd

    from sfd_core.evaluation.export import write_csv

    frame = pd.DataFrame(rows)
    probabilities = pd.DataFrame(list(frame.pop("probabilities")), columns=list(model.faults))
    frame["faults"] = frame["faults"].map("+".join)
    write_csv(frame.join(probabilities.rename(columns="p({})".format)), path)


def _evidence_page(model: "Diagnoser") -> "EvidencePage":
    from sfd_core.evaluation.reports.verdict_report import EvidencePage

    return EvidencePage(model)
