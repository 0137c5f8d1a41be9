"""Lives beyond the longest tests: how far the median falls short of their promise, and how far it might.

Carbides coarsen and new phases form, so a creep curve bends down at times that no test has reached. A table
shows how much: stop its own clock early, and predict the tests that went on. In log10 hours:

    corrected life = life - share x max(life - longest tested life, 0)

No table shows a breakdown that has yet to begin, so the lower bound allows for one that begins at the longest
test, from where the stress exponent is only `breakdown_exponent`.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from steelflow.arrays import Floats, Ints
from steelflow.auto.creep.grid import ConditionGrid, interpolate, inverse_temperature
from steelflow.models.censoring import complete
from steelflow.sample import Sample
from steelflow.storage import Storable

USUAL_SHARE = 0.1  # where the table is too small to tell; also the standard deviation of that prior
_MOST_SHARE = 0.5
_STOPPED_AT = 0.75  # quantile of the ruptures
_LEAST_RUPTURES = 12
_SCATTER = 0.15  # of a tested heat's log life
_AGEING = 10.4  # decades of time for each unit of 1000 / T: an activation energy of 200 kJ/mol


@dataclass(frozen=True)
class LongTermCorrection(Storable, tag="long-term-correction"):
    """`likeness` is always (steels, lots), and runs from 0 to 1."""

    share: float  # of the whole table
    evidence: Floats | None = None  # (lots,): how much of its own share each lot's tests show, from 0 to 1
    departures: Floats | None = None  # (lots,): its own share less the table's, times that evidence
    sd: float = 0.1  # of one steel's own share
    unlike_decades: float = 3.0  # less, for which the tests of an unrelated steel vouch
    breakdown_exponent: float = 3.0  # that of dislocation climb with no particles in the way

    @classmethod
    def fitted(
        cls, later: Sample, predicted: Floats, longest_tested: Floats, lot_of_row: Ints, lots: int
    ) -> LongTermCorrection:
        """Estimate the table's share, then each lot's, from what became of the tests that were running."""
        beyond = np.maximum(predicted - longest_tested, 0.0)
        share = _table_share(later, predicted, beyond)
        sizes = np.bincount(lot_of_row, beyond**2, lots)
        shrunk = sizes + (_SCATTER / cls.sd) ** 2

        def departures(gains: Floats) -> Floats:
            return -np.bincount(lot_of_row, beyond * gains, lots) / shrunk

        gains = later.y - predicted + share * beyond
        gains, _ = complete(gains, later.runout, lambda gains: -beyond * departures(gains)[lot_of_row])
        return cls(share, sizes / shrunk, departures(gains))

    def shares(self, likeness: Floats) -> Floats:
        """Return each steel's share: that of the lots most like it, with the table's counting as one more."""
        if self.evidence is None or self.departures is None:
            return np.full(len(likeness), self.share)
        weights = likeness**4
        own = weights @ self.departures / (weights @ self.evidence + 1)
        return np.asarray(np.clip(self.share + own, 0.0, _MOST_SHARE))

    def longest_tested(self, longest: Floats, likeness: Floats) -> Floats:
        """Return the log life (steels, temperatures, 1) up to which the lots' `longest` tests vouch."""
        loss = self.unlike_decades * (1 - likeness)
        return np.transpose([(column - loss).max(axis=1) for column in longest.T])[..., None]

    def variance(self, life: Floats, longest_tested: Floats) -> Floats:
        """Return the extrapolation variance, which comes of not knowing this steel's own share."""
        return np.square(self.sd * np.maximum(life - longest_tested, 0.0))

    def breakdown_variance(self, life: Floats, longest_tested: Floats, grid: ConditionGrid) -> Floats:
        """Return the variance of log strength that puts a breakdown at the 2.5% quantile."""
        promised = interpolate(-longest_tested, -life, grid.log_stress) - grid.log_stress
        loss = np.maximum((life - longest_tested) / self.breakdown_exponent - promised, 0.0)
        return np.where(life > longest_tested, np.square(loss / ndtri(0.975)), 0.0)


def corrected(life: Floats, longest_tested: Floats, shares: Floats) -> Floats:
    return life - shares * np.maximum(life - longest_tested, 0.0)


def longest_tests(y: Floats, kelvin: Floats, lot_of_row: Ints, grid: ConditionGrid) -> Floats:
    """Return each lot's longest test (lots, temperatures). A colder one ages steel less, and counts so."""
    colder = np.maximum(grid.inverse_temperature - inverse_temperature(kelvin)[:, None], 0.0)
    return np.asarray(pd.DataFrame(y[:, None] - _AGEING * colder).groupby(lot_of_row).max())


def stop_early(sample: Sample) -> tuple[Sample, Ints] | None:
    """Return the table as it stood earlier and the rows then running, if it has enough ruptures."""
    ruptures = sample.y[~sample.runout]
    clock = float(np.quantile(ruptures, _STOPPED_AT))
    return sample.stopped_at(clock) if len(ruptures) >= _LEAST_RUPTURES and clock < ruptures.max() else None


def _table_share(later: Sample, predicted: Floats, beyond: Floats) -> float:
    size = beyond @ beyond + 1e-9
    gains, hidden = complete(
        later.y - predicted, later.runout, lambda gains: beyond * (beyond @ gains) / size
    )
    share = -(beyond @ gains) / size
    # A heat's errors go together, so it is the heats that count as evidence.
    variance = (np.sum((gains + share * beyond) ** 2) + hidden) / size + USUAL_SHARE**2
    evidence = len(np.unique(later.heats[~later.runout])) / variance
    share = (evidence * share + USUAL_SHARE / USUAL_SHARE**2) / (evidence + 1 / USUAL_SHARE**2)
    return float(np.clip(share, 0.0, _MOST_SHARE))
