"""Quantities that need no test, since they follow from the composition: cost, CE, Ms by the equations."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from steelflow.arrays import Floats
from steelflow.properties import PROPERTIES, Property
from steelflow.properties.derived import QUANTITIES, derived_values
from steelflow.space.cost import Prices
from steelflow.tables.units import convert

COST = "cost"


class Formula(NamedTuple):
    values: Callable[[pd.DataFrame], Floats | None]  # NaN where it does not hold
    unit: str
    needs: tuple[str, ...] = ()  # inputs


def formula_named(name: str, prices: Prices | None = None) -> Formula | None:
    if name.lower() == COST:
        prices = prices or Prices.read(None)
        return Formula(prices.cost, prices.unit)
    for kind in PROPERTIES.values():
        if kind.equations and name.lower() in (kind.name, kind.symbol.lower()):
            unit = kind.customary_unit or kind.unit or ""
            values = partial(derived_values, kind.name) if kind in QUANTITIES else partial(_best, kind, unit)
            return Formula(values, unit, kind.needs)
    return None


def _best(kind: Property, unit: str, X: pd.DataFrame) -> Floats:
    """Return the median that `predict` gives by the equations."""
    chosen = kind.best_equations(X)
    names = np.unique(chosen).tolist()
    values = np.full(len(X), np.nan)
    for name in names:
        values[chosen == name] = kind.equations[name].predict(X[chosen == name])
    return convert(np.maximum(values, kind.possible[0]), kind.unit or "", unit)
