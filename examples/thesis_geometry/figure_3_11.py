"""The power of the tests for dynamics when a share ε of the positions is uniform."""

from geometry import across, canvas, command_line, curves, report, save
from rejection import null_statistics, rejections

options = command_line(__doc__, graphs=20)
sizes = [60, 100] if options.quick else [200, 500, 1500]
shares = [0, 1] if options.quick else [0, 0.25, 0.5, 0.75, 1]
figure, axes = canvas(1, len(sizes), size=(4.5, 4), sharey=True)
for ax, n in zip(axes, sizes, strict=True):
    null = null_statistics(options, n)
    tables = [rejections(options, n, null, share) for share in shares]
    for share, scores in zip(shares, tables, strict=True):
        report(f"Rejected, {n} nodes, ε = {share}", scores)
    curves(ax, shares, across(tables), title=f"{n:,} nodes", xlabel="ε", ylabel="share of graphs rejected")
    ax.axhline(0.05, color="0.4", ls=":")
save(figure, options, "3.11", "The test under contamination")
