"""Beginning a campaign, and giving it more candidates later."""

import uuid
from collections.abc import Sequence

import numpy as np
import pandas as pd

from steelflow.errors import InputError
from steelflow.learning.campaign import logbook, plausibility
from steelflow.learning.campaign.settings import AdditionSettings, CampaignSettings
from steelflow.learning.campaign.space import Candidates, Tell, candidates_of, new_elements
from steelflow.learning.campaign.state import HEAT, Addition, Campaign, inputs_of, past_entries
from steelflow.learning.campaign.worksheet import ID, STATUS
from steelflow.learning.settings import Purpose
from steelflow.messages import Option
from steelflow.steel.names import ELEMENTS
from steelflow.tables.headers import listed
from steelflow.tables.heats import digests
from steelflow.tables.table import Table


def begin(start: CampaignSettings, tables: Sequence[Table], tell: Tell) -> int:
    """Store a new campaign of a table for each target, and return the number of its candidates."""
    schemas = {table.schema.target.header: table.schema for table in tables}
    strategy = start.strategy or ("optimise" if start.has_goal else "information")
    objective = start.objective(list(schemas.values()), (strategy,))
    purpose = Purpose(**start.read_by(strategy))
    campaign = Campaign(
        start.title, uuid.uuid4().hex, schemas, strategy, purpose, start.seed, past_entries(tables)
    )
    if clash := [column.header for column in campaign.schema.inputs if column.header in (ID, STATUS)]:
        raise InputError(
            f"The work sheets have their own {listed(clash)}. Rename that column, or ", Option("drop"), " it."
        )
    candidates = candidates_of(start, campaign, None, tell)
    if not objective.allows(candidates.X).any():
        wording = ", ".join(each.wording for each in objective.wanted if each.target is None)
        raise InputError(f"No candidate has a composition that suits {wording}. Widen the space.")
    said = start.model_dump(mode="json", exclude_defaults=True)
    logbook.create(campaign, candidates, Addition(said, new_elements(candidates, campaign.schema), 0))
    return len(candidates)


def add(name: str, choice: AdditionSettings, tell: Tell) -> int:
    """Store the candidates that the campaign lacks, and return their number."""
    with logbook.opened(name, write=True) as book:
        campaign, so_far = book.read(), book.candidates()
        found = candidates_of(choice, campaign, so_far, tell)
        found = _with_checked_heats(found, campaign, so_far, analysed=bool(choice.candidates))
        keys = pd.Series(np.char.add(digests(found.X), found.ids))
        found = found.take(~keys.isin(np.char.add(digests(so_far.X), so_far.ids)).to_numpy())
        if len(found):
            said = choice.model_dump(mode="json", exclude_defaults=True)
            elements = new_elements(found, campaign.schema)
            book.add_candidates(found, Addition(said, elements, len(campaign.rounds)))
    return len(found)


def _with_checked_heats(
    found: Candidates, campaign: Campaign, so_far: Candidates, analysed: bool
) -> Candidates:
    """Refuse a name that is a known heat's in another spelling, or on another steel's analysis."""
    spellings = plausibility.known_names(campaign, set(so_far.ids.tolist()))
    restored = {heat: plausibility.restored_heat(heat, spellings[HEAT]) for heat in set(found.ids.tolist())}
    found = Candidates(found.X, pd.Series(found.ids).map(restored).to_numpy(dtype=np.str_))
    known = {row[HEAT]: row for row in inputs_of(so_far.frame().drop_duplicates(HEAT))}
    known |= {entry.heat: entry.inputs for entry in campaign.tests()}
    faults = []
    for steel in inputs_of(found.frame()[found.ids != ""].drop_duplicates(HEAT)):
        faults += plausibility.misspellings(campaign, steel, spellings)
        analysis = known.get(steel[HEAT], {}) if analysed else {}
        if differing := [
            name
            for name in ELEMENTS
            if name in steel and name in analysis
            if plausibility.is_another_content(float(steel[name]), float(analysis[name]))
        ]:
            faults.append(f"heat {steel[HEAT]}, which is known with other contents of {listed(differing)}")
    if faults:
        raise InputError(
            f"The candidates have {'; '.join(faults)}. Nothing was added. Give a new heat a name of its own."
        )
    return found
