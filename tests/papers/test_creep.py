import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, DotProduct, Matern, WhiteKernel
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler

from steelflow import api
from steelflow.errors import InputError
from steelflow.flows.preamble import prepare_reproduction
from steelflow.learning.replay_settings import ReplayConfig
from steelflow.papers import creep_paper
from steelflow.papers.creep import fit_creep, on_new_steels, paper_scores, splits, verdict
from steelflow.papers.creep_rows import leaks
from steelflow.papers.reproduction import Protocol, mean_and_spread
from steelflow.report.reproduction import render
from steelflow.report.reproduction_charts import kernel_parts
from steelflow.tuning.training import no_checkpoint

LEAKS = ["CT_EL", "CT_MCR", "CT_RA"]


@pytest.mark.parametrize(
    ("model", "pearson", "coverage"),
    [("quantile", 0.895, "80.74"), ("ngboost", 0.922, "84.09"), ("gp", 0.968, "96.41")],
)
def test_our_scores_of_the_authors_predictions_are_the_published_ones(public_data, model, pearson, coverage):
    published = pd.read_csv(public_data / "creep-paper-predictions.csv").query("model == @model")
    scores = pd.DataFrame(
        paper_scores(fold.observed.to_numpy(), fold[["lower", "predicted", "upper"]].to_numpy())
        for _, fold in published.groupby("fold")
    )
    assert len(published) == creep_paper.ROWS
    assert scores.crossed.sum() == creep_paper.CROSSED * (model == "quantile")
    assert scores.below_zero.sum() == creep_paper.BELOW_ZERO * (model == "gp")
    assert round(scores.pearson.mean(), 3) == pearson
    mean, spread = mean_and_spread(100 * scores.coverage, 2).split(" ± ")
    assert mean == coverage
    assert float(spread) == pytest.approx(100 * creep_paper.SCORES[model]["test"]["coverage"][1], abs=0.011)


def test_the_stand_in_is_the_high_chromium_rows_without_the_leak(public_data, monkeypatch):
    monkeypatch.setenv("STEELFLOW_DATA", str(public_data))
    reproduction = prepare_reproduction(Protocol(paper="creep")).plan
    assert reproduction.table.sample.X.shape == (1652, 22)
    assert "LMP" not in reproduction.table.sample.X
    assert "not the paper's table" in reproduction.table.notes[0]
    assert list(reproduction.cases) == ["paper", "held-out"]


def test_an_input_with_an_assumed_unit_is_no_leak():
    table = api.read_table("simulated-creep")
    assert any(column.reason for column in table.schema.inputs)
    assert not leaks(table)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_process_matches_scikit_learn_under_the_papers_protocol(prepared, ruptures):
    # With the leaks life is nearly linear, and the likelihood leaves the Matérn term undecided.
    ruptures = ruptures.drop(columns=LEAKS)
    ruptures.loc[[3, 40], "Mo"] = np.nan
    sample = prepared("creep", ruptures, target="CT_RT").table.sample
    X, hours = ruptures.drop(columns=["ID", "CT_RT"]), ruptures.CT_RT.to_numpy()
    kernel = ConstantKernel() * Matern() + WhiteKernel() + ConstantKernel() * DotProduct()
    folds = KFold(5, shuffle=True, random_state=123).split(X)
    for split, (train, test) in zip(splits(sample, "paper"), folds, strict=True):
        filled = X.fillna(X.iloc[train].mean())
        scaled = StandardScaler().fit(filled.iloc[train]).transform(filled)
        theirs = GaussianProcessRegressor(kernel, normalize_y=True).fit(scaled[train], np.log(hours[train]))
        mu, s = theirs.predict(scaled[test], return_std=True)
        mean = np.exp(mu + s**2 / 2)
        fit = fit_creep("gp", sample, split, no_checkpoint)
        assert fit.scores["test"]["pearson"] == pytest.approx(pearsonr(hours[test], mean)[0], abs=0.002)
        expected = np.column_stack([mean - 2 * mean * s, mean, mean + 2 * mean * s])
        # As shares of the mean, since a lower end may be near zero.
        assert np.abs((fit.predicted[test] - expected) / mean[:, None]).max() < 0.05
    np.testing.assert_allclose(
        kernel_parts(sample, fit)["White"][0, 0], theirs.kernel_.k1.k2.noise_level, rtol=0.1
    )


