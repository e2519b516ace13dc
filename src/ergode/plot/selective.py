"""The figures of inference after the lasso."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from ergode.core.summary import printable
from ergode.plot.axes import ACCENT, INK, RULE, or_current

if TYPE_CHECKING:
    from ergode.selective import ConfidenceRegion, LassoInference, SigleTest


def forest(
    result: "LassoInference",
    ax: Axes | None = None,
    *,
    confidence_level: float = 0.95,
    most: int = 25,
    standardized: bool = True,
) -> Axes:
    """Selective against naive intervals for up to `most` columns, smallest p-value on top.

    With `standardized`, effects are for one standard deviation of each column, so that they share an axis.
    The selective estimates are the adjusted ones. An interval that runs off the axis ends in an arrow.
    """
    ax, shown = or_current(ax), result.strongest(most)
    scale = result.scale[shown] if standardized else 1.0
    selective, naive = (
        np.array(interval(confidence_level))[:, shown] * scale
        for interval in (result.confidence_interval, result.naive_interval)
    )
    estimate, rows = result.estimate[shown] * scale, np.arange(len(shown))
    core = np.concatenate([[0.0], estimate[np.isfinite(estimate)], naive[np.isfinite(naive)]])
    span = np.ptp(core) or 1.0
    ends = np.append(core, selective).clip(core.min() - span / 2, core.max() + span / 2)
    left, right = ends.min() - span / 25, ends.max() + span / 25
    ax.axvline(0, color=RULE, linewidth=0.8)
    series = [(selective, -0.14, INK, 2.4, "selective"), (naive, 0.18, ACCENT, 1.2, "naive")]
    if result.conditioned_on == "split":
        series = [(selective, 0.0, INK, 2.4, "from the testing rows")]
    for (low, high), offset, colour, width, label in series:
        place = rows + offset
        ax.hlines(place, low.clip(left, right), high.clip(left, right), colour, linewidth=width, label=label)
        for off, edge, marker in ((low < left, left, "<"), (high > right, right, ">")):
            ax.plot(np.full(off.sum(), edge), place[off], marker, color=colour, markersize=5, clip_on=False)
        # A one-step estimate is not the centre of the ordinary interval.
        centre = (low + high) / 2 if np.isfinite(naive).all() else estimate
        centre = (
            centre
            if label == "naive"
            else (result.adjusted_at(confidence_level)[shown] * scale).clip(left, right)
        )
        ax.plot(centre, place, "o", color=colour, markersize=1.5 + 1.6 * width)
    ax.set_yticks(rows, [_short(result.names[j]) for j in shown], parse_math=False)
    label = "Effect of one standard deviation" if standardized else "Coefficient"
    ax.set(xlim=(left, right), ylim=(max(len(rows), 1) - 0.4, -1.3), xlabel=label)
    ax.tick_params(axis="y", length=0)
    ax.locator_params(axis="x", nbins=5)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.legend(fontsize="small", loc="upper center", ncols=2, borderaxespad=0, edgecolor="none", framealpha=1)
    return ax


def _short(name: str) -> str:
    """Long names tend to differ at their ends, so the middle goes."""
    return printable(name if len(name) <= 23 else f"{name[:10]}...{name[-10:]}")


def null_law(test: "SigleTest", ax: Axes | None = None) -> Axes:
    """The joint statistic's law under the null, given the selection, and the data's place in it."""
    ax, finite = or_current(ax), np.isfinite(test.null_distribution)
    values = test.null_distribution[finite]
    top = 1.05 * (values.max(initial=0.0) or 1.0)
    ax.hist(values, 40, range=(0, top), weights=test.null_weights[finite], color=INK, label="under the null")
    ax.axvline(min(test.statistic, top), color=ACCENT, label="the data")
    ax.set(xlabel="Statistic", ylabel="Probability")
    ax.legend(frameon=False, fontsize="small", loc="upper center")
    return ax


def region(confidence: "ConfidenceRegion", ax: Axes | None = None) -> Axes:
    """A confidence region for two coefficients, or the p-value along a single one."""
    ax, alpha = or_current(ax), 1 - confidence.confidence_level
    ax.set_xlabel(printable(confidence.names[0], 40), parse_math=False)
    ax.axvline(0, color=RULE, linewidth=0.8)
    if len(confidence.axes) == 1:
        ax.plot(confidence.axes[0], confidence.pvalue, color=INK)
        ax.axhline(alpha, color=ACCENT, linewidth=0.8)
        ax.set_ylabel("p-value")
        return ax
    ax.axhline(0, color=RULE, linewidth=0.8)
    heights = np.log(np.maximum(confidence.pvalue.T, alpha / 20))
    ax.contourf(*confidence.axes, heights, [np.log(alpha) + 1e-9, 1.0], colors=[INK], alpha=0.3)
    ax.set_ylabel(printable(confidence.names[1], 40), parse_math=False)
    return ax
