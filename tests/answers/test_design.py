from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from steelflow import api
from steelflow.answers.design.joint_model import JointModel
from steelflow.answers.design.quantities import Predicted
from steelflow.api import designing
from steelflow.errors import InputError
from steelflow.space.cost import Prices
from steelflow.space.goals import MEDIAN

RANGES = {"C": (0.1, 0.5), "Mn": (0.4, 1.6), "Cr": (0, 3), "Ni": (0, 4), "Mo": (0, 1), "V": (0, 0.3)}
TEMPER = "Tempering temperature (°C)"
PLAIN = {"Mn": 0.8, "Cr": 1, "Ni": 1, "Mo": 0.2, "V": 0, TEMPER: "600C"}


def strength(X):
    return 500 + 1500 * X.C + 80 * X.Mn + 60 * X.Cr + 200 * X.Mo - (X.tempering_temperature - 873.15)


def toughness(X):
    return (
        130
        - 200 * X.C
        - 10 * X.Mn
        - 12 * X.Cr
        + 8 * X.Ni
        - 10 * X.Mo
        + 0.2 * (X.tempering_temperature - 873.15)
    )


@pytest.fixture(scope="module")
def tests():
    random = np.random.default_rng(0)
    table = pd.DataFrame({name: random.uniform(*ends, 1500).round(3) for name, ends in RANGES.items()})
    table[TEMPER] = random.uniform(500, 650, len(table)).round()
    X = table.assign(tempering_temperature=table[TEMPER] + 273.15)
    return table.assign(**{"Yield strength (MPa)": strength(X), "Charpy energy (J)": toughness(X)})


@pytest.fixture(scope="module")
def models(formula, tests):
    return {
        "ys": formula(
            tests.drop(columns="Charpy energy (J)"), strength, 20, target="Yield strength", scale="linear"
        ),
        "cv": formula(
            tests.drop(columns="Yield strength (MPa)"), toughness, 5, target="Charpy energy", scale="linear"
        ),
    }


@pytest.fixture(scope="module")
def strongest(models):
    return api.design(maximise="ys", require=["cv >= 70", "CE <= 0.9"], models=models).proposals


def test_the_search_nears_the_optimum_of_a_linear_programme(strongest):
    gains, losses = [1500, 80, 60, 0, 200, 0, -1], [200, 10, 12, -8, 10, 0, -0.2]
    limits = [130 - 70 - 5 * stats.norm.ppf(0.8), 0.9]
    equivalent = [1, 1 / 6, 1 / 5, 1 / 15, 1 / 5, 1 / 5, 0]
    best = optimize.linprog(
        -np.array(gains), [losses, equivalent], limits, bounds=[*RANGES.values(), (-100, 50)]
    )
    assert 0.95 < strongest["ys"][0] / (500 - best.fun) <= 1


def test_proposals_keep_the_contract(strongest):
    assert list(strongest)[:17] == [
        *("C", "Mn", "Cr", "Ni", "Mo", "V", TEMPER, "ys", "ys_lower", "ys_upper"),
        *("cv", "cv_lower", "cv_upper", "CE", "chance", "in_domain", "note"),
    ]
    assert len(strongest) == 10 and strongest["ys"].is_monotonic_decreasing and strongest["in_domain"].all()
    assert (strongest["CE"] <= 0.9).all() and (strongest["chance"] >= 0.8).all()
    assert (strongest["chance"] <= stats.norm.sf(70, strongest["cv"], 5) + 1e-4).all()
    assert (strongest[TEMPER] % 5 == 0).all() and strongest["C"].equals(strongest["C"].round(2))
    spans = np.ptp(list(RANGES.values()), axis=1)
    steels = (strongest[[*RANGES, TEMPER]] / [*spans, 150]).to_numpy()
    assert np.abs(steels[:, None] - steels).max(axis=2)[np.triu_indices(10, 1)].min() > 0.1


def test_an_addition_that_does_nothing_is_left_out(models):
    values = {name: value for name, value in PLAIN.items() if name != "V"} | {"C": 0.3}
    found = api.design(minimise="cv", values=values, models=models, count=1).proposals
    assert found["V"][0] < 0.01


def test_a_model_that_levels_off_is_not_believed_against_its_tests(models, formula, tests):
    table = tests.drop(columns="Yield strength (MPa)")
    level = formula(table, lambda X: np.maximum(toughness(X), 78), 5, target="Charpy energy", scale="linear")
    values = PLAIN | {"Ni": "1..3"}
    found = api.design(maximise="ys", require="cv >= 70", values=values, models=models | {"cv": level})
    assert len(found.steels) and toughness(found.steels).between(70, 100).all()


