from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from steelflow.display import Displayed, Outline
from steelflow.wording import cell, figure


@dataclass(frozen=True)
class Result(Displayed):
    name: str
    rows: pd.DataFrame

    def outline(self):
        return Outline(self.name, [f"About {self.name}.", ""], self.rows)


def test_a_large_result_shows_a_short_table_and_says_what_it_leaves_out():
    result = Result("Ms", pd.DataFrame(np.random.default_rng(0).random((5000, 40))).assign(note="x" * 999))
    for shown in (repr(result), result._repr_html_()):
        assert len(shown) < 8000
        assert "The first 25 of 5,000 rows and 9 of 41 columns are shown." in shown


def test_a_users_text_stays_text():
    hostile = "<img src=x>\x1b[2J"
    result = Result(hostile, pd.DataFrame({hostile: [hostile]}))
    assert "<img" not in result._repr_html_()
    assert result._repr_html_().count("&lt;img") == 4
    assert "\x1b" not in repr(result)


def test_cells_read_as_a_person_writes_them():
    rows = pd.DataFrame({"life": [123456.7, np.nan], "in_domain": [True, False], "tests": [3, 4]})
    assert repr(Result("Creep", rows)).split()[-5:] == ["123,457", "yes", "3", "no", "4"]


@pytest.mark.parametrize(
    ("value", "text"),
    [(-5.7e-05, "-0.000057"), (-0.0, "0"), (2.5e9, "2,500,000,000"), (3.2e-9, "3.2×10⁻⁹"), (1e15, "1×10¹⁵")],
)
def test_no_number_has_a_programmers_exponent(value, text):
    assert figure(value) == cell(value) == text
