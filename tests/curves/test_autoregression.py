import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from ergode.core.errors import InputError
from ergode.curves import Autoregression
from ergode.curves.data.spacing import frames


def ornstein(shape, dt, seed=0):
    """Exact samples of dX = -X dt + dW."""
    shocks = np.random.default_rng(seed).normal(0, np.sqrt(-np.expm1(-2 * dt) / 2), shape)
    return lfilter([1], [1, -np.exp(-dt)], shocks)


def test_linear_forecasts_match_their_closed_form():
    series = lfilter([1], [1, -0.5, -0.3], np.random.default_rng(0).normal(size=8000))
    model, history = Autoregression(2).fit(series), [1.0, 2.0]
    means = lfilter([1], [1, -0.5, -0.3], [1.0, 1.5, 0, 0, 0, 0])[2:]
    spread = np.sqrt(np.cumsum(lfilter([1], [1, -0.5, -0.3], [1.0, 0, 0, 0]) ** 2))
    np.testing.assert_allclose(model.forecast(4, history), means, atol=0.1)
    np.testing.assert_allclose(
        model.forecast_interval(4, 0.9, history), [means - 1.645 * spread, means + 1.645 * spread], atol=0.2
    )
    assert not model.summary().notes
    assert "autocorrelated" in Autoregression(1).fit(series).summary().notes[0]


def test_a_forecast_averages_over_futures():
    series = [0.0]
    for shock in np.random.default_rng(1).normal(0, 0.5, 5000):
        series.append(np.cos(3 * series[-1]) + shock)
    model = Autoregression().fit(series)
    # E cos(3(1 + ε)) for a normal ε.
    np.testing.assert_allclose(model.forecast(2, [0.0]), [1, np.cos(3) * np.exp(-9 * 0.25 / 2)], atol=0.05)
    assert model.simulate(50, n_paths=200, rng=0)[:, 10:].std() == pytest.approx(np.std(series), rel=0.05)


def test_a_series_in_pieces_with_gaps():
    series = ornstein(600, 0.5)
    whole, pieces = Autoregression(2).fit(series), Autoregression(2)
    for part in (series[:1], series[1:300], series[300:]):
        pieces.partial_fit(part)
    np.testing.assert_allclose(pieces.forecast(3), whole.forecast(3))
    assert Autoregression(2).fit([series[:300], series[300:]]).n_samples_ == 596
    np.testing.assert_allclose(whole.forecast(1, np.append(series, np.nan)), whole.forecast(2)[1:])
    with pytest.raises(InputError, match="history"):
        whole.forecast(1, [0.5])


def monthly(n, seed=0):
    """Growth of 1% a step under a season of 12, with its mean."""
    time = np.arange(n)
    mean = 50 * np.exp(0.01 * time + 0.3 * np.sin(np.pi * time / 6) + 0.2 * (time % 12 == 11))
    return mean * np.exp(np.random.default_rng(seed).normal(0, 0.04, n)), mean


def test_the_trend_the_season_and_the_scale_are_found():
    series, mean = monthly(212)
    model = Autoregression().fit(series[:200])
    assert (model.seasons_, model.trend_, model.scale_) == ((12,), True, "log")
    np.testing.assert_allclose(model.forecast(12), mean[200:], rtol=0.04)
    low, high = model.forecast_interval(12)
    np.testing.assert_allclose(np.log(high / low), 2 * 1.96 * 0.04, rtol=0.3)
    np.testing.assert_allclose(
        Autoregression().fit(1e-9 * series[:200]).forecast(3), 1e-9 * model.forecast(3), 1e-3
    )
    assert model.simulate(5, n_paths=3, rng=0).shape == (3, 5)


def test_a_history_is_placed_by_its_values():
    series, mean = monthly(130)
    model = Autoregression().fit(series[:120])
    for history in (series[:125], series[110:125], series[120:125]):
        np.testing.assert_allclose(model.forecast(5, history), mean[125:], rtol=0.06)
    np.testing.assert_allclose(model.forecast(5, series[50:77]), mean[77:82], rtol=0.06)


def test_absent_dates_keep_the_season_in_step():
    series, mean = monthly(126)
    dated = pd.Series(series[:120], pd.date_range("2000-01-31", periods=120, freq="ME"))
    model = Autoregression().fit(
        dated.drop(dated.index[[30, 31, 32, 77, 118]]).sample(frac=1, random_state=0)
    )
    np.testing.assert_allclose(model.forecast(6), mean[120:], rtol=0.06)


