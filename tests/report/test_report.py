"""The report: its conclusion and methods are true to the run, and users' text stays text."""

import base64
import html
import json
import re
import shutil
import subprocess

import numpy as np
import oracles
import pytest
from marked_up import FORMAT_1, MARKUP

import mcreg
from mcreg.report.references import REFERENCES


def section(page, name):
    found = re.search(f'<section id="{name}"><h2>.*?</h2>(.*?)</section>', page, re.DOTALL)
    return html.unescape(re.sub("</?p>", " ", found[1])) if found else ""


@pytest.mark.parametrize(
    ("command", "shape", "options", "plots"),
    [
        ("cv", {"q": 1}, {"penalty": "lasso,ridge", "tau": "inf"}, 5),
        ("cv", {"missing": 0.2}, {"per_response": True}, 6),
        (
            "cv",
            {"p": 3000, "q": 300, "n": 20},
            {"tau": "inf", "n_lambda": 3, "lambda_ratio": 0.5},
            6,
        ),
        ("cv", {}, {"loss": "coco", "n_lambda": 5}, 6),
        ("fit", {}, {"n_lambda": 3}, 1),
        ("fit", {}, {"penalty": "group", "rank": "1,2", "criterion": "bic"}, 7),
        ("fit", {}, {"penalty": "none", "loss": "likelihood"}, 4),
        ("compare", {}, {"methods": "lasso-1,ols"}, 1),
        ("stability", {}, {"pairs": 3}, 1),
    ],
)
def test_a_report_has_every_plot_that_its_result_allows(command, shape, options, plots):
    page = getattr(mcreg, command)(*oracles.problem(**shape), **options).report()
    assert page.count("<img ") == plots


def test_the_report_names_no_folder_and_no_unasked_column(run, here, study):
    (here / "private").mkdir()
    for name, table in zip(("X", "Y", "sheet"), study, strict=True):
        table.to_csv(f"private/{name}.csv")
    run("cv private/X.csv private/Y.csv --samples private/sheet.csv --tau inf")
    run("report mcreg-cv -o report.html")
    page = (here / "report.html").read_text("utf-8")
    images = [base64.b64decode(each).decode() for each in re.findall(r'base64,([^"]*)"', page)]
    assert "X.csv" in page
    assert not re.search(
        "private|site&lt;|s07", re.sub(r'base64,[^"]*"', "", page + "".join(images))
    )


PROBE = """<script>
onload = () => { const page = document.querySelector("iframe").contentDocument;
for (const rule of page.styleSheets[0].cssRules) if (rule.media) rule.media.mediaText = "all";
const lines = cell => { const text = page.createRange(); text.selectNodeContents(cell);
  return new Set([...text.getClientRects()].map(box => box.top)).size };
document.body.textContent = JSON.stringify({
  title: page.title, scripts: page.scripts.length,
  drawn: [...page.images].map(image => image.naturalWidth > 100),
  broken: [...page.querySelectorAll("td.number")].filter(cell => lines(cell) > 1).length,
  overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
  cells: [...page.querySelectorAll("td")].map(cell => cell.textContent)}) }
</script><iframe src="report.html" width="718"></iframe>"""  # the width of A4 within its margins


def test_the_report_in_a_browser(here, study, result):
    browser = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    if not browser:
        pytest.skip("no Chromium is installed")
    result.report("report.html", color="<b>site</b>", samples=study[2])
    (here / "probe.html").write_text(PROBE)
    flags = "--headless --no-sandbox --disable-gpu --allow-file-access-from-files --dump-dom"
    offline = "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"
    command = [browser, *flags.split(), *offline, f"--user-data-dir={here}/profile"]
    dom = subprocess.run(
        [*command, (here / "probe.html").as_uri()], capture_output=True, text=True, timeout=90
    ).stdout
    seen = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert (seen["title"], seen["scripts"], seen["drawn"]) == ("mcreg cv", 0, [True] * 7)
    assert set(MARKUP) <= set(seen["cells"]) and not seen["broken"] and not seen["overflows"]


def test_a_report_names_no_sample_that_was_left_out(study):
    x, y, _ = study
    result = mcreg.fit(x, y.iloc[3:], match="common", tau="inf", lambda_=0.1)
    assert "Left out: 3 ids only in X." in result.report()
    assert "s01" not in re.sub(r'base64,[^"]*"', "", result.report())


def test_a_report_says_which_model_it_shows(result):
    page = result.report(select="1se")
    assert f"λ = {result.selected['one_se']['lambda']:.4g})" in section(page, "conclusion")
    assert "chosen by the analyst" in section(page, "methods")
    assert "<h2>Predictions" not in page and "Not drawn" not in page


def test_a_report_shows_the_errors_of_no_model_but_its_own():
    result = mcreg.cv(*oracles.frames(n=60))
    assert result.selected["min"] != result.selected["one_se"]
    assert "errors by response" in result.report()
    assert "errors by response" not in result.report(select="1se")


