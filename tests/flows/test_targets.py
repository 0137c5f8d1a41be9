from functools import partial

import numpy as np
import pandas as pd
import pytest

from steelflow.errors import InputError
from steelflow.flows.schedule import retrain
from steelflow.flows.server import prefect_server
from steelflow.flows.targets import prepare_targets, studies_of
from steelflow.study import MultiTargetStudy, build_comparison, build_study

TARGETS = ["Alpha (MPa)", "Beta (J)"]


@pytest.fixture
def table(tmp_path):
    """Each steel is tested twice, and few of the tests have the second target."""
    random = np.random.default_rng(0)
    X = pd.DataFrame({"C": random.uniform(0.1, 0.5, 40), "Mn": random.uniform(0.4, 1.6, 40)}).round(3)
    X = X.loc[X.index.repeat(2)].reset_index(drop=True)
    X[TARGETS[0]] = (600 + 900 * X.C + random.normal(0, 40, 80)).round()
    X[TARGETS[1]] = (90 - 30 * X.Mn + random.normal(0, 4, 80)).round().where(random.random(80) < 0.3)
    X.loc[:5, TARGETS[0]] = np.nan
    X.to_csv(tmp_path / "lab.csv", index=False)
    return tmp_path / "lab.csv"


@pytest.mark.parametrize("seed", range(3))
def test_folds_are_shared_even_and_keep_steels_whole(table, seed):
    jobs = prepare_targets(MultiTargetStudy(table=str(table), target=TARGETS, seed=seed)).jobs
    plans = [job.plan for job in jobs]
    folds = pd.concat([pd.Series(plan.folds, job.table.rows) for job, plan in zip(jobs, plans, strict=True)])
    assert (folds.groupby(folds.index // 2).nunique() == 1).all()
    for job, plan in zip(jobs, plans, strict=True):
        assert list(job.table.sample.X) == ["C", "Mn"]
        assert [c.reason for c in job.table.schema.columns if c.role == "unused"] == ["another target"]
        assert np.ptp(pd.Series(job.table.sample.groups).groupby(plan.folds).nunique()) <= 2


def test_names_follow_the_headers(tmp_path):
    headers = ["Yield strength (MPa)", "KV (-40 °C)", "KV (40 °C)"]
    pd.DataFrame(1, range(2), ["C", *headers]).to_csv(tmp_path / "lab.csv", index=False)
    study = partial(MultiTargetStudy, table=str(tmp_path / "lab.csv"))
    names = [each.model_name for each in studies_of(study(target=headers))]
    assert names == ["lab-yield-strength", "lab-kv-minus-40-c", "lab-kv-40-c"]
    with pytest.raises(InputError, match="different columns"):
        studies_of(study(target=["yield strength", headers[0]]))
    with pytest.raises(InputError, match="cannot be an input"):
        studies_of(study(target=headers, keep=headers[:1]))


def test_a_study_file_lists_its_targets(table, tmp_path):
    file = tmp_path / "study.toml"
    file.write_text('table = "lab.csv"\ntarget = ["Alpha", "Beta"]\nfolds = 3')
    studies = studies_of(build_comparison(file))
    assert [(each.target, each.folds) for each in studies] == [(target, 3) for target in TARGETS]
    assert build_study(file, target="Beta").target == "Beta"
    with pytest.raises(InputError, match="choose one, as in --target Alpha or --target Beta"):
        build_study(file)
    file.write_text('table = "lab.csv"\ntarget = ["Alpha"]')
    assert build_comparison(file).target == "Alpha"


@pytest.mark.usefixtures("flows")
def test_targets_are_compared_then_predicted_and_designed_for(table, cli, tmp_path):
    out = tmp_path / "out"
    quick = ["--models", "linear", "--trials", 1, "--folds", 2, "--workers", 1, "--out", out]
    ran = cli("compare", table, "--target", "Alpha", "--target", "Beta", *quick)
    assert ran.status == 0 and "steelflow predict lab-alpha,lab-beta" in ran.out
    assert all(header in (out / "report.html").read_text() for header in TARGETS)
    assert "The measurements together" in (out / "report.html").read_text()
    first, second = (pd.read_csv(out / name / "predictions.csv") for name in ("lab-alpha", "lab-beta"))
    assert [len(first), len(second)] == pd.read_csv(table)[TARGETS].count().tolist()
    both = first.merge(second, on="row")
    assert len(both) > 10 and both["fold_x"].equals(both["fold_y"])

    study = tmp_path / "study.toml"
    study.write_text(
        'table = "lab.csv"\ntarget = ["Alpha", "Beta"]\nmodels = ["linear"]\ntrials = 1\nfolds = 2'
    )
    assert "lab-alpha,lab-beta" in cli("compare", study, "--workers", 1, "--out", out).out
    with prefect_server():
        state = retrain(str(study), workers=1, return_state=True)
    assert all(f"{name}: Nothing has changed" in state.message for name in ("lab-alpha", "lab-beta"))

    assert cli("predict", "lab-alpha,lab-beta", table, "--out", tmp_path / "both.csv").status == 0
    found = pd.read_csv(tmp_path / "both.csv")
    assert found["lab-alpha"].corr(found["C"]) > 0.9 and found["lab-beta"].corr(found["Mn"]) < -0.9
    ran = cli(
        "design", "--maximise", "lab-alpha", "--require", "lab-beta >= 55", "--out", tmp_path / "new.csv"
    )
    assert ran.status == 0 and pd.read_csv(tmp_path / "new.csv")["C"][0] > 0.4
