"""Properties that another package adds. The made-up one is the example in docs/properties.md."""

import io
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from steelflow import api, properties, storage
from steelflow.errors import InputError, SteelflowError
from steelflow.steel.names import ZERO_CELSIUS
from steelflow.tables.headers import parse_header
from steelflow.tables.options import ReadOptions
from steelflow.tables.read import read_table
from steelflow.tables.table import Schema

SOFTENING = re.findall(
    r"(?s)```python.*?\n(.*?)```", (Path(__file__).parents[2] / "docs/properties.md").read_text()
)[0]
WEAR = """
from steelflow.properties import *

PROPERTY = Property(
    name="wear", title="wear index", symbol="Wear",
    headers=Headers("wear(index)?"), unit="Tabers", scale="log",
    needs=("C", "tempering_temperature"), possible=(0, 5000),
    equations={"tempered": Equation(
        "Tempered", lambda X: X["tempering_temperature"] / (1 + X["C"]),
        {"C": (0.1, 1), "tempering_temperature": (400, 900)}, MeasuredError(200, 0.1, 0.3),
    )},
    domain_rules=(DomainRule(lambda X: (X["C"] == 0.77).to_numpy(), "a eutectoid steel"),),
)
"""
INDENTATION = """
from steelflow.properties import *

PROPERTY = Property(
    name="indentation", title="indentation", headers=Headers("indent(ia|ib)?"), scale="linear",
    separate_units={"IA": (0, 70), "IB": (40, 1300)},
)
"""


