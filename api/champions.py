"""Which models there are to ask. In a workspace this needs no MLflow, so it is quick."""

from steelflow.tracking.champions import champion_properties
from steelflow.workspace import Workspace, in_workspace


@in_workspace
def list_champions(*, workspace: Workspace = None) -> dict[str, str]:
    """Return the property that each registered model predicts, such as "ms", by the model's name."""
    return dict(sorted(champion_properties().items()))
