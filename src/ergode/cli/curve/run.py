"""The work of ``ergode curve``: fit a curve, and make its tables, record and report."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ergode.cli.curve_results import Outcome, Parts, stacked
from ergode.cli.saving import result_files
from ergode.core.errors import InputError
from ergode.core.summary import counted, printable
from ergode.core.types import Floats
from ergode.curves import Profile, ProjectionRegressor
from ergode.curves.data.points import Points, read_points
from ergode.io.data import Reading, open_data

CURVE_FILES = result_files("curve.csv", "levels.csv")


def files_in(file: Path) -> list[Path]:
    """The file itself, or the Parquet files of a folder, without hidden ones such as macOS leaves."""
    if not file.is_dir():
        return [file]
    parts = (part for part in file.rglob("*.parquet") if not part.is_dir())
    return sorted(part for part in parts if not any(name[0] == "." for name in part.relative_to(file).parts))


class Choice(NamedTuple):
    """Which columns to read, and how."""

    reading: Reading
    inputs: Sequence[str]
    response: str | None
    factors: Sequence[str]
    roles: Mapping[str, str | None]

    def points(self, file: Path, required: bool = True) -> Points | None:
        with open_data(
            file, self.reading, [*self.inputs, self.response, *self.factors, *self.roles.values()]
        ) as table:
            if table.n_rows or required:
                return read_points(table, self.inputs, self.response, self.factors, **self.roles)
        return None

    def rows(self, file: Path) -> tuple[Any, ...]:
        """What `fit_parts` asks of a part."""
        points = self.points(file)
        assert points
        return *points.as_written(), points.others.get("weights"), points.others.get("exposure")


def of_curve(model: ProjectionRegressor, file: Path, choice: Choice, level: float, jobs: int) -> Outcome:
    parts = files_in(file)
    if not parts:
        raise InputError(
            f"The folder {file} holds no .parquet file; give a table, or a folder of Parquet files."
        )
    points = _first_points(choice, parts)
    notes, others = list(points.notes), points.others
    model.set_params(factors=[name for name in points.inputs if name in points.labels])
    if len(parts) > 1:
        if "time" in others:
            raise InputError(
                "Sums over several files do not show the rows' order; leave out --time, or give one file."
            )
        settled = choice._replace(inputs=points.inputs, response=points.response)
        model.fit_parts(settled.rows, [part.resolve() for part in parts], jobs)
        notes.append(
            f"The fit is to the complete rows of {len(parts):,} files. Figures show the first file's."
        )
    else:
        if not len(points.y):
            raise InputError(
                f"No row of {file} has a value in all the columns to fit; choose others with --x and --y."
            )
        model.fit(
            *points.as_written(),
            others.get("weights"),
            exposure=others.get("exposure"),
            time=others.get("time"),
        )
        if points.n_dropped:
            notes.append(f"{counted(points.n_dropped, 'row')} with a missing value left out.")
    columns = f"{printable(points.response, 60)} against {printable(', '.join(points.inputs), 200)}"
    dated = [name for name, dated in zip(points.inputs, points.dated, strict=True) if dated]
    return Outcome(
        model,
        model.summary(dated=dated).amended(first=[("Columns", columns)], notes=notes),
        partial(_regression_parts, model, points, level),
    )


def _first_points(choice: Choice, parts: list[Path]) -> Points:
    """Those of the first file that has any: a filter in Dask or Spark leaves some files empty."""
    for part in parts:
        if (points := choice.points(part, required=part is parts[-1])) and len(points.y):
            break
    assert points
    return points


def _regression_parts(model: ProjectionRegressor, points: Points, level: float) -> Parts:
    from ergode.report.curves import curve_section, levels_section, slope_section, tests_section

    names, response = points.inputs, points.response + " per unit of exposure" * ("exposure" in points.others)
    profiles = [model.profile(name, level) for name in names]
    slopes = {name: model.profile(name, level, slope=True) for name in names if name not in points.labels}
    dated = dict(zip(names, points.dated, strict=True))
    rows = [
        _table(model, profile, dated[name]) | _slope_columns(slopes.get(name), len(profile.x))
        for name, profile in zip(names, profiles, strict=True)
    ]
    x, y = model.partial_residuals(profiles, *points.as_written(), exposure=points.others.get("exposure"))
    tables = {"curve.csv": stacked("input", names, rows)}
    sections = [curve_section(profiles, x, y, names, response, points.dated)]
    if by_level := model.level_profiles(level):
        each = [
            (pair, label, profile) for pair, group in by_level.items() for label, profile in group.items()
        ]
        rows = [
            {"factor": np.full(len(p.x), pair[1], object), "level": np.full(len(p.x), label, object)}
            | _table(model, p, dated[pair[0]])
            for pair, label, p in each
        ]
        tables["levels.csv"] = stacked("input", [pair[0] for pair, _, _ in each], rows)
        sections.append(levels_section(by_level, response, dated))
    sections += [slope_section(slopes, response, dated)] * bool(slopes)
    sections += [tests_section([*tests.values()])] if (tests := model.term_tests()) else []
    return tables, {"inputs": names, "response": points.response}, sections


def _slope_columns(slope: Profile | None, size: int) -> dict[str, Floats]:
    found = slope.columns("slope") if slope else {}
    names = "slope", "slope_low", "slope_high"
    return {name: np.full(size, np.nan) if (column := found.get(name)) is None else column for name in names}


def _table(model: ProjectionRegressor, profile: Profile, dated: bool) -> dict[str, Any]:
    return (
        {"x": _as_written(profile, dated)} | profile.columns("mean") | {"noise": model.noise(profile.points)}
    )


def _as_written(profile: Profile, dated: bool) -> Any:
    if profile.levels:
        return np.array(profile.levels, object)
    return np.rint(profile.x * 86_400e6).astype("M8[us]").astype(str).astype(object) if dated else profile.x