def forget():
    properties._installed.cache_clear()
    parse_header.cache_clear()


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a module, and the dist-info folder that names it, on the path. Give that folder."""
    import steelflow.families  # noqa: F401  (reads the properties once, so it must not see these)

    def put(source):
        site = tmp_path / "site"
        (info := site / "added-1.0.dist-info").mkdir(parents=True)
        (site / "added.py").write_text(source, encoding="utf-8")
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: added\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text("[steelflow.properties]\nadded = added:PROPERTY\n")
        monkeypatch.syspath_prepend(site)
        forget()
        return site

    yield put
    sys.modules.pop("added", None)
    forget()


def contents(rows=40):
    draws = np.random.default_rng(0).random((rows, 2))
    return pd.DataFrame(([0.1, 0.3] + draws * [0.6, 1.5]).round(2), columns=["C", "Mn"])


def softening_table():
    steels = contents()
    kelvin = (
        1450 - 200 * np.sqrt(steels.C) - 20 * steels.Mn + np.random.default_rng(1).normal(0, 3, len(steels))
    )
    return steels.assign(**{"Tsoft (°C)": (kelvin - ZERO_CELSIUS).round()})


def test_compare_and_predict_from_outside_the_package(install, flows, spawn, tmp_path):
    site = install(SOFTENING)

    def run(*arguments, status=0, **environment):
        process = spawn("steelflow", *arguments, **environment)
        output = process.communicate(timeout=900)[0]
        assert process.returncode == status, output
        return " ".join(output.split())

    table = softening_table()
    assert table["Tsoft (°C)"].min() + ZERO_CELSIUS > properties.PROPERTIES["ms"].possible[1]
    table.to_csv(tmp_path / "soft.csv", index=False)
    steel, path = ("--set", "C=0.25", "--set", "Mn=1"), {"PYTHONPATH": str(site)}

    said = run("compare", "soft.csv", "--models", "auto", "--folds", "2", "--workers", "1", **path)
    assert "softening temperature" in said
    (board,) = (tmp_path / "workspace").glob("reports/**/leaderboard.csv")
    errors = pd.read_csv(board).set_index("model")["mae"]
    assert set(errors.index) == {"auto", "linear", "root-carbon"}
    assert errors.max() < 5

    run("predict", "soft", *steel, "--out", "model.csv", **path)
    assert pd.read_csv(tmp_path / "model.csv").predicted[0] == pytest.approx(1330 - ZERO_CELSIUS, abs=5)
    said = run("predict", "equations", "--property", "softening", *steel, **path)
    assert "Tsoft, from the published equations" in said
    assert "root-carbon 1057 yes" in said
    assert "no interval" in said
    assert "'softening' is not installed" in run("predict", "soft", *steel, status=2)


def test_an_equation_with_no_measured_error_gives_no_interval(install, cli, tmp_path):
    install(SOFTENING)
    steels = pd.DataFrame({"C": [0.25, 1.0], "Mn": 1.0})
    answer = api.predict("equations", steels, property="softening", output_unit="K")
    assert answer.predicted.tolist() == pytest.approx([1330, 1230])
    assert answer[["lower", "upper"]].isna().all(axis=None)
    assert answer.in_domain.tolist() == [True, False]

    ranged = {"property": "softening", "values": {"C": "0.16..0.36", "Mn": 1}, "output_unit": "K"}
    assert api.sweep("equations", points=2, **ranged).predicted.tolist() == pytest.approx([1350, 1310])
    cases = api.spec("equations", **ranged).cases.set_index("case")
    assert np.isnan(cases.lower["all heats"])
    assert 1310 < cases.lower["ranges alone"] < cases.upper["ranges alone"] < 1350
    with pytest.raises(InputError, match="has not been measured"):
        api.spec("equations", window="1300..1340K", **ranged)
    parts = api.explain("equations", steels[:1], property="softening", output_unit="K")
    assert parts.contribution.tolist() == pytest.approx([1450, -100, -20, 1330])
    for command, carbon in (("spec", "0.2..0.3"), ("sweep", "0.2..0.3"), ("explain", "0.2")):
        done = cli(command, "equations", "--property", "softening", "--set", f"C={carbon}")
        assert (done.status, "Tsoft" in done.out, "nan" in done.out) == (0, True, False), done


def test_the_possible_range_is_the_propertys_own(install):
    install(SOFTENING)
    table = softening_table()
    assert read_table(table, ReadOptions()).schema.property_name == "softening"
    table.loc[3, "Tsoft (°C)"] = 350  # an ordinary Ms
    with pytest.raises(InputError, match="impossible for a steel"):
        read_table(table, ReadOptions())


def test_a_unit_that_steelflow_does_not_know(install):
    install(WEAR)
    tests = contents().assign(**{"Tempering (°C)": 400, "Wear (Tabers)": np.linspace(300, 600, 40)})
    table = read_table(tests, ReadOptions())
    assert (table.schema.property_name, table.schema.error_unit) == ("wear", "log10 Tabers")
    assert table.schema.to_user_unit(table.sample.y) == pytest.approx(tests["Wear (Tabers)"])
    with pytest.raises(InputError, match="mg cannot be converted to Tabers"):
        read_table(tests.rename(columns={"Wear (Tabers)": "Wear (mg)"}), ReadOptions())
    untempered = read_table(tests.drop(columns="Tempering (°C)"), ReadOptions())
    assert "they need contents and a tempering temperature" in " ".join(untempered.notes)

    steels = pd.read_csv(io.StringIO("C,Tempering (K)\n0.5,600\n0.5,960\n0.77,708"))
    answer = api.predict("equations", steels, property="wear")
    assert answer.predicted.tolist() == pytest.approx([400, 640, 400])
    assert (answer.unit[0], answer.upper[0]) == ("Tabers", pytest.approx(400 * 10**0.3))
    assert answer.in_domain.tolist() == [True, False, False]
    assert "tempering_temperature 960 K is outside 400-900" in answer.note[1]
    assert answer.note[2].startswith("a eutectoid steel")


def test_separate_units_are_stated_and_never_mixed(install):
    install(INDENTATION)

    def read(header):
        return read_table(contents().assign(**{header: np.linspace(200, 600, 40)}), ReadOptions())

    assert {read(header).schema.target.unit for header in ("Indent (ib)", "Indent IB", "indent_ib")} == {"IB"}
    with pytest.raises(InputError, match="impossible for a steel, in IA"):
        read("Indent (IA)")
    for header in ("Indent", "Indent (MPa)"):
        with pytest.raises(InputError, match="must be in one of IA, IB"):
            read(header)


def test_an_earlier_recipe_is_still_found(install):
    install(
        SOFTENING.replace(
            "    recipe=", '    earlier_recipes=(Recipe("first", prior=("barbier",)),), recipe='
        )
    )
    assert properties.recipe_named("first").prior == ("barbier",)
    assert properties.recipe_named("softening").prior == ("root-carbon",)


def test_a_saved_schema_needs_its_property(install):
    site = install(SOFTENING)
    saved = storage.dumps(read_table(softening_table(), ReadOptions()).schema)
    sys.path.remove(str(site))
    forget()
    with pytest.raises(InputError, match="property 'softening' is not installed"):
        storage.loads(saved, Schema)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("PROPERTY = 3", "added:PROPERTY: it is not a Property"),
        (SOFTENING.replace('name="softening"', 'name="ms"'), "Two installed properties are named 'ms'"),
        (SOFTENING.replace("root-carbon", "barbier"), "Two installed equations are named 'barbier'"),
        (SOFTENING.replace('Recipe("softening"', 'Recipe("general"'), "recipes are named 'general'"),
        (SOFTENING.replace('unit="K",', ""), "needs a symbol, a unit and a scale"),
    ],
    ids=["type", "name", "equation", "recipe", "unit"],
)
def test_a_faulty_property_is_named(install, source, message):
    install(source)
    with pytest.raises(SteelflowError, match=message):
        api.predict("equations", values={"C": 0.4})


def test_asking_for_equations_that_there_are_not(cli):
    for name, message in (("creep", "no published equations for 'creep'"), ("mz", "'mz' is not installed")):
        done = cli("predict", "equations", "--property", name, "--set", "C=0.4")
        assert (done.status, message in " ".join(done.err.split())) == (2, True), done
