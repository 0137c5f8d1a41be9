import pandas as pd
import pytest

from steelflow.cli.terminal import show_table
from steelflow.report.steel_names import steel_names


@pytest.fixture
def screen(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


@pytest.mark.parametrize("command", [("predict",), ("quench", "--temperature", "20C,200C")])
def test_answers_for_a_table_fit_the_screen_and_name_each_steel(screen, cli, tmp_path, command):
    steels = pd.DataFrame({"Steel": ["4140", "[red]D2"], "C": [0.4, 1.55], "Cr": [1, 12], "Mn": 0.5})
    steels.to_csv(tmp_path / "steels.csv", index=False)
    done = cli(command[0], "equations", tmp_path / "steels.csv", *command[1:])
    lines = [line for line in done.out.splitlines() if not line.startswith("Figure: ")]
    assert max(map(len, lines)) <= 80
    for start in ("4140", "[red]D2", "Note ([red]D2"):
        assert any(line.startswith(start) for line in lines)


def test_a_wide_table_is_parted_and_no_number_is_broken(screen, capsys):
    figures = [f"{1000 + at}.5 to {2000 + at}.5" for at in range(12)]
    show_table(["steel", *(f"a long header {at}" for at in range(12))], [["P91", *figures]])
    lines = capsys.readouterr().out.splitlines()
    assert max(map(len, lines)) <= 80
    rows = " ".join(line for line in lines if line.startswith("P91"))
    assert all(text in rows for text in figures)


def test_steels_without_a_name_of_their_own_are_told_apart():
    answer = pd.DataFrame({"Grade": ["P91", "P91", None, "P22"], "C": 0.1})
    assert steel_names(answer) == ["P91 (steel 1)", "P91 (steel 2)", "steel 3", "P22"]
    assert steel_names(answer[["C"]], rows_each=2) == ["steel 1", "steel 1", "steel 2", "steel 2"]
