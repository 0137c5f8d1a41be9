"""The covariance of log life, and its Gaussian process read at every node of a grid.

A row is the conditions' columns c, the heat's number h, then the steel's columns s. Each term is a kernel of
the steel times a kernel of the conditions, so a steel's whole surface is one small matrix product:

    k = trend(c) + alike(s) (broad + fine + isotherm)(c)
        + additive(s) (1 + broad)(c) + heat(h) (broad + fine)(c)

The heat's term is a random effect. A lot is one heat in one heat treatment. Active learning refits in every
round, so its surrogate takes only the trend and the broad terms.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, reduce

import numpy as np
from scipy.sparse import csr_array

from steelflow.arrays import Bools, Floats
from steelflow.auto.creep.prior_mean import LarsonMillerMean
from steelflow.auto.learners import amplitude
from steelflow.models.gp import GaussianProcess, Kernel, Parameter, group, linear, matern, white
from steelflow.storage import Storable

CONDITION_COLUMNS = 9
_LOCAL, _TEMPERATURE, _STEEPNESS, _TREND = range(4), 1, 4, range(5, CONDITION_COLUMNS)

# Places among the kernel's factors. Each term starts with one of those that read the steel, or with none.
ALIKE, ADDITIVE, HEAT = STEEL_FACTORS = range(3)
_SHARED, _BROAD, _FINE, _ISOTHERM, _STEEP = range(3, 8)
_BROAD_TERMS = {(_SHARED,), *((steel, _BROAD, _STEEP) for steel in STEEL_FACTORS), ()}


def condition_columns(prior_mean: LarsonMillerMean, kelvin: Floats, stress: Floats) -> Floats:
    """Return c, in units that each change a typical life about tenfold, whatever the range of the tests."""
    load = stress / prior_mean.mpa
    life = prior_mean.life(kelvin, stress) - prior_mean.level
    local = [np.log10(load) / 0.25, (prior_mean.kelvin / kelvin - 1) / 0.07, life / 1.2, (load - 1) / 0.7]
    trend = prior_mean.terms(kelvin, stress) * [8.0, 3.0, 3.0]
    return np.column_stack([*local, prior_mean.steepness(kelvin, stress), np.ones(len(load)), trend])


def noise_scale(rows: Floats) -> Floats:
    """Return the stress exponent's steepness: scatter is partly one of strength, so in life it grows so."""
    return rows[:, _STEEPNESS]


def creep_kernel(minor: Bools, *, broad_only: bool = False) -> Kernel:
    """Return k. `minor` marks the steel's columns that are expected to matter little."""
    steel = range(CONDITION_COLUMNS + 1, CONDITION_COLUMNS + 1 + len(minor))
    lengths = np.sqrt(max(int(np.sum(~minor)), 1)) * np.where(minor, 4.0, 1.0)
    shapes = [
        matern(1.5, Parameter(1.2 * lengths, spread=0.7), columns=steel),
        linear(Parameter(lengths, spread=1.0), columns=steel),
        group(CONDITION_COLUMNS),
        linear(columns=_TREND),
        matern(2.5, Parameter([4.0] * len(_LOCAL), spread=0.7), columns=_LOCAL),
        matern(1.5, Parameter([3.0] * len(_LOCAL), spread=0.7), columns=_LOCAL),
        matern(1.5, Parameter(0.3, fixed=True), columns=[_TEMPERATURE]),
        linear(columns=[_STEEPNESS]),
    ]
    # A steel shifts its curve along the stress axis, which moves life in proportion to the steepness.
    amplitudes = {
        (_SHARED,): amplitude(0.5, 1.0),
        (ALIKE, _BROAD, _STEEP): amplitude(0.3),
        (ALIKE, _FINE, _STEEP): amplitude(0.04),
        (ALIKE, _ISOTHERM): amplitude(0.002),
        (ADDITIVE,): amplitude(0.1),
        (ADDITIVE, _BROAD, _STEEP): amplitude(0.04),
        (HEAT, _BROAD, _STEEP): amplitude(0.03, 1.0),
        (HEAT, _FINE, _STEEP): amplitude(0.01, 1.0),
        (): white(Parameter(0.015, low=1e-4, spread=1.0)),
    }
    if broad_only:
        amplitudes = {term: size for term, size in amplitudes.items() if term in _BROAD_TERMS}
    # Written with + and *, each term would get hyperparameters of its own.
    used = sorted(set().union(*amplitudes))
    return Kernel(
        tuple(each.factors[0] for each in (*(shapes[place] for place in used), *amplitudes.values())),
        tuple((*map(used.index, term), len(used) + number) for number, term in enumerate(amplitudes)),
    )


