"""From steps to the regressions that give the drift and the volatility, whole or block by block."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ergode.core.types import Floats
from ergode.curves.base import CurveModel
from ergode.curves.data.statistics import RowBatch, Statistics, summed
from ergode.curves.diffusion.circle import Circle
from ergode.curves.diffusion.disturbances.hidden import Coordinate, Findings, Pilot
from ergode.curves.diffusion.disturbances.rival import DECISIVE, NO_VOLATILITY, Walk, noisy_walk
from ergode.curves.diffusion.disturbances.signs import Signs, correlated, strays
from ergode.curves.diffusion.steps import Steps
from ergode.curves.engine import FEWEST_ROWS
from ergode.curves.published.penalised import Penalised

# Fewer steps show neither noise nor jumps.
_FEWEST_STEPS = 30
# Under much noise, the information about log σ² is the number of steps times the filter's gain, over this.
_STEPS_PER_INFORMATION = 8


class Settings(NamedTuple):
    method: Penalised | None
    seed: int
    noise: Floats | None
    """The standard deviation of each coordinate's measurements, if it is known."""
    jumps: bool
    period: Any

    def model(self, statistics: Statistics, n_paths: int = 1) -> CurveModel:
        independent = n_paths if n_paths > 1 else None
        return CurveModel(statistics, self.method, self.seed, independent, "steps between known values")


class Like(NamedTuple):
    """What the first block settles for the later ones."""

    circle: Circle
    filtered: bool


@dataclass(frozen=True, eq=False)
class Record:
    """All that a fit keeps of its steps.

    Attributes
    ----------
    drift : CurveModel
        With an output for each coordinate. On a plain diffusion, its noise gives the volatility.
    variances : list of CurveModel
        Otherwise, each coordinate's regression for log σ².
    totals : array
        The number of steps, the sum of their durations and of the squares, and the number of stray values.
    n_blocks : int
        In how many blocks the steps were seen.
    """

    circle: Circle
    drift: CurveModel
    variances: list[CurveModel]
    findings: list[Findings]
    totals: Floats
    n_blocks: int = 1

    @classmethod
    def of(cls, steps: Steps, settings: Settings, n_paths: int = 1, like: Like | None = None) -> "Record":
        circle = like.circle if like else Circle.of(steps, settings.period)
        steps = circle.opened(steps)
        totals = np.array([len(steps.fresh), steps.duration.sum(), steps.duration @ steps.duration, 0])
        model = settings.model(Statistics.of(steps.table), n_paths)
        plain = cls(circle, model, [], [Findings()] * steps.start.shape[1], totals)
        if settings.method or (like and not like.filtered) or len(steps.fresh) < FEWEST_ROWS:
            return plain
        if len(steps.fresh) < _FEWEST_STEPS:
            return _doubted(plain, _walks(model, steps, settings))
        return _filtered(plain, steps, settings, always=like is not None)

    @property
    def like(self) -> Like:
        return Like(self.circle, bool(self.variances))

    def sealed(self) -> "Record":
        """Made small enough to keep or to send."""
        models = [
            replace(model, statistics=model.statistics.sealed()) for model in (self.drift, *self.variances)
        ]
        return replace(self, drift=models[0], variances=models[1:])


def merged(records: Sequence[Record], n_paths: int = 1) -> Record:
    def model(models: Sequence[CurveModel]) -> CurveModel:
        statistics = summed([part.statistics for part in models])
        return replace(models[0], statistics=statistics, n_independent=n_paths if n_paths > 1 else None)

    totals = np.array([record.totals for record in records])
    shares, findings = totals[:, 0] / totals[:, 0].sum(), []
    for parts in zip(*(record.findings for record in records), strict=True):
        each = Findings(*np.array(parts).T)
        counts = each.jump_rate * totals[:, 1]
        jumps = {
            name: float(counts @ getattr(each, name) / (counts.sum() or 1))
            for name in ("jump_mean", "jump_variance", "relative")
        }
        findings.append(
            Findings(*shares @ np.array(parts))._replace(
                jump_rate=counts.sum() / totals[:, 1].sum(),
                shared_error=shares**2 @ each.shared_error,
                unresolved=np.max(each.unresolved),
                **jumps,
            )
        )
    return Record(
        records[0].circle,
        model([record.drift for record in records]),
        [model(models) for models in zip(*(r.variances for r in records if r.variances), strict=True)],
        findings,
        totals.sum(0),
        sum(record.n_blocks for record in records),
    )


def _signs(model: CurveModel, steps: Steps) -> list[tuple[Signs, Floats]]:
    """For each coordinate, with the variance of each step."""
    found = []
    for k, (change, fit) in enumerate(zip(steps.change.T, model.fits, strict=True)):
        variance = np.exp(fit.rough_log_variance(steps.start)) * steps.duration
        residual = change - fit.mean(steps.start) * steps.duration
        signs = Signs.of(change, residual, variance, np.zeros(len(change)), steps.fresh)
        # Only then can the skew of ordinary steps matter.
        if signs.heavy:
            reach = np.outer(np.sqrt(variance), np.arange(len(model.fits)) == k)
            above, below = (fit.rough_log_variance(steps.start + side) for side in (reach, -reach))
            signs = Signs.of(change, residual, variance, (above - below) / 4, steps.fresh)
        found.append((signs, variance))
    return found


