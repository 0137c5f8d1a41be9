"""Keeping Prefect's links to the workspace's MLflow right, whichever port that is served on.

This speaks to the REST API, since importing Prefect's client would hold up `steelflow ui` for a second.
"""

import os
import re
from typing import Any

import httpx

from steelflow.flows.server import api_address
from steelflow.tracking import paths

_OWN_UI = re.compile(rf"http://{re.escape(paths.LOOPBACK)}:\d+(?=/#/experiments/[^)\s]*{paths.UI_MARK})")


def point_links_at(mlflow: str, api: str | None = None) -> None:
    """Correct the links of earlier flow runs, which could only guess the port. `api` is Prefect's."""
    if os.environ.get("PREFECT_API_URL") or paths.is_server():  # either is not this workspace's own
        return
    with httpx.Client(base_url=api or api_address(), trust_env=False, timeout=60) as client:
        found: list[dict[str, Any]] = []
        query = {"artifacts": {"type": {"any_": ["markdown"]}}}
        while (
            page := client.post("artifacts/filter", json=query | {"offset": len(found)})
            .raise_for_status()
            .json()
        ):
            found += page
        for artifact in found:
            if (data := _OWN_UI.sub(mlflow, str(artifact["data"]))) != artifact["data"]:
                client.patch(f"artifacts/{artifact['id']}", json={"data": data}).raise_for_status()
