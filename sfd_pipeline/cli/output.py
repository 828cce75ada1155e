"""Results go to standard output, progress and remarks to standard error. Text is never markup."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from sfd_core.data.cache import Progress
from sfd_core.data.decoding import printable
from sfd_core.errors import SfdError


def say(*lines: str) -> None:
    """Each argument is one line, whatever a file's name or a label in it holds."""
    print(*map(printable, lines), sep="\n", flush=True)


def remark(text: str) -> None:
    """Further lines are indented, so that none can pose as a verdict."""
    print(*map(printable, text.split("\n")), sep="\n    | ", file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    print(json.dumps(value, default=str), flush=True)


def print_table(rows: Sequence[Mapping[str, object]]) -> None:
    from rich.console import Console
    from rich.table import Table

    def cell(value: object) -> str:
        if value is None or value != value:
            return "-"
        return f"{value:.3f}" if isinstance(value, float) else printable(str(value))

    table = Table(box=None, pad_edge=False)
    for name in rows[0] if rows else ():
        table.add_column(printable(name), overflow="fold")
    for row in rows:
        table.add_row(*map(cell, row.values()))
    width = None if sys.stdout.isatty() else 10_000  # for a program, one line a row
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


def print_rows(rows: Sequence[Mapping[str, object]], as_json: bool) -> None:
    """A table, or one line of JSON a row."""
    if not as_json:
        print_table(rows)
    for row in rows if as_json else ():
        print_json(row)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each stage on a terminal; elsewhere, nothing."""
    if not sys.stderr.isatty():
        yield lambda stage, done, total: None
        return

    from rich import progress
    from rich.console import Console

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=Console(file=sys.stderr),
        redirect_stdout=False,
    )
    tasks: dict[str, progress.TaskID] = {}

    def show(stage: str, done: int, total: int) -> None:
        if stage not in tasks or done < bars.tasks[tasks[stage]].completed:
            tasks[stage] = bars.add_task(stage)
        bars.update(tasks[stage], completed=done, total=total)

    with bars:
        yield show


def check_target(path: Path | None, *, header: str, suffix: str | None = None) -> None:
    """Refuse early to replace a file, unless its suffix or how it begins shows it to be output."""
    if not path or not path.exists() or path.suffix.lower() == suffix:
        return
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        if file.read(len(header)) not in ("", header):
            raise SfdError(f"{path} exists and is not such output. Name a new file.")
