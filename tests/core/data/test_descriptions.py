"""What sheets and file names say about recordings: labels, speeds, conditions and times."""

from datetime import date, datetime, time

import openpyxl
import pytest
import soundfile

from sfd_core.checking import check_dataset
from sfd_core.data.dataset.sources import find_recordings
from sfd_core.data.dataset.survey import survey
from sfd_core.data.dataset.table import Dataset
from sfd_core.data.dates import parse_times
from sfd_core.errors import DatasetError


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path

    return write


@pytest.fixture
def workbook(tmp_path, record):
    record("a.wav")

    def save(*sheets):
        book = openpyxl.Workbook()
        for rows in sheets:
            sheet = book.create_sheet()
            for row in rows:
                sheet.append(row)
        for sheet in book.worksheets[:-1]:
            sheet.sheet_state = "hidden"
        book.active = len(sheets)
        book.save(tmp_path / "labels.xlsx")
        return Dataset.inspect(tmp_path)

    return save


@pytest.mark.parametrize(
    "text",
    [
        *("2025-01-31T20:05", "2025/1/31 20:05:00", "20250131_200500", "2025.01.31.20.05.00"),
        *("31.01.2025 20:05", "31.1.25 20:05", "1/31/2025 8:05 PM", "31/01/2025, 20:05"),
        *("31-Jan-25 20:05:00", "Friday, January 31, 2025 8:05 pm", "31 January 2025 20h05"),
    ],
)
def test_times_as_people_write_them(text):
    assert parse_times([text]) == [datetime(2025, 1, 31, 20, 5)]


@pytest.mark.parametrize(
    ("cells", "month"),
    [
        (["1/2/2025", "31/1/2025"], 2),
        (["1/2/2025", "1/31/2025"], 1),
        (["1.2.2025"], 2),
        (["1/2/2025", "3/3/2025", "2025-01-31"], None),
        (["1/2/2025", "31/1/2025", "1/31/2025"], None),
        *(([text], None) for text in ("08:00", "1200", "2025-02-30", "25-01-31", "soon")),
    ],
)
def test_the_whole_column_decides_the_order_of_day_and_month(cells, month):
    first = parse_times(cells)[0]
    assert (first and first.month) == month


def test_a_bad_time_is_a_warning(write, record):
    for name in "abc":
        record(f"{name}.wav")
    sheet = "file,faults,Time\na.wav,ok,1/2/2025\nb.wav,ok,soon\nc.wav,ok,2025-01-31\n"
    dataset = Dataset.open(write("labels.csv", sheet))
    assert dataset.table["time"].tolist() == ["", "", "2025-01-31T00:00:00"]
    assert dataset.conditions == ()
    ambiguous, unreadable = map(str, dataset.problems)
    assert "line 2: the time '1/2/2025' may have the day or the month first" in ambiguous
    assert "line 3: the time 'soon' is no date" in unreadable


def test_the_time_is_the_sheets_then_the_names_then_the_files_own(write, tmp_path, signal):
    for name in ("a_20240202", "b_20240202", "c"):
        with soundfile.SoundFile(tmp_path / f"{name}.wav", "w", 12000, 2) as sound:
            sound.date = "2023-03-03"
            sound.write(signal.T)
    soundfile.write(tmp_path / "d.wav", signal.T, 12000)
    write("dataset.toml", 'file_pattern = "{unit}_{time}"')
    write("labels.csv", "file,faults,time\na_20240202,ok,1.1.2025\nb_20240202,ok,\n")
    times = survey(Dataset.open(tmp_path))["time"].str[:10].tolist()
    assert times == ["2025-01-01", "2024-02-02", "2023-03-03", ""]


@pytest.mark.parametrize(
    "cells",
    [
        {"time": datetime(2025, 1, 31, 8)},
        {"Date": date(2025, 1, 31), "Time": time(8)},
        {"time": 45688.333333},
    ],
)
def test_a_workbooks_date_cells(workbook, cells):
    dataset = workbook([["file", "faults", *cells], ["a.wav", "ok", *cells.values()]])
    assert dataset.table["time"].tolist() == ["2025-01-31T08:00:00"]


def test_a_hidden_sheet_is_not_read(workbook):
    old, new = ([["file", "faults"], ["a.wav", label]] for label in ("normal", "crack"))
    assert workbook(old, new).table["faults"].tolist() == ["crack"]


