"""Models to draw from, and the printing of tables."""

import time
from dataclasses import dataclass

import numpy as np

from ergode.core.stats.markov import stationary_law
from ergode.networks import simulate_sbm

# Equation 2.1 of Duchemin's thesis.
THESIS_TRANSITION = np.array(
    [[0.1, 0.3, 0.5, 0.1], [0.45, 0.15, 0.2, 0.2], [0.15, 0.3, 0.1, 0.45], [0.25, 0.3, 0.1, 0.35]]
)
THESIS_CONNECTIVITY = np.array(
    [[0.22, 0.48, 0.29, 0.44], [0.48, 0.61, 0.18, 0.15], [0.29, 0.18, 0.08, 0.87], [0.44, 0.15, 0.87, 0.27]]
)


def staying(k, stay):
    """The transition matrix with `stay` on its diagonal and the rest uniform."""
    return np.where(np.eye(k), stay, (1 - stay) / (k - 1))


def lazy(shares, stickiness):
    """Repeat the last community with probability `stickiness`, or else draw one in proportion to `shares`."""
    return stickiness * np.eye(len(shares)) + (1 - stickiness) * np.divide(shares, np.sum(shares))


def planted(k, ratio):
    return np.where(np.eye(k), ratio, 1.0)


@dataclass(frozen=True)
class Case:
    """A model; with `degree`, the connectivity is `pattern` scaled to that mean degree."""

    n: int
    transition: np.ndarray
    pattern: np.ndarray
    degree: float | None = None
    spread: float = 0.0

    @property
    def k(self):
        return len(self.transition)

    @property
    def connectivity(self):
        law = stationary_law(self.transition)
        return self.pattern * (self.degree / (self.n * law @ self.pattern @ law) if self.degree else 1)

    def draw(self, seed):
        return simulate_sbm(self.n, self.transition, self.connectivity, degree_spread=self.spread, rng=seed)


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return result, time.perf_counter() - start


def cpu_timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def table(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
