"""What MLflow's pages open on, and the links between them.

The links are relative, so they hold at whatever address the UI is served.
"""

import json
import re

from mlflow import MlflowClient

from steelflow.tracking.journal import LEVEL

NOTE = "mlflow.note.content"  # the tag of a run's description, in Markdown
LEADERBOARD = "leaderboard"
LEADERBOARD_TAG = f"mlflow.sharedViewState.{LEADERBOARD}"

_METRICS = ("mae", "rmse", "r2", "coverage", "seconds")
_COLUMNS = (
    *("attributes.`Duration`", "attributes.`User`"),
    *(f"metrics.`{name}`" for name in _METRICS),
    *(f"tags.`{name}`" for name in ("family", "error_unit")),
)
_QUERY = "?workflowType=machine_learning"  # or MLflow shows its menus for language models
_LINK = re.compile(r"\]\(#/experiments/\d+/([^)\s]*)\)")


def save_leaderboard(client: MlflowClient, experiment_id: str, study_run: str) -> None:
    """Save a view of one comparison's models by error, and have the experiment's link open on it."""
    view = {
        "searchFilter": f"tags.{LEVEL} = 'model' and tags.`mlflow.rootRunId` = '{study_run}'",
        "orderByKey": "metrics.`mae`",
        "orderByAsc": True,
        "selectedColumns": _COLUMNS,
        "runsHiddenMode": "SHOW_ALL",
    }
    for tag in (f"{LEADERBOARD_TAG}-{study_run}", LEADERBOARD_TAG):
        client.set_experiment_tag(experiment_id, tag, json.dumps(view))


def report_link(experiment_id: str, study_run: str, file: str = "report.html") -> str:
    return f"[Open the report](#/experiments/{experiment_id}/runs/{study_run}/artifacts/{file}{_QUERY})"


def comparison_links(experiment_id: str, study_run: str) -> str:
    """Return Markdown that leads to a comparison's report and to its own leaderboard."""
    view = f"#/experiments/{experiment_id}/runs{_QUERY}&viewStateShareKey={LEADERBOARD}-{study_run}"
    return f"{report_link(experiment_id, study_run)} · [Open the leaderboard]({view})"


def relinked(text: str, experiment_id: str, study_run: str) -> str:
    """Point the links of a description from another store at its study's run in this one."""
    return _LINK.sub(
        lambda link: f"](#/experiments/{experiment_id}/{re.sub('[0-9a-f]{32}', study_run, link[1])})", text
    )
