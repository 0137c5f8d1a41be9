"""Columns whose meaning is not plain from their headers."""

import numpy as np
import pandas as pd
import pytest

from steelflow import api
from steelflow.errors import InputError
from steelflow.messages import notes_in
from steelflow.steel.names import ATOMIC_MASSES
from steelflow.tables.query import read_inputs
from steelflow.tables.summary import remarks

LIFE, TEMPERATURE, STRESS, HARDNESS = (
    "Rupture life (h)",
    "Test temperature (°C)",
    "Stress (MPa)",
    "Hardness (HV)",
)
NOISE = np.random.default_rng(0).normal(size=(8, 40))


def roles(table):
    return {column.header: column.role for column in table.schema.columns}


def unused(table):
    return {header for header, role in roles(table).items() if role == "unused"}


def by_atoms(steel):
    moles = {symbol: weight / ATOMIC_MASSES[symbol] for symbol, weight in steel.items()}
    moles = {"Fe": (100 - sum(steel.values())) / ATOMIC_MASSES["Fe"], **moles}
    return {symbol: amount / sum(moles.values()) for symbol, amount in moles.items()}


@pytest.fixture
def hard(ms):
    return ms.drop(columns=["Heat", "Ms (°C)"]).assign(**{HARDNESS: (400 + 40 * NOISE[0, :20]).round()})


@pytest.fixture
def longest(creep):
    return (creep[LIFE] > creep[LIFE].quantile(0.75)).to_numpy()


@pytest.mark.parametrize(
    ("header", "unbroken", "broken"),
    [
        ("State", "U.B.", "B"),
        ("Result", "RO", "F"),
        ("Test finished?", "N", "Y"),
        ("Still on test", "x", ""),
        ("Fracture observed", 0, 1),
    ],
)
def test_more_marks_of_unbroken_tests(creep, read, longest, header, unbroken, broken):
    table = read(creep.assign(**{header: np.where(longest, unbroken, broken)}))
    assert (table.sample.runout == longest).all()


@pytest.mark.parametrize(("unbroken", "broken"), [(0, 1), ("en cours", "rompu"), ("*", ""), (2, 1)])
@pytest.mark.parametrize("target", [LIFE, "Nf"])
def test_an_unexplained_mark_on_the_longest_lives_is_asked_about(
    creep, read, longest, unbroken, broken, target
):
    frame = creep.rename(columns={LIFE: target}).assign(Etat=np.where(longest, unbroken, broken))
    with pytest.raises(InputError, match="goes with the longest lives"):
        read(frame, target=target)
    assert (read(frame, target=target, runout=f"Etat={unbroken}").sample.runout == longest).all()


@pytest.mark.parametrize(
    ("marks", "message"), [(("UB", "B"), "row 3.*whether"), (("p", "q"), "longest lives")]
)
def test_a_stray_cell_does_not_hide_the_marks(creep, read, longest, edited, marks, message):
    with pytest.raises(InputError, match=message):
        read(edited(creep.assign(State=np.where(longest, *marks)), "State", "see log"))


def test_an_ordinary_two_valued_input_is_not_asked_about(creep, read):
    strongest = creep.groupby("Heat")[LIFE].median().idxmax()
    frame = creep.assign(
        Form=np.where(creep["Heat"] == strongest, "tube", "plate"), Notched=[0, 1, 1, 0] * 10
    )
    assert {"Form", "Notched"} <= set(read(frame).sample.X)


def test_what_is_measured_is_no_input_but_what_is_chosen_is(hard, read):
    results = [
        "Rp0.2 (MPa)",
        "KCV (J/cm2)",
        "Reduction Area",
        "Hardness SD",
        "±",
        "Kerf (HB)",
        "Limite (MPa)",
    ]
    chosen = {"Hardness load (kgf)": [5, 10] * 10, "Impact test temperature (°C)": [-40, 20] * 10}
    earlier = {"Hardness after quenching (HV)": 600 + 20 * NOISE[7, :20]}
    frame = hard.assign(**dict(zip(results, 50 + 5 * NOISE[1:, :20], strict=True)), **chosen, **earlier)
    assert unused(read(frame, target=HARDNESS)) == set(results)


def test_one_hardness_does_not_stand_in_for_another(hard, read):
    with pytest.raises(InputError, match="no column 'Tempered hardness'"):
        read(hard.rename(columns={HARDNESS: "As-quenched hardness (HV)"}), target="Tempered hardness")


