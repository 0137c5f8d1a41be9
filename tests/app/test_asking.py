import pandas as pd
import pytest
from playwright.sync_api import expect

from steelflow import api
from steelflow.wording import figure

GRADE_91 = {"C": "0.1", "Cr": "9", "Mo": "0.95", "V": "0.2", "Nb": "0.08", "N": "0.05"}


def type_in(tab, values):
    for name, text in values.items():
        tab.get_by_label(name, exact=True).fill(text)


def test_ms_and_a_heat_treatment_need_no_table(app, new_tab, fits, workbook, workspace):
    app.start()
    tab, other = new_tab(), new_tab("/?grade=52100")
    fits(tab, "ask-empty")
    # By keyboard alone. Kung and Rayment give 539 - 423 C - 30.4 Mn.
    tab.get_by_label("Grade").focus()
    for text in ("", "0,4", "0.8"):
        tab.keyboard.type(text)
        tab.keyboard.press("Tab")
    expect(tab.locator(".value")).to_have_text("345 °C")
    expect(tab.get_by_label("Si", exact=True)).to_be_focused()
    expect(tab.locator("#answer")).to_contain_text("In domain")
    tab.get_by_label("Answer in").select_option("°F")
    expect(tab.locator(".value")).to_have_text("654 °F")
    assert workbook(tab)["predicted"][0] == pytest.approx(345.48 * 1.8 + 32)
    fits(tab, "ask-equations")
    assert "°F" in tab.request.get(app.url + tab.locator("figure img").get_attribute("src")).text()

    tab.get_by_label("Mn", exact=True).fill("O.8")
    expect(tab.locator("fieldset:has([aria-invalid])")).to_contain_text("'O.8' is not a number")
    expect(tab.get_by_label("Mn", exact=True)).to_have_attribute("aria-invalid", "true")
    expect(tab.get_by_label("Mn", exact=True)).to_be_focused()
    expect(tab.locator(".value")).to_have_count(0)
    fits(tab, "ask-fault")
    tab.get_by_label("Mn", exact=True).fill("0.6..1")
    expect(tab.locator("#answer")).to_contain_text("The spread")
    fits(tab, "ask-range")
    tab.get_by_label("Mn", exact=True).fill("0.8")

    tab.get_by_role("link", name="Heat treatment").and_(
        tab.locator("[href*='0.8']:not([href*='..'])")
    ).click()
    expect(tab.get_by_role("row", name="Ms ")).to_contain_text("345")
    assert workbook(tab).set_index("quantity")["value"]["CE, carbon equivalent"] == pytest.approx(
        0.4 + 0.8 / 6
    )
    fits(tab, "treat")

    other.reload()
    expected = api.predict("equations", grade="52100")["predicted"][0]
    expect(other.locator(".value")).to_have_text(figure(expected, "°C"))
    assert not (workspace / "mlflow.db").exists()


def test_a_tab_outlives_a_restart_and_never_passes_off_an_old_answer(app, new_tab):
    app.start()
    tab = new_tab("/?values.C+(wt%25)=0.4")
    app.stop()
    tab.get_by_label("C", exact=True).fill("0.2")
    expect(tab.get_by_role("alert")).to_contain_text("not answering")
    expect(tab.locator("main")).to_have_attribute("aria-busy", "true")
    app.start()
    expect(tab.locator(".value")).to_have_text("454 °C")
    expect(tab.get_by_role("alert")).to_be_hidden()


