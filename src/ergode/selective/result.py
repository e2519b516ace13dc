"""What inference after the lasso returns, in the user's units and in words."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ergode.core.errors import InputError, check_share
from ergode.core.summary import ALPHA, Summarised, Summary, counted, printable, pvalue_in_words
from ergode.core.types import Bools, ConfidenceInterval, Floats, Ints
from ergode.selective.findings import FactorTest, Findings
from ergode.selective.pivots.truncated import Truncated
from ergode.selective.selection import Regression

LISTED = 20
_GIVEN = {
    "support": "the selected columns",
    "signs": "the selected columns and their signs",
    "split": "the rows that chose the columns",
}
_SIGMA = {
    "given": "as given",
    "full": "from the residuals of all columns",
    "sparse": "from the residuals of a stepwise fit",
    "held-out": "from the residuals of the testing rows",
}
UNITS = {
    "gaussian": "the mean",
    "logistic": "the log odds",
    "poisson": "the log of the mean count",
    "cox": "the log hazard",
}
RATIOS = {"logistic": "odds ratio", "poisson": "rate ratio", "cox": "hazard ratio"}


@dataclass(frozen=True, eq=False, repr=False)
class LassoInference(Summarised):
    """Estimates, p-values and intervals that allow for the lasso's choice.

    Arrays have one entry for each selected column, in the order of the columns and in their units.

    Attributes
    ----------
    selected : int array
        Positions in X. A factor's position comes once for each of its selected levels.
    names : tuple of str
        ``"age"``, ``"region=north"``, or ``"x3"`` for an array.
    estimate, standard_error : array
        The coefficients in the model of the selected columns, and their errors as if nothing had been chosen.
        The selection biases them away from zero; `adjusted_estimate` allows for that.
    lasso_coef : array
        The lasso's own, shrunken coefficients.
    covariate : bool array
        Which columns had no penalty.
    scale : array
        The columns' standard deviations, or without an intercept their root mean squares.
    pvalue, log_pvalue : array
        For a coefficient of 0, two-sided, given the selection. The logarithm goes on below 1e-308.
        It is twice the smaller tail. A tail under 5% that points against the estimate is no evidence for it,
        and the other tail is given instead, except with `sigma` or one step.
    naive_pvalue : array
        The same, ignoring the selection: too small.
    factor_tests : tuple of FactorTest
        For each factor of three or more levels that has one in the model.
    penalty : float
        On the summed loss.
    sigma, sigma_source : float and {"given", "full", "sparse", "held-out"}, or None
        The noise's standard deviation in a Gaussian model, and the residuals that it came from.
    conditioned_on : {"support", "signs", "split"}
    method : {"truncated", "one-step", "refit"}
    rows : str
        How the rows were taken: ``"independent"``, or words on their clusters or their serial dependence.
        If they end in ``"also taken as independent"``, no date confirms the order. The p-values, intervals
        and `adjusted_estimate` then hold for a series and for independent rows, and the rest for a series.
        Where the two disagree, `estimate`, `standard_error` and `lasso_coef` are NaN.
    randomized : float or None
        The share of the information that a randomised lasso saw.
    n_rows, n_columns : int
        The columns are those that the lasso could choose from.
    """

    selected: Ints
    names: tuple[str, ...]
    estimate: Floats
    standard_error: Floats
    lasso_coef: Floats
    covariate: Bools
    scale: Floats
    naive_pvalue: Floats
    factor_tests: tuple[FactorTest, ...]
    family: str
    penalty: float
    sigma: float | None
    sigma_source: str | None
    conditioned_on: str
    method: str
    n_rows: int
    n_columns: int
    notes: tuple[str, ...]
    _found: Findings
    _units: Floats
    _shown: Ints
    rows: str = field(default="independent", kw_only=True)
    randomized: float | None = field(default=None, kw_only=True)
    # Exact results and R's numbers stay as they are even where they point against the estimate.
    _published: bool = field(default=False, kw_only=True)
    _intervals: dict[tuple[float, bool], Floats] = field(default_factory=dict, kw_only=True)

    @cached_property
    def _log_tails(self) -> Floats:
        """Under a coefficient of 0: the tail beyond each estimate, and the one on the side of zero."""
        if not len(self._shown):
            return np.zeros((2, 0))
        pivot = self._found.pivot
        below, above = pivot.log_tails(-pivot.estimate / pivot.sd)
        return np.where(pivot.estimate > 0, (above, below), (below, above))[:, self._shown]

    @property
    def log_pvalue(self) -> Floats:
        outer, inner = self._log_tails
        both = np.minimum(np.log(2) + np.minimum(outer, inner), 0.0)
        return both if self._published else np.where(inner < np.log(ALPHA), outer, both)

    @property
    def pvalue(self) -> Floats:
        return np.exp(self.log_pvalue)

    @cached_property
    def _shrunken(self) -> Floats:
        if not len(self._shown):
            return np.zeros(0)
        median = self._found.pivot.interval(0.0)[0][self._shown] * self._units
        return np.clip(median, np.minimum(self.estimate, 0.0), np.maximum(self.estimate, 0.0)) + 0.0

    @property
    def adjusted_estimate(self) -> Floats:
        """The median-unbiased estimate given the selection, kept between 0 and `estimate`.

        Unchecked, it runs far off when another column only just passed. It is moved into its 95% interval,
        unless that lies across zero.
        """
        return self.adjusted_at(0.95)

    def adjusted_at(self, confidence_level: float) -> Floats:
        """`adjusted_estimate`, kept in the interval at this level instead of 95%."""
        inside = np.clip(self._shrunken, *self.confidence_interval(confidence_level))
        return np.where(np.sign(inside) == np.sign(self.estimate), inside, 0.0)

    def ratios(self, confidence_level: float = 0.95) -> tuple[Floats, Floats, Floats]:
        """Odds, rate or hazard ratios for one more unit: the adjusted estimates and the intervals' ends."""
        if self.family not in RATIOS:
            raise InputError("Ratios belong to logistic, Poisson and Cox models, and this one is Gaussian.")
        low, high = self.confidence_interval(confidence_level)
        with np.errstate(over="ignore"):
            return np.exp(self.adjusted_at(confidence_level)), np.exp(low), np.exp(high)

    def confidence_interval(self, confidence_level: float = 0.95) -> ConfidenceInterval[Floats]:
        """Low and high ends that cover each coefficient with this probability, given the selection.

        An interval that would lie wholly across zero from its estimate is stretched to reach zero, except
        with `sigma` or one step.
        """
        return self._interval(confidence_level, False)

    def naive_interval(self, confidence_level: float = 0.95) -> ConfidenceInterval[Floats]:
        """The textbook intervals, which ignore the selection and cover too rarely."""
        return self._interval(confidence_level, True)

    def _interval(self, level: float, naive: bool) -> ConfidenceInterval[Floats]:
        key = check_share(level, "confidence_level", 0.95), naive
        if key not in self._intervals:
            pivot, unbounded = self._found.naive if naive else self._found.pivot, self._found.unbounded
            shown = self._shown
            ends = np.array(pivot.interval(level))[:, shown] * self._units if len(shown) else np.zeros((2, 0))
            if unbounded is not None:
                ends[0, unbounded[shown] < 0], ends[1, unbounded[shown] > 0] = -np.inf, np.inf
            if not naive and not self._published:
                ends[0, (self.estimate < 0) & (ends[0] > 0)] = ends[
                    1, (self.estimate > 0) & (ends[1] < 0)
                ] = 0.0
            self._intervals[key] = ends
        return ConfidenceInterval(*self._intervals[key].copy())

    @cached_property
    def truncation(self) -> list[Floats] | None:
        """For each estimate, the rows of (low, high) that confined it; None after a refit or added noise."""
        refitted = self.family != "gaussian" and self.method == "refit"
        if refitted or not isinstance(pivot := self._found.pivot, Truncated):
            return None
        parts = zip(self.estimate, self.standard_error, [pivot.pieces[j] for j in self._shown], strict=True)
        return [estimate + sd * pieces for estimate, sd, pieces in parts]

    def table(self, confidence_level: float = 0.95) -> dict[str, NDArray[Any]]:
        """Columns for a data frame or a file, with a row for each selected column."""
        low, high = self.confidence_interval(confidence_level)
        naive_low, naive_high = self.naive_interval(confidence_level)
        ratios = {}
        if self.family in RATIOS:
            titles = RATIOS[self.family].replace(" ", "_"), "ratio_low", "ratio_high"
            ratios = dict(zip(titles, self.ratios(confidence_level), strict=True))
        return {
            "name": np.array(self.names, dtype=object),
            "estimate": self.estimate,
            "low": low,
            "high": high,
            "pvalue": self.pvalue,
            "naive_low": naive_low,
            "naive_high": naive_high,
            "naive_pvalue": self.naive_pvalue,
            "standard_error": self.standard_error,
            "lasso_coef": self.lasso_coef,
            "adjusted_estimate": self.adjusted_at(confidence_level),
            **ratios,
        }

    def strongest(self, most: int) -> Ints:
        """The places of up to `most` selected columns, smallest p-value first."""
        return np.argsort(self.log_pvalue, kind="stable")[:most]

    def _words(self) -> tuple[str, str, str]:
        """The title, what the lasso chooses among, and the data."""
        return "Inference after the lasso", "column", f"{self.n_rows:,} rows"

    def _verdict(self, alpha: float) -> str:
        noun, chosen = self._words()[1], ~self.covariate
        among = counted(self.n_columns, noun)
        if np.isinf(self.penalty):
            return f"These rows cannot show whether any of the {among} matters."
        if not chosen.any():
            return f"The lasso selected none of {among}: nothing stands out at this penalty."
        clear = int((chosen & (self._log_tails[0] <= np.log(alpha / 2))).sum())
        naive = int((chosen & (self.naive_pvalue <= alpha)).sum())
        return (
            f"The lasso selected {chosen.sum():,} of {among}. Allowing for that choice, {clear or 'none'} "
            f"differ{'s' * (clear < 2)} from zero at the {100 * alpha:.4g}% level"
            + (f"; ignoring it, {naive} would seem to." if naive > clear else ".")
        )

    def _facts(self) -> list[tuple[str, str]]:
        _, noun, data = self._words()
        facts = [
            (
                "Model",
                f"{self.family}, {data}" + f", penalty {self.penalty:.4g}" * bool(self.penalty < np.inf),
            )
        ]
        if self.rows != "independent":
            facts.append(("Rows", self.rows))
        if self.sigma is not None and self.sigma_source is not None:
            facts.append(("Noise", f"standard deviation {self.sigma:.4g}, {_SIGMA[self.sigma_source]}"))
        if self.randomized is not None:
            facts.append(
                ("Randomised", f"through added noise, the lasso saw {self.randomized:.0%} of the information")
            )
        if len(self.selected):
            facts += [
                ("Given", _GIVEN[self.conditioned_on]),
                (
                    "Null hypothesis",
                    f"the {noun} does not change {UNITS[self.family]}, beside the others selected",
                ),
            ]
        return facts

    def summary(self, confidence_level: float = 0.95, listed: int = LISTED) -> Summary:
        """The result in words, with a line for up to `listed` columns and as many factors."""
        low, high = self.confidence_interval(confidence_level)
        facts, pvalue, size = self._facts(), self.pvalue, len(self.selected)
        if size and listed:
            facts.append(("Estimates", "allow for the selection, which shrinks those that only just passed"))
        ratios = np.array(self.ratios(confidence_level)) if self.family in RATIOS else None
        adjusted = self.adjusted_at(confidence_level)
        against = (low > 0) & (self.estimate < 0) | (high < 0) & (self.estimate > 0)
        for j in self.strongest(listed):
            words = (
                f"{adjusted[j]:.4g}, {100 * confidence_level:.6g}% interval "
                f"{low[j]:.4g} to {high[j]:.4g}, {pvalue_in_words(pvalue[j])}"
            )
            words += "; no finding" * bool(against[j])
            if ratios is not None:
                words += "; {} {:.4g} ({:.4g} to {:.4g})".format(RATIOS[self.family], *ratios[:, j])
            facts.append((printable(self.names[j], 40) + " (covariate)" * bool(self.covariate[j]), words))
        if size > listed > 0:
            facts.append(("...", f"and {size - listed:,} more, in the table"))
        facts += [
            (
                f"{printable(test.name, 29)} as a whole",
                f"{pvalue_in_words(test.pvalue)}, for all its {test.df + 1} levels",
            )
            for test in sorted(self.factor_tests, key=lambda test: test.pvalue)[:listed]
        ]
        notes = self.notes
        if against.any():
            notes += (
                "An exact interval can lie across zero from its estimate when a column only just passed "
                "the lasso. That is no evidence of an effect, and is not counted as any.",
            )
        return Summary(self._words()[0], self._verdict(1 - confidence_level), tuple(facts), notes)


