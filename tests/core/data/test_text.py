import re

import numpy as np
import pytest

from sfd_core.data.readers import read_recording
from sfd_core.errors import RecordingError

X = np.random.default_rng(2).normal(size=(2, 400)).round(5)
T = np.arange(400) / 12000
HEADER = "time (s),Gehäuse (m/s²),output (m/s²)\n"


def table(*columns, formats=(".7f", ".5f", ".5f"), separator=","):
    rows = (
        map(format, row, formats[-len(row) :], strict=False) for row in zip(*columns, strict=True)
    )
    return "".join(separator.join(cells) + "\n" for cells in rows)


BODY = table(T, *X)
CLEAN = HEADER + BODY
LINES = CLEAN.splitlines(keepends=True)


@pytest.fixture
def read(tmp_path):
    def read(text, rate=None):
        (tmp_path / "a.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_recording(tmp_path / "a.csv", rate)

    return read


RESAVED = {
    "clean": CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    **{code: CLEAN.encode(code) for code in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
    "tabs": CLEAN.replace(",", "\t"),
    "padded": CLEAN.replace(",", " , "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"[^,\n]+", lambda m: f'"{m[0].replace(".", ",")}"', CLEAN),
    "aligned": HEADER.replace(",", "   ") + table(T, *X, formats=("12.7f",) * 3, separator=""),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "some trailing separators": CLEAN.replace("1\n", "1,\n"),
    "empty rows": "".join([*LINES[:9], ",,\n\n", *LINES[9:], ",,\n" * 30]),
    "preamble": "sep=,\nBench 3,,\nDate,2024-03-01\nGain,10,10\n\n" + CLEAN,
    "comments": "".join(["# run 5\n# ", *LINES[:9], "# marker\n", *LINES[9:]]),
    "repeated header": "".join([*LINES[:200], HEADER, *LINES[200:]]),
    "footer": CLEAN + "End of data\n",
    "unit row": "time,Gehäuse,output\ns,m/s²,m/s²\n" + BODY,
    "text column": CLEAN.replace("\n", ",OK\n"),
    "typographic minus": CLEAN.replace("-", "−"),
    "milliseconds": HEADER.replace("time (s)", "t_ms") + table(1000 * T, *X),
    "coarse times": HEADER + table(T, *X, formats=(".4f", ".5f", ".5f")),
    "epoch times": HEADER + table(T + 1.7e9, *X),
    "time last": "Gehäuse [m/s²],output [m/s²],Zeit\n" + table(*X, T, formats=(".7f",) * 3),
    "index and time": "," + HEADER + "".join(f"{n},{row}" for n, row in enumerate(LINES[1:])),
    "time of day": HEADER + re.sub(r"(?m)^0\.", "2024-03-01 12:00:00.", BODY),
    "preamble and time of day": "Gain,10,10\n" + HEADER + re.sub(r"(?m)^0\.", "12:00:00.", BODY),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "unit above": "Unit: m/s²\ntime,Gehäuse,output\n" + BODY,
    "rate above": "Sample rate: 12,0 kHz\n" + HEADER[9:] + table(*X),
    "rate in cells": "Fs (Hz),12000\n" + HEADER[9:] + table(*X),
    "step above": "# dt=0.08333333333333 ms, gain=2\n" + HEADER[9:] + table(*X),
    "rate column": "fs," + HEADER[9:] + table(np.full(400, 12000), *X),
    "rows": "".join(
        ",".join([name, *map(str, row)]) + "\n"
        for name, row in zip(HEADER.strip().split(","), (T, *X), strict=True)
    ),
}


@pytest.mark.parametrize("change", RESAVED)
def test_a_resaved_file_gives_the_clean_result(read, change):
    recording = read(RESAVED[change])
    np.testing.assert_array_equal(recording.samples, X)
    assert recording.sample_rate == pytest.approx(12000, rel=1e-11)
    assert (recording.channel_names, recording.units) == (("Gehäuse", "output"), ("m/s²",) * 2)


@pytest.mark.parametrize(
    ("text", "channels"),
    [
        (BODY, 2),
        (table(*X), 2),
        (table(np.arange(400), *X), 2),
        ("0,1\n" + table(*X), 2),
        (",0,1\n" + table(np.arange(400), *X, formats=("d", ".5f", ".5f")), 2),
        (table(X[0]), 1),
        (table(X[0]).replace(".", ","), 1),
        (" ".join(map(str, X[0])), 1),
        (";".join(map(str, X[0])).replace(".", ","), 1),
    ],
    ids=range(9),
)
def test_without_names(read, text, channels):
    np.testing.assert_array_equal(read(text, 12000).samples, X[:channels])


def test_two_whole_numbers_or_one_with_a_decimal_comma(read):
    counts = "2048,2051\n2040,2033\n2052,2047\n"
    assert read("a,b\n" + counts, 100).samples[:, 0].tolist() == [2048, 2051]
    assert read("a\n" + counts, 100).samples[:, 0].tolist() == [2048.2051]
    with pytest.raises(RecordingError, match="2048,2051 may be two numbers"):
        read(counts, 100)


def test_thousands_separators(read):
    assert read("a;b\n1.234,5;0,5\n-2,25;1 000,5\n", 100).samples.tolist() == [
        [1234.5, -2.25],
        [0.5, 1000.5],
    ]
    with pytest.raises(RecordingError, match="1,234 may have a decimal mark or a thousands"):
        read("a\tb\n1,234\t999\n-2,250\t12\n", 100)


def test_a_time_column_without_a_unit_may_be_in_milliseconds(read):
    text = "time,a,b\n" + table(1000 * T, *X)
    with pytest.raises(RecordingError, match=r"12 Hz if it is in s, and 12000 Hz if in ms"):
        read(text)
    assert read(text, 12000).sample_rate == 12000


def test_a_rounded_step_beside_a_declared_rate(read):
    text = HEADER + table(np.arange(400) * 0.000977, *X)
    assert read(text).sample_rate == pytest.approx(1023.54, abs=0.01)
    assert read(text, 1024).sample_rate == 1024


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("".join(LINES[:99] + LINES[100:]), "uneven.*sample 99"),
        (HEADER + table(np.delete(np.arange(401), 200) / 1e3, *X), "uneven.*sample 201"),
        ("n,a,b\n" + table(np.delete(np.arange(401), 200), *X), "uneven.*sample 201"),
        (CLEAN + BODY, "uneven.*sample 401"),
        (CLEAN.replace("time (s)", "Frequency (Hz)"), "spectrum"),
        ("".join([*LINES[:50], "0.004,overload,1\n", *LINES[51:]]), "line 51 holds 'overload'"),
        ("".join([HEADER, "0,overload,1\n", *LINES[2:]]), "first row is not all numbers"),
        ("".join([HEADER, "ca. 0.0,1,1\n", *LINES[2:]]), "first row is not all numbers"),
        ("".join([*LINES[:50], "0.004,1\n", *LINES[51:]]), "line 51 has 2 of 3 cells"),
        (re.sub(r"(?m)-([\d.]+)$", r"(\1)", CLEAN), "no number|not all numbers"),
        (CLEAN[:-3], "truncated"),
        (CLEAN + "\0" * 99, "line 402"),
        (table(*np.ones((600, 600)), formats=(".1f",) * 600), "600 channels; the limit is 256"),
    ],
    ids=range(13),
)
def test_refusals(read, text, message):
    with pytest.raises(RecordingError, match=message):
        read(text, 12000)


