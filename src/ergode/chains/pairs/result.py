"""A U-statistic with its interval and test."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq

from ergode.chains.pairs.rotation import RotationLaw
from ergode.chains.pairs.student import StudentLaw
from ergode.chains.pairs.trend import MixtureLaw
from ergode.core.errors import check_share
from ergode.core.summary import ALPHA, Summarised, Summary
from ergode.core.types import ConfidenceInterval

ErrorLaw = StudentLaw | RotationLaw | MixtureLaw
ALTERNATIVES = {"two-sided": "differs from", "less": "is below", "greater": "is above"}


@dataclass(frozen=True, eq=False, repr=False)
class UStatistic(Summarised):
    """The result of `u_statistic`.

    Attributes
    ----------
    statistic : float
    standard_error, df : float
        Under the series' dependence.
    null : float or None
    alternative : str
    pvalue : float
        Of the hypothesis that the true value is `null`. NaN if there is no `null`.
    degenerate : bool
        Whether the data cannot tell the kernel from one with no linear term, whose statistic is not normal.
    reason : str or None
        Why there is no verdict. The standard error, the p-value and the interval are then NaN.
    """

    name: str
    statistic: float
    n: int
    null: float | None
    alternative: str
    degenerate: bool
    reason: str | None
    _law: ErrorLaw | None
    _range: tuple[float, float]

    @property
    def standard_error(self) -> float:
        return self._law.error if self._law else np.nan

    @property
    def df(self) -> float:
        return self._law.df if self._law else np.nan

    @property
    def pvalue(self) -> float:
        return self._pvalue(self._law)

    def _pvalue(self, law: ErrorLaw | None) -> float:
        if law is None or self.null is None:
            return np.nan
        low, high = law.tails(self.null)
        return {"less": low, "greater": high}.get(self.alternative, min(1.0, 2 * min(low, high)))

    def confidence_interval(self, confidence_level: float = 0.95) -> ConfidenceInterval[float]:
        """The values that the two-sided test does not reject."""
        check_share(confidence_level, "confidence_level", 0.95)
        if self._law is None:
            return ConfidenceInterval(np.nan, np.nan)
        tail = (1 - confidence_level) / 2
        low, high = np.clip([_limit(self._law, side, tail) for side in (-1, 1)], *self._range)
        return ConfidenceInterval(float(low), float(high))

    def record(self, confidence_level: float = 0.95) -> dict[str, Any]:
        """The fields and the interval, for a table or JSON."""
        low, high = self.confidence_interval(confidence_level)
        fields = "name", "statistic", "standard_error", "df", "n", "null", "alternative", "pvalue", "reason"
        return {key: getattr(self, key) for key in fields} | {"low": low, "high": high}

    def summary(self, confidence_level: float = 0.95) -> Summary:
        facts = [("Observations", f"{self.n:,}"), ("Statistic", f"{self.statistic:.4g}")]
        if self.reason:
            return Summary(self.name, f"No interval and no verdict. {self.reason}", tuple(facts))
        low, high = self.confidence_interval(confidence_level)
        verdict = (
            f"The estimate is {self.statistic:.4g}, with a {100 * confidence_level:g}% interval from "
            f"{low:.4g} to {high:.4g}."
        )
        facts.append(("Standard error", f"{self.standard_error:.2g}, allowing for dependence"))
        if self.null is not None:
            evidence = "evidence" if self.pvalue <= ALPHA else "no evidence"
            verdict += f" There is {evidence} {self._claim()}."
            facts.append(("p-value", f"{self.pvalue:.2g}"))
        notes = [
            "At this length the kernel looks degenerate, so the interval is not a normal one."
        ] * self.degenerate
        if isinstance(self._law, MixtureLaw) and self.null == 0 and self.pvalue <= ALPHA:
            cautious = self._pvalue(self._law.allowing_a_hidden_walk())
            if cautious > ALPHA:
                verdict += (
                    f" A random walk hidden under the noise could have moved the level as far "
                    f"(p = {cautious:.2g}), so this does not show a lasting cause."
                )
        return Summary(self.name, verdict, tuple(facts), tuple(notes))

    def _claim(self) -> str:
        if not (isinstance(self._law, MixtureLaw) and self.null == 0):
            return f"that the true value {ALTERNATIVES[self.alternative]} {self.null:g}"
        found = ("a falling", "a rising")[self.statistic > 0] if self.pvalue <= ALPHA else "a"
        return f"of {({'less': 'a falling', 'greater': 'a rising'}).get(self.alternative, found)} trend"


def _limit(law: ErrorLaw, side: int, tail: float) -> float:
    """The value below (`side` -1) or above (1) which the one-sided p-value is under `tail`."""

    def margin(distance: float) -> float:
        return np.log(max(law.tails(law.centre + side * distance * law.error)[side < 0], 1e-300) / tail)

    direction = 1 if margin(0) > 0 else -1
    for reach in 4.0 ** np.arange(1, 16):
        if direction * margin(direction * reach) < 0:
            limit = law.centre + side * law.error * brentq(margin, 0, direction * reach, xtol=1e-6)
            # The tail of a test against time jumps at 0.
            return limit if abs(limit) > 1e-5 * law.error else 0.0
    return side * np.inf
