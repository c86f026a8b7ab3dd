"""The examples in the README and the docs run as they stand."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("page", "language", "written"),
    [
        ("README.md", "sh", "fitted.csv"),
        ("docs/walkthrough.md", "sh", "study/adjusted/coefficients.csv"),
        ("docs/commands.md", "python", "from-python/cv.csv"),
    ],
)
def test_examples_run(here, page, language, written):
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    script = "".join(blocks).replace("pip install .\n", "")
    (here / "sample_data").symlink_to(ROOT / "sample_data")
    program = ["sh", "-ec"] if language == "sh" else [sys.executable, "-c"]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run([*program, script], check=True, env=os.environ | {"PATH": path})
    assert (here / written).stat().st_size > 0
