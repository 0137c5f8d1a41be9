"""Runs each page's examples in order, in an empty folder whose workspace holds the demo's models.

| Block | What happens to it |
|---|---|
| `sh` | Each command runs, and must succeed |
| `console` | The same for each `$ ` line. It must print the lines below it, where `...` skips some. |
| `python` | Runs, with the names of the page's earlier blocks |
| Any with `title="NAME"` | Becomes that file. The text must name it, and a later example must use it. |
| `text` | A formula or a file's layout. It may hold no command. |

Any other block fails, as does a command that is neither run nor excused by `why_not_run`.
Training is cut short by `QUICK`, unless its output is shown or STEELFLOW_FULL_EXAMPLES is set.
"""

import os
import re
import sys
import tomllib
from pathlib import Path

import mlflow
import pandas as pd
import pytest

from steelflow import api, properties
from steelflow.cli import app
from steelflow.tables.headers import parse_header
from steelflow.tasks.workers import local_workers
from steelflow.tracking import store

FULL = bool(os.environ.get("STEELFLOW_FULL_EXAMPLES"))
QUICK = {
    "compare": {"--models": "linear", "--trials": "1", "--folds": "2"},
    "learn": {"--rounds": "1", "--repeats": "1"},
}
DRAWN = {"strength", "life", "fit", "spec", "quench", "sweep", "explain"}


def why_not_run(command, block):
    match command.words:
        case _ if re.match(r"teams\.md:\d+ [1-5]\. ", f"{block.place} {block.section}"):
            return "tests/sharing/test_team.py follows these steps, with PostgreSQL"
        case ["prefect", *_] | ["export", "DO_NOT_TRACK=1", _] if block.place.startswith("schedules.md"):
            return "tests/flows/test_schedules.py runs these lines"
        case ["steelflow", "demo"]:
            return "the fixture `trained` has run it"
        case ["steelflow", "app" | "ui" | "serve", *_] | [_, "mlflow", "models", "serve", *_]:
            return "a server, which never ends"
        case ["steelflow", *words] if "--cluster" in words:
            return "it needs a cluster"
        case ["steelflow", "reproduce", *_] if not FULL:
            return "it takes minutes"
        case ["python" | "python3", script, *_] | [script, *_] if re.match(
            r"benchmarks/|\.ci/|bootstrap\.py", script
        ):
            return "it measures or installs; test_references.py checks its flags"
        case ["pip" | "uv" | "git" | "cd" | "source", *_] | ["echo", _, ">>", "constraints.txt"]:
            return "it installs"
    return None


def check_block(block, later):
    """Fail unless the block is run, or a rule excuses it."""
    if block.title:
        assert f"`{block.title}`" in block.introduction, f"{block.place}: the text must name the file"
        used = any(block.title in each.text or f'"{Path(block.title).stem}:' in each.text for each in later)
        assert used or block.title == "pyproject.toml", f"{block.place}: no later example uses the file"
    elif block.language == "text":
        assert not re.search(r"^(\$|steelflow|python3?) ", block.text, re.M), f"{block.place}: a command"
    else:
        assert block.language in ("sh", "console", "python"), f"{block.place}: nothing runs this block"
    for command in block.commands:
        excused = why_not_run(command, block)
        assert excused or command.words[0] == "steelflow", f"{block.place}: nothing runs `{command}`"
        assert not (excused and command.shown), f"{block.place}: nothing checks the output of `{command}`"
        if command.words[0] == "steelflow":
            app.parse_args(command.words[1:], exit_on_error=False, print_error=False)


def is_printed(shown, output):
    pattern = "".join(r"(?:.*\n)*?" if line == "..." else re.escape(line) + " *\n" for line in shown)
    return bool(re.match(pattern, output))


def quickened(words):
    quick = {} if FULL else QUICK.get(words[0], {})
    kept = [
        word for before, word in zip(["", *words], words, strict=False) if not {before, word} & set(quick)
    ]
    return kept + [word for pair in quick.items() for word in pair]