def test_two_seasons_and_none():
    time, noise = np.arange(1200), ornstein(1200, 0.5)
    assert Autoregression().fit(noise + (time % 24 > 8) * 2 - (time % 168 >= 120) * 3).seasons_ == (24, 168)
    assert Autoregression().fit(noise + 2 * (time % 9 == 0)).seasons_ == (9,)
    plain = Autoregression().fit(noise)
    assert (plain.seasons_, plain.trend_, plain.scale_) == ((), False, "linear")


def test_a_random_walk_keeps_its_last_value_and_spreads():
    walk = np.cumsum(np.random.default_rng(3).normal(size=1500))
    model = Autoregression().fit(walk)
    low, high = model.forecast_interval(9)
    np.testing.assert_allclose(model.forecast(9), walk[-1], atol=0.4)
    np.testing.assert_allclose(high - low, 2 * 1.96 * np.sqrt(np.arange(1, 10)), rtol=0.12)


@pytest.mark.parametrize("options", [{}, {"lags": 2}, {"lags": 1, "scale": "linear"}])
def test_booms_and_busts_never_go_negative(options):
    series = np.exp(lfilter([1], [1, -1.4, 0.75], np.random.default_rng(4).normal(0, 0.5, 110))).round(1)
    model = Autoregression(**options).fit(series)
    assert model.forecast_interval(30).low.min() >= 0 <= model.simulate(30, n_paths=200, rng=0).min()
    assert 0 < model.forecast(30).min() < model.forecast(30).max() < series.max()


def test_a_backtest_never_sees_the_future():
    series, _ = monthly(100)
    result = Autoregression().fit(series).backtest(4, n_origins=2)
    origin = result.origins[0]
    np.testing.assert_allclose(
        result.forecasts["model"][0], Autoregression().fit(series[:origin]).forecast(4)
    )
    np.testing.assert_array_equal(result.forecasts["last season"][0], series[origin - 12 : origin - 8])
    np.testing.assert_array_equal(result.actual[-1], series[-4:])
    assert result.rmse["model"] < result.rmse["last season"] and "less than" in result.summary().verdict


def test_the_filter_is_gaussian_conditioning():
    from scipy.linalg import toeplitz

    from ergode.curves.autoregression.arima import deviance

    # Brownian motion with noise, some of whose values are missing.
    z, theta = np.random.default_rng(5).normal(size=15).cumsum(), -0.6
    z[[4, 5, 11]] = np.nan
    changes = toeplitz(np.r_[1 + theta**2, theta, np.zeros(12)])
    known = np.flatnonzero(np.isfinite(z[1:]))
    covariance, values = changes.cumsum(0).cumsum(1)[np.ix_(known, known)], z[1:][known] - z[0]
    variance = values @ np.linalg.solve(covariance, values) / len(known)
    expected = np.log(variance) + np.linalg.slogdet(covariance)[1] / len(known)
    assert deviance(z[:, None], np.array([1.0, -1]), np.array([1, theta])) == pytest.approx(
        expected, abs=1e-6
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"season": 1.5}, "2 steps or more"),
        ({"season": 40}, "fit twice"),
        ({"scale": "log"}, "does not take"),
        ({"bounds": (0, 1)}, "outside its bounds"),
        ({"trend": "linear"}, "True or False"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        Autoregression(**options).fit(ornstein(60, 0.5)).forecast()


def test_a_slip_of_typing_does_not_hide_the_season():
    series, mean = monthly(106)
    series[[40, 97]] *= 10
    model = Autoregression().fit(series[:100])
    np.testing.assert_allclose(model.forecast(6), mean[100:], rtol=0.06)
    assert "2 stray values" in model.summary(model.backtest(1, 1)).notes[0]


def test_dask_gives_the_forecast_of_the_whole_series():
    dd, series = pytest.importorskip("dask.dataframe"), pd.Series(monthly(80)[0])
    chunked = Autoregression().fit(dd.from_pandas(series, npartitions=8))
    np.testing.assert_allclose(chunked.forecast(2), Autoregression().fit(series).forecast(2))


def test_frames_keep_their_beat():
    for times, expected in (
        (np.r_[0, 1, 2, 2.5, 3:30], [1] * 30),
        (np.array(["2001", "2002", "2004", "2005"], "M8[Y]"), [1, 2, 1]),
        (pd.bdate_range("2020-01-01", periods=12).delete(5).to_numpy(), [1] * 10),
    ):
        assert frames(times, np.ones(len(times) - 1, bool)).tolist() == expected
