"""What a creep test costs, and what it tells, if it is to be stopped unbroken after some hours.

Its log10 life is normal, with the forecast's mean and sd. z is the stop's normal score in that distribution.
"""

import numpy as np
from scipy.special import ndtr

from steelflow.arrays import Floats
from steelflow.learning.surrogate import Forecast


def expected_hours(forecast: Forecast, stops: Floats | None = None) -> Floats:
    """Return the mean of the lesser of life and stop: mean life Φ(z - sd ln 10) + stop Φ(-z)."""
    if stops is None:
        return forecast.unlogged_mean
    z = (np.log10(stops) - forecast.mean) / forecast.sd
    broken = forecast.unlogged_mean * ndtr(z - np.log(10) * forecast.sd)
    return np.asarray(broken + np.where(np.isinf(stops), 0.0, stops) * ndtr(-z))
