import numpy as np
import pandas as pd
import pytest

from steelflow import storage
from steelflow.errors import InputError
from steelflow.tables.summary import short_summary
from steelflow.tables.table import Table

LIFE, TEMPERATURE = "Rupture life (h)", "Test temperature (°C)"


def column(table, header):
    return next(column for column in table.schema.columns if column.header == header)


def test_targets_reach_the_modelling_scale_and_come_back(ms, creep, read):
    table = read(ms)
    assert (table.schema.property_name, table.schema.error_unit) == ("ms", "K")
    np.testing.assert_allclose(table.sample.y, ms["Ms (°C)"] + 273.15)
    np.testing.assert_array_equal(table.schema.to_user_unit(table.sample.y), ms["Ms (°C)"])
    table = read(creep.rename(columns={LIFE: "Life (days)"}))
    assert (table.schema.property_name, table.schema.error_unit) == ("creep", "log10 h")
    np.testing.assert_allclose(table.sample.y, np.log10(creep[LIFE] * 24))
    np.testing.assert_allclose(table.schema.to_user_unit(table.sample.y), creep[LIFE])
    assert storage.loads(storage.dumps(table), Table).schema == table.schema


def test_another_property_is_logarithmic_only_if_it_spans_decades(creep, read):
    assert read(creep.rename(columns={LIFE: "Cycles"}), target="cycles").schema.scale == "log"
    assert read(creep, target="stress").schema.scale == "linear"


def test_one_heat_with_no_composition(creep, read):
    sample = read(creep[[TEMPERATURE, "Stress (MPa)", LIFE]].head(15)).sample
    assert list(sample.X) == ["temperature", "stress"]
    assert len(set(sample.heats)) == len(set(sample.groups)) == 1


@pytest.mark.parametrize(
    ("cell", "value"),
    [("", 0), ("-", 0), ("n.d.", 0), ("tr", 0), ("<0.02", 0.01), ("0.38-0.43", 0.405), ("50 ppm", 0.005)],
)
def test_cells_of_contents(ms, read, edited, cell, value):
    assert read(edited(ms, "Mo", cell)).sample.X["Mo"][2] == value


@pytest.mark.parametrize(
    ("header", "cell", "message"),
    [
        ("Cr", "high", "is not a number"),
        ("Cr", -1, "is a negative content"),
        ("Cr", "bal.", "is allowed only for iron"),
        ("Cr", 99.9, "brings the contents to 101"),
        ("N", 450, "is too much N for a steel. It may be 0.045 wt% written in ppm"),
        (LIFE, 0, "is not a life"),
        (LIFE, "<10", "is not a number"),
        (TEMPERATURE, 6000, "is impossible"),
        ("Stress (MPa)", 0, "is not a creep stress"),
        ("Stress (MPa)", "100 h", "is in the wrong unit"),
        ("Tempering temperature (°C)", -999, "looks like a code"),
    ],
)
def test_bad_cells_are_named(creep, read, saved, edited, header, cell, message):
    with pytest.raises(InputError, match=rf"table\.csv, row 4, column '{header[:4]}.*{message}"):
        read(saved(edited(creep, header, cell)))


def test_what_a_blank_means_in_each_role(creep, read, saved, edited):
    frame = edited(
        edited(edited(creep, LIFE, ""), "Stress (MPa)", "", 5), "Tempering temperature (°C)", "", 0
    )
    table = read(saved(frame))
    assert table.rows[:5].tolist() == [0, 1, 3, 4, 6]
    assert table.lines[:5].tolist() == [2, 3, 5, 6, 8]
    assert np.isnan(table.sample.X["tempering_temperature"][0])
    assert table.notes[:2] == (
        "Left out for a blank target: 1 (row 4).",
        "Left out for a blank stress: 1 (row 7).",
    )


def test_a_heat_written_only_on_its_first_row_is_not_pure_iron(creep, read):
    creep.loc[creep.duplicated("Heat"), "Heat":"N"] = np.nan
    with pytest.raises(InputError, match="fill the cells down"):
        read(creep)


