import csv
import io

import openpyxl
import pandas as pd
import pytest

from sfd_core.data.dataset.folder import dataset_files
from sfd_core.data.dataset.sources import find_recordings
from sfd_core.data.dataset.table import Dataset
from sfd_core.data.labels.names import canonical_label, look_alike, parse_faults, spell_alike
from sfd_core.data.setup import Setup, Tacho, read_setup
from sfd_core.errors import DatasetError

CLEAN = """file,faults,unit,rpm,load
a.wav,normal,G1,1200,high
day 2/prüf.wav,burr+crack,G2,1187.5,low
day 2/c.wav,crack,G2,900,high
d.wav,,G4,1500,low
"""
EXPECTED = [
    ["a.wav", "normal", "G1", 1200, "high"],
    ["d.wav", "", "G4", 1500, "low"],
    ["day 2/c.wav", "crack", "G2", 900, "high"],
    ["day 2/prüf.wav", "burr+crack", "G2", 1187.5, "low"],
]
RESAVED = {
    "clean": CLEAN,
    **{code: CLEAN.encode(code) for code in ("utf-8-sig", "utf-16", "cp1252")},
    "German": CLEAN.replace(",", ";").replace("87.5", "87,5").replace("1200", "1.200"),
    "tabs and CR": CLEAN.replace(",", "\t").replace("\n", "\r"),
    "title": "Teardown results, March\nFile:,results.xlsx\n\n" + CLEAN,
    "spaces": CLEAN.replace(",", " , ").replace("day 2", "day\xa02"),
    "empty cells": CLEAN.replace("\n", ",,\n,,,,,,\n") + "Total,,,,\n",
    "headings": CLEAN.replace("file,faults,unit,rpm,load", "File Name,LABEL,Unit,RPM,Load"),
    "as typed": CLEAN.replace("burr+crack", "Crack + Burr").replace("normal", "OK"),
    "semicolon": CLEAN.replace("burr+crack", "crack; burr").replace("normal", "Healthy"),
    "not yet known": CLEAN.replace("d.wav,,", "d.wav,?,"),
    "other case": CLEAN.replace("G2,1187", "g 2,1187").replace("900,high", "900,HIGH"),
    "with units": CLEAN.replace("1200", '"1,200"').replace("900", "900 rpm"),
    "backslashes": CLEAN.replace("day 2/", ".\\Day 2\\"),
    "another PC": CLEAN.replace("day 2/", "D:\\bench data\\day 2\\"),
    "bare names": CLEAN.replace("day 2/", "").replace(".wav", ""),
    "decomposed": CLEAN.replace("ü", "u\u0308"),
    "a line twice": CLEAN + CLEAN.splitlines()[1],
    "flags": CLEAN.replace("faults", "Crack,Burr")
    .replace("normal", "0,0")
    .replace("burr+crack", "1,x")
    .replace(",crack", ",TRUE,")
    .replace("d.wav,", "d.wav,,"),
}


