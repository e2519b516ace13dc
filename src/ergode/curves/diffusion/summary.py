"""A fitted diffusion in words."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from ergode.core.options import spell_options
from ergode.core.summary import Summary, counted, percent
from ergode.curves.diffusion.disturbances.hidden import Findings
from ergode.curves.diffusion.fitted import SURE, Fitted
from ergode.curves.diffusion.stream import Stream
from ergode.curves.summary import method_facts, method_notes, number, serial_correlation, span


def diffusion_summary(sde: Fitted, stream: Stream, plain_unit: str) -> Summary:
    found, circle = sde.found, sde.record.circle
    values: dict[str, Any] = {
        "rates_per": stream.time_unit or plain_unit,
        "equilibria": [asdict(point) for point in sde.equilibria],
        "modes": sde.modes if sde.d == 1 else None,
        "correlation": sde.correlation_root @ sde.correlation_root.T,
        "measurement_noise": np.sqrt(np.maximum(found.noise, 0)),
        "noise_unresolved": sde.unresolved,
        "jump_rate": found.jump_rate,
        "jump_mean": found.jump_mean,
        "jump_size": np.sqrt(found.jump_variance),
        "period": circle.period,
        "n_stray_values": (n_strays := int(sde.record.totals[3])),
    }
    data = sde.model.statistics
    scale = float((data.high - data.low).max())

    def lasting(time: float) -> str:
        text = f"{time:.3g}"
        return f"{text} {stream.time_unit}{'s' * (text != '1')}" if stream.time_unit else text

    def place(position: float | tuple[float, ...]) -> str:
        numbers = ", ".join(
            number(round(value / scale, 4) * scale, scale) for value in np.atleast_1d(position)
        )
        return f"({numbers})" if sde.d > 1 else numbers

    stable = [place(e.position) for e in sde.wells if not e.probability < SURE]
    verdict = "The data show no level that the drift surely pulls towards."
    if stable:
        verdict = (
            f"The drift pulls towards {' and '.join(stable) if len(stable) < 5 else f'{len(stable)} points'}."
        )
    paths = counted(stream.n_paths, "path")
    left = [counted(n, noun) for n, noun in ((stream.n_gaps, "gap"), (n_strays, "stray value")) if n]
    gaps = f"; {' and '.join(left)} left out" if left else ""
    facts = [
        ("Data", f"{stream.n_steps:,} steps of {lasting(sde.step)} on average, in {paths}{gaps}"),
        ("Rates", f"per {values['rates_per']}"),
    ]
    for k, volatility in enumerate(sde.coefficients(sde.states).T[sde.d :], 1):
        own = [
            (
                "Volatility",
                span(volatility)
                + " without noise, and less with it" * bool(sde.record.findings[k - 1].unresolved),
            )
        ]
        if period := circle.period[k - 1]:
            own.append(("Angle", f"on a circle of length {period:.6g}"))
        if not sde.model.method:
            own += _found_facts(sde.record.findings[k - 1], sde.record.totals[1], stream.time_unit)
        facts += [(name + f" {k}" * (sde.d > 1), words) for name, words in own]
    if sde.unresolved:
        verdict = (
            "The data cannot tell the path's movement from measurement noise, so they settle neither the "
            "drift nor the volatility."
        )
    elif sde.d == 1:
        verdict += " " + _volatility_verdict(sde, place)
    if causes := [
        words
        for words, sizes in (("the measurement noise", found.noise), ("the jumps", found.jump_rate))
        if np.max(sizes) > 0
    ]:
        verdict += f" The drift and the volatility are those of the path without {' and '.join(causes)}."
    # A ripple's unstable point is passed over with its stable one.
    ripples = [k for k, e in enumerate(sde.equilibria) if e.stable and e not in sde.wells]
    shown = [
        e
        for k, e in enumerate(sde.equilibria)
        if not e.probability < 0.5 and all(abs(k - ripple) > 1 for ripple in ripples)
    ]
    for point in shown[:8]:
        words = f"{place(point.position)}, with a time scale of {lasting(1 / abs(point.rate))}"
        chance = (
            "" if np.isnan(point.probability) else f"; probability {percent(min(point.probability, 0.999))}"
        )
        facts.append(("Stable point" if point.stable else "Unstable point", words + chance))
    if sde.d == 1 and not sde.unresolved:
        facts.append(("Density peaks", ", ".join(map(place, sde.modes[:8])) or "none"))
    notes = *_notes(sde), *method_notes(sde.model)
    return Summary("Diffusion", verdict, (*facts, *method_facts(sde.model)), notes, values)


def _volatility_verdict(sde: Fitted, place: Callable[[float], str]) -> str:
    """Its least and greatest value among the bulk of the states."""
    bulk, circle = np.quantile(sde.states, np.linspace(0.02, 0.98, 49), axis=0), sde.record.circle
    sizes = np.exp(sde.log_variances[0](bulk) / 2)
    if sizes.max() < 1.2 * sizes.min():
        return f"The volatility is about {np.median(sizes):.3g} throughout."
    ends = sorted((sizes.argmin(), sizes.argmax()))
    words = [f"{sizes[i]:.3g} at {place(circle.wrapped(bulk[i], circle.origin)[0])}" for i in ends]
    return f"The volatility goes from {words[0]} to {words[1]}."


def _found_facts(found: Findings, duration: float, unit: str | None) -> list[tuple[str, str]]:
    noise = f"sd {np.sqrt(found.noise):.3g}" if found.noise > 0 else "none found"
    facts = [
        ("Measurement noise", "cannot be told from movement" if found.unresolved else noise),
        ("Jumps", "none found"),
    ]
    if found.jump_rate:
        facts[1] = (
            "Jumps",
            f"{found.jump_rate:.3g} per {unit or 'unit of time'} (about {found.jump_rate * duration:,.0f} in "
            f"all), with mean {found.jump_mean:.2g} and sd {np.sqrt(found.jump_variance):.3g}"
            + "; larger where the volatility is"
            * (found.relative > 0.5),
        )
    if found.noise < 0:
        words = (
            f"{percent(found.gain - 1)} of a move carries on into the next step, as when values are averages "
            "over time; the volatility counts the whole move"
        )
        facts.append(("Smoothing", words))
    if found.runs:
        words = (
            f"calm and busy spells last about {counted(round(found.runs), 'step')}; the volatility is the "
            "average over them, and its bands allow for them"
        )
        facts.append(("Spells", words))
    return facts


def _notes(sde: Fitted) -> list[str]:
    notes, residuals = [], sde.model.residuals
    quickest = min((point.rate for point in sde.wells if not point.probability < SURE), default=0)
    if sde.unresolved:
        notes.append(
            "A path that moves less, or hardly at all, but is measured with noise explains the values as "
            "well as one that is pulled back at once. The estimates assume no noise, the bands allow for "
            "both, and no stable point or peak is given. If you know the noise's standard deviation, or "
            f"that it is 0, give it as {spell_options('measurement_noise')}."
        )
    elif max(sde.relaxation, -quickest * sde.step / 2) > 0.25:
        notes.append(
            "The drift moves the path far in a single step. The values are too far apart in time for "
            "the drift and volatility to be more than rough."
        )
    if correlation := serial_correlation(residuals, 3):
        notes.append(
            f"Steps are correlated ({correlation:.2f}) beyond what the fit explains, as when the path has "
            "inertia or is driven by something unmeasured. The drift and volatility then describe single "
            "steps only; take every few values, or add the missing coordinate."
        )
    if sde.record.n_blocks > 1 and not sde.model.method:
        notes.append(
            f"The steps were seen in {sde.record.n_blocks:,} blocks, each taken to be in the order of time. "
            + (
                "The noise and the jumps are averages over them."
                if sde.record.variances
                else "The first showed no noise or jumps, and the others are assumed to have none."
            )
        )
    if sde.d == 1 and not (sde.unresolved or sde.confined):
        notes.append(
            "The data do not show that the path is pushed back from both sides, so it may have no stationary "
            "law. No peaks are given, and the density is only that of a path kept within the data's range."
        )
    return notes
