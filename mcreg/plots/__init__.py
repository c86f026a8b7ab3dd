"""Plots by kind, and the report. They are imported on demand, as matplotlib is slow to load."""

# Each kind's function, and the commands whose results it can draw. The first is their default.
KINDS = {
    "cv": ("tuning:error_curves", ("cv", "fit")),
    "path": ("coefficients:paths", ("cv", "fit")),
    "coef": ("coefficients:heat_map", ("cv", "fit")),
    "scores": ("samples:scores", ("cv", "fit")),
    "observed": ("samples:observed", ("cv", "fit")),
    "covariance": ("samples:covariance", ("cv", "fit")),
    "compare": ("findings:comparison", ("compare",)),
    "stability": ("findings:stability", ("stability",)),
    "study": ("findings:box_plots", ("study",)),
}
FORMATS = ("png", "pdf", "svg")
