"""What the scripts share: the thesis' models, the two fits, the command line and the printing of scores.

A table of scores maps each method's name to an array with one row a graph. All methods see the same graphs.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import linear_sum_assignment

from ergode.networks import MarkovSBM, simulate_sbm


def mirrored(matrix):
    """The thesis prints two connectivity matrices that are not symmetric; we take their lower triangles."""
    return np.tril(matrix) + np.tril(matrix, -1).T


# Transition and connectivity matrices of Equations 2.1, 2.17 and 2.18.
FOUR = (
    np.array([[10, 30, 50, 10], [45, 15, 20, 20], [15, 30, 10, 45], [25, 30, 10, 35]]) / 100,
    np.array([[22, 48, 29, 44], [48, 61, 18, 15], [29, 18, 8, 87], [44, 15, 87, 27]]) / 100,
)
TWO = np.array([[0.2, 0.8], [0.6, 0.4]]), mirrored([[0.8, 0.2], [0.1, 0.3]])
FIVE = (
    np.array(
        [
            [10, 30, 50, 1, 9],
            [55, 15, 10, 5, 15],
            [15, 30, 10, 20, 25],
            [15, 5, 10, 50, 20],
            [20, 30, 10, 5, 35],
        ]
    )
    / 100,
    mirrored(
        [
            [60, 10, 15, 10, 20],
            [20, 50, 35, 10, 40],
            [40, 15, 60, 25, 5],
            [40, 10, 10, 20, 55],
            [30, 35, 20, 10, 70],
        ]
    )
    / 100,
)
COLOURS = {"default": "#14508c", "published": "#c2410c", "plug-in": "#c2410c", "reliable": "#d9a400"}


def command_line(description, graphs, **inputs):
    """Parse the options. `graphs` is how many to draw at each setting, and `inputs` are further paths."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("out", type=Path, help="the folder for the picture")
    for name, meaning in inputs.items():
        parser.add_argument(name, type=Path, help=meaning)
    parser.add_argument("--quick", action="store_true", help="few and small graphs, only to see that it runs")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    options.graphs = 2 if options.quick else graphs
    options.rng = np.random.default_rng(options.seed)
    options.out.mkdir(parents=True, exist_ok=True)
    return options


def draws(options, n, model):
    return [simulate_sbm(n, *model, rng=options.rng) for _ in range(options.graphs)]


def fit_both(graph, k):
    """Like the thesis, both are told the number of communities."""
    return {"published": MarkovSBM(k, method="sdp").fit(graph), "default": MarkovSBM(k).fit(graph)}


def true_names(truth, labels, k):
    """For each fitted community, the true one that the best matching gives it."""
    return linear_sum_assignment(np.eye(k)[labels].T @ np.eye(k)[truth], maximize=True)[1]


def gather(rows):
    """From one dictionary a graph to a table of scores."""
    rows = list(rows)
    return {name: np.array([row[name] for row in rows], float) for name in rows[0]}


def across(tables):
    """From one table for each setting to a single one with a column a setting."""
    return {name: np.stack([table[name] for table in tables], 1) for name in tables[0]}


def standard_error(values):
    return values.std(0, ddof=1) / np.sqrt(len(values))


def report(title, scores):
    """Print each method's mean, and its gap to the default on the same graphs ± one standard error."""
    cells = []
    for name, values in scores.items():
        gaps = values - scores["default"]
        gap = "" if name == "default" else f" ({gaps.mean():+.4f} ± {standard_error(gaps):.4f})"
        cells.append(f"{name} {values.mean():.4f}{gap}")
    print(f"{title}: {', '.join(cells)}", flush=True)


def column(scores, index):
    return {name: values[:, index] for name, values in scores.items()}


def canvas(rows=1, columns=1, size=(5.5, 4), **options):
    """A figure and its axes; `size` is that of one panel."""
    figure = Figure((size[0] * columns, size[1] * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, **options)


def colour(name):
    return COLOURS.get(name, "0.4")


def curves(ax, x, scores, **labels):
    """Means, with bars of one standard error."""
    for name, values in scores.items():
        ax.errorbar(x, values.mean(0), standard_error(values), fmt="o-", ms=4, color=colour(name), label=name)
    ax.set(**labels)
    ax.legend()


def log_axis(ax, ticks):
    ax.set_xscale("log")
    ax.set_xticks(ticks, [f"{tick:.3g}" for tick in ticks])
    ax.set_xticks([], minor=True)


def save(figure, options, number, title):
    figure.suptitle(f"Figure {number}. {title}")
    figure.savefig(options.out / f"figure_{number.replace('.', '_')}.png", dpi=40 if options.quick else 130)
