"""Recorded experiments: their models' versions, and sharing them as a file or through a team's server."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pandas as pd

from steelflow.errors import InputError, SteelflowError
from steelflow.flows.preamble import DOCUMENT, REPORT
from steelflow.tracking import journal, registry, store, transfer
from steelflow.tracking.team_server import SharedServer, shared_server
from steelflow.tracking.team_server import add_user as add_user
from steelflow.tracking.team_server import remove_user as remove_user
from steelflow.tracking.team_server import reset_password as reset_password
from steelflow.workspace import Workspace, in_workspace, working_in


@in_workspace
def list_models(name: str | None = None, *, workspace: Workspace = None) -> pd.DataFrame:
    """Return the versions of `name`, or of every model, each with why it is the champion or not."""
    with store.connected() as client:
        if name:
            registry.contents(client, name)  # refuses a name that is not there
        rows = [
            (
                model,
                version.number,
                version.is_champion,
                f"{version.created:%Y-%m-%d %H:%M}",
                version.decision,
            )
            for model in ([name] if name else registry.names(client))
            for version in registry.history(client, model)
        ]
    return pd.DataFrame(rows, columns=["name", "version", "champion", "created (UTC)", "decision"])


@in_workspace
def model_report(name: str, version: int, *, workspace: Workspace = None) -> str:
    """Return the HTML of the report, or of the assessment, that a version was registered with."""
    with store.connected() as client:
        runs = {found.number: found.study_run for found in registry.history(client, name)}
        for file in journal.files_of(client, runs.get(version, "")) & {REPORT, DOCUMENT}:
            return journal.read_file(client, runs[version], file).decode()
    raise InputError(f"There is no report of {name} version {version}.")


@in_workspace
def set_champion(name: str, version: int, *, workspace: Workspace = None) -> None:
    """Make `predict NAME` use this version: to roll back, or to overrule a decision."""
    from steelflow.flows.champion import follow_champion

    with store.connected() as client:
        deposed = registry.champion(client, name)
        registry.make_champion(client, name, str(version))
        unwritten = follow_champion(client, name, deposed)
    if unwritten:
        done = f"Version {version} is the champion. The same command brings the files up to date."
        raise SteelflowError("\n".join([*unwritten, done]))


@in_workspace
def export_experiment(
    name: str, out: str | Path, *, rows: bool = True, force: bool = False, workspace: Workspace = None
) -> transfer.Exported:
    """Write an experiment as one file. Without `rows`, it holds only scores and settings.

    A file that is not an earlier export is replaced only with `force`.
    """
    with store.connected() as client:
        return transfer.export_experiment(client, name, Path(out), rows, force)


@in_workspace
def import_experiment(
    file: str | Path, *, name: str | None = None, workspace: Workspace = None
) -> transfer.Imported:
    """Add what an exported file holds to this workspace or server, under its own name or `name`."""
    return transfer.import_experiment(Path(file), name)


@contextmanager
def team_server(
    *, host: str = "127.0.0.1", port: int = 5050, urls: Sequence[str] = (), workspace: Workspace = None
) -> Iterator[SharedServer]:
    """Run an MLflow server with log-in for the length of a `with` block.

    STEELFLOW_ADMIN_PASSWORD is the password of `admin`, and STEELFLOW_DATABASE may name PostgreSQL.
    """
    with ExitStack() as stack:
        with working_in(workspace):  # but not for the caller's own block
            server = stack.enter_context(shared_server(host, port, urls))
        yield server