def _walks(model: CurveModel, steps: Steps, settings: Settings) -> list[Walk | None]:
    """Each coordinate's rival, unless the noise is known."""
    known = settings.noise is not None
    return [None if known else noisy_walk(steps, k, fit) for k, fit in enumerate(model.fits)]


def _doubted(record: Record, walks: list[Walk | None]) -> Record:
    """A record that assumes no noise, with the doubt that its rivals leave."""
    pairs = zip(record.findings, walks, strict=True)
    return replace(record, findings=[f._replace(unresolved=-w.least) if w else f for f, w in pairs])


def _filtered(plain: Record, steps: Steps, settings: Settings, always: bool) -> Record:
    """Filter, refit and repeat; or keep the `plain` record if its residuals give no reason to."""
    model, some, n_steps = plain.drift, steps.sample(), len(steps.fresh)
    found = _signs(model, some)
    # Gross strays inflate the variance by which the others are judged, so the search is made twice.
    for _ in range(2):
        if not settings.jumps or not any(signs.heavy for signs, _ in found):
            break
        everywhere = enumerate(found if some is steps else _signs(model, steps))
        ends = np.any([strays(steps, k, variance, signs) for k, (signs, variance) in everywhere], axis=0)
        if not ends.any():
            break
        steps = steps.without(ends)
        model, some = settings.model(Statistics.of(steps.table)), steps.sample()
        plain = replace(plain, drift=model, totals=np.append(plain.totals[:3], n_steps - len(steps.fresh)))
        found = _signs(model, some)
    noises: Any = settings.noise
    shown = correlated([signs for signs, _ in found])
    walks: list[Walk | None] = [None] * len(found) if shown else _walks(model, some, settings)
    if noises is None:
        shown = shown or any(walk and walk.lead > DECISIVE for walk in walks)
        noises = [None if shown else 0.0] * len(found)
    coordinates = [
        Coordinate.of(k, some, variance, signs, noise, settings.jumps)
        for k, ((signs, variance), noise) in enumerate(zip(found, noises, strict=True))
    ]
    noisy = any(noise != 0 for noise in noises)
    for one, walk, (_, step_variance) in zip(coordinates, walks, found, strict=True):
        if noisy and walk:
            one.start_from(walk, float(np.mean(step_variance / some.duration)))
    variances: list[Pilot] = [fit.rough_log_variance for fit in model.fits]
    record, states = plain, some.start
    # The early rounds need only a sample of the steps.
    for part in [some] * (2 + noisy) + [steps] * (some is not steps):
        if not (always or noisy or any(one.jumps.rate or one.clustered for one in coordinates)):
            return _doubted(plain, walks)
        if record is not plain:
            model = record.drift
            variances = [
                partial(_damped, before, one.parameters.log_scale, fit)
                for before, one, fit in zip(variances, coordinates, record.variances, strict=True)
            ]
            for one in coordinates:
                one.rebase()
        anew = record is plain or part is not some
        states = part.start if anew else states
        for _ in range(1 + (anew and noisy)):
            for one, fit, variance in zip(coordinates, model.fits, variances, strict=True):
                one.linearise(part, states, fit.mean, variance)
                one.estimate(15 if part is some else 2)
            states = part.start + np.column_stack([one.filtered.offset for one in coordinates])
            states = states.clip(plain.drift.statistics.low, plain.drift.statistics.high)
        for one in coordinates:
            one.drop_doubtful_jumps()
            one.clustered = one.activity.varies
        record = _regressions(plain, coordinates, states, settings)
    if always:
        return record
    if not noisy:
        return _doubted(record if any(f.jump_rate or f.runs for f in record.findings) else plain, walks)
    if settings.noise is None and any(_is_drowned(f, steps, k) for k, f in enumerate(record.findings)):
        return replace(
            plain, findings=[Findings(unresolved=-NO_VOLATILITY * (f.noise > 0)) for f in record.findings]
        )
    return record


def _is_drowned(found: Findings, steps: Steps, column: int) -> bool:
    """Whether the noise has taken all the steps' variance, so that the fit of σ has nothing to go on."""
    if found.noise <= 0:
        return False
    gain = np.sqrt(found.typical * steps.duration.mean() / found.noise)
    return bool(
        gain * len(steps.fresh) < _STEPS_PER_INFORMATION
        or found.noise > np.mean(steps.change[:, column] ** 2)
    )


def _regressions(plain: Record, coordinates: list[Coordinate], states: Floats, settings: Settings) -> Record:
    responses, weights = zip(*(one.drift_rows() for one in coordinates), strict=True)
    ordinary = np.flatnonzero(np.all([one.filtered.jumped < 0.5 for one in coordinates], axis=0))
    drift = RowBatch(states, np.column_stack(responses), np.mean(weights, axis=0)).cut(ordinary)
    tables, findings = zip(*(one.variance_rows(states) for one in coordinates), strict=True)
    models = [settings.model(Statistics.of(table)) for table in (drift, *tables)]
    return replace(plain, drift=models[0], variances=models[1:], findings=list(findings))


def _damped(before: Pilot, log_scale: float, model: CurveModel, x: Floats) -> Floats:
    """Fisher's step for log σ² is the variances' ratio less 1, which overshoots when it is large."""
    old, data = before(x) + log_scale, model.statistics
    step = model.fits[0].mean(x.clip(data.low, data.high)) - old
    return old + np.where(step > 0.5, 0.5 + np.log(step.clip(0.5) + 0.5), step.clip(-2))
