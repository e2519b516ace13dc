"""The slope heuristic at 1,500 nodes, d = 3, for the first pair. The default has no resolution to choose."""

import numpy as np
from geometry import canvas, colour, command_line, draws, envelope_error, errors, fit_both, report, save

from ergode.core.sphere import Expansion, harmonic_dimension
from ergode.networks.rgg import THESIS_PAIRS, scchei

options = command_line(__doc__, graphs=5)
n, pair = 200 if options.quick else 1500, THESIS_PAIRS[0]
fits = [fit_both(drawn) for drawn in draws(options, n, 3, pair)]
scores = errors(fits, pair, 3)[0]
report("Envelope error", scores)
fit = fits[0]["published"].fit


def error_at(resolution):
    degrees = scchei(fit.spectrum, [harmonic_dimension(k, 3) for k in range(resolution + 1)])
    eigenvalues = [fit.spectrum[degrees == k].mean() for k in range(resolution + 1)]
    return envelope_error(Expansion(np.array(eigenvalues), 3, (0, 1)), pair[0], 3)


figure, (left, right) = canvas(1, 2)
left.step(fit.path.constants, fit.path.models, "o-", where="post", color=colour("published"))
left.axvline(fit.path.minimal_penalty, color="0.4", ls=":", label="κ₀, the largest jump")
left.axvline(2 * fit.path.minimal_penalty, color="0.4", label="2κ₀")
left.set(xscale="log", xlabel="κ", ylabel="resolution R(κ)")
left.legend()
right.plot(
    [error_at(top) for top in range(len(fit.path.risks))], color=colour("published"), label="published"
)
right.plot(fit.resolution, scores["published"][0], "o", color=colour("published"), label="its choice")
right.axhline(scores["default"][0], color=colour("default"), label="default")
right.set(xlabel="resolution", ylabel="envelope error", ylim=0)
right.legend()
save(figure, options, "3.4", "The slope heuristic, in the first graph")
