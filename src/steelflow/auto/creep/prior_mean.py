"""The Larson-Miller prior mean, from which every creep member starts.

With x = `kelvin` / T - 1 and s = stress / `mpa`:

    log10 life = level + heating x - (power log10 s + linear (s - 1) / ln 10) (1 + x)

This is the parameter of Larson and Miller (1952), with a power law at low stress that steepens towards an
exponential. Unlike a polynomial, it has no turning point.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import lsq_linear
from scipy.special import wrightomega

from steelflow.arrays import Floats, Ints
from steelflow.steel.names import STRESS, TEMPERATURE
from steelflow.storage import Storable

# Handbook values and how far metals stray from them. They matter only where the tests do not tell, as at a
# single temperature or stress.
_LARSON_MILLER, _LARSON_MILLER_RANGE = 22.0, 8.0
_EXPONENT, _EXPONENT_RANGE = 7.0, 5.0
_SCATTER = 0.3  # in log10 life
_LEAST_EXPONENT = 1.0  # that of diffusional creep


@dataclass(frozen=True)
class LarsonMillerMean(Storable, tag="larson-miller-mean"):
    kelvin: float  # the centre of the tests
    mpa: float
    level: float
    slopes: Floats  # heating, power, linear

    @classmethod
    def fitted(cls, kelvin: Floats, stress: Floats, y: Floats, lots: Ints) -> LarsonMillerMean:
        """Fit the slopes to differences within each lot, so that stronger steels do not flatten them."""
        centre = float(1 / np.mean(1 / kelvin)), float(np.exp(np.mean(np.log(stress))))
        terms = _terms(kelvin / centre[0], stress / centre[1])
        table = np.column_stack([terms, y])
        # Lots differ by a few times the scatter, so their means still tell a little.
        counts = np.bincount(lots)[lots, None]
        means = pd.DataFrame(table).groupby(lots).transform("mean").to_numpy()
        table = table - means + (means - table.mean(axis=0)) / np.sqrt(1 + 10 * counts)
        ranges = np.array([_LARSON_MILLER_RANGE, _EXPONENT_RANGE, _EXPONENT_RANGE])
        usual = np.array([_LARSON_MILLER + 3, _EXPONENT / 2, _EXPONENT / 2])
        slopes = lsq_linear(
            np.vstack([table[:, :3] / _SCATTER, np.diag(1 / ranges)]),
            np.r_[table[:, 3] / _SCATTER, usual / ranges],
            bounds=([1.0, _LEAST_EXPONENT, 0.0], np.inf),
            method="bvls",
        ).x
        return cls(*centre, float(np.mean(y - terms @ slopes)), slopes)

    def terms(self, kelvin: Floats, stress: Floats) -> Floats:
        return _terms(kelvin / self.kelvin, stress / self.mpa)

    def life(self, kelvin: Floats, stress: Floats) -> Floats:
        return self.level + self.terms(kelvin, stress) @ self.slopes

    def stress_for(self, kelvin: Floats, life: Floats) -> Floats:
        """Invert `life`. Wright's omega solves w + ln w = x."""
        heating, power, linear = self.slopes
        warmth, ratio = kelvin / self.kelvin, max(linear / power, 1e-9)
        fall = (self.level + heating * (1 / warmth - 1) - life) * warmth * np.log(10) / power
        return np.asarray(self.mpa * wrightomega(fall + ratio + np.log(ratio)) / ratio)

    def exponent(self, kelvin: Floats, stress: Floats) -> Floats:
        """Return minus the slope of log life against log stress."""
        _, power, linear = self.slopes
        return np.asarray((power + linear * stress / self.mpa) * self.kelvin / kelvin)

    def steepness(self, kelvin: Floats, stress: Floats) -> Floats:
        """Return the exponent as a multiple of that at the centre of the tests."""
        return np.asarray(self.exponent(kelvin, stress) / self.slopes[1:].sum())


def conditions_of(X: pd.DataFrame) -> tuple[Floats, Floats]:
    return X[TEMPERATURE].to_numpy(dtype=float), X[STRESS].to_numpy(dtype=float)


def _terms(warmth: Floats, load: Floats) -> Floats:
    return np.stack([1 / warmth - 1, -np.log10(load) / warmth, (1 - load) / np.log(10) / warmth], axis=-1)
