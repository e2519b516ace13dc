"""What can be computed about a finite Markov chain."""

from dataclasses import dataclass
from functools import cached_property
from math import inf, log1p

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse
from scipy.sparse.csgraph import shortest_path

from ergode.chains import bounds
from ergode.chains.eigenvalues import eigenvalues
from ergode.chains.samplers import MOST_DRAWS
from ergode.core.columns.arrays import as_numbers, as_series, floats
from ergode.core.errors import InputError, check_count, check_share
from ergode.core.stats.markov import check_transition, closed_classes, sample_chain, stationary_laws
from ergode.core.summary import Summarised, Summary
from ergode.core.types import Floats, Ints, Seed

MOST_STATES = 2000
# Past 2^50 steps, a power of the matrix is mostly rounding.
_MOST_DOUBLINGS = 50


@dataclass(frozen=True, eq=False)
class Doeblin:
    """Doeblin's minorisation condition.

    P^m(x, ·) ≥ δμ for every x, with m = `steps`, δ = `mass` and μ = `law`, which is NaN if δ is 0.
    """

    steps: int
    mass: float
    law: Floats

    @property
    def orlicz_norm(self) -> float:
        """The thesis' τ: the ψ₁ norm of the geometric number of m-step moves between regenerations."""
        return -1 / log1p(-self.mass / 2) if self.mass else inf