@dataclass(eq=False)
class GriddedProcess(Storable, tag="gridded-process"):
    """`steels` are each a heat's number and the steel's columns. A large posterior has several blocks."""

    process: GaussianProcess
    nodes: Floats  # the conditions' columns of the grid

    def means(self, steels: Floats) -> Floats:
        """Return the means (steels, nodes)."""
        found = np.empty((len(steels), len(self.nodes)))
        for chosen, rows, block in self._routed(steels):
            found[chosen] = block.means(rows, block.between(ALIKE, rows))
        return found

    def moments(self, steels: Floats) -> Floats:
        """Return the means, and the aleatoric and the epistemic variance (3, steels, nodes)."""
        found = np.empty((3, len(steels), len(self.nodes)))
        for chosen, rows, block in self._routed(steels):
            alike = block.between(ALIKE, rows)
            found[0, chosen] = block.means(rows, alike)
            found[1, chosen], found[2, chosen] = block.variances(rows, alike)
        return found

    def likeness(self, steels: Floats, others: Floats) -> Floats:
        """Return alike(s) (steels, others), which runs from 0 to 1."""
        return self.process.kernel_.factors[ALIKE].between(steels[:, 1:], others[:, 1:])

    @cached_property
    def _blocks(self) -> dict[int, _Block]:
        return {}

    @cached_property
    def _middle(self) -> Floats:
        return np.asarray(self.process.posterior_.X[:, :CONDITION_COLUMNS].mean(axis=0))

    def _routed(self, steels: Floats) -> Iterator[tuple[Bools, Floats, _Block]]:
        posterior = self.process.posterior_
        rows = np.column_stack([np.tile(self._middle, (len(steels), 1)), steels])
        numbers = posterior.blocks_of(rows)
        for number in np.unique(numbers).tolist():
            if number not in self._blocks:
                self._blocks[number] = _Block(posterior.kernel, *posterior.expansion(number), self.nodes)
            yield numbers == number, rows[numbers == number], self._blocks[number]


