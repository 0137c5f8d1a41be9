"""The ensemble for creep life. A lot is one heat in one heat treatment."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.special import ndtri

from steelflow.arrays import Floats, Ints, Labels
from steelflow.auto.creep.grid import (
    ConditionGrid,
    Places,
    interpolate,
    inverse_temperature,
    lowered,
    never_falling,
    raised,
)
from steelflow.auto.creep.kernel import GriddedProcess, condition_columns, creep_kernel, noise_scale
from steelflow.auto.creep.long_term import (
    USUAL_SHARE,
    LongTermCorrection,
    corrected,
    longest_tests,
    stop_early,
)
from steelflow.auto.creep.prior_mean import LarsonMillerMean, conditions_of
from steelflow.auto.inputs import InputTransform
from steelflow.auto.learners import (
    INNER_TREES,
    Measurements,
    fit_robustly,
    forest_moments,
    grow_forest,
)
from steelflow.auto.members import Chunk, MemberPredictions, StackedEnsemble, heat_numbers
from steelflow.domain.similarity import SteelSpace
from steelflow.models.gp import Kernel
from steelflow.models.gp.factors import unique_rows
from steelflow.models.trees.ensemble import TreeEnsemble
from steelflow.models.warm_up import expect
from steelflow.sample import Sample
from steelflow.steel.names import CONDITIONS
from steelflow.storage import Storable

_CHUNK_STEELS = 128  # whose surfaces stay in the processor's cache
_STEEL_GAIN = 2e-4  # seconds that compiled code saves on a steel
_BOUND_DECAY = 0.55  # so that the ends of the 95% interval move at least a third as fast as the median
_FOREST_TEMPERATURES = np.linspace(0.05, 0.95, 4)  # quantiles of the tests
_FOREST_TRUST = 1.0, 1.0, 0.5, 0.0


@dataclass(frozen=True)
class Surfaces(MemberPredictions):
    """Member predictions over distinct steels, then over the grid of temperatures and stresses."""

    ensemble: CreepEnsemble
    prior: Floats  # at the grid's nodes
    longest_tested: Floats  # (steels, temperatures, 1): the log life up to which similar steels' tests vouch
    shares: Floats  # (steels, 1, 1), of the long-term correction
    guide: Floats  # the life that sets the stress exponents
    exponents: Floats | None  # None where the bounds are set in life
    steel_of_row: Ints
    places: Places

    def median(self, weights: Floats) -> Floats:
        return self._physical(super().median(weights))

    def quantile(self, median: Floats, offset: Floats, probability: float) -> Floats:
        """Move the median along the stress axis, as far as is worth `offset` in life where it stands.

        A lower bound that holds in hotter or harder conditions then holds in milder ones, and an upper the
        reverse. It gains a share of what the median gains there: the further out it lies, the smaller.
        """
        if probability == 0.5:
            return median
        score, lower = abs(ndtri(probability)), probability < 0.5
        if self.exponents is None:
            bound = median + offset
        else:
            squares = np.square(offset / self.exponents)
            if lower:
                # The offset holds the extrapolation variance, which is part of what a breakdown costs.
                squares += score**2 * np.maximum(self._breakdown - self.extrapolation / self.exponents**2, 0)
            bound = self.ensemble.grid.shifted(median, np.sqrt(squares), self.exponents, weaker=lower)
        shared: Floats = median * np.exp(-self.ensemble.bound_decay * score)
        return shared + (raised if lower else lowered)(bound - shared)

    def at_rows(self, values: Floats, *, is_life: bool = False) -> Floats:
        return self.places.read(values, self.steel_of_row) + is_life * self.places.drift

    def by_row(self) -> MemberPredictions:
        means = np.array([self.at_rows(self._physical(mean), is_life=True) for mean in self.means])
        aleatoric, epistemic, between_trees, extrapolation = map(
            self.at_rows, (self.aleatoric, self.epistemic, self.between_trees, self.extrapolation)
        )
        known = self.known[self.steel_of_row]
        return MemberPredictions(means, aleatoric, epistemic, between_trees, extrapolation, known)

    def _physical(self, surfaces: Floats) -> Floats:
        return corrected(self.ensemble.grid.falling(surfaces, self.prior), self.longest_tested, self.shares)

    @cached_property
    def _breakdown(self) -> Floats:
        return self.ensemble.correction.breakdown_variance(
            self.guide, self.longest_tested, self.ensemble.grid
        )


@dataclass(frozen=True)
class LifeForest(Storable, tag="life-forest"):
    """Extra trees, read as a smooth correction to another member's surface.

    Trees cannot extrapolate: asked about a strong steel at a low stress, they recall the weak steels tested
    there. So they are asked only where the steel should last as long as tests do. Held-out heats show that
    they help at short lives and not at long ones, so their difference from the guiding surface fades out.
    """

    inverse_temperature: Floats  # the grid's
    rows: Ints  # of the grid, at which the trees are asked
    shortest: float  # log life
    longest: float
    centre: Floats  # of the conditions: inverse temperature and the prior mean
    level: float
    slopes: Floats  # of the linear trend in the conditions, whose residuals the trees learn
    trees: TreeEnsemble
    trust: tuple[float, ...] = _FOREST_TRUST  # in that difference, from the shortest life to the longest

    @classmethod
    def fitted(
        cls,
        steels: Floats,
        kelvin: Floats,
        prior: Floats,
        y: Floats,
        grid: ConditionGrid,
        count: int,
        seed: int,
    ) -> Self:
        tested, nodes = inverse_temperature(kelvin), grid.inverse_temperature
        rows = np.unique(np.abs(nodes - np.quantile(tested, _FOREST_TEMPERATURES)[:, None]).argmin(axis=1))
        shortest, longest = np.quantile(y, [0.05, 0.95]).tolist()
        conditions = np.column_stack([tested, prior])
        centre, level = conditions.mean(axis=0), float(np.mean(y - prior))
        centred = conditions - centre
        slopes = np.linalg.solve(centred.T @ centred + 1e-3 * np.eye(2), centred.T @ (y - prior))
        residuals = y - (prior + level + centred @ slopes)
        trees = grow_forest(np.hstack([steels, conditions]), residuals, count, seed)
        return cls(nodes, rows, shortest, longest, centre, level, slopes, trees)

    def surfaces(self, steels: Floats, guide: Floats, prior: Floats, tested: Floats) -> tuple[Floats, Floats]:
        """Return the life and the between-tree variance, shaped like `guide`, which must strictly fall."""
        longest = np.maximum(np.minimum(self.longest, tested), self.shortest + 0.01)
        lives = np.linspace(self.shortest, longest, len(self.trust), axis=-1)[:, None]
        at = interpolate(-lives, -guide[:, self.rows], prior[self.rows])
        reached = interpolate(-at, -prior[self.rows], guide[:, self.rows])
        asked = self.inverse_temperature[self.rows]
        conditions = np.stack(np.broadcast_arrays(asked[:, None], at), axis=-1).reshape(-1, 2)
        matrix = np.hstack([np.repeat(steels, at[0].size, axis=0), conditions])
        mean, variance = forest_moments(self.trees, matrix)
        trend = conditions[:, 1] + self.level + (conditions - self.centre) @ self.slopes
        difference = ((trend + mean).reshape(at.shape) - reached) * self.trust

        to_nodes = np.transpose(
            [np.interp(self.inverse_temperature, asked, one) for one in np.eye(len(asked))]
        )
        return (
            guide + interpolate(guide, lives, to_nodes @ difference),
            interpolate(guide, lives, to_nodes @ variance.reshape(at.shape)),
        )


@dataclass(frozen=True)
class CreepEnsemble(StackedEnsemble[Surfaces], tag="creep-ensemble"):
    """Life given the stress, strength given the life, and trees: each learns what the prior mean misses."""

    members = ("life process", "strength process", "extra trees")

    inputs: InputTransform
    grid: ConditionGrid
    prior_mean: LarsonMillerMean
    kernels: list[Kernel]  # before polishing, for the inner folds
    life: GriddedProcess
    strength: GriddedProcess
    heat_noise: Floats  # each heat's factor on the noise variance
    forest: LifeForest
    lots: Floats  # each one's heat number, then its steel's columns
    longest: Floats  # (lots, temperatures): each one's longest test
    # Without it, as in format 1, the life process alone judges likeness and guides, and bounds are in life.
    space: SteelSpace | None  # of the lots
    correction: LongTermCorrection
    bound_decay: float

    @classmethod
    def fit_members(
        cls, sample: Sample, recipe: str, seed: int, parent: Self | None = None, *, retune: bool = True
    ) -> Self:
        tuned, inner = None if retune else parent, parent is not None
        steels, broken = sample.X.drop(columns=list(CONDITIONS)), ~sample.runout
        kelvin, stress = conditions_of(sample.X)
        inputs = tuned.inputs if tuned else InputTransform.fitted(steels.drop_duplicates(), recipe)
        (heats, numbers), grid = (
            np.unique(sample.heats, return_inverse=True),
            ConditionGrid.round(kelvin, stress),
        )
        described = np.column_stack([numbers, inputs.matrix(sample.X)])
        lots, first, lot_of_row = np.unique(described, axis=0, return_index=True, return_inverse=True)
        prior_mean = LarsonMillerMean.fitted(
            kelvin[broken], stress[broken], sample.y[broken], lot_of_row[broken]
        )

        def measured(at_stress: Floats, y: Floats) -> Measurements:
            rows = np.column_stack([condition_columns(prior_mean, kelvin, at_stress), described])
            return Measurements(rows, y, noise_scale(rows), numbers, sample.runout)

        life = prior_mean.life(kelvin, stress)
        # The stress at which the prior mean lasts as long as the test. A steel that bore more is stronger.
        matching = np.clip(prior_mean.stress_for(kelvin, sample.y), stress / 100, stress * 100)
        gain = np.log10(stress / matching) * prior_mean.exponent(kelvin, matching)
        views = measured(stress, sample.y - life), measured(matching, gain)
        start = creep_kernel(inputs.minor)
        kernels = (
            tuned.kernels if tuned else [view.learn_kernel(start, seed + at) for at, view in enumerate(views)]
        )
        by_life, by_strength = (
            fit_robustly(kernel if parent else view.polish_kernel(kernel, seed), view, inner=inner)
            for kernel, view in zip(kernels, views, strict=True)
        )
        nodes, major = condition_columns(prior_mean, *grid.conditions()), described[:, 1:][:, ~inputs.minor]
        trees = int(np.clip(len(sample) // 4, 30, INNER_TREES if parent else 80))
        ensemble = cls(
            heats=heats,
            inputs=inputs,
            grid=grid,
            prior_mean=prior_mean,
            kernels=kernels,
            life=GriddedProcess(by_life.process, nodes),
            strength=GriddedProcess(by_strength.process, nodes),
            heat_noise=by_life.heat_noise,
            forest=LifeForest.fitted(major, kelvin, life, life + by_life.completed, grid, trees, seed),
            lots=lots,
            longest=longest_tests(sample.y, kelvin, lot_of_row, grid),
            space=SteelSpace.of(steels.iloc[first]),
            correction=LongTermCorrection(parent.correction.share if parent else 0.0),
            bound_decay=_BOUND_DECAY,
        )
        if parent:
            return ensemble
        return replace(ensemble, correction=ensemble._back_test(sample, lot_of_row, recipe, seed))

    def chunks(self, X: pd.DataFrame, heats: Labels | None) -> list[Chunk[Surfaces]]:
        """Divide the rows by steel, since a steel's surfaces cost the same for one row as for many."""
        described = np.column_stack([heat_numbers(self.heats, heats, len(X)), self.inputs.matrix(X)])
        first, steel_of_row = unique_rows(described)
        points = self.space.locate(X.iloc[first]) if self.space else None
        kelvin, stress = conditions_of(X)
        expect(_STEEL_GAIN * len(first))

        def surfaces(start: int, rows: Ints) -> Surfaces:
            some, places = slice(start, start + _CHUNK_STEELS), self.grid.locate(kelvin[rows], stress[rows])
            located = None if points is None else points[some]
            return self._surfaces(described[first[some]], located, steel_of_row[rows] - start, places)

        order, starts = np.argsort(steel_of_row, kind="stable"), range(0, len(first), _CHUNK_STEELS)
        parts = np.split(order, np.searchsorted(steel_of_row[order], starts[1:]))
        return [(rows, partial(surfaces, start, rows)) for start, rows in zip(starts, parts, strict=True)]

    def _surfaces(
        self, steels: Floats, points: Floats | None, steel_of_row: Ints, places: Places
    ) -> Surfaces:
        """Predict some distinct steels, which lie at `points` in the space of steels."""
        shape, grid, (prior, usual_exponents) = (len(steels), *self.grid.shape), self.grid, self._prior
        gains, aleatoric, epistemic = self.life.moments(steels).reshape(3, *shape)
        by_life = grid.falling(prior + gains, prior)

        # The log stress at which a steel lasts as long as the prior mean does at each node, kept rising.
        gains = self.strength.means(steels).reshape(shape) / usual_exponents
        borne = never_falling(gains + grid.log_stress * 0.8) + grid.log_stress * 0.2
        by_strength = grid.falling(interpolate(grid.log_stress, borne, prior), prior)

        likeness = self._likeness(steels, points)
        longest_tested = self.correction.longest_tested(self.longest, likeness)
        shares = self.correction.shares(likeness)[:, None, None]
        guide = (by_life + by_strength) / 2 if self.space else by_life
        major = steels[:, 1:][:, ~self.inputs.minor]
        by_trees, between_trees = self.forest.surfaces(major, guide, prior, longest_tested[:, 0, 0])
        extrapolation = self.correction.variance(guide, longest_tested)
        guide, exponents = corrected(guide, longest_tested, shares), None
        if self.space:
            # Steels differ partly by a share of stress, which is worth less life where the curve is flat.
            exponents = grid.exponents(guide)
            steepness = exponents / usual_exponents
            aleatoric, epistemic, between_trees = (
                steepness * each for each in (aleatoric, epistemic, between_trees)
            )
        return Surfaces(
            means=np.array([by_life, by_strength, by_trees]),
            aleatoric=aleatoric * np.r_[self.heat_noise, 1.0][steels[:, 0].astype(int), None, None],
            epistemic=epistemic,
            between_trees=between_trees,
            extrapolation=extrapolation,
            known=steels[:, 0] >= 0,
            ensemble=self,
            prior=prior,
            longest_tested=longest_tested,
            shares=shares,
            guide=guide,
            exponents=exponents,
            steel_of_row=steel_of_row,
            places=places,
        )

    @cached_property
    def _prior(self) -> tuple[Floats, Floats]:
        """The prior mean's life and stress exponent at the nodes."""
        nodes, shape = self.grid.conditions(), self.grid.shape
        return self.prior_mean.life(*nodes).reshape(shape), self.prior_mean.exponent(*nodes).reshape(shape)

    def notes(self) -> tuple[str, ...]:
        note = (
            "Beyond the longest tests of similar steels, each decade of life is cut by about "
            f"{self.correction.share:.0%}: the share found by stopping this table's clock early, or a "
            "cautious one where it has few heats."
        )
        return (*self.life.process.notes_, note)

    def _likeness(self, steels: Floats, points: Floats | None) -> Floats:
        """Return how alike each steel is to each lot, from 0 to 1."""
        learnt = self.life.likeness(steels, self.lots)
        if not self.space:
            return learnt
        # The kernel's inputs are standardised, so in a table of one grade it sets the heats far apart.
        squares = cdist(points, self.space.points[self.space.steel_of_row], "sqeuclidean")
        return np.asarray(np.maximum(learnt, 1 - squares))

    def _back_test(self, sample: Sample, lot_of_row: Ints, recipe: str, seed: int) -> LongTermCorrection:
        """Return the long-term correction. This ensemble must have none yet."""
        if not (stopped := stop_early(sample)):
            return LongTermCorrection(USUAL_SHARE)
        earlier, later = self.fit_members(stopped[0], recipe, seed, self), sample.take(stopped[1])

        def lives(surfaces: Surfaces) -> list[Floats]:
            guide, longest = np.broadcast_arrays(surfaces.guide, surfaces.longest_tested)
            return [surfaces.at_rows(guide, is_life=True), surfaces.at_rows(longest)]

        predicted, longest = earlier.predict_rows(later.X, later.heats, 2, lives).T
        return LongTermCorrection.fitted(later, predicted, longest, lot_of_row[stopped[1]], len(self.lots))
