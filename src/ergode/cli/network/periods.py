"""``ergode network --period``: follow the communities through time, and save who moved."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ergode.cli.saving import result_files, save_results
from ergode.core.errors import InputError
from ergode.core.summary import Summary
from ergode.core.types import Progress
from ergode.io.results import csv_text
from ergode.networks import DynamicSBM
from ergode.networks.periods.calendar import check_period
from ergode.networks.periods.summary import record, tables

FILES = result_files("memberships.csv", "moves.csv", "flows.csv")


def checked_model(
    period: str | None,
    saved: DynamicSBM | None,
    settings: Mapping[str, Any],
    others: Mapping[str, object],
    seed: int,
    jobs: int,
) -> DynamicSBM:
    """`settings` are those of the block model, and `others` says by flag which further options were given."""
    model = saved or DynamicSBM(random_state=seed, n_jobs=jobs)
    if period is not None:
        model.set_params(period=check_period(period))
    unused = [name.replace("_", "-") for name in settings if name not in model.get_params()]
    if unused := unused + [flag for flag, given in others.items() if given]:
        raise InputError(f"--{unused[0]} does not apply to communities by --period; leave one of them out.")
    return model.set_params(**settings)


def save(model: DynamicSBM, summary: Summary, folder: Path, name: str, stage: Progress) -> None:
    """Write `FILES`."""
    stage("Drawing the report")
    from ergode.report import periods_report

    settings = {key: value for key, value in model.get_params().items() if key != "n_jobs"}
    files = {f"{table}.csv": csv_text(columns) for table, columns in tables(model).items()}
    page = periods_report(model, name=name)
    save_results(folder, name, summary, page, files, record(model) | {"settings": settings})