@pytest.fixture
def bench(tmp_path, record):
    for file, *_ in EXPECTED:
        record(file)

    def write(text, name="labels.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path

    return write


def rows(folder):
    return Dataset.open(folder).table[["file", "faults", "unit", "rpm", "load"]].values.tolist()


@pytest.mark.parametrize("change", RESAVED)
def test_a_resaved_sheet_gives_the_clean_table(bench, change):
    assert rows(bench(RESAVED[change])) == EXPECTED


def test_a_workbook(bench, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the test campaign"])
    sheet = book.create_sheet()
    sheet.append(["Teardown results"])
    for row in csv.reader(io.StringIO(CLEAN)):
        sheet.append([None, *(float(cell) if cell[:1].isdigit() else cell for cell in row)])
    sheet.merge_cells("D4:D5")  # unit G2
    book.save(tmp_path / "Labels.xlsx")
    assert rows(tmp_path) == EXPECTED
    sheet["XFD1048576"] = "stray"
    book.save(tmp_path / "Labels.xlsx")
    with pytest.raises(DatasetError, match="reaches to cell XFD1048576"):
        Dataset.open(tmp_path)
    with pytest.raises(DatasetError, match=r"both Labels\.xlsx and labels\.csv"):
        Dataset.open(bench(CLEAN))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,state\n", "no header with a `file` column"),
        ("file,state\na.wav,worn\n", "no `faults` column"),
        ("file,faults,Faults\n", "two columns named `faults`"),
        ("file,faults\na.wav,crack,burr\n", "line 2 has more cells than the header"),
        ("file,faults,\na.wav,crack,burr\n", "line 2 has more cells than the header"),
        ("file,faults\na.wav,OK + crack\n", "line 2: .* both healthy and faulty"),
        ("file,faults,rpm\n\na.wav,ok,fast\n", "line 3: `rpm` is 'fast'"),
        ("file,faults,rpm\na.wav,ok,60.000\n", "may be 60 or 60000"),
        ("file,faults,split\na.wav,ok,tets\n", "'tets', not train, val or test"),
        ("file,faults\na.wav,ok\nA.WAV,crack\n", "a.wav: lines 2 and 3 .* differ in `faults`"),
        ("file,crack\na.wav,0\nb.wav,1\nc.wav,0\nd.wav,2\n", "line 5: `crack` is '2'"),
    ],
)
def test_mistakes_in_the_sheet(bench, text, message):
    with pytest.raises(DatasetError, match=message):
        Dataset.open(bench(text))


def test_a_name_is_not_matched_to_the_wrong_file(bench, record):
    table = Dataset.open(bench("file,faults\nday 3/a.wav,crack\n")).table.set_index("file")
    assert table["faults"][["a.wav", "day 3/a.wav"]].tolist() == ["", "crack"]
    record("day 3/c.wav")
    with pytest.raises(DatasetError, match=r"may mean day 2/c\.wav or day 3/c\.wav"):
        Dataset.open(bench("file,faults\nc.wav,crack\n"))


def test_unlisted_files_are_unlabelled_and_strays_are_ignored(bench, record):
    for stray in ("Thumbs.db", "~$labels.xlsx", "._a.wav", "README.txt", "labels (old).csv"):
        bench("stray", stray)
    record(".sfd/demo/a.wav")
    record("normal/new.wav")
    folder = bench("file,faults,group\na.wav,ok,7\n")
    dataset = Dataset.open(folder)
    assert dataset.table["faults"].tolist() == ["normal", "", "", "", ""]
    assert dataset.conditions == ("group (sheet)",)
    assert set(dataset_files(folder)) == {*dataset.table["file"], "labels.csv"}


def test_sub_folders_as_labels(tmp_path, record):
    expected = {
        "Crack + Burr/a.wav": ("burr+crack", ""),
        "OK/monday/a.wav": ("normal", ""),
        "loose.wav": ("", ""),
        "new/a.wav": ("", ""),
        "test/crack/a.wav": ("crack", "test"),
        "unlabelled/a.wav": ("", ""),
    }
    for file in expected:
        record(file)
    table = Dataset.open(tmp_path).table
    assert {row.file: (row.faults, row.split) for row in table.itertuples()} == expected


def test_speed_and_rate_reach_the_recording(bench):
    bench("0.5\n0.1\n0.3\n", "e.csv")
    bench("rpm = 600\nsample_rate = 5000", "dataset.toml")
    folder = bench("file,faults,rpm,sample_rate\na.wav,ok,900,\ne.csv,ok,,25.6 kHz\n")
    dataset = Dataset.open(folder)
    read = {row.file: dataset.read(row) for row in dataset.table.itertuples()}
    assert [(read[f].rpm, read[f].sample_rate) for f in ("a.wav", "e.csv")] == [
        (900, 12000),
        (600, 25600),
    ]
    pd.testing.assert_frame_equal(dataset.table, Dataset.open(str(folder)).table)


