"""The ensemble for Ms and for any other property that is not a curve over test conditions."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from steelflow.arrays import Floats, Ints, Labels
from steelflow.auto.inputs import InputTransform
from steelflow.auto.learners import (
    INNER_TREES,
    Measurements,
    amplitude,
    boost,
    fit_robustly,
    forest_moments,
    grow_forest,
)
from steelflow.auto.members import Chunk, MemberPredictions, StackedEnsemble, heat_numbers
from steelflow.auto.screening import gross_errors, robust_sd
from steelflow.models.equation import equation_on_scale
from steelflow.models.gp import GaussianProcess, Kernel, Parameter, group, linear, matern, white
from steelflow.models.trees.ensemble import WALK_GAIN, TreeEnsemble
from steelflow.models.warm_up import expect
from steelflow.properties import equation_named, recipe_named
from steelflow.sample import Sample
from steelflow.steel.features import phase_indices
from steelflow.storage import Storable

_CHUNK_ROWS = 4096  # predicted at once
_TRIM = 0.2  # leaves out the trees that land on an outlier
_HUBER = 1.345  # standard deviations, beyond which a row pulls no harder on the trend
_VAGUE_SHARE = 0.25  # of a result, by which a second heat may well differ from the first
_VARIANCE_ROWS = 500  # the variance needs the square of this in work for each prediction


@dataclass(frozen=True)
class EquationMean(Storable, tag="equation-mean"):
    """A prior mean: the average of some published equations, or zero if there are none."""

    equations: tuple[str, ...] = ()
    ceilings: dict[str, float] | None = None  # wt%, the most of an element that the equations see
    bias: float = 0.0  # of the training rows from the equations
    sd: float | None = None  # of the usual row about that

    def predict(self, X: pd.DataFrame, inputs: InputTransform) -> Floats:
        if not self.equations:
            return np.zeros(len(X))
        steels, ceilings = inputs.filled(X), self.ceilings or {}
        capped = pd.DataFrame({name: np.minimum(steels[name], ceilings.get(name, np.inf)) for name in steels})
        return np.asarray(np.mean([equation_on_scale(name, capped) for name in self.equations], axis=0))

    def judged(self, misses: Floats) -> EquationMean:
        """Return this mean with its usual error, from the measurements less its predictions."""
        bias = float(np.median(misses))
        return replace(self, bias=bias, sd=robust_sd(misses - bias) or None) if self.equations else self

    def shrinkage(self, correction: Floats, variance: Floats) -> Floats:
        """Return the share to keep of a correction to the equations, which has this variance.

        A small and unsure correction is mostly some laboratory's offset, which does not travel. A large one
        shows that the equations fail for such steels, so the prior variance grows steeply with it.
        """
        if self.sd is None:
            return np.ones(len(correction))
        prior_variance = self.sd**2 + (correction**2 / self.sd) ** 2 / 2
        return prior_variance / (prior_variance + variance)

    def unseen_variance(self, y: Floats, heats: int) -> float:
        """Return the variance of a new heat that so few heats could not have shown."""
        if errors := [error for name in self.equations if (error := equation_named(name).error)]:
            return float(np.mean([error.half_width / 2 for error in errors]) ** 2 / heats)
        # With nothing to go by the prior is vague, and so must fade fast.
        return float((_VAGUE_SHARE * np.abs(y).mean() or 1.0) ** 2 / heats**3)


@dataclass(frozen=True)
class TabularEnsemble(StackedEnsemble[MemberPredictions], tag="tabular-ensemble"):
    """Every member learns what the prior mean misses, less `centre` and divided by `scale`."""

    members = ("gaussian process", "extra trees", "extra trees on a trend", "boosting")
    shrinks_weights = True

    inputs: InputTransform
    prior_mean: EquationMean
    centre: float
    scale: float
    kernel: Kernel  # before polishing, for the inner folds
    process: GaussianProcess
    sketch: GaussianProcess  # of a few of the rows, for the epistemic variance
    heat_noise: Floats  # each heat's factor on the noise variance
    slopes: Floats  # of the trend, after its intercept
    forest: TreeEnsemble
    trend_forest: TreeEnsemble
    trims: tuple[float, float]  # the share of each forest's trees that is left out at each end
    booster: TreeEnsemble
    indices: tuple[str, ...]  # of `phase_indices`, which only the trees see
    rounding_variance: float
    unseen_variance: float  # between heats, where there are too few to show it
    outliers: Ints  # the rows that no member learnt from

    @classmethod
    def fit_members(
        cls, sample: Sample, recipe: str, seed: int, parent: Self | None = None, *, retune: bool = True
    ) -> Self:
        tuned, inner, physics = None if retune else parent, parent is not None, recipe_named(recipe)
        inputs = tuned.inputs if tuned else InputTransform.fitted(sample.X, recipe)
        prior_mean = EquationMean(physics.prior, dict(physics.ceilings)) if inputs.recipe else EquationMean()
        prior = prior_mean.predict(sample.X, inputs)
        inputs = inputs if tuned else inputs.made_robust(sample.X, sample.y - prior)
        matrix, numbers = inputs.matrix(sample.X), np.unique(sample.heats, return_inverse=True)[1]
        every = Measurements(
            np.column_stack([matrix, numbers]), sample.y - prior, np.ones(len(sample)), numbers, sample.runout
        )
        # Copies of one result would pass for a test without scatter, and vouch for each other.
        copies = pd.DataFrame(np.column_stack([every.X, every.y, every.runout]))
        original = pd.factorize(pd.util.hash_pandas_object(copies, index=False))[0]
        distinct = np.unique(original, return_index=True)[1]

        tests, results = every.take(distinct), sample.y[distinct]
        kernel = tuned.kernel if tuned else _learnt_kernel(tests, results, seed)
        wrong = gross_errors(kernel, tests, results, inner=inner)
        kept = distinct[~wrong]
        heats, numbers = np.unique(sample.heats[kept], return_inverse=True)
        prior, matrix, rows = prior[kept], matrix[kept], np.column_stack([matrix[kept], numbers])
        tests, centre, scale = _standardised(replace(every.take(kept), X=rows, heats=numbers))
        polished = kernel if parent else tests.polish_kernel(kernel, seed)
        process, y, noise_scale, heat_noise = fit_robustly(polished, tests, inner=inner)
        some = np.random.default_rng(seed).permutation(len(y))[:_VARIANCE_ROWS]
        sketch = GaussianProcess(polished, normalise=False, max_steps=0)

        slopes = _huber_ridge(matrix, y, 1 / noise_scale)
        trend = slopes[0] + matrix @ slopes[1:]
        indices = (
            phase_indices(inputs.levelled(sample.X)) if inputs.trace_levels and not physics.prior else {}
        )
        indices = {name: values[kept] for name, values in indices.items() if np.ptp(values[kept])}
        wider = np.column_stack([matrix, prior + scale * trend, *indices.values()])
        # Boosting would lean on the trend and so repeat the other members, so it is given zeros there.
        for_boosting = np.column_stack([matrix, 0 * trend, *indices.values()])
        count = INNER_TREES if parent else 3 * int(np.clip(len(y) // 4, 40, 100)) // 2
        steps = np.diff(np.unique(sample.y[kept]))
        return cls(
            heats=heats,
            inputs=inputs,
            prior_mean=prior_mean.judged(centre + scale * y),
            centre=centre,
            scale=scale,
            kernel=kernel,
            process=process,
            sketch=sketch.fit(rows[some], y[some], noise_scale[some]),
            heat_noise=heat_noise,
            slopes=slopes,
            forest=grow_forest(wider, y, count, seed),
            trend_forest=grow_forest(wider, y - trend, count, seed + 1),
            trims=(_TRIM, _TRIM),
            booster=boost(for_boosting, y, 1 / noise_scale, seed),
            indices=tuple(indices),
            rounding_variance=float(steps.min() ** 2 / 12) if len(steps) else 0.0,
            unseen_variance=prior_mean.unseen_variance(sample.y[kept], len(heats)),
            outliers=np.flatnonzero(wrong[original]),
        )

    def chunks(self, X: pd.DataFrame, heats: Labels | None) -> list[Chunk[MemberPredictions]]:
        expect(WALK_GAIN * len(X) * sum(map(len, (self.forest, self.trend_forest, self.booster))))
        parts = (slice(start, start + _CHUNK_ROWS) for start in range(0, len(X), _CHUNK_ROWS))
        return [
            (rows, partial(self.predict_members, X.iloc[rows], None if heats is None else heats[rows]))
            for rows in parts
        ]

    def predict_members(self, X: pd.DataFrame, heats: Labels | None) -> MemberPredictions:
        prior, matrix = self.prior_mean.predict(X, self.inputs), self.inputs.matrix(X)
        numbers = heat_numbers(self.heats, heats, len(X))
        rows, trend = np.column_stack([matrix, numbers]), self.slopes[0] + matrix @ self.slopes[1:]
        indices = phase_indices(self.inputs.levelled(X)) if self.indices else {}
        wider = np.column_stack([matrix, prior + self.scale * trend, *map(indices.__getitem__, self.indices)])
        forest, forest_variance = forest_moments(self.forest, wider, self.trims[0])
        on_trend, variance_on_trend = forest_moments(self.trend_forest, wider, self.trims[1])
        between_trees = self.scale**2 * (forest_variance + variance_on_trend) / 2
        trees = self.centre + self.scale * np.array([forest, trend + on_trend, self.booster.total(wider)])
        corrections = trees - self.prior_mean.bias
        # The trees' mean errs by less than the trees differ.
        kept, unexplained = (
            self.prior_mean.shrinkage(corrections.mean(axis=0), share * between_trees) for share in (0.15, 1)
        )
        process = self.centre + self.scale * self.process.predict(rows)

        kernel = self.process.kernel_
        between_heats = kernel.amplitude(kernel.terms[-2])
        new = np.column_stack([matrix, np.full(len(X), -1.0)])
        epistemic = np.maximum(self.sketch.mean_and_variance(new)[1] - between_heats, 0.0)
        # A test of the heat itself also measures what was not known of the steel.
        known = numbers >= 0
        epistemic = np.where(known, epistemic * kernel.noise / (epistemic + kernel.noise), epistemic)
        aleatoric = np.where(known, kernel.noise * self.heat_noise[numbers], kernel.noise + between_heats)
        return MemberPredictions(
            means=prior + np.vstack([process, trees - (1 - kept) * corrections]),
            aleatoric=self.scale**2 * aleatoric,
            epistemic=self.scale**2 * epistemic,
            between_trees=unexplained * between_trees,
            extrapolation=self.rounding_variance + np.where(known, 0.0, self.unseen_variance),
            known=known,
        )

    def set_aside(self) -> Ints:
        return self.outliers

    def notes(self) -> tuple[str, ...]:
        return self.process.notes_


def _kernel(inputs: int) -> Kernel:
    """Return a kernel for standardised targets. The heat's random effect is the term before the noise."""
    columns = range(inputs)
    local = matern(1.5, Parameter([1.5 * np.sqrt(inputs)] * inputs, spread=1.2), columns=columns)
    return (
        amplitude(0.5) * local
        + amplitude(0.3 / inputs) * linear(columns=columns)
        + amplitude(0.03) * group(inputs)
        + white(Parameter(0.05, low=1e-4, spread=2.0))
    )