def test_a_report_opens_with_the_conclusion_and_ends_with_the_tuning(result):
    page = result.report(title=MARKUP[0])
    headings = re.findall("<h2>(.*?)</h2>", page)
    assert headings[:2] == ["Conclusion", "Cross-validation errors by response"]
    assert headings[2] == "Predictions" and headings[-2:] == ["Tuning", "Details of the run"]
    assert "<script" not in page and f"<h1>{html.escape(MARKUP[0])}</h1>" in page
    r2, text = result.by_response.set_index("response")["r2"], section(page, "conclusion")
    assert f"explains {r2.median():.0%} of the variance" in text
    assert f"best on '{r2.idxmax()}' (R² = {r2.max():.2f})" in text
    assert f"on new samples is {result.run['expected_error']:.3g}." in text
    assert page.count("paired SE") == 1


def test_a_report_of_noise_says_so_first_and_once():
    rng = np.random.default_rng(0)
    page = mcreg.cv(rng.normal(size=(50, 30)), rng.normal(size=(50, 4)), tau="inf").report()
    assert section(page, "conclusion").strip().startswith("The model predicts no better")
    assert page.count("no better than the empty model") == 1


def test_a_report_keeps_to_the_chosen_responses():
    page = mcreg.cv(*oracles.frames(), tau="inf").report(responses="y2")
    assert set(re.findall("<td>(y[0-9])</td>", page)) == {"y2"}
    assert "of the variance of 'y2'" in section(page, "conclusion")


SHEET = {"samples": {"age": np.arange(40.0), "pair": np.arange(40) // 2}}


@pytest.mark.parametrize(
    ("command", "options", "said", "unsaid"),
    [
        ("cv", {"tau": "inf,3"}, "Molstad|Tibshirani 1996|∞ and 3|tuned λ and τ|10% level", "Lian"),
        (
            "cv",
            {"tau": "inf", "select": "1se"},
            "sum of squares|one standard error",
            "Molstad|t test",
        ),
        (
            "cv",
            {"tau": 5, "folds": 4, "repeats": 2, "seed": 7, "groups": "pair", **SHEET},
            "τ was fixed at 5|4-fold|repeated 2 times|seed 7|each pair kept in one fold",
            "and τ by|adjusted",
        ),
        (
            "cv",
            {"tau": "inf", "scale": "none", "covariates": "age", "alpha": 0.5, **SHEET},
            "not scaled|for age|Zou and Hastie 2005|α = 0.5",
            "relative to|standardised",
        ),
        (
            "cv",
            {"tau": "inf", "penalty": "group,ridge", "select": "blend"},
            "Breiman 1996|Yuan and Lin 2006|Hoerl and Kennard 1970|The weights were",
            "We selected|Tibshirani",
        ),
        (
            "cv",
            {"loss": "coco", "error_variance": 0.1},
            "Datta and Zou|to be 0.1",
            "Molstad|expected error",
        ),
        (
            "cv",
            {"penalty": "none", "tau": "inf"},
            "no penalty|estimated the prediction error",
            "λ|selected",
        ),
        (
            "fit",
            {"penalty": "group-mcp", "rank": "1,2", "criterion": "bic"},
            "Zhang 2010|Lian and Kim|BIC",
            "fold",
        ),
        ("fit", {"penalty": "none", "loss": "likelihood"}, "by maximum likelihood", "fixed at"),
        ("fit", {"method": "ridge-1"}, "Hoerl|5-fold", "lasso"),
        ("fit", {"method": "ols"}, "no penalty, least squares", "fold"),
        (
            "compare",
            {"methods": "lasso-1,ols", "inner_folds": 3},
            "nested|3-fold|5% level",
            "Molstad",
        ),
        ("stability", {"pairs": 3, "tau": 10}, "Shah and Samworth|3 pairs|fixed at 10", "fold"),
    ],
)
def test_the_methods_are_true_to_the_options(command, options, said, unsaid):
    page = getattr(mcreg, command)(*oracles.problem(), **options).report()
    text, references = section(page, "methods"), section(page, "references")
    assert [phrase for phrase in said.split("|") if phrase not in text] == []
    assert not re.search(unsaid, text)
    for reference in REFERENCES.values():
        assert (reference.short in text) == (reference.title in references)


def test_the_methods_mention_gaps():
    x, y = oracles.problem(missing=0.1)
    x[0, 0] = np.nan
    text = section(mcreg.cv(x, y, tau="inf", impute="mean").report(), "methods")
    assert "Missing responses were left out" in text and "replaced by its mean" in text


def test_the_report_of_a_study():
    sizes = {"n": 30, "p": 10, "q": 3, "setting": 0.4, "replicates": 2, "n_lambda": 4}
    result = mcreg.study(methods="lasso-1,ols", **sizes)
    errors = result.tables["study"].query("metric == 'log_prediction_error'")
    page, best = result.report(), errors.loc[errors["value"].idxmin(), "method"]
    assert f"prediction error is least for {best}." in section(page, "conclusion")
    assert "2 data sets from model 1 (Molstad et al. 2021)" in section(page, "methods")


@pytest.mark.parametrize(
    ("name", "plots"),
    [
        ("cv-lasso", 6),
        ("cv-auto", 6),
        ("cv-nuclear", 7),
        ("cv-per-response", 6),
        ("fit-rank", 7),
        ("compare", 1),
        ("stability", 1),
    ],
)
def test_format_1_has_a_full_report(name, plots):
    page = mcreg.load(FORMAT_1 / name).report()
    assert page.count("<img ") == plots
    assert section(page, "conclusion") and "mcreg 0.1.0" in section(page, "methods")
    assert "delta method" not in page
