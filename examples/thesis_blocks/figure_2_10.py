"""The largest error in the transition matrix against the number of nodes, under Equation 2.17."""

import numpy as np
from common import (
    TWO,
    across,
    canvas,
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


def largest_errors(drawn):
    errors = {}
    for name, fit in fit_both(drawn.graph, 2).items():
        names = true_names(drawn.labels, fit.labels_, 2)
        errors[name] = abs(fit.transition_ - TWO[0][np.ix_(names, names)]).max()
    return errors


options = command_line(__doc__, graphs=60)
sizes = np.array([20, 40] if options.quick else [20, 40, 80, 160, 320])
tables = []
for n in sizes:
    tables.append(gather(map(largest_errors, draws(options, n, TWO))))
    report(f"Largest error, n={n}", tables[-1])

figure, ax = canvas(size=(6.5, 4.2))
ax.plot(
    sizes, tables[-1]["default"].mean() * np.sqrt(sizes[-1] / sizes), ":", color="0.5", label="slope -1/2"
)
curves(ax, sizes, across(tables), xlabel="nodes", ylabel="largest absolute error", yscale="log")
log_axis(ax, sizes)
save(figure, options, "2.10", "The error of the transition matrix")
