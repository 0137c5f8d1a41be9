from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from steelflow.errors import InputError
from steelflow.flows.preamble import prepare_reproduction
from steelflow.papers.ms import (
    composition_splits,
    fit_ms,
    learners_against_baselines,
    model_inputs,
    modelled,
    random_split,
    verdict,
)
from steelflow.papers.reproduction import Protocol
from steelflow.properties.ms import EQUATIONS
from steelflow.report.ms_reproduction import against_equations
from steelflow.report.reproduction import render
from steelflow.tuning.training import no_checkpoint


@pytest.fixture
def repeated(steels):
    """Some steels are measured twice, and a few hold niobium."""
    table = steels(80).assign(Nb=np.where(np.arange(80) % 16, 0, 0.05))
    return pd.concat([table, table[:30].assign(**{"Ms (K)": table["Ms (K)"][:30] + 3})], ignore_index=True)


def with_lines_only(reproduction):
    """The line stands in for every model, where a test depends on none of the searches."""
    fits = [
        replace(step.function("linear", *step.arguments[1:], no_checkpoint), model=step.arguments[0])
        for step in reproduction.steps()
    ]
    return reproduction.conclude(fits)


def test_counts_errors_and_line_on_the_public_table(public_data, monkeypatch):
    monkeypatch.setenv("STEELFLOW_DATA", str(public_data))
    reproduction = prepare_reproduction(Protocol(paper="ms", seeds=1, trials=1)).plan
    findings = with_lines_only(reproduction)

    found = findings.tables["equations.csv"].groupby("equation", sort=False).first()
    assert found.rows.tolist() == [312, 26, 414, 414, 407, 407, 441, 838]
    errors = found.equation_mae[["steven-haynes", "payson-savage", "andrews-linear", "van-bohemen"]]
    assert errors.round(1).tolist() == [14.2, 11.9, 14.4, 14.7]
    assert (len(reproduction.table.sample), modelled(reproduction.table.sample).sum()) == (1099, 1049)
    line = findings.lines.loc["all rows", ["", "C", "N", "Mn", "Ni", "Al", "V", "Cu"]]
    assert line.round(1).tolist() == [514.0, -320.6, -216.7, -34.1, -16.5, 15.0, 21.5, 0.8]


@pytest.mark.parametrize("seed", range(3))
def test_splits_have_the_papers_shares_and_keep_compositions_apart(prepared, repeated, seed):
    sample = prepared("ms", repeated).table.sample
    usable = np.flatnonzero(repeated.Nb == 0)
    paper, folds = random_split(sample, seed), composition_splits(sample, seed)
    assert [len(rows) for rows in (paper.train, paper.validation, paper.test)] == [77, 6, 20]
    for split in (paper, *folds):
        assert sorted(np.r_[split.train, split.validation, split.test]) == usable.tolist()
    for split in folds:
        parts = [set(sample.groups[rows]) for rows in (split.train, split.validation, split.test)]
        assert all(parts) and sum(map(len, parts)) == len(set(sample.groups[usable]))
    assert sorted(np.concatenate([split.test for split in folds])) == usable.tolist()


def test_the_line_is_least_squares_on_the_training_rows_alone(prepared, repeated):
    sample = model_inputs(prepared("ms", repeated).table.sample)
    split = random_split(sample, 0)
    fit = fit_ms("linear", sample, split, 1, no_checkpoint)
    expected = LinearRegression().fit(sample.X.iloc[split.train], sample.y[split.train]).predict(sample.X)
    np.testing.assert_allclose(fit.predicted, expected)
    assert fit.scores["test"]["mae"] == pytest.approx(np.abs(expected - sample.y)[split.test].mean())
    assert fit.search_seconds == 0


def test_held_out_predictions_never_see_their_own_steel(prepared, concluded, repeated):
    first = prepared("ms", repeated, seeds=1, trials=1)
    changed = repeated.assign(**{"Ms (K)": repeated["Ms (K)"] + 40 * (repeated.index % 80 == 5)})
    before, after = concluded(first), concluded(prepared("ms", changed, seeds=1, trials=1))
    for name in ("linear", "ann", "forest", "adaboost"):
        one, other = (findings.predictions["held-out", 0, name] for findings in (before, after))
        assert one[[5, 85]].tolist() == other[[5, 85]].tolist()
        assert not np.array_equal(one, other)

    page = render(first, before)
    assert set(page.figures) == {
        f"{name}.svg" for name in ("equations", "equations-2", "parity", "parity-test", "parity-held-out")
    }
    assert before.summary.iloc[0, 2] in page.html
    assert "nan" not in page.html.split("<main>")[1].split("<img")[0]


@pytest.mark.parametrize(("noise", "headline"), [(0.5, "does not hold"), (200, r"holds for (\d) of \1")])
def test_the_verdict_follows_the_errors(prepared, steels, noise, headline):
    table = steels(400).assign(C=lambda rows: rows.C.clip(upper=0.45))
    table["Ms (K)"] -= 40  # so that every equation is wrong
    sample = prepared("ms", table).table.sample
    found = []
    for seed in range(3):
        guess = sample.y + np.random.default_rng(seed).normal(0, noise, len(sample))
        line = EQUATIONS["barbier"].predict(sample.X)
        found.append(learners_against_baselines(sample, {"linear": line, "ann": guess}, seed))
    said, detail = verdict(pd.concat(found))
    assert pd.Series([said]).str.count(headline).item() == 1
    assert "Payson" not in detail  # no steel is in its range


def test_a_table_outside_every_range_gets_no_verdict(prepared, steels):
    reproduction = prepared("ms", steels(50).assign(N=0.1), seeds=1)
    findings = with_lines_only(reproduction)
    assert "cannot be tested" in findings.headline
    blocks = against_equations(reproduction.table, findings).blocks
    assert [row[0] for block in blocks for row in block.rows] == ["Linear regression, on all rows"]


def test_a_small_table_is_refused(prepared, steels):
    with pytest.raises(InputError, match="has 30 compositions"):
        prepared("ms", steels(30))
