"""The literature that a report can cite."""

from dataclasses import dataclass, field

from mcreg.options.glossary import joined

_JASA = "Journal of the American Statistical Association"
_JCGS = "Journal of Computational and Graphical Statistics"
_JRSSB = "Journal of the Royal Statistical Society, Series B"


@dataclass(frozen=True, order=True)
class Reference:
    authors: str  # Semicolons separate the authors, each written as "Surname, Initials".
    year: int
    title: str
    source: str

    @property
    def short(self) -> str:
        names = [author.split(",")[0] for author in self.authors.split("; ")]
        return f"{joined(names) if len(names) < 3 else f'{names[0]} et al.'} {self.year}"

    def __str__(self) -> str:
        return f"{joined(self.authors.split('; '))} ({self.year}). {self.title}. {self.source}."


# The keys of the penalties' references are their values of --penalty.
REFERENCES = {
    "pls": Reference(
        "Wold, S.; Sjöström, M.; Eriksson, L.", 2001,
        "PLS-regression: a basic tool of chemometrics",
        "Chemometrics and Intelligent Laboratory Systems, 58, 109–130",
    ),
    "mean-covariance": Reference(
        "Molstad, A. J.; Weng, G.; Doss, C. R.; Rothman, A. J.", 2021,
        "An explicit mean-covariance parameterization for multivariate response linear regression",
        f"{_JCGS}, 30, 612–621",
    ),
    "reduced rank": Reference(
        "Lian, H.; Kim, Y.", 2016,
        "Nonconvex penalized reduced rank regression and its oracle properties in high dimensions",
        "Journal of Multivariate Analysis. doi:10.1016/j.jmva.2015.09.023",
    ),
    "coco": Reference(
        "Datta, A.; Zou, H.", 2017, "CoCoLasso for high-dimensional error-in-variables regression",
        "The Annals of Statistics, 45, 2400–2426",
    ),
    "lasso": Reference(
        "Tibshirani, R.", 1996, "Regression shrinkage and selection via the lasso",
        f"{_JRSSB}, 58, 267–288",
    ),
    "group": Reference(
        "Yuan, M.; Lin, Y.", 2006,
        "Model selection and estimation in regression with grouped variables",
        f"{_JRSSB}, 68, 49–67",
    ),
    "sparse-group": Reference(
        "Simon, N.; Friedman, J.; Hastie, T.; Tibshirani, R.", 2013, "A sparse-group lasso",
        f"{_JCGS}, 22, 231–245",
    ),
    "scad": Reference(
        "Fan, J.; Li, R.", 2001,
        "Variable selection via nonconcave penalized likelihood and its oracle properties",
        f"{_JASA}, 96, 1348–1360",
    ),
    "mcp": Reference(
        "Zhang, C.-H.", 2010, "Nearly unbiased variable selection under minimax concave penalty",
        "The Annals of Statistics, 38, 894–942",
    ),
    "nuclear": Reference(
        "Yuan, M.; Ekici, A.; Lu, Z.; Monteiro, R.", 2007,
        "Dimension reduction and coefficient estimation in multivariate linear regression",
        f"{_JRSSB}, 69, 329–346",
    ),
    "ridge": Reference(
        "Hoerl, A. E.; Kennard, R. W.", 1970,
        "Ridge regression: biased estimation for nonorthogonal problems",
        "Technometrics, 12, 55–67",
    ),
    "elastic net": Reference(
        "Zou, H.; Hastie, T.", 2005, "Regularization and variable selection via the elastic net",
        f"{_JRSSB}, 67, 301–320",
    ),
    "adaptive": Reference(
        "Zou, H.", 2006, "The adaptive lasso and its oracle properties", f"{_JASA}, 101, 1418–1429"
    ),
    "stacking": Reference(
        "Breiman, L.", 1996, "Stacked regressions", "Machine Learning, 24, 49–64"
    ),
    "paired test": Reference(
        "Nadeau, C.; Bengio, Y.", 2003, "Inference for the generalization error",
        "Machine Learning, 52, 239–281",
    ),
    "false discovery rate": Reference(
        "Benjamini, Y.; Hochberg, Y.", 1995,
        "Controlling the false discovery rate: a practical and powerful approach to multiple "
        "testing",
        f"{_JRSSB}, 57, 289–300",
    ),
    "calibration": Reference(
        "Carroll, R. J.; Ruppert, D.; Stefanski, L. A.; Crainiceanu, C. M.", 2006,
        "Measurement error in nonlinear models: a modern perspective",
        "Second edition. Chapman and Hall/CRC",
    ),
    "single effects": Reference(
        "Wang, G.; Sarkar, A.; Carbonetto, P.; Stephens, M.", 2020,
        "A simple new approach to variable selection in regression, with application to genetic "
        "fine mapping",
        f"{_JRSSB}, 82, 1273–1300",
    ),
    "genomic control": Reference(
        "Devlin, B.; Roeder, K.", 1999, "Genomic control for association studies",
        "Biometrics, 55, 997–1004",
    ),
    "moderated variances": Reference(
        "Smyth, G. K.", 2004,
        "Linear models and empirical Bayes methods for assessing differential expression in "
        "microarray experiments",
        "Statistical Applications in Genetics and Molecular Biology, 3, Article 3",
    ),
    "Bayesian false discovery rate": Reference(
        "Newton, M. A.; Noueiry, A.; Sarkar, D.; Ahlquist, P.", 2004,
        "Detecting differential gene expression with a semiparametric hierarchical mixture method",
        "Biostatistics, 5, 155–176",
    ),
    "stability": Reference(
        "Meinshausen, N.; Bühlmann, P.", 2010, "Stability selection", f"{_JRSSB}, 72, 417–473"
    ),
    "complementary pairs": Reference(
        "Shah, R. D.; Samworth, R. J.", 2013,
        "Variable selection with error control: another look at stability selection",
        f"{_JRSSB}, 75, 55–80",
    ),
}  # fmt: skip
REFERENCES |= {f"group-{name}": REFERENCES[name] for name in ("scad", "mcp")}


@dataclass
class Citations:
    """The references that a text has cited so far."""

    cited: set[Reference] = field(default_factory=set)

    def __call__(self, *keys: str, note: str = "") -> str:
        """Return a space and the citation, which `note` may open. Unknown keys add nothing."""
        references = list(dict.fromkeys(REFERENCES[key] for key in keys if key in REFERENCES))
        self.cited.update(references)
        parts = "; ".join(filter(None, [note, *(each.short for each in references)]))
        return parts and f" ({parts})"