def test_a_well_tested_strength_corrects_a_seldom_tested_toughness(formula):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.uniform(0, 2, (400, 4)), columns=["Mn", "Cr", "Ni", "Mo"]).round(2)
    strong = 900 + 200 * X.Mo * X.Cr * np.sin(2 * X.Mn) + 100 * X.Ni**2
    tough = 200 - 0.1 * strong
    quantities = {
        name: Predicted(formula(X[:rows].assign(Y=(truth + noise)[:rows]), len, target="Y").predictor)
        for name, truth, rows, noise in (
            ("strong", strong, 200, random.normal(0, 10, 400)),
            ("tough", tough, 25, random.normal(0, 2, 400)),
        )
    }
    alone, joint = (
        JointModel.of(each, 0).quantiles(X[200:])["tough"]
        for each in ({"tough": quantities["tough"]}, quantities)
    )
    errors = [np.abs(each[:, MEDIAN] - tough[200:]).mean() for each in (alone, joint)]
    assert errors[1] < errors[0] / 3
    measured = tough[200:] + random.normal(0, 2, 200)
    assert measured.between(joint[:, MEDIAN - 8], joint[:, MEDIAN + 8]).mean() > 0.85


def test_the_spread_grows_far_from_the_tests(models):
    near = models["cv"].predictor.domain.sample.X[:1]
    X = pd.concat([near, near.assign(C=0.1, Mn=0.4, Cr=0, Ni=0, Mo=0, V=0.6)], ignore_index=True)
    quantity = Predicted(models["cv"].predictor)
    widths = np.ptp(quantity.widened(X, quantity.forecast(X).quantiles), axis=1)
    assert widths[0] == pytest.approx(30) and widths[1] > 35


def test_the_nearest_tested_steel_is_a_line_of_the_table(strongest, tests):
    text = strongest["nearest_tested"][0]
    row = tests.iloc[int(text.split(",")[0].removeprefix("line ")) - 1]
    assert f"C {row['C']:g}," in text and f"ys {row['Yield strength (MPa)']:,.0f}" in text


def test_two_objectives_give_a_front_within_the_constraints(models, tmp_path):
    found = api.design(
        maximise="ys",
        minimise="cost",
        require="cv >= 50",
        constraints=["at most 2 additions", "Mo + 0.2 Cr <= 0.8"],
        values={"C": "0.2..0.3"},
        models=models,
        figure=tmp_path / "front.svg",
    )
    front = found.proposals
    assert len(front) > 3 and front["ys"].is_monotonic_decreasing and front["cost"].is_monotonic_decreasing
    assert ((front[["Cr", "Ni", "Mo", "V"]] > [0.3, 0.4, 0.1, 0.01]).sum(axis=1) <= 2).all()
    assert (front["Mo"] + 0.2 * front["Cr"] <= 0.8 + 1e-9).all() and front["C"].between(0.2, 0.3).all()
    assert all(text in (tmp_path / "front.svg").read_text() for text in ("Pareto front", "tested steels"))
    assert any("rough prices" in note for note in found.notes)


def test_a_design_shows_itself_briefly(models):
    found = api.design(maximise="ys", require="cv >= 50", values=PLAIN, models=models, count=3)
    assert f"{found.proposals['C'][0]}C-0.8Mn-1Cr-1Ni-0.2Mo" in found._repr_html_()
    assert len(repr(found).splitlines()) < 10 and "maximise ys; cv >= 50 J" in repr(found)
    assert "binds" in repr(api.design(require="cv >= 500", values=PLAIN, models=models))


def test_a_window_is_centred_even_if_too_narrow_to_be_likely(models):
    best = api.design(window="ys = 1105..1123", values=PLAIN, models=models).proposals.iloc[0]
    assert best["ys"] == pytest.approx(1114) and best["ys_chance"] == pytest.approx(0.347, abs=0.002)


