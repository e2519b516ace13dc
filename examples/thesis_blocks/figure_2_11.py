"""Precision and recall for the first community of Equation 2.17 at 100 nodes, as the links thin out."""

import numpy as np
from common import (
    TWO,
    across,
    canvas,
    column,
    command_line,
    curves,
    draws,
    fit_both,
    gather,
    log_axis,
    report,
    save,
    true_names,
)


def precision_recall_error(drawn):
    scores, members = {}, drawn.labels == 0
    for name, fit in fit_both(drawn.graph, 2).items():
        called = true_names(drawn.labels, fit.labels_, 2)[fit.labels_] == 0
        hits = (called & members).sum()
        scores[name] = hits / max(called.sum(), 1), hits / members.sum(), (called != members).mean()
    return scores


options = command_line(__doc__, graphs=50)
factors = np.geomspace(0.1, 1, 2 if options.quick else 6)
tables = [gather(map(precision_recall_error, draws(options, 100, (TWO[0], a * TWO[1])))) for a in factors]

figure, axes = canvas(1, 3, size=(4.3, 4))
for place, (ax, measure) in enumerate(zip(axes, ("precision", "recall", "misclassified"), strict=True)):
    scores = [column(table, place) for table in tables]
    for factor, table in zip(factors, scores, strict=True):
        report(f"{measure.capitalize()}, α={factor:.2f}", table)
    curves(ax, factors, across(scores), xlabel="α, the factor on the connectivity", ylabel=measure)
    log_axis(ax, factors.round(2))
save(figure, options, "2.11", "Two communities in sparser graphs")
