import pandas as pd
import pytest

from steelflow.api.tables import check_table, read_table
from steelflow.cli import main
from steelflow.data.simulated import simulated_ms
from steelflow.study import build_study


@pytest.fixture
def steels():
    return simulated_ms().drop(columns=["Heat", "Origin"]).head(20)


def test_duplicates_and_conflicts_by_row(steels, tmp_path):
    frame = pd.concat([steels, steels[:2]], ignore_index=True)
    frame.loc[21, "Ms (°C)"] += 90
    frame.to_csv(tmp_path / "ms.csv", index=False)
    audit = check_table(tmp_path / "ms.csv")
    assert [repeat.lines.tolist() for repeat in audit.duplicates] == [[2, 22]]
    assert [repeat.lines.tolist() for repeat in audit.conflicts] == [[3, 23]]


def test_every_fault_is_listed_at_once(steels, tmp_path, capsys):
    frame = steels.astype(object).assign(**{"[red]=1+1": ["a", "b"] * 10})
    frame.loc[1, "C"], frame.loc[4, "Mn"], frame.loc[7, "Ms (°C)"] = -0.1, "lots", 5000
    frame.to_csv(tmp_path / "ms.csv", index=False)
    assert main(["data", "check", str(tmp_path / "ms.csv")]) == 2
    shown = capsys.readouterr()
    assert "[red]=1+1" in shown.out
    for place in ("row 3, column 'C'", "row 6, column 'Mn'", "row 9, column 'Ms (°C)'"):
        assert place in shown.err


def test_the_written_study_reads_the_table_the_same_way(steels, tmp_path):
    steels.rename(columns={"Ms (°C)": "Ms"}).to_csv(tmp_path / "ms.csv", index=False)
    study = tmp_path / "study.toml"
    command = [
        "data",
        "check",
        str(tmp_path / "ms.csv"),
        "--unit",
        "Ms=C",
        "--drop",
        "Si",
        "--out",
        str(study),
    ]
    assert main(command) == 0
    assert read_table(study).sample.X.equals(read_table(steels, drop=["Si"]).sample.X)
    with study.open("a") as file:
        file.write("folds = 3\n")
    assert main(command) == 2
    assert build_study(study).folds == 3


def test_repeats_are_written_without_an_exponent(cli, tmp_path):
    table = pd.DataFrame([{"C": n / 20, "Mn": 1 + n % 3, "Wear (mm/h)": n / 1e5} for n in range(1, 13)])
    table.iloc[[*range(12), 4]].to_csv(tmp_path / "wear.csv", index=False)
    assert "rows 6, 14: 0.00005 mm/h" in cli("data", "check", tmp_path / "wear.csv", "--target", "wear").out