class Reader:
    """Does what a page says."""

    def __init__(self, request, cli, monkeypatch):
        self.request, self.cli, self.monkeypatch = request, cli, monkeypatch
        self.names = {}

    def follow(self, block):
        if block.title:
            Path(block.title).write_text(block.text, "utf-8")
            if block.title == "pyproject.toml":
                self.install(tomllib.loads(block.text)["project"]["entry-points"])
        elif block.language == "python":
            self.find_tables(block.text)
            exec(compile(block.text, block.place, "exec"), self.names)
        for command in block.commands:
            if not why_not_run(command, block):
                self.find_tables(str(command))
                self.type(command)

    def find_tables(self, text):
        """Skip the rest of the page if this example needs a public table, and there are none."""
        names = [name for name in api.list_tables()["name"] if not name.startswith("simulated")]
        if re.search(rf"""[ "']({"|".join(names)})([ "']|$)""", text):
            self.monkeypatch.setenv("STEELFLOW_DATA", str(self.request.getfixturevalue("public_data")))
            if not api.list_tables()["ready"].all():  # or `data fetch` would download it
                pytest.skip("STEELFLOW_DATA lacks one of the public tables")

    def type(self, command):
        words = command.words[1:]
        done = self.cli(*(words if command.shown else quickened(words)))
        assert done.status == 0, f"{command}\n{done.err}"
        assert is_printed(command.shown, done.out), f"{command} printed:\n{done.out}"
        if words[0] in DRAWN and re.fullmatch(r"simulated-.*|equations|.*\.csv", words[1]):
            check_marked_as_simulated(words, done.out)

    def install(self, entry_points):
        """Leave in this folder what pip would."""
        (info := Path("added-1.0.dist-info")).mkdir()
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: added\nVersion: 1.0\n")
        ((group, entries),) = entry_points.items()
        ((name, value),) = entries.items()
        (info / "entry_points.txt").write_text(f"[{group}]\n{name} = {value}\n")
        self.monkeypatch.syspath_prepend(Path.cwd())

        def forget():
            sys.modules.pop(value.partition(":")[0], None)
            properties._installed.cache_clear()
            parse_header.cache_clear()

        forget()
        self.request.addfinalizer(forget)


def check_marked_as_simulated(words, output):
    simulated = words[1].startswith("simulated")
    assert ("SIMULATED" in output) == simulated
    figure = Path(re.search("^Figure: (.+)", output, re.M)[1])
    if figure.suffix == ".svg":
        assert ("Simulated data" in figure.read_text("utf-8")) == simulated
    else:
        assert figure.read_bytes().startswith(b"\x89PNG")
    if "--out" in words:
        written = pd.read_csv(words[words.index("--out") + 1])
        assert "in_domain" in written and written["note"].str.contains("simulated").any() == simulated


def check_campaign_tutorial():
    first, second = (pd.read_excel(f"batch-{number}.xlsx", engine="openpyxl") for number in (1, 2))
    assert (len(first), len(second)) == (4, 2)
    assert pd.concat([first, second])["upper (h)"].le(8766).all()
    counts = {"past": 150, "done": 2, "running": 2, "cancelled": 1, "suggested": 2}
    assert api.campaign_status("p91").counts == counts
    client = store.connect()
    runs = store.find_runs(client, [client.get_experiment_by_name("p91-campaign").experiment_id])
    assert [run.info.status for run in runs] == ["FINISHED"] * 2
    rounds = {int(run.data.params["round"]): run.data.metrics for run in runs}
    assert (rounds[1]["results"], rounds[2]["results"], rounds[2]["settled"]) == (150, 153, 1)


def test_every_block_is_run_or_excused(page):
    for number, block in enumerate(page.blocks, 1):
        check_block(block, page.blocks[number:])


def test_the_examples_run(page, trained, flows, cli, tmp_path, monkeypatch, request):
    import steelflow.families  # noqa: F401  (reads the properties once, so it must not see an added one)

    monkeypatch.chdir(tmp_path)
    Path("steelflow-workspace").symlink_to(trained)
    request.addfinalizer(lambda: mlflow.set_tracking_uri(None))
    reader = Reader(request, cli, monkeypatch)
    with local_workers(None if FULL else 1):  # started once for the page
        for block in page.blocks:
            reader.follow(block)
    if page.path.name == "campaigns.md":
        check_campaign_tutorial()


@pytest.mark.parametrize(
    "text",
    [
        "```\nsteelflow grades\n```",
        "    steelflow grades",
        "```bash\nsteelflow grades\n```",
        "```text\nsteelflow grades\n```",
        "```console\nsteelflow grades\n```",
        "```sh\nmake steel\n```",
        "```console\n$ steelflow ui\nServing\n```",
        "```csv\nC,Mn\n```",
        'Save `a.csv`:\n```csv title="a.csv"\nC,Mn\n```',
    ],
)
def test_a_block_that_nothing_runs_is_caught(text, read_page, tmp_path):
    (tmp_path / "new.md").write_text(text)
    with pytest.raises(AssertionError, match=r"new\.md:\d"):
        test_every_block_is_run_or_excused(read_page(tmp_path / "new.md"))


def test_shown_output_must_be_whole_lines_in_order():
    output = "one\ntwo\nthree\n"
    assert is_printed(["one", "...", "three"], output) and is_printed(["...", "two"], output)
    for shown in (["two"], ["one", "three"], ["...", "three", "...", "two"], ["on"]):
        assert not is_printed(shown, output)