def test_find_recordings_takes_speed_and_rate_but_ignores_labels(bench, tmp_path_factory):
    bench("rpm = 600\nsample_rate = 5000", "dataset.toml")
    folder = bench("file,faults,rpm\nday 2/c.wav,ok+crack,900\ngone.wav,ok,\n")
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    found = find_recordings([folder / "day 2" / "c.wav", folder, elsewhere / "x.wav"])
    assert [(source.path.name, source.rpm, source.sample_rate) for source in found] == [
        ("c.wav", 900, 5000),
        *((name, 600, 5000) for name in ("a.wav", "d.wav", "prüf.wav")),
        ("x.wav", None, None),
    ]
    with pytest.raises(DatasetError, match="no recordings in"):
        find_recordings([elsewhere])


@pytest.mark.parametrize(
    ("text", "faults"),
    [
        ("Crack + Burr", ("burr", "crack")),
        (" crack;burr, crack. ", ("burr", "crack")),
        ("No Fault", ()),
        ("Okay", ()),
        ("OK (retest)", ()),
        ("OR007@6", ("or007@6",)),
        ("a (severe)", ("a (severe)",)),
        ("wear (left, deep) + <b>", ("<b>", "wear (left, deep)")),
        ("断齿", ("断齿",)),
    ],
)
def test_parse_faults(text, faults):
    assert parse_faults(text) == faults
    assert parse_faults(canonical_label(text)) == faults


def test_spellings_of_one_fault_become_the_commonest():
    labels = [
        "hard point",
        "hard_point",
        "",
        "burr+hard-point",
        "hard_point",
        "normal",
        "a-1",
        "a1",
    ]
    expected = ["hard_point"] * 2 + ["", "burr+hard_point", "hard_point", "normal", "a-1", "a1"]
    assert spell_alike(labels) == expected


def test_wildcards_are_expanded_as_a_shell_would(tmp_path):
    for name in ("b.wav", "a.wav", "[a].wav"):
        (tmp_path / name).touch()
    found = find_recordings([tmp_path / "?.wav", tmp_path / "[a].wav", tmp_path / "*.csv"])
    assert [source.path.name for source in found] == ["a.wav", "b.wav", "[a].wav", "*.csv"]


def test_look_alikes():
    assert look_alike("cracked", "crack")
    assert look_alike("imbalnce", "imbalance") and look_alike("hard point", "hard_point")
    assert not look_alike("or007@6", "or007@3") and not look_alike("idler_inner", "idler_outer")


def test_setup(tmp_path):
    text = (
        'channels = [1, "out"]\ngear_pairs = [[32, 96]]\n[tacho]\nchannel = 3\npulses_per_rev = 10'
    )
    (tmp_path / "dataset.toml").write_text(text, encoding="utf-16")
    assert read_setup(tmp_path) == Setup(
        channels=(1, "out"), gear_pairs=((32, 96),), tacho=Tacho(3, 10)
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rpm = ", "cannot be read"),
        ('samplerate = 1\nrpm = "fast"', "`samplerate` is no key.*sample_rate.*`rpm` is 'fast'"),
        ("channels = [0, 1]", "counted from 1"),
        ("gear_pairs = [32, 96]", "pairs of tooth counts"),
        ("[tacho]\nchannel = 3\nrpm = 1200", r"`rpm` belongs above the first table"),
        ("channels = [1, 2]\n[tacho]\nchannel = 2", "also in `channels`"),
        ('signal_unit = "bananas"', "one of g, "),
    ],
)
def test_mistakes_in_the_setup(tmp_path, text, message):
    (tmp_path / "dataset.toml").write_text(text, encoding="utf-8")
    with pytest.raises(DatasetError, match=f"dataset.toml.*{message}"):
        read_setup(tmp_path)
