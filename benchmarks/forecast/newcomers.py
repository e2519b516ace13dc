"""A newcomer's links, on the last fifth of the arrivals."""

from benchmarks.common import row, table
from benchmarks.forecast.data import graph_of, networks
from ergode.networks import LinkForecaster


def run(seed):
    table(
        "The last fifth of the arrivals",
        "network",
        "calibration error",
        "gain over preferential attachment",
        "gain from the chain",
    )
    for name, *records in networks("Enron", "school", "email-Eu"):
        backtest = LinkForecaster(seed).fit(graph_of(name, *records)).newcomer_backtest()
        gains = (backtest.gains[rival] for rival in ("preferential attachment", "without dynamics"))
        error = backtest.scores["with dynamics"].calibration_error
        row(name, f"{error:.0%}", *("{:.2f} ({:.2f} to {:.2f})".format(*gain) for gain in gains))
