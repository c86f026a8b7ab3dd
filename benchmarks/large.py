"""Large predictors in compact form: PLINK genotypes, and a sparse matrix.

adelie needs NumPy 1, so ADELIE_PYTHON may name the interpreter of another environment, which must
also have bed-reader. The work runs in child processes, and only they import the libraries.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.measure import MCREG, SEED, Measurement, heading, label, measure, row, seconds

GENOTYPES, SPARSE = (3_000, 200_000, 8), (20_000, 20_000, 8)
ADELIE_PYTHON = os.environ.get("ADELIE_PYTHON", sys.executable)
_DENSITY, _MISSING = 0.02, 0.01
_CAUSAL = 50  # predictors, which explain half of each response's variance
_LINKED, _RECOMBINATION = 50, 0.1  # variants in a block, and the chance of a break between two
_CORES = 2


def genotypes(scratch: Path) -> None:
    heading(f"Genotypes, {label(GENOTYPES)}, two cores", "Run", "Time", "Peak memory", "Target")
    _child(sys.executable, "write_genotypes", scratch, *GENOTYPES)
    cv = MCREG, "cv", scratch / "X.bed", scratch / "Y.csv", "--impute=mean", f"--jobs={_CORES}"
    cv += "-q", "-o", scratch / "genotypes", "--overwrite"
    _report("Default `cv`", measure(*cv), "600 s, 1,600 MB")
    _report("`cv --penalty group --tau inf`", measure(*cv, "--penalty=group", "--tau=inf"))
    _report("`infer`", measure(MCREG, "infer", *cv[2:]), "600 s, 2,000 MB")
    name = "adelie's `cv_grpnet` on `snp_unphased`"
    if subprocess.run([ADELIE_PYTHON, "-c", "import adelie"], capture_output=True).returncode:
        row(name, "not measured: adelie is not installed; see ADELIE_PYTHON", "", "")
        return
    _child(ADELIE_PYTHON, "convert_for_adelie", scratch)
    ratio = _child(sys.executable, "lambda_ratio", scratch / "genotypes").output
    _report(name, _child(ADELIE_PYTHON, "adelie_cv", scratch, *json.loads(ratio)))


def sparse(scratch: Path) -> None:
    title = f"A sparse matrix, {label(SPARSE)} at {_DENSITY:.0%} density, two cores"
    heading(title, "Run", "Time", "Peak memory", "Target")
    _child(sys.executable, "write_sparse", scratch, *SPARSE)
    _report("Default `mcreg.cv`", _child(sys.executable, "sparse_cv", scratch, _CORES), "1,500 MB")


def _child(python: str, function: str, *arguments: object) -> Measurement:
    return measure(python, "-m", "benchmarks.large", json.dumps([function, arguments], default=str))


def _report(name: str, run: Measurement, target: str = "") -> None:
    row(name, seconds(run.seconds), f"{run.megabytes:,.0f} MB", target)


def _responses(causal, q, rng):
    signal = causal @ rng.normal(size=(causal.shape[1], q))
    return signal / signal.std(axis=0) + rng.normal(size=signal.shape)


def write_genotypes(folder, n, p, q):
    """Variants in blocks of linkage, with minor allele frequencies from 0.05 to 0.5."""
    import numpy as np
    import pandas as pd
    from bed_reader import create_bed

    rng, ids, causal = np.random.default_rng(SEED), [f"s{i}" for i in range(n)], []
    chosen, haplotypes = set(rng.choice(p, _CAUSAL, replace=False).tolist()), np.empty((2, n))
    with create_bed(f"{folder}/X.bed", n, p, {"iid": ids}) as bed:
        for j in range(p):
            if j % _LINKED == 0:
                frequency, haplotypes = rng.uniform(0.05, 0.5), rng.random((2, n))
            breaks = rng.random((2, n)) < _RECOMBINATION
            haplotypes[breaks] = rng.random(breaks.sum())
            counts = (haplotypes < frequency).sum(axis=0, dtype=float)
            causal += [counts] * (j in chosen)
            bed.write(np.where(rng.random(n) < _MISSING, np.nan, counts))
    y = pd.DataFrame(_responses(np.array(causal).T, q, rng), pd.Index(ids, name="IID"))
    y.add_prefix("trait").to_csv(f"{folder}/Y.csv")


def lambda_ratio(result):
    """The number of values of λ that mcreg fitted, and the ratio of the last to the first."""
    import mcreg

    lambdas = mcreg.load(result).path["lambda"]
    return len(lambdas), lambdas.min() / lambdas.max()


def convert_for_adelie(folder):
    import adelie
    from bed_reader import open_bed

    calls = open_bed(f"{folder}/X.bed").read(dtype="int8")  # A negative value is missing in both.
    adelie.io.snp_unphased(f"{folder}/X.snpdat").write(calls)


def adelie_cv(folder, n_lambda, ratio):
    """Five folds of the group lasso on standardised data, over the same range of λ."""
    import adelie
    import numpy as np

    y = np.genfromtxt(f"{folder}/Y.csv", delimiter=",", skip_header=1)[:, 1:]
    calls = adelie.io.snp_unphased(f"{folder}/X.snpdat")
    x = adelie.matrix.snp_unphased(calls, n_threads=_CORES)
    x = adelie.matrix.standardize(x, n_threads=_CORES)
    glm = adelie.glm.multigaussian(np.ascontiguousarray(y / y.std(axis=0)))
    options = {"n_threads": _CORES, "progress_bar": False}
    found = adelie.cv_grpnet(x, glm, min_ratio=ratio, lmda_path_size=n_lambda, seed=SEED, **options)
    adelie.grpnet(x, glm, lmda_path=found.lmdas, early_exit=False, **options)


def write_sparse(folder, n, p, q):
    import numpy as np
    import scipy.sparse

    rng = np.random.default_rng(SEED)
    x = scipy.sparse.random_array((n, p), density=_DENSITY, format="csr", random_state=rng)
    x.data = 1.0 + rng.poisson(1, x.nnz)
    scipy.sparse.save_npz(f"{folder}/X.npz", x, compressed=False)
    np.save(f"{folder}/Y.npy", _responses(x[:, :_CAUSAL].toarray(), q, rng))


def sparse_cv(folder, jobs):
    import numpy as np
    import scipy.sparse

    import mcreg

    x, y = scipy.sparse.load_npz(f"{folder}/X.npz"), np.load(f"{folder}/Y.npy")
    mcreg.cv(x, y, jobs=jobs, quiet=True)


PARTS = genotypes, sparse

if __name__ == "__main__":
    function, arguments = json.loads(sys.argv[1])
    print(json.dumps(globals()[function](*arguments)))
