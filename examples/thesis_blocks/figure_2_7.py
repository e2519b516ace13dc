"""The choice of the number of communities at 110 nodes under Equation 2.1, where it is 4."""

import numpy as np
from choice import choose, draw_criteria
from common import FOUR, canvas, colour, command_line, draws, gather, report, save

options = command_line(__doc__, graphs=60)
results = [choose(drawn.graph, range(2, 6 if options.quick else 8)) for drawn in draws(options, 110, FOUR)]
chosen = gather(
    {name: choice.n_communities for name, choice in choices.items()} | {"default": default.n_communities_}
    for default, choices in results
)
report("Share of graphs with K = 4", {name: 1.0 * (values == 4) for name, values in chosen.items()})

figure, (left, middle, right) = canvas(1, 3, size=(4.5, 4))
draw_criteria(left, middle, *results[0], truth=4)
left.set_title("The first graph")
middle.set_title("The first graph")
for shift, (name, values) in zip((-0.25, 0, 0.25), chosen.items(), strict=True):
    sizes, counts = np.unique(values, return_counts=True)
    right.bar(sizes + shift, counts / len(values), 0.23, color=colour(name), label=name)
right.set(
    title=f"All {options.graphs} graphs", xlabel="chosen K", ylabel="share of graphs", xticks=range(2, 7)
)
right.legend()
save(figure, options, "2.7", "The number of communities")
