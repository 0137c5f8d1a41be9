"""A creep process read at every node of a grid.

As each term is a kernel of the steel times a kernel of the conditions, a steel's whole surface is one small
matrix product. A lot is a heat in one heat treatment.
"""

from collections.abc import Iterator
from functools import cache, cached_property, reduce

import numpy as np
from scipy.sparse import csr_array

from steelflow.arrays import Bools, Floats
from steelflow.auto.creep_kernel import ADDITIVE, ALIKE, CONDITION_COLUMNS, HEAT, STEEL_FACTORS, noise_scale
from steelflow.models.gp import GaussianProcess, Kernel
from steelflow.storage import Storable


class Curves(Storable):
    """`steels` are each a heat's number and the steel's columns. A large process has several blocks."""

    def __init__(self, process: GaussianProcess, nodes: Floats) -> None:
        """`nodes` are the conditions' columns of the grid."""
        self.process, self.nodes = process, nodes

    def means(self, steels: Floats) -> Floats:
        """(steels, nodes)."""
        found = np.empty((len(steels), len(self.nodes)))
        for chosen, rows, block in self._routed(steels):
            found[chosen] = block.means(rows)
        return found

    def variances(self, steels: Floats) -> Floats:
        """Scatter and ignorance (2, steels, nodes)."""
        found = np.empty((2, len(steels), len(self.nodes)))
        for chosen, rows, block in self._routed(steels):
            found[:, chosen] = block.variances(rows)
        return found

    def likeness(self, steels: Floats, others: Floats) -> Floats:
        """From 0 to 1 (steels, others), by the process's own measure of composition and treatment."""
        return self.process.kernel_.factors[ALIKE].between(steels[:, 1:], others[:, 1:])

    @cached_property
    def _blocks(self) -> dict[int, "_Block"]:
        return {}

    def _routed(self, steels: Floats) -> Iterator[tuple[Bools, Floats, "_Block"]]:
        posterior = self.process.posterior_
        middle = posterior.X[:, :CONDITION_COLUMNS].mean(axis=0)
        rows = np.column_stack([np.tile(middle, (len(steels), 1)), steels])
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

    def means(self, rows: Floats) -> Floats:
        return self.shared + sum(self._between(place, rows) @ self.pulls[place] for place in STEEL_FACTORS)

    def variances(self, rows: Floats) -> tuple[Floats, Floats]:
        """The exact variance would cost the square of the tests at each node. This adds two cheap parts:
        how little the tested steels tell of this one, and how little similar lots tell of each node."""
        between = np.array([self._between(place, rows) for place in STEEL_FACTORS])
        closeness = (1.001 - between[ALIKE]) ** -2
        untested = closeness.sum(axis=1, keepdims=True) / (closeness @ self._precisions)
        typical, inverse = self._steel_process
        cross = typical[ALIKE] * between[ALIKE] + typical[ADDITIVE] * between[ADDITIVE]
        prior = typical[ALIKE] + typical[ADDITIVE] * self.kernel.factors[ADDITIVE].diagonal(rows)
        novelty = np.maximum(prior - np.einsum("ij,ij->i", cross @ inverse, cross), 0.0)
        ignorance = untested + novelty[:, None] * self.priors[ALIKE] / typical[ALIKE]

        known, noise = between[HEAT].any(axis=1, keepdims=True), self.kernel.noise * noise_scale(self.nodes)
        own = (between[HEAT] * (between[ALIKE] > 1 - 1e-9)) @ self._precisions
        ignorance = np.where(known, 1 / (own + 1 / (ignorance + self.priors[HEAT])), ignorance)
        return np.where(known, noise, noise + self.priors[HEAT]), ignorance

    def _between(self, place: int, rows: Floats) -> Floats:
        factor = self.kernel.factors[place]
        return factor.between(factor.select(rows), factor.select(self.lots))

    @cached_property
    def _steel_process(self) -> tuple[Floats, Floats]:
        """A process of the steels alone, at a typical condition: its variances and inverse covariance."""
        typical = np.median(self.priors, axis=1)
        covariance = sum(typical[place] * self._between(place, self.lots) for place in STEEL_FACTORS)
        noise = np.diag(self.kernel.noise / np.bincount(self.lot_of_row))
        return typical, np.asarray(np.linalg.inv(covariance + noise))

    @cached_property
    def _precisions(self) -> Floats:
        """(lots, nodes): how well each lot's own tests fix its life at each node."""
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