def test_other_jominy_distances_are_results(hard, read):
    curve = {f"J{depth}": 50 - depth + NOISE[at, :20] for at, depth in enumerate((1.5, 5, 9))}
    assert unused(read(hard.drop(columns=HARDNESS).assign(**curve), target="J5")) == {"J1.5", "J9"}


def test_one_result_may_be_converted_into_another(hard, read):
    frame = hard[[HARDNESS]].assign(**{"UTS (MPa)": 3.2 * hard[HARDNESS] + 30 * NOISE[1, :20]})
    assert len(read(frame, target="UTS").schema.inputs) == 1


def test_a_time_within_the_test_is_a_result(creep, read):
    frame = creep.assign(**{"Primary ends (h)": creep[LIFE] * 0.2 * np.exp(0.3 * NOISE[0])})
    assert unused(read(frame, target=LIFE)) == {"Primary ends (h)"}


@pytest.mark.parametrize(
    ("scale", "units"),
    [(1, {}), (1, {"elements": "fraction"}), (1, {"elements": "at%"}), (100, {"formula": "at%"})],
)
def test_a_formula_by_atoms_gives_the_same_weights(hard, read, scale, units):
    steels = hard.drop(columns=HARDNESS).to_dict("records")
    cells = ["".join(f"{s}{x * scale:.8f}" for s, x in by_atoms(steel).items()) for steel in steels]
    table = read(pd.DataFrame({"formula": cells, HARDNESS: hard[HARDNESS]}), target=HARDNESS, units=units)
    np.testing.assert_allclose(table.sample.X, read(hard, target=HARDNESS).sample.X, atol=1e-4)


@pytest.mark.parametrize(
    ("formula", "weights"),
    [
        ("CoCrFeNi", {"Co": 26.14, "Cr": 23.06, "Ni": 26.03}),
        ("Fe3Al", {"Al": 13.87}),
        ("Fe70Ni30", {"Ni": 31.05}),
        ("Ti-6Al-4V", {"Ti": 90, "Al": 6, "V": 4}),
        ("C0.4 Mn0.6", {"C": 0.4, "Mn": 0.6}),
        ("Fe-10Al (at%)", {"Al": 5.09}),
    ],
)
def test_the_iron_and_the_total_settle_a_formula(hard, read, formula, weights):
    X = read(hard[[HARDNESS]].assign(Composition=formula), target=HARDNESS).sample.X
    assert X.iloc[0].to_dict() == pytest.approx(weights, abs=0.01)


def test_an_analysis_that_totals_100_is_settled_by_a_column_of_iron(hard, read):
    frame = hard[[HARDNESS]].assign(Composition="Fe97.6 C0.4 Cr2")
    with pytest.raises(InputError, match="weights or atoms"):
        read(frame, target=HARDNESS)
    assert read(frame.assign(Fe=97.6), target=HARDNESS).sample.X["C"][0] == 0.4


def test_each_row_takes_the_unit_that_it_fills(hard, read):
    contents, atomic = hard.drop(columns=HARDNESS), np.arange(20) % 3 == 0
    percents = 100 * pd.DataFrame(map(by_atoms, contents.to_dict("records"))).drop(columns="Fe")
    expected = read(hard, target=HARDNESS).sample.X
    columns = [contents[~atomic].add_suffix(" (wt%)"), percents[atomic].add_suffix(" (at%)")]
    formulas = [
        part.apply(lambda row: "Fe" + "".join(f"-{x:.6f}{s}" for s, x in row.items()), axis=1).rename(name)
        for name, part in (("Alloy (wt%)", contents[~atomic]), ("Alloy (at%)", percents[atomic]))
    ]
    for parts in (columns, formulas):
        frame = pd.concat([hard[HARDNESS], *parts], axis=1)
        np.testing.assert_allclose(read(frame, target=HARDNESS).sample.X, expected, atol=1e-4)


def test_unknown_is_not_zero(ms, read, edited):
    ms = ms.assign(V=[0.1, None] * 10)
    table = read(edited(edited(ms, "C", None, 3), "V", "?", 0))
    X = table.sample.X
    assert (np.flatnonzero(X["C"].isna()).tolist(), X["V"][:3].fillna(-1).tolist()) == ([3], [-1, 0, 0.1])
    query = read_inputs(edited(edited(ms, "C", None, 0), "Cr", "unknown", 1), table.schema)
    assert np.argwhere(query.X.isna()).tolist() == [[0, 0], [1, 3]]
    assert "unknown: Cr" in query.notes[1]


