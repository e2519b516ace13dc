"""One coordinate's noise and jumps, given a pilot drift and volatility, and the rows that improve the pilot.

The noise's variance and a factor on each pilot function solve the score equations of the filter's likelihood,
and the jumps' law takes a step of EM beside each step of Fisher scoring. The rows are the working responses
of the same scoring for a drift and a log variance that may change with the state.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ergode.core.stats.longrun import memory
from ergode.core.types import Floats
from ergode.curves.data.statistics import RowBatch
from ergode.curves.diffusion.disturbances.kalman import Filtered, StepLaw, kalman
from ergode.curves.diffusion.disturbances.rival import Walk
from ergode.curves.diffusion.disturbances.signs import Activity, Signs, activity
from ergode.curves.diffusion.steps import Steps
from ergode.curves.noise import below_largest

Pilot = Callable[[Floats], Floats]
_NUDGE = 1e-5
# Smaller or more frequent jumps could not be told from a diffusion whose steps are not quite normal.
_LEAST_JUMP, _MOST_JUMPS = 3.0, 0.2
# Jumps are kept if they add this much to the log-likelihood, and this share to the variance.
_EVIDENCE, _SHARE = 8.0, 0.02


class Findings(NamedTuple):
    """What was found in one coordinate besides its drift and volatility.

    Attributes
    ----------
    noise : float
        The mean variance of the measurement noise. It is negative where values are averages over time.
    doubt, gain : float
        The filter's mean variance, and the share of an innovation that it follows.
    jump_rate, jump_mean, jump_variance : float
    relative : float
        Above one half if jumps grow with σ(x). Their mean and variance are then for a σ² of `typical`.
    drift_memory, variance_memory : float
        The autocorrelation times of the two regressions' residuals, by which their errors' variance grows.
    shared_error : float
        The variance that the doubt about the noise adds to log σ², alike at every state.
    runs : float
        For how many steps the volatility stays above or below what the state explains; 0 if it does not.
    unresolved : float
        If the data cannot tell noise from movement, how much lower log σ² may be than without noise; else 0.
    """

    noise: float = 0.0
    doubt: float = 0.0
    gain: float = 1.0
    jump_rate: float = 0.0
    jump_mean: float = 0.0
    jump_variance: float = 0.0
    relative: float = 0.0
    typical: float = 1.0
    drift_memory: float = 1.0
    variance_memory: float = 1.0
    shared_error: float = 0.0
    runs: float = 0.0
    unresolved: float = 0.0


class Jumps(NamedTuple):
    rate: float = 0.0
    mean: float = 0.0
    variance: float = 0.0
    relative: bool = False
    """Whether the mean and the standard deviation are multiples of σ(x)."""


class Parameters(NamedTuple):
    log_scale: float
    """Of the pilot's variance, as `pull` is a factor on its drift."""
    pull: float
    noise: float
    """A variance, or if proportional the share of a step's."""


