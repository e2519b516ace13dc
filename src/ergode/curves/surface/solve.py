"""Empirical Bayes for a surface: each process' variance by maximum evidence, then the Gaussian posterior."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular

from ergode.core.types import Floats, Ints
from ergode.curves.surface.basis import Term
from ergode.curves.surface.moments import ROWS_AT_ONCE, Moments
from ergode.curves.surface.prior import along_line, lines, prior

_N_DRAWS = 1000
# Draws are spread by this much more than the posterior, which takes the variances for known.
_DOUBT = 1.04


@dataclass(frozen=True, eq=False)
class Surface:
    """Beyond the splines' box it goes on along the plane that fits it best."""

    moments: Moments
    columns: Floats
    """The functions of the prior, scaled to unit variance."""
    products: Floats
    """Their Gram matrix over the noise's variance."""
    coefficients: Floats
    df: float
    noise_df: float
    seed: int
    noise: float
    """The variance of a row of weight 1."""
    variances: dict[tuple[Term, int], float]
    """Of each term's processes, over the noise's."""
    log_evidence: float
    """With the noise's variance at its best, but for a constant."""
    widening: float = 1.0

    def __call__(self, x: Floats) -> Floats:
        parts = [x[start : start + ROWS_AT_ONCE] for start in range(0, len(x), ROWS_AT_ONCE)]
        slopes, design = self._plane @ self.coefficients, self.moments.basis.design
        values = [design(part) @ self.coefficients + self._outside(part) @ slopes for part in parts]
        return self.moments.offset + np.concatenate(values)

    def errors(self, x: Floats, draw: Ints | None = None) -> Floats:
        draws, slopes = self._draws
        if draw is None:
            return (self.moments.basis.design(x) @ draws + self._outside(x) @ slopes).T
        places, values = self.moments.basis.rows(x)
        draw = draw % _N_DRAWS
        return (draws[places, draw[:, None]] * values).sum(1) + (self._outside(x) * slopes.T[draw]).sum(1)

    def posterior_variance(self, x: Floats) -> Floats:
        """At points within the splines' box."""
        root = solve_triangular(cholesky(precision(self.products), lower=True), self.columns.T, lower=True)
        parts = np.array_split(x, len(x) // 1024 + 1)
        return np.concatenate([((self.moments.basis.design(part) @ root.T) ** 2).sum(1) for part in parts])

    def _outside(self, x: Floats) -> Floats:
        basis = self.moments.basis
        inside = x.clip(*basis.box)
        if not basis.multiplicative:
            return (x - inside) / [axis.high - axis.low for axis in basis.axes]
        beyond = np.zeros_like(x)
        for j in np.flatnonzero((x != inside).any(0)).tolist():
            # A power has no value at its origin, so its short tail is followed only so far.
            far = x[:, j].clip(*basis.axes[j].inverse(np.array([-1.0, 2.0])))
            beyond[:, j] = along_line(basis, j, far) - along_line(basis, j, inside[:, j])
        return beyond

    @cached_property
    def _plane(self) -> Floats:
        """Takes coefficients to the slopes of their least-squares plane over the data."""
        plane = lines(self.moments.basis)
        weighted = plane.T @ self.moments.gram
        return (np.linalg.pinv(weighted @ plane, 1e-8) @ weighted)[1:]

    @cached_property
    def _draws(self) -> tuple[Floats, Floats]:
        rng = np.random.default_rng(self.seed)
        factor = cholesky(precision(self.products))
        draws = self.columns @ solve_triangular(factor, rng.standard_normal((len(factor), _N_DRAWS)))
        # Each variance that was fitted to the rows costs one of them, as a parameter does.
        spent = min(len(self.variances) / self.moments.basis.n, 0.5)
        draws *= _DOUBT * np.sqrt(self.noise_df / rng.chisquare(self.noise_df, _N_DRAWS) / (1 - spent))
        return draws, self._plane @ draws


def solve(
    moments: Moments,
    seed: int,
    rounds: int = 40,
    *,
    cautious: bool = True,
    constant: bool = False,
    known: bool = False,
    ceiling: float = np.inf,
    start: Surface | None = None,
) -> Surface:
    """MacKay's updates of the variances, from those of `start`, and up to `ceiling`.

    If `cautious`, none falls below what the data could just miss. If `known`, the weights are precisions.
    """
    basis, (columns, group, terms) = moments.basis, prior(moments.basis)
    columns, n_lines, n_groups = columns.copy(), 1 + len(basis.axes), len(terms)
    plane, names = columns[:, :1].copy(), [(term, terms[:k].count(term)) for k, term in enumerate(terms)]
    # Centred over the data, no function competes with the constant.
    totals = plane[:, 0] @ moments.gram
    columns[:, 1:] -= np.outer(plane[:, 0], totals @ columns[:, 1:] / (totals @ plane[:, 0]))
    products, response = columns.T @ moments.gram @ columns, columns.T @ moments.response
    sizes = np.diag(products).clip(0)
    mass = np.bincount(group, sizes).clip(1e-9 * sizes[0])
    # Variances are in units of the noise's. Groups that are single lines stay free while rows abound.
    floor = np.where(np.arange(n_groups) < n_lines, 0.1 * basis.n / n_lines, 0.3) / mass
    floor = np.minimum(floor if cautious else 0.05 / mass, ceiling)
    floor[0] = 1e6 / mass[0]
    most = np.maximum(floor, np.minimum(1e11 / mass, ceiling))
    if basis.terms and basis.terms.silent:
        silent = [{*basis.terms.silent} <= {*term} for term in terms]
        floor[silent] = most[silent] = 1e-4 / mass[silent]
    variances = np.zeros(n_groups) if constant else basis.n / n_groups / mass
    if start:
        variances = np.array([start.variances.get(*pair) for pair in zip(names, variances, strict=True)])
    variances = variances.clip(floor, most)
    for step in range(rounds):
        roots = np.sqrt(variances[group])
        seen = np.flatnonzero(roots**2 * sizes > 0.01)
        scaled = products[np.ix_(seen, seen)] * np.outer(roots[seen], roots[seen])
        inverse, _ = lapack.dtrtri(cholesky(precision(scaled), lower=True, check_finite=False), lower=1)
        half = inverse @ (roots * response)[seen]
        means, shares = inverse.T @ half, 1 - (inverse**2).sum(0)
        noise = max(moments.squares - half @ half, 1e-12 * moments.squares, 1e-300) / max(basis.n - 1, 1)
        noise = 1.0 if known else noise
        used, found = (np.bincount(group[seen], values, n_groups) for values in (shares, means**2 / noise))
        change = (found / np.maximum(used, 1e-9)).clip(0.03, 100)
        if (
            constant
            or step == rounds - 1
            or (used * (change - 1) ** 2)[variances * change > floor].sum() < 0.02
        ):
            break
        variances = (variances * change).clip(floor, most)
    columns *= roots
    df = float(shares.sum())
    scaled = products * np.outer(roots, roots)
    log_evidence = np.log(np.diag(inverse)).sum() - ((basis.n - 1) * np.log(noise) + np.log(sizes[0])) / 2
    return Surface(
        moments,
        columns * np.sqrt(noise),
        scaled,
        columns[:, seen] @ means,
        df,
        max(basis.n - df, 3),
        seed,
        noise,
        dict(zip(names, variances.tolist(), strict=True)),
        float(log_evidence),
    )


def precision(products: Floats) -> Floats:
    """The prior's identity plus the data's share, with room for the rounding errors of that share."""
    return products + np.diag(1 + 1e-12 * np.diag(products))
