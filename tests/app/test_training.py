import hashlib
import signal
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import httpx
import psutil
from playwright.sync_api import expect

from steelflow import api

MARKUP = "<b onmouseover=alert(1)>notes</b>"


def flow_states(prefect_url, name):
    runs = httpx.post(
        f"{prefect_url}/flow_runs/filter", json={"sort": "START_TIME_ASC"}, trust_env=False
    ).json()
    return [run["state_type"] for run in runs if run["name"] == name]


def test_a_table_is_corrected_in_place_trained_and_repeated_by_its_study_file(
    app, new_tab, flows, prefect_url, steels, spawn, fits, finished, download, workbook, tmp_path
):
    table = steels().rename(columns={"Ms (K)": "Ms"}).assign(Furnace=[1, 2, 3] * 20, **{MARKUP: "x"})
    table.assign(Ms=(table["Ms"] - 273.15).round(1)).to_excel(tmp_path / "gear heats.xlsx", index=False)
    app.start()
    tab = new_tab("/train")
    fits(tab, "train-empty")
    tab.get_by_label("Your table").set_input_files(tmp_path / "gear heats.xlsx")
    expect(tab.get_by_role("row", name="Ms ").locator("#fault")).to_be_visible()
    expect(tab.get_by_role("button", name="Train")).to_be_hidden()
    fits(tab, "train-question")
    tab.get_by_role("link", name="Ms is in °C").click()
    expect(tab.get_by_role("status")).to_contain_text("gear heats.xlsx: 60 rows")
    expect(tab.get_by_role("rowheader").last).to_contain_text(MARKUP)
    tab.get_by_label("Use Furnace as").select_option("Not used")
    expect(tab.get_by_role("row", name="Furnace")).to_have_class("muted")
    tab.get_by_label("Compare").select_option("auto")
    tab.get_by_text("Folds and tuning").click()
    tab.get_by_label("Folds", exact=True).fill("two")
    tab.get_by_role("button", name="Train").click()
    expect(tab.locator(".field:has([aria-invalid])")).to_contain_text("Folds takes a whole number")
    tab.get_by_label("Folds", exact=True).fill("2")
    expect(tab.locator("#fault")).to_have_count(0)
    fits(tab, "train")
    tab.get_by_role("button", name="Train").click()
    expect(tab.get_by_role("progressbar")).to_be_visible()
    tab.close()

    tab = new_tab("/jobs")
    tab.get_by_role("link", name="Training on gear heats.xlsx").click()
    finished(tab)
    expect(tab.frame_locator("iframe").get_by_role("heading", level=1)).to_contain_text("Ms")
    fits(tab, "trained")
    assert "auto" in workbook(tab, "Download the scores")["model"].tolist()
    schema = api.load_model("gear-heats").predictor.schema
    assert [column.name for column in schema.inputs] == ["C", "Mn", "Cr", "Ni", MARKUP]
    assert schema.target.unit == "°C"
    assert flow_states(prefect_url, "compare gear-heats") == ["COMPLETED"]

    tab.get_by_text("Repeat this").click()
    (tmp_path / "study.toml").write_bytes(download(tab, "Download the study file").read_bytes())
    assert (
        "Nothing has changed since version 1" in spawn("steelflow", "compare", "study.toml").communicate()[0]
    )
    tab.get_by_role("link", name="Ask about a steel").click()
    expect(tab.get_by_label("Predict")).to_have_value("gear-heats")
    tab.get_by_label(MARKUP).select_option("x")
    tab.get_by_label("Grade").fill("4340")
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("columnheader", name=MARKUP)).to_be_visible()


def test_a_job_can_be_cancelled_and_survives_the_end_of_the_app(
    app, new_tab, flows, prefect_url, fits, finished, until
):
    def is_training(count):
        return flow_states(prefect_url, "compare halted")[count - 1 :] == ["RUNNING"]

    app.start()
    tab = new_tab("/train?table=simulated-ms&name=halted&models=auto,forest&folds=3&trials=3")
    tab.get_by_role("button", name="Train").click()
    until(lambda: is_training(1))
    fits(tab, "job")
    tab.get_by_role("button", name="Cancel").click()
    expect(tab.get_by_role("status")).to_contain_text("Stopped")
    fits(tab, "job-stopped")
    assert not api.list_champions()

    tab.get_by_role("button", name="Resume").click()
    until(lambda: is_training(2))
    family = psutil.Process(app.process.pid).children(recursive=True)
    app.stop()
    assert family and not psutil.wait_procs(family, timeout=10)[1]
    app.start()
    tab.get_by_role("button", name="Resume").click()
    expect(tab.get_by_role("progressbar")).to_be_visible()
    app.process.send_signal(signal.SIGKILL)
    app.process.wait()
    app.start()
    finished(tab)
    assert flow_states(prefect_url, "compare halted") == ["CRASHED", "CRASHED", "COMPLETED"]
    assert api.list_champions() == {"halted": "ms"}


def test_a_public_table_is_fetched_with_one_click(app, new_tab, steels, tmp_path):
    (site := tmp_path / "site").mkdir()
    steels().to_csv(site / "local.csv", index=False)
    checksum = hashlib.sha256((site / "local.csv").read_bytes()).hexdigest()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        file = f"RemoteFile('http://127.0.0.1:{server.server_port}/local.csv', '{checksum}')"
        program = (
            "from steelflow.data.catalogue import *; from steelflow.cli import run; CATALOGUE.clear();"
            f"CATALOGUE['local'] = CatalogueEntry('local', 'A test', 'Its maker', 'Ms', ({file},)); run()"
        )
        app.start("python", "-c", program, no_proxy="127.0.0.1")
        tab = new_tab("/train")
        tab.get_by_role("button", name="Fetch and use local").click()
        expect(tab.get_by_role("status")).to_contain_text("local: 60 rows")
        server.shutdown()


def test_a_version_is_rolled_back_and_leads_into_mlflow_and_prefect(
    app, new_tab, flows, steels, spawn, fits, tmp_path
):
    for rows in (40, 80):
        steels(rows).to_csv(tmp_path / "gear.csv", index=False)
        arguments = ["gear.csv", "--models", "linear", "--folds", 2, "--workers", 1]
        assert (process := spawn("steelflow", "compare", *arguments)).wait() == 0, process.stdout.read()
    api.set_champion("gear", 2)
    app.start()
    asking, tab = new_tab("/?model=gear&grade=4140"), new_tab("/models")
    expect(asking.locator("#answer h2")).to_contain_text("version 2")
    fits(tab, "models")
    tab.get_by_role("link", name="gear", exact=True).click()
    tab.get_by_role("button", name="Roll back to version 1").click()
    expect(tab.get_by_role("listitem").filter(has=tab.locator(".state"))).to_contain_text("Version 1")
    fits(tab, "model")
    asking.get_by_label("C", exact=True).fill("0.3")
    expect(asking.locator("#answer h2")).to_contain_text("version 1")

    for link, page in (("In MLflow", "/#/models/gear/versions/2"), ("Runs in Prefect", "/runs")):
        address = app.url + tab.get_by_role("link", name=link).first.get_attribute("href")
        while (response := httpx.get(address, trust_env=False, timeout=60)).status_code == 200:
            tab.wait_for_timeout(300)
        assert page in response.headers["location"]
        location, wanted = response.headers["location"], {"Accept": "text/html"}
        assert httpx.get(location, headers=wanted, trust_env=False, follow_redirects=True).is_success
    family = psutil.Process(app.process.pid).children(recursive=True)
    app.stop()
    assert family and not psutil.wait_procs(family, timeout=10)[1]
