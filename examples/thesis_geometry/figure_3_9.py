"""Power and level of the tests for dynamics as the graph grows."""

from geometry import across, canvas, command_line, curves, log_axis, report, save
from rejection import null_statistics, rejections

options = command_line(__doc__, graphs=20)
sizes = [60, 100] if options.quick else [50, 100, 200, 400]
nulls = {n: null_statistics(options, n) for n in sizes}
figure, axes = canvas(1, 2, sharey=True)
for ax, title, contamination in zip(axes, ("Power", "Level"), (0, 1), strict=True):
    tables = [rejections(options, n, nulls[n], contamination) for n in sizes]
    for n, scores in zip(sizes, tables, strict=True):
        report(f"{title}, {n} nodes", scores)
    curves(ax, sizes, across(tables), title=title, xlabel="nodes", ylabel="share of graphs rejected")
    ax.axhline(0.05, color="0.4", ls=":")
    log_axis(ax, sizes)
save(figure, options, "3.9", "The test for dynamics")