def test_with_no_objective_the_likeliest_comes_first(models):
    found = api.design(require=["ys >= 900", "cv >= 40"], values=PLAIN, models=models).proposals
    assert len(found) > 1 and found["chance"].is_monotonic_decreasing and found["chance"][0] > 0.99


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"require": ["cv >= 30", "ys >= 1300", "CE <= 2"]}, "binds: the closest steel has"),
        ({"require": ["cv >= 200"]}, "cv >= 200 J binds: the closest steel has 96 J"),
        ({"require": ["CE <= 0.3"]}, "CE <= 0.3 wt% binds: the closest steel has 0.54 wt%, not met"),
        ({"constraints": "C >= 0.9"}, "breaks 'C >= 0.9'"),
        ({"values": PLAIN | {"Ni": 9}}, "Ni is above the tested range"),
        ({"values": PLAIN | {"Co": 5}}, "never saw that element"),
    ],
)
def test_an_impossible_design_says_what_stands_in_the_way(models, settings, words):
    found = api.design(maximise="ys", models=models, **{"values": PLAIN} | settings)
    assert found.proposals.empty and list(found.proposals) == list(found.closest) and len(found.closest) == 1
    assert words in found.obstacle


def test_extrapolation_is_marked(models):
    found = api.design(maximise="ys", values=PLAIN | {"Ni": 9}, models=models, extrapolate=True).proposals
    assert len(found) and not found["in_domain"].any()


def test_a_grade_bounds_the_search_and_adds_nothing(models):
    found = api.design(maximise="ys", grade="4140", values={TEMPER: "600C", "Si": 0}, models=models).proposals
    assert found.loc[0, ["C", "Mn", "Cr", "Mo"]].tolist() == [0.43, 1.0, 1.1, 0.25]
    assert found["Ni"].nunique() == 1 and found["Ni"][0] <= 0.4


def test_candidates_are_ranked_as_they_stand_at_the_users_prices(models, tests):
    steels = tests.iloc[:40]
    prices = pd.DataFrame({"element": [*RANGES, "iron"], "price (EUR/t)": [0, 0, 0, 100, 0, 0, 0]})
    found = api.design(minimise="cost", require="cv >= 60", candidates=steels, prices=prices, models=models)
    allowed = steels[steels["Charpy energy (J)"] >= 60 + 5 * stats.norm.ppf(0.8)].sort_values("Ni")[:10]
    assert found.proposals["candidate"].tolist() == (allowed.index + 1).tolist()
    assert found.proposals["cost"].tolist() == pytest.approx(allowed["Ni"].tolist())
    with pytest.raises(InputError, match="no price for V"):
        api.design(minimise="cost", candidates=steels, prices=prices.drop(index=5))


def test_a_price_file_is_read_by_its_cells_and_loses_no_row(tmp_path):
    def read(text):
        (tmp_path / "prices.csv").write_text(text)
        return Prices.read(tmp_path / "prices.csv").of_element

    assert read("yield (%),price (EUR/kg),metal\n99,0.35,Fe\n95,15,Ni\n") == {"Fe": 0.35, "Ni": 15}
    with pytest.raises(InputError, match="could be the price"):
        read("metal,now,last year\nFe,0.3,0.35\nNi,12,15\n")
    for cell in ("", "n/a", "about 0.35"):
        with pytest.raises(InputError, match=r"row 2.*is not a price"):
            read(f"element,price\nFe,{cell}\nNi,15\nMo,42\n")


def test_categories_and_the_tables_own_units_come_back_as_they_went_in(formula, tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"C": random.uniform(0.1, 0.5, 200), "B (ppm)": random.uniform(5, 40, 200)})
    table["Quench"], table["Temper temperature (°F)"] = (
        random.choice(["oil", "water"], 200),
        random.uniform(400, 1200, 200),
    )
    table["Score"] = random.uniform(1, 2, 200)
    model = formula(table, lambda X: X.C + 100 * X.B + (X.Quench == "water"), 0.01, target="Score")
    found = api.design(maximise="m", models={"m": model}, values={"Si": "0..0.01"}, figure=tmp_path / "m.png")
    best = found.proposals.iloc[0]
    assert (best["Quench"], best["B (ppm)"], best["Temper temperature (°F)"] % 5) == ("water", 35, 0)
    assert api.predict(model, found.proposals[:1].drop(columns="note"))["predicted"].iloc[0] == pytest.approx(
        best["m"]
    )


@pytest.mark.parametrize("values", [{}, {"Co": 8, "Al": 3}])
def test_a_base_metal_makes_up_the_rest(formula, values):
    alloys = pd.DataFrame(
        np.random.default_rng(0).uniform([10, 5, 1], [20, 15, 5], (80, 3)), columns=["Cr", "Co", "Al"]
    )
    model = formula(
        alloys.assign(Ni="bal.", Y=alloys["Cr"] + 9 * alloys["Al"]), lambda X: X.Cr + 9 * X.Al, target="Y"
    )
    found = api.design(maximise="m", models={"m": model}, values=values, constraints="Ni >= 70").proposals
    assert len(found) > 1 and found["Ni"].min() >= 70
    assert found[["Ni", "Cr", "Co", "Al"]].sum(axis=1).to_numpy() == pytest.approx(100)