def in_users_units(
    found: Findings, model: Regression, notes: tuple[str, ...], unit: float = 1.0, shown: Ints | None = None
) -> dict[str, Any]:
    """The fields of `LassoInference` but `selected`, for the places `shown` among the selected columns.

    `unit` is what the response was divided by.
    """
    problem, shown = model.problem, np.arange(len(found.selected)) if shown is None else shown
    selected = found.selected[shown]
    units = unit / problem.scale[selected]
    return {
        "names": tuple(model.names[j] for j in selected),
        "estimate": found.pivot.estimate[shown] * units,
        "standard_error": found.pivot.sd[shown] * units,
        "lasso_coef": found.lasso[shown] * units,
        "covariate": problem.loads[selected] == 0,
        "scale": problem.scale[selected],
        "naive_pvalue": np.exp(found.naive.log_pvalue()[shown]) if len(shown) else np.zeros(0),
        "factor_tests": found.factor_tests,
        "family": model.family.name,
        "penalty": found.penalty * unit,
        "sigma": None if found.sigma is None else found.sigma * unit,
        "sigma_source": found.sigma_source,
        "conditioned_on": found.conditioned_on,
        "method": found.method,
        "n_rows": problem.design.shape[0],
        "n_columns": int(np.count_nonzero(problem.loads)),
        "notes": notes + problem.notes + found.notes,
        "_found": found,
        "_units": units,
        "_shown": shown,
    }
