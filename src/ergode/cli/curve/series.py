"""The work of ``ergode curve`` on a series: forecast it, and make its tables, record and report."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ergode.cli.curve_results import Outcome, Parts, columns_fact, stacked
from ergode.cli.saving import result_files
from ergode.core.columns.paths import Paths
from ergode.core.errors import InputError
from ergode.core.types import Floats
from ergode.curves import Autoregression, Backtest, Band
from ergode.curves.autoregression.lags import lagged_rows
from ergode.curves.autoregression.series import apart
from ergode.curves.autoregression.summary import forecast_facts
from ergode.curves.data.spacing import next_times, up_to_last
from ergode.curves.profile import partial_residuals

FILES = result_files("curve.csv", "forecast.csv", "backtest.csv")


def settings(lags: str | None, season: Sequence[str], trend: bool | None, scale: str) -> dict[str, Any]:
    """`Autoregression`'s parameters from the options as typed."""
    chosen: dict[str, Any] = {"trend": "auto" if trend is None else trend, "scale": scale.lower()}
    try:
        chosen["lags"] = "auto" if (lags or "auto").lower() == "auto" else int(lags or 0)
        words = [word.lower() for word in season if word.lower() != "auto"]
        chosen["season"] = [float(word) for word in words if word != "none"] if words else "auto"
    except ValueError:
        raise InputError(
            "--lags takes a whole number or auto, and --season a number, none or auto."
        ) from None
    return chosen


def of_series(model: Autoregression, paths: Paths, steps: int, level: float) -> Outcome:
    times: Any = paths.times if paths.times else [None] * len(paths.values)
    pieces = [up_to_last(values[:, 0], own) for values, own in zip(paths.values, times, strict=True)]
    pieces = [piece for piece in pieces if len(piece[0])] or pieces[:1]
    series, (last, moments) = [values for values, _ in pieces], pieces[-1]
    means = model.fit(series if len(series) > 1 else last).forecast(steps)
    interval = None if model.selection_ else model.forecast_interval(steps, level)
    backtest = None
    # The summary says so if the series is too short for one.
    with suppress(InputError):
        backtest = model.backtest(min(steps, max(len(last) // 5, 1), 1000), confidence_level=level)
    low, high = interval or (None, None)
    table = {"step": np.arange(1, steps + 1), "mean": means, "low": low, "high": high}
    if moments is not None and len(moments) > 1:
        table["time"] = _as_written(next_times(moments, steps), paths.backwards)
    facts = [columns_fact(paths), *forecast_facts(last, means, interval, level, table.get("time"))]
    notes = [
        *paths.notes,
        *[f"The forecast is for the last of the {len(series):,} series."] * (len(series) > 1),
    ]
    if model.bounds == "auto" and low is not None and low.min() == 0 < np.nanmin(last):
        notes.append(
            "The interval stops at 0, below which the series never was. If it can be, give --bounds -inf inf."
        )
    summary = model.summary(backtest).amended(first=facts, notes=notes)
    return Outcome(
        model, summary, partial(_parts, model, series, paths.names[0], table, interval, backtest, level)
    )


def _as_written(times: Any, backwards: bool) -> Any:
    if times.dtype.kind != "M":
        return -times if backwards else times
    whole = next(
        unit for unit in ("D", "s", "us") if unit == "us" or (times == times.astype(f"M8[{unit}]")).all()
    )
    return times.astype(f"M8[{whole}]").astype(str).astype(object)


def _parts(
    model: Autoregression,
    series: list[Floats],
    name: str,
    forecast: dict[str, Any],
    interval: Band | None,
    backtest: Backtest | None,
    level: float,
) -> Parts:
    from ergode.report.curves import curve_section
    from ergode.report.forecasts import backtest_section, forecast_section

    tables, record = {"forecast.csv": forecast}, {"response": name, "forecast": forecast}
    sections = [forecast_section(series[-1], forecast["mean"], interval, name, level)]
    if backtest:
        tables["backtest.csv"] = backtest.columns()
        sections.append(backtest_section(backtest, name))
    if isinstance(lags := model.lags, int):
        inputs, rows = [f"{name}, lag {k}" for k in range(1, lags + 1)], lagged_rows(apart(series), lags)
        profiles = [model.profile(k, level) for k in range(lags)]
        columns = [{"x": p.x} | p.columns("mean") | {"noise": model.noise(p.points)} for p in profiles]
        x, y = partial_residuals(model.predict, profiles, rows.x, rows.y[:, 0])
        tables["curve.csv"], record["inputs"] = stacked("input", inputs, columns), inputs
        sections.append(curve_section(profiles, x, y, inputs, name, [False] * lags))
    return tables, record, sections
