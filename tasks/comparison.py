"""A comparison's jobs as work. Each worker saves its own model, so that the flow only passes bytes on."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from steelflow import storage
from steelflow.answers.predictor import Predictor
from steelflow.arrays import Floats, Ints
from steelflow.auto.families import FamilyStack, family_weights, join_families
from steelflow.domain.applicability import Domain
from steelflow.evaluation.comparison import Comparison
from steelflow.evaluation.jobs import run_job
from steelflow.evaluation.plan import CvPlan
from steelflow.evaluation.results import BACKTEST, FoldResult, Job
from steelflow.families import AUTO, BASELINE, FAMILIES, family_named
from steelflow.fingerprint import digest
from steelflow.models.base import Model
from steelflow.sample import Sample
from steelflow.tables.table import Table
from steelflow.tasks.work import Work
from steelflow.tuning.training import Checkpoint, SearchConfig, no_checkpoint, train

if TYPE_CHECKING:  # a worker has no use for Prefect
    from steelflow.tasks.runner import Runner

Finished = tuple[FoldResult, bytes | None]  # a job's result, and its saved Predictor if it has one


def run_jobs(
    runner: "Runner", table: Table, plan: CvPlan, failed_before: Collection[Job] = ()
) -> Iterator[tuple[Job, Finished | BaseException]]:
    """Run the jobs, and yield each as it ends. Those of `auto` wait for the families that may join them.

    A family that `failed_before` in this run does not join, since `auto` has been logged without it.
    """
    learners = [name for name in plan.models if name in FAMILIES and FAMILIES[name].kind == "learner"]
    members = [AUTO, *learners] if plan.registered == AUTO and learners != [BASELINE] else []
    by_fold: dict[int, dict[str, Any]] = {}
    for work, outcome in runner.as_finished(works_of(table, plan)):
        if work.function is run_each:
            jobs = work.arguments[0]
            yield from zip(
                jobs, [outcome] * len(jobs) if isinstance(outcome, BaseException) else outcome, strict=True
            )
            continue
        job: Job = work.arguments[0]
        if not (work.function is run_and_save and job.model in members and _has_model(job, plan)):
            yield job, outcome
            continue
        ended = by_fold.setdefault(job.fold, {})
        ended[job.model] = outcome
        if len(ended) == len(members):
            del by_fold[job.fold]
            free = [name for name in members if name == AUTO or Job(name, job.fold) not in failed_before]
            done = {name: ended[name] for name in free if not isinstance(ended[name], BaseException)}
            if joining := _joining(done, table, plan):
                runner.add(joining)
            else:
                yield Job(AUTO, job.fold), ended[AUTO]
        if job.model != AUTO:
            yield job, outcome


def works_of(table: Table, plan: CvPlan) -> list[Work]:
    """Return a work for each job. An equation's jobs share one, as each is quicker than a task's records."""
    equations = [name for name in plan.models if family_named(name).kind == "equation"]
    works = [work_of(job, table, plan) for job in plan.jobs if job.model not in equations]
    for name in equations:
        jobs = [job for job in plan.jobs if job.model == name]
        works.append(Work(name, run_each, (jobs, *work_of(jobs[0], table, plan).arguments[1:]), cost=0))
    return works


def work_of(job: Job, table: Table, plan: CvPlan) -> Work:
    # Without the other models' names, the cached result serves any choice of models.
    registered = job.model if job.model == plan.registered else ""
    external = {name: pickled for name, pickled in plan.external.items() if name == job.model}
    own = replace(plan, models=(), jobs=(), notes=(), registered=registered, external=external)
    arguments = (job, table.sample, own, table.lines)
    return Work(f"{job.model} {plan.label_of(job)}", run_and_save, arguments, family_named(job.model).cost)


def _joining(done: dict[str, Finished], table: Table, plan: CvPlan) -> Work | None:
    """Return the work that joins a fold's families to `auto`, if the inner folds show a gain."""
    results = {name: result for name, (result, _) in done.items() if result.out_of_fold is not None}
    auto = results.pop(AUTO, None)
    if not (auto and results and (weights := family_weights(auto, [*results.values()], table.sample, plan))):
        return None
    alone, saved = work_of(auto.job, table, plan), {name: done[name][1] for name in (AUTO, *weights)}
    return Work(f"{alone.label} joined", join_and_save, (*alone.arguments, auto, saved, weights), alone.cost)


def run_and_save(job: Job, sample: Sample, plan: CvPlan, lines: Ints, checkpoint: Checkpoint) -> Finished:
    return _saved(*run_job(job, sample, plan, checkpoint), sample, plan, lines)


def run_each(jobs: list[Job], sample: Sample, plan: CvPlan, lines: Ints) -> list[Finished]:
    return [run_and_save(job, sample, plan, lines, no_checkpoint) for job in jobs]


def join_and_save(
    job: Job,
    sample: Sample,
    plan: CvPlan,
    lines: Ints,
    auto: FoldResult,
    saved: dict[str, bytes],
    weights: dict[str, float],
) -> Finished:
    models = {name: storage.loads(content, Predictor).model for name, content in saved.items()}
    return _saved(*join_families(auto, models, weights, sample, plan), sample, plan, lines)


def refit_stack(
    stack: FamilyStack, training: Sample, config: SearchConfig, test: Sample, checkpoint: Checkpoint
) -> Floats:
    """Do `promotion.refit` for a champion in which families have joined `auto`."""
    refitted = stack.refitted(train(AUTO, training, config, checkpoint).model, training)
    return refitted.predict(test.X, heats=test.heats)


def draw_report(comparison: Comparison) -> tuple[bytes, dict[str, bytes]]:
    """Return the report and its figures."""
    from steelflow.report.comparison import render  # so that only the process that draws loads Matplotlib

    page = render(comparison)
    return page.html.encode(), page.figures


def _has_model(job: Job, plan: CvPlan) -> bool:
    """Tell whether a job's model is kept. Some jobs only score, and a user's regressor cannot be saved."""
    return not (job.fold == BACKTEST or job.by_source or job.model in plan.external)


def _saved(result: FoldResult, model: Model, sample: Sample, plan: CvPlan, lines: Ints) -> Finished:
    if not _has_model(job := result.job, plan):
        return result, None
    domains = _domains_of(digest(sample, lines, plan.schema, plan.folds))
    if job.fold not in domains:
        rows = plan.folds != job.fold
        domains[job.fold] = Domain.around(sample.take(rows), plan.schema, lines[rows])
    domain = domains[job.fold].limited_to(model, result.out_of_fold)
    return result, storage.dumps(Predictor(job.model, plan.schema, model, domain))


@lru_cache(maxsize=1)
def _domains_of(study: str) -> dict[int, Domain]:
    """Return the domains that this worker has found, by fold. On a large table each takes seconds."""
    return {}
