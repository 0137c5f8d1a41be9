"""The commands on recorded experiments: models, champion, export, import and ui."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from steelflow import api
from steelflow.cli.flags import Force
from steelflow.cli.terminal import say, show_frame, show_table, until_stopped


def models(name: str | None = None, /) -> None:
    """List the registered models and their versions.

    Args:
        name: Only this model.
    """
    versions = api.list_models(name)
    if versions.empty:
        say("No model is registered yet. Train one with `steelflow compare`.")
    else:
        show_frame(versions)


def champion(name: str, number: int, /) -> None:
    """Choose the version that `predict NAME` uses, such as to roll back.

    Args:
        name: The registered model.
        number: The version, as `steelflow models` lists it.
    """
    api.set_champion(name, number)
    say(f"{name} version {number} is the champion.")


def export(name: str, /, *, out: Path, no_rows: bool = False, force: Force = False) -> None:
    """Write an experiment as one file, for `steelflow import`.

    Args:
        name: The experiment, as `compare` named it.
        out: The file, such as ms.zip.
        no_rows: Leave out everything that holds rows of the table: models, reports, figures and predictions.
    """
    exported = api.export_experiment(name, out, rows=not no_rows, force=force)
    manifest = exported.manifest
    files = {f"{Path(f).parent}/" if "/" in f else f for run in manifest.runs for f in run.files}
    versions = [
        f"{v.number}{' (champion)' if v.number == manifest.champion else ''}" for v in manifest.versions
    ]
    say(f"Wrote {out} ({out.stat().st_size / 1e6:,.2f} MB).")
    show_table(
        ("It includes", ""),
        [
            ("runs", f"{len(manifest.runs):,}, with settings, scores, data hashes and users' names"),
            ("files", ", ".join(sorted(files)) or "none"),
            ("models", f"{sum(len(run.models) for run in manifest.runs):,}"),
            ("versions", ", ".join(versions) or "none"),
        ],
    )
    for reason in exported.left_out:
        say(f"Left out: {reason}.")
    if manifest.holds_rows:
        say("It holds the training rows: share it as you would the table. --no-rows leaves them out.", "bold")
    else:
        say("It holds no rows of the table, and so no model to predict with. It names the columns and folds.")


def import_(file: Path, /, *, name: str | None = None) -> None:
    """Load an exported experiment into this workspace, or the server at MLFLOW_TRACKING_URI.

    Args:
        file: What `steelflow export` wrote.
        name: For the experiment and its model here. By default the name that it had.
    """
    imported = api.import_experiment(file, name=name)
    name = imported.name
    if imported.runs or imported.versions:
        say(f"Imported {imported.runs:,} of the file's {len(imported.manifest.runs):,} runs into {name}.")
    else:
        say(f"{name} has all that {file} holds, so nothing was added.")
    for theirs, ours in imported.versions.items():
        say(f"Its version {theirs} is {name}@{ours}.")
    if imported.champion is not None:
        say(f"`steelflow predict {name}` uses version {imported.champion}, the champion.")
    if imported.offered not in (None, imported.champion):
        say(f"To use the file's champion instead: steelflow champion {name} {imported.offered}")
    if not imported.manifest.holds_rows:
        say("The file was exported without rows, so it holds scores and settings but no model.")


def ui(
    *,
    port: int | None = None,
    browser: Annotated[bool, Parameter(negative="--no-browser")] = True,
) -> None:
    """Open MLflow and Prefect on this workspace, on loopback, until Ctrl-C.

    Args:
        port: For MLflow. By default the first that is free, from 5000 up.
        browser: Open the newest experiment in a web browser.
    """
    import time
    import webbrowser

    say("Starting MLflow and Prefect...")
    with until_stopped(), api.user_interfaces(port) as pages:
        for name, address in pages.experiments.items():
            say(f"MLflow, {name}: {address}")
        say(f"Prefect: {pages.prefect}/runs")
        say("Press Ctrl-C to stop.")
        if browser:
            webbrowser.open(next(iter(pages.experiments.values())))
        while True:
            time.sleep(1)  # on Windows, Ctrl-C cannot interrupt a wait that has no timeout
