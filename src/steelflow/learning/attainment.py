"""How good a set of results is for a goal. It goes by the measurements, and uses no model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.stats import rankdata

from steelflow.arrays import Bools, Floats, Ints
from steelflow.learning.objective import Objective
from steelflow.learning.results import Results

BEST_SHARE = 0.01


@dataclass(frozen=True)
class Attainment:
    """Each test's standing. Any subset of the tests can be scored against the whole."""

    values: Floats  # (n, criteria), as `Objective.values` gives them
    utilities: Floats  # (n, objectives), from 0 for the worst feasible test to 1 for the best
    feasible: Bools  # it has every result that the goal names, and meets every requirement
    met: Bools  # it is feasible, and lies in every window
    shortfalls: Floats  # from the requirements and windows, in standard deviations; infinite if unknown
    ranked: bool  # something is to be maximised or minimised

    @classmethod
    def of(cls, objective: Objective, results: Results) -> Attainment:
        criteria, values = objective.wanted, objective.values(results.X, results.y, results.runout)
        shortfalls = np.zeros(len(values))
        for criterion, own in zip(criteria, values.T, strict=True):
            missed = criterion.excess(own) - (criterion.utility(own) if criterion.is_window else 0.0)
            known = own[~np.isnan(own)]
            shortfalls += np.nan_to_num(missed / (known.std() if len(set(known)) > 1 else 1.0), nan=np.inf)
        utilities, feasible = objective.utilities(values), objective.feasible(values)
        if feasible.any():
            low, high = utilities[feasible].min(axis=0), utilities[feasible].max(axis=0)
            utilities = np.where(high > low, (utilities - low) / np.where(high > low, high - low, 1.0), 1.0)
        return cls(values, utilities, feasible, shortfalls == 0, shortfalls, objective.is_ranked)

    def front(self, rows: Ints | None = None) -> Ints:
        """Return the feasible tests that no other beats on every objective, best on the first one first."""
        from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting

        met = np.flatnonzero(self.feasible) if rows is None else rows[self.feasible[rows]]
        best: Ints = met[np.argsort(-self.utilities[met, 0], kind="stable")]
        if not len(best):
            return best
        first: Ints = NonDominatedSorting().do(-self.utilities[best], only_non_dominated_front=True)
        return best.take(np.sort(first))

    def score(self, rows: Ints) -> float:
        """Return the hypervolume of these tests as a share of that of all: 0 with none feasible, 1 at best.

        With one objective that is how far their best lies from the worst feasible test to the best.
        """
        from pymoo.indicators.hv import HV

        if not self.feasible[rows].any():
            return 0.0
        # The margin gives the worst feasible test some volume.
        volume = HV(ref_point=np.full(self.utilities.shape[1], 1e-3))
        return float(volume(-self.utilities[self.front(rows)]) / volume(-self.utilities[self.front()]))

    @cached_property
    def best(self) -> Bools:
        """The tests that count as a find: with only limits and windows, all that meet them.

        Otherwise they are the feasible tests that the fewest others beat on every objective: the whole
        Pareto front, and at least a hundredth of the table.
        """
        if not (self.ranked and self.feasible.any()):
            return self.met
        own, beaten = self.utilities[self.feasible], np.full(len(self.feasible), np.inf)
        if own.shape[1] == 1:
            beaten[self.feasible] = rankdata(-own[:, 0], "min") - 1
        else:
            beaten[self.feasible] = [np.sum((own[(own >= row).all(axis=1)] > row).any(axis=1)) for row in own]
        count = min(int(np.ceil(BEST_SHARE * len(beaten))), len(own))
        return np.asarray(beaten <= np.sort(beaten)[count - 1])
