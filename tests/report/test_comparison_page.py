import re
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from steelflow.data.simulated import simulated_creep
from steelflow.evaluation.comparison import assemble
from steelflow.evaluation.jobs import run_job
from steelflow.evaluation.plan import plan_cv
from steelflow.report.comparison import render
from steelflow.report.formula import in_user_units
from steelflow.report.score_grids import ScoreGrids
from steelflow.report.table_sections import suspect_rows
from steelflow.report.trust import Backtest
from steelflow.study import Study
from steelflow.tables.read import read_table
from steelflow.wording import figure

pytestmark = pytest.mark.filterwarnings("error")


def compare(frame, failures=None, **settings):
    study, failures = Study(**{"table": "steels", "trials": 2, "folds": 2} | settings), failures or {}
    table = read_table(frame, study)
    plan = plan_cv(table, study)
    results = [run_job(job, table.sample, plan)[0] for job in plan.jobs if job.model not in failures]
    return assemble(study, table, plan, results, failures)


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def words_in(svg):
    return "".join(ElementTree.fromstring(svg).itertext())


def test_an_ms_page_is_whole_offline_and_names_the_misreported_line(steels, tmp_path):
    frame = steels()
    frame.loc[10, "Ms (K)"] += 273
    frame.to_csv(tmp_path / "steels.csv", index=False)
    comparison = compare(tmp_path / "steels.csv", {"barbier": "it broke"}, models=("forest",))
    page = render(comparison)
    parsed = Parsed(page.html)
    assert re.findall("<h2>(.*)</h2>", page.html) == [
        *("Verdict", "Leaderboard", "Heats predicted worst", "Predicted against measured"),
        *("Intervals", "Applicability"),
        *("Equations in their ranges", "Which inputs matter", "The linear model", "Searches", "Timings"),
        *("Suspect rows", "How the table was read"),
    ]
    assert comparison.verdict.detail in parsed.text
    assert "Barbier failed: it broke" in parsed.text
    assert '<td class="word">12</td>' in page.html.split("<h2>Suspect rows")[1]
    assert all(link.startswith(("#", "data:")) for link in parsed.links)
    assert all(re.fullmatch(r"[a-z0-9-]+\.svg", name) for name in page.figures)
    assert str(tmp_path) not in page.html
    assert "Simulated" not in parsed.text
    assert not re.search(r"\bnan\b", parsed.text)


def test_a_table_in_fahrenheit_is_answered_in_fahrenheit_with_figures_that_fit_a_phone(steels):
    kelvin = steels(40).assign(B=np.linspace(1e-5, 9e-5, 40))
    fahrenheit = kelvin.assign(**{"Ms (°F)": 1.8 * kelvin["Ms (K)"] - 459.67}).drop(columns="Ms (K)")
    comparison = compare(fahrenheit, models=("linear",))
    page, error = render(comparison), compare(kelvin, models=("linear",)).featured.scores["mae"]
    text = " ".join([Parsed(page.html).text, *map(words_in, page.figures.values())])
    assert f"Linear regression has a mean absolute error of {figure(1.8 * error)} °F" in text
    assert not re.search(r"\bK\b|\de[-−+]\d", text)
    assert "Andrews, linear <small>equation</small>" in page.html
    assert set(re.findall("<figure(.*)>", page.html)) == {' class="half"'}


def test_simulated_creep_is_marked_everywhere_and_has_its_back_test_and_both_kinds_of_heat():
    page = render(compare(simulated_creep().head(60), models=("auto",)))
    text = Parsed(page.html).text
    for words in ("Simulated data.", "The clock was stopped at", "Known heat", "New heat", "no test removes"):
        assert words in text
    assert "back-test.svg" in page.figures
    assert all("Simulated data" in words_in(svg) for svg in page.figures.values())


def test_an_optimistic_back_test_is_warned_of_at_the_top():
    comparison = compare(simulated_creep().head(60), models=("linear",))
    result = comparison.backtest
    exact = comparison.table.sample.y[result.held_out, None] + np.linspace(-0.2, 0.2, 39)
    honest, optimistic = (
        Backtest.of(replace(comparison, backtest=replace(result, quantiles=exact + shift)))
        for shift in (0, 0.3)
    )
    assert honest.warning() == []
    assert "100.0% of the long tests broke before" in optimistic.warning()[0]
    assert "too long by a factor of 2," in optimistic.section("linear", ScoreGrids(comparison)).blocks[1]


def test_headers_stay_text_in_the_page_and_in_the_figures():
    target, given = "屈服强度 $\\frac$", '<script>x</script> "a" \x0b{{ 7*7 }}'
    x = np.random.default_rng(0).random(12)
    frame = pd.DataFrame({given: x, target: 3 * x + np.arange(12) % 3})
    comparison = compare(frame, target=target, models=("linear",))
    page = render(comparison)
    parsed = Parsed(page.html)
    assert "script" not in parsed.tags
    assert target in parsed.text
    assert "{{ 7*7 }}" in parsed.text
    assert target in words_in(page.figures["parity.svg"])
    assert "<script>x</script>" in words_in(page.figures["importances.svg"])
    assert render(comparison) == page


def test_the_formula_gives_the_models_prediction_from_the_users_own_numbers():
    random = np.random.default_rng(0)
    inputs = pd.DataFrame(
        random.uniform([1000, 10, 10], [1200, 30, 60], (20, 3)),
        columns=["Temperature (°F)", "Stress (ksi)", "B (ppm)"],
    )
    slopes = np.array([-0.01, -0.1, 0.02])
    frame = inputs.assign(**{"Life (days)": 10 ** (14 + inputs @ slopes)})
    comparison = compare(frame, models=("linear",))
    line = in_user_units(comparison.featured.final.formula, comparison.table.schema)
    assert line == pytest.approx({"": 14} | dict(zip(inputs, slopes, strict=True)))


def test_a_row_that_auto_set_aside_is_marked_with_its_likely_slip(steels):
    frame = steels(rows=40)
    frame.loc[10, "Ms (K)"] -= 273.15
    (row, *_) = suspect_rows(compare(frame, models=("auto",))).blocks[1].rows
    assert row[1].text.endswith("(line 11)")
    assert row[2].startswith("set aside; far below") and row[2].endswith("written in °C")
