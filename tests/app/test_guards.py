import json
import re

import httpx
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.datastructures import QueryParams

from steelflow.app import jobs, reading
from steelflow.app.form import Form
from steelflow.app.page import Page
from steelflow.errors import InputError
from steelflow.messages import Message, Option, Remedy


@pytest.fixture
def client(app):
    with httpx.Client(base_url=app.start().url, trust_env=False, timeout=60) as opened:
        yield opened


def test_only_its_own_pages_on_loopback_are_answered(app, client, workspace, spawn):
    listening = [c.laddr for c in psutil.Process(app.process.pid).net_connections() if c.status == "LISTEN"]
    assert listening == [("127.0.0.1", app.port)]
    for headers in (
        {"Host": f"steel.example:{app.port}"},
        {"Origin": "http://steel.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"},
    ):
        for method, path in (("GET", "/"), ("POST", "/train?table=simulated-ms"), ("PUT", "/uploads")):
            assert client.request(method, path, headers=headers).status_code in (400, 403), (headers, path)
    assert not (workspace / "app").exists()
    followed = client.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    assert followed.is_success and "default-src 'self'" in followed.headers["content-security-policy"]

    second = spawn("steelflow", "app", "--no-browser", "--port", app.port)
    assert "Choose another with --port" in second.communicate()[0] and second.returncode == 2


def test_a_page_reaches_no_file_but_its_uploads(client, workspace, tmp_path, steels):
    steels().to_csv(own := tmp_path / "private.csv", index=False)
    token = client.put("/uploads", params={"name": "../<i>.csv"}, content=own.read_bytes()).text
    assert re.fullmatch(r"\w{16}/[\w.]+", token) and (workspace / "app" / "uploads" / token).is_file()
    page = client.get("/train", params={"table": token}).text
    assert "60 rows" in page and f"uploads/{token}" not in page
    for table in (str(own), f"{token[:16]}/../../../../private.csv"):
        for path in ("/train", "/"):
            assert "Choose the file again" in client.get(path, params={"table": table}).text
    study = client.put("/uploads", params={"name": "x.TOML "}, content=f"table = '{own}'")
    assert study.status_code == 400
    assert client.post("/train", content=b"x" * 3 * 2**20).status_code == 413
    for path in ("/jobs/none", "/jobs/%2e%2e/mlflow.db", "/campaigns/none", "/nowhere"):
        response = client.get(path)
        assert response.is_client_error and "That did not work" in response.text


TEXT = st.text(st.characters(codec="utf-8"), min_size=1)


@given(st.dictionaries(TEXT, TEXT))
def test_a_form_comes_back_from_its_address(fields):
    form = Form.of(fields.items())
    assert Form.of(QueryParams(form.address("/").partition("?")[2]).items()) == form


@given(TEXT)
def test_a_message_shows_its_words_as_text(text):
    message = Message("<i>", text, Option("drop", column=f"<i>{text}"), Remedy("sheet", f'"><i>{text}'))
    assert "<i>" not in Page("/", Form()).message(message)


@pytest.mark.parametrize(
    ("remedy", "keywords"),
    [
        (Remedy("units", "ksi", "R.m"), {"units": {"R.m": "ksi"}}),
        (Remedy("runout", "Status=U"), {"runout": "Status=U"}),
        (Remedy("runout", "Broken"), {"runout": "Broken"}),
        (Remedy("keep", column="Old"), {"keep": ["Old"], "drop": []}),
        (Remedy("target", "a=b"), {"target": "a=b"}),
        (Remedy("fold_column"), {"fold_column": None}),
    ],
)
def test_a_remedy_becomes_the_readers_option(remedy, keywords):
    form = Form({"role.Old": "drop", "role.Fold": "fold_column"}).with_remedy(remedy)
    found = reading.for_first_target(form)
    assert {name: found.get(name) for name in keywords} == keywords


def test_two_columns_cannot_both_name_the_heat():
    with pytest.raises(InputError, match="Both 'A' and 'B'"):
        reading.keywords(Form({"role.A": "group", "role.B": "group"}))


def test_a_stored_fault_keeps_its_words_and_remedies():
    inner = Message(Option("values", column="C"), offers=[Remedy("units", "ppm", "C")])
    message = Message(inner, " or ", Remedy("correct", ("a", "b")), offers=[Remedy("force", True)])
    back = jobs.restored(json.loads(json.dumps(jobs.stored(message))))
    assert (back, back.options, back.remedies) == (message, message.options, message.remedies)
