"""Reading a comparison's outcome back from MLflow, which needs no Prefect."""

import io
from dataclasses import replace
from pathlib import Path

import pandas as pd

from steelflow.evaluation.layout import Layout
from steelflow.fingerprint import code_digest, digest
from steelflow.flows.output import write_files
from steelflow.flows.results import FILES, Outcome
from steelflow.study import Study
from steelflow.tables.table import Table
from steelflow.tracking import registry, store
from steelflow.tracking.record import Record, earlier_record


def study_key(study: Study, table: Table, layout: Layout) -> str:
    # The same file may be reached by another path, or from a workspace that has moved.
    return digest(study.model_name, replace(table, source=Path(table.source).name), layout, code_digest())


def earlier_outcome(study: Study, table: Table, layout: Layout, folder: Path) -> Outcome | None:
    if (record := earlier_record(study.model_name, study_key(study, table, layout), FILES)) is None:
        return None
    with store.reporting_faults():
        outcome = outcome_of(store.connect(), study, table, record, folder, unchanged=True)
    if outcome:
        write_files(folder, FILES, record.files)
    return outcome


def outcome_of(
    client: store.Client, study: Study, table: Table, record: Record, folder: Path, *, unchanged: bool
) -> Outcome | None:
    """None if the run's model is not registered."""
    versions = registry.history(client, study.model_name)
    if (version := next((each for each in versions if each.study_run == record.run_id), None)) is None:
        return None
    leaderboard, predictions = (pd.read_csv(io.BytesIO(record.files[name])) for name in FILES[:2])
    return Outcome(
        name=study.model_name,
        version=version.number,
        is_champion=version.is_champion,
        decision=version.decision,
        verdict=record.verdict,
        error_unit=table.schema.error_unit,
        folder=folder,
        run_id=record.run_id,
        url=record.url,
        unchanged=unchanged,
        leaderboard=leaderboard,
        predictions=predictions,
    )
