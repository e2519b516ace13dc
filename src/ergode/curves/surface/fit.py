"""Reduce a block of rows with several inputs to weighted moments, with a pilot fit for the weights."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ergode.core.types import Floats, Ints
from ergode.curves.noise import fisher_step, is_symmetric, least_square, winsorise
from ergode.curves.surface.basis import Basis, Terms
from ergode.curves.surface.moments import Moments
from ergode.curves.surface.solve import Surface, solve

PILOT_ROWS, OWN_PILOT = 20_000, 2000


class Block(NamedTuple):
    mean: Moments
    """Of the winsorised response, weighted by its precision."""
    log_variance: Moments
    """Of the working response of a gamma regression of the squared residuals."""


def pooled(blocks: Sequence[tuple[Moments, ...]]) -> tuple[Moments, ...]:
    return tuple(map(Moments.pooled, zip(*blocks, strict=True)))


class Standardised(NamedTuple):
    """Rows made fit for least squares by a pilot."""

    y: Floats
    precision: Floats
    log_variance: Floats
    """The working response of `Block.log_variance`."""
    pilot: Surface
    noise: Surface
    """The pilot's log variance."""


def reduce_block(
    x: Floats, y: Floats, weight: Floats, others: Sequence[tuple[Moments, ...]], terms: Terms | None = None
) -> Block:
    """A pilot fit gives each row its weight and clips it.

    A short block shows little of the noise and a constant one nothing, so the `others` give their pilot.
    """
    basis = Basis.of(x, terms)
    if others and (len(x) < OWN_PILOT or not np.ptp(y)):
        mean, noise = (solve(moments, 0) for moments in pooled(others))
        rows = standardise_by(x, y, weight, mean, noise)
        rows = rows if np.ptp(y) else rows._replace(y=y)
    else:
        rows = standardise(basis, x, y, weight)
    return Block(
        Moments.of(basis, x, rows.y, rows.precision),
        Moments.of(variance_basis(basis), x, rows.log_variance, np.ones(len(x))),
    )


def spread_rows(x: Floats) -> Ints | slice:
    """Chosen by rank in the input that varies most freely, the rows do not depend on their order."""
    if len(x) <= PILOT_ROWS:
        return slice(None)
    freest = np.argmax([len(np.unique(column)) for column in x[:: len(x) // 500].T])
    return np.argsort(x[:, freest])[:: -(-len(x) // PILOT_ROWS)]


def standardise(
    basis: Basis, x: Floats, y: Floats, weight: Floats, start: Surface | None = None
) -> Standardised:
    some = spread_rows(x)
    return standardise_by(x, y, weight, *_pilot(basis, x[some], y[some], weight[some], start))


def variance_basis(basis: Basis) -> Basis:
    if not basis.terms or not basis.interactions:
        return basis
    return replace(basis, terms=basis.terms._replace(interactions=()))


def loosest_clip(n: int) -> float:
    """In standard deviations. It grows with the rows, so that its bias stays below their standard error."""
    return max(4.0, n**0.5 / 5)


def standardise_by(x: Floats, y: Floats, weight: Floats, mean: Surface, noise: Surface) -> Standardised:
    n = len(x)
    pilot, log_variance = mean(x), noise(x)
    order = np.argsort(pilot, kind="stable")
    spread = np.exp(log_variance / 2) / np.sqrt(weight)
    standard, winsorised = (y - pilot) / spread, np.empty(n)
    loosest = loosest_clip(n)
    winsorised[order], _ = winsorise(standard[order], loosest, is_symmetric(standard[order], loosest))
    floor = least_square(y[order], weight, n) * np.exp(-log_variance)
    working, _ = fisher_step(
        log_variance, standard**2 * _inflation(n, mean) + floor, np.ones(n), robust=False
    )
    precision = spread**-2 / max(float(np.mean(winsorised**2)), 0.05)
    return Standardised(pilot + spread * winsorised, precision, working, mean, noise)


def solve_variance(moments: Moments, seed: int, rounds: int = 40) -> Surface:
    """Few rows show nothing of how the variance varies, so no component of it is kept alive for safety."""
    return solve(
        moments, seed, rounds, cautious=False, constant=moments.basis.n < 30 * len(moments.basis.axes)
    )


def _inflation(n: int, pilot: Surface) -> float:
    return n / max(n - pilot.df, n / 4) if n >= pilot.moments.basis.n else 1.0


def _pilot(
    basis: Basis, x: Floats, y: Floats, weight: Floats, start: Surface | None
) -> tuple[Surface, Surface]:
    basis = basis if (n := len(x)) == basis.n else replace(basis, n=n)
    mean = solve(Moments.of(basis, x, y, weight), 0, 15, start=start)
    pilot, basis = mean(x), variance_basis(basis)
    squares = weight * (y - pilot) ** 2 * _inflation(n, mean) + least_square(y[np.argsort(pilot)], weight, n)
    fitted = np.full(n, np.log(squares.mean()))
    for _ in range(3):
        working, _ = fisher_step(fitted, squares * np.exp(-fitted), np.ones(n))
        noise = solve_variance(Moments.of(basis, x, working, np.ones(n)), 0, 12)
        fitted = noise(x)
        if np.std(fitted) < 0.15:
            break
    return mean, noise
