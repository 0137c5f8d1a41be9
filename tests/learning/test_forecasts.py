"""The intervals and the verdicts on a work sheet."""

import numpy as np
import pandas as pd
import pytest

from steelflow.answers.predictor import Predictor
from steelflow.api import read_table, start_campaign
from steelflow.data.simulated import simulated_creep
from steelflow.domain.applicability import Domain
from steelflow.learning.campaign.forecasts import INTERVAL, CalibratedSurrogate
from steelflow.learning.results import Specimens
from steelflow.messages import notes_in
from steelflow.tables.query import read_inputs
from steelflow.tuning.training import SearchConfig, train

LIFE, CELSIUS, STRESS = "Rupture life (h)", "Test temperature (°C)", "Stress (MPa)"


@pytest.mark.parametrize("rows", [250, 350], ids=["refitted folds", "closed form"])
def test_an_interval_holds_where_the_process_takes_the_scatter_for_normal(rows):
    random = np.random.default_rng(0)
    steels = pd.DataFrame(random.uniform([0.1, 0.3], [0.6, 1.5], (rows + 3000, 2)), columns=["C", "Mn"])
    # One test in nine is far out, so that a normal interval of the right variance holds only nine in ten.
    scatter = random.normal(0, 3, len(steels)) + random.choice(
        [-60, 0, 60], len(steels), p=[0.055, 0.89, 0.055]
    )
    steels["UTS (MPa)"] = 500 + 900 * steels["C"] + 80 * steels["Mn"] + scatter
    table, new = read_table(steels[:rows], target="UTS"), steels[rows:]
    model = CalibratedSurrogate(table.schema, table.sample, new, seed=0)
    lower, _, upper = model.predict_quantiles(new, INTERVAL).T
    own = model.surrogate.forecast(model.surrogate.points(Specimens(new, np.full(len(new), ""))))
    assert new["UTS (MPa)"].between(own.quantile(0.025), own.quantile(0.975)).mean() < 0.91
    assert 0.93 < new["UTS (MPa)"].between(lower, upper).mean() < 0.98


def test_a_sheet_flags_what_predict_flags_and_for_the_same_reasons(creep, suggest):
    steel = simulated_creep()[:1].drop(columns=[LIFE, "Runout"]).assign(**{CELSIUS: 600, STRESS: 150})
    changes = [{}, {"Heat": "N1", "Cr": 11.0}, {CELSIUS: 700, STRESS: 70}, {CELSIUS: 550, STRESS: 180}]
    start_campaign(
        "simulated-creep", name="p91", candidates=pd.concat(steel.assign(**each) for each in changes)
    )
    batch = suggest(furnaces=4, shortest=1e-3)
    model = train("linear", creep.sample, SearchConfig("creep", trials=1)).model
    predictor = Predictor("linear", creep.schema, model, Domain.of(creep))
    answers = predictor.predict(read_inputs(batch.sheet.iloc[:, 1:11], creep.schema))
    assert list(batch.sheet["in_domain"]) == list(answers["in_domain"]) and answers["in_domain"].sum() == 1
    reasons = [
        "; ".join(note for note in notes_in(text) if note.kind == "domain") for text in answers["note"]
    ]
    assert list(batch.sheet["domain note"]) == reasons
    assert any("Cr is above the tested range" in line for line in batch.remarks)


@pytest.mark.parametrize(
    "rows",
    ["Heat <= 'S002'", f"Heat <= 'S003' and `{CELSIUS}` == 600", "index % 14 == 0", "index < 11"],
    ids=["two heats", "one temperature", "one test a heat", "one heat and one test"],
)
def test_the_smallest_tables_give_an_interval_for_known_and_new_heats(suggest, rows):
    table = simulated_creep()
    start_campaign(
        table.query(rows), name="p91", candidates=table.iloc[[0, 146]].assign(**{STRESS: 150, CELSIUS: 600})
    )
    sheet = suggest(furnaces=2, strategy="random", shortest=1e-3).sheet
    assert len(sheet) == 2 and (sheet["upper (h)"] / sheet["lower (h)"]).between(1.5, 1e6).all()
