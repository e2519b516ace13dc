"""A random sample of the rows behind a sum, with the points at which their likelihood was linearised."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ergode.core.types import Floats

_MOST_ANCHORS = 4096


class Anchors(NamedTuple):
    x: Floats
    predictor: Floats
    precision: Floats
    """Of the working response, times the number of rows that the anchor stands for."""

    def thinned(self, share: float = 1.0) -> "Anchors":
        """At most this `share` of the number that a sum keeps."""
        n, size = len(self.x), max(round(share * _MOST_ANCHORS), 1)
        if n <= size:
            return self
        kept = np.random.default_rng(0).choice(n, size, replace=False)
        return Anchors(self.x[kept], self.predictor[kept], self.precision[kept] * (n / size))

    @classmethod
    def pooled(cls, parts: Sequence[tuple["Anchors", int]]) -> "Anchors":
        """Each part comes with its number of rows."""
        total = sum(n for _, n in parts)
        return cls(*map(np.concatenate, zip(*(part.thinned(n / total) for part, n in parts), strict=True)))
