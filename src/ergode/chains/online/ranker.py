"""`OnlineRanker`, the scikit-learn estimator around the streaming fit."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from ergode.chains.online.newton import LOSSES
from ergode.chains.online.risk import misranked
from ergode.chains.online.stream import Feed, Stream
from ergode.core.columns.arrays import as_series, floats
from ergode.core.errors import InputError, check_choice, is_count
from ergode.core.runtime.saved import Saveable
from ergode.core.runtime.seeds import draw_seed
from ergode.core.types import Floats, Seed

MOST_FEATURES = 2000
_LEAST_BUFFER, _MOST_BUFFER = 256, 1_000_000


class OnlineRanker(Saveable, BaseEstimator):
    """Online pairwise ranking: a linear score that puts higher labels first, in one pass and bounded memory.

    The features need no scaling, and the labels may be rare, graded or sorted. The fit is the same whether
    the rows come at once or in chunks. When the order changes along the stream, the score follows it.

    Parameters
    ----------
    loss : {"logistic", "hinge", "squared_hinge", "squared"}
        Of the difference between the scores of two rows with unequal labels.
    buffer_size : int
        How many past rows are kept to pair with new ones, and how many rows make a batch. A smaller buffer
        follows a change sooner, and is noisier.
    random_state : seed or Generator
        For the draw of pairs.

    Attributes
    ----------
    coef_ : array of shape (n_features,)
        In the features' own units. All 0 until two different labels have been seen.
    intercept_ : float
        Gives a typical row the score 0. It is not a threshold between classes.
    n_samples_seen_, n_features_in_, feature_names_in_

    References
    ----------
    - Clémençon, Lugosi and Vayatis (2008). Ranking and empirical minimization of U-statistics. Annals of
      Statistics 36.
    - Duchemin (2022). Growth dynamics of large networks using hidden Markov chains. PhD thesis, Université
      Gustave Eiffel.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(500, 2)) * [1e-6, 1e6]
    >>> y = X @ [1e6, 1e-6] > 0
    >>> round(OnlineRanker().fit(X, y).score(X, y), 2)
    1.0
    """

    def __init__(self, loss: str = "logistic", *, buffer_size: int = 8192, random_state: Seed = 0) -> None:
        self.loss = loss
        self.buffer_size = buffer_size
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Forget everything, and learn from these rows in order."""
        self.__dict__.pop("_feed", None)
        rows, labels = self._checked(X, y)
        if labels.min() == labels.max():
            raise InputError("y holds one class only, so there is no order to learn.")
        self._learn(rows, labels).latest()
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from the next rows of the stream. They may be few, and all have one label."""
        self._learn(*self._checked(X, y))
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """The scores: the higher, the higher the label."""
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, dtype=np.float64)
        coef, centre = self._feed.latest()
        # Centring first keeps the digits of a feature that lies far from 0.
        parts = [(rows[start : start + 4096] - centre) @ coef for start in range(0, len(rows), 4096)]
        return np.concatenate(parts)

    def predict(self, X: ArrayLike) -> Floats:
        """The same scores as `decision_function`."""
        return self.decision_function(X)

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """The AUC: the share of the pairs with unequal labels that are in order. Ties count half."""
        scores = self.decision_function(X)
        wrong, unequal = misranked(scores, as_series(y, "y", len(scores)))
        return 1 - wrong / unequal if unequal else np.nan

    @property
    def coef_(self) -> Floats:
        check_is_fitted(self)
        return self._feed.latest()[0].copy()

    @property
    def intercept_(self) -> float:
        return float(-self.coef_ @ self._feed.latest()[1])

    def _checked(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
        check_choice(self.loss, "loss", LOSSES)
        if not is_count(self.buffer_size) or not _LEAST_BUFFER <= self.buffer_size <= _MOST_BUFFER:
            raise InputError(
                f"buffer_size must be a whole number from {_LEAST_BUFFER} to {_MOST_BUFFER:,}; "
                f"got {self.buffer_size!r}."
            )
        rows, labels = validate_data(self, X, y, reset=not self.__sklearn_is_fitted__(), dtype=np.float64)
        if rows.shape[1] > MOST_FEATURES:
            raise InputError(f"The ranker takes at most {MOST_FEATURES:,} features; got {rows.shape[1]:,}.")
        if labels.dtype.kind in "SU" or isinstance(labels[0], str):
            raise InputError(
                "Labels that are text have no order; give numbers, or booleans such as y == 'yes'."
            )
        return rows, floats(as_series(labels, "y"))

    def _learn(self, rows: Floats, labels: Floats) -> Feed:
        if not self.__sklearn_is_fitted__():
            seed = draw_seed(self.random_state)
            self._feed = Feed(Stream.empty(rows.shape[1], self.loss, int(self.buffer_size), seed))
        if (self.loss, self.buffer_size) != (self._feed.stream.loss, self._feed.stream.capacity):
            raise InputError("loss and buffer_size cannot change during a stream; call fit to start again.")
        self._feed.add(rows, labels)
        self.n_samples_seen_ = self._feed.stream.labels.n + self._feed.n_waiting
        return self._feed

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_feed")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
