"""Small data sets, and the method's formulas written plainly, sharing no code with the package."""

import numpy as np
import pandas as pd


def problem(n=40, p=12, q=4, seed=0, noise=1.0, missing=0.0):
    """Correlated predictors in mixed units, of which the first three matter."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1))
    y = x[:, :3] @ rng.normal(size=(min(p, 3), q)) + noise * rng.normal(size=(n, q))
    y[rng.random(y.shape) < missing] = np.nan
    return x * rng.uniform(0.5, 2, p) + rng.normal(size=p), y + rng.normal(size=q)


def frames(**shape):
    """A problem with names and ids, whose values survive any way of writing them."""
    x, y = problem(**shape)
    ids = pd.Index([f"s{i:02}" for i in range(len(x))], name="id")
    return tuple(
        pd.DataFrame(values.round(4), ids).rename(columns=lambda j, c=letter: f"{c}{j + 1}")
        for values, letter in ((x, "x"), (y, "y"))
    )


def spectra():
    """Centred, collinear predictors."""
    rng = np.random.default_rng(5)
    peaks = np.exp(-((np.linspace(0, 1, 40) - np.linspace(0, 1, 12)[:, None]) ** 2) / 0.1)
    amounts = rng.normal(size=(50, 12))
    x = amounts @ peaks + 1e-4 * rng.normal(size=(50, 40))
    y = amounts[:, [2, 5, 9]] + 0.05 * rng.normal(size=(50, 3))
    return x - x.mean(axis=0), y


def at_row(result, row):
    """The coefficients of one row of the path."""
    return result.matrix(result.tables["path"].loc[row].dropna().to_dict())


def slopes(result, **choice):
    return result.coef(**choice).to_numpy()[len(result.schema.fixed) :]


def loss(x, y, b, tau, phi=None, weights=None):
    phi = np.ones(len(b)) if phi is None else phi
    weights = np.ones(len(x)) if weights is None else weights / weights.mean()
    residual = np.nan_to_num(y - x @ b)
    w = np.linalg.inv(np.eye(b.shape[1]) + b.T @ np.diag(phi) @ b / tau)
    return np.trace(np.diag(weights) @ residual @ w @ residual.T) / len(x)


def gradient(x, y, b, tau, phi=None):
    phi = np.ones(len(b)) if phi is None else phi
    w = np.linalg.inv(np.eye(b.shape[1]) + b.T @ np.diag(phi) @ b / tau)
    a = np.nan_to_num(y - x @ b) @ w
    return -2 / len(x) * (x.T @ (a * ~np.isnan(y)) + np.diag(phi) @ b @ a.T @ a / tau)


def differences(function, point, step=1e-6):
    """Central differences of a function at each entry of a point."""
    moves = step * np.eye(point.size).reshape(-1, *point.shape)
    return np.array([(function(point + d) - function(point - d)) / (2 * step) for d in moves])


def folded(name, b, level):
    """For SCAD and MCP: the units of b, their norms, and 2 J and its slope there, l = level / 2."""
    units = b if name.startswith("group") else b.reshape(-1, 1)
    t = np.linalg.norm(units, axis=1)
    half = np.broadcast_to(np.reshape(level, (-1, 1)) / 2, b.shape).reshape(units.shape)[:, 0]
    if name.endswith("mcp"):
        j = np.where(t < 3 * half, half * t - t**2 / 6, 1.5 * half**2)
        return units, t, 2 * j, 2 * np.maximum(half - t / 3, 0)
    middle = (8 * half * t - t**2 - half**2) / 6
    j = np.select([t <= half, t < 4 * half], [half * t, middle], 2.5 * half**2)
    return units, t, 2 * j, 2 * np.where(t <= half, half, np.maximum(4 * half - t, 0) / 3)


def is_folded(name):
    return name.endswith(("scad", "mcp"))


def penalty(name, b, level, mix=0.5):
    """`level` is λ, times any factors by row."""
    if is_folded(name):
        return folded(name, b, level)[2].sum()
    b = b * np.reshape(level, (-1, 1)) ** (0.5 if name == "ridge" else 1)
    lasso, group = np.abs(b).sum(), np.linalg.norm(b, axis=1).sum()
    return {
        "lasso": lasso,
        "group": group,
        "sparse-group": mix * lasso + (1 - mix) * group,
        "nuclear": np.linalg.svd(b, compute_uv=False).sum(),
        "ridge": (b**2).sum() / 2,
        "none": 0.0,
    }[name]


def distance(name, b, g, level, mix=0.5, alpha=1):
    """The largest distance of −g from the subdifferential of α × the penalty."""
    if is_folded(name):
        units, t, _, slope = folded(name, b, level)
        gap = g.reshape(units.shape) + units * (alpha * slope / np.where(t, t, 1))[:, None]
        return (np.linalg.norm(gap, axis=1) - alpha * slope * (t == 0)).max(initial=0)
    level = alpha * level
    if name == "nuclear":
        u, d, vt = np.linalg.svd(b)
        r = int((d > 1e-12 * d[0]).sum())
        gap = u.T @ g @ vt.T
        gap[:r, :r] += level * np.eye(r)
        left, d, right = np.linalg.svd(gap[r:, r:], full_matrices=False)
        gap[r:, r:] = left * np.maximum(d - level, 0) @ right
        return np.abs(u @ gap @ vt).max()
    if name == "ridge":
        return np.abs(g + np.reshape(level, (-1, 1)) * b).max() / np.abs(b).max()
    mix = {"lasso": 1, "group": 0}.get(name, mix)
    worst = 0.0
    for row, slope, weight in zip(b, g, np.broadcast_to(level, len(b)), strict=True):
        norm = np.linalg.norm(row)
        slope = slope + weight * (mix * np.sign(row) + (1 - mix) * row / (norm or 1))
        gap = np.maximum(np.abs(slope) - weight * mix * (row == 0), 0)
        size = gap.max() if name == "lasso" else np.linalg.norm(gap)
        worst = max(worst, size - weight * (1 - mix) * (norm == 0))
    return worst
