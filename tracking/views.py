"""What MLflow's pages open on, and the links between them.

The links are relative, so they hold at whatever address the UI is served.
"""

import json
import re
from urllib.parse import urlencode

from mlflow import MlflowClient

from steelflow.tracking.journal import LEVEL

NOTE = "mlflow.note.content"  # the tag of a run's description, in Markdown
LEADERBOARD = "leaderboard"
LEADERBOARD_TAG = f"mlflow.sharedViewState.{LEADERBOARD}"

_METRICS = ("seconds", "mae", "rmse", "r2", "coverage", "interval_score")
_COLUMNS = (
    *("attributes.`Duration`", "attributes.`User`"),
    *(f"metrics.`{name}`" for name in _METRICS),
    *(f"tags.`{name}`" for name in ("family", "error_unit")),
)
_LINK = re.compile(r"\]\(#/experiments/\d+/([^)\s]*)\)")


def _leaderboard(study_run: str) -> dict[str, str]:
    models = f"tags.{LEVEL} = 'model' and tags.`mlflow.rootRunId` = '{study_run}'"
    return {"searchFilter": models, "orderByKey": "metrics.`mae`"}


def save_leaderboard(client: MlflowClient, experiment_id: str, study_run: str) -> None:
    """Have the experiment open on one comparison's models, by error. MLflow's own view has every trial."""
    view = {"orderByAsc": True, "selectedColumns": _COLUMNS, "runsHiddenMode": "SHOW_ALL"}
    client.set_experiment_tag(experiment_id, LEADERBOARD_TAG, json.dumps(_leaderboard(study_run) | view))


def report_link(experiment_id: str, study_run: str, file: str = "report.html") -> str:
    return f"[Open the report](#/experiments/{experiment_id}/runs/{study_run}/artifacts/{file})"


def comparison_links(experiment_id: str, study_run: str) -> str:
    """Return Markdown that leads to a comparison's report and to its own leaderboard."""
    view = _leaderboard(study_run) | {"orderByAsc": "true", "selectedColumns": ",".join(_COLUMNS)}
    leaderboard = f"[Open the leaderboard](#/experiments/{experiment_id}/runs?{urlencode(view)})"
    return f"{report_link(experiment_id, study_run)} · {leaderboard}"


def relinked(text: str, experiment_id: str, study_run: str) -> str:
    """Point the links of a description from another store at its study's run in this one."""
    return _LINK.sub(
        lambda link: f"](#/experiments/{experiment_id}/{re.sub('[0-9a-f]{32}', study_run, link[1])})", text
    )
