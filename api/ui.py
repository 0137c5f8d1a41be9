"""The web pages of MLflow and Prefect on a workspace."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from steelflow.flows.links import point_links_at
from steelflow.flows.server import api_address, server_starting
from steelflow.wording import without_secrets
from steelflow.workspace import Workspace, working_in


@dataclass(frozen=True)
class UserInterfaces:
    experiments: dict[str, str]  # the link to each one's page in MLflow, newest first
    mlflow: str  # an origin, such as http://127.0.0.1:5000
    prefect: str


@contextmanager
def user_interfaces(port: int | None = None, *, workspace: Workspace = None) -> Iterator[UserInterfaces]:
    """Serve both on loopback for the length of a `with` block. `port` is MLflow's."""
    with ExitStack() as stack:
        with working_in(workspace):  # but not for the caller's own block
            stack.enter_context(server_starting())
            from steelflow.tracking.ui import mlflow_ui  # slow, so it is done while Prefect starts

            mlflow, experiments = stack.enter_context(mlflow_ui(port))
            point_links_at(mlflow)
            prefect = without_secrets(api_address()).removesuffix("/api")
        yield UserInterfaces(experiments, mlflow, prefect)
