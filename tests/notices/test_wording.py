"""A notice is a code with fields, and the catalogue words it for each audience."""

import json
import re
from pathlib import Path

import numpy as np
import oracles
import pytest

import mcreg
from mcreg.errors import flag
from mcreg.notices import Notice
from mcreg.notices.catalogue import CATALOGUE
from mcreg.notices.wording import Audience
from mcreg.options.commands import COMMANDS, options_of


def test_options_are_flags_on_the_command_line_and_keywords_in_python():
    notice = Notice("unsuitable_concavity", variance=40.0)
    assert notice.text().endswith("with --scale x.")
    assert notice.text(Audience.PYTHON).endswith('with `scale="x"`.')
    notice = Notice("possible_missing_code", source="X", value="-9", columns=["a"], codes=["-9"])
    assert notice.text().endswith("give --na=-9.")
    assert notice.text(Audience.PYTHON).endswith("give `na=['-9']`.")


@pytest.mark.parametrize("audience", Audience)
def test_the_users_text_is_never_read_as_part_of_the_sentence(audience):
    name = "[a|b] {names} --tol 5"
    assert f"'{name}'" in Notice("duplicated_predictors", names=[name]).text(audience)


def test_a_report_names_no_sample_and_no_folder():
    notice = Notice(
        "matched_loosely", first="/ward/X.csv", second="Y", sample="a", other_sample="A"
    )
    assert notice.text().endswith("/ward/X.csv and Y were matched loosely, such as 'a' with 'A'.")
    assert notice.text(Audience.REPORT) == "The ids of X.csv and Y were matched loosely."


def test_every_sentence_is_used_and_names_only_real_options():
    files = (each for each in Path(mcreg.__file__).parent.rglob("*.py") if each.stem != "catalogue")
    source = "".join(each.read_text() for each in files)
    assert [code for code in CATALOGUE if f'"{code}"' not in source] == []
    assert set(re.findall(r'(?:Notice|\.notice|naming)\(\s*"(\w+)"', source)) <= CATALOGUE.keys()
    flags = {flag(option.name) for command in COMMANDS for option in options_of(command)}
    assert set(re.findall(r"--[a-z-]+", " ".join(CATALOGUE.values()))) <= flags


def test_a_script_can_test_run_json_for_a_notice(run, here):
    x, y = oracles.frames()
    y.iloc[:3, 0] = np.nan
    result = mcreg.cv(x, y, tau=10, lambda_=[5, 0.01], max_iter=2, out="out")
    stored = json.loads(Path("out/run.json").read_text())
    details = {each["code"]: each for each in stored["notice_details"]}
    assert details["missing_responses"]["count"] == 3 and "unconverged" in details
    assert len(stored["notices"]) == len(details)
    assert "`max_iter`" in result.summary() and "--max-iter" in run("summary out").stdout


def test_numpy_scalars_are_stored_as_plain_values():
    notice = Notice("constant_responses", names=[np.str_("a")], adjusted=np.True_, n=np.int64(2))
    stored = json.loads(json.dumps(notice.to_json()))
    assert stored == {"code": "constant_responses", "names": ["a"], "adjusted": True, "n": 2}


def test_a_notice_shows_its_code_and_its_sentence_at_the_prompt():
    assert repr(Notice("largest_tau")).startswith("Notice('largest_tau': The best tau is")


@pytest.mark.parametrize("selected", [True, False])
def test_a_report_tells_of_no_signal_once(selected):
    x, y = oracles.frames()
    result = mcreg.cv(x, y, tau="inf", lambda_=[100, 50])
    other = 150 - result.selected["lambda"]
    page = result.report(lambda_=None if selected else other)
    before, after = page.split(result.notice("no_signal").text())
    assert ("<h2>Notes</h2>" in before) != selected and after
