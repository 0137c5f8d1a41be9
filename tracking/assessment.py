"""A creep assessment in MLflow: a study run, a run for each candidate, and the recommended model."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager

from steelflow import storage
from steelflow.answers.assessment import Assessment, AssessmentPlan, AssessmentStudy
from steelflow.fingerprint import data_digest
from steelflow.tracking import registry, views
from steelflow.tracking.journal import Journal, journal
from steelflow.tracking.logged_models import ModelLogger
from steelflow.wording import as_markdown


@contextmanager
def assessment_journal(
    study: AssessmentStudy, plan: AssessmentPlan, key: str, owner: str
) -> Iterator[Journal]:
    table, tags = plan.table, {"data_hash": data_digest(plan.tests)}
    with journal(study.model_name, "assess", key, owner, tags, table.schema.simulated) as runs:
        given = {"target": table.schema.target.header, "rows": len(plan.tests), "hours": plan.hours}
        given["property"] = table.schema.property_name
        given |= study.model_dump(include={"least_hours", "safety_factor", "weld_factor"})
        runs.log((), {**given, "temperatures": ",".join(plan.temperatures)}, tags={"table": table.source})
        yield runs


def log_assessment(runs: Journal, assessment: Assessment, seconds: Mapping[str, float]) -> None:
    for each in assessment.verdicts:
        metrics = {"checks_failed": len(each.failed), "seconds": seconds[each.name]}
        if each.back_test:
            metrics |= {"back_test_error": each.back_test.error, "back_test_excess": each.back_test.excess}
        tags = {"model": each.name, "failed": ", ".join(each.failed), views.NOTE: _link(runs)}
        runs.record((each.name,), "model", metrics=metrics, tags=tags, seconds=seconds[each.name])
    passed = sum(not each.failed for each in assessment.verdicts)
    chosen = assessment.recommended.name if assessment.recommended else "none"
    note = "\n\n".join([_link(runs), *map(as_markdown, [assessment.conclusion, *assessment.advice])])
    runs.log((), metrics={"candidates_passed": passed}, tags={"recommended": chosen, views.NOTE: note})


def _link(runs: Journal) -> str:
    return views.report_link(runs.experiment_id, runs.run_id, "assessment.html")


def register(runs: Journal, name: str, assessment: Assessment, card: str) -> int:
    """Make the recommended fit the champion of `name`, described by `card`. Return its version."""
    predictor = assessment.predictor
    with closing(ModelLogger(runs.client, runs.experiment_id)) as logger:
        model_id = logger.logged(runs.run_id) or logger.log(
            runs.run_id, predictor.family, storage.dumps(predictor), predictor.schema
        )
    target = predictor.schema.target
    tags = {registry.STUDY_RUN: runs.run_id, "target": target.header, "unit": target.unit}
    version = registry.register(runs.client, name, model_id, tags, f"{card}\n\n{_link(runs)}")
    registry.decide(runs.client, name, version, True, assessment.conclusion)
    return version