def test_a_model_answers_as_from_python_and_pasted_text_stays_text(app, new_tab, trained, fits, workbook):
    app.start()
    tab = new_tab("/?grade=4140")
    tab.get_by_label("Predict").select_option("simulated-ms")
    answer = api.predict("simulated-ms", grade="4140").iloc[0]
    expect(tab.locator(".headline")).to_contain_text(f"{answer['lower']:.0f} to {answer['upper']:.0f} °C")
    expect(tab.locator("#answer")).to_contain_text("Simulated data")
    lines = api.nearest_tested("simulated-ms", grade="4140")["line"]
    expect(tab.locator("#answer tbody td:first-child")).to_have_text(["Your steel", *map(str, lines)])
    fits(tab, "ask-model")
    tab.get_by_label("Cr", exact=True).fill("12")
    expect(tab.locator("#answer .bad")).to_contain_text("Cr is above the tested range")

    tab = new_tab("/?model=simulated-ms")
    tab.get_by_text("Paste from a spreadsheet").click()
    names = ["<img src=x onerror=alert(1)>", "=1+1"]
    rows = "".join(f"{name}\t0,{4 + at}\t0,8\t0,25\t1\t0\t0,2\r\n" for at, name in enumerate(names))
    tab.get_by_label("Pasted rows").fill(f"Heat\tC\tMn\tSi\tCr\tNi\tMo\r\n{rows}")
    expect(tab.locator("#answer tbody td:nth-child(2)")).to_have_text(names)
    steels = pd.DataFrame({"C": [0.4, 0.5], "Mn": 0.8, "Si": 0.25, "Cr": 1, "Ni": 0, "Mo": 0.2})
    saved = workbook(tab)
    assert saved["Heat"].tolist() == names
    assert saved["predicted"].tolist() == pytest.approx(
        api.predict("simulated-ms", steels)["predicted"].tolist()
    )
    fits(tab, "ask-pasted")


def test_creep_strength_and_remaining_life(app, new_tab, trained, fits, workbook, tmp_path):
    app.start()
    tab = new_tab("/?model=simulated-creep")
    type_in(tab, GRADE_91 | {"Temperature (°C)": "600", "Stress (MPa)": "120"})
    expect(tab.locator(".value")).to_contain_text(" h")
    tab.get_by_role("link", name="Creep strength").click()
    type_in(tab, {"Temperature": "600"})
    expect(tab.locator(".field:has([aria-invalid])")).to_contain_text("could be in °C or K")
    type_in(tab, {"Temperature": "600C"})
    expected = api.strength("simulated-creep", temperature="600C", values=GRADE_91)["strength"][0]
    expect(tab.get_by_role("row", name="600C").first).to_contain_text(figure(expected))
    assert workbook(tab)["strength"][0] == pytest.approx(expected)
    fits(tab, "strength")

    tab.get_by_role("link", name="Remaining life").click()
    type_in(tab, {"Service so far": "Hours, Temperature (°C), Stress (MPa)\n8000, 600, 110"})
    periods = pd.DataFrame({"Hours": [8000], "Temperature (°C)": 600, "Stress (MPa)": 110})
    used = api.life("simulated-creep", periods, values=GRADE_91)["used"][0]
    expect(tab.locator(".value").first).to_have_text(f"{used:.1%} used")
    fits(tab, "life")

    # By the table, 80 MPa at 600 °C lasts 100,000 h, and 160 bar puts 80 MPa on this pipe.
    (tmp_path / "strengths.csv").write_text(
        "Temperature (C),10000 h (MPa),100000 h (MPa)\n550,200,160\n600,125,80\n"
    )
    tab = new_tab("/life")
    tab.get_by_label("A table of rupture strengths").set_input_files(tmp_path / "strengths.csv")
    expect(tab.get_by_label("Creep model")).to_have_count(0)
    type_in(tab, {"Service so far": "Hours, Temperature (°C), Pressure (bar)\n25000, 600, 160"})
    expect(tab.locator("[aria-invalid]")).to_have_attribute("name", "diameter")
    type_in(tab, {"Outside diameter (mm)": "330", "Least wall thickness (mm)": "30"})
    expect(tab.locator(".value")).to_have_text(["25.0% used", "75,000 h left"])
    assert workbook(tab)["remaining"][0] == pytest.approx(75_000)
