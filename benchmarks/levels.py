"""The false-alarm rate of every test under a true null, and the coverage of every interval."""

import numpy as np

from benchmarks.cases import TITLES, cases
from benchmarks.common import row, table

COLUMNS = "what", "setting", "nominal", "measured", "standard error", "data sets", "no verdict"


def run(seed, field):
    table(TITLES[field].capitalize(), *COLUMNS)
    for case in cases(field, "LEVELS"):
        results = [case.trial(seed + trial) for trial in range(case.n_trials)]
        hits, sizes = np.array([(np.sum(r), np.size(r)) for r in results if r is not None]).reshape(-1, 2).T
        rate = hits.sum() / max(sizes.sum(), 1)
        # Results from one data set are not independent.
        error = np.sqrt(np.sum((hits - rate * sizes) ** 2)) / max(sizes.sum(), 1)
        measured = (f"{rate:.1%}", f"{error:.1%}") if len(hits) else ("", "")
        silent = f"{1 - len(hits) / case.n_trials:.0%}" * (len(hits) < case.n_trials)
        row(case.name, case.setting, f"{100 * case.nominal:g}%", *measured, f"{case.n_trials:,}", silent)
