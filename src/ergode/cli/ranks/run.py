"""The work of ``ergode ranks``: hand the columns to `u_statistic`, name them, and save the results."""

from pathlib import Path
from typing import Any

import numpy as np

from ergode.chains import UStatistic, u_statistic
from ergode.chains.pairs.ranked import Ranked
from ergode.cli.saving import result_files, save_results
from ergode.core.summary import Summary, printable
from ergode.io.results import csv_text

FILES = result_files("statistic.csv")


def compute(
    series: Ranked, kernel: str, null: float | None, alternative: str, hidden_walk: bool, seed: int
) -> UStatistic:
    return u_statistic(
        series.columns["value"],
        kernel,
        series.columns.get("against"),
        groups=series.groups,
        weights=series.columns.get("weights"),
        covariates=series.covariates,
        null=null,
        alternative=alternative,
        hidden_walk=hidden_walk,
        rng=seed,
    )


def summarise(result: UStatistic, series: Ranked, level: float) -> Summary:
    names = {role: printable(name, 40) for role, name in series.names.items()}
    facts = [("Series", f"{names['value']}, in the order of {names.get('time', 'the rows')}")]
    facts += [
        (role.capitalize(), names[role]) for role in ("against", "weights", "covariates") if role in names
    ]
    if series.groups is not None:
        first, second = (printable(label, 40) for label in series.labels)
        chance = f"the statistic is the chance that a value of {second} is above one of {first}"
        facts.append(("Groups", f"{names['groups']}; {chance}"))
    notes = series.notes
    if "against" in names and "dependence" in (result.reason or "") and not series.changes:
        notes += ("If the series trend or wander, correlate their changes with --changes.",)
    return result.summary(level).amended(first=facts, notes=notes)


def save(
    result: UStatistic, series: Ranked, summary: Summary, folder: Path, source: str, settings: dict[str, Any]
) -> None:
    from ergode.report.ranks import rank_page

    record = result.record(settings["level"])
    table = {key: np.array([value], object) for key, value in record.items()}
    record |= {"columns": series.names, "groups": series.labels, "settings": settings}
    save_results(
        folder,
        source,
        summary,
        rank_page(summary, series, source),
        {"statistic.csv": csv_text(table)},
        record,
    )
