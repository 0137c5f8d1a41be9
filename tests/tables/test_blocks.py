"""Blocks of columns that an empty column parts, and that are of one length."""

import numpy as np
import pandas as pd
import pytest

from steelflow.errors import InputError

TARGET, RANDOM = "Hardness (HV)", np.random.default_rng(0)
STEELS = pd.DataFrame({"C": RANDOM.uniform(0.1, 0.5, 40), "Mn": RANDOM.uniform(0.4, 1.6, 40)}).round(2)
RESULTS = pd.DataFrame({TARGET: (300 + 600 * STEELS["C"] + RANDOM.normal(0, 10, 40)).round()})
HEATS = pd.DataFrame({"Heat": [f"H{number}" for number in range(40)]})
OTHER = pd.DataFrame({"Furnace": RANDOM.integers(20, 90, 40), "Reading": RANDOM.normal(50, 9, 40).round(1)})


@pytest.fixture
def apart(read, saved):
    def read_apart(left, right, **options):
        table = pd.concat([*left, pd.Series(name="", dtype=float), *right], axis=1)
        return read(saved(table), target=TARGET, **options)

    return read_apart


def test_an_unrelated_block_is_refused_until_it_is_explained(apart):
    with pytest.raises(InputError, match="parts 'Furnace', 'Reading' from the table") as caught:
        apart([STEELS, RESULTS], [OTHER])
    kept = apart([STEELS, RESULTS], [OTHER], **caught.value.remedies[0].applied_to({}))
    assert list(kept.sample.X) == ["C", "Mn", "Furnace", "Reading"]
    assert list(apart([STEELS, RESULTS], [OTHER], drop=list(OTHER)).sample.X) == ["C", "Mn"]


def test_being_sorted_alike_does_not_tie_two_blocks(apart):
    table = pd.concat([STEELS, RESULTS], axis=1).sort_values(TARGET, ignore_index=True)
    with pytest.raises(InputError, match="an empty column parts"):
        apart([table], [OTHER.sort_values("Reading", ignore_index=True)])


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ([STEELS], [OTHER, RESULTS]),
        ([OTHER], [RESULTS]),
        ([HEATS, STEELS, RESULTS], [HEATS, OTHER]),
        ([STEELS, RESULTS], [OTHER.assign(**{"Quench medium": ["oil", "water"] * 20})]),
        ([STEELS, RESULTS.add(6 * OTHER["Furnace"], axis=0)], [OTHER]),
    ],
)
def test_a_gap_within_one_table_changes_nothing(apart, read, left, right):
    whole = pd.concat([*left, *right], axis=1)
    whole = whole.loc[:, ~whole.columns.duplicated()]
    assert apart(left, right).sample.X.equals(read(whole, target=TARGET).sample.X)


@pytest.mark.parametrize("header", ["Heat", "Cast no"])
def test_results_in_another_order_are_not_given_to_the_wrong_heats(apart, header):
    heats = HEATS[::-1].reset_index(drop=True).set_axis([header], axis=1)
    with pytest.raises(InputError, match=r"row 2.*'H39' is not what 'Heat' has.*do not line up"):
        apart([HEATS, STEELS], [heats, RESULTS, OTHER])
