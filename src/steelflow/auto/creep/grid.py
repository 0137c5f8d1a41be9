"""Creep life as a surface over a grid of conditions, on which physics can be enforced.

A surface is (..., temperatures, stresses), and both axes run from mild to harsh. If it falls from each node
to the next, so does its interpolation, at every temperature and stress.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from steelflow.arrays import Floats, Ints
from steelflow.models.warm_up import use_compiled
from steelflow.storage import Storable

# Nodes across the tests, and the distances of further nodes beyond them on either side.
_TEMPERATURES, _STRESSES = 11, 32
_BEYOND_TEMPERATURE = np.array([0.05, 0.15, 0.4])  # in 1000 / T
_BEYOND_STRESS = np.array([0.1, 0.25, 0.5, 1.2])  # in log10 stress
_MARGINS = 0.012, 0.04
_LEAST_FALLS = 2.0, 0.5  # an activation energy of about 40 kJ/mol, and a stress exponent of a half
_SECANT = 0.08  # in log10 stress, either side of a node
_NARROWEST = 1e-300  # that two knots count as apart
_LOWERING_GAIN, _SEARCHING_GAIN = 2e-9, 3e-8  # seconds a node, by compiled code


def inverse_temperature(kelvin: Floats) -> Floats:
    """Return -1000 / T, which rises with the temperature."""
    return -1000 / np.maximum(kelvin, 1e-3)


def _log_stress(stress: Floats) -> Floats:
    return np.log10(np.maximum(stress, 1e-300))


@dataclass(frozen=True)
class ConditionGrid(Storable, tag="condition-grid"):
    inverse_temperature: Floats
    log_stress: Floats
    least_falls: tuple[float, float] = _LEAST_FALLS  # of log life, along each axis
    outer_nodes: tuple[int, int] = (len(_BEYOND_TEMPERATURE), len(_BEYOND_STRESS))  # at each end of each

    @classmethod
    def round(cls, kelvin: Floats, stress: Floats) -> ConditionGrid:
        inverse, logarithm = inverse_temperature(kelvin), _log_stress(stress)
        nodes = _axis(
            np.linspace(inverse.min(), inverse.max(), _TEMPERATURES),
            inverse,
            _MARGINS[0],
            _BEYOND_TEMPERATURE,
        )
        # The hottest nodes must stay at a finite temperature.
        squeeze = min(1.0, -0.5 * inverse.max() / (nodes[-1] - inverse.max()))
        nodes = np.where(nodes > inverse.max(), inverse.max() + squeeze * (nodes - inverse.max()), nodes)
        # Curves bend most at high stress, so the nodes are closest there.
        even = 2 * np.log10(np.linspace(10 ** (logarithm.min() / 2), 10 ** (logarithm.max() / 2), _STRESSES))
        return cls(nodes, _axis(even, logarithm, _MARGINS[1], _BEYOND_STRESS))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.inverse_temperature), len(self.log_stress)

    def conditions(self) -> tuple[Floats, Floats]:
        """Return the temperature and the stress of every node, flat."""
        inverse, logarithm = np.meshgrid(self.inverse_temperature, self.log_stress, indexing="ij")
        return -1000 / inverse.ravel(), 10 ** logarithm.ravel()

    def falling(self, surfaces: Floats, prior: Floats) -> Floats:
        """Return surfaces that strictly fall: near these across the tests, with the prior's slope outside."""
        tilt = -(
            self.least_falls[0] * self.inverse_temperature[:, None] + self.least_falls[1] * self.log_stress
        )
        prior, (temperatures, stresses) = prior - tilt, (slice(n, -n) for n in self.outer_nodes)
        inner = (surfaces - tilt)[..., temperatures, stresses]
        result = np.empty_like(surfaces)
        result[..., temperatures, stresses] = (lowered(inner) + raised(inner)) / 2
        across = np.swapaxes(result[..., stresses], -1, -2)
        _extend(across, prior[:, stresses].T, self.inverse_temperature, temperatures)
        _extend(result, prior, self.log_stress, stresses)
        return lowered(result) + tilt

    def exponents(self, surfaces: Floats) -> Floats:
        """Return the stress exponent about each node, and at least that of diffusional creep."""
        return np.asarray(np.maximum(surfaces @ self._secants, 1.0))

    @cached_property
    def _secants(self) -> Floats:
        nodes = self.log_stress
        below, above = np.clip([nodes - _SECANT, nodes + _SECANT], nodes[0], nodes[-1])
        falls = [np.interp(below, nodes, one) - np.interp(above, nodes, one) for one in np.eye(len(nodes))]
        return np.asarray(falls / (above - below))

    def shifted(self, surfaces: Floats, shifts: Floats, exponents: Floats, *, weaker: bool) -> Floats:
        """Return the surfaces with each node's life moved to a log stress `shifts` lower, or else higher."""
        # Where a shift outruns its neighbour's, the curve would fold over, so the lesser one holds.
        nodes = self.log_stress
        if weaker:
            moved = never_falling(0.8 * nodes - shifts) + 0.2 * nodes
        else:
            moved = 0.2 * nodes - raised((-0.8 * nodes - shifts)[..., None, :])[..., 0, :]
        outside = nodes - np.clip(nodes, moved[..., :1], moved[..., -1:])
        return interpolate(nodes, moved, surfaces) - exponents * outside

    def locate(self, kelvin: Floats, stress: Floats) -> Places:
        inverse, logarithm = inverse_temperature(kelvin), _log_stress(stress)
        (row, down), (column, along) = (
            cell(self.inverse_temperature, inverse),
            cell(self.log_stress, logarithm),
        )
        beyond = self.least_falls[0] * (inverse - inverse.clip(*self.inverse_temperature[[0, -1]]))
        beyond += self.least_falls[1] * (logarithm - logarithm.clip(*self.log_stress[[0, -1]]))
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
        """Return each place's value on the surface `which` names for it."""

        def line(row: Ints) -> Floats:
            left, right = surfaces[which, row, self.column], surfaces[which, row, self.column + 1]
            return left + self.along * (right - left)

        above = line(self.row)
        return above + self.down * (line(self.row + 1) - above)


