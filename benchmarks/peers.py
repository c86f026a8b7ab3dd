"""Cross-validates with adelie or scikit-learn on two cores, as peers.R does with the R packages."""

import multiprocessing
import os
import sys
import time

import numpy as np

peer, _, folder, penalty, _ = sys.argv[1:]
os.chdir(folder)
folds, lambdas = np.loadtxt("folds.csv", skiprows=1), np.loadtxt("lambda.txt") / 2
X, Y = (np.fromfile(name).reshape(-1, len(folds)).T for name in ("X.bin", "Y.bin"))

if peer == "adelie":
    import adelie

    def paths(x, y):
        """The coefficients, with a row for each λ: of each response in turn, or of all at once."""
        plain = {"progress_bar": False, "early_exit": False, "intercept": False}
        if penalty == "group":
            model, weights = adelie.glm.multigaussian(y), np.ones(x.shape[1])
            grid = lambdas / y.shape[1]
            return [adelie.grpnet(x, model, lmda_path=grid, penalty=weights, **plain).betas]
        models = map(adelie.glm.gaussian, y.T.copy())
        return [adelie.grpnet(x, model, lmda_path=lambdas, **plain).betas for model in models]

else:
    from sklearn.linear_model import lasso_path

    def paths(x, y):
        if penalty == "group":
            return [lasso_path(x, y, alphas=lambdas)[1].T.reshape(len(lambdas), -1)]
        gram = x.T @ x if len(x) > x.shape[1] else False
        quick = {"precompute": gram, "copy_X": False, "check_input": False}
        return [
            lasso_path(x, own, alphas=lambdas, Xy=None if gram is False else x.T @ own, **quick)[
                1
            ].T
            for own in y.T.copy()
        ]


def fold(number):
    held = folds == number
    x, y = np.asfortranarray(X[~held]), Y[~held]
    test = X[held] - x.mean(axis=0)
    x -= x.mean(axis=0)
    found = paths(x, y - y.mean(axis=0))
    if penalty == "group":
        matrices = [found[0][[i]].reshape((X.shape[1], -1)) for i in range(len(lambdas))]
        return [test @ b for b in matrices] if number else matrices[-1]
    return [path @ test.T for path in found] if number else [path[[-1]] for path in found]


def dense(part):
    return part.toarray() if hasattr(part, "toarray") else part


start = time.perf_counter()
with multiprocessing.get_context("fork").Pool(2) as pool:
    last = pool.map(fold, range(6), 1)[0]
print(time.perf_counter() - start)
(dense(last).T if penalty == "group" else np.vstack([dense(row) for row in last])).tofile("B.bin")