def test_unsound_intervals_are_counted():
    bands = np.array([[5, 10, 20], [12, 10, 20], [5, 30, 20], [-5, 10, 25.0]])
    scores = paper_scores(np.array([10, 11, 19, 30.0]), bands)
    assert (scores["crossed"], scores["below_zero"], scores["coverage"]) == (2, 1, 0.5)


def test_every_number_of_a_users_table_is_an_input_and_the_leaks_are_named(prepared, ruptures):
    ruptures = ruptures.assign(fold=ruptures.index % 5, runout=(ruptures.index < 4).astype(int), Spare=1.5)
    reproduction = prepared("creep", ruptures, target="CT_RT", drop=("Spare",))
    table, cases = reproduction.table, reproduction.cases
    assert set(table.sample.X) == {"C", "Cr", "Mo", "Fe", "CT_Temp", "CT_CS", *LEAKS}
    assert [column.header for column in leaks(table)] == LEAKS
    assert all(name in table.notes[1] for name in LEAKS)
    np.testing.assert_allclose(10**table.sample.y, ruptures.CT_RT[4:])
    assert not set(LEAKS) & {*cases["no-leaks"].sample.X, *cases["held-out"].sample.X}


def test_lives_are_converted_to_hours(prepared, ruptures):
    table = prepared("creep", ruptures, target="CT_RT", units={"CT_RT": "min"}).table
    np.testing.assert_allclose(10**table.sample.y, ruptures.CT_RT / 60)


def test_held_out_steels_are_in_no_training_set_or_pool(prepared, ruptures):
    table = prepared("creep", ruptures, target="CT_RT").table
    pairs = [(split.train, split.test) for split in splits(table.sample, "held-out")]
    for number in range(7):
        repeat = on_new_steels(table, ReplayConfig(model="plain"), number)
        pairs.append((np.r_[repeat.start, repeat.pool], repeat.test))
    for seen, tested in pairs:
        assert sorted(np.r_[seen, tested]) == list(range(len(ruptures)))
        assert not set(ruptures.ID[seen]) & set(ruptures.ID[tested])


def test_a_table_of_one_steel_is_reproduced_without_holding_any_out(prepared, concluded, ruptures):
    one = ruptures[["CT_Temp", "CT_CS", "CT_RT"]][:60]
    reproduction = prepared("creep", one, target="CT_RT", seeds=1, rounds=50)
    findings = concluded(reproduction)
    assert set(findings.tables) == {"scores.csv", "curves.csv"}
    assert findings.tables["curves.csv"].tests_added.max() == 38  # the whole pool
    assert "Nothing was run with whole compositions held out" in render(reproduction, findings).html


@pytest.mark.parametrize(
    ("pearson", "coverage", "below_zero", "degree"),
    [
        (0.95, 0.96, 0, "holds"),
        (0.85, 0.96, 0, "partly holds"),
        (0.85, 0.80, 0, "does not hold"),
        (0.85, 0.96, 90, "does not hold"),
    ],
)
def test_the_verdict_follows_the_scores(pearson, coverage, below_zero, degree):
    scores = pd.DataFrame(
        {"model": creep_paper.MODELS, "pearson": [0.9, 0.8, pearson], "coverage": [0.8, 0.95, coverage]}
    ).assign(case="paper", part="test", rows=100, below_zero=below_zero)
    assert f"process {degree} under" in verdict(scores, stands_in=False)[0]


@pytest.mark.parametrize(
    ("columns", "rows", "message"),
    [(["CT_CS", "CT_RT"], 30, "has 30 ruptures"), (["CT_MCR", "CT_RT"], 96, "known before the test")],
)
def test_a_table_that_cannot_be_used_is_refused(prepared, ruptures, columns, rows, message):
    with pytest.raises(InputError, match=message):
        prepared("creep", ruptures[columns][:rows], target="CT_RT")
