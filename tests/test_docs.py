"""Every example in the README, the docs and --help runs as it stands."""

import os
import re
import shutil
import socket
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from reference import pages, reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
STUDIES = "README.md", "docs/prediction.md", "docs/genotypes.md", "docs/measurement.md"
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


def examples(page, language):
    text = (ROOT / page).read_text("utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def execute(*command, **environment):
    if not Path("sample_data").exists():
        Path("sample_data").symlink_to(ROOT / "sample_data")
    subprocess.run(command, check=True, env=os.environ | {"PATH": PATH} | environment)


@pytest.mark.parametrize(
    ("page", "written"),
    [
        ("README.md", "report.html"),
        ("docs/prediction.md", "distances.csv"),
        ("docs/choosing.md", "stable.png"),
        ("docs/inference.md", "report.html"),
        ("docs/measurement.md", "spectra/transforms.csv"),
        ("docs/genotypes.md", "family-study/predicted.csv"),
        ("docs/input.md", "forced/coefficients.csv"),
        ("docs/commands.md", "same.csv"),
        ("docs/results.md", "model/coefficients.csv"),
        ("docs/plots.md", "report.html"),
    ],
)
def test_shell_examples(here, page, written, capfd):
    execute("sh", "-ec", "".join(examples(page, "sh")).replace("pip install .\n", ""))
    assert (here / written).stat().st_size > 0
    if page in STUDIES:
        printed = list(map(words_and_numbers, capfd.readouterr().out.splitlines()))
        pasted = [line for block in examples(page, "text") for line in block.splitlines()]
        results = [line for line in pasted if re.search(r"\d to -?\d|\d%|^Expected error", line)]
        assert results
        assert [line for line in results if not is_among(line, printed)] == []


def words_and_numbers(line):
    number = r"-?\d+\.\d+"
    return re.sub(number, "#", line).split(), list(map(float, re.findall(number, line)))


def is_among(line, printed):
    """Another machine may select a neighbouring grid point, so the last digits can differ."""
    words, numbers = words_and_numbers(line)
    return any(own == words and values == pytest.approx(numbers, 0.05) for own, values in printed)


def test_the_introduction_shows_a_case_where_the_covariance_model_helps(here):
    execute("sh", "-ec", "".join(examples("docs/introduction.md", "sh")))
    assert '"verdict": "helps"' in (here / "mcreg-cv/run.json").read_text()


def test_python_examples(here):
    execute(sys.executable, "-c", "".join(examples("docs/python.md", "python")))
    assert (here / "from-python/cv.csv").exists()


def test_cluster_examples(here):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    script = "".join(examples("docs/clusters.md", "sh")).replace("8786", port)
    execute("sh", "-ec", f"trap 'kill $workers $scheduler 2>/dev/null || true' EXIT\n{script}")
    assert (here / "mcreg-compare/compare.csv").exists()
    shutil.rmtree("results")
    (array,) = examples("docs/clusters.md", "bash")
    execute("bash", "-ec", array, SLURM_ARRAY_TASK_ID="2", SLURM_CPUS_PER_TASK="1")
    assert os.listdir("results") == ["site2"]


@pytest.mark.parametrize(("block", "package"), [(0, "stats"), (1, "glmnet"), (2, "MCMVR")])
def test_r_examples(here, block, package):
    check = ["Rscript", "-e", f"library({package})"]
    if not shutil.which("Rscript") or subprocess.run(check, capture_output=True).returncode:
        pytest.skip(f"R with {package} is not installed")
    blocks = examples("docs/r.md", "r")
    Path("page.R").write_text(blocks[0] + blocks[block] * bool(block))
    # R puts the system's libraries first, among which there may be another Python's.
    execute("Rscript", "page.R", R_LD_LIBRARY_PATH=sysconfig.get_config_var("LIBDIR"))
    assert (here / "tuned/cv.csv").exists()


def test_the_commands_of_the_evidence_run_at_a_small_size(run):
    lines = re.findall("^mcreg (study .*)", "".join(examples("docs/simulations.md", "sh")), re.M)
    assert lines
    for line in lines:
        small = "--setting 10" if "low-dim" in line else "--setting 1 --p 10"
        line = re.sub(r"--(setting|n-lambda) \S+", "", line)
        assert "Results" in run(f"{line} {small} --n 30 --q 5 --replicates 1 --n-lambda 3").stdout


def test_the_examples_in_help(run, here):
    run("simulate --n 30 --p 12 --q 4 -o .")
    visits = "".join(f"{20 + i},{'FM'[i % 2]},p{i // 3}\n" for i in range(30))
    (here / "visits.csv").write_text("age,sex,patient\n" + visits)
    lines = [line for _, text in pages() for line in re.findall("^ *mcreg (.*)", text, re.M)]
    assert len(lines) > 20
    for line in lines:
        if line.split()[0] in ("cv", "fit", "simulate"):
            line += " --overwrite"
        run(line.replace("--model 1 --methods", "--n 30 --p 12 --q 4 --methods"))


def test_the_reference_is_current():
    written = (ROOT / "docs/reference.md").read_text("utf-8")
    assert written.split() == reference().split(), "run make reference"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([\w./]*)#?([\w-]*)\)", page.read_text("utf-8")):
        linked = (page.parent / (target or page)).read_text("utf-8", "replace")  # or an image
        headings = re.findall("^#+ (.*)", linked, re.M)
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
        ]


def test_completion(here):
    script = (
        'eval "$(mcreg completion bash)"; COMP_WORDS=(mcreg cv --penalty lasso,gr); COMP_CWORD=3\n'
    )
    script += '_mcreg_completion mcreg; echo "${COMPREPLY[@]}" > words'
    execute("bash", "-ec", script)
    assert (here / "words").read_text().split() == [
        "lasso,group",
        "lasso,group-scad",
        "lasso,group-mcp",
    ]
