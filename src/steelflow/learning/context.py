"""What an acquisition function is given, and what it gives back."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from steelflow.arrays import Floats, Ints
from steelflow.learning.objective import Objective
from steelflow.learning.results import Results, Specimens
from steelflow.learning.surrogate import Forecast, Points, Surrogate


@dataclass(frozen=True)
class GoalSearch:
    """What `optimise` needs beyond the first target's model."""

    results: Results  # every test so far, those under way included
    surrogates: tuple[Surrogate, ...]  # of each target's results, without the tests under way
    candidates: Specimens
    region: Specimens  # read only with `Objective.at`


@dataclass(frozen=True)
class AcquisitionContext:
    """What a strategy is given. It holds no candidate's result or duration, so none can use one."""

    surrogate: Surrogate
    candidates: Points
    region: Points  # where predictions matter
    objective: Objective
    size: int  # at most the number of candidates
    random: np.random.Generator
    search: GoalSearch | None = field(default=None, kw_only=True)

    @cached_property
    def forecast(self) -> Forecast:
        return self.surrogate.forecast(self.candidates)


@dataclass(frozen=True)
class Batch:
    rows: Ints  # among the candidates, best first
    reasons: list[str]
    # For each row, the hours after which to stop it if it is unbroken; it then counts as a run-out.
    stops: Floats | None = None  # with None, or an infinite entry, a test runs to rupture
