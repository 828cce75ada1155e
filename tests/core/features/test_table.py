import shutil

import numpy as np
import pandas as pd
import pytest

from sfd_core import preset, train
from sfd_core.data.cache import Cache
from sfd_core.data.dataset.survey import survey
from sfd_core.data.dataset.table import Dataset
from sfd_core.data.simulation.final_drive import write_dataset
from sfd_core.errors import DatasetError
from sfd_core.features.table import FeatureTable, extract_features


@pytest.fixture
def small(tmp_path):
    return write_dataset(tmp_path / "set", units=3, compound_units=0, seconds=0.6)


def test_a_table_comes_back_from_parquet_whole(learnt, tmp_path):
    for table in (learnt[1], learnt[1].split("val")):
        table.save(tmp_path / "table.parquet")
        loaded = FeatureTable.load(tmp_path / "table.parquet")
        assert loaded.extractor == table.extractor
        pd.testing.assert_frame_equal(loaded.to_frame(), table.to_frame())
    assert table.to_frame().columns.is_unique


@pytest.mark.parametrize("name", ["auto", "psbelm"])
def test_only_new_content_is_computed_and_a_new_label_is_none(small, tmp_path, name):
    def computed():
        return train(
            small,
            preset(name, test_size=0, wavelets=("db4", "db4"), levels=(3,)),
            Cache(tmp_path / "cache"),
        )[1].computed

    assert computed() == 21
    sheet = small / "labels.csv"
    sheet.write_text(sheet.read_text("utf-8").replace("burr", "nick"), "utf-8")
    assert computed() == 0
    other = write_dataset(tmp_path / "other", units=1, compound_units=0, seconds=0.6, seed=1)
    shutil.copy(min(other.glob("*/*.wav")), min(small.glob("*/*.wav")))
    assert computed() == 1


def test_a_file_that_changes_after_the_survey_does_not_poison_the_cache(small, tmp_path):
    extractor, cache = train(small)[1].extractor, Cache(tmp_path / "cache")
    dataset = Dataset.open(small)
    rows = survey(dataset)
    first, second = (small / file for file in rows["file"][:2])
    original = first.read_bytes()
    shutil.copy(second, first)
    assert "changed" in extract_features(dataset, rows, extractor, cache).rejected["problem"].item()
    first.write_bytes(original)
    again = extract_features(dataset, rows, extractor, cache)
    assert again.computed == 1
    assert not np.array_equal(again.windows[0].values, again.windows[1].values)


def test_one_bad_file_is_set_aside_but_a_class_may_not_vanish(small):
    first, *rest = sorted(small.glob("*/S0-01-*.wav"))
    first.write_bytes(b"")
    assert train(small)[1].rejected["file"].tolist() == [f"recordings/{first.name}"]
    for path in rest:
        path.write_bytes(b"")
    with pytest.raises(DatasetError, match=r"no recording of hard_point can be used.*empty"):
        train(small)
