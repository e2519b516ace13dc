"""The latitude at 1,500 nodes, d = 3, when a share ε of the positions is uniform."""

from geometry import canvas, command_line, draw_functions, draws, errors, fit_both, report, save

from ergode.networks.rgg import bimodal_latitude, heaviside

options = command_line(__doc__, graphs=5)
n = 200 if options.quick else 1500
figure, axes = canvas(1, 3, size=(4.5, 4), sharey=True)
for ax, share in zip(axes, (0.1, 0.5, 0.7), strict=True):

    def mixture(r, share=share):
        return (1 - share) * bimodal_latitude(r) + share / 2

    sample = draws(options, n, 3, (heaviside, bimodal_latitude), contamination=share)
    fits = [fit_both(drawn) for drawn in sample]
    report(f"Latitude error, ε = {share}", errors(fits, (heaviside, mixture), 3)[1])
    latitudes = {name: fit.latitude for name, fit in fits[0].items()}
    draw_functions(ax, mixture, latitudes, title=f"ε = {share}", ylabel="latitude")
save(figure, options, "3.12", "The latitude under contamination, against the true mixture")
