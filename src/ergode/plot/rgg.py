"""Figures of a fitted Markov random geometric graph. Large graphs are thinned or binned first."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ergode.core.errors import check_count
from ergode.core.types import Floats
from ergode.networks.rgg.inference.smoothing import series_density
from ergode.networks.rgg.summary import GRID, has_jumps, pair_products
from ergode.plot.axes import ACCENT, GREY, INK, RULE, or_current, require_order

if TYPE_CHECKING:
    from ergode.networks import MarkovRGG

MOST_DOTS, PATH, MOST_EIGENVALUES = 1_500, 12, 60


def positions(rgg: "MarkovRGG", ax: Axes | None = None, *, last: int = PATH) -> Axes:
    """The positions of up to 1,500 nodes, with the path of the latest arrivals.

    A circle is unrolled: the angle against the arrival. A sphere is drawn as a disc around the last node,
    with every node at its true angle from that one. Beyond three dimensions only a node's direction from the
    centre is flattened, onto the plane in which the path moves most.

    Parameters
    ----------
    rgg : fitted MarkovRGG
    ax : matplotlib Axes, optional
    last : int, default 12
        The number of arrivals on the path. A graph without an order has no path.
    """
    check_count(last, "last", 2**62)
    placed = rgg.positions_[~np.isnan(rgg.positions_[:, 0])]
    ax, n = or_current(ax), len(placed)
    shown = np.linspace(0, n - 1, min(n, MOST_DOTS)).round().astype(int)
    path = np.arange(max(n - min(last, MOST_DOTS), 0), n)
    points = placed[np.r_[shown, path]]
    if rgg.dimension_ == 2:
        turns = points @ [1, 1j]
        angles = np.angle(turns / turns[-1], deg=True)
        if has_jumps(rgg):
            # The path gets the right third of the width, where its steps can be told apart.
            drawn = np.c_[np.r_[shown / n * 2 - 2, np.linspace(0.15, 1.1, len(path))], angles]
            ax.axvline(0.07, color=RULE, linewidth=0.6)
            ax.set_xticks([-1, 0.62], ["All arrivals, in order", f"The last {len(path)}"])
            ax.tick_params(axis="x", length=0)
        else:
            drawn = np.c_[np.r_[shown, path], angles]
            ax.set(xticks=[], xlabel="Nodes, in no particular order")
        ax.set_yticks(range(-180, 181, 90), ["−180°", "−90°", "0°", "90°", "180°"])
        ax.set(ylabel="Angle on the circle", ylim=(-190, 190))
    else:
        drawn = _around_last(points, len(path))
        for radius in (90, 180):
            ax.add_patch(Circle((0, 0), radius, fill=False, color=RULE, linewidth=0.6))
            backing = {"facecolor": "white", "linewidth": 0, "pad": 1}
            ax.text(0, radius, f"{radius}°", size="small", ha="center", va="center", bbox=backing)
        ax.set(xlim=(-195, 195), ylim=(-195, 195), aspect="equal")
        ax.set_axis_off()
    ax.plot(*drawn[: len(shown)].T, ".", color=INK, alpha=0.5, markersize=5, markeredgewidth=0)
    if has_jumps(rgg):
        walk = drawn[len(shown) :]
        ax.plot(*walk.T, "o-", color=ACCENT, markersize=3.5, linewidth=1)
        ax.plot(*walk[-1], "D", color=ACCENT, markersize=8, markeredgecolor="white")
    return ax


def _around_last(points: Floats, n_path: int) -> Floats:
    """The azimuthal equidistant map around the last point, in degrees."""
    cosines = (points @ points[-1]).clip(-1, 1)
    tangents = points - np.outer(cosines, points[-1])
    # A faint share of all points settles the plane when the path is too short to span one.
    spread = tangents[-n_path:].T @ tangents[-n_path:] + 1e-6 * tangents.T @ tangents
    directions = tangents @ np.linalg.eigh(spread)[1][:, -2:]
    directions /= np.linalg.norm(directions, axis=1, keepdims=True).clip(1e-300)
    return np.asarray(np.degrees(np.arccos(cosines))[:, None] * directions)


def envelope(rgg: "MarkovRGG", ax: Axes | None = None) -> Axes:
    """The chance of a link against the inner product of two positions, and the share of all pairs linked."""
    ax, chances, n = or_current(ax), np.asarray(rgg.envelope_(GRID)), rgg.graph_.n_nodes
    density = 2 * rgg.graph_.n_edges / (n * (n - 1))
    ax.plot(GRID, chances, color=INK, label="fitted envelope")
    ax.axhline(density, color=RULE, linewidth=1, linestyle="--", label="all pairs")
    top = max(np.nanmax(chances, initial=0), density)
    ticks = np.array(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, top))
    ax.set_yticks(ticks[ticks <= 1])
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:g}%"))
    ax.set(ylabel="Chance of a link", ylim=(-0.03 * top, 1.25 * top))
    return _over_inner_products(ax, "Closeness of two nodes")


def latitude(rgg: "MarkovRGG", ax: Axes | None = None) -> Axes:
    """The inner products of consecutive positions: observed, fitted, and those of any two nodes."""
    require_order(rgg.graph_)
    ax = or_current(ax)
    fitted, chance = np.asarray(rgg.latitude_(GRID)), series_density(pair_products(rgg)[::20])(GRID)
    bins = int(np.clip(np.sqrt(len(rgg.jumps_)), 8, 50))
    heights, edges = np.histogram(np.clip(rgg.jumps_, -1, 1), bins, (-1, 1), density=True)
    ax.stairs(heights, edges, fill=True, color=INK, alpha=0.25, label="observed")
    ax.plot(GRID, fitted, color=ACCENT, label="fitted latitude")
    ax.plot(GRID, chance, color=GREY, linewidth=1, linestyle="--", label="any two nodes")
    ax.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    ax.set(ylabel="Density of jumps", ylim=(0, 1.25 * max(heights.max(), fitted.max(), chance.max())))
    return _over_inner_products(ax, "Closeness of an arrival to the one before")


def _over_inner_products(ax: Axes, label: str) -> Axes:
    ax.set_xticks([-1, -0.5, 0, 0.5, 1], ["−1\nopposite", "−0.5", "0\nat 90°", "0.5", "1\nsame place"])
    ax.set(xlim=(-1, 1), xlabel=label)
    ax.legend(frameon=False, fontsize="small", ncols=3, loc="upper center", columnspacing=1)
    return ax


def spectrum(rgg: "MarkovRGG", ax: Axes | None = None) -> Axes:
    """Up to 60 eigenvalues of largest size, with those that gave the positions marked."""
    ax = or_current(ax)
    kept = np.sort(np.lexsort((-np.abs(rgg.spectrum_), ~rgg.coordinates_))[:MOST_EIGENVALUES])
    values, used, ranks = rgg.spectrum_[kept], rgg.coordinates_[kept], np.arange(1, len(kept) + 1)
    ax.plot(ranks[used], values[used], "D", color=ACCENT, markersize=5, label="gave the positions")
    ax.plot(ranks[~used], values[~used], "o", color=INK, markersize=3.5, label="others")
    if rgg.method == "likelihood":
        ax.axhspan(-1, 1, color=RULE, alpha=0.3, linewidth=0, label="noise")
    ax.axhline(0, color=RULE, linewidth=0.6)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    low, high = ax.get_ylim()
    ax.set(xlabel="From the highest down", ylabel="Eigenvalue", ylim=(low, high + 0.2 * (high - low)))
    ax.legend(frameon=False, fontsize="small", ncols=3, loc="upper center", columnspacing=1)
    return ax
