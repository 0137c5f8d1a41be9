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
from steelflow.tracking.record import Record, finished_run, record_of


def study_key(study: Study, table: Table, layout: Layout) -> str:
    # The same file may be reached by another path, or from a workspace that has moved.
    return digest(study.model_name, replace(table, source=Path(table.source).name), layout, code_digest())


def earlier_outcome(study: Study, table: Table, layout: Layout, folder: Path) -> Outcome | None:
    client = store.connect()
    with store.reporting_faults():
        run = finished_run(client, study.model_name, study_key(study, table, layout))
        if run is None or (version := registry.made_by(client, study.model_name, run.info.run_id)) is None:
            return None
        if (record := record_of(client, run, FILES)) is None:
            return None
    write_files(folder, FILES, record.files)
    return outcome_of(study, table, record, version, folder, unchanged=True)


def outcome_of(
    study: Study, table: Table, record: Record, version: registry.Version, folder: Path, *, unchanged: bool
) -> Outcome:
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
