"""The share of misclassified nodes against the number of nodes, under Equation 2.18."""

from common import FIVE, across, canvas, command_line, curves, draws, fit_both, gather, report, save

from ergode.networks import misclassification


def errors(drawn):
    return {
        name: misclassification(drawn.labels, fit.labels_) for name, fit in fit_both(drawn.graph, 5).items()
    }


options = command_line(__doc__, graphs=40)
sizes = [40, 60] if options.quick else [20, 40, 70, 100, 130, 160]
tables = []
for n in sizes:
    tables.append(gather(map(errors, draws(options, n, FIVE))))
    report(f"Misclassified, n={n}", tables[-1])

figure, ax = canvas(size=(6.5, 4.2))
curves(ax, sizes, across(tables), xlabel="nodes", ylabel="share misclassified", yscale="log")
save(figure, options, "2.13", "Misclassification with five communities")
