"""`u_statistic`: check the input, choose the algorithm, and pack the result."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ergode.chains.kernels import Kernel, KernelMatrix, alike
from ergode.chains.pairs import ranks, sums
from ergode.chains.pairs.ordered import count_stretches, ordered_law
from ergode.chains.pairs.result import ALTERNATIVES, ErrorLaw, UStatistic
from ergode.chains.pairs.rotation import symmetric_law
from ergode.chains.pairs.student import (
    NoVerdict,
    StudentLaw,
    joint_memory,
    require_length,
    samples_spread,
    sum_spread,
)
from ergode.chains.pairs.trend import MixtureLaw, trend_law
from ergode.core.columns.arrays import as_numbers, as_series, floats
from ergode.core.errors import InputError, check_choice
from ergode.core.options import spell_options
from ergode.core.runtime.seeds import draw_seed
from ergode.core.stats.ranks import rank
from ergode.core.types import Bools, Floats, Seed

MOST_ROWS = 50_000_000
_LEAST_IN_A_GROUP = 18


class _Named(NamedTuple):
    title: str
    null: float | None
    range: tuple[float, float]
    options: tuple[str, ...]


_GROUPED = ("y", "groups", "weights", "covariates")
_BUILT_IN = {
    "gini": _Named("Gini's mean difference", None, (0, np.inf), ("weights",)),
    "kendall": _Named("Kendall's τ", 0.0, (-1, 1), ("y", "weights")),
    "average_precision": _Named("Average-precision correlation", 0.0, (-1, 1), ("y",)),
    "auc": _Named("Area under the ROC curve", 0.5, (0, 1), _GROUPED),
    "wilcoxon": _Named("Wilcoxon's statistic", 0.5, (0, 1), _GROUPED),
}
_GENERAL = _Named("U-statistic", 0.0, (-np.inf, np.inf), ("weights",))


class _Estimate(NamedTuple):
    """`calibrate` returns the law and whether the kernel looks degenerate, or raises `NoVerdict`."""

    statistic: float
    n: int
    calibrate: Callable[[], tuple[ErrorLaw, bool]]


def u_statistic(
    x: ArrayLike,
    kernel: str | Kernel,
    y: ArrayLike | None = None,
    *,
    groups: ArrayLike | None = None,
    weights: ArrayLike | Kernel | None = None,
    covariates: ArrayLike | None = None,
    null: float | None = None,
    alternative: str = "two-sided",
    hidden_walk: bool = False,
    rng: Seed = 0,
) -> UStatistic:
    """A U-statistic of order two, the mean of a kernel over pairs, with inference that allows for dependence.

    The statistic is Σ a_ij h(x_i, x_j) / Σ a_ij over i < j.

    Parameters
    ----------
    x : array of shape (n,) or (n, ...)
        A stationary series, in time order.
    kernel : str or function
        ``"gini"``: the mean of |x_i - x_j|.
        ``"kendall"``: τ-b of `x` and `y`, of the two columns of `x`, or of `x` and time.
        ``"average_precision"``: like τ, but the lowest values of `y` (or the first rows) count most.
        ``"auc"``: the area under the ROC curve of the scores `x` for the labels `y`.
        ``"wilcoxon"``: P(X < Y) + P(X = Y)/2 for the samples `x` and `y`, or for two `groups` within `x`.
        A function: ``kernel(A, B)[i, j]`` is h(A[i], B[j]). It may also be elementwise.
    y : array, optional
    groups : array of shape (n,), optional
        Two labels. The one that sorts last is the positive class, or Wilcoxon's second sample.
    weights : array of shape (n,), or function, optional
        An array gives a_ij = w_i w_j. A function gives a_ij for arrays of positions i < j, counted from 0.
    covariates : array of shape (n,) or (n, p), optional
        Confounders of two groups. Each row is weighted by 1 / P(its group | covariates).
    null : float, optional
        The value to test: by default 0, 0.5 for two groups, and none for ``"gini"``.
    alternative : {"two-sided", "less", "greater"}
    hidden_walk : bool
        For a test against time: hold the level even if a random walk is hidden under the noise. A trend must
        then be at least twice as large to be found.
    rng : seed or Generator
        For the calibration of kernels that are degenerate or nearly so.

    References
    ----------
    - Hoeffding (1948). A class of statistics with asymptotically normal distribution. Annals of Mathematical
      Statistics 19.
    - Lazarus, Lewis, Stock and Watson (2018). HAR inference: recommendations for practice. Journal of
      Business & Economic Statistics 36.

    Examples
    --------
    >>> from ergode.chains import autoregressive_chain
    >>> x = autoregressive_chain(2000, 0.8, noise=0.6, rng=0)
    >>> low, high = u_statistic(x, "gini").confidence_interval(0.95)
    >>> bool(low < 2 / np.sqrt(np.pi) < high)
    True
    """
    check_choice(alternative, "alternative", ALTERNATIVES)
    if not callable(kernel):
        check_choice(kernel, "kernel, unless it is a function,", _BUILT_IN)
    named = _BUILT_IN[kernel] if isinstance(kernel, str) else _GENERAL
    for option, value in zip(_GROUPED, (y, groups, weights, covariates), strict=True):
        if value is not None and option not in named.options:
            raise InputError(f"{named.title} takes no {option}; it takes {' and '.join(named.options)}.")
    if null is not None and not np.isfinite(null):
        raise InputError(f"null must be a finite number; got {null!r}.")
    data = _rows(x)
    if "y" in named.options and y is None and groups is None and data.shape[1:] == (2,):
        data, y = data.T

    if kernel in ("auc", "wilcoxon"):
        estimate = _two_groups(*_grouped(as_series(data, "x"), kernel, y, groups), weights, covariates)
    elif kernel in ("kendall", "average_precision"):
        estimate = _correlation(as_series(data, "x"), kernel, y, weights, hidden_walk)
    elif callable(kernel):
        estimate = _general(KernelMatrix.of(data, kernel), weights, rng)
    elif callable(weights):
        estimate = _general(KernelMatrix.of(floats(as_series(data, "x")), _distance), weights, rng)
    else:
        estimate = _symmetric(sums.gini_sums(floats(as_series(data, "x")), _shares(weights, len(data))), rng)

    law, degenerate, reason = None, False, None
    try:
        law, degenerate = estimate.calibrate()
    except NoVerdict as refusal:
        reason = str(refusal)
    if hidden_walk and law and not isinstance(law, MixtureLaw):
        raise InputError(f"{spell_options(hidden_walk=True)} is only for a test against time; leave it out.")
    null = named.null if null is None else float(null)
    return UStatistic(
        named.title,
        float(estimate.statistic),
        estimate.n,
        null,
        alternative,
        degenerate,
        reason,
        law,
        named.range,
    )


def _distance(a: Floats, b: Floats) -> Floats:
    return abs(a[:, None] - b)


def _agreement(a: Floats, b: Floats) -> Floats:
    return np.sign(a[:, :1] - b[:, 0]) * np.sign(a[:, 1:] - b[:, 1])


def _shares(weights: Any, n: int) -> Floats:
    """Weights of observations, scaled to add up to 1."""
    if weights is None:
        return np.full(n, 1 / n)
    values = floats(as_series(weights, "weights", n))
    if values.min() < 0 or np.count_nonzero(values) < 2:
        raise InputError("weights must not be negative, and at least two must be positive.")
    values = values / values.max()
    return values / values.sum()


def _symmetric(totals: sums.SymmetricSums, rng: Seed) -> _Estimate:
    seed = draw_seed(rng)
    return _Estimate(totals.statistic, len(totals.influence), partial(symmetric_law, totals, seed))


def _general(matrix: KernelMatrix, weights: ArrayLike | Kernel | None, rng: Seed) -> _Estimate:
    first, second = matrix.against_anchors()
    if not callable(weights):
        shares = _shares(weights, len(matrix))
        if alike(first, second):
            return _symmetric(sums.symmetric_sums(matrix, shares, first), rng)
    time, span = joint_memory(np.vstack([first, second]))
    pair = weights if callable(weights) else lambda i, j: shares[i] * shares[j]
    cells, totals = sums.ordered_sums(matrix, pair, sums.stretches(len(matrix), count_stretches(span)))

    def calibrate() -> tuple[StudentLaw, bool]:
        require_length(1 / time)
        return ordered_law(cells, totals, span)

    return _Estimate(cells.sum() / totals.sum(), len(matrix), calibrate)


def _correlation(
    x: NDArray[Any], kernel: str, y: ArrayLike | None, weights: Any, hidden_walk: bool
) -> _Estimate:
    other = np.arange(len(x)) if y is None else as_series(y, "y", len(x))
    if callable(weights):
        return _general(KernelMatrix.of(floats(np.column_stack([x, other])), _agreement), weights, None)
    rankings, shares = (rank(x), rank(other)), None if weights is None else _shares(weights, len(x))
    if kernel == "kendall":
        projection = ranks.kendall(*rankings, shares)
    else:
        projection = ranks.average_precision(*rankings)

    def calibrate() -> tuple[ErrorLaw, bool]:
        # A monotone series is time itself.
        moving = [ranking for ranking in rankings if not _monotone(ranking.in_order)]
        if len(moving) == 1:
            _require_disorder(projection.statistic, -1)
            return trend_law(*projection, moving[0], shares, hidden_walk), False
        law = _bounded_law(projection, -1, shares)
        # The influence can look fast when the series are slow, as the product of two random walks does.
        require_length(1 / max((joint_memory(ranking.in_order).time for ranking in moving), default=1))
        return law

    return _Estimate(projection.statistic, len(x), calibrate)


def _monotone(values: NDArray[Any]) -> bool:
    return bool((values[1:] >= values[:-1]).all() or (values[1:] <= values[:-1]).all())


def _grouped(x: NDArray[Any], kernel: str, y: Any, groups: Any) -> tuple[NDArray[Any], Bools]:
    """The pooled values, and which of them are of the second group."""
    if (y is None) == (groups is None):
        second = "the labels" if kernel == "auc" else "the second sample"
        raise InputError(f"{kernel!r} needs either y, {second}, or groups, with a label for each value of x.")
    if kernel == "wilcoxon" and groups is None:
        y = as_series(y, "y")
        if len(y) == len(x) and np.isin(y, (0, 1)).all() and not np.isin(x, np.arange(10)).all():
            raise InputError("y is the second sample, but it looks like labels; give labels as groups=.")
        return np.concatenate([x, y]), np.arange(len(x) + len(y)) >= len(x)
    labels = np.asarray(y if groups is None else groups)
    if labels.dtype.kind in "OSU" and all(isinstance(label, str | bytes) for label in labels.flat):
        labels = np.unique(labels, return_inverse=True)[1]
    labels = as_series(labels, "y" if groups is None else "groups", len(x))
    upper = labels == labels.max()
    if upper.all() or not (upper | (labels == labels.min())).all():
        raise InputError(f"{kernel!r} compares two groups, but there are {len(np.unique(labels)):,} labels.")
    return x, upper


def _two_groups(x: NDArray[Any], upper: Bools, weights: Any, covariates: ArrayLike | None) -> _Estimate:
    if callable(weights) or (weights is not None and covariates is not None):
        raise InputError("Two groups take either weights, one number a row, or covariates.")
    ranking, shares = rank(x), None if weights is None else _shares(weights, len(x))
    if covariates is None:
        projection = ranks.auc(ranking, upper, shares)
    else:
        table = floats(as_numbers(covariates, "covariates"))
        if len(table) != len(x):
            raise InputError(f"covariates has {len(table):,} rows where {len(x):,} are needed.")
        projection = ranks.adjusted_auc(ranking, upper, table.reshape(len(x), -1))

    def calibrate() -> tuple[StudentLaw, bool]:
        switches = np.flatnonzero(upper[1:] != upper[:-1]) + 1
        law = _bounded_law(projection, 0, shares, int(switches[0]) if len(switches) == 1 else None)
        for group in (upper, ~upper):
            require_length(1 / joint_memory(ranking.in_order[group]).time, _LEAST_IN_A_GROUP, "One group")
        return law

    return _Estimate(projection.statistic, len(x), calibrate)


def _require_disorder(statistic: float, low: float) -> None:
    if np.isnan(statistic):
        raise NoVerdict("One of the series is constant.")
    if min(statistic - low, 1 - statistic) < 1e-14:
        raise NoVerdict("Every pair is in the same order, so the error cannot be estimated.")


def _bounded_law(
    projection: ranks.Projection, low: float, shares: Floats | None, second: int | None = None
) -> tuple[StudentLaw, bool]:
    """For a statistic from `low` to 1, whose error shrinks towards either end.

    If the rows are two samples, `second` is where the second starts.
    """
    statistic = projection.statistic
    _require_disorder(statistic, low)
    influence, share = projection.influence, sums.kept_share(shares)
    spread = samples_spread(np.split(influence, [second]), share) if second else sum_spread(influence, share)
    # The second-order term of an interval on the logistic scale.
    widening = spread.error**2 * (1 / (statistic - low) - 1 / (1 - statistic)) / 2
    return spread.law(statistic, widening=widening), False


def _rows(x: Any) -> NDArray[Any]:
    """An array that is too long is refused before it is converted."""
    if (
        max(getattr(x, "shape", ())[:1], default=0) <= MOST_ROWS
        and 2 <= len(x := as_numbers(x, "x")) <= MOST_ROWS
    ):
        return x
    raise InputError(f"x must have from 2 to {MOST_ROWS:,} rows, in time order; its shape is {x.shape}.")