class FiniteChain(Summarised):
    """A Markov chain on the states 0 to k - 1. It may be periodic or reducible.

    Parameters
    ----------
    transition : array of shape (k, k)
        Row x is the law of the state after x. At most 2,000 states.

    References
    ----------
    - Levin and Peres (2017). Markov Chains and Mixing Times, second edition. American Mathematical Society.

    Examples
    --------
    >>> chain = FiniteChain([[0.9, 0.1], [0.3, 0.7]])
    >>> chain.stationary.round(6).tolist(), round(chain.absolute_gap, 6), chain.mixing_time()
    ([0.75, 0.25], 0.4, 3)
    """

    def __init__(self, transition: ArrayLike) -> None:
        if max(getattr(transition, "shape", ()), default=0) > MOST_STATES:
            raise InputError(f"A finite chain has at most {MOST_STATES:,} states; merge some.")
        dense = csr_array(transition).toarray() if issparse(transition) else transition
        matrix = check_transition(as_numbers(dense, "The transition matrix"))
        self.transition: Floats = matrix / matrix.sum(1, keepdims=True)
        self.transition.flags.writeable = False

    def __len__(self) -> int:
        return len(self.transition)

    @cached_property
    def closed_classes(self) -> tuple[Ints, ...]:
        """The recurrent classes: sets of states that communicate and are never left."""
        return closed_classes(self.transition)

    @property
    def irreducible(self) -> bool:
        return len(self.closed_classes[0]) == len(self)

    @cached_property
    def period(self) -> int:
        """1 for an aperiodic chain. With several closed classes, the least multiple of their periods."""
        periods = []
        for states in self.closed_classes:
            moves = self.transition[np.ix_(states, states)] > 0
            depth = shortest_path(csr_array(moves), unweighted=True, indices=0).astype(int)
            source, target = moves.nonzero()
            periods.append(np.gcd.reduce(depth[source] + 1 - depth[target]))
        return int(np.lcm.reduce(np.array(periods, object)))

    @property
    def ergodic(self) -> bool:
        """Whether the chain tends to one law from every start. A finite chain then does so uniformly."""
        return len(self.closed_classes) == 1 and self.period == 1

    @cached_property
    def stationary_laws(self) -> Floats:
        """One row for each closed class. The stationary laws are their mixtures."""
        laws = stationary_laws(self.transition, self.closed_classes)
        laws.flags.writeable = False
        return laws

    @property
    def stationary(self) -> Floats:
        """The law π with πP = π, if there is only one."""
        if len(self.closed_classes) > 1:
            raise InputError(
                f"The chain has {len(self.closed_classes)} closed classes, each with a stationary law; "
                "see stationary_laws, or take one class."
            )
        return self.stationary_laws[0]

    @cached_property
    def reversible(self) -> bool:
        """Whether π(x)P(x, y) = π(y)P(y, x) under every stationary law."""
        flow = self.stationary_laws.sum(0)[:, None] * self.transition
        return bool(np.allclose(flow, flow.T, rtol=1e-7, atol=1e-290))

    @cached_property
    def _centred(self) -> tuple[Floats, Floats]:
        """P - Π as a matrix in an orthonormal basis of L²(π), and the constant function in that basis."""
        states = np.flatnonzero(self.stationary > 1e-290)
        root = np.sqrt(self.stationary[states])
        return root[:, None] * self.transition[np.ix_(states, states)] / root - np.outer(root, root), root

    @cached_property
    def absolute_gap(self) -> float:
        """1 - λ, with λ the norm of P on the functions of mean zero in L²(π). The tail bounds use this gap.

        It can be 0 for an ergodic chain that is not reversible.
        """
        if not self.ergodic:
            return 0.0
        matrix = self._centred[0]
        return _gap(np.sqrt(max(eigenvalues(matrix @ matrix.T)[-1], 0)))

    @cached_property
    def right_gap(self) -> float:
        """1 less the largest eigenvalue of (P + P*)/2 on the functions of mean zero: from 0 to 2."""
        if len(self.closed_classes) > 1:
            return 0.0
        matrix, root = self._centred
        return _gap(eigenvalues((matrix + matrix.T) / 2 - np.outer(root, root))[-1])

    @cached_property
    def convergence_rate(self) -> float:
        """ρ, the second largest modulus of an eigenvalue. The distance to π falls like ρⁿ."""
        if not self.ergodic:
            return 1.0
        if self.irreducible and self.reversible:
            return 1 - self.absolute_gap
        return 1 - _gap(abs(eigenvalues(self.transition - self.stationary, symmetric=False)).max())

    def mixing_time(self, distance: float = 0.25) -> float:
        """The fewest steps that bring every start within this total variation of π; inf if none do."""
        check_share(distance, "distance", 0.25)
        if not self.ergodic:
            return inf
        if distance < 1e-12:
            raise InputError(f"A distance under 1e-12 is lost in rounding; got {distance!r}.")

        def far(power: Floats) -> bool:
            return bool(abs(power - self.stationary).sum(1).max() / 2 > distance * (1 + 1e-12))

        if not far(np.eye(len(self))):
            return 0
        powers = [self.transition]
        while far(powers[-1]):
            powers.append(_doubled(powers[-1], len(powers)))
        steps, reached = 0, None
        for exponent in reversed(range(len(powers) - 1)):
            further = powers[exponent] if reached is None else _product(reached, powers[exponent])
            if far(further):
                steps, reached = steps + 2**exponent, further
        return steps + 1

    def doeblin(self, steps: int | None = None) -> Doeblin:
        """The largest δ with P^m(x, ·) ≥ δμ. By default m is the power of 2 with the least m/δ."""
        if steps is not None:
            check_count(steps, "steps")
            return _minorisation(np.linalg.matrix_power(self.transition, steps), steps)
        power, steps = self.transition, 1
        best = _minorisation(power, 1)
        while self.ergodic and 2 * steps * best.mass < best.steps:
            power, steps = _doubled(power, steps.bit_length()), 2 * steps
            best = max(best, _minorisation(power, steps), key=lambda found: found.mass / found.steps)
        return best

    def majorisation(self) -> tuple[float, Floats]:
        """The least δ_M, and the law ν, with P(x, ·) ≤ δ_M ν for every x."""
        highest = self.transition.max(0)
        return float(highest.sum()), highest / highest.sum()

    def start_law(self, start: ArrayLike | None) -> Floats:
        """The law of the first state, given as a state, as a law, or as None for the stationary one."""
        if start is None:
            return self.stationary
        if isinstance(start, int | np.integer) and 0 <= start < len(self):
            return np.eye(1, len(self), int(start))[0]
        law = np.asarray(start, np.float64)
        if law.shape != (len(self),) or not law.min() >= 0 or abs(law.sum() - 1) > 1e-6:
            raise InputError(f"start must be a state from 0 to {len(self) - 1}, or a probability for each.")
        return law / law.sum()

    def sample(self, n: int, *, start: ArrayLike | None = None, rng: Seed = None) -> Ints:
        """A path of `n` states. `start` is a state or a law, and by default the stationary law."""
        check_count(n, "n", MOST_DRAWS)
        first = np.zeros(n, np.bool_)
        first[0] = True
        return sample_chain(self.transition, self.start_law(start), first, np.random.default_rng(rng))

    def regenerations(self, path: ArrayLike, steps: int | None = None, *, rng: Seed = None) -> Ints:
        """Split a path: the positions, all multiples of m, at which it starts afresh from `doeblin`'s law.

        The tours between them have one law. They are independent, except neighbours when m > 1.
        """
        states, split = as_series(path, "path"), self.doeblin(steps)
        if states.dtype.kind != "i" or states.min() < 0 or states.max() >= len(self):
            raise InputError(f"path must hold whole numbers from 0 to {len(self) - 1}.")
        if not self.transition[states[:-1], states[1:]].all():
            raise InputError("path makes a move that this chain cannot make.")
        if not split.mass:
            remedy = (
                "leave steps out" if self.ergodic else "the chain is periodic or has several closed classes"
            )
            raise InputError(f"No state can be reached from all states in {split.steps} steps; {remedy}.")
        skeleton, power = states[:: split.steps], np.linalg.matrix_power(self.transition, split.steps)
        chance = split.mass * split.law[skeleton[1:]] / power[skeleton[:-1], skeleton[1:]]
        return (np.flatnonzero(np.random.default_rng(rng).random(len(chance)) < chance) + 1) * split.steps

    def tail_bound(
        self, values: ArrayLike, deviation: float, n: int, *, start: ArrayLike | None = None
    ) -> float:
        """The least of the Hoeffding, Bernstein and Doeblin bounds on P(mean of f(X_i) - πf ≥ deviation).

        `values` holds f at each state, and `start` is as in `sample`.
        """
        f, law, split = floats(as_series(values, "values", len(self))), self.start_law(start), self.doeblin()
        found = [
            bounds.doeblin_bound(deviation, n, width=float(np.ptp(f)), mass=split.mass, steps=split.steps)
        ]
        kept = self.stationary > 1e-290
        if not law[~kept].any():
            centred, gap = (f - self.stationary @ f)[kept], self.absolute_gap
            norm = max(float((law[kept] / self.stationary[kept]).max()), 1.0)
            variance, most = float(self.stationary[kept] @ centred**2), abs(centred).max()
            found += [
                bounds.hoeffding_bound(deviation, n, width=np.ptp(centred), gap=gap, density_norm=norm),
                bounds.bernstein_bound(
                    deviation, n, variance=variance, bound=most, gap=gap, density_norm=norm
                ),
            ]
        return min(found)

    def summary(self) -> Summary:
        closed = len(self.closed_classes)
        if closed > 1:
            verdict = f"It has {closed} closed classes, so where it ends depends on where it starts."
        elif self.period > 1:
            verdict = (
                f"It has one stationary law, but cycles with period {self.period} and does not tend to it."
            )
        else:
            verdict = "It tends to one stationary law from every start."
        facts = (
            (
                "States",
                f"{len(self):,}, of which {len(self) - sum(map(len, self.closed_classes)):,} transient",
            ),
            ("Reversible", "yes" if self.reversible else "no"),
            ("Absolute gap", f"{self.absolute_gap:.4g}"),
            ("Right gap", f"{self.right_gap:.4g}"),
        )
        return Summary("Finite Markov chain", verdict, facts)


def _gap(eigenvalue: float) -> float:
    """1 - eigenvalue, where 0 and 1 survive rounding."""
    return 1.0 if abs(eigenvalue) < 1e-14 else 0.0 if eigenvalue > 1 - 1e-14 else float(1 - eigenvalue)


def _product(first: Floats, second: Floats) -> Floats:
    product = first @ second
    product[product < 1e-150] = 0  # products of smaller entries are subnormal, and very slow
    return product / product.sum(1, keepdims=True)


def _doubled(power: Floats, count: int) -> Floats:
    if count > _MOST_DOUBLINGS:
        raise InputError("The chain needs over 10¹⁵ steps to mix; treat its parts as separate chains.")
    return _product(power, power)


def _minorisation(power: Floats, steps: int) -> Doeblin:
    lowest = power.min(0)
    mass = float(lowest.sum())
    return Doeblin(steps, min(mass, 1.0), lowest / (mass or np.nan))
