"""Figures 3.6 to 3.8: one pair of Equation 3.12 at d = 4, as the graph grows."""

import numpy as np
from geometry import (
    across,
    canvas,
    colour,
    command_line,
    curves,
    draw_pair,
    draws,
    errors,
    fit_both,
    gather,
    log_axis,
    report,
    report_errors,
    save,
)

from ergode.core.sphere import eigenvalues, harmonic_dimension
from ergode.networks.rgg import delta2

D = 4


def spectrum(envelope, top=15):
    """The eigenvalues up to a degree, each as often as it occurs."""
    return np.repeat(eigenvalues(envelope, top, D), [harmonic_dimension(k, D) for k in range(top + 1)])


def spectra(fits):
    """The published spectrum is that of its clusters, before the envelope is clipped."""
    fit = fits["published"].fit
    return {
        "published": fit.eigenvalues[fit.degrees[fit.degrees >= 0]],
        "default": spectrum(fits["default"].envelope),
    }


def draw_spectra(ax, fits, truth, count=55):
    def largest(values):
        return values[np.argsort(-abs(values))[:count]]

    ax.plot(largest(fits["published"].fit.spectrum), "x", color="0.6", label="the graph's")
    ax.plot(largest(truth), "k_", ms=9, label="true")
    for (name, values), marker in zip(spectra(fits).items(), "+.", strict=True):
        ax.plot(largest(values), marker, color=colour(name), label=name)
    ax.set(xlabel="rank by magnitude", ylabel="eigenvalue")
    ax.legend()


def draw(description, pair, number):
    options = command_line(description, graphs=6)
    sizes = [100, 200] if options.quick else [100, 200, 400, 800, 1500]
    truth, tables = spectrum(pair[0]), []
    for n in sizes:
        fits = [fit_both(drawn) for drawn in draws(options, n, D, pair)]
        distances = gather({name: delta2(x, truth) for name, x in spectra(row).items()} for row in fits)
        tables.append((distances, *errors(fits, pair, D)))
        report(f"δ₂, {n} nodes", distances)
        report_errors(f"{n} nodes", tables[-1][1:])

    figure, (top, bottom) = canvas(2, 3, size=(4.5, 3.5))
    draw_pair(top, fits[0], pair)
    draw_spectra(top[2], fits[0], truth)
    top[1].set_title(f"The first graph of {sizes[-1]:,} nodes")
    labels = "δ₂ error of the envelope's spectrum", "envelope error", "latitude error"
    for ax, label, scores in zip(bottom, labels, zip(*tables, strict=True), strict=True):
        curves(ax, sizes, across(scores), xlabel="nodes", ylabel=label, ylim=0)
        log_axis(ax, sizes)
        ax.set_xticklabels(sizes)
    save(figure, options, number, "Estimates and their errors at d = 4")
