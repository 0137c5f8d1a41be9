import hashlib

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from steelflow import api
from steelflow.data.simulated import simulated_creep
from steelflow.errors import InputError
from steelflow.tracking import store

pytestmark = pytest.mark.usefixtures("flows")


def test_the_command_registers_the_fit_that_its_document_gives(tmp_path, cli):
    simulated_creep().head(60).to_csv(table := tmp_path / "pipe.csv", index=False)
    asked = {"temperature": "550..600C step 25", "hours": "100000,20000"}
    flags = [part for name, value in asked.items() for part in (f"--{name}", value)]
    done = cli("assess", table, *flags, "--workers", 1, "--out", tmp_path / "out")
    assert done.status == 0, done.err
    assert "Registered as pipe-assessed, version 1" in done.out
    document = (tmp_path / "out" / "assessment.html").read_text("utf-8")
    assert hashlib.sha256(table.read_bytes()).hexdigest() in document

    columns = ["hours", "strength", "lower", "upper", "asme_allowable"]
    written = pd.read_csv(tmp_path / "out" / "strengths.csv")
    assert_allclose(api.strength("pipe-assessed", **asked)[columns], written[columns])
    service = pd.DataFrame({"Hours": [5000], "Temperature (°C)": 550, "Stress (MPa)": written["strength"][0]})
    assert api.life("pipe-assessed", service)["used"].iloc[-1] == pytest.approx(0.25, rel=0.01)

    again = api.assess(table, **asked, out=tmp_path / "again")
    assert (again.unchanged, again.version, again.report.read_text("utf-8")) == (True, 1, document)
    assert api.assess(table, **asked, out=tmp_path / "again").unchanged  # over its own files
    assert len(again.checks.query("fit == 'auto'")) == 9
    client = store.connect()
    parent = client.get_run(again.run_id)
    assert parent.data.tags["recommended"] == written["fit"][0]
    runs = store.find_runs(client, [parent.info.experiment_id], "tags.level = 'model'")
    assert {run.data.tags["model"] for run in runs} == set(again.checks["fit"])
    seconds = {run.data.tags["model"]: run.data.metrics["seconds"] for run in runs}
    assert seconds["auto"] > 3 * seconds["larson-miller-1"] > 0
    assert_allclose(
        [(run.info.end_time - run.info.start_time) / 1000 for run in runs], [*seconds.values()], atol=2e-3
    )
    with pytest.raises(InputError, match="made by `steelflow assess`"):
        api.compare(table, name="pipe-assessed", models=["linear"])