def test_the_equations_need_no_model(tmp_path):
    ranges = {"C": "0.1..0.6", "Mn": "0.6..1.4", "Si": 0.25}
    best = api.design(
        maximise="DI", require="Ms >= 350C", values=ranges, figure=tmp_path / "di.svg"
    ).proposals.iloc[0]
    alone = api.predict("equations", values=best[list(ranges)].to_dict()).iloc[0]
    assert best["Ms"] == alone["predicted"] and 0.8 <= best["chance"] < 0.9


def test_a_creep_strength_is_that_of_the_strength_command(creep_model):
    heat = creep_model.predictor.domain.sample.X.iloc[0]
    steel = {**heat[["C", "Cr", "Mo", "V", "Nb", "N"]], TEMPER: f"{heat['tempering_temperature']}K"}
    asked = {"temperature": "600C", "hours": 30_000}

    def best(**settings):
        return api.design(maximise="p91", models={"p91": creep_model}, **settings).proposals.iloc[0]

    found = best(values=steel, **asked)
    alone = api.strength(creep_model, values=steel | {"Heat": "new"}, level=0.8, **asked).iloc[0]
    assert found["p91"] == pytest.approx(alone["strength"], rel=1e-3)
    chance = best(values=steel, require=f"p91 >= {alone['lower']}", chance=0.5, **asked)["chance"]
    assert chance == pytest.approx(0.9, abs=0.015)
    with pytest.raises(InputError, match="condition of the test"):
        best(values=steel)


def test_the_command_writes_candidates_for_a_campaign(models, tests, cli, monkeypatch, tmp_path):
    monkeypatch.setattr(designing, "load_model", models.__getitem__)
    out, table = tmp_path / "proposals.csv", tmp_path / "tests.csv"
    fixed = [f"--set={name}={value}" for name, value in PLAIN.items()]
    ran = cli("design", "--maximise", "ys", "--require", "cv>=50", *fixed, "--count", 3, "--out", out)
    assert ran.status == 0 and "nearest tested steel" in ran.out and len(pd.read_csv(out)) == 3
    tests[:30].to_csv(table, index=False)
    started = cli(
        "campaign",
        "start",
        table,
        "--target",
        "Yield strength",
        "--drop",
        "Charpy energy",
        "--candidates",
        out,
        "--goal",
        "max",
    )
    assert started.status == 0 and "has 3 candidates" in started.out
    ran = cli("design", "--require", "cv>=500", *fixed, "--out", out)
    assert ran.status == 0 and "binds" in ran.out and pd.read_csv(out).empty


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "Say what is wanted"),
        (["--maximise", "nothing"], "no model 'nothing'"),
        (["--minimise", "cost"], "No trained model gives ranges"),
        (["--minimise", "CE", "--set", "C=0.1..0.2", "--chance", "80"], "--chance"),
        (["--minimise", "CE", "--set", "C=0.1..0.2", "--hours", "5"], "needs a creep model"),
        (["--minimise", "CE", "--set", "C=0.3..0.2"], "backwards"),
    ],
)
def test_bad_input_is_refused(cli, arguments, words):
    ran = cli("design", *arguments)
    assert ran.status == 2 and words in ran.err


def test_several_models_answer_side_by_side(models, formula, tests):
    lean = formula(
        tests[tests["C"] < 0.3][["C", "Mn", "Charpy energy (J)"]],
        lambda X: 100 * X.C,
        1,
        target="Charpy energy",
        scale="linear",
    )
    both = [replace(models["ys"], name="ys"), replace(lean, name="lean")]
    steels = pd.DataFrame({"C": [0.2, 0.4], "Mn": 1.0, "Cr": 0.1, "Ni": 0.1, "Mo": 0.05, "V": 0.005})
    found, values = api.predict(both, steels, values={TEMPER: "600C"}), {TEMPER: "600C"}
    alone = api.predict(both[0], steels, values=values)
    assert (
        found[["ys", "ys_lower", "ys_upper"]].to_numpy().tolist()
        == alone[["predicted", "lower", "upper"]].to_numpy().tolist()
    )
    assert found["lean"].tolist() == [20, 40] and found["lean_in_domain"].tolist() == [True, False]
    assert not found["in_domain"].iloc[1] and "lean: C is above the tested range" in found["note"].iloc[1]
    with pytest.raises(InputError, match="no such input"):
        api.predict(both, steels, values={"colour": 3})
