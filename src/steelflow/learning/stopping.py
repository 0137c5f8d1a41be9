"""When to stop a creep test unbroken, and what it then costs.

Its log10 life is normal, with the forecast's mean and sd. z is the stop's normal score in that distribution.
"""

import numpy as np
from scipy.special import ndtr

from steelflow.arrays import Floats
from steelflow.learning.surrogate import Forecast

# A test that lasts beyond this has said what it had to: the model was too low. Earlier stops save more hours,
# but hide the surprises from which the model learns most.
_STOP_QUANTILE = 0.975


def planned_stops(forecast: Forecast) -> Floats:
    """Return the upper end of each life's 95% interval, in hours, rounded up to two figures."""
    decades = np.clip(forecast.quantile(_STOP_QUANTILE), 0.0, 100.0)
    unit = 10 ** (np.floor(decades) - 1)
    return np.asarray(np.round(np.ceil(10**decades / unit) * unit, 1))


def expected_hours(forecast: Forecast, stops: Floats | None = None) -> Floats:
    """Return the mean of the lesser of life and stop: mean life Φ(z - sd ln 10) + stop Φ(-z)."""
    if stops is None:
        return forecast.unlogged_mean
    z = (np.log10(stops) - forecast.mean) / forecast.sd
    broken = forecast.unlogged_mean * ndtr(z - np.log(10) * forecast.sd)
    return np.asarray(broken + np.where(np.isinf(stops), 0.0, stops) * ndtr(-z))
