"""Saved models: a zip archive of JSON and arrays, from which only listed classes of ergode are rebuilt."""

import os
from typing import Any

from ergode.core.errors import InputError


class Saveable:
    """Gives an estimator `save`. What it holds must be plain state; see docs/architecture.md."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to a file, whole or not at all. `ergode.load` reads it.

        The file holds the data that the model keeps, such as a network's ids and records.
        """
        from sklearn.utils.validation import check_is_fitted

        from ergode.core.runtime.saved.archive import write
        from ergode.core.runtime.saved.encode import Encoder

        check_is_fitted(self)
        encoder = Encoder()
        write(path, encoder.encode(self, type(self).__name__), encoder.arrays)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote, in this or an earlier release. No code from the file is run.

    Raises `InputError` if the file is missing, damaged, no saved model, or from a newer release.

    Examples
    --------
    >>> import tempfile, ergode
    >>> from ergode.chains import OnlineRanker
    >>> ranker = OnlineRanker().fit([[0], [1], [2], [3]], [0, 0, 1, 1])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     ranker.save(f"{folder}/ranker.ergode")
    ...     ergode.load(f"{folder}/ranker.ergode").partial_fit([[4]], [1]).n_samples_seen_
    5
    """
    from ergode.core.runtime.saved.archive import read
    from ergode.core.runtime.saved.decode import rebuild

    with read(path) as (document, array):
        model = rebuild(document["model"], array, document["version"])
    if not isinstance(model, Saveable):
        raise InputError(f"{path} is damaged: it holds no estimator. Use another copy, or fit again.")
    return model
