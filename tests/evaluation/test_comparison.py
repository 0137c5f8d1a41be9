from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from steelflow.errors import SteelflowError
from steelflow.evaluation.comparison import assemble
from steelflow.evaluation.jobs import run_job
from steelflow.evaluation.metrics import PROBABILITIES
from steelflow.evaluation.plan import plan_cv
from steelflow.evaluation.results import FoldResult
from steelflow.study import Study
from steelflow.tables.read import read_table


@pytest.fixture
def compared(steels):
    """A comparison of made-up predictions. `scatter` is each model's error; the other models fail."""

    def make(scatter, rows=400, in_range=1.0, registered="auto"):
        frame = steels(rows).rename(columns={"Ms (K)": "Ms (°F)"}).assign(part=np.arange(rows) % 3 + 5)
        frame.loc[1, "Ms (°F)"] = np.nan
        study = Study(table="steels", fold_column="part", models=(registered,))
        table = read_table(frame, study)
        plan, y, random = plan_cv(table, study), table.sample.y, np.random.default_rng(0)
        results = []
        for job in (job for job in plan.jobs if job.model in scatter):
            held_out, deviation = np.flatnonzero(plan.folds == job.fold), scatter[job.model]
            quantiles = norm.ppf(PROBABILITIES, random.normal(y[held_out], deviation)[:, None], deviation)
            details = {"in_range": held_out < len(y) * (in_range if job.model == "barbier" else 1)}
            results.append(FoldResult(job, held_out, quantiles, {}, (), 2.0, 1.0, 0.5, row_details=details))
        failures = {model: "broke" for model in plan.models if model not in scatter}
        return frame, assemble(study, table, plan, results[::-1], failures)

    return make


def test_predictions_keep_the_users_rows_folds_and_unit(compared):
    frame, comparison = compared({"auto": 5, "linear": 20})
    predictions = comparison.predictions
    columns = "row model fold observed runout predicted lower upper lower50 upper50 heat"
    assert " ".join(predictions) == columns
    auto = predictions[predictions["model"] == "auto"]
    assert auto["row"].tolist() == [0, *range(2, 400)]
    assert auto["observed"].tolist() == frame["Ms (°F)"].dropna().tolist()
    assert auto["fold"].tolist() == frame["part"].drop(1).tolist()
    np.testing.assert_allclose(auto["upper"] - auto["predicted"], 1.8 * 5 * norm.ppf(0.975))

    best = comparison.leaderboard.iloc[0]
    errors = (auto["predicted"] - auto["observed"]).abs()
    assert best["error_unit"] == "°F"
    assert (best["model"], best["status"], best["search_seconds"]) == ("auto", "ok", 8.0)
    assert best["mae"] == pytest.approx(errors.mean())
    assert best["mae_std"] == pytest.approx(errors.groupby(auto["fold"]).mean().std())
    assert comparison.leaderboard["status"].iloc[-1] == "failed: broke"


@pytest.mark.parametrize(
    ("scatter", "settings", "words"),
    [
        ({"auto": 5, "linear": 20, "barbier": 15}, {}, "is worth it here: Auto has a mean absolute error of"),
        ({"auto": 5, "linear": 20, "barbier": 5}, {}, "is not worth it here"),
        ({"auto": 15, "linear": 30, "barbier": 5}, {}, "It loses to Barbier by"),
        ({"auto": 5, "linear": 20, "barbier": 5}, {"in_range": 0.4}, "worth it for part of this table"),
        ({"auto": 5, "linear": 20, "barbier": 5}, {"in_range": 0.0}, "too few data to tell it from Barbier"),
        ({"auto": 20, "linear": 20}, {"rows": 12}, "too few data to tell whether"),
        ({"linear": 20, "barbier": 5}, {"registered": "linear"}, "was not put to the test"),
        ({"linear": 20}, {}, "no verdict: Auto failed"),
    ],
)
def test_verdicts(compared, scatter, settings, words):
    assert words in compared(scatter, **settings)[1].verdict.sentence


def test_an_equation_is_met_on_the_rows_of_its_range_only(compared):
    _, comparison = compared({"auto": 5, "linear": 20, "barbier": 5}, in_range=0.4)
    linear, barbier = comparison.verdict.tests
    assert (linear.rows, barbier.rows) == (399, 160)
    errors = np.abs(comparison.featured.predicted - comparison.table.sample.y)
    assert barbier.error == pytest.approx(errors[:160].mean())


def test_it_is_an_error_when_every_model_fails(compared):
    with pytest.raises(SteelflowError, match="Every model failed"):
        compared({})


def test_a_gain_that_comes_of_knowing_the_laboratory_does_not_travel(steels):
    frame = steels(160)
    sources = np.arange(160) % 8
    # Each laboratory has its own nickel level, and its own bias.
    frame["Ni"] = 0.2 + 0.4 * sources
    frame["Ms (K)"] = 812 - frame.iloc[:, :4] @ [423, 30.4, 12.1, 17.7] + np.where(sources % 2, 40, -40)
    study = Study(table="steels", models=("forest",), trials=1, folds=3)
    table = replace(read_table(frame, study), sources=sources.astype(str))
    plan = plan_cv(table, study)
    assert all(len(set(plan.source_folds[sources == source])) == 1 for source in range(8))
    verdict = assemble(
        study, table, plan, [run_job(job, table.sample, plan)[0] for job in plan.jobs], {}
    ).verdict
    assert verdict.headline == "Machine learning is worth it here, but that is not shown for a new source"
    assert "With whole sources held out (8 in all)" in verdict.detail
