"""The checks of a sampler: power, errors where slow mixing is hidden, and real draws beside ArviZ."""

import numpy as np
from scipy import stats
from scipy.special import ndtr

from benchmarks.common import row, table
from benchmarks.goodness_chains import HIDDEN, autoregression, with_slow_part
from ergode.chains import autocorrelation_time, diagnose, goodness_of_fit

N = 1000
ALTERNATIVES = {
    "none: false alarms": (lambda x: x, ndtr),
    "shift of 0.3 sd": (lambda x: x + 0.3, ndtr),
    "scale of 1.3": (lambda x: 1.3 * x, ndtr),
    "scale of 1 / 1.3": (lambda x: x / 1.3, ndtr),
    "t₃ draws, with the normal's quartiles": (lambda x: 0.882 * stats.t.ppf(ndtr(x), 3), ndtr),
    "ripples of 30% in the density": (lambda x: x + 0.0375 * np.sin(8 * x), ndtr),
    "normal draws against a Cauchy law": (lambda x: x, lambda x: 0.5 + np.arctan(x) / np.pi),
}


def thinned_kolmogorov(x, cdf):
    return stats.kstest(x[:: int(np.ceil(autocorrelation_time(x)))], cdf).pvalue


def power(seed):
    table("Power on AR(0.8), 1,000 draws", "departure", "ergode", "Kolmogorov-Smirnov, thinned")
    for name, (change, cdf) in ALTERNATIVES.items():
        chains = autoregression(0.8, change)(N, 1000, np.random.default_rng(seed))
        ours = np.mean([goodness_of_fit(x, cdf).pvalue <= 0.05 for x in chains])
        row(name, f"{ours:.2f}", f"{np.mean([thinned_kolmogorov(x, cdf) <= 0.05 for x in chains]):.2f}")


def hidden(seed):
    table(
        "False alarms under hidden slow mixing, with the share of runs that get no verdict",
        "chain",
        "1 × 1,000 draws",
        "4 × 1,000",
        "1 × 10,000",
        "Kolmogorov-Smirnov, thinned, 1 × 1,000",
    )
    for name, (draw, cdf) in HIDDEN.items():
        rng, cells = np.random.default_rng(seed), []
        for count, n, runs in (1, N, 1000), (4, N, 400), (1, 10 * N, 200):
            pvalues = np.array([goodness_of_fit(draw(n, count, rng), cdf).pvalue for _ in range(runs)])
            cells.append(f"{np.mean(pvalues <= 0.05):.1%} ({np.isnan(pvalues).mean():.0%})")
        row(name, *cells, f"{np.mean([thinned_kolmogorov(x, cdf) <= 0.05 for x in draw(N, 400, rng)]):.0%}")


def coverage(seed):
    columns = "covered by sd / √effective size", "by the standard error", "median ratio of the two"
    table("Coverage of the mean ± 1.96 standard errors", "chain", "draws", *columns)
    for share, coefficient, count in (
        (0.05, 0.998, 1),
        (0.05, 0.998, 4),
        (0.05, 0.995, 1),
        (1, 0, 1),
        (1, 0.8, 1),
        (1, 0.8, 4),
    ):
        runs = with_slow_part(share, coefficient)(N, 1000 * count, np.random.default_rng(seed))
        result = diagnose(runs.reshape(-1, count, N).transpose(1, 2, 0))
        errors = result.sd / np.sqrt(result.effective_size), result.standard_error
        covered = (f"{np.mean(abs(result.mean) <= 1.96 * error):.0%}" for error in errors)
        ratio = f"{np.median(errors[1] / errors[0]):.2f}"
        row(f"{share:.0%} in AR({coefficient})", f"{count} × {N:,}", *covered, ratio)


def real_draws(seed):
    try:
        import arviz
        import emcee
    except ImportError:
        print("\nThe real draws were skipped, since they need ArviZ and emcee.")
        return

    columns = "quantities", "chains", "worst R-hat", "least effective size", "divergences", "gap to ArviZ"
    table("Real draws", "draws", "given as", *columns)
    sampler = emcee.EnsembleSampler(32, 3, lambda x: -(x**2).sum(1) / 2, vectorize=True)
    start = emcee.State(
        np.random.default_rng(seed).normal(size=(32, 3)), random_state=np.random.RandomState(seed).get_state()
    )
    sampler.run_mcmc(start, 1000)
    walkers = arviz.convert_to_inference_data(sampler.get_chain().swapaxes(0, 1))
    cases = [("emcee, normal law", "the flat array", sampler.get_chain(flat=True), walkers)]
    for name in ("centered_eight", "non_centered_eight"):
        data = arviz.load_arviz_data(name)
        cases += [
            (name, "InferenceData", data, data),
            (name, "posterior.to_dataframe()", data.posterior.to_dataframe(), data),
        ]
    for name, form, draws, data in cases:
        ours, theirs = diagnose(draws), arviz.summary(data, round_to="none")
        found = np.c_[ours.r_hat, ours.bulk_size, ours.tail_size]
        gap = abs(found / theirs[["r_hat", "ess_bulk", "ess_tail"]].to_numpy() - 1).max()
        figures = f"{ours.r_hat.max():.3f}", f"{found[:, 1:].min():.0f}"
        divergent = ours.transitions.n_divergent if ours.transitions else ""
        row(name, form, len(ours.names), ours.n_chains, *figures, divergent, f"{gap:.0e}")


def run(seed):
    for part in (power, hidden, coverage, real_draws):
        part(seed)
