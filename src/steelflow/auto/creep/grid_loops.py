"""The two array operations of `grid` that NumPy is slow at, compiled for many steels."""

import numpy as np

from steelflow.arrays import Floats
from steelflow.models.compiling import compiled


@compiled
def lower(surfaces: Floats) -> None:
    """Do `lowered` in place, on (surfaces, temperatures, stresses)."""
    for surface in surfaces:
        for row in range(len(surface)):
            line, milder, least = surface[row], surface[max(row - 1, 0)], np.inf
            for column in range(len(line)):
                line[column] = least = min(least, min(line[column], milder[column]))


@compiled
def interpolate(x: Floats, knots: Floats, values: Floats, narrowest: float) -> None:
    """Do `interpolate` in place, on (lines, any). Each search starts where the last one ended."""
    last = knots.shape[1] - 2
    for line in range(len(x)):
        places, at, heights, before = x[line], knots[line], values[line], 0
        for column in range(len(places)):
            place = places[column]
            while before < last and at[before + 1] <= place:
                before += 1
            while before > 0 and at[before] > place:
                before -= 1
            share = min(max((place - at[before]) / max(at[before + 1] - at[before], narrowest), 0.0), 1.0)
            places[column] = heights[before] + share * (heights[before + 1] - heights[before])