@dataclass(eq=False)
class Coordinate:
    """The estimates so far. `noise_sign` is that of the noise's variance, or 0 if that is known."""

    column: int
    parameters: Parameters
    noise_sign: int
    proportional: bool
    jumps: Jumps
    least: float
    clustered: bool
    steps: Steps = field(init=False)
    activity: Activity = field(init=False)
    filtered: Filtered = field(init=False)

    @classmethod
    def of(
        cls, k: int, steps: Steps, variance: Floats, signs: Signs, noise: float | None, jumps: bool
    ) -> "Coordinate":
        """A start from the moments of the plain fit's residuals, whose steps have this `variance`."""
        sign = 0 if noise is not None else -1 if signs.score > 0 else 1
        proportional, usual = (
            bool(sign) and (signs.proportional or sign < 0),
            float(np.median(variance)) * signs.scale,
        )
        share = np.clip(-signs.correlation if noise is None else noise**2 / usual, -0.4, 0.4)
        start = share / (1 - 2 * share) if proportional else share * usual if noise is None else noise**2
        parameters = Parameters(np.log(signs.scale * (1 - 2 * share)), 1.0, start)
        sizes = np.abs(steps.change[:, k])
        tick = sizes[sizes > 0].min() if sizes.any() else 0.0
        first = Jumps(0.01 / steps.duration.mean(), 0.0, 50 * usual) if jumps and signs.heavy else Jumps()
        return cls(k, parameters, sign, proportional, first, tick**2 / 2, signs.activity.varies)

    def start_from(self, walk: Walk, pilot_variance: float) -> None:
        """For a pilot whose pull is the work of the noise."""
        self.parameters = Parameters(np.log(walk.variance / pilot_variance), 0.0, walk.noise)
        self.noise_sign, self.proportional = 1, False

    def linearise(self, steps: Steps, states: Floats, drift: Pilot, log_variance: Pilot) -> None:
        """Take the pilot at the filtered `states`. Its slope is that over the distance of a step."""
        k, same = self.column, getattr(self, "steps", None) is steps
        self.steps, self._change = steps, np.ascontiguousarray(steps.change[:, k])
        self._variance = np.exp(log_variance(states))
        reach = np.zeros_like(states)
        reach[:, k] = np.sqrt(self._variance * steps.duration + (self.filtered.doubt.clip(0) if same else 0))
        above, below = drift(states + reach), drift(states - reach)
        # The filter cannot put right a ripple finer than its lag, which would grow from round to round.
        self._drift = (drift(states) + above + below) / 3
        self._slope = ((above - below) * steps.duration / (2 * reach[:, k])).clip(-0.5, 0.2)
        self._move = self._drift * steps.duration - self._slope * (states[:, k] - steps.start[:, k])
        self._tilt = (log_variance(states + reach) - log_variance(states - reach)) / (4 * reach[:, k])
        # A value cannot be an average over more than the steps on either side of it.
        shorter = np.minimum(steps.duration, np.append(steps.duration[1:], np.inf))
        self._exposure = shorter if self.noise_sign < 0 else np.median(steps.duration)
        if not same:
            self.activity = Activity(np.ones(len(states)))
        self.filtered = self._filter(self.parameters)
        if self.clustered:
            self.activity = activity(self._squares * self.activity.level)
            self.filtered = self._filter(self.parameters)

    def estimate(self, most: int) -> None:
        for _ in range(most):
            before, (scores, slopes) = self.jumps.rate, self._scores()
            free = len(scores)
            size = np.sqrt(np.abs(np.diag(slopes))) + 1e-300
            step = np.linalg.pinv(slopes / np.outer(size, size), 1e-8) @ (scores.sum(1) / size) / size
            log_scale, pull, noise = self.parameters
            shrink = 1 / max(1, abs(step[0]))
            if free == 3:
                noise += shrink * step[2] * self._noise_unit
                noise = (
                    max(noise, self.parameters.noise / 4) if self.noise_sign > 0 else np.clip(noise, -0.24, 0)
                )
            pull = np.clip(pull + shrink * step[1], 0, 1.5)
            self.parameters = Parameters(max(log_scale + shrink * step[0], -12), pull, noise)
            self.jumps = self._better_jumps() if before else self.jumps
            self.filtered = self._filter(self.parameters)
            if abs(step[0]) < 2e-3 and abs(self.jumps.rate - before) <= 0.01 * before:
                break

    def drop_doubtful_jumps(self) -> None:
        """Beside the model whose ordinary steps are wide enough to stand for the jumps too."""
        if not self.jumps.rate:
            return
        squares, df = self.filtered.straight**2, self.activity.df
        wider = squares.mean()
        lost = (df + 1) / 2 * np.sum(np.log1p(squares / df) - np.log1p(squares / wider / df))
        evidence = self.filtered.evidence.sum() - max(lost - len(squares) * np.log(wider) / 2, 0)
        if evidence < _EVIDENCE or self.filtered.jumped @ (squares - 1) < _SHARE * len(squares):
            self.jumps = Jumps()
            self.estimate(8)

    def drift_rows(self) -> tuple[Floats, Floats]:
        """Each step's working response and its weight, which without noise are ΔX / Δ and Δ."""
        now, (log_scale, pull, _) = self.filtered, self.parameters
        weight = np.exp(log_scale) * self._variance * self.activity.level * now.reach**2 / now.variance
        return pull * self._drift + now.innovation / now.reach, weight

    def variance_rows(self, states: Floats) -> tuple[RowBatch, Findings]:
        """The working responses for log σ². Where those are correlated, neighbours in time are pooled."""
        now, (scores, slopes) = self.filtered, self._scores()
        law, level = self._law(self.parameters), self.activity.level
        # The information about log σ² in one step of a random walk with noise.
        ratio = np.zeros(len(level)) if self.proportional else law.noise / law.variance
        information = (1 + 2 * ratio) / (1 + 4 * ratio) ** 1.5 / 2
        variance = np.exp(self.parameters.log_scale) * self._variance
        excess = level * (1 + scores[0] / information) - 1
        runs = _memory(level) if self.activity.varies else 0.0
        long_run = runs * level.var()
        # A pool may last only while the state stays put.
        length = min(
            long_run / (excess.var() + 1e-300),
            len(level) / 30,
            0.04 * (states.var(0) / (np.mean(self.steps.change**2, 0) + 1e-300)).min(),
        )
        starts = np.flatnonzero(self.steps.fresh | (np.arange(len(level)) % max(int(length), 1) == 0))
        weight = np.add.reduceat(information, starts)
        columns = np.column_stack((states, np.log(variance), excess)) * information[:, None]
        means = np.add.reduceat(columns, starts) / weight[:, None]
        # A square thirty times too large asks for a variance e³⁰ times as large, and where the path seldom
        # goes no other row gainsays it. So the few largest are lowered, and all rows share what they lose.
        step = np.minimum(means[:, -1], below_largest(means[:, -1] * np.sqrt(weight)) / np.sqrt(weight))
        step += np.average(means[:, -1] - step, weights=weight)
        rows = RowBatch(means[:, :-2], (means[:, -2] + step)[:, None], weight)

        size = np.sqrt(np.abs(np.diag(slopes))) + 1e-300
        influence = np.linalg.pinv(slopes / np.outer(size, size), 1e-8)[0] / size / size[0] @ scores
        unit = np.sqrt(self._variance.mean()) if self.jumps.relative else 1.0
        ordinary = now.jumped < 0.5
        return rows, Findings(
            float(law.noise.mean()),
            float(now.doubt.clip(0).mean()),
            float(1 - np.mean(law.noise / now.variance)),
            self.jumps.rate,
            self.jumps.mean * unit,
            self.jumps.variance * unit**2,
            float(self.jumps.relative),
            float(variance.mean()),
            _memory((now.innovation * np.sqrt(level / now.variance))[ordinary]),
            max(long_run * len(starts) / len(level) / np.cov(means[:, -1], aweights=weight, ddof=0), 1.0),
            max(float(influence @ influence - scores[0] @ scores[0] / size[0] ** 4), 0.0),
            runs,
        )

    def rebase(self) -> None:
        """Before a new pilot, which has taken in the two factors."""
        unit = np.exp(self.parameters.log_scale / 2) if self.jumps.relative else 1.0
        self.jumps = self.jumps._replace(mean=self.jumps.mean / unit, variance=self.jumps.variance / unit**2)
        self.parameters = Parameters(0.0, 1.0, self.parameters.noise)

    @property
    def _squares(self) -> Floats:
        return self.filtered.innovation**2 / self.filtered.variance

    @property
    def _noise_unit(self) -> float:
        return 1.0 if self.proportional else float(self.filtered.variance.mean())

    def _law(self, parameters: Parameters) -> StepLaw:
        (log_scale, pull, noise), level, duration = parameters, self.activity.level, self.steps.duration
        variance = np.exp(log_scale) * self._variance * level
        unit = np.sqrt(self._variance) if self.jumps.relative else np.ones(len(level))
        noises = noise * (variance * self._exposure if self.proportional else level)
        total = variance * duration + 2 * noises.clip(0)
        # Noise of one size is not skewed.
        skewed = 1.0 if self.proportional else (variance * duration / total) ** 2
        return StepLaw(
            pull * self._move,
            pull * self._slope,
            variance * duration,
            noises,
            (self.jumps.rate * duration).clip(max=0.5),
            self.jumps.mean * unit,
            self.jumps.variance * unit**2,
            self._tilt * np.sqrt(total) * skewed,
            float(self.activity.df),
            float(self.least),
        )

    def _filter(self, parameters: Parameters) -> Filtered:
        return kalman(self._change, self.steps.duration, self.steps.fresh, self._law(parameters))

    def _scores(self) -> tuple[Floats, Floats]:
        """Each free parameter's estimating function at each step, and the expected slopes of their sums.

        Only the scale heeds the innovations' size. The noise is then judged by their correlation alone, and
        steps that are long but quiet, as over a weekend, do not pass for it.
        """
        now, units = self.filtered, (1.0, 1.0, self._noise_unit)[: 2 + bool(self.noise_sign)]
        spread, ordinary = np.sqrt(now.variance), 1 - now.jumped
        means, sizes = np.empty((2, len(units), len(spread)))
        for j, unit in enumerate(units):
            nudged = self._filter(Parameters(*(self.parameters + _NUDGE * unit * np.eye(3)[j])))
            means[j] = (now.innovation - nudged.innovation) / spread / _NUDGE
            sizes[j] = (nudged.variance / now.variance - 1) / _NUDGE
        # Right after a doubtful jump the prediction hangs on the parameters far more than it informs on them.
        ordinary[1:] *= 1 - 4 * now.jumped[:-1] * (1 - now.jumped[:-1]) * bool(self.parameters.noise)
        scores, slopes = means * (ordinary * now.innovation / spread), (means * ordinary) @ means.T
        scores[0] += ordinary * sizes[0] * (self._squares - 1) / 2
        slopes[0] += sizes @ (ordinary * sizes[0]) / 2
        return scores, slopes

    def _better_jumps(self) -> Jumps:
        """A step of EM, for jumps of one size and for jumps that grow with σ(x), and the likelier of them."""
        now, duration = self.filtered, self.steps.duration
        if (count := now.jumped.sum()) < 1e-3:
            return Jumps()
        some = now.jumped > 1e-4 * now.jumped.max()
        share, size, ordinary = now.jumped[some] / count, now.innovation[some], now.variance[some]
        rate, found = min(count / duration.sum(), _MOST_JUMPS / duration.mean()), []
        for relative in (False, True):
            unit = self._variance[some] if relative else np.ones(len(size))
            mean = share @ (size / np.sqrt(unit)) * count / (count + 1)
            squares = (size - mean * np.sqrt(unit)) ** 2
            least = _LEAST_JUMP**2 * (share @ (ordinary / unit))
            variance = max(share @ ((squares - ordinary) / unit), least - mean**2, least / 9)
            wide = ordinary + variance * unit
            deviance = count * share @ (np.log(wide) + squares / wide) + 6 * relative
            found.append((deviance, Jumps(float(rate), float(mean), float(variance), relative)))
        return min(found)[1]


def _memory(values: Floats) -> float:
    return float(np.fmax(memory(values).time, 1))
