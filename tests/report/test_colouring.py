"""--color with --samples. The sheet's column is the response, so a colour must equal its height."""

import numpy as np
import oracles
import pandas as pd
import pytest
from marked_up import FORMAT_1
from numpy.testing import assert_allclose

import mcreg
from mcreg.assessment import plot_data

pytestmark = pytest.mark.usefixtures("here")

X, Y = oracles.frames(p=3, q=2)
SHEET = pd.DataFrame({"level": Y["y1"]})
POINT = {"tau": "inf", "lambda_": 0.1}


def shuffled(table):
    return table.sample(frac=1, random_state=0)


def bare(table):
    return table.reset_index(drop=True)


def numbered(table, name):
    return table.set_axis(pd.Index(np.arange(40) * 7 % 40 + 101, name=name))


def replicated(table):
    """Each id has two rows, and one real id looks like a numbered replicate."""
    ids = ["s00.1", *X.index[:19]]
    return table.set_axis(pd.Index(np.repeat(ids, 2), name="id"))


SUBJECTS = pd.Index([f"p{i // 2}" for i in range(40)], name="subject")
PAIRED_Y = Y.assign(y1=np.repeat(Y["y1"].to_numpy()[::2], 2))
PAIRED = pd.DataFrame({"level": PAIRED_Y["y1"]})
# Each case has X, Y, a sheet that the run accepts, and the run's options.
JOINS = {
    "ids": (X, shuffled(Y), shuffled(SHEET), {}),
    "spare rows": (X[5:], Y[5:], shuffled(SHEET), {}),
    "ids in Y alone": (X.to_numpy(), Y, shuffled(SHEET), {}),
    "numbers as ids": (*(numbered(t, "id") for t in (X, Y)), shuffled(numbered(SHEET, "id")), {}),
    "loose ids": (X, Y, shuffled(SHEET).rename(index=str.upper), {"match": "loose"}),
    "a sheet in columns": (X, Y, shuffled(SHEET).T, {}),
    "no ids": (X.to_numpy(), Y.to_numpy(), bare(SHEET), {}),
    "ids in the sheet alone": (X.to_numpy(), Y.to_numpy(), SHEET, {}),
    "a default index": (bare(X), bare(Y), shuffled(bare(SHEET)), {}),
    "a shuffled index": (shuffled(bare(X)), bare(Y), bare(SHEET), {}),
    "position": (X, Y, SHEET.set_axis(X.index[::-1]), {"match": "position"}),
    "unmatched rows": (X, Y[4:], bare(SHEET), {"match": "common"}),
    "ignored rows": (X, Y, bare(SHEET), {"ignore": "s03,s20"}),
    "ignored rows that the sheet lacks": (X, Y, bare(SHEET.drop("s03")), {"ignore": "s03"}),
    "an ignored repeat": (X, Y, pd.concat([SHEET, SHEET[3:4]]), {"ignore": "s03"}),
    "zero weights": (X, Y, bare(SHEET), {"weights": np.arange(40) % 5}),
    "a row for each replicate": (
        *map(replicated, (X, Y, SHEET)), {"groups": "id", "ignore": "s03"},
    ),
    "a row for each id": (
        replicated(X), replicated(PAIRED_Y), shuffled(replicated(PAIRED)[::2]), {"groups": "id"},
    ),
    "a row for each subject": (
        X.assign(subject=SUBJECTS), PAIRED_Y, shuffled(PAIRED.set_axis(SUBJECTS)[::2]),
        {"groups": "subject"},
    ),
}  # fmt: skip


def dots(result, responses="y1", **options):
    figure = result.plot("observed", color="level", responses=responses, **options)
    return figure.axes[0].collections[0]


@pytest.mark.parametrize("most", [2000, 25])
@pytest.mark.parametrize("case", JOINS)
def test_a_sheet_is_joined_as_the_run_would_join_it(monkeypatch, case, most):
    monkeypatch.setattr(plot_data, "_MOST_SAMPLES", most)
    x, y, sheet, options = JOINS[case]
    options = options | POINT
    held = dots(mcreg.fit(x, y, samples=sheet, covariates="level", **options))
    mcreg.fit(x, y, out="out", **options)
    joined = dots(mcreg.load("out"), samples=sheet)
    assert_allclose(joined.get_array(), joined.get_offsets()[:, 1])
    assert_allclose(joined.get_array(), held.get_array())


def test_the_error_gives_the_upgrade_step_and_the_step_works(run, here):
    for name, table in (("X", X), ("Y", Y), ("sheet", shuffled(SHEET))):
        table.to_csv(f"{name}.csv", sep=";", decimal=",")
    run("fit --samples sheet.csv --tau inf --lambda 0.1")
    for command, file in (("plot", "a.svg"), ("report", "a.html")):
        line = f"{command} mcreg-fit --color level -o {file}"
        assert "Add --samples" in run(line, 2).stderr
        assert not run(f"{line} --samples sheet.csv").stderr
    assert "level" in (here / "a.svg").read_text("utf-8")
    assert "has no column 'age'" in run(f"{line} --samples sheet.csv --color age", 2).stderr


def test_a_sheet_that_lacks_samples_is_refused_unless_an_option_allows_it(caplog):
    result = mcreg.fit(X, Y, **POINT)
    with pytest.raises(mcreg.InputError, match="X has 40 rows and samples has 39"):
        dots(result, samples=bare(SHEET[1:]))
    with pytest.raises(mcreg.InputError, match=r"1 id only in X \('s00'\)"):
        dots(result, samples=SHEET[1:])
    for option in ({"match": "common"}, {"ignore": "s00"}):
        assert_allclose(dots(result, samples=SHEET[1:], **option).get_array(), Y["y1"][1:])
    assert caplog.text.count("no row for 1 sample") == 2


def test_an_earlier_result_colours_by_its_own_copy_or_by_a_sheet():
    result = mcreg.load(FORMAT_1 / "cv-lasso")
    held = result.tables["plot_samples"]
    for name in held:
        figure = result.plot("observed", color=name)
        assert figure.legends or figure.axes[-1].get_ylabel() == name
    first = result.tables["plot_observed"].iloc[:, 0]
    joined = dots(result, samples=shuffled(first.to_frame("level")), responses=first.name)
    assert_allclose(joined.get_array(), first.dropna())
