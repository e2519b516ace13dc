"""The number of communities among six conferences of US college football (Girvan and Newman, 2002).

The teams have no order of arrival, which the jump in confusion needs, and the thesis names none.
The picture uses that of the file. The script also counts how often each rule finds 6 in random orders.
"""

import warnings

import igraph
import numpy as np
from choice import choose, draw_criteria
from common import canvas, command_line, gather, report, save

from ergode.networks import GrowingGraph, misclassification

# Atlantic Coast, Big East, Big Ten, Big Twelve, Conference USA and Mid-American.
CONFERENCES = [0, 1, 2, 3, 4, 6]

options = command_line(__doc__, graphs=20, football="Mark Newman's football.gml")
if not options.football.is_file():
    raise SystemExit(f"There is no file {options.football}; give the path of football.gml.")
with warnings.catch_warnings(action="ignore"):  # igraph remarks on the & of "TexasA&M"
    games = igraph.Graph.Read_GML(str(options.football))
games = games.subgraph(games.vs.select(value_in=CONFERENCES))
adjacency, conference = games.get_adjacency_sparse(), np.array(games.vs["value"])


def in_order(order):
    return choose(
        GrowingGraph.from_adjacency(adjacency[order][:, order]), range(2, 8 if options.quick else 10)
    )


def found(default, choices):
    rules = {name: (choice.n_communities, choice.labels) for name, choice in choices.items()}
    return rules | {"default": (default.n_communities_, default.labels_)}


result = in_order(np.arange(len(conference)))
for name, (k, labels) in found(*result).items():
    print(f"In the file's order, {name}: K = {k}, misclassified {misclassification(conference, labels):.3f}")
shuffled = (found(*in_order(options.rng.permutation(len(conference)))) for _ in range(options.graphs))
report(
    "Share of random orders with K = 6",
    gather({name: k == 6 for name, (k, _) in row.items()} for row in shuffled),
)

figure, axes = canvas(1, 2)
draw_criteria(*axes, *result, truth=6)
save(figure, options, "2.8", f"The number of conferences among {len(conference)} football teams")
