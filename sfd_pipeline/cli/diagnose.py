"""sfd diagnose"""

import math
import os
import sqlite3
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sfd_core.storage.files import write_atomically
from sfd_pipeline.cli.choice import add_model_options, chosen_champion, chosen_model
from sfd_pipeline.cli.output import check_target, print_json, remark, say
from sfd_pipeline.errors import user_message

if TYPE_CHECKING:
    from sfd_core.data.dataset.sources import Source
    from sfd_core.diagnoser import Diagnoser
    from sfd_core.evaluation.reports.verdict_report import EvidencePage
    from sfd_pipeline.judging import Judged
    from sfd_pipeline.store.record import Record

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
    from sfd_pipeline.store.record import Record

    check_target(args.csv, header="file,sha256,model_id,")
    check_target(args.report, suffix=".html", header="<!doctype html>")
    if args.model in (None, "champion"):
        model, place = chosen_champion(args, args.paths)
    else:
        model, place = chosen_model(args, args.paths), None
    sources = [
        each._replace(rpm=args.rpm or each.rpm, sample_rate=args.sample_rate or each.sample_rate)
        for each in find_recordings(args.paths)
    ]
    for warning in dict.fromkeys(each.warning for each in sources if each.warning):
        remark(warning)
    rows, page = [], _evidence_page(model, args.home) if args.report else None
    record = Record(place) if place else None
    for judged in diagnose_all(model, sources, with_evidence=bool(page)):
        if record and not _add_to_record(record, judged):
            record = None
        rows.append(row := judged.line(str(judged.source.path)))
        if page:
            judged.add_to(page, row["file"])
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
    model: Diagnoser, sources: Sequence[Source], *, with_evidence: bool = False
) -> Iterator[Judged]:
    """In order, worked out on all cores."""
    from sfd_pipeline.judging import judge_file

    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        yield from pool.map(partial(judge_file, model, with_evidence=with_evidence), sources)


def _add_to_record(record: Record, judged: Judged) -> bool:
    """Somebody who may only read the home still gets the verdicts."""
    try:
        record.add([judged.entry(str(judged.source.path.absolute()), "diagnose")])
    except (OSError, sqlite3.Error) as error:
        remark(f"The verdicts from here on are not recorded. {user_message(error)}")
        return False
    return True


def _details(row: dict[str, Any]) -> str:
    from sfd_core.decision.verdict import Reason
    from sfd_pipeline.store.entry import findings_text, levels_text

    if row["verdict"] in ("pass", "faults"):
        reasons = [Reason(**each) for each in row["reasons"]]
        faults = " + ".join(
            f"{each.subject} ({row['probabilities'][each.subject]:.2f}) {each.when}".strip()
            for each in reasons
            if each.cause == "fault"
        )
        remarks = [str(each) for each in reasons if each.cause not in ("fault", "healthy")]
        told = [faults, findings_text(row["findings"]), *remarks]
    else:
        told = [row["reason"]]  # it names the findings too
    parts = [
        *told,
        "" if row["severity"] is None else f"severity {row['severity']:.1f} dB",
        levels_text(row["levels"]),
    ]
    return " | ".join(filter(None, parts))


def _write_csv(rows: list[dict[str, Any]], model: Diagnoser, path: Path) -> None:
    import pandas as pd

    from sfd_core.evaluation.export import write_csv
    from sfd_pipeline.store.entry import flat

    frame = pd.DataFrame([flat(row) | {"faults": "+".join(row["faults"])} for row in rows])
    # Programs may read these columns by position, so newer ones come after them.
    first = ["file", "sha256", "model_id", "verdict", "faults", "reason", "deviation"]
    first += [f"p({fault})" for fault in model.faults]
    write_csv(frame.reindex(columns=list(dict.fromkeys([*first, *frame]))), path)


def _evidence_page(model: Diagnoser, home: Path | None) -> EvidencePage:
    from sfd_core.evaluation.reports.verdict_report import EvidencePage
    from sfd_pipeline.store.home import Home
    from sfd_pipeline.tracking.lookup import registered

    known = registered(Home.resolve(home), model.model_id)
    return EvidencePage(model, version=known and known.version)
