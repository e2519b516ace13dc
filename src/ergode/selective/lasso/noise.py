"""The noise level of a linear model, from residuals that do not depend on the lasso's penalty."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from ergode.core.errors import InputError
from ergode.core.options import spell_options
from ergode.core.types import Bools, Floats
from ergode.selective.lasso.design import LassoProblem, Matrix

# With fewer degrees of freedom than this left by all columns, a sparse model tells more about the noise.
_ENOUGH = 20
_MOST_GRAM = 5000
# A column's price lies this far beyond the best gain to expect from noise, and further with few rows:
# fitting a column of noise makes p-values too small, while missing a weak signal only costs power.
_MARGIN, _FEW_ROWS = 5.0, 100.0
# The false findings that a wrong choice of the full fit may add, on average, to the 0.02 of a 5% level.
_FLOOD = 1e-4


@dataclass(frozen=True)
class Noise:
    """The residual sum of squares of a least-squares fit, and its degrees of freedom.

    For each column, `fitted` says whether it was in that fit, and `gains` what adding it would explain.
    """

    squares: float
    df: int
    fitted: Bools
    gains: Floats

    @property
    def sigma(self) -> float:
        return float(np.sqrt(self.squares / self.df))


def fits_all_columns(design: Matrix) -> bool:
    return design.shape[1] < min(design.shape[0], _MOST_GRAM)


def estimate_noise(problem: LassoProblem, y: Floats) -> Noise:
    """From the fit on all columns where that leaves enough, and otherwise from a forward stepwise fit."""
    design, intercept = problem.design, problem.intercept
    assert isinstance(design, Matrix)
    n_rows, n_columns = design.shape
    if n_rows < 2 + intercept:
        raise InputError(
            f"{n_rows} rows are too few to measure the noise; bring more, or give {spell_options('sigma')}."
        )
    noise = full = _full(design, y) if fits_all_columns(design) else None
    if full is None or full.df < min(_ENOUGH, n_columns - intercept):
        noise = stepwise(problem, y)
        if full is not None and (extra := noise.df - full.df) > 0:
            ratio = (noise.squares - full.squares) / extra / max(full.sigma**2, 1e-200)
            # A false alarm here means tiny residuals, and every column selected with a tiny p-value.
            noise = full if fdtrc(extra, full.df, ratio) < _FLOOD / n_columns else noise
    if noise is None or noise.squares <= 1e-24 * (y @ y):
        raise InputError(
            "The columns reproduce the response exactly, so there is no noise to measure; leave out the "
            f"column that was made from the response, or give {spell_options('sigma')}."
        )
    return noise


def _full(design: Matrix, y: Floats) -> Noise:
    from scipy.linalg import cho_solve, lapack

    n_rows, n_columns = design.shape
    factor, order, rank, _ = lapack.dpstrf(design.gram(np.ones(n_rows)), tol=1e-12 * n_rows)
    basis, residual, coef = order[:rank] - 1, y, np.zeros(n_columns)
    # Where the fit is close, further passes win back the digits that the normal equations lose.
    for _ in range(3):
        coef[basis] = cho_solve((factor[:rank, :rank], False), design.correlate(residual)[basis])
        before, residual = residual, residual - design.predict(coef)
        if residual @ residual > 1e-3 * (before @ before):
            break
    return Noise(
        float(residual @ residual), int(n_rows - rank), np.ones(n_columns, bool), np.zeros(n_columns)
    )


def stepwise(problem: LassoProblem, y: Floats) -> Noise:
    """Add the covariates and then the best column again and again, and keep the fit that best pays."""
    design, intercept, free = problem.design, problem.intercept, problem.loads == 0
    assert isinstance(design, Matrix)
    n_rows, n_columns = design.shape
    df = n_rows - intercept
    basis = np.empty((min(df // 2, 1000), n_rows))
    residual, scores, lengths = y.copy(), design.correlate(y), np.full(n_columns, float(n_rows))
    fitted, profit, best_profit = np.zeros(n_columns, bool), 0.0, 0.0
    best = Noise(float(y @ y), df, fitted.copy(), scores**2 / lengths)
    gains, squares = best.gains, best.squares
    for step in range(min(len(basis), n_columns)):
        price = 2 * np.log(n_columns) - np.log(step + 1) + _MARGIN + _FEW_ROWS / df
        # Many signals of one size hide each other at first, so the search goes on past a loss.
        if profit < best_profit - 4 * price or gains.max() <= 0 or squares <= 1e-24 * (y @ y):
            break
        owed = free[: len(problem.kept)] & (gains[: len(problem.kept)] > 0)
        new = (owed if owed.any() else gains).argmax(0, keepdims=True)
        column = design.take(new).dense()[:, 0]
        for _ in range(2):
            column = column - (basis[:step] @ column) @ basis[:step]
        basis[step] = column = column / np.linalg.norm(column)
        along, overlap = column @ residual, design.correlate(column)
        residual -= along * column
        scores -= along * overlap
        lengths -= overlap**2
        fitted[new] = True
        gains = np.divide(scores**2, lengths, out=np.zeros(n_columns), where=lengths > 1e-9 * n_rows)
        before, squares = squares, max(float(residual @ residual), 1e-200)
        profit += (df - step - 1) * np.log(before / squares) - price
        if profit > best_profit or owed.any():
            best_profit, best = profit, Noise(squares, df - step - 1, fitted.copy(), gains)
    return best
