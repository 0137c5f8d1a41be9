"""The compiled passes of a fit. Only fitting imports this module, and with it Numba.

Every n-column matrix of a fit is a run of rows in one `pool`. `rows` (f, n) names an elementwise product of f
such matrices: its row i is the product of the pool's rows `rows[:, i]`. With `lower`, a pass touches one
triangle. A pass works in the precision of the pool, which its other arrays must share.
"""

from functools import partial
from typing import Any

import numpy as np
from numba import njit

from steelflow.arrays import Floats, Ints
from steelflow.models.compiling import compiled
from steelflow.models.gp.factors import LEAST_EXPONENT, PROFILES

_compiled = partial(compiled, fastmath=True)
_inlined = njit(inline="always", fastmath=True, error_model="numpy")

_LEAST_SINGLE = 1e-8  # the least correlation in single precision: see LEAST_EXPONENT

PROFILE_CODES = {name: code for code, name in enumerate(PROFILES)}
_matern12, _matern32, _matern52, _rbf, _rational_quadratic = map(_inlined, PROFILES.values())


@_inlined
def _exp(x: float) -> Any:
    """exp(x) to 1e-14, for x ≤ 0. Unlike the C library's, it has no branch and so vectorises."""
    x = max(x, LEAST_EXPONENT)
    twos = np.floor(x * 1.4426950408889634 + 0.5)
    r = x - twos * 0.6931471805599453
    series = 1 / 40320 + r * (1 / 362880 + r * (1 / 3628800 + r * (1 / 39916800 + r * (1 / 479001600))))
    series = 1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * series)))
    series = 1.0 + r * (1.0 + r * (1 / 2 + r * (1 / 6 + r * series)))
    return series * np.int64((np.int64(np.int32(twos)) + 1023) << 52).view(np.float64)


@_inlined
def _squared_distances(r2: Floats, points: Floats, i: int, stop: int) -> None:
    """Differences are taken directly, since |a|² + |b|² - 2ab loses the distance between near repeats."""
    for j in range(stop):
        r2[j] = 0.0
    whole = len(points) - len(points) % 4
    for k in range(0, whole, 4):
        a, b, c, d = points[k], points[k + 1], points[k + 2], points[k + 3]
        ai, bi, ci, di = a[i], b[i], c[i], d[i]
        for j in range(stop):
            r2[j] += (a[j] - ai) ** 2 + (b[j] - bi) ** 2 + (c[j] - ci) ** 2 + (d[j] - di) ** 2
    for k in range(whole, len(points)):
        a = points[k]
        ai = a[i]
        for j in range(stop):
            r2[j] += (a[j] - ai) ** 2


@_compiled
def fill_stationary(
    layers: Floats, points: Floats, code: int, shape: float, shared: bool, lower: bool
) -> None:
    """Fill `layers` (2 or 3, m, m) with the correlations of `points` (d, m), their slopes and any derivatives
    in log shape. With a `shared` length scale, the slopes are made the derivatives in its logarithm."""
    m = points.shape[1]
    r2 = np.empty(m)
    for i in range(m):
        stop = i + 1 if lower else m
        _squared_distances(r2, points, i, stop)
        value, slope = layers[0, i], layers[1, i]
        if code == 0:
            for j in range(stop):
                value[j], slope[j] = _matern12(r2[j], shape, _exp)
        elif code == 1:
            for j in range(stop):
                value[j], slope[j] = _matern32(r2[j], shape, _exp)
        elif code == 2:
            for j in range(stop):
                value[j], slope[j] = _matern52(r2[j], shape, _exp)
        elif code == 3:
            for j in range(stop):
                value[j], slope[j] = _rbf(r2[j], shape, _exp)
        else:
            by_shape = layers[2, i]
            for j in range(stop):
                value[j], slope[j] = _rational_quadratic(r2[j], shape, _exp)
                by_shape[j] = 0.5 * r2[j] * slope[j] - shape * np.log(1.0 + r2[j] * (0.5 / shape)) * value[j]
        if layers.itemsize == 4:
            for j in range(stop):
                slope[j], value[j] = slope[j] * (value[j] > _LEAST_SINGLE), max(value[j], _LEAST_SINGLE)
        if shared:
            for j in range(stop):
                slope[j] *= r2[j]


@_inlined
def _row_product(out: Floats, pool: Floats, rows: Ints, i: int, stop: int, scale: float) -> None:
    """Take the factors two at a time, which halves the passes over `out`."""
    odd = len(rows) % 2
    if odd:
        a = pool[rows[0, i]]
        for j in range(stop):
            out[j] = scale * a[j]
    else:
        for j in range(stop):
            out[j] = scale
    for factor in range(odd, len(rows), 2):
        a, b = pool[rows[factor, i]], pool[rows[factor + 1, i]]
        for j in range(stop):
            out[j] *= a[j] * b[j]


@_compiled
def add_product(
    out: Floats, places: Ints, pool: Floats, rows: Ints, scales: Floats, lower: bool, first: bool
) -> None:
    """Add row i of a product, times `scales[i]`, to row `places[i]` of `out`; if `first`, overwrite it."""
    n = pool.shape[1]
    product = np.empty(n, pool.dtype)
    for i in range(n):
        stop = i + 1 if lower else n
        target = out[places[i]]
        _row_product(target if first else product, pool, rows, i, stop, scales[i])
        if not first:
            for j in range(stop):
                target[j] += product[j]


@_compiled
def sweep(pool: Floats, rows: Ints, points: Floats, dot: bool, lower: bool) -> Floats:
    """Row sums (n, d) of a product weighted by each column's squared difference between `points` (d, n),
    or with `dot` by their product. With no columns, the plain row sums (n, 1)."""
    n, columns = pool.shape[1], len(points)
    sums = np.empty((n, max(columns, 1)))
    product, zero, one = np.empty(n, pool.dtype), pool.dtype.type(0), pool.dtype.type(1)
    for i in range(n):
        stop = i + 1 if lower else n
        _row_product(product, pool, rows, i, stop, one)
        if columns == 0:
            total = zero
            for j in range(stop):
                total += product[j]
            sums[i, 0] = total
        for k in range(0, columns, 2):
            twin = min(k + 1, columns - 1)  # two columns at once halve the reading of `product`
            a, b, ai, bi = points[k], points[twin], points[k, i], points[twin, i]
            first = second = zero
            if dot:
                for j in range(stop):
                    first += product[j] * a[j] * ai
                    second += product[j] * b[j] * bi
            else:
                for j in range(stop):
                    first += product[j] * (a[j] - ai) ** 2
                    second += product[j] * (b[j] - bi) ** 2
            sums[i, k], sums[i, twin] = first, second
    return sums


@_compiled
def mirror(matrix: Floats) -> None:
    """Copy the lower triangle to the upper, in tiles that stay in cache."""
    n = len(matrix)
    for top in range(0, n, 32):
        for j in range(min(top + 32, n)):
            for i in range(max(top, j + 1), min(top + 32, n)):
                matrix[j, i] = matrix[i, j]
