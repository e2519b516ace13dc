"""Backtests of the block model's predicted links on real networks. Three of them need NETWORK_DATA."""

from benchmarks.common import row, table
from benchmarks.real import COLLEGE, PUBMED, shared
from ergode.io import read_edges
from ergode.networks import MarkovSBM


def networks():
    yield "PubMed", read_edges(PUBMED)
    yield "CollegeMsg", read_edges(COLLEGE)
    if data := shared("Bitcoin Alpha, Bitcoin OTC and MathOverflow"):
        alpha = data / "bitcoin_alpha/soc-sign-bitcoinalpha.csv.gz"
        yield "Bitcoin Alpha", read_edges(alpha, source=1, target=2, time=4)
        yield "MathOverflow", read_edges(data / "mathoverflow/mathoverflow.csv.gz")
        yield "Bitcoin OTC", read_edges(data / "bitcoin_otc/bitcoin_otc.csv.gz")


def run(seed):
    graphs = dict(networks())
    columns = "network", "predictor", "log-loss", "AUC", "calibration error", "gain of the first (95%)"
    table("Backtests of the last fifth of the arrivals", *columns)
    for name, graph in graphs.items():
        result = MarkovSBM(random_state=seed).fit(graph).backtest()
        for place, (predictor, score) in enumerate(result.scores.items()):
            gain = "{:.2f} ({:.2f} to {:.2f})".format(*result.gains[predictor]) if place else ""
            figures = f"{score.log_loss:.2f}", f"{score.auc:.3f}", f"{score.calibration_error:.0%}"
            row("" if place else name, predictor, *figures, gain)
