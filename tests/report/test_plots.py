"""The plots: what they show, and that users' text stays text."""

import base64
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import oracles
import pandas as pd
import pytest
import scipy.stats
from marked_up import FORMAT_1, MARKUP
from numpy.testing import assert_allclose

import mcreg
from mcreg.report.plots.labels import shortened
from mcreg.report.plots.numeric_names import numeric_axis

FITTED = ["cv", "path", "coef", "scores", "observed", "covariance"]


def texts(svg):
    return {"".join(node.itertext()) for node in ElementTree.fromstring(svg).findall(".//{*}text")}


@pytest.mark.parametrize("kind", FITTED)
def test_every_kind_is_drawn_from_the_folder_alone(run, here, result, kind):
    for form, magic in (("png", b"\x89PNG"), ("pdf", b"%PDF")):
        run(["plot", result.folder, "--kind", kind, "-o", f"plot.{form}"])
        assert (here / f"plot.{form}").read_bytes().startswith(magic)


@pytest.mark.parametrize(("kind", "color"), [("coef", None), ("scores", "<b>site</b>")])
def test_names_stay_text(here, study, result, kind, color):
    result.plot(kind, color=color, samples=study[2] if color else None, out="plot.svg")
    assert set(MARKUP[1:]) <= texts((here / "plot.svg").read_bytes())


def test_both_choices_are_marked_on_the_error_curves(result):
    lines = {line.get_label(): line.get_xydata() for line in result.plot("cv").axes[0].lines}
    for label, key in (("min", "min"), ("1se", "one_se")):
        assert_allclose(
            lines[label], [[result.selected[key][name] for name in ("lambda", "error")]]
        )
    assert_allclose(lines["τ = 10"], result.tables["cv"].query("tau == 10")[["lambda", "error"]])


@pytest.mark.parametrize("model", [{"penalty": "nuclear"}, {"penalty": "group", "rank": 2}])
def test_scores_of_any_fit_are_x_times_its_singular_vectors(here, study, model):
    x, y, sheet = study
    point = {"tau": 10, "lambda_": 0.1}
    mcreg.fit(x, y, tau=10, lambda_="0.3,0.1", scale="none", samples=sheet, out="out", **model)
    loaded = mcreg.load("out")
    u = np.linalg.svd(oracles.slopes(loaded, **point))[0][:, :2]
    expected = (x - x.mean()).to_numpy() @ (u * np.sign(u[np.abs(u).argmax(axis=0), [0, 1]]))
    dots = loaded.plot("scores", color="age", samples=sheet, **point).axes[0].collections[0]
    assert_allclose(dots.get_offsets(), expected, atol=1e-10)
    assert_allclose(dots.get_array(), sheet["age"])


def test_observed_and_covariance_use_out_of_fold_predictions(study):
    result = mcreg.cv(*study[:2], penalty="nuclear", tau=10)
    y, predicted = study[1], result.tables["cv_predictions"]
    best = y.columns[result.tables["cv_responses"]["r2"].argmax()]
    dots = result.plot("observed").axes[0].collections[0].get_offsets()
    assert_allclose(dots, np.c_[predicted[best], y[best]])
    b = oracles.slopes(result) * study[0].std(ddof=0).to_numpy()[:, None] / y.std(ddof=0).to_numpy()
    covariance = np.eye(4) + b.T @ b / result.selected["tau"]
    implied = covariance / np.sqrt(np.outer(*[covariance.diagonal()] * 2))
    pairs = result.plot("covariance").axes[2].collections[0].get_offsets()
    for drawn, matrix in zip(pairs.T, (implied, (y - predicted).corr().to_numpy()), strict=True):
        assert_allclose(np.sort(drawn), np.sort(matrix[np.triu_indices(4, 1)]), atol=1e-12)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--kind compare -o a.png", "are cv, path"),
        ("-o a.jpg", "must end in .png"),
        ("--kind scores --color tissue -o a.png", "no column 'tissue'"),
        ("--kind scores --samples sheet.csv -o a.png", "name one with --color"),
        ("--kind observed --select 1se -o a.png", "selected model alone"),
        ("--kind coef --responses fat -o a.png", "names 'fat', but the result has"),
        ("--kind cv --responses _hiddeny -o a.png", "--responses goes with --kind path, coef"),
        ("--width 0 -o a.png", "from 1 to 50 inches"),
        ("--truth Y.csv -o a.png", "needs --newx"),
        ("--newx X.csv --truth Y.csv --color age -o a.png", "cannot go with --newx"),
        ("--kind path --tau 7 -o a.png", "not on the grid"),
    ],
)
def test_refusals_leave_no_file(run, here, result, options, reason):
    assert reason in run(["plot", result.folder, *options.split()], status=2).stderr
    assert not list(here.iterdir())


