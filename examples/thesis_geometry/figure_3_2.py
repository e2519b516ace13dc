"""The envelope and the latitude at 1,500 nodes, d = 3, for the first pair of Equation 3.12."""

from geometry import canvas, command_line, draw_pair, draws, errors, fit_both, report_errors, save

from ergode.networks.rgg import THESIS_PAIRS

options = command_line(__doc__, graphs=5)
n, pair = 200 if options.quick else 1500, THESIS_PAIRS[0]
fits = [fit_both(drawn) for drawn in draws(options, n, 3, pair)]
report_errors(f"{n} nodes", errors(fits, pair, 3))

figure, axes = canvas(1, 2)
draw_pair(axes, fits[0], pair)
save(figure, options, "3.2", "Envelope and latitude, in the first graph")
