"""A fitted function of one input, held on a grid, with its posterior draws."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ergode.core.types import Floats, Ints


@dataclass(eq=False)
class Curve:
    """Linear between the nodes of `grid`, and along its first and last piece beyond them."""

    grid: Floats
    values: Floats
    sample: Callable[[], Floats] | None = None
    """Makes `deviations`, which only bands and forecasts need."""
    widening: float = 1.0
    origin: float = 0.0
    """Where `grid` counts from. Far from zero, floats could not tell close nodes apart."""

    @cached_property
    def deviations(self) -> Floats:
        """Posterior draws less the mean, of shape (n_draws, n_nodes)."""
        return self.sample() if self.sample else np.zeros((1, len(self.grid)))

    def __call__(self, x: Floats) -> Floats:
        place = x[:, 0] - self.origin
        values, beyond = (
            np.interp(place, self.grid, self.values),
            (place < self.grid[0]) | (place > self.grid[-1]),
        )
        if beyond.any():
            left, share = self._locate(x[beyond])
            values[beyond] = self.values[left] + share * (self.values[left + 1] - self.values[left])
        return values

    def errors(self, x: Floats, draw: Ints | None = None) -> Floats:
        """Each draw's deviation at each point, or that of one given draw for each point."""
        left, share = self._locate(x)
        rows = slice(None) if draw is None else draw % len(self.deviations)
        return self.deviations[rows, left] * (1 - share) + self.deviations[rows, left + 1] * share

    def _locate(self, x: Floats) -> tuple[Ints, Floats]:
        place = x[:, 0] - self.origin
        left = np.searchsorted(self.grid[1:-1], place)
        return left, (place - self.grid[left]) / (self.grid[left + 1] - self.grid[left])
