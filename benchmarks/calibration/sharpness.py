"""The sharpness of the weights in a forecast: ``python -m benchmarks.calibration.sharpness``.

It prints, for each value, the forecasts' error on the development series over that at the value in use.
"""

from unittest.mock import patch

import numpy as np

from benchmarks.common import row, table
from benchmarks.forecasts import FIRST, ours, scores
from ergode.curves.autoregression import ensemble


def log_errors(sharpness):
    with patch.object(ensemble, "SHARPNESS", sharpness):
        return np.log([scores(ours, *item)[:2] for item in FIRST.items()]).mean(0)


if __name__ == "__main__":
    table(f"In use: {ensemble.SHARPNESS}", "sharpness", "RMSE", "MAE")
    in_use = log_errors(ensemble.SHARPNESS)
    for sharpness in (0, 0.15, 0.3, 1, 2):
        row(sharpness, *(f"{ratio:.3f}" for ratio in np.exp(log_errors(sharpness) - in_use)))