COUNTS = table(*(1000 * X).astype(int), formats=("d", "d"))


@pytest.mark.parametrize("word", ["overload", "x1", "see note"])
@pytest.mark.parametrize(
    ("above", "body"),
    [
        (HEADER, BODY),
        ("", BODY),
        ("a,b\ng,g\n", table(*X)),
        ("a,b\n", COUNTS),
        ("t;a;b\n", BODY.replace(",", ";").replace(".", ",")),
        (HEADER, re.sub(r"(?m)^0\.", "12:00:00.", BODY)),
    ],
    ids=range(6),
)
def test_a_word_in_the_first_cell_is_refused(read, word, above, body):
    line = above.count("\n") + 1
    with pytest.raises(RecordingError, match=f"not all numbers: line {line} is '{word}"):
        read(above + re.sub("^[^;]*(?=;)|^[^,]*", word, body, count=1), 12000)


def test_a_word_below_the_heading_of_one_column_is_refused(read):
    with pytest.raises(RecordingError, match="line 2 is 'overload'"):
        read("acc (g)\noverload\n" + table(X[0]), 12000)
    with pytest.raises(RecordingError, match=r"line 2 is 'about 0\.18905'"):
        read("acc\nabout " + table(X[0]), 12000)
    assert read("Sensor 1.2\n" + table(X[0]), 12000).channel_names == ("Sensor 1.2",)
    assert read("Gearbox\nacc\n" + table(X[0]), 12000).channel_names == ("acc",)


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "Gain,1,2\n" + BODY,
        HEADER + "Sensitivity,0.1,0.1\n" + BODY,
        "Sample rate (kHz),12\n" + COUNTS,
        "Samples,400\n" + COUNTS,
        "t,1,2\n" + table(T, *(1000 * X).astype(int), formats=(".7f", "d", "d")),
    ],
    ids=range(5),
)
def test_settings_next_to_the_numbers_are_no_samples(read, text):
    assert read(text, 12000).samples.shape == (2, 400)


@pytest.mark.parametrize("cell", ["", "NaN", "#DIV/0!", "n/a"])
def test_a_missing_value_stays_missing(read, cell):
    lines = table(*X).splitlines(keepends=True)
    lines[7] = f"0.5,{cell}\n"
    assert np.argwhere(np.isnan(read("".join(lines), 100).samples)).tolist() == [[1, 7]]


def test_a_long_gap_is_not_closed_up(read):
    assert np.isnan(read(table(*X) + ",\n" * 50 + table(*X), 100).samples).sum() == 100


def test_fewer_rows_than_announced(read):
    assert "400 of the 800" in read("Samples,800\n" + CLEAN).defect
    assert read("Samples,400\n" + CLEAN).defect == ""
