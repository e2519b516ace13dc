"""The figure of a backtest."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from ergode.networks.evaluation.backtest import Backtest
from ergode.plot.axes import ACCENT, GREY, INK, RULE, or_current


def calibration(backtest: Backtest, ax: Axes | None = None) -> Axes:
    """For each predictor, how often pairs were linked against the probability that it gave them."""
    ax = or_current(ax)
    values = np.concatenate(
        [side for score in backtest.scores.values() for side in (score.predicted, score.observed)]
    )
    limits = values[values > 0].min() / 1.5, values.max() * 1.5
    ax.plot(limits, limits, color=RULE, linewidth=0.8)
    styles = (INK, "o-"), (ACCENT, "s--"), (GREY, "^:"), (RULE, "v-.")
    for (name, score), (colour, style) in zip(backtest.scores.items(), styles, strict=False):
        observed = score.observed.clip(limits[0])
        ax.plot(score.predicted, observed, style, color=colour, markersize=4, linewidth=1, label=name)
    ax.set(
        xscale="log",
        yscale="log",
        xlim=limits,
        ylim=limits,
        xlabel="Predicted chance of a link",
        ylabel="Share linked",
    )
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(LogLocator(subs=(1, 3) if limits[1] < 300 * limits[0] else (1,)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:g}%"))
        axis.set_minor_locator(NullLocator())
    ax.legend(frameon=False, fontsize="small", loc="best")
    return ax