@pytest.mark.parametrize("pattern", ["Absorbance_spectrum_at_{}_nm_baseline_corrected", "{}"])
def test_long_names_stay_distinct(pattern):
    names = [pattern.format(nm) for nm in (1100, 1102, 2100)]
    labels = shortened(names, 22)
    assert [re.search(r"\d+", label)[0] for label in labels] == ["1100", "1102", "2100"]
    assert max(map(len, labels)) <= 22


def test_a_grid_without_lambda_is_drawn_along_its_other_axes():
    result = mcreg.cv(*oracles.problem(), penalty="none", rank="1,2,3", tau="inf")
    (axes,) = result.plot().axes
    assert axes.get_xlabel() == "rank"
    assert_allclose(axes.lines[0].get_ydata(), result.tables["cv"]["error"])


def labelled(axes):
    return {line.get_label(): line.get_xydata() for line in axes.lines}


@pytest.mark.parametrize(
    ("pattern", "numbers", "found"),
    [
        ("nm{}", range(1100, 1160, 2), True),
        ("{}cm-1", range(4000, 3900, -4), True),
        ("S1_{}nm", range(850, 880), True),
        ("{}", np.arange(-10, 15) / 4, True),
        ("nm{}", [*range(30), *range(60, 90)], True),
        ("nm{}", range(10), False),
        ("nm{}", [*range(30), 7.5], False),
        ("gene{}", np.cumsum(np.arange(1, 31) ** 2 % 97), False),
    ],
)
def test_names_that_are_positions(pattern, numbers, found):
    axis = numeric_axis([pattern.format(number) for number in numbers])
    assert bool(axis) == found
    assert not axis or list(axis.positions) == list(numbers)


@pytest.mark.parametrize("penalty", ["lasso", "ridge"])
def test_coefficients_follow_the_wavelengths(penalty):
    (x, y), wavelengths = oracles.frames(p=30), np.arange(1160, 1100, -2)
    x.columns = [f"nm{each}" for each in wavelengths]
    result = mcreg.fit(x, y, penalty=penalty, tau="inf", lambda_=0.5, scale="none")
    figure = result.plot("coef", responses="y3,y1")
    for axes, name in zip(figure.axes, ("y3", "y1"), strict=True):
        b = result.coef()[name].to_numpy()[1:]
        assert axes.get_title("left") == name and axes.xaxis_inverted()
        assert_allclose(axes.lines[1].get_xydata(), np.c_[wavelengths, b][b != 0])


def test_many_responses_along_an_axis_keep_each_peak():
    result = mcreg.fit(*oracles.frames(p=800, q=10), tau="inf", lambda_=1, scale="none")
    cells = result.plot("coef").axes[0].collections[0].get_array()
    pairs = np.abs(oracles.slopes(result)).reshape(400, 2, 10).max(axis=1)
    assert sorted(map(tuple, np.abs(cells))) == sorted(map(tuple, pairs.T))


def test_observed_has_equal_axes_and_names_its_outliers_except_in_a_report():
    x, y = oracles.frames(n=60)
    y.loc["s17", "y2"] += 9
    result = mcreg.cv(x, y, tau="inf")
    (axes,) = result.plot("observed", responses="y2").axes
    rmse = np.sqrt(np.mean((y - result.tables["cv_predictions"])["y2"] ** 2))
    assert axes.get_xlim() == axes.get_ylim() and f"RMSE = {rmse:.3g}" in axes.get_title("left")
    assert "s17" in [text.get_text() for text in axes.texts]
    images = re.findall(r'base64,([^"]*)"', result.report())
    assert not any("s17" in texts(base64.b64decode(each)) for each in images)


