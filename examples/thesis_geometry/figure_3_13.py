"""Errors as the walk slows down: a step envelope, d = 3, and jumps uniform above a threshold."""

from geometry import across, canvas, command_line, curves, draws, errors, fit_both, report_errors, save

from ergode.core.sphere import spectral_gap
from ergode.networks.rgg import cap_latitude, heaviside

options = command_line(__doc__, graphs=5)
sizes = [100, 150] if options.quick else [300, 1000]
thresholds = [0, 0.9] if options.quick else [-0.5, 0, 0.5, 0.8, 0.9, 0.95, 0.99]
pairs = [(heaviside, cap_latitude(threshold, 3)) for threshold in thresholds]
gaps = [spectral_gap(latitude, 3) for _, latitude in pairs]
figure, axes = canvas(2, len(sizes), size=(5.5, 3.5), sharey="row")
for n, panels in zip(sizes, axes.T, strict=True):
    tables = []
    for threshold, pair in zip(thresholds, pairs, strict=True):
        tables.append(errors([fit_both(drawn) for drawn in draws(options, n, 3, pair)], pair, 3))
        report_errors(f"{n} nodes, threshold {threshold}", tables[-1])
    for ax, name, scores in zip(panels, ("envelope", "latitude"), zip(*tables, strict=True), strict=True):
        curves(ax, gaps, across(scores), xscale="log", xlabel="threshold r*", ylabel=f"{name} error")
        ax.set_xticks(gaps, thresholds)
        ax.set_xticks([], minor=True)
        ax.invert_xaxis()
    panels[0].set_title(f"{n:,} nodes")
save(figure, options, "3.13", "Slow mixing; thresholds are spaced by the logarithm of the spectral gap")
