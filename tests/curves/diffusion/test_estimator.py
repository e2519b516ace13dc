"""Autoregressions and diffusions against processes whose laws are known exactly."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import expm
from scipy.signal import lfilter
from scipy.stats import gamma, norm
from sklearn.base import clone

from ergode.core.errors import InputError
from ergode.curves import Autoregression, Diffusion

X = np.linspace(-1, 1, 9)


def ornstein(shape, dt, seed=0):
    """Exact samples of dX = -X dt + dW."""
    shocks = np.random.default_rng(seed).normal(0, np.sqrt(-np.expm1(-2 * dt) / 2), shape)
    return lfilter([1], [1, -np.exp(-dt)], shocks)


def test_the_step_s_bias_is_undone():
    path = ornstein(400_000, 0.2)
    corrected, plain = Diffusion().fit(path, 0.2), Diffusion(correct_step=False).fit(path, 0.2)
    np.testing.assert_allclose(plain.drift(X), np.expm1(-0.2) / 0.2 * X, atol=0.015)
    np.testing.assert_allclose(plain.volatility(X), np.sqrt(-np.expm1(-0.4) / 0.4), rtol=0.01)
    np.testing.assert_allclose(corrected.drift(X), -X, atol=0.03)
    np.testing.assert_allclose(corrected.volatility(X), 1, rtol=0.02)
    np.testing.assert_allclose(corrected.stationary_density(X), norm.pdf(X, scale=0.5**0.5), rtol=0.03)


def test_a_square_root_process_has_its_gamma_law():
    rng, path, scale = np.random.default_rng(2), [1.0], 0.49 * -np.expm1(-0.02) / 4
    for _ in range(60_000):
        path.append(scale * rng.noncentral_chisquare(4 / 0.49, path[-1] * np.exp(-0.02) / scale))
    sde, x = Diffusion().fit(path, 0.02), np.linspace(0.3, 2, 8)
    np.testing.assert_allclose(sde.volatility(x), 0.7 * np.sqrt(x), rtol=0.04)
    np.testing.assert_allclose(sde.stationary_density(x), gamma.pdf(x, 2 / 0.49, scale=0.49 / 2), atol=0.07)
    (point,) = sde.equilibria()
    assert point.stable and point.probability > 0.99 and point.position == pytest.approx(1, abs=0.07)
    assert sde.modes() == pytest.approx([1 - 0.49 / 2], abs=0.1)
    assert (sde.volatility_band(np.linspace(-50, 50, 11), simultaneous=True).low > 0).all()
    simulated = sde.simulate(2000, n_paths=100, bounds=(0, np.inf), rng=0)
    assert simulated.shape == (100, 2001) and simulated.min() >= 0
    assert (simulated.mean(), simulated.std()) == pytest.approx((np.mean(path), np.std(path)), rel=0.06)


def test_many_short_paths_find_a_double_well():
    rng, x = np.random.default_rng(3), np.zeros((400, 300))
    for i in range(299):
        x[:, i + 1] = x[:, i] + (x[:, i] - x[:, i] ** 3) * 0.01 + rng.normal(0, 0.06, 400)
    sde = Diffusion().fit(x, dt=0.01)
    assert [(round(point.position), point.stable) for point in sde.equilibria()] == [
        (-1, True),
        (0, False),
        (1, True),
    ]
    low, high = sde.drift_band(X, simultaneous=True)
    assert ((low < X - X**3) & (high > X - X**3)).all()
    published = Diffusion("penalised").fit(x, dt=0.01)
    np.testing.assert_allclose(published.drift(X), X - X**3, atol=0.15)
    with pytest.raises(InputError, match="transpose"):
        Diffusion().fit(x.T, dt=0.01)


def test_irregular_times_dates_and_gaps_agree():
    rng, path = np.random.default_rng(4), ornstein(30_000, 0.02)
    kept = np.flatnonzero(rng.random(30_000) < 0.6)
    kept = kept[(kept < 10_000) | (kept > 12_000)]
    sde = Diffusion().fit(path[kept], times=0.02 * kept)
    np.testing.assert_allclose(sde.drift(X), -X, atol=0.2)
    np.testing.assert_allclose(sde.volatility(X), 1, rtol=0.03)
    dates, order = (
        np.datetime64("2001-01-01T00:00") + kept * np.timedelta64(72, "s"),
        rng.permutation(len(kept)),
    )
    dated = Diffusion(time_unit="hour").fit(pd.Series(path[kept][order], dates[order]))
    assert dated.n_samples_ == sde.n_samples_ < len(kept) - 1
    np.testing.assert_allclose(dated.drift(X), sde.drift(X), atol=1e-6)


def test_no_step_joins_two_paths_or_crosses_a_missing_value():
    a, b = ornstein(500, 0.05), 50 + ornstein(300, 0.05, 1)
    listed, marked = Diffusion().fit([a, b], 0.05), Diffusion().fit(np.r_[a, np.nan, b], 0.05)
    streamed = Diffusion().partial_fit(a, 0.05).partial_fit(b, 0.05)
    assert listed.n_samples_ == marked.n_samples_ == streamed.n_samples_ == 798
    assert listed.drift(0.1) == marked.drift(0.1) == pickle.loads(pickle.dumps(streamed)).drift(0.1)


def test_a_rotating_path_in_the_plane():
    matrix, rng, path = np.array([[-1, 2], [-2, -1]]), np.random.default_rng(5), np.zeros((30_000, 2))
    step, shocks = expm(0.02 * matrix), rng.normal(0, 0.14, (30_000, 2)) @ np.array([[1, 0.6], [0, 0.8]])
    for i in range(1, 30_000):
        path[i] = step @ path[i - 1] + shocks[i]
    sde, points = Diffusion().fit(path, 0.02), rng.uniform(-0.7, 0.7, (20, 2))
    np.testing.assert_allclose(sde.drift(points), points @ matrix.T, atol=0.25)
    np.testing.assert_allclose(sde.volatility(points), 1, rtol=0.05)
    assert sde.correlation_[0, 1] == pytest.approx(0.6, abs=0.03)
    (point,) = sde.equilibria()
    assert point.position == pytest.approx((0, 0), abs=0.07) and point.rate == pytest.approx(-1, abs=0.4)
    np.testing.assert_allclose(np.cov(sde.simulate(50_000, rng=0).T), np.cov(path.T), atol=0.07)


def test_dask_arrays():
    da, paths = pytest.importorskip("dask.array"), ornstein((12, 200), 0.05)
    assert Diffusion().fit(da.from_array(paths, (5, 70)), 0.05).drift(1) == pytest.approx(
        Diffusion().fit(paths, 0.05).drift(1)
    )
    assert Autoregression().fit(da.from_array(paths[0], 50)).n_samples_ == 196


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"paths": X}, "either dt"),
        ({"paths": X, "dt": -1}, "positive"),
        ({"paths": X[:5], "dt": 1}, "at least 8"),
        ({"paths": np.ones(30), "dt": 1}, "constant"),
        ({"paths": np.append(X, np.inf), "dt": 1}, "inf at index 9"),
        ({"paths": X, "times": [0, 1, 2, 3, 3, 5, 6, 7, 8]}, "3 occurs twice"),
        ({"paths": X, "times": [0, 1]}, "one time for each"),
        ({"paths": np.zeros((2, 9, 4)), "dt": 1}, "up to 3"),
    ],
)
def test_bad_paths_are_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        clone(Diffusion()).fit(**arguments)


def test_a_volatility_that_spans_decades():
    path = np.exp(np.cumsum(np.random.default_rng(7).normal(0, 0.05, 20_000)))
    np.testing.assert_allclose(Diffusion().fit(path, 1).volatility(path), 0.05 * path, rtol=0.5)


def test_a_change_of_pace_is_no_gap():
    times = np.cumsum(np.r_[np.full(600, 0.01), np.full(200, 0.1), 30, np.full(100, 0.1)])
    assert Diffusion().fit(ornstein(901, 0.05), times=times).n_samples_ == 899


def test_an_index_of_dates_gives_the_order():
    days = pd.date_range("2020-01-01", periods=400)
    series = pd.Series(ornstein(400, 0.3), days)
    np.testing.assert_array_equal(
        Autoregression().fit(series[::-1]).forecast(2), Autoregression().fit(series.to_numpy()).forecast(2)
    )
    assert Autoregression().fit(series.drop(days[100])).n_samples_ == 397
    assert Autoregression().fit(series.set_axis(pd.bdate_range("2020-01-01", periods=400))).n_samples_ == 399
    assert Diffusion().fit(series[::-1], dt=1).drift(1) == Diffusion().fit(series.to_numpy(), dt=1).drift(1)
    assert Diffusion().fit(pd.DataFrame(ornstein((6, 400), 0.3).T, days)).n_samples_ == 6 * 399
    with pytest.raises(InputError, match="as a time does"):
        Diffusion().fit(np.column_stack((np.arange(400), series)), dt=1)


@pytest.mark.parametrize("drift", [0, 0.1])
def test_a_path_that_wanders_off_has_no_peaks(drift):
    for seed in range(3):
        sde = Diffusion().fit(np.random.default_rng(seed).normal(drift, 1, 2000).cumsum(), 1.0)
        assert not len(sde.modes()) and "no stationary law" in " ".join(sde.summary().notes)
