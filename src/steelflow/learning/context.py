"""What an acquisition function is given, and what it gives back."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from steelflow.arrays import Floats, Ints
from steelflow.learning.objective import Objective
from steelflow.learning.surrogate import Forecast, Points, Surrogate


@dataclass(frozen=True)
class AcquisitionContext:
    """What a strategy is given. It holds no candidate's result or duration, so none can use one."""

    surrogate: Surrogate
    candidates: Points
    region: Points  # where predictions matter
    objective: Objective
    size: int  # at most the number of candidates
    random: np.random.Generator

    @cached_property
    def forecast(self) -> Forecast:
        return self.surrogate.forecast(self.candidates)


@dataclass(frozen=True)
class Batch:
    rows: Ints  # among the candidates, best first
    reasons: list[str]
    # For each row, the hours after which to stop it if it is unbroken; it then counts as a run-out.
    stops: Floats | None = None  # with None, or an infinite entry, a test runs to rupture
