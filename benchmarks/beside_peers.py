"""mcreg beside its peers, on the same grid and folds. A peer that is not installed is named so."""

import os
import shutil
import subprocess
import sys
from functools import cache
from itertools import product
from pathlib import Path

from benchmarks.measure import (
    GRID,
    PUBLIC,
    WORKLOADS,
    command,
    data_set,
    geometric_mean,
    heading,
    inside,
    label,
    measure,
    median,
    row,
    seconds,
)

HERE = Path(__file__).parent
# adelie holds NumPy back, so it may need an environment of its own.
PYTHONS = {"adelie": os.environ.get("ADELIE_PYTHON", sys.executable), "sklearn": sys.executable}
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
FRESH_SHAPES = [(150, 6000, 12), (3000, 600, 40)]
ABSENT = "not installed"


@cache
def installed(peer: str) -> bool:
    check = ["Rscript", "-e", f"library({peer})"]
    if peer in PYTHONS:
        check = [PYTHONS[peer], "-c", f"import {peer}"]
    return (
        bool(shutil.which(check[0])) and not subprocess.run(check, capture_output=True).returncode
    )


def run_peer(peer: str, job: str, folder: Path, options: dict, limit: float = 1e6):
    """Its seconds and its `kkt`; the seconds are infinite if it is stopped at the limit."""
    inside("write_grid", folder, **options)
    program = (
        [PYTHONS[peer], HERE / "peers.py"] if peer in PYTHONS else ["Rscript", HERE / "peers.R"]
    )
    call = [*program, peer, job, folder, options["penalty"], options["tau"]]
    ran = subprocess.run(
        ["timeout", str(limit), *map(str, call)],
        stdout=subprocess.PIPE,
        env=os.environ | ONE_THREAD,
    )
    if ran.returncode == 124:
        return float("inf"), None
    ran.check_returncode()
    return float(ran.stdout), inside("peer_kkt", folder, **options)


def beside(peer: str, job: str, folder: Path, jobs: int, **options) -> tuple[float | None, list]:
    """The peer's seconds, and cells for it and for mcreg's function."""
    theirs, their_kkt = run_peer(peer, job, folder, options) if installed(peer) else (None, None)
    ours, kkt = inside("timed", job, folder, jobs=jobs, **options)
    if theirs is None:
        return None, [ABSENT, seconds(ours), "", f"{kkt:.0e}"]
    ratio = f"{theirs / ours:.{0 if theirs > 20 * ours else 1}f}×"
    return theirs, [seconds(theirs), seconds(ours), ratio, f"{their_kkt:.0e}, {kkt:.0e}"]


def whole(theirs: float | None, folder: Path, form: str = "parquet", **options) -> str:
    ours = median(*command("cv", folder, form, **options))
    ratio = f", {theirs / ours.seconds:.1f}×" if theirs else ""
    return f"{seconds(ours.seconds)}{ratio}, {ours.megabytes:.0f} MB"


def mcmvr(scratch: Path) -> None:
    columns = "MCMVR", "`mcreg.cv`", "Ratio", "`kkt`", "Whole command"
    heading("Cross-validation against MCMVR", "Data", "τ", *columns)
    for name, tau in (
        ("paper", "1000,100,10,1,0.1"),
        ("nci60", "1000,100,10,1,0.1"),
        ("mid", "30"),
    ):
        if folder := data_set(name, scratch):
            options = GRID | {"penalty": "lasso", "tau": tau}
            theirs, cells = beside("MCMVR", "cv", folder, 2, **options)
            folds = {"samples": folder / "folds.csv", "foldid": "fold"}
            row(name, tau.replace(",", ", "), *cells, whole(theirs, folder, **options, **folds))


def paths(scratch: Path) -> None:
    heading("One path against MCMVR", "Data", "Penalty", "MCMVR", "`mcreg.fit`", "Ratio", "`kkt`")
    for penalty, names in (("lasso", ("paper", "mid", "many")), ("nuclear", ("paper", "nci60"))):
        for name in names:
            if folder := data_set(name, scratch):
                row(
                    name,
                    penalty,
                    *beside("MCMVR", "fit", folder, 1, **GRID, penalty=penalty, tau=30)[1],
                )


def plain(scratch: Path) -> None:
    peers, ratios = ("glmnet", "adelie", "sklearn"), []
    heading("Cross-validation at τ = ∞", "Data", "Penalty", *peers, "`mcreg.cv`", "Ratio")
    for name in [*WORKLOADS, *FRESH_SHAPES]:
        for penalty in ("lasso", "group"):
            folder, options = data_set(name, scratch), GRID | {"penalty": penalty, "tau": "inf"}
            cells, best = [], 1e6
            for peer in peers:
                if not installed(peer):
                    cells.append(ABSENT)
                    continue
                took, kkt = run_peer(peer, "cv", folder, options, limit=4 + 1.5 * best)
                cells.append("slower" if kkt is None else f"{seconds(took)} ({kkt:.0e})")
                best = min(best, took)
            inside("write_grid", folder, **options)
            ours, kkt = inside("timed", "cv", folder, jobs=2, **options)
            ratios += [best / ours] * (best < 1e6 and name in WORKLOADS)
            row(
                label(name),
                penalty,
                *cells,
                f"{seconds(ours)} ({kkt:.0e})",
                f"{best / ours:.1f}×" * (best < 1e6),
            )
    print(f"\nGeometric mean over the five workloads: {geometric_mean(ratios):.1f}×")


def _beside_default_glmnet(
    scratch: Path, title: str, names: tuple, penalties: tuple, responses: int | None = None
) -> None:
    """What users run: every side's defaults, with five folds and one core."""
    heading(title, "Data", "Penalty", "`cv.glmnet`", "`mcreg.cv`", "Ratio")
    ratios = []
    for name, penalty in product(names, penalties):
        if not (folder := data_set(name, scratch, responses)):
            continue
        (ours,) = inside("several", folder, [("cv", {"penalty": penalty, "jobs": 1})])
        if installed("glmnet"):
            call = "Rscript", HERE / "peers.R", "glmnet", "default", folder, penalty, "inf"
            ratios.append((theirs := float(measure(*call, **ONE_THREAD).output)) / ours)
            row(label(name), penalty, seconds(theirs), seconds(ours), f"{ratios[-1]:.1f}×")
        else:
            row(label(name), penalty, ABSENT, seconds(ours), "")
    print(f"\nGeometric mean: {geometric_mean(ratios):.1f}×")


def quick(scratch: Path) -> None:
    _beside_default_glmnet(scratch, "Default runs on public data", PUBLIC, ("lasso", "group"))


def few(scratch: Path) -> None:
    _beside_default_glmnet(scratch, "The first three responses", PUBLIC, ("lasso", "group"), 3)


def traits(scratch: Path) -> None:
    cross = ("traits_with_gaps", 2000, 10_000, 20)
    _beside_default_glmnet(scratch, "Linked markers, and traits with gaps", (cross,), ("lasso",))


def rrpack(scratch: Path) -> None:
    heading("Rank 4 against rrpack", "Data", "`cv.srrr`", "`mcreg.cv`", "Ratio", "`kkt`")
    if folder := data_set("yeast", scratch):
        options = {"scale": "none", "penalty": "group", "tau": "inf", "rank": 4, "n_lambda": 40}
        row("yeast", *beside("rrpack", "cv", folder, 2, **options)[1])


PARTS = quick, few, traits, mcmvr, paths, plain, rrpack
