"""The work of ``ergode diffusion``: fit the paths, and make the table, the record and the report."""

import numpy as np

from ergode.cli.curve_results import Outcome, Parts, columns_fact, stacked
from ergode.cli.saving import result_files
from ergode.core.columns.paths import Paths
from ergode.curves import Diffusion

FILES = result_files("diffusion.csv")


def fit(model: Diffusion, paths: Paths, dt: float | None, level: float) -> Outcome:
    times = paths.times
    step = 1.0 if dt is None and not times else dt
    model.fit(paths.values, step, times)
    if times or dt is not None:
        summary = model.summary()
    else:
        summary = model.summary("row").amended(notes=["The rows have no times; give their step with --dt."])

    def parts() -> Parts:
        from ergode.report.diffusions import diffusion_sections

        profiles = [model.profiles(k, level) for k in range(len(paths.names))]
        rows = [
            {"x": drift.x} | drift.columns("drift") | volatility.columns("volatility")
            for drift, volatility in profiles
        ]
        table = stacked("coordinate", paths.names, rows)
        if len(profiles) == 1:
            table["density"] = model.stationary_density(table["x"])
        sections = diffusion_sections(model, profiles, np.concatenate(paths.values), paths.names)
        return {"diffusion.csv": table}, {"values": paths.names, "time": paths.time}, sections

    return Outcome(model, summary.amended(first=[columns_fact(paths)], notes=paths.notes), parts)