def lowered(surfaces: Floats) -> Floats:
    """Lower each node to the least of the milder ones."""
    return _running_extremes(surfaces, least=True)


def raised(surfaces: Floats) -> Floats:
    """Raise each node to the greatest of the harsher ones."""
    return _running_extremes(surfaces, least=False)


def _running_extremes(surfaces: Floats, *, least: bool) -> Floats:
    if use_compiled(_LOWERING_GAIN * surfaces.size):
        from steelflow.auto.creep import grid_loops

        stacked = np.ascontiguousarray(surfaces, float).reshape(-1, *surfaces.shape[-2:])
        return np.reshape(grid_loops.running_extremes(stacked, least), surfaces.shape)
    # With the grid's axes first, each step is one long run of memory: far faster than `minimum.accumulate`.
    nodes = np.moveaxis(surfaces, (-2, -1), (0, 1)).copy()
    for lines in (nodes, nodes.swapaxes(0, 1)):
        for earlier, later in pairwise(lines[:: 1 if least else -1, ..., None]):
            (np.minimum if least else np.maximum)(earlier, later, out=later)
    return np.moveaxis(nodes, (0, 1), (-2, -1))


def never_falling(lines: Floats) -> Floats:
    """Raise each node to the greatest before it on the last axis."""
    return -lowered(-lines[..., None, :])[..., 0, :]


def cell(nodes: Floats, values: Floats) -> tuple[Ints, Floats]:
    """Return the node before each value, and the share of the way to the next; both stop at the ends."""
    before = np.clip(np.searchsorted(nodes, values) - 1, 0, len(nodes) - 2)
    return before, np.clip((values - nodes[before]) / np.diff(nodes)[before], 0.0, 1.0)


def interpolate(x: Floats, knots: Floats, values: Floats) -> Floats:
    """Do `np.interp` along the last axis, for all the leading axes at once."""
    # For each line of the result, the line of each array that broadcasting would give it.
    numbers = (np.arange(each[..., 0].size).reshape(each.shape[:-1]) for each in (x, knots, values))
    lines = np.array(np.broadcast_arrays(*numbers))
    shape, lines = lines.shape[1:], lines.reshape(3, -1)
    x, knots, values = (
        np.require(each, float, ["C", "W"]).reshape(-1, each.shape[-1]) for each in (x, knots, values)
    )
    if use_compiled(_SEARCHING_GAIN * lines.shape[1] * x.shape[1]):
        from steelflow.auto.creep import grid_loops

        return np.reshape(grid_loops.interpolate(x, knots, values, lines, _NARROWEST), (*shape, x.shape[-1]))
    x, knots, values = x[lines[0]], knots[lines[1]], values[lines[2]]
    before = (x >= knots.T[1:-1, :, None]).sum(axis=0) + knots.shape[1] * np.arange(len(x))[:, None]
    start, first = knots.take(before), values.take(before)
    share = np.clip((x - start) / np.maximum(knots.take(before + 1) - start, _NARROWEST), 0.0, 1.0)
    return np.reshape(first + share * (values.take(before + 1) - first), (*shape, x.shape[-1]))


def _axis(even: Floats, values: Floats, margin: float, beyond: Floats) -> Floats:
    """Move each of the `even` nodes to the most tested value close by, where interpolation loses nothing."""
    tested, tests = np.unique(values, return_counts=True)
    votes = tests * (np.abs(tested - even[1:-1, None]) < 0.4 * np.diff(even)[1:, None])
    even[1:-1] = np.where(votes.any(axis=1), tested[votes.argmax(axis=1)], even[1:-1])
    across, beyond = np.unique(even.round(9)), margin + np.r_[0, beyond]
    return np.concatenate([across[0] - beyond[::-1], across, across[-1] + beyond])


def _extend(surfaces: Floats, prior: Floats, nodes: Floats, inner: slice) -> None:
    """Fill the last axis outside `inner`. On the mild side life gains no faster than it did at the edge."""
    first, last = inner.start, len(nodes) + inner.stop - 1
    falls = np.maximum(-np.diff(prior), 0.0)
    surfaces[..., last + 1 :] = surfaces[..., last, None] - np.cumsum(falls[:, last:], axis=-1)
    edge = (surfaces[..., first] - surfaces[..., first + 2]) / (nodes[first + 2] - nodes[first])
    gains = np.minimum(falls[:, :first], np.maximum(edge, 0.0)[..., None] * np.diff(nodes)[:first])
    surfaces[..., :first] = surfaces[..., first, None] + np.cumsum(gains[..., ::-1], axis=-1)[..., ::-1]
