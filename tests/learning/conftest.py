import pandas as pd
import pytest

from steelflow.api import start_campaign
from steelflow.data.load import load_table
from steelflow.learning.campaign import logbook
from steelflow.learning.campaign.proposal import propose
from steelflow.learning.campaign.rounds import add_round, prepare
from steelflow.learning.campaign.settings import BatchSettings
from steelflow.tables.options import ReadOptions


@pytest.fixture(scope="session")
def creep():
    return load_table("simulated-creep", ReadOptions())


@pytest.fixture(scope="session")
def ms():
    return load_table("simulated-ms", ReadOptions())


@pytest.fixture
def suggest():
    """The steps of the campaign flow, without Prefect or MLflow."""

    def run(name="p91", out=None, force=False, **asked):
        request = BatchSettings(**asked)
        batch_request, path = prepare(name, request, out, force)
        return add_round(name, request, batch_request, propose(batch_request), path, force)

    return run


@pytest.fixture
def p91():
    """A campaign on the simulated creep table's heats."""
    space = {"temperature": "550..650C step 25", "stress": "60..240 step 20"}
    return start_campaign("simulated-creep", name="p91", heats=["all"], space=space)


@pytest.fixture
def sheet(p91, suggest):
    """The first work sheet of that campaign, as text."""
    return pd.read_csv(suggest(furnaces=4).path, dtype=str)


@pytest.fixture
def latest():
    return lambda test, name="p91": logbook.load(name).histories[test][-1]
