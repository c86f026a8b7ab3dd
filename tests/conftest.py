from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from mcreg.cli import main

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the outside data sets and reference results are not beside the checkout")
    return folder


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def run(here):
    """Run a command line, and check its exit status."""

    def run(line, status=0):
        result = CliRunner().invoke(main, line, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
