"""The kinds of plot. Their modules are imported on demand, because matplotlib is slow to load."""

from typing import NamedTuple


class Kind(NamedTuple):
    function: str  # It is "module:function" within this package.
    heading: str
    shows: str  # This phrase serves --help, and starts the caption in a report.
    commands: tuple[str, ...] = ("cv", "fit")  # The plot draws the results of these commands.
    options: tuple[str, ...] = ()  # It takes these of the options color, responses and newx.


KINDS = {
    "cv": Kind("tuning:error_curves", "Tuning", "how well each value of lambda and tau did"),
    "path": Kind(
        "path:paths",
        "Regularisation path",
        "the coefficients as the penalty weakens",
        options=("responses",),
    ),
    "coef": Kind(
        "coefficients:coefficients",
        "Coefficients",
        "the coefficients of the model",
        options=("responses",),
    ),
    "scores": Kind(
        "scores:scores",
        "Scores",
        "the samples on the leading components of a low-rank model",
        options=("color",),
    ),
    "observed": Kind(
        "observed:observed",
        "Predictions",
        "observed against predicted values",
        options=("color", "responses", "newx"),
    ),
    "residuals": Kind(
        "observed:residuals",
        "Residuals",
        "the residuals against the predicted values",
        options=("color", "responses", "newx"),
    ),
    "influence": Kind(
        "new_samples:influence",
        "Unusual samples",
        "the leverage of each new sample against its distance from the training data",
        options=("newx",),
    ),
    "spectra": Kind(
        "new_samples:spectra", "Spectra", "the predictors of each new sample", options=("newx",)
    ),
    "covariance": Kind(
        "covariance:covariance",
        "Residual correlation",
        "the correlations between the responses' residuals",
        options=("responses",),
    ),
    "compare": Kind(
        "findings:comparison",
        "Test errors",
        "each method's test error, and its difference from the best",
        ("compare",),
    ),
    "heatmap": Kind(
        "loci:heatmap",
        "Loci",
        "the effect of each locus on each response",
        ("infer",),
        ("responses",),
    ),
    "manhattan": Kind(
        "loci:manhattan",
        "Evidence along the predictors",
        "each predictor's marginal p-value, with the credible sets marked",
        ("infer",),
        ("responses",),
    ),
    "effects": Kind(
        "effects:intervals",
        "Leading effects",
        "the standardised effects with the smallest p-values, and their 95% intervals",
        ("infer",),
        ("responses",),
    ),
    "qq": Kind(
        "effects:quantiles",
        "p-values",
        "the p-values, which would lie on or below the line if there were no effects",
        ("infer",),
        ("responses",),
    ),
    "stability": Kind(
        "findings:stability",
        "Selection frequencies",
        "the share of the half-samples that kept each leading candidate",
        ("stability",),
    ),
    "study": Kind(
        "findings:box_plots", "Replicates", "box plots of the replicates of a study", ("study",)
    ),
}
# A report has the result first, and the tuning last.
LEADING, LAST = ("observed", "residuals", "influence", "spectra"), ("path", "cv")
FORMATS = ("png", "pdf", "svg")
