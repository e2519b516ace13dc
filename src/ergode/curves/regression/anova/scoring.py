"""One surface under one family: Fisher scoring, with the variances of the prior learnt along the way."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ergode.core.types import Floats
from ergode.curves.data.rows import MOST_ROWS, Rows
from ergode.curves.function import Function, Linked
from ergode.curves.regression.families import Family, Logit
from ergode.curves.surface.anchors import Anchors
from ergode.curves.surface.basis import Basis, as_matrix
from ergode.curves.surface.fit import Standardised, spread_rows, standardise, standardise_by
from ergode.curves.surface.moments import ROWS_AT_ONCE, Moments
from ergode.curves.surface.solve import Surface, solve

# The largest prior variance on the logit scale. It keeps a fit finite where the outcomes can be separated.
_CEILING = 15.0**2


class Stage(NamedTuple):
    """A surface, and the rows' working responses and precisions that it was fitted to."""

    surface: Surface
    family: Family | None
    """None for the Gaussian."""
    y: Floats
    precision: Floats
    gaussian: Standardised | None = None
    anchors: Anchors | None = None

    @property
    def mean(self) -> Function:
        return Linked(self.surface, self.family.link) if self.family else self.surface

    @property
    def summand(self) -> Moments:
        """What these rows add to a sum of blocks."""
        return replace(self.surface.moments, anchors=self.anchors)


def solve_under(
    family: Family | None, moments: Moments, seed: int, start: Surface | None, rounds: int = 40
) -> Surface:
    if family is None:
        return solve(moments, seed, rounds, start=start)
    ceiling = _CEILING if isinstance(family.link, Logit) else np.inf
    surface = solve(moments, seed, rounds, known=True, ceiling=ceiling, start=start)
    return replace(surface, noise_df=family.noise_df)


def solve_summed(family: Family | None, moments: Moments, seed: int, start: Surface) -> Surface:
    """The fit to a sum of blocks, each of which was linearised at a fit of its own.

    A block with more events weighs more in that sum, which biases a rare event's chance upwards. What the
    linearisation leaves out of the score does not involve y, so the anchors estimate it, and Newton's method
    corrects the fit. Three steps remove the bias; more would chase the anchors' sampling error.
    """
    surface = solve_under(family, moments, seed, start)
    if not (family and moments.anchors):
        return surface
    (x, origin, precision), link = moments.anchors, family.link
    design, slope = moments.basis.design(x), link.slope(origin)
    predictor = moments.offset + design @ surface.coefficients
    for _ in range(3):
        remainder = (link.mean(predictor) - link.mean(origin)) / slope - (predictor - origin)
        score = moments.response - moments.gram @ surface.coefficients - design.T @ (precision * remainder)
        # Subtracting a sample's information could leave the sum indefinite, so losses are spread over it all.
        change = precision * (link.slope(predictor) / slope - 1)
        gram = moments.gram * (1 + change.clip(max=0).sum() / precision.sum())
        gram += (design.T @ (design * change.clip(0)[:, None])).toarray()
        corrected = replace(moments, gram=gram, response=gram @ surface.coefficients + score)
        surface = solve_under(family, corrected, seed, surface, 4)
        before, predictor = predictor, moments.offset + design @ surface.coefficients
        if (precision + change) @ (predictor - before) ** 2 < 0.01 * surface.df:
            break
    return surface


