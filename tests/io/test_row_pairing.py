"""However a table is passed, its rows are paired rightly or it is refused."""

import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import oracles
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from saved_tables import given as read

import mcreg

X, Y = oracles.frames(n=24, p=3, q=2)
IDS = {
    "text": [f"s{i}" for i in range(24)],
    "padded": [f"{i:03}" for i in range(24)],
    "from 0": range(24),
    "from 1": range(1, 25),
    "serial": range(1001, 1025),
}


def in_parts(frame, path):
    for start in range(0, 24, 6):
        pq.write_to_dataset(pa.Table.from_pandas(frame[start : start + 6]), path)


def partitioned(frame, path):
    frame.assign(site=list("qp") * 12).to_parquet(path, partition_cols=["site"])


WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path),
    "tsv": lambda frame, path: frame.to_csv(path, sep="\t", decimal=","),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "xlsx": lambda frame, path: frame.to_excel(path),
    "parts": in_parts,
    "partitioned": partitioned,
}


def passed(frame, form, path):
    if form == "pandas":
        return frame
    if form == "arrow":
        return pa.Table.from_pandas(frame.rename_axis("id").reset_index())
    WRITERS[form](frame, path := path.with_suffix(f".{form}"))
    return path


FORMS = st.sampled_from(["pandas", "arrow", *WRITERS])


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    FORMS, FORMS, st.sampled_from(list(IDS)), st.sampled_from([None, "id", "plate_well"]),
    st.permutations(range(24)), st.permutations(range(24)),
)  # fmt: skip
def test_shuffled_rows_are_joined_or_refused(x_form, y_form, kind, name, x_order, y_order):
    x, y = (each.set_axis(pd.Index(IDS[kind], name=name)) for each in (X, Y))
    ignored = ["site"] * ("partitioned" in (x_form, y_form))
    with tempfile.TemporaryDirectory() as folder, suppress(mcreg.InputError):
        x = passed(x.iloc[x_order], x_form, Path(folder, "x"))
        y = passed(y.iloc[y_order], y_form, Path(folder, "y"))
        data = read(x, y, ignore=ignored or None).data
        rows = np.hstack([data.predictors(), data.y])
        assert_allclose(rows[np.argsort(rows[:, 0])], X.join(Y).sort_values("x1"))


def test_only_pandas_own_index_is_a_counter():
    x, y = X.reset_index(drop=True), Y.reset_index(drop=True)
    with pytest.raises(mcreg.InputError, match="differ"):
        read(x[:-1], y[1:])
    assert_allclose(read(x[::-1].rename_axis("row"), y).data.y, y[::-1])
    assert_allclose(
        read(pa.Table.from_pandas(x[::-1], preserve_index=False), y[::-1]).data.y, y[::-1]
    )


@pytest.mark.parametrize("option", ["covariates", "samples"])
def test_an_array_in_a_dictionary_follows_the_rows_of_x(option):
    age, dose = X["x1"] ** 2, np.arange(24.0) ** 2
    options = {"covariates": "age,dose"} | {option: {"age": age.sort_values(), "dose": dose}}
    assert_allclose(read(X, Y, **options).data.z, np.c_[age, dose])


def test_scipys_other_forms():
    for x in (scipy.sparse.dok_matrix(X), scipy.sparse.csr_matrix(X).todense()):
        assert_allclose(read(x, Y.to_numpy()).data.predictors(), X)


def test_family_and_person_numbers_without_a_header(tmp_path):
    ids = pd.DataFrame({"FID": np.arange(24) // 4 + 1, "IID": np.arange(24) % 4 + 1}, X.index)
    ids.join(X).to_csv(tmp_path / "x", sep=" ", index=False)
    ids.join(Y)[::-1].to_csv(tmp_path / "y", sep=" ", index=False, header=False)
    assert_allclose(read(tmp_path / "x", tmp_path / "y").data.y, Y)