def test_an_unlabelled_temperature_is_never_guessed(ms, creep, read):
    with pytest.raises(InputError, match=r"suggests °C\. If so, add --unit T=C"):
        read(creep.rename(columns={TEMPERATURE: "T"}))
    ms = ms.rename(columns={"Ms (°C)": "Ms"})
    with pytest.raises(InputError, match="--unit Ms=C"):
        read(ms)
    with pytest.raises(InputError, match="They look like C"):
        read(ms, units={"ms": "K"})
    plain = read(creep.rename(columns={"Tempering temperature (°C)": "tempering_temperature"}))
    assert "tempering_temperature" not in plain.sample.X


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"units": {"Ms": "K"}}, r"header says °C but --unit 'Ms \(°C\)' says K"),
        ({"drop": ("C",)}, "no column for C"),
        ({"drop": ("Ms",)}, "both --target and --drop"),
        ({"scale": "log"}, "always modelled on a linear scale"),
        ({"property": "creep", "target": "Ms"}, "no column for temperature"),
        ({"sheet": "One"}, "not a workbook"),
        ({"group": "Furnace"}, "no column 'Furnace' for --group"),
    ],
)
def test_flags_that_do_not_fit(ms, read, options, message):
    with pytest.raises(InputError, match=message):
        read(ms, **options)


def test_too_few_rows(ms, read):
    with pytest.raises(InputError, match="too few rows with a result: 9"):
        read(ms.head(9))


def test_fractions_are_caught_and_can_be_declared(ms, read):
    fractions = ms.assign(**{symbol: ms[symbol] / 100 for symbol in ms.columns[1:-1]})
    with pytest.raises(InputError, match="--unit elements=fraction"):
        read(fractions)
    assert read(fractions, units={"elements": "fraction"}).sample.X.equals(read(ms).sample.X)


def test_atomic_per_cent(ms, read, saved):
    masses = pd.Series({"C": 12.011, "Mn": 54.938, "Si": 28.085, "Cr": 51.996, "Ni": 58.693, "Mo": 95.95})
    moles = ms[masses.index] / masses
    total = moles.sum(axis=1) + (100 - ms[masses.index].sum(axis=1)) / 55.845
    path = saved("Contents in at.%\n" + ms.assign(**moles.div(total, axis=0) * 100).to_csv(index=False))
    with pytest.raises(InputError, match="--unit elements=at%"):
        read(path)
    np.testing.assert_allclose(read(path, units={"elements": "at%"}).sample.X, read(ms).sample.X, atol=1e-9)


@pytest.mark.parametrize(
    ("header", "term", "start"), [("Alloy", "-{1}{0}", "Fe"), ("Composition", "{0}={1}; ", "")]
)
def test_a_composition_in_one_cell(ms, read, edited, header, term, start):
    contents = ms.iloc[:, 1:-1].to_dict("records")
    cells = [start + "".join(term.format(*pair) for pair in steel.items() if pair[1]) for steel in contents]
    frame = pd.DataFrame({header: cells, "Ms (°C)": ms["Ms (°C)"]})
    assert read(frame).sample.X.equals(read(ms).sample.X)
    with pytest.raises(InputError, match="is not a composition"):
        read(edited(frame, header, "Fe-0.4C-Mn"))


def test_two_columns_for_one_quantity_must_agree(creep, read):
    assert (
        "repeats" in column(read(creep.assign(**{"Temp (K)": creep[TEMPERATURE] + 273})), "Temp (K)").reason
    )
    with pytest.raises(InputError, match="both give C"):
        read(creep.assign(Carbon=0.3))


