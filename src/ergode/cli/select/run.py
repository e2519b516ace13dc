"""The work of ``ergode select``: read, infer, sum up and save."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ergode import selective
from ergode.cli.saving import result_files, save_results
from ergode.core.errors import InputError
from ergode.core.summary import Summary, listing, printable
from ergode.core.types import Progress
from ergode.io.data import Reading, open_data
from ergode.io.results import csv_text
from ergode.selective.cases import Roles, id_texts, read_attributes, read_design
from ergode.selective.lasso.response import guess_family
from ergode.selective.result import LISTED, LassoInference

if TYPE_CHECKING:
    from ergode.selective import ConditionalEstimate, SigleTest

FILES = result_files("coefficients.csv")


@dataclass(frozen=True)
class Outcome:
    result: LassoInference
    settings: dict[str, Any]
    notes: tuple[str, ...]
    response: str | None = None
    joint: "SigleTest | None" = None
    estimate: "ConditionalEstimate | None" = None

    def summary(self, level: float, listed: int = LISTED) -> Summary:
        summary = self.result.summary(level, listed)
        facts, notes = summary.facts, self.notes + summary.notes
        if self.response is not None:
            facts = (("Response", printable(self.response, 80)), *facts)
        if self.joint is not None and self.estimate is not None and self.joint.names:
            test, estimate = self.joint.summary(), self.estimate
            values = [
                f"{name} {value:.4g}" for name, value in zip(estimate.names, estimate.estimate, strict=True)
            ]
            facts += (
                ("Joint test", test.verdict),
                ("Joint estimate", estimate.reason or listing(values, LISTED)),
            )
            notes += tuple(note for note in test.notes if note not in notes)
        return replace(summary, facts=facts, notes=notes)


def explain(
    file: Path,
    response: str | None,
    roles: Roles,
    reading: Reading,
    settings: dict[str, Any],
    joint_jobs: int,
    stage: Progress,
) -> Outcome:
    """`settings` go to `lasso_inference`. The joint test runs on `joint_jobs` workers, unless that is 0."""
    stage("Reading the table")
    with open_data(file, reading, [response, *roles.named()]) as table:
        cases = read_design(table, response, roles)
    del table
    y, notes, settings = cases.key, cases.notes, settings | cases.options
    if settings["family"] == "auto":
        family, advice = (
            ("cox", ()) if "event" in settings else guess_family(y, cases.key_name, cases.predictors)
        )
        settings, notes = settings | {"family": family}, notes + advice
    if joint_jobs and settings["family"] != "logistic":
        raise InputError("--joint is for a response of two values; leave it out.")
    stage("Fitting the lasso")
    result = selective.lasso_inference(cases.predictors, y, **settings)
    outcome = Outcome(result, settings, notes, cases.key_name)
    if not joint_jobs:
        return outcome
    if result.rows != "independent":
        note = "There is no joint test, since it needs independent rows."
        return replace(outcome, notes=(*notes, note))
    stage("Testing the selected columns together")
    shared = {name: settings[name] for name in ("penalty", "fit_intercept", "standardize", "rng")}
    test = selective.sigle_test(cases.predictors, y, **shared, n_jobs=joint_jobs, errors="independent")
    stage("Estimating them together")
    return replace(outcome, joint=test, estimate=test.conditional_estimate(settings["rng"]))


def explain_links(
    file: Path,
    nodes: Path,
    keys: tuple[str | None, str | None, str | None, str | None],
    roles: Roles,
    reading: Reading,
    settings: dict[str, Any],
    stage: Progress,
) -> Outcome:
    """`keys` are the columns of the edges' two ends and of the nodes' ids, and the nodes' sheet."""
    from scipy.sparse import csr_array

    from ergode.io import read_edges

    stage("Reading the nodes and the edges")
    with open_data(nodes, reading.for_nodes(keys[3]), [keys[2], *roles.named()]) as table:
        cases, listed = read_attributes(table, keys[2], roles)
    graph = read_edges(
        file,
        *keys[:2],
        order="none",
        bipartite=False,
        header=reading.header,
        sheet=reading.sheet,
        date_format=reading.date_format,
        decimal=reading.decimal,
        encoding=reading.encoding,
        skip=reading.skip,
        comment=reading.comment,
    )
    ids = id_texts(graph.nodes)
    if unknown := sorted(set(ids) - set(listed)):
        raise InputError(
            f"{nodes} has no row for {len(unknown):,} of the {len(ids):,} nodes with edges "
            f"({listing(unknown, 3)}); add them, or name the column of ids with --node-id."
        )
    row = {node: place for place, node in enumerate(cases.key)}
    edges = graph.adjacency.tocoo()
    ends = np.array([row.get(node, -1) for node in ids])[np.stack([edges.row, edges.col])]
    ends = ends[:, (ends >= 0).all(0)]
    adjacency = csr_array((np.ones(ends.shape[1]), tuple(ends)), shape=(len(row), len(row)))
    result = selective.link_inference(adjacency, cases.predictors, **settings, progress=stage)
    return Outcome(result, settings, graph.folded.notes + cases.notes)


def save(outcome: Outcome, level: float, folder: Path, name: str, stage: Progress) -> None:
    from ergode.report.selective import selective_report

    result, joint, summary, region = outcome.result, outcome.joint, outcome.summary(level, 0), None
    table = result.table(level)
    record = {
        "response": outcome.response,
        **{field: getattr(result, field) for field in ("family", "n_rows", "n_columns", "penalty", "sigma")},
        **{
            field: getattr(result, field)
            for field in ("sigma_source", "conditioned_on", "method", "rows", "randomized")
        },
        **{field: getattr(result, field) for field in ("n_nodes", "n_edges") if hasattr(result, field)},
        "confidence_level": level,
        "selected": result.names,
        "coefficients": [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)],
        "covariates": [name for name, free in zip(result.names, result.covariate, strict=True) if free],
        "factor_tests": [asdict(test) for test in result.factor_tests],
        "settings": outcome.settings,
    }
    if joint is not None and outcome.estimate is not None:
        fields = "statistic", "pvalue", "min_pvalue", "method"
        record["joint"] = {field: getattr(joint, field) for field in fields}
        record["joint"] |= {"estimate": outcome.estimate.estimate, "reason": outcome.estimate.reason}
        if len(joint.names) == 2 and result.n_rows * result.n_columns <= 20_000:
            stage("Inverting the joint test")
            region = joint.confidence_region(level, rng=outcome.settings["rng"])
    stage("Drawing the report")
    page = selective_report(
        result, confidence_level=level, joint=joint, joint_region=region, summary=summary, name=name
    )
    save_results(folder, name, summary, page, {"coefficients.csv": csv_text(table)}, record)
