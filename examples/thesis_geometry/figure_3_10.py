"""The links of the next node at d = 4, for the three pairs of Equation 3.12.

By symmetry, every link of the first pair has probability 1/2, so all classifiers have the same risk there.
"""

import numpy as np
from geometry import across, canvas, colour, command_line, curves, draws, fit_both, gather, report, save

from ergode.networks.rgg import THESIS_PAIRS, baseline_risks, posterior_links
from ergode.networks.sbm import link_risk

options = command_line(__doc__, graphs=6)
sizes = [100, 150] if options.quick else [100, 300, 700, 1500]
figure, axes = canvas(3, 2, size=(5.5, 3.2))
for number, (pair, (left, right)) in enumerate(zip(THESIS_PAIRS, axes, strict=True), 1):
    tables = []
    for n in sizes:
        rows = []
        for drawn in draws(options, n, 4, pair):
            truth, fits = posterior_links(drawn.positions, *pair), fit_both(drawn)
            risks = {name: link_risk(fit.links >= 0.5, truth) for name, fit in fits.items()}
            rows.append(risks | baseline_risks(drawn.graph, drawn.positions, *pair))
        tables.append(gather(rows))
        report(f"Risk, pair {number}, {n} nodes", tables[-1])

    nodes = np.arange(1, 11)
    left.plot(nodes, truth[:10], "k_", ms=16, label="true")
    left.plot(nodes, posterior_links(drawn.positions, pair[0], None)[:10], ":", color="0.4", label="uniform")
    for (name, fit), marker in zip(fits.items(), "x.", strict=True):
        left.plot(nodes, fit.links[:10], marker, color=colour(name), label=name)
    left.set(title=f"Pair {number}, one graph of {n:,} nodes", xlabel="node", ylabel="probability of a link")
    left.legend(ncols=4)
    left.margins(y=0.3)
    scores = across(tables)
    for name, style in {"bayes": "k-", "uniform": "k:", "random": "k--"}.items():
        right.plot(sizes, scores.pop(name).mean(0), style, lw=1, label=name)
    curves(right, sizes, scores, xlabel="nodes", ylabel="risk", ylim=(0.3, 0.52))
save(figure, options, "3.10", "Links of the next node")
