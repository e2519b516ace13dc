"""The summary and the saved results that ``ergode curve`` and ``ergode diffusion`` share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ergode.cli.saving import save_results
from ergode.core.summary import Summary, printable
from ergode.io.results import csv_text

if TYPE_CHECKING:
    from ergode.core.columns.paths import Paths
    from ergode.curves.base import CurveEstimator
    from ergode.report.page import Section

Parts = tuple[dict[str, dict[str, Any]], dict[str, Any], list["Section"]]
"""Tables by their file names, numbers for summary.json, and the report's sections."""


@dataclass(frozen=True)
class Outcome:
    model: "CurveEstimator"
    summary: Summary
    parts: Callable[[], Parts]

    def save(self, folder: Path, name: str, options: Mapping[str, Any]) -> None:
        from ergode.report.curves import selection_section
        from ergode.report.page import render

        (tables, record, sections), path, method = self.parts(), self.model.selection_, self.model.method
        numbers = {
            "n_samples": self.model.n_samples_,
            "df": self.model.df_,
            **record,
            **self.summary.values,
            "selection": path and asdict(path),
            "settings": {"method": method if isinstance(method, str) else asdict(method), **options},
        }
        page = render(self.summary, [*sections, *([selection_section(path)] if path else [])], name)
        files = {file: csv_text(table) for file, table in tables.items()}
        save_results(folder, name, self.summary, page, files, numbers)


def columns_fact(paths: "Paths") -> tuple[str, str]:
    order = f"in the order of {printable(paths.time, 60)}" if paths.time else "in the order of the rows"
    return (
        "Columns",
        f"{printable(', '.join(paths.names), 200)}, {order}{', run backwards' * paths.backwards}",
    )


def stacked(title: str, names: Sequence[str], tables: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Tables one below the other, with a first column that names each."""
    first = np.repeat(np.array(names, object), [len(table["x"]) for table in tables])
    return {title: first} | {
        key: None if column is None else np.concatenate([table[key] for table in tables])
        for key, column in tables[0].items()
    }