def fit_stage(
    basis: Basis, rows: Rows, family: Family | None, seed: int, start: Stage | None = None, learn: bool = True
) -> Stage:
    """From where `start` ended, if it is given. Only with `learn` is the family's variance fitted too."""
    surface = start.surface if start else None
    if family is None:
        if start and start.gaussian and len(start.y) < len(rows.y):
            found = standardise_by(rows.x, rows.y, rows.weight, start.surface, start.gaussian.noise)
        else:
            found = standardise(basis, rows.x, rows.y, rows.weight, surface)
        moments = Moments.of(basis, rows.x, found.y, found.precision)
        return Stage(solve_under(None, moments, seed, found.pilot), None, found.y, found.precision, found)
    if len(rows.y) > MOST_ROWS:
        return _fit_many(basis, rows, family, seed, start, learn)
    if start and start.family:
        predictor = start.surface(rows.x)
        if start.family.link != family.link:
            predictor, surface = family.link.predictor(start.family.link.mean(predictor)), None
    else:
        predictor = family.link.predictor(np.full(len(rows.y), np.average(rows.y, weights=rows.weight)))
    places, values = basis.rows(rows.x)
    design, df = as_matrix(places, values, sum(basis.sizes)), start.surface.df if start else 1.0
    for step in range(30):
        family = family.refitted(predictor, rows, df) if learn else family
        y, precision = family.working(origin := predictor, rows)
        moments = Moments.of_rows(basis, [(places, values, y, precision)], precision @ y / precision.sum())
        surface = solve_under(family, moments, seed, surface, 4)
        change = family.link.towards(predictor, moments.offset + design @ surface.coefficients) - predictor
        if precision @ change**2 < 0.01 * (df := surface.df) and step:
            break
        predictor = predictor + change / (1 + (step > 8))
    assert surface
    return Stage(surface, family, y, precision, None, Anchors(rows.x, origin, precision).thinned())


def telling_rows(rows: Rows) -> Rows:
    """Some of many rows, spread over the inputs, among which the response varies if it does at all."""
    if isinstance(some := spread_rows(rows.x), slice):
        return rows
    if np.ptp(rows.y[some]) == 0:
        some = np.union1d(some, np.flatnonzero(rows.y != rows.y[some[0]])[:2])
    return rows.take(some)


def _fit_many(basis: Basis, rows: Rows, family: Family, seed: int, start: Stage | None, learn: bool) -> Stage:
    """A fit to some of the rows is so near the one to all that a step or two of scoring reach it."""
    if start is None:
        some = telling_rows(rows)
        start = fit_stage(replace(basis, n=len(some.y)), some, family, seed, None, learn)
    stage, every = start, slice(None, None, len(rows.y) // 4000)
    points = np.empty(len(rows.y))
    for step in range(30):
        stage = scored(basis, rows, stage, seed, points, cut=step > 0)
        old, new = points[every], stage.surface(rows.x[every])
        # What a step leaves is its length times half the change in the link's slope.
        left = (new - old) * np.log(family.link.slope(new) / family.link.slope(old)) / 2
        if stage.precision[every] @ left**2 * every.step < 0.1 * stage.surface.df:
            break
    return stage


def scored(
    basis: Basis, rows: Rows, stage: Stage, seed: int, points: Floats | None = None, *, cut: bool = False
) -> Stage:
    """One step of Fisher scoring on `rows`, in one pass over them.

    The predictors that it starts from are left in `points`. With `cut`, they move only so far from the last.
    """
    family, old, (y, precision, origin) = stage.family, stage.surface, np.empty((3, len(rows.y)))
    assert family
    same = basis.quantiles is old.moments.basis.quantiles and basis.sizes == old.moments.basis.sizes

    def chunk(start: int) -> tuple[np.ndarray, Floats, Floats, Floats]:
        some = rows.take(part := slice(start, start + ROWS_AT_ONCE))
        places, values = basis.rows(some.x)
        if same:
            predictor = old.moments.offset + as_matrix(places, values, sum(basis.sizes)) @ old.coefficients
        else:
            predictor = old(some.x)
        if points is not None:
            predictor = points[part] = family.link.towards(points[part], predictor) if cut else predictor
        origin[part], (y[part], precision[part]) = predictor, family.working(predictor, some)
        return places, values, y[part], precision[part]

    moments = Moments.of_rows(basis, map(chunk, range(0, len(y), ROWS_AT_ONCE)), old.moments.offset)
    anchors = Anchors(rows.x, origin, precision).thinned()
    return Stage(solve_under(family, moments, seed, old), family, y, precision, None, anchors)