def test_columns_that_would_cheat(creep, read):
    random, logs = np.random.default_rng(0), np.log10(creep[LIFE])
    noise = random.normal(size=len(creep))
    cheats = {
        "Life (years)": creep[LIFE] / 8766,
        "P1": ((creep[TEMPERATURE] + 273) * (20 + logs) / 1000).round(2),
        "z1": logs.round(3),
        "LMP": noise,
        "CT_EL": noise,
        "log_CT_MCR": noise,
        "Reduction of area (%)": noise,
        "Sl. No.": noise,
        "k": np.arange(len(creep)),
        "fold": np.arange(len(creep)) % 5,
        "Specimen code": [f"X{at}" for at in range(len(creep))],
    }
    frame = creep.assign(**cheats, **{"Yield strength (MPa)": 500 + noise, "q": -logs + 0.08 * noise})
    table = read(frame, target=LIFE)
    assert {c.header for c in table.schema.columns if c.role == "unused"} == {*cheats, "q"}
    kept = short_summary(read(frame, target=LIFE, keep=("q",)))
    assert any("'q' all but determines the target" in line for line in kept)
    assert {"CT_EL", "P1"} <= set(read(frame, target=LIFE, keep=("ct_el", "P1")).sample.X)
    tensile = read(frame.assign(**{"UTS": 700 + noise**2}), target="yield strength")
    assert "same test" in column(tensile, "UTS").reason


def test_the_target_in_another_unit(ms, read):
    table = read(ms.assign(**{"Ms (K)": ms["Ms (°C)"] + 273}), target="Ms (K)")
    assert column(table, "Ms (°C)").role == "unused"


@pytest.mark.parametrize(
    ("header", "unbroken", "broken"),
    [
        ("runout", 1, 0),
        ("Censored", True, False),
        ("Run-out", "x", ""),
        ("Ruptured", "no", "yes"),
        ("Status", "running", "ruptured"),
        ("Remarks", "Discontinued", "oxide spalled"),
    ],
)
def test_runouts_are_never_taken_as_ruptures(creep, read, header, unbroken, broken):
    table = read(creep.assign(**{header: [unbroken] * 3 + [broken] * 37}))
    assert np.flatnonzero(table.sample.runout).tolist() == [0, 1, 2]
    assert header not in table.sample.X


def test_runouts_in_the_cell_and_unclear_ones(creep, read, edited):
    sample = read(edited(creep, LIFE, ">10000")).sample
    assert (np.flatnonzero(sample.runout).tolist(), sample.y[2]) == ([2], 4)
    unclear = creep.assign(event=[1] * 3 + [0] * 37)
    with pytest.raises(InputError, match="may mark unbroken tests"):
        read(unclear)
    assert read(unclear, runout="event").sample.runout.sum() == 3


def test_categories_and_folds_in_words(ms, read):
    frame = ms.assign(Quench=["Oil", "oil ", "Oil", "Water", "-"] * 4, Part=["b", "a"] * 10)
    table = read(frame, fold_column="part")
    assert table.sample.X["Quench"][:5].fillna("?").tolist() == ["Oil", "Oil", "Oil", "Water", "?"]
    assert (table.folds[:3].tolist(), table.fold_names) == ([1, 0, 1], ("a", "b"))


def test_groups_join_heats_and_rounded_compositions(read):
    carbon = [0.404, 0.40, 0.41, 0.413, 0.2, 0.3, 0.501, 0.502, 0.6, 0.7]
    frame = pd.DataFrame({"Heat": list("abcdeefghi"), "C": carbon, "HV": np.arange(10) ** 2})
    assert read(frame, target="HV").sample.groups.tolist() == [0, 0, 1, 1, 2, 2, 3, 4, 5, 6]


def test_without_ids_composition_and_treatment_make_a_heat(creep, read):
    creep = creep.drop(columns="Heat")
    assert len(set(read(creep).sample.heats)) == 4
    sample = read(creep.assign(Cooling=["air", "oil"] * 20)).sample
    assert (len(set(sample.heats)), len(set(sample.groups))) == (8, 4)


def test_doubtful_values_are_pointed_out(creep, read, edited):
    assert "too cold" in read(creep.rename(columns={TEMPERATURE: "T (K)"})).notes[-1]
    assert "Blank, so unknown: Cr." in short_summary(read(edited(creep, "Cr", "")))


def test_room_temperature(creep, read, edited):
    assert read(edited(creep, TEMPERATURE, "RT"), target="stress").sample.X["temperature"][2] == 296.15