def test_an_unknown_carbon_has_no_ms_by_the_equations():
    with pytest.raises(InputError, match="gives no C"):
        api.predict("equations", values={"C": "?", "Mn": 1})


@pytest.mark.parametrize(
    ("header", "cells", "options"),
    [
        ("SAE", [1020, 1045], {}),
        ("Stahl", [4340, 8620], {}),
        ("Finish", ["1", "2", "2B", "3"], {}),
        ("Finish", ["1", "2D"], {}),
        ("Route", pd.Categorical([10, 20] * 10), {}),
        ("Route", [1, 2, 3, 4], {"category": ("route",)}),
    ],
)
def test_codes_are_labels(hard, read, header, cells, options):
    frame = hard[[HARDNESS]].assign(**{header: cells if len(cells) == 20 else cells * (20 // len(cells))})
    table = read(frame, target=HARDNESS, **options)
    assert roles(table)[header] == "category"
    assert read_inputs(None, table.schema, values={header: str(cells[1])}).X[header][0] == str(cells[1])


def test_numbers_that_look_like_grades_may_be_temperatures(hard, read):
    assert (
        roles(read(hard.assign(Furnace=[1020, 1040, 1050, 1080] * 5), target=HARDNESS))["Furnace"] == "number"
    )


@pytest.mark.parametrize(
    ("header", "log"),
    [("lg tr (h)", np.log10), ("Life (log10 h)", np.log10), ("ln(life)", np.log), ("log10_life", np.log10)],
)
def test_a_logged_life_is_a_life(creep, read, header, log):
    frame = creep.drop(columns=LIFE).assign(**{header: log(creep[LIFE])})
    table = read(frame, target=header)
    assert (table.schema.property_name, table.schema.target.unit) == ("creep", "h")
    np.testing.assert_allclose(table.sample.y, np.log10(creep[LIFE]))
    assert read(frame, target=table.schema.target.header).schema == table.schema
    assert read(frame, target=header, property="other").schema.target.unit != "h"


def test_every_assumed_unit_is_stated(creep, read):
    table = read(creep.rename(columns={STRESS: "Stress", LIFE: "Life"}))
    stated = " ".join(remarks(table))
    assert all(f"taken as {unit}" in stated for unit in ("MPa: Stress", "h: Life", "wt%: C"))
    assert (
        "Stress has no unit: taken as MPa"
        in read_inputs(creep.rename(columns={STRESS: "Stress"}), table.schema).notes[0]
    )


def test_n_is_nitrogen_among_symbols_in_lower_case(hard, read):
    nitrogen = {"n": 0.01 + 0.001 * NOISE[1, :20]}
    assert "N" in read(hard.rename(columns=str.lower).assign(Fe=90, **nitrogen), target="hardness").sample.X
    assert "n" in read(hard.assign(**nitrogen), target=HARDNESS).sample.X


def test_unread_contents_stop_a_prediction(ms, read):
    schema = read(ms).schema
    steels = ms.drop(columns="Ms (°C)")
    with pytest.raises(InputError, match="lacks 'Mo', and has 'Молибден'"):
        read_inputs(steels.rename(columns={"Mo": "Молибден"}), schema)
    assert "not used" in read_inputs(steels.assign(Ферма=0.3), schema).notes[0]


def test_derived_columns_are_not_demanded(creep, hard, read):
    derived = {
        "Weldability": (hard.C + hard.Mn / 6 + (hard.Cr + hard.Mo) / 5 + hard.Ni / 15).round(2),
        "Rest": (100 - hard.drop(columns=HARDNESS).sum(axis=1)).round(1),
        "Mn/C": (hard.Mn / hard.C).round(2),
    }
    table = read(hard.assign(**derived, Ferrite=(10 + NOISE[2, :20]).round(1)), target=HARDNESS)
    assert unused(table) == set(derived)
    # Among four heats any column at all is a sum of the contents, so only a name can tell.
    frame = creep.assign(Ceq=creep["C"] + creep["Cr"] / 5, Inclusions=creep["Heat"].factorize()[0] ** 2 / 7)
    assert unused(read(frame.assign(x=(1000 / (creep[TEMPERATURE] + 273.15)).round(4)))) == {"Ceq", "x"}
    assert "Inclusions" in read(frame).sample.X


def test_a_typo_is_named_by_its_row_and_leaves_the_scale_alone(hard, read, edited):
    table = read(
        edited(edited(hard, HARDNESS, 41_200), "C", 3.8, 5).rename(columns={HARDNESS: "Rm"}), target="Rm"
    )
    carbon, result = table.notes
    assert "'C' in row 6" in carbon and "0.38 with a lost decimal point" in carbon
    assert "row 3" in result and "412 with a lost decimal point" in result
    assert table.schema.scale == "linear"


def test_sources(hard, read):
    frame = hard.assign(Laboratory=["north", "south", None, "north"] * 5, Mill=["a", "b"] * 10)
    table = read(frame, target=HARDNESS)
    assert (table.sources[:3].tolist(), roles(table)["Laboratory"]) == (["north", "south", ""], "source")
    named = read(frame, target=HARDNESS, source="mill")
    assert (named.sources[:2].tolist(), unused(named)) == (["a", "b"], {"Laboratory"})
    assert read(hard, target=HARDNESS).sources is None


@pytest.mark.parametrize(
    "text",
    [
        lambda frame: frame.to_csv(index=False, sep=" "),
        lambda frame: "# cast 7 of 12\n# " + frame.to_string(index=False),
        lambda frame: frame.to_csv(index=False).replace("\n", "\n-,-,-,-,-,-,-\n", 1),
        lambda frame: "#" + frame.to_csv(index=False),
        lambda frame: f"# {'  '.join(frame)}\n" + frame.to_csv(index=False, header=False, sep="\t"),
    ],
)
def test_spaces_and_commented_headers(hard, read, saved, text):
    assert read(saved(text(hard)), target=HARDNESS).sample.X.equals(read(hard, target=HARDNESS).sample.X)


def test_a_missing_cell_between_spaces_shifts_nothing(hard, read, saved):
    hard.loc[[3, 4], "Si"] = np.nan
    with pytest.raises(InputError, match="row 5 has 6 cells"):
        read(saved(hard.to_string(index=False, na_rep="")), target=HARDNESS)


@pytest.mark.parametrize(
    "side",
    [
        lambda frame: frame * 0.5,
        lambda frame: pd.DataFrame({"Statistic": ["mean", "sd"], "Value": [3.5, 0.2]}),
        lambda frame: pd.DataFrame({"Strain": np.arange(30) / 7, "Load": np.arange(30) ** 2}),
    ],
)
def test_a_block_beside_the_table_is_never_merged(hard, read, saved, side):
    table = read(
        saved(pd.concat([hard, pd.Series(name="", dtype=float), side(hard)], axis=1)), target=HARDNESS
    )
    assert table.sample.X.equals(read(hard, target=HARDNESS).sample.X)
    assert table.notes[0].startswith("Skipped as another block")


def test_two_columns_for_one_element_are_refused(hard, read):
    with pytest.raises(InputError, match="'C' and 'C #2' both give C"):
        read(pd.concat([hard, hard["C"] / 2], axis=1), target=HARDNESS)


def test_a_repeated_header_is_two_columns(hard, read, saved):
    media = [pd.Series(cells * 10, name="Medium") for cells in (["oil", "air"], ["air", "salt"])]
    path = saved(pd.concat([hard, *media], axis=1))
    table = read(path, target=HARDNESS)
    assert table.sample.X[["Medium", "Medium #2"]].iloc[1].tolist() == ["air", "salt"]
    assert read_inputs(path, table.schema).X.equals(table.sample.X)


def test_other_base_metals_and_pure_iron(hard, read):
    aluminium = np.linspace(3.1, 7.3, 20).round(2)
    frame = hard[[HARDNESS]].assign(Al=aluminium, Sn=4.1)
    for titanium in ((95.9 - aluminium).round(2), "bal."):
        X = read(frame.assign(Ti=titanium), target=HARDNESS).sample.X
        np.testing.assert_allclose(X.sum(axis=1), 100)
    alloys = ["Fe", *(f"Fe-{at}Ni-1Mn" for at in range(1, 20))]
    assert not read(hard[[HARDNESS]].assign(Alloy=alloys), target=HARDNESS).sample.X.iloc[0].any()


def test_plain_tables_need_no_flag(creep, ms, read):
    short = creep.rename(columns={LIFE: "tr [h]", TEMPERATURE: "Furnace setting (°C)"})
    assert read(short).sample.X.equals(read(creep).sample.X)
    assert unused(read(ms.assign(**{"Ms (K)": ms["Ms (°C)"] + 273.15, "Fig. no": [3, 1] * 10}))) == {
        "Ms (K)",
        "Fig. no",
    }


FAULTS = {
    "no target": lambda t: (t.rename(columns={LIFE: "Wear"})[[STRESS, "Wear"]], {}),
    "bare temperature": lambda t: (t.rename(columns={TEMPERATURE: "T"}), {}),
    "ppm": lambda t: (t.assign(N=t["N"] * 1e4), {}),
    "much boron": lambda t: (t.assign(B=[0.8] + [0.3] * 39), {}),
    "much niobium in a formula": lambda t: (t[[STRESS, LIFE]].assign(Composition="Fe-20Nb"), {}),
    "tiny ppm": lambda t: (t.assign(**{"B (ppm)": 0.003}), {}),
    "over 100": lambda t: (t.assign(Co=95), {}),
    "fractions": lambda t: (t[[STRESS, LIFE]].assign(Fe=0.7, Ni=0.3), {}),
    "mole ratios": lambda t: (t[[STRESS, LIFE]].assign(Fe=1, Ni=1, Al=0.5), {}),
    "some at%": lambda t: (t.rename(columns={"Cr": "Cr (at%)"}), {}),
    "unclear formula": lambda t: (t[[STRESS, LIFE]].assign(Formula="Hf1 Nb1 Ta1"), {}),
    "two carbons": lambda t: (t.assign(Carbon=0.3), {}),
    "two marks": lambda t: (t.assign(Runout=[1] + [0] * 39, Failed=[0] + [1] * 39), {}),
    "unclear status": lambda t: (t.assign(Status=[1, 0] * 20), {}),
    "odd marks": lambda t: (t.assign(Runout=["p", "q"] * 20), {}),
    "long marks": lambda t: (t.assign(k=t[LIFE] > t[LIFE].median()), {}),
    "short lives": lambda t: (t.drop(columns=LIFE).assign(Life=np.log10(t[LIFE])), {}),
    "long lives": lambda t: (t.drop(columns=LIFE).assign(Life=t[LIFE] * 3600), {}),
    "small stresses": lambda t: (t.drop(columns=STRESS).assign(Stress=t[STRESS] / 1000), {}),
    "text among numbers": lambda t: (t.assign(Pass=["3", "4", "7", "five"] * 10), {}),
    "fixed scale": lambda t: (t, {"scale": "linear"}),
    "no logarithm": lambda t: (t.assign(y=NOISE[0]), {"target": "y", "scale": "log"}),
    "no stress": lambda t: (t.drop(columns=STRESS), {"property": "creep"}),
    "one fold": lambda t: (t.assign(Part="a"), {"fold_column": "Part"}),
    "no workbook": lambda t: (t, {"sheet": "One"}),
    "thousands": lambda t: (t[[LIFE]].round().assign(Load=["1,250", "2,375"] * 20).astype({LIFE: int}), {}),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_every_remedy_of_an_error_works(creep, saved, fault):
    frame, settings = FAULTS[fault](creep)
    path = saved(frame)
    with pytest.raises(InputError) as caught:
        api.read_table(path, **settings)
    assert caught.value.remedies
    for remedy in caught.value.remedies:
        api.read_table(path, **remedy.applied_to(settings))


def test_every_remedy_of_a_note_works(creep, read):
    extras = {
        "LMP": NOISE[0],
        "k": range(40),
        "Tag": [f"x y{at}" for at in range(40)],
        "Route": [1, 2, 3, 2] * 10,
    }
    frame = creep.assign(**extras, q=NOISE[1] / 12 - np.log10(creep[LIFE]))
    table = read(frame)
    notes = [*table.notes, *(note for column in table.schema.columns for note in notes_in(column.reason))]
    remedies = [remedy for note in notes for remedy in note.remedies]
    assert {remedy.column for remedy in remedies} == {*extras, "q"}
    for remedy in remedies:
        assert roles(read(frame, **remedy.applied_to({})))[remedy.column] != roles(table)[remedy.column]


@pytest.mark.parametrize(
    ("table", "settings"),
    [
        (pd.DataFrame({"C": [0.4], "Mn": 1, "Si": 0.2, "Mo": 0, "Хром": 1}), {}),
        (pd.DataFrame({"C": [0.4], "B": 30}), {}),
        (None, {"values": {"C": 0.4}, "level": 0.9}),
        (None, {"values": {"C": 0.4}, "sheet": "One"}),
    ],
)
def test_the_remedies_of_a_prediction_work(table, settings):
    with pytest.raises(InputError) as caught:
        api.predict("equations", table, **settings)
    for remedy in caught.value.remedies[: None if len(caught.value.remedies) > 1 and "Хром" in table else 1]:
        settings = remedy.applied_to(settings)
    assert api.predict("equations", table, **settings)["predicted"].notna().all()


@pytest.mark.parametrize("header", ["Duration (h)", "TR H", "TF_H", "DURATION H", "Standzeit [h]", "Time, h"])
def test_the_one_time_of_a_creep_table_is_its_life(creep, read, header):
    for target in (None, header):
        table = read(creep.rename(columns={LIFE: header}), target=target)
        assert table.schema.property_name == "creep"
        assert table.sample.y == pytest.approx(np.log10(creep[LIFE]))


def test_another_time_is_not_taken_for_a_life(creep, read):
    for header in ("Time to 1% strain (h)", "Crack initiation (h)", "Ageing (h)"):
        assert read(creep.rename(columns={LIFE: header}), target=header).schema.property_name == "other"
    vague = creep.rename(columns={LIFE: "Duration (h)"})
    for table in (
        vague.assign(**{"Strain (%)": NOISE[0]}),
        vague.assign(**{HARDNESS: NOISE[0]}),
        vague.assign(**{"Duration (h)": [100, 1000] * 20}),
        vague.drop(columns=STRESS),
    ):
        with pytest.raises(InputError, match="name the column to predict"):
            read(table)


@pytest.mark.parametrize("iron", [None, 18.0])
def test_a_base_metal_that_is_left_out_is_the_balance(read, iron):
    alloys = pd.DataFrame(
        {"Ni": "bal.", "Cr": 18 + NOISE[0], "Al": 4 + NOISE[1] / 2, HARDNESS: 400 + NOISE[2]}
    )
    schema = read(alloys.assign(Fe=iron + NOISE[3]) if iron else alloys, target=HARDNESS).schema
    values = {"Cr": "19", "Al": "4"}
    query = read_inputs(None, schema, values=values | ({"Fe": "17"} if iron else {}))
    assert query.X["Ni"][0] == (60 if iron else 77) and "Ni is the balance" in query.notes[0]
    with pytest.raises(InputError, match="lacks 'Ni'" if iron else "lacks 'Cr'"):
        read_inputs(None, schema, values=values if iron else {"Al": "4"})


def test_nickel_is_not_the_balance_of_a_steel(read):
    steels = pd.DataFrame({"Ni": 30 + NOISE[0], "Cr": 20 + NOISE[1], HARDNESS: 200 + NOISE[2]})
    with pytest.raises(InputError, match="lacks 'Ni'"):
        read_inputs(None, read(steels, target=HARDNESS).schema, values={"Cr": "20", "Fe": "50"})


@pytest.mark.parametrize("header", ["Wear index", "IQ", "Loss (mg)"])
def test_an_unfamiliar_effect_is_left_out_and_a_cause_is_kept(read, header):
    steels = pd.DataFrame({"C": 0.3 + NOISE[0] / 15, "Mn": 1 + NOISE[1] / 5}).round(3)
    hardness = 400 + 60 * NOISE[0] + 15 * NOISE[1] + 10 * NOISE[2]
    effect = steels.assign(**{HARDNESS: hardness, header: 9 - 2 * NOISE[0] + NOISE[3] / 2})
    assert unused(read(effect, target=HARDNESS)) == {header}
    assert not unused(read(effect, target=HARDNESS, keep=[header]))
    cause = steels.assign(**{HARDNESS: hardness + 120 * NOISE[3], header: 9 + NOISE[3]})
    assert not unused(read(cause, target=HARDNESS))
