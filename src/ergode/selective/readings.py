"""Berger's intersection-union test, for rows that may be a series or a sorted table.

Filtering independent rows that were sorted by a score adjusts for that score, so its parts seem to explain
one another. Not filtering a series finds coincidences. The data cannot tell which they are, but the larger
of the two p-values holds its level either way, and so does the interval that spans both intervals.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ergode.core.errors import InputError
from ergode.core.options import spell_options
from ergode.core.types import Bools, ConfidenceInterval, Floats, Ints
from ergode.selective.result import LassoInference


class Reading(NamedTuple):
    """A result, with the positions of its selected columns in the sample."""

    result: LassoInference
    columns: Ints

    def at(self, columns: Ints, values: Floats, absent: Floats | float) -> Floats:
        """The last axis of `values` laid out for other `columns`, with `absent` for those not selected."""
        laid_out = np.full((*values.shape[:-1], len(columns)), absent)
        _, here, there = np.intersect1d(columns, self.columns, return_indices=True)
        laid_out[..., here] = values[..., there]
        return laid_out


@dataclass(frozen=True, eq=False, repr=False)
class BothReadings(LassoInference):
    """The columns that the lasso selects in a series, with what also holds if the rows are independent.

    `_forced` takes the rows as independent too, and has as covariates the columns that `_independent` lacks.
    """

    _series: Reading = field(kw_only=True)
    _independent: Reading = field(kw_only=True)
    _forced: Reading = field(kw_only=True)

    @cached_property
    def _agreed(self) -> Bools:
        """Where the independent reading selects the column too, and with the same sign."""
        own, other = self._series, self._independent
        return other.at(own.columns, np.sign(other.result.estimate), 0.0) == np.sign(own.result.estimate)

    def _if_agreed(self, values: Floats, otherwise: float) -> Floats:
        """The independent reading's `values` for these columns."""
        return np.where(
            self._agreed, self._independent.at(self._series.columns, values, otherwise), otherwise
        )

    @cached_property
    def _log_tails(self) -> Floats:
        other = self._if_agreed(self._independent.result._log_tails, 0.0)
        return np.maximum(self._series.result._log_tails, other)

    @property
    def log_pvalue(self) -> Floats:
        other = self._if_agreed(self._independent.result.log_pvalue, 0.0)
        return np.maximum(self._series.result.log_pvalue, other)

    @cached_property
    def _shrunken(self) -> Floats:
        own, other = self._series.result._shrunken, self._if_agreed(self._independent.result._shrunken, 0.0)
        return np.where(np.abs(own) < np.abs(other), own, other)

    def _interval(self, level: float, naive: bool) -> ConfidenceInterval[Floats]:
        own, other, forced = (
            np.array(reading.result._interval(level, naive))
            for reading in (self._series, self._independent, self._forced)
        )
        columns = self._series.columns
        other = self._independent.at(
            columns, other, self._forced.at(columns, forced, np.array([[-np.inf], [np.inf]]))
        )
        # Where the p-value is 1, the interval reaches zero.
        ends = np.vstack([own, other, np.where(self._agreed, own, 0.0)])
        return ConfidenceInterval(ends.min(0), ends.max(0))

    def _verdict(self, alpha: float) -> str:
        alone = (
            int((~result.covariate & (result.pvalue <= alpha)).sum()) or "none"
            for result in (self._series.result, self._independent.result)
        )
        return (
            "{} The rows may be a series or a sorted table, so a finding must hold for both: a series would "
            "give {}, and independent rows {}."
        ).format(super()._verdict(alpha), *alone)


def under_both_readings(series: Reading, as_independent: Callable[[Ints], Reading]) -> LassoInference:
    """`as_independent` runs the lasso on the rows as they are, with some more columns as covariates."""
    forced = independent = as_independent(series.columns[:0])
    if len(lacking := np.setdiff1d(series.columns, independent.columns)):
        # Columns that cannot be fitted together get intervals without ends.
        with suppress(InputError):
            forced = as_independent(lacking)
    result, other = series.result, independent.result
    both = BothReadings(
        **{item.name: getattr(result, item.name) for item in fields(result)},
        _series=series,
        _independent=independent,
        _forced=forced,
    )
    wholes = {test.name: test.pvalue for test in other.factor_tests}
    note = (
        "No date confirms that the rows are a series, and independent rows that were sorted or stacked can "
        "look the same. So each p-value is the larger of those for a series and for independent rows, or 1 "
        "unless both select the column with one sign, and each interval covers both. The unadjusted "
        "estimates are those of a series, and are withheld where the two disagree. If the rows are in time "
        f"order, give {spell_options('time')}, for which row numbers will do; that has more power."
    )
    estimate, standard_error, lasso_coef = np.where(
        both._agreed, [result.estimate, result.standard_error, result.lasso_coef], np.nan
    )
    return replace(
        both,
        estimate=estimate,
        standard_error=standard_error,
        lasso_coef=lasso_coef,
        naive_pvalue=np.maximum(result.naive_pvalue, both._if_agreed(other.naive_pvalue, 1.0)),
        factor_tests=tuple(
            replace(test, pvalue=max(test.pvalue, wholes.get(test.name, 1.0))) for test in result.factor_tests
        ),
        rows=f"{result.rows}; also taken as independent",
        notes=(*result.notes, note),
    )