@pytest.mark.parametrize(
    ("column", "cell", "severity", "words"),
    [
        ("faults", "#REF!", "error", "the error #REF!"),
        ("faults", "#N/A", "warning", "the error #N/A"),
        ("faults", '=IF(1,"crack")', "error", "a formula without its value"),
        ("rpm", "=20*60", "error", "a formula without its value"),
        ("load", "#DIV/0!", "warning", "the error #DIV/0!"),
    ],
)
def test_cells_without_a_value_are_named(workbook, column, cell, severity, words):
    row = {"file": "a.wav", "faults": "ok", column: cell}
    (problem,) = workbook([list(row), list(row.values())]).problems
    assert (problem.severity, problem.message) == (severity, f"line 2: `{column}` holds {words}")


def test_spellings_of_one_condition(write):
    folder = write("labels.csv", "file,faults,load\na,ok,High\nb,ok,high\nc,ok,high.\n")
    assert set(Dataset.open(folder).table["load"]) == {"High"}


@pytest.mark.parametrize(
    ("pattern", "file", "cells"),
    [
        ("{faults}_{rpm}", "IR2_1200.wav", {"faults": "ir2", "rpm": 1200}),
        ("{faults}{size}_{rpm}.wav", "x/IR2_1200.WAV", {"faults": "ir", "size": "2"}),
        ("{faults}{hz}hz{load}", "b30hz10.wav", {"faults": "crack", "rpm": 1800, "load": "10"}),
        ("{faults}{hz}hz{load}", "H30Hz0.wav", {"faults": "normal"}),
        ("{faults}_{rpm}_*", "b+worn_tooth_900_3.wav", {"faults": "crack+worn_tooth", "rpm": 900}),
        ("{unit}/{time}", "h/G_1/20250131.wav", {"faults": "normal", "unit": "G_1"}),
        ("{faults}_{rpm}", "new/b_900.wav", {"faults": "", "rpm": 900}),
        ("{faults}_{rpm}", "day 1/other.wav", {"faults": ""}),
    ],
)
def test_a_pattern_replaces_the_sheet(write, record, pattern, file, cells):
    record(file)
    keys = f'file_pattern = "{pattern}"\nlabels = {{h = "normal", b = "crack"}}'
    dataset = Dataset.open(write("dataset.toml", keys))
    assert dataset.table[list(cells)].to_dict("records") == [cells]
    assert [p.message for p in dataset.problems] == ["its name fits no pattern"] * ("other" in file)


@pytest.mark.parametrize("pattern", ["faults", "{a}_{a}", "{rpm", "{file}"])
def test_a_wrong_pattern(write, pattern):
    with pytest.raises(DatasetError, match=r"`file_pattern` is .* such as"):
        Dataset.open(write("dataset.toml", f'file_pattern = "{pattern}"'))


def test_a_source_has_its_rows_cells_but_not_its_label(write, record):
    path = record("crack_900.wav")
    write("dataset.toml", 'file_pattern = "{faults}_{rpm}"')
    write("labels.csv", "file,unit,time,load\ncrack_900.wav,G1,31.1.2025,high\n")
    (source,) = find_recordings([path])
    assert (source.rpm, source.unit, source.time) == (900, "G1", "2025-01-31T00:00:00")
    assert source.conditions == {"load": "high"}


@pytest.mark.parametrize("sheet", ["image,class\ncat.png,cat\n", "file,faults\nx.wav,ok\n", ""])
def test_an_unrelated_sheet_is_passed_over(write, record, sheet):
    path = record("a/b/c.wav")
    write("a/labels.csv", sheet)
    assert find_recordings([path])[0].setup is None
    write("dataset.toml", "rpm = 900")
    (source,) = find_recordings([path])
    assert (source.rpm, source.warning) == (900, "")


def test_other_extensions_are_named_until_they_are_taken(write):
    numbers = "0.125\n-0.25\n" * 200
    for name in ("2004.02.12.10.32.39", "a.ASC", "b.dat", "notes_0815.csv"):
        write(name, numbers)
    folder = write("LICENSE", "Free to use since 2004.")
    (skipped,) = (p for p in check_dataset(folder) if "skipped" in p.message)
    assert (skipped.file, len(Dataset.open(folder).table)) == ("b.dat", 3)
    write("dataset.toml", skipped.fix.split("`")[1])
    assert len(Dataset.open(folder).table) == 4
