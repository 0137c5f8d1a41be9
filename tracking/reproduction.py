"""A reproduction in MLflow: a study run, holding a run for each model and case, and one for each fit."""

from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd

from steelflow.fingerprint import data_digest
from steelflow.papers.reproduction import Findings, Fit, Reproduction
from steelflow.tracking.journal import Journal, journal
from steelflow.tracking.learning import log_curves


@contextmanager
def reproduction_journal(reproduction: Reproduction, key: str, owner: str) -> Iterator[Journal]:
    protocol, table = reproduction.protocol, reproduction.table
    tags = {"paper": protocol.paper, "data_hash": data_digest(table.sample)}
    title = f"reproduce {protocol.paper}"
    with journal(protocol.name, title, key, owner, tags, table.schema.simulated) as runs:
        given = {"table": table.source, "target": table.schema.target.header, "rows": len(table.sample)}
        runs.log((), {**given, "seeds": protocol.seeds, "seed": protocol.seed, **reproduction.length})
        yield runs


def log_findings(runs: Journal, findings: Findings) -> None:
    by_path: dict[tuple[str, ...], list[Fit]] = {}
    for fit in findings.fits:
        by_path.setdefault((f"{fit.model} {fit.split.case}",), []).append(fit)
    for path, fits in by_path.items():
        tags = {"model": fits[0].model, "case": fits[0].split.case}
        runs.start(path, "model", tags)
        for fit in fits:
            label = f"seed {fit.split.seed} fold {fit.split.fold}"
            runs.record((*path, label), "fold", fit.settings, _metrics(fit), tags, _seconds(fit))
        means = pd.DataFrame(map(_metrics, fits)).mean().to_dict()
        runs.record(path, "model", metrics=means, seconds=sum(map(_seconds, fits)))
        runs.log((), metrics={f"{path[0]} {name}": mean for name, mean in means.items() if "test" in name})
    if "paper" in findings.curves:
        log_curves(runs, findings.curves["paper"])


def _seconds(fit: Fit) -> float:
    return fit.search_seconds + fit.training_seconds


def _metrics(fit: Fit) -> dict[str, float]:
    scores = {f"{part}_{name}": value for part, own in fit.scores.items() for name, value in own.items()}
    return scores | {"search_seconds": fit.search_seconds, "training_seconds": fit.training_seconds}