class _Block:
    def __init__(self, kernel: Kernel, rows: Floats, weights: Floats, nodes: Floats) -> None:
        self.kernel, self.nodes = kernel, nodes
        conditions, steels = np.hsplit(rows, [CONDITION_COLUMNS])
        self.conditions, self.condition_of_row = np.unique(conditions, axis=0, return_inverse=True)
        _, first, self.lot_of_row = np.unique(steels, axis=0, return_index=True, return_inverse=True)
        self.lots = rows[first]
        by_lot = csr_array((weights, (self.lot_of_row, self.condition_of_row)))

        @cache
        def at_nodes(place: int) -> Floats:
            factor = kernel.factors[place]
            return factor.between(factor.select(self.conditions), factor.select(nodes))

        # By steel factor: what each lot's tests add to a steel just like it, and the untested variance.
        self.pulls = np.zeros((len(STEEL_FACTORS), len(self.lots), len(nodes)))
        self.priors = np.zeros((len(STEEL_FACTORS), len(nodes)))
        self.shared = np.zeros(len(nodes))
        terms = [tuple(place for place in term if place not in STEEL_FACTORS) for term in kernel.signal_terms]
        self.of_conditions = Kernel(kernel.factors, tuple(terms))
        for number, (steel, *_) in enumerate(kernel.signal_terms):
            term = terms[number]
            tables = [*map(at_nodes, kernel.varying(term))] or [np.ones((len(self.conditions), len(nodes)))]
            pull = kernel.amplitude(term) * (by_lot @ reduce(np.multiply, tables))
            if steel in STEEL_FACTORS:
                self.pulls[steel] += pull
                self.priors[steel] += self.of_conditions.only(number).diagonal(nodes)
            else:
                self.shared += pull.sum(axis=0)

        # The additive factor is a dot product, so its sum over the lots can be taken once.
        additive = kernel.factors[ADDITIVE]
        self.slopes = (additive.select(self.lots) / additive.length_scales**2).T @ self.pulls[ADDITIVE]

    def means(self, rows: Floats, alike: Floats) -> Floats:
        means = (
            self.shared + alike @ self.pulls[ALIKE] + self.kernel.factors[ADDITIVE].select(rows) @ self.slopes
        )
        if (same_heat := self.between(HEAT, rows)).any():
            means += csr_array(same_heat) @ self.pulls[HEAT]
        return np.asarray(means)

    def variances(self, rows: Floats, alike: Floats) -> tuple[Floats, Floats]:
        """Approximate the variances, which would cost the square of the tests at each node.

        The epistemic one is how little the tested steels tell of this one, plus how little similar lots tell
        of each node.
        """
        closeness = 1 / np.square(1.001 - alike)
        untested = closeness.sum(axis=1, keepdims=True) / (closeness @ self._precisions)
        typical, inverse = self._steel_process
        cross = typical[ALIKE] * alike + typical[ADDITIVE] * self.between(ADDITIVE, rows)
        prior = typical[ALIKE] + typical[ADDITIVE] * self.kernel.factors[ADDITIVE].diagonal(rows)
        novelty = np.maximum(prior - np.einsum("ij,ij->i", cross @ inverse, cross), 0.0)
        epistemic = untested + novelty[:, None] * self.priors[ALIKE] / typical[ALIKE]

        same_heat, noise = self.between(HEAT, rows), self.kernel.noise * noise_scale(self.nodes)
        aleatoric = np.tile(noise + self.priors[HEAT], (len(rows), 1))
        if (known := same_heat.any(axis=1)).any():
            own = csr_array(same_heat[known] * (alike[known] > 1 - 1e-9)) @ self._precisions
            aleatoric[known], epistemic[known] = noise, 1 / (own + 1 / (epistemic[known] + self.priors[HEAT]))
        return aleatoric, epistemic

    def between(self, place: int, rows: Floats) -> Floats:
        factor = self.kernel.factors[place]
        return factor.between(factor.select(rows), factor.select(self.lots))

    @cached_property
    def _steel_process(self) -> tuple[Floats, Floats]:
        """The variances and inverse covariance of the steels alone, at a typical condition."""
        typical = np.median(self.priors, axis=1)
        covariance = sum(typical[place] * self.between(place, self.lots) for place in STEEL_FACTORS)
        noise = np.diag(self.kernel.noise / np.bincount(self.lot_of_row))
        return typical, np.asarray(np.linalg.inv(covariance + noise))

    @cached_property
    def _precisions(self) -> Floats:
        """How well each lot's own tests fix its life at each node (lots, nodes)."""
        prior = self.of_conditions.diagonal(self.nodes)
        cross, among = self.of_conditions(self.conditions, self.nodes), self.of_conditions(self.conditions)
        noise = self.kernel.noise * noise_scale(self.conditions)
        precisions = np.empty((len(self.lots), len(self.nodes)))
        for lot in range(len(self.lots)):
            tests = self.condition_of_row[self.lot_of_row == lot]
            inverse = np.linalg.inv(among[np.ix_(tests, tests)] + np.diag(noise[tests]))
            explained = np.einsum("ij,ij->j", inverse @ cross[tests], cross[tests])
            precisions[lot] = 1 / np.maximum(prior - explained, 1e-9 * prior)
        return precisions
