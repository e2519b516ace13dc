"""The semidefinite programme's accuracy on the thesis' model, beside the default's."""

import numpy as np

from benchmarks.common import THESIS_CONNECTIVITY, THESIS_TRANSITION, Case, row, table
from ergode.networks import MarkovSBM, misclassification
from ergode.networks.sbm import sdp_labels, signal_to_noise

N_GRAPHS = 100


def run(seed):
    columns = "nodes", "signal-to-noise ratio", "published", "default", "programme converged"
    table(f"Misclassified nodes, with standard errors, in {N_GRAPHS} graphs a row", *columns)
    for n in (40, 80, 120, 160):
        case, results = Case(n, THESIS_TRANSITION, THESIS_CONNECTIVITY), []
        for drawn in map(case.draw, range(seed, seed + N_GRAPHS)):
            published, converged = sdp_labels(drawn.graph, case.k)
            default = MarkovSBM(case.k, n_jobs=1).fit(drawn.graph).labels_
            results.append(
                [*(misclassification(drawn.labels, found) for found in (published, default)), converged]
            )
        *errors, converged = np.transpose(results)
        cells = (f"{part.mean():.2%} ± {part.std(ddof=1) / np.sqrt(N_GRAPHS):.2%}" for part in errors)
        row(
            n,
            f"{signal_to_noise(n, case.transition, case.connectivity):.1f}",
            *cells,
            f"{converged.mean():.0%}",
        )
