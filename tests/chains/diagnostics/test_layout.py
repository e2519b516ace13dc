import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

from ergode.chains import autoregressive_chain, diagnose, effective_size, goodness_of_fit
from ergode.chains.diagnostics.draws import matching
from ergode.chains.diagnostics.layout import as_run
from ergode.chains.diagnostics.walkers import count_walkers
from ergode.core.errors import InputError
from ergode.io.draws import read_draws

RNG = np.random.default_rng(0)
MU, THETA, BETA = (RNG.normal(size=(3, 20, *shape)) for shape in ((), (2,), (2, 3)))
POSTERIOR = xr.Dataset(
    {
        "mu": (("chain", "draw"), MU),
        "theta": (("chain", "draw", "school"), THETA),
        "beta": (("chain", "draw", "school", "year"), BETA),
    },
    {"chain": range(3), "draw": range(20), "school": ["b", "a"], "year": [2001, 2002, 2003]},
)
STATS = xr.Dataset({"diverging": (("chain", "draw"), MU > 1), "energy": (("chain", "draw"), THETA[..., 0])})
EXPECTED = {"mu": MU, "theta[b]": THETA[..., 0], "theta[a]": THETA[..., 1]} | {
    f"beta[{school}, {2001 + j}]": BETA[..., i, j] for i, school in enumerate("ba") for j in range(3)
}
TREE = xr.DataTree.from_dict({"posterior": POSTERIOR, "sample_stats": STATS})
WIDE = pd.DataFrame(
    {".chain": np.repeat([1, 2, 3], 20), ".iteration": np.tile(range(20), 3)}
    | {name: x.ravel() for name, x in EXPECTED.items()}
)
LONG = WIDE.melt([".chain", ".iteration"])


def assert_expected(run):
    assert run.columns.keys() == EXPECTED.keys()
    for name, x in EXPECTED.items():
        np.testing.assert_allclose(run.columns[name], x)


@pytest.mark.parametrize(
    "draws",
    [
        TREE,
        POSTERIOR,
        POSTERIOR.transpose("school", "draw", ...),
        POSTERIOR.stack(sample=("chain", "draw")),
        POSTERIOR.to_dataframe(),
        POSTERIOR.to_dataframe().reset_index().sample(frac=1, random_state=0),
        LONG,
        LONG.drop(columns=".chain"),
        LONG.drop(columns=".iteration"),
        pl.from_pandas(LONG).sort("value"),
    ],
)
def test_labelled_and_long_forms_give_the_same_chains(draws):
    assert_expected(as_run(draws))


def test_files_give_those_chains_and_the_sampler_s_records(tmp_path):
    TREE.to_netcdf(tmp_path / "fit.nc", engine="h5netcdf")
    xr.merge([POSTERIOR, STATS]).to_dataframe().to_csv(tmp_path / "fit.csv")
    for name in ("fit.nc", "fit.csv"):
        run = read_draws([tmp_path / name])
        assert_expected(run)
        transitions = diagnose(run).transitions
        assert transitions.divergences.tolist() == (MU > 1).sum(1).tolist()
        energy = THETA[..., 0]
        assert transitions.e_bfmi == pytest.approx((np.diff(energy) ** 2).sum(1) / (20 * energy.var(1)))
        assert read_draws([tmp_path / name], ["theta"]).names == ["theta[b]", "theta[a]"]
    (tmp_path / "cut.nc").write_bytes((tmp_path / "fit.nc").read_bytes()[:3000])
    with pytest.raises(InputError, match="not a complete netCDF"):
        read_draws([tmp_path / "cut.nc"])


def test_only_the_posterior_of_arviz_s_whole_table_is_diagnosed():
    names = ("posterior", "mu"), ("log_likelihood", "y[0]", 0), ("sample_stats", "diverging")
    frame = pd.DataFrame({"chain": WIDE[".chain"], **dict(zip(names, (MU.ravel(), 1.0, True), strict=True))})
    result = diagnose(frame)
    assert (result.names, result.n_chains, result.transitions.n_divergent) == (("mu",), 3, 60)


def test_vectors_and_complex_numbers_are_split():
    run = as_run({"theta": THETA, "z": MU + 2j * MU})
    assert run.names == ["theta[0]", "theta[1]", "z.real", "z.imag"]
    np.testing.assert_array_equal(run.columns["z.imag"], 2 * MU)
    flat = as_run({"mu": MU.ravel(), "theta": THETA.reshape(60, 2)})
    np.testing.assert_array_equal(flat.columns["theta[1]"], [THETA[..., 1].ravel()])


@pytest.mark.parametrize(
    ("asked", "found"),
    [
        ("Sigma", ["Sigma.1.1", "Sigma.2.1"]),
        ("sigma", ["sigma"]),
        ("SIGMA[2,1]", ["Sigma.2.1"]),
        ("t", ["t:1", "t:2.1"]),
        ("Z", ["z.real", "z.imag"]),
        ("AB", []),
    ],
)
def test_names_are_case_sensitive_where_that_matters(asked, found):
    names = ["Sigma.1.1", "Sigma.2.1", "sigma", "t:1", "t:2.1", "t.y", "z.real", "z.imag", "ab", "Ab"]
    assert matching(names, asked) == found


@pytest.mark.parametrize(("count", "n", "coefficient"), [(32, 500, 0.93), (4, 300, 0.6), (200, 60, 0.99)])
def test_flattened_walkers_are_dealt_out_again(count, n, coefficient):
    x = autoregressive_chain(n, coefficient, noise=(1 - coefficient**2) ** 0.5, n_chains=count, rng=0)
    flat = x.T.ravel()
    assert effective_size(flat) == effective_size(x, axis=1) < effective_size([flat])
    assert diagnose(np.c_[flat, flat**2]).n_chains == goodness_of_fit(flat, "normal(0, 1)").n_chains == count
    # From one far start, and cut at any row.
    assert count_walkers([(x + 30 * 0.9 ** np.arange(n)).T.ravel()[3:]]) == count


def test_no_single_chain_is_taken_for_walkers():
    for n in (30, 200, 3000):
        wave = np.sin(np.arange(n) * np.pi / 6)
        for coefficient in (-0.95, -0.4, 0, 0.5, 0.999):
            for x in autoregressive_chain(n, coefficient, n_chains=10, rng=n):
                assert (
                    count_walkers([x]) == count_walkers([1.0 * (x > 1)]) == count_walkers([x + 3 * wave]) == 1
                )


def test_a_series_keeps_the_chains_of_its_index():
    series = POSTERIOR.mu.to_series().sample(frac=1, random_state=0)
    assert [effective_size(series), *diagnose(series).effective_size] == pytest.approx(
        [effective_size(MU)] * 2
    )
    with pytest.raises(InputError, match="several rows a draw"):
        effective_size(POSTERIOR.to_dataframe().mu)


def test_a_seasonal_pattern_is_not_taken_for_walkers():
    x = np.tile([9, 0, 1, 5, 0, 2, 7, 1, 3, 0, 6, 1], 50) + np.random.default_rng(0).normal(size=600)
    with pytest.raises(InputError, match="12 levels, as one seasonal series"):
        diagnose(x)
    assert diagnose([x]).n_chains == 1
