"""Several targets of one table: a study for each, on shared folds, and one report of them all.

Like the preamble, this imports neither Prefect nor MLflow.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from steelflow.data.load import load_sheet
from steelflow.display import Displayed, Outline
from steelflow.errors import InputError
from steelflow.evaluation.plan import CvPlan
from steelflow.evaluation.shared_folds import with_shared_folds
from steelflow.fingerprint import digest
from steelflow.flows.preamble import (
    REPORT,
    Out,
    Prepared,
    check_written,
    checked_folder,
    prepare_comparison,
    write_files,
)
from steelflow.messages import Note, Option, Remedy
from steelflow.study import MultiTargetStudy, Study
from steelflow.tables.headers import parse_header
from steelflow.tables.table import Table
from steelflow.workspace import home

if TYPE_CHECKING:
    from steelflow.flows.compare import ComparisonResult
    from steelflow.report.targets import TargetResult


@dataclass(frozen=True)
class TargetsResult(Displayed):
    comparisons: "dict[str, ComparisonResult]"  # by the target's header
    targets: "list[TargetResult]"
    report: Path

    def outline(self) -> Outline:
        from steelflow.report.targets import SUMMARY_HEADERS, summary_rows

        scores = pd.DataFrame(summary_rows(self.targets), columns=SUMMARY_HEADERS)
        return Outline("Held-out scores of the registered models", [f"Report: {self.report}"], scores)


@dataclass(frozen=True)
class PreparedTargets:
    name: str
    folder: Path  # of the joint report
    jobs: list[Prepared[Study, CvPlan]]

    def joined(self, outcomes: "Sequence[ComparisonResult]") -> TargetsResult:
        """Write the report of the jobs' outcomes, and return them together."""
        from steelflow.report.targets import TargetResult, render

        results = []
        for job, each in zip(self.jobs, outcomes, strict=True):
            reference = each.name if each.is_champion else f"{each.name}@{each.version}"
            tables = each.leaderboard, each.predictions
            results.append(
                TargetResult(job.table, job.plan, reference, each.verdict, str(each.report), *tables)
            )
        check_written(write_files(self.folder, [REPORT], {REPORT: render(results).html.encode()}))
        comparisons = {result.header: each for result, each in zip(results, outcomes, strict=True)}
        return TargetsResult(comparisons, results, self.folder / REPORT)


def prepare_targets(
    study: MultiTargetStudy, out: Out = None, force: bool = False, regressors: Mapping[str, Any] | None = None
) -> PreparedTargets:
    title = f"{study.model_name}-targets"
    folder = checked_folder(out, title, [REPORT], study.table, "compare", force)
    own = folder == home() / "reports" / title
    jobs = [
        prepare_comparison(each, None if own else folder / each.model_name, force, regressors)
        for each in studies_of(study)
    ]
    plans = with_shared_folds([job.table for job in jobs], [job.plan for job in jobs])
    targets = {job.table.schema.target.header for job in jobs}
    jobs = [
        replace(job, table=_naming_targets(job.table, targets), plan=plan, key=digest(job.key, plan))
        for job, plan in zip(jobs, plans, strict=True)
    ]
    return PreparedTargets(study.model_name, folder, jobs)


def _naming_targets(table: Table, targets: set[str]) -> Table:
    """Give the true reason why the other targets are unused: the user did not drop them."""
    columns = (
        replace(c, reason=Note("unused", "another target"))
        if c.role == "unused" and c.header in targets
        else c
        for c in table.schema.columns
    )
    return replace(table, schema=replace(table.schema, columns=tuple(columns)))


def studies_of(study: MultiTargetStudy) -> list[Study]:
    """Return a study for each target, which leaves the others out."""
    for setting in ("property", "runout"):
        if getattr(study, setting):
            raise InputError(Remedy(setting), " can hold for only one target. Compare that one on its own.")
    sheet, _ = load_sheet(study.table, study.model_copy(update={"target": None}))
    headers = [sheet.find(target, Option("target")) for target in study.target]
    if len(set(headers)) < max(len(headers), 2):
        raise InputError("Give two or more different columns with ", Option("target"), ".")
    for kept in (sheet.find(name, Option("keep")) for name in study.keep):
        if kept in headers:
            raise InputError(
                f"{kept!r} is a target, so it cannot be an input. Take it out of ", Option("keep"), "."
            )
    stems = [_slug(parse_header(header).stem) for header in headers]
    slugs = [stem if stems.count(stem) == 1 else _slug(h) for stem, h in zip(stems, headers, strict=True)]
    names = [f"{study.model_name}-{slug}"[:80] for slug in slugs]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(
            f"Two targets would both be registered as {twice[0]}. Rename a column, or give a shorter ",
            *(Option("name"), "."),
        )
    shared = study.model_dump()
    return [
        Study.model_validate(
            shared
            | {"target": header, "name": name, "drop": (*study.drop, *(h for h in headers if h != header))}
        )
        for header, name in zip(headers, names, strict=True)
    ]


def _slug(text: str) -> str:
    """Make text fit for a name. A minus is spelt out, as tests at -40 °C and at 40 °C are both common."""
    return re.sub(r"[\W_]+", "-", re.sub(r"(?<!\w)[-−](?=\d)", " minus ", text.lower())).strip("-")
