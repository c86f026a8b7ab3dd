"""Parquet gives ids and an order only where the files hold them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from saved_tables import SHEET, SHUFFLE, X, Y, assert_clean, called, given

import mcreg
from mcreg.io.parquet import read_parquet_folder
from mcreg.io.table import Request

pytestmark = pytest.mark.usefixtures("here")

BARE = X.reset_index(drop=True)
COUNTED = ["part.8.parquet", "part.9.parquet", "part.10.parquet"]
RANDOM = ["f3a9-0.parquet", "07bc-0.parquet", "9e11-0.parquet"]


def folder(frame, names=COUNTED, change=lambda part: part, **options):
    for i, name in enumerate(names):
        Path("x", name).parent.mkdir(parents=True, exist_ok=True)
        change(frame[4 * i : 4 * i + 4]).to_parquet(Path("x", name), **options)
    return "x"


def test_long_integers_beside_a_null_keep_their_digits():
    family = [10**17 + i // 2 for i in range(11)] + [None]
    sheet = pa.table({"id": list(X.index), "family": pa.array(family, pa.int64())})
    pq.write_table(sheet, "s.parquet")
    groups = given(X[:11], Y[:11], samples="s.parquet", groups="family").data.groups
    assert pd.factorize(np.asarray(groups))[0].tolist() == [i // 2 for i in range(11)]


def test_the_default_partition_is_missing():
    X.assign(site=[None, *SHEET["site"][1:]]).to_parquet("x", partition_cols=["site"])
    with pytest.raises(mcreg.InputError, match="'site': a value is missing"):
        given("x", Y, covariates="site")


@pytest.mark.parametrize(
    ("names", "ordered"),
    [
        (COUNTED, True),
        ([f"part-0000{i}-7f3a9-c000.snappy.parquet" for i in (0, 1, 4)], True),
        (RANDOM[:1], True),
        (RANDOM, False),
        (["83749.parquet", "112.parquet", "50021.parquet"], False),
        (["a.parquet", "b.parquet", "c.parquet"], False),
        (["p1.parquet", "p1-2.parquet", "p.parquet"], False),
        ([f"site={i}/part-0.parquet" for i in range(3)], False),
    ],
)
def test_only_a_counter_gives_the_parts_an_order(names, ordered):
    table = read_parquet_folder(folder(BARE, names, index=False), Request())
    assert (table.ordered, table.indexed) == (ordered, False)


@pytest.mark.parametrize("stored", [True, None])
def test_an_index_that_restarts_in_each_part_is_no_id(stored):
    name = "__null_dask_index__" if stored else None
    x = folder(X, change=lambda part: part.reset_index(drop=True).rename_axis(name), index=stored)
    assert_clean(given(x, Y))


def test_ids_that_recur_in_the_parts_are_still_ids():
    table = read_parquet_folder(folder(called(X, [101, 102, 103, 104] * 3)), Request())
    assert table.text[0] == ["101", "102", "103", "104"] * 3


def test_each_part_may_have_its_own_range_of_ids():
    ids = pd.RangeIndex(1001, 1013, name="id")
    inputs = given(folder(X.set_axis(ids), RANDOM), Y.set_axis(ids).iloc[SHUFFLE])
    rows = [int(sample) - 1001 for sample in inputs.samples]
    assert_clean(inputs, X.iloc[rows], Y.iloc[rows])


@pytest.mark.parametrize("split", [{"partition_cols": ["site"]}, {}])
def test_a_range_for_the_whole_table_does_not_describe_its_parts(split):
    x = X.assign(site=SHEET["site"]).set_axis(pd.RangeIndex(1001, 1013, name="id"))
    sizes = {"max_rows_per_file": 4, "row_group_size": 4, "basename_template": "p{i}.parquet"}
    pq.write_to_dataset(pa.table(x), "x", **split, **sizes)
    table = read_parquet_folder("x", Request())
    assert not table.indexed and not table.ordered
