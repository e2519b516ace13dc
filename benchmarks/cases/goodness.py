"""Speed and levels of the checks of a sampler."""

from functools import partial

import numpy as np
from scipy import stats

from benchmarks.cases import Level, Speed
from benchmarks.goodness_chains import AWKWARD, ORDINARY, autoregression
from ergode.chains import check_up, diagnose, effective_size, goodness_of_fit

NORMAL = stats.norm()
DRAW = autoregression(0.8)


def _chains(count, size, seed, folder):
    return DRAW(size // count, count, np.random.default_rng(seed))


def _arviz(function, *arguments, **options):
    import arviz

    return getattr(arviz, function)(*arguments, **options)


def _columns(size, seed, folder):
    return {f"x{i}": _chains(4, 4000, seed + i, folder) for i in range(size)}


def _schools(size, seed, folder):
    return _arviz("load_arviz_data", "centered_eight")


def _file(size, seed, folder):
    draws = np.column_stack([np.repeat(np.arange(4), size // 4), *DRAW(size, 5, np.random.default_rng(seed))])
    np.savetxt(folder / "draws.csv", draws, "%.6g", ",", header="chain,a,b,c,d,e", comments="")
    return ["chain", str(folder / "draws.csv"), "--law", "normal(0, 1)", "--out", str(folder / "chain")]


def _projection(x):
    return goodness_of_fit(x, NORMAL, method="projection", simulator="independent", n_resamples=1000)


SPEED = [
    Speed(
        "goodness_of_fit",
        (1000, 1_000_000),
        partial(_chains, 1),
        lambda x: goodness_of_fit(x, NORMAL),
        "scipy.stats.kstest, which assumes independence",
        lambda x: stats.kstest(x[0], NORMAL.cdf),
        "draws",
    ),
    Speed(
        "goodness_of_fit, from a log-density",
        (1000, 1_000_000),
        partial(_chains, 4),
        lambda x: goodness_of_fit(x, log_density=lambda x: -x * x / 2),
        unit="draws",
    ),
    Speed(
        "goodness_of_fit, projection, 2,000 null samples",
        (100, 10_000),
        partial(_chains, 1),
        _projection,
        "scipy.stats.goodness_of_fit, Anderson-Darling",
        lambda x: stats.goodness_of_fit(
            stats.norm, x[0], known_params={"loc": 0, "scale": 1}, n_mc_samples=2000
        ),
        "draws",
    ),
    Speed(
        "effective_size",
        (4000, 1_000_000),
        partial(_chains, 4),
        effective_size,
        "arviz.ess",
        partial(_arviz, "ess", method="mean"),
        "draws",
    ),
    Speed(
        "diagnose, 4 × 1,000 draws",
        (5, 200),
        _columns,
        diagnose,
        "arviz.summary",
        partial(_arviz, "summary"),
        "columns",
    ),
    Speed(
        "diagnose, the eight schools' real posterior",
        (10,),
        _schools,
        diagnose,
        "arviz.summary",
        partial(_arviz, "summary"),
        "columns",
    ),
    Speed("ergode chain --law --out, 5 columns", (4000, 400_000), _file),
]


def _rejects(draw, law, n, count, seed):
    pvalue = goodness_of_fit(draw(n, count, np.random.default_rng(seed)), law, rng=seed).pvalue
    return None if np.isnan(pvalue) else pvalue <= 0.05


def _projection_rejects(seed):
    x = DRAW(100, 1, np.random.default_rng([seed, 1]))
    options = {"simulator": lambda rng, n: DRAW(n, 1, rng)[0], "n_resamples": 299, "rng": seed}
    return goodness_of_fit(x, NORMAL, method="projection", **options).pvalue <= 0.05


def _any_column_rejects(seed):
    columns = {str(i): [x] for i, x in enumerate(DRAW(1000, 5, np.random.default_rng(seed)))}
    return bool(check_up(columns, dict.fromkeys(columns, NORMAL)).rejected)


def _mean_covered(seed):
    result = diagnose(DRAW(1000, 4, np.random.default_rng(seed)))
    return abs(result.mean[0]) <= 1.96 * result.standard_error[0]


LEVELS = [
    *(
        Level("goodness_of_fit", f"{name}, n = 1,000", 0.05, runs, partial(_rejects, *case, 1000, 1))
        for cases, runs in ((ORDINARY, 1500), (AWKWARD, 1000))
        for name, case in cases.items()
    ),
    *(
        Level(
            "goodness_of_fit",
            f"{name}, {count} × {n:,} draws",
            0.05,
            1000,
            partial(_rejects, *ORDINARY[name], n, count),
        )
        for name, count, n in (("AR(0)", 1, 100), ("AR(0.8)", 4, 1000), ("AR(0.95)", 1, 20_000))
    ),
    Level("goodness_of_fit, projection", "AR(0.8), n = 100", 0.05, 400, _projection_rejects),
    Level("ergode chain --law", "any of 5 columns of AR(0.8), n = 1,000", 0.05, 600, _any_column_rejects),
    Level("diagnose", "mean ± 1.96 standard errors, AR(0.8), 4 × 1,000", 0.95, 1000, _mean_covered),
]
