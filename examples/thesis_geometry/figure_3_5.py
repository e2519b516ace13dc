"""The first pair at 2,000 nodes, d = 3, with sparsity min(1, logᵏ(n) / n) for k = 2, 3 and 4."""

import numpy as np
from geometry import canvas, command_line, draw_pair, draws, errors, fit_both, report_errors, save

from ergode.networks.rgg import THESIS_PAIRS

options = command_line(__doc__, graphs=4)
n, pair = 200 if options.quick else 2000, THESIS_PAIRS[0]
figure, axes = canvas(2, 3, size=(4.5, 3.5))
for k, panels in zip((2, 3, 4), axes.T, strict=True):
    sparsity = min(1, np.log(n) ** k / n)
    fits = [fit_both(drawn) for drawn in draws(options, n, 3, pair, sparsity=sparsity)]
    report_errors(f"k = {k}", errors(fits, pair, 3, sparsity))
    draw_pair(panels, fits[0], pair, sparsity)
    panels[0].set(title=f"k = {k}, sparsity {sparsity:.2g}", ylabel="envelope / sparsity")
save(figure, options, "3.5", "Relatively sparse graphs, the first of each")
