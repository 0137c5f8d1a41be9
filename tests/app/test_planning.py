import pandas as pd
import pytest
from playwright.sync_api import expect

from steelflow import api


def test_an_assessment_is_downloaded(app, new_tab, flows, fits, finished, download, workbook):
    app.start()
    tab = new_tab("/assess")
    tab.get_by_role("link", name="Use simulated-creep").click()
    tab.get_by_label("Temperatures").fill("600")
    tab.get_by_role("button", name="Assess").click()
    expect(tab.locator(".field:has([aria-invalid])")).to_contain_text("could be in °C or K")
    fits(tab, "assess")
    tab.get_by_label("Temperatures").fill("550C, 600C")
    tab.get_by_role("button", name="Assess").click()
    finished(tab)
    expect(tab.frame_locator("iframe").get_by_role("heading", level=1)).to_contain_text("assessment")
    assert download(tab, "Download the assessment").read_text("utf-8").lstrip().startswith("<!DOCTYPE html>")
    saved = workbook(tab, "Download the strengths")
    fits(tab, "assessed")

    tab = new_tab("/strength?temperature=600C")
    expect(tab.get_by_label("Creep model")).to_have_value("simulated-creep-assessed")
    assert workbook(tab)["strength"][0] == pytest.approx(saved["strength"][1], rel=1e-3)


def test_a_design_shows_its_front_and_begins_a_campaign(app, new_tab, trained, fits, finished, workbook):
    app.start()
    tab = new_tab("/design")
    tab.get_by_role("button", name="Search").click()
    expect(tab.get_by_role("alert")).to_contain_text("Choose an aim")
    tab.get_by_label("Aim for simulated-ms").select_option("minimise")
    tab.get_by_text("Cost, carbon equivalent").click()
    tab.get_by_label("Aim for cost").select_option("minimise")
    tab.get_by_label("CE at most").fill("0.7")
    tab.get_by_label("C", exact=True).fill("0.2..0.4")
    tab.get_by_label("Steels to propose").fill("4")
    fits(tab, "design")
    tab.get_by_role("button", name="Search").click()
    finished(tab)
    fits(tab, "designed")
    proposals = workbook(tab)
    assert len(proposals) == 4 and proposals["C"].between(0.2, 0.4).all()
    equivalent = proposals.eval("C + Mn / 6 + (Cr + Mo) / 5 + Ni / 15")
    assert (equivalent <= 0.7 + 1e-9).all()
    assert proposals["simulated-ms"].is_monotonic_increasing and proposals["cost"].is_monotonic_decreasing

    tab.get_by_role("link", name="Test these in a campaign").click()
    tab.get_by_role("link", name="Use simulated-ms").click()
    tab.get_by_role("button", name="Begin the campaign").click()
    expect(tab.get_by_role("heading", level=1)).to_have_text("Campaign simulated-ms")


def test_a_campaign_gives_a_batch_and_takes_typed_and_uploaded_results(
    app, new_tab, flows, fits, finished, workbook, tmp_path
):
    app.start()
    tab = new_tab("/campaigns")
    tab.get_by_role("link", name="New campaign").click()
    tab.get_by_role("link", name="Use simulated-creep").click()
    tab.get_by_label("Existing heats").fill("all")
    tab.get_by_label("Temperature (°C)", exact=True).fill("600 or 650")
    tab.get_by_label("Stress (MPa)", exact=True).fill("60..160 step 10")
    tab.get_by_label("Name of the campaign").fill("p91")
    fits(tab, "new-campaign")
    tab.get_by_role("button", name="Begin the campaign").click()
    tab.get_by_role("link", name="Get the first batch").click()
    tab.get_by_label("Tests in the batch").fill("3")
    fits(tab, "batch")
    tab.get_by_role("button", name="Choose the tests").click()
    finished(tab)
    fits(tab, "suggested")
    sheet = workbook(tab, "Download the work sheet")
    assert len(sheet) == 3 and sheet["Test temperature (°C)"].isin([600, 650]).all()

    tab.get_by_role("link", name="Enter results").click()
    first, second, third = sheet["test id"]
    tab.get_by_label(f"Rupture life (h) of {first}").fill("500000")
    tab.get_by_label(f"Rupture life (h) of {second}").fill("1500")
    tab.get_by_label(f"test status of {second}").select_option("running")
    tab.get_by_role("button", name="Record").click()
    expect(tab.get_by_role("alert")).to_contain_text(first)
    expect(tab.get_by_label(f"Rupture life (h) of {second}")).to_have_value("1500")
    assert api.campaign_status("p91").counts["suggested"] == 3
    fits(tab, "campaign")
    tab.get_by_role("button", name="Confirm as right").click()
    expect(tab.get_by_role("status")).to_contain_text("Recorded")

    pd.DataFrame({"test id": [third], "Rupture life (h)": 9000}).to_excel(tmp_path / "back.xlsx", index=False)
    tab.get_by_label("Or a filled work sheet").set_input_files(tmp_path / "back.xlsx")
    expect(tab.get_by_role("button", name="Remove")).to_be_visible()
    tab.get_by_role("button", name="Record").click()
    expect(tab.get_by_role("status")).to_contain_text(third)
    tests = workbook(tab, "Download every test").set_index("test id").loc[[first, second, third]]
    assert tests["Rupture life (h)"].tolist() == [500_000, 1500, 9000]
    assert tests["test status"].tolist() == ["ruptured", "running", "ruptured"]
    fits(new_tab("/campaigns"), "campaigns")
    fits(new_tab("/jobs"), "jobs")


def test_two_results_are_trained_together_and_sought_in_a_campaign(
    app, new_tab, flows, steels, fits, finished, tmp_path
):
    table = steels(40)
    table.assign(**{"Hardness (HV)": 200 + 900 * table["C"] + 20 * table["Cr"]}).to_csv(
        tmp_path / "pair.csv", index=False
    )
    app.start()
    tab = new_tab("/train?models=linear&folds=2")
    tab.get_by_label("Your table").set_input_files(tmp_path / "pair.csv")
    tab.get_by_label("Use Hardness (HV) as").select_option("Result to predict")
    expect(tab.locator("tr.own")).to_have_count(2)
    read = tab.url.partition("?")[2].replace("&models=linear&folds=2", "")
    tab.get_by_role("button", name="Train").click()
    finished(tab)
    fits(tab, "trained-two")
    assert api.list_champions() == {"pair-hardness": "hardness", "pair-ms": "ms"}

    tab = new_tab(f"/new-campaign?{read}")
    tab.get_by_label("C", exact=True).fill("0.1..0.6 step 0.05")
    for element in ("Mn", "Cr", "Ni"):
        tab.get_by_label(element, exact=True).fill("0.5")
    tab.get_by_label("Aim for Hardness (HV)").select_option("maximise")
    tab.get_by_label("Ms (K) at least").fill("600")
    tab.get_by_role("button", name="Begin the campaign").click()
    expect(tab.get_by_role("status")).to_contain_text("11 candidates")
    table.head(3).iloc[:, :4].assign(Cr=[0.5, 1, 1.5]).to_csv(tmp_path / "more.csv", index=False)
    tab.get_by_label("A table of new heats").set_input_files(tmp_path / "more.csv")
    expect(tab.get_by_role("button", name="Remove")).to_be_visible()
    tab.get_by_role("button", name="Add them").click()
    expect(tab.get_by_role("status")).to_contain_text("Added")
    fits(tab, "campaign-goal")
    status = api.campaign_status("pair")
    assert set(status.targets) == {"Ms (K)", "Hardness (HV)"} and "600" in status.goal[0]
