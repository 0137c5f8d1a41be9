"""The two array operations of `grid` that NumPy is slow at, compiled for many steels."""

import numpy as np

from steelflow.arrays import Floats, Ints
from steelflow.models.compiling import compiled


@compiled
def running_extremes(surfaces: Floats, least: bool) -> Floats:
    """Do `lowered` if `least`, and otherwise `raised`, on (surfaces, temperatures, stresses)."""
    found = surfaces.copy()
    rows, columns = found.shape[1:]
    for surface in found:
        # Along a row each step waits for the last, so the rows are kept apart for the processor to overlap.
        if least:
            for line in surface:
                extreme = np.inf
                for column in range(columns):
                    line[column] = extreme = extreme if extreme < line[column] else line[column]
            for row in range(1, rows):
                for column in range(columns):
                    surface[row, column] = min(surface[row, column], surface[row - 1, column])
        else:
            for line in surface:
                extreme = -np.inf
                for column in range(columns - 1, -1, -1):
                    line[column] = extreme = extreme if extreme > line[column] else line[column]
            for row in range(rows - 2, -1, -1):
                for column in range(columns):
                    surface[row, column] = max(surface[row, column], surface[row + 1, column])
    return found


@compiled
def interpolate(x: Floats, knots: Floats, values: Floats, lines: Ints, narrowest: float) -> Floats:
    """Do `interpolate` for each column of `lines` (3, any). Each search starts where the last one ended."""
    found, last = np.empty((lines.shape[1], x.shape[1])), np.uint64(knots.shape[1] - 2)
    one = np.uint64(1)  # an unsigned index needs no check for being negative
    for line in range(len(found)):
        places, at, heights = x[lines[0, line]], knots[lines[1, line]], values[lines[2, line]]
        before = np.uint64(0)
        for column in range(len(places)):
            place = places[column]
            while before < last and at[before + one] <= place:
                before += one
            while before and at[before] > place:
                before -= one
            share = min(max((place - at[before]) / max(at[before + one] - at[before], narrowest), 0.0), 1.0)
            found[line, column] = heights[before] + share * (heights[before + one] - heights[before])
    return found