def test_new_samples_are_joined_by_id_and_drawn_as_predict_gives_them(run):
    x, y = oracles.frames(n=60)
    sheet = pd.DataFrame({"age": np.arange(60.0)}, x.index)
    result = mcreg.cv(x[:40], y[:40], tau="inf", samples=sheet, covariates="age", out="out")
    truth = y[40:].drop(columns="y4").iloc[::-1]
    figure = result.plot(newx=x[40:], truth=truth, samples=sheet, select="1se", responses="y2,y4")
    predicted = result.predict(x[40:], samples=sheet, select="1se")["y2"]
    (axes,) = figure.axes
    assert_allclose(axes.collections[0].get_offsets(), np.c_[predicted, y["y2"][40:]])
    rmse = np.sqrt(np.mean((predicted - y["y2"][40:]) ** 2))
    assert f"RMSE = {rmse:.3g}" in axes.get_title("left")

    x[40:].join(sheet).to_csv("new.csv")
    truth.to_csv("truth.csv")
    run("plot out --newx new.csv --truth truth.csv -o new.svg")
    assert "Predicted in validation" in texts(Path("new.svg").read_bytes())
    for options, reason in (("--kind cv", "--kind observed"), ("--responses y4", "No sample has")):
        line = f"plot out --newx new.csv --truth truth.csv {options} -o a.png"
        assert reason in run(line, status=2).stderr


def test_at_infinite_tau_the_residuals_are_compared_with_the_responses():
    x, y = oracles.frames()
    pairs = mcreg.cv(x, y, tau="inf").plot("covariance").axes[2]
    drawn = pairs.collections[0].get_offsets()[:, 0]
    assert pairs.get_xlabel() == "Responses"
    assert_allclose(np.sort(drawn), np.sort(y.corr().to_numpy()[np.triu_indices(4, 1)]))


def intervals(axes):
    return np.concatenate([each.get_segments() for each in axes.collections])


def test_the_interval_on_tau_is_that_of_the_verdict(result):
    curves, minima = result.plot("cv").axes
    assert "± 1 SE" in [text.get_text() for text in curves.get_legend().get_texts()]
    test = result.run["covariance_model"]
    margin = scipy.stats.t.ppf(0.95, 4) * test["se"]
    assert_allclose(intervals(minima)[1, :, 1], -test["gain"] + np.array([-margin, margin]))


def test_the_intervals_of_compare_agree_with_its_verdicts():
    result = mcreg.load(FORMAT_1 / "compare")
    table = result.tables["compare"].sort_values("error")
    assert (~table["clear"] & (table["difference"] > table["difference_se"])).any()
    assert list(intervals(result.plot().axes[1])[:, 0, 0] > 0) == list(table["clear"])


def test_each_named_path_has_its_own_colour():
    (axes,) = mcreg.fit(*oracles.frames(), tau="inf").plot("path").axes
    assert len({line.get_color() for line in axes.lines}) == len(axes.lines) == len(axes.texts) == 7


def test_a_blend_marks_its_members():
    result = mcreg.cv(*oracles.frames(), penalty="lasso,ridge", select="blend", tau="inf")
    members = result.selected["members"]
    for axes, member in zip(result.plot("cv").axes, members, strict=True):
        lines = labelled(axes)
        marked = lines[f"member, weight {member['weight']:.2f}"]
        assert_allclose(marked, [[member["lambda"], member["error"]]])
        assert lines["blend"][0, 1] == result.selected["error"]
    heaviest = max(members, key=lambda member: member["weight"])
    assert result.plot("path").axes[0].lines[-1].get_xdata()[0] == heaviest["lambda"]
    assert result.plot("coef").get_suptitle() == "blend of lasso and ridge"


def test_size_and_title(run, here, result):
    shape = np.divide(*result.plot("path").get_size_inches())
    assert_allclose(result.plot("path", width=5).get_size_inches(), [5, 5 / shape])
    assert_allclose(result.plot("path", height=5).get_size_inches(), [5 * shape, 5])
    assert result.plot(title="").get_suptitle() == ""
    run(
        [
            "plot",
            result.folder,
            "--width",
            "6",
            "--height",
            "3",
            "--title",
            MARKUP[1],
            "-o",
            "a.svg",
        ]
    )
    svg = (here / "a.svg").read_bytes()
    assert MARKUP[1] in texts(svg) and b'width="432pt" height="216pt"' in svg
    assert "too small" in run(["plot", result.folder, "--width", "1", "-o", "a.png"]).stderr
