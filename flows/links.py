"""Keeping Prefect's links to the workspace's MLflow right, whichever port that is served on."""

import os
import re

from prefect.client.orchestration import get_client
from prefect.client.schemas.actions import ArtifactUpdate
from prefect.client.schemas.filters import ArtifactFilter, ArtifactFilterType

from steelflow.tracking.paths import LOOPBACK, UI_MARK

_PAGE = 200  # the most that Prefect's server gives at once
_OWN_UI = re.compile(rf"http://{re.escape(LOOPBACK)}:\d+(?=/#/experiments/[^)\s]*{UI_MARK})")


def point_links_at(origin: str) -> None:
    """Correct the links of earlier flow runs, which could only guess the port. Prefect must be connected."""
    if os.environ.get("PREFECT_API_URL"):  # its runs may be of other workspaces
        return
    markdown = ArtifactFilter(type=ArtifactFilterType(any_=["markdown"]))
    with get_client(sync_client=True) as client:
        found = client.read_artifacts(artifact_filter=markdown, limit=_PAGE)
        while more := client.read_artifacts(artifact_filter=markdown, limit=_PAGE, offset=len(found)):
            found += more
        for artifact in found:
            if (data := _OWN_UI.sub(origin, str(artifact.data))) != artifact.data:
                client.update_artifact(artifact.id, ArtifactUpdate(data=data))