def _learnt_kernel(tests: Measurements, results: Floats, seed: int) -> Kernel:
    """Learn a kernel, without the rows that are wrong enough to show under an untuned one."""
    start, rows = _kernel(tests.X.shape[1] - 1), tests.learning_rows(seed)
    sound = rows[~gross_errors(start, tests.take(rows), results[rows])]
    return _standardised(tests.take(sound))[0].learn_kernel(start, seed)


def _standardised(tests: Measurements) -> tuple[Measurements, float, float]:
    centre, scale = float(tests.y.mean()), float(tests.y.std()) or 1.0
    return replace(tests, y=(tests.y - centre) / scale), centre, scale


def _huber_ridge(matrix: Floats, y: Floats, weights: Floats) -> Floats:
    """Return the intercept, then the slopes, by iteratively reweighted least squares."""
    design, trust = np.column_stack([np.ones(len(y)), matrix]), weights
    penalty = np.diag([1e-9] + [5.0] * matrix.shape[1])
    for _ in range(5):
        slopes = np.linalg.solve(design.T @ (design * trust[:, None]) + penalty, design.T @ (trust * y))
        misses = np.abs(y - design @ slopes)
        trust = weights / np.maximum(misses / (_HUBER * robust_sd(misses) or np.inf), 1.0)
    return slopes
