import csv

import pandas as pd

from sfd_core.evaluation.export import write_csv


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    texts = ["=1+1", "+a", "-b", "@c", "\t=d", "Zahnbruch ä", 'a,"b"\r=c', "burr+crack"]
    write_csv(pd.DataFrame({"=head": texts, "number": -1.5, "none": None}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=head", "number", "none"]
    assert [row[0] for row in rows] == [f"'{text}" for text in texts[:5]] + texts[5:]
    assert {tuple(row[1:]) for row in rows} == {("-1.5", "")}
