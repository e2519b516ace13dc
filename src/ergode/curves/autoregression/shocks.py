"""Future shocks, drawn from a model's residuals."""

import numpy as np
from scipy.signal import lfilter
from scipy.special import ndtri

from ergode.core.types import Floats

N_PATHS = 4000
_MEMORIES = (12, 40)
_SHARES = (np.arange(N_PATHS) + 0.5) / N_PATHS
_NORMAL = ndtri(_SHARES)


class Shocks:
    """Each call deals out evenly spread quantiles, which removes most of the simulation's error.

    Their size is that of the recent residuals, as far as those have foretold the next ones. With `doubt`, it
    also allows for the fitted parameters, and differs from path to path as the estimate of σ may be off.
    """

    def __init__(
        self, residuals: Floats, n_parameters: float, n_paths: int, rng: np.random.Generator, doubt: bool
    ) -> None:
        n, centred = len(residuals), residuals - residuals.mean()
        levels = _levels(residuals**2 + 1e-20)
        own = np.interp(_SHARES, np.arange(1, n + 1) / (n + 1), np.sort(centred / np.sqrt(levels[:-1])))
        # Few residuals show little of their law, and nothing of its tails.
        pool = n * (own - own.mean()) / (own.std() + 1e-10) + 50 * _NORMAL
        self._pool, self._rng, self._n_paths = pool / pool.std(), rng, n_paths
        left = max(n - n_parameters, n / 3, 3)
        self.size = float(np.sqrt(levels[-1] * ((n + n_parameters) / left if doubt else 1)))
        self._sizes = self.size * (np.sqrt(left / rng.chisquare(left, n_paths)) if doubt else 1)

    def __call__(self) -> Floats:
        return self._sizes * self._rng.choice(self._pool, self._n_paths, replace=self._n_paths > N_PATHS)


def _levels(squares: Floats) -> Floats:
    """The variance foretold for each residual and for the next: a constant, or mostly a moving mean."""
    mean = squares.mean()
    choices = [np.full(len(squares) + 1, mean)]
    for memory in _MEMORIES:
        recent = lfilter([1 / memory], [1, 1 / memory - 1], np.append(0, squares - mean))
        choices.append(mean + 0.8 * recent)
    deviances = [np.sum(np.log(level[:-1]) + squares / level[:-1]) for level in choices]
    return choices[int(np.argmin(deviances + 4 * (np.arange(len(choices)) > 0)))]
