"""Creep life as a surface over a grid of conditions, on which physics can be enforced.

A surface is (..., temperatures, stresses), and both axes run from mild to harsh. If it falls from each node
to the next, so does its interpolation, at every temperature and stress.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from steelflow.arrays import Floats, Ints
from steelflow.storage import Storable

# Nodes across the tests, and the distances of further nodes beyond them on either side.
_TEMPERATURES, _STRESSES = 11, 32
_BEYOND_HEAT = np.array([0.05, 0.15, 0.4])  # in 1000 / T
_BEYOND_LOAD = np.array([0.1, 0.25, 0.5, 1.2])  # in log10 stress
_MARGINS = 0.012, 0.04
# The least that log life falls: an activation energy of about 40 kJ/mol, and a stress exponent of a half.
_LEAST_FALLS = 2.0, 0.5

_ACROSS = slice(len(_BEYOND_HEAT), -len(_BEYOND_HEAT)), slice(len(_BEYOND_LOAD), -len(_BEYOND_LOAD))


def coordinates(kelvin: Floats, stress: Floats) -> tuple[Floats, Floats]:
    return -1000 / np.maximum(kelvin, 1e-3), np.log10(np.maximum(stress, 1e-300))


@dataclass(frozen=True)
class Grid(Storable):
    heat: Floats  # -1000 / T
    load: Floats  # log10 stress

    @classmethod
    def round(cls, kelvin: Floats, stress: Floats) -> "Grid":
        heat, load = coordinates(kelvin, stress)
        nodes = _axis(np.linspace(heat.min(), heat.max(), _TEMPERATURES), heat, _MARGINS[0], _BEYOND_HEAT)
        # The hottest nodes must stay at a finite temperature.
        squeeze = min(1.0, -0.5 * heat.max() / (nodes[-1] - heat.max()))
        nodes = np.where(nodes > heat.max(), heat.max() + squeeze * (nodes - heat.max()), nodes)
        # Curves bend most at high stress, so the nodes are closest there.
        even = 2 * np.log10(np.linspace(10 ** (load.min() / 2), 10 ** (load.max() / 2), _STRESSES))
        return cls(nodes, _axis(even, load, _MARGINS[1], _BEYOND_LOAD))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.heat), len(self.load)

    def conditions(self) -> tuple[Floats, Floats]:
        """The temperature and the stress of every node, flat."""
        heat, load = np.meshgrid(self.heat, self.load, indexing="ij")
        return -1000 / heat.ravel(), 10 ** load.ravel()

    def falling(self, surfaces: Floats, backbone: Floats) -> Floats:
        """Surfaces that strictly fall: close to these across the tests, at the backbone's slopes beyond."""
        tilt = -(_LEAST_FALLS[0] * self.heat[:, None] + _LEAST_FALLS[1] * self.load)
        backbone, (temperatures, stresses) = backbone - tilt, _ACROSS
        inner = (surfaces - tilt)[..., temperatures, stresses]
        result = np.empty_like(surfaces)
        result[..., temperatures, stresses] = (lowered(inner) + raised(inner)) / 2
        across = np.swapaxes(result[..., stresses], -1, -2)
        _extend(across, backbone[:, stresses].T, self.heat, temperatures)
        _extend(result, backbone, self.load, stresses)
        return lowered(result) + tilt

    def locate(self, kelvin: Floats, stress: Floats) -> "Places":
        heat, load = coordinates(kelvin, stress)
        (row, down), (column, along) = cell(self.heat, heat), cell(self.load, load)
        beyond = _LEAST_FALLS[0] * (heat - heat.clip(*self.heat[[0, -1]]))
        beyond += _LEAST_FALLS[1] * (load - load.clip(*self.load[[0, -1]]))
        return Places(row, column, down, along, -beyond)


@dataclass(frozen=True)
class Places:
    """Where some conditions lie on a grid."""

    row: Ints
    column: Ints
    down: Floats  # the share of the way to the next row
    along: Floats
    drift: Floats  # in log life, from the edge of the grid to a condition outside it

    def read(self, surfaces: Floats, which: Ints) -> Floats:
        """Each place's value on the surface `which` names for it."""

        def line(row: Ints) -> Floats:
            left, right = surfaces[which, row, self.column], surfaces[which, row, self.column + 1]
            return left + self.along * (right - left)

        above = line(self.row)
        return above + self.down * (line(self.row + 1) - above)


def lowered(surfaces: Floats) -> Floats:
    """No node above a milder one."""
    # With the grid's axes first, each step is one long run of memory: far faster than `minimum.accumulate`.
    nodes = np.moveaxis(surfaces, (-2, -1), (0, 1)).copy()
    for lines in (nodes, nodes.swapaxes(0, 1)):
        for milder, harsher in pairwise(lines[..., None]):
            np.minimum(milder, harsher, out=harsher)
    return np.moveaxis(nodes, (0, 1), (-2, -1))


def raised(surfaces: Floats) -> Floats:
    """No node below a harsher one."""
    return -lowered(-surfaces[..., ::-1, ::-1])[..., ::-1, ::-1]


def cell(nodes: Floats, values: Floats) -> tuple[Ints, Floats]:
    """The node before each value, and the share of the way to the next; both stop at the ends."""
    before = np.clip(np.searchsorted(nodes, values) - 1, 0, len(nodes) - 2)
    return before, np.clip((values - nodes[before]) / np.diff(nodes)[before], 0.0, 1.0)


def interpolate(x: Floats, knots: Floats, values: Floats) -> Floats:
    """`np.interp` along the last axis, for all the leading axes at once."""
    shape = np.broadcast_shapes(x.shape[:-1], knots.shape[:-1], values.shape[:-1])
    knots, values = (np.broadcast_to(each, (*shape, each.shape[-1])) for each in (knots, values))
    # Laid end to end, the lines make one long line, which compiled code can search.
    low, span = knots[..., :1], knots[..., -1:] - knots[..., :1]
    start = 2.0 * np.arange(low.size).reshape(low.shape)
    places = start + np.clip((x - low) / span, 0.0, 1.0)
    return np.asarray(np.interp(places, (start + (knots - low) / span).ravel(), values.ravel()))


def _axis(even: Floats, values: Floats, margin: float, beyond: Floats) -> Floats:
    """Each of the `even` nodes moves to the most tested value close by, where interpolation loses nothing."""
    tested, tests = np.unique(values, return_counts=True)
    votes = tests * (np.abs(tested - even[1:-1, None]) < 0.4 * np.diff(even)[1:, None])
    even[1:-1] = np.where(votes.any(axis=1), tested[votes.argmax(axis=1)], even[1:-1])
    across, beyond = np.unique(even.round(9)), margin + np.r_[0, beyond]
    return np.concatenate([across[0] - beyond[::-1], across, across[-1] + beyond])


def _extend(surfaces: Floats, backbone: Floats, nodes: Floats, inner: slice) -> None:
    """Fill the last axis outside `inner`. On the mild side life gains no faster than it did at the edge."""
    first, last = inner.start, len(nodes) + inner.stop - 1
    falls = np.maximum(-np.diff(backbone), 0.0)
    surfaces[..., last + 1 :] = surfaces[..., last, None] - np.cumsum(falls[:, last:], axis=-1)
    edge = (surfaces[..., first] - surfaces[..., first + 2]) / (nodes[first + 2] - nodes[first])
    gains = np.minimum(falls[:, :first], np.maximum(edge, 0.0)[..., None] * np.diff(nodes)[:first])
    surfaces[..., :first] = surfaces[..., first, None] + np.cumsum(gains[..., ::-1], axis=-1)[..., ::-1]
