"""Redraw the README's picture from the network of `ergode demo`: python examples/readme_picture.py"""

from pathlib import Path

from matplotlib.figure import Figure

from ergode import plot
from ergode.cli.demo import simulate
from ergode.networks import MarkovSBM

sbm = MarkovSBM().fit(simulate(seed=0).graph)

figure = Figure((11, 3.3), layout="constrained")
left, middle, right = figure.subplots(1, 3, width_ratios=(1, 1.7, 1))
plot.adjacency(sbm, left).set_title("Who links to whom")
plot.arrivals(sbm, middle).set_title("Communities over time")
plot.transition(sbm, right).set_title("Who follows whom")
figure.savefig(Path(__file__).parents[1] / "docs" / "images" / "overview.png", dpi=130)
