"""The design matrix: the standardised X, as the losses and the solver read it.

It is held transposed, with a row for each variable, so that inner loops run along the samples.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from mcreg.arrays import Floats, Ints, aligned


class DesignMatrix:
    """A design matrix that holds its own numbers. `StandardisedDesign` computes them on demand."""

    # Its first variables may be *terms*: the intercept and the covariates. These are the starts,
    # the samples and the values of their nonzeros.
    terms: tuple[Ints, Ints, Floats] = np.zeros(1, np.intp), np.empty(0, np.intp), np.empty(0)

    @property
    def term_count(self) -> int:
        return self.terms[0].size - 1

    def __init__(self, xt: Floats) -> None:
        self._xt, self.variables = xt, len(xt)

    def rows(self, which: Ints) -> Floats:
        """The rows of X' for some variables, which must be listed in increasing order."""
        if which.size == self.variables:
            return self._xt
        out = aligned(which.size, self._xt.shape[1])
        return self._xt.take(which, 0, out, "clip")  # this mode writes to `out` without a buffer

    def whole(self) -> Floats:
        return self.rows(np.arange(self.variables))

    def times(self, a: Floats, slack: float = 0.0) -> Floats:
        """X'a, in which each entry may be off by `slack`."""
        return self._xt @ a

    @cached_property
    def squares(self) -> Floats:
        """Each variable's sum of squares."""
        return np.einsum("ji,ji->j", self._xt, self._xt)


class WithTerms(DesignMatrix):
    """The terms, held as a sparse matrix, followed by the predictors."""

    def __init__(self, terms: Floats, predictors: DesignMatrix) -> None:
        from scipy.sparse import csr_array

        # A term that is mostly nonzero keeps its zeros too, so that it can be read in one run.
        stored = (terms != 0) | (2 * np.count_nonzero(terms, axis=1) > terms.shape[1])[:, None]
        self.terms = (
            np.r_[0, stored.sum(axis=1).cumsum()],
            np.nonzero(stored)[1].copy(),
            terms[stored],
        )
        self._terms, self._predictors = csr_array(self.terms[::-1], terms.shape), predictors
        self.variables = len(terms) + predictors.variables

    def rows(self, which: Ints) -> Floats:
        terms, others = np.split(which, [which.searchsorted(self.term_count)])
        predictors = self._predictors.rows(others - self.term_count)
        return np.vstack([self._terms[terms].toarray(), predictors]) if terms.size else predictors

    def times(self, a: Floats, slack: float = 0.0) -> Floats:
        product = self._predictors.times(a, slack)
        return np.concatenate([self._terms @ a, product], dtype=product.dtype)

    @cached_property
    def squares(self) -> Floats:
        return np.r_[self._terms.power(2).sum(axis=1), self._predictors.squares]
