"""File names that are not UTF-8, and terminals that cannot show every character."""

import json
import os
import subprocess
import sys
from pathlib import Path

import oracles
import pytest

LATIN_1 = os.fsdecode("données".encode("latin-1"))
POINT = "--tau 5 --lambda 0.1"


@pytest.fixture(autouse=True)
def tables(here):
    x, y = oracles.frames()
    x.rename(columns={"x1": "Aβ42"}).to_csv("X.csv")
    y.rename(columns={"y1": "τ"}).to_csv("Y.csv")


def mcreg(line, encoding, status=0):
    done = subprocess.run(
        [sys.executable, "-m", "mcreg", *line.split()],
        env=os.environ | {"PYTHONIOENCODING": encoding},
        capture_output=True,
    )
    assert done.returncode == status, done.stderr
    return done


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_a_narrow_terminal_gets_escapes_and_a_table_stays_utf_8(encoding):
    assert b"--tau" in mcreg("cv --help", encoding).stdout
    assert b"mcreg-cv" in mcreg(f"cv {POINT}", encoding).stdout
    assert "Aβ42".encode() in mcreg("coef mcreg-cv", encoding).stdout
    assert b"cannot be read" in mcreg("cv β.csv Y.csv", encoding, status=2).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_latin_1_file_names(run):
    os.rename("X.csv", f"{LATIN_1}.csv")
    for _ in range(2):  # The second run must recognise the result as its own.
        run(f"cv {LATIN_1}.csv Y.csv {POINT} -o out")
    recorded = json.loads(Path("out/run.json").read_bytes().decode("utf-8"))
    assert "donn\\xe9es.csv" in [each["source"] for each in recorded["inputs"].values()]
    os.rename("out", LATIN_1)
    assert b"donn\\udce9es" in mcreg(f"summary {LATIN_1}", "utf-8").stdout
    run(f"report {LATIN_1} -o {LATIN_1}.html")
    assert "xe9es.csv" in Path(f"{LATIN_1}.html").read_bytes().decode("utf-8")
    assert "replace the input" in run(f"coef {LATIN_1} -o {LATIN_1}.csv", status=2).stderr
    run(f"plot {LATIN_1} -o {LATIN_1}.svg")
    run(f"predict {LATIN_1} {LATIN_1}.csv -o {LATIN_1}.txt")
    assert Path(f"{LATIN_1}.txt").read_text("utf-8").startswith("id,τ")
