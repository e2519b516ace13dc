"""The forecast of the number of records, from 19 origins in the later half of each network."""

import numpy as np
from scipy.special import stdtrit

from benchmarks.common import row, table
from benchmarks.forecast.data import networks
from ergode.networks.forecast.horizon.trend import forecast_volume


def run(seed):
    table("Median factor of error", "network", "forecast", "as in the last horizon", "90% interval covers")
    for name, *columns in networks("PubMed"):
        time, results = np.unique(np.column_stack(columns[::-1]), axis=0)[:, 0].astype(float), []
        for cut in np.linspace(0.5, 0.95, 19):
            start, stop = np.searchsorted(time, np.quantile(time, [cut, min(cut + 0.05, 1)]), "right")
            horizon = time[stop - 1] - time[start - 1]
            volume, last = (
                forecast_volume(time[:start], horizon),
                np.sum(time[:start] > time[start - 1] - horizon),
            )
            errors = np.abs(np.log(np.array([volume.count, last]) / (stop - start)))
            results.append([*errors, errors[0] < stdtrit(volume.degrees_of_freedom, 0.95) * volume.error])
        row(
            name,
            *(f"{factor:.2f}" for factor in np.exp(np.median(results, 0)[:2])),
            f"{np.mean(results, 0)[2]:.0%}",
        )
