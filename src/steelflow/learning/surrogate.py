"""The surrogate model that chooses tests: a Gaussian process on a feature map.

A result on the modelling scale is y = m(x) + f(x) + e, with f ~ GP(0, k) and e ~ N(0, s2).

    Symbol  Name in the code     Shape   Meaning
    x       Points.matrix        (n, d)  a test's features
    m       Points.prior_mean    (n,)    a Larson-Miller master curve, published equations or zero
    k       Surrogate.kernel             prior covariance; a heat's term in it is a random effect
    s2      Surrogate.aleatoric          aleatoric variance: the scatter that no test removes
    mu      Forecast.mean        (n,)    m(x) + k(x, X) (K + s2 I)^-1 (y - m(X))
    v       Forecast.epistemic   (n,)    epistemic variance, k(x, x) - k(x, X) (K + s2 I)^-1 k(X, x)

X and y are the tests so far, and K = k(X, X). See Rasmussen and Williams, Gaussian Processes for Machine
Learning (2006), on regression and on expectation propagation.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.special import ndtri

from steelflow.arrays import Bools, Floats, Ints, Labels
from steelflow.auto.creep.kernel import condition_columns, creep_kernel
from steelflow.auto.creep.prior_mean import LarsonMillerMean, conditions_of
from steelflow.auto.inputs import InputTransform
from steelflow.auto.learners import amplitude
from steelflow.auto.tabular import EquationMean
from steelflow.learning.results import Specimens
from steelflow.learning.settings import ModelName
from steelflow.models import gp
from steelflow.models.censoring import hazard
from steelflow.models.encoding import Encoder
from steelflow.models.gp import GaussianProcess, Kernel
from steelflow.properties import Recipe
from steelflow.sample import Sample
from steelflow.steel.features import phase_indices, strength_index
from steelflow.steel.names import CONDITIONS
from steelflow.storage import Storable

_LN10 = np.log(10.0)
_RANGE = 3.5  # of an evenly spread feature with unit variance
_LEARNING_ROWS = 1200
_TOLERANCE = 0.5  # in log probability: too little to change a prediction


@dataclass(frozen=True)
class Points:
    """Tests without their results. This is all that a strategy learns of a candidate."""

    matrix: Floats
    prior_mean: Floats  # the Gaussian process models the departure from this
    position: Floats  # the inputs as given, standardised, for clustering

    def __len__(self) -> int:
        return len(self.prior_mean)

    def take(self, rows: Ints | Bools | slice) -> Points:
        return Points(self.matrix[rows], self.prior_mean[rows], self.position[rows])

    def __add__(self, other: Points) -> Points:
        return Points(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


@dataclass(frozen=True)
class FeatureMap(Storable, tag="feature-map"):
    """Maps tests to standardised inputs with one length scale, as in the creep paper. Subclasses add physics.

    The map stays fixed while tests are added, so that one round's kernel is the next one's start.
    """

    encoder: Encoder
    standardised: ClassVar[bool] = True  # whether the kernel describes the standardised target

    def points(self, X: pd.DataFrame, heats: Labels) -> Points:
        position = self.encoder.transform(X)
        return Points(position, np.zeros(len(X)), position)

    def kernel(self) -> gp.Kernel:
        width = _width(self.encoder)
        trend = gp.constant(1 / width) * (gp.constant() + gp.linear())
        return gp.constant() * gp.matern(1.5, np.sqrt(width)) + trend + gp.white(0.1)


def feature_map_for(model: ModelName, recipe: Recipe, tested: Sample, others: pd.DataFrame) -> FeatureMap:
    """Fit a feature map. The untested `others` set its scaling too, since a few tests span too little."""
    X = pd.concat([tested.X, others], ignore_index=True)
    encoder = Encoder.fitted(X, scaled=True)
    if model == "plain":
        return FeatureMap(encoder)
    if not recipe.over_conditions:
        return CompositionFeatureMap.fitted(X, recipe, encoder)
    broken = tested.take(~tested.runout)
    lots = np.unique(broken.heats, return_inverse=True)[1]
    return CreepFeatureMap(
        encoder,
        InputTransform.fitted(X.drop(columns=list(CONDITIONS)).drop_duplicates(), recipe.name),
        LarsonMillerMean.fitted(*conditions_of(broken.X), broken.y, lots),
    )


@dataclass(frozen=True)
class CompositionFeatureMap(FeatureMap, tag="composition-feature-map"):
    """Departures from the property's equations, if it has any, over physical features of the steel.

    The last feature is a leading index: the equations' value, or else a rough strength. Most properties
    follow it up or down, and scatter most between heats at its extremes.
    """

    inputs: InputTransform
    prior_mean: EquationMean
    indices: Encoder
    scales: Floats  # for each feature

    @classmethod
    def fitted(cls, X: pd.DataFrame, recipe: Recipe, encoder: Encoder) -> CompositionFeatureMap:
        inputs = InputTransform.fitted(X, recipe.name)
        prior_mean = EquationMean(recipe.prior if inputs.recipe else (), dict(recipe.ceilings))
        indices = Encoder.fitted(_indices(X, inputs, prior_mean.predict(X, inputs)), scaled=True)
        # Features get equal ranges. With equal variances a rare addition would lie so far out that its
        # steels looked the most uncertain, and drew test after test.
        ranges = np.ptp(cls(encoder, inputs, prior_mean, indices, np.ones(1))._features(X)[0], axis=0)
        return cls(encoder, inputs, prior_mean, indices, _RANGE / np.where(ranges > 0, ranges, _RANGE))

    def _features(self, X: pd.DataFrame) -> tuple[Floats, Floats]:
        prior = self.prior_mean.predict(X, self.inputs)
        indices = self.indices.transform(_indices(X, self.inputs, prior))
        return np.column_stack([self.inputs.matrix(X), indices]) * self.scales, prior

    def points(self, X: pd.DataFrame, heats: Labels) -> Points:
        features, prior = self._features(X)
        return Points(np.column_stack([features, _numbered(heats)]), prior, self.encoder.transform(X))

    def kernel(self) -> gp.Kernel:
        width = len(self.scales)
        lengths = gp.Parameter([1.5 * np.sqrt(width)] * width, spread=0.8)
        alike = amplitude(1.5, 1.0) * gp.matern(1.5, lengths, columns=range(width))
        trend = amplitude(2.5 / width, 1.0) * gp.linear(columns=range(width))
        along_index = gp.linear(columns=[width - 1]) * (
            amplitude(1.2, 1.0) + amplitude(0.1, 1.0) * gp.group(width)
        )
        level = gp.constant(gp.Parameter(1.0, fixed=True))  # the tests so far may all be poor ones
        scatter = gp.white(gp.Parameter(0.02, low=1e-4, spread=1.5))
        return alike + trend + along_index + level + amplitude(0.01) * gp.group(width) + scatter


def _indices(X: pd.DataFrame, inputs: InputTransform, prior: Floats) -> pd.DataFrame:
    if prior.any() or not (inputs.recipe and inputs.fills):
        return pd.DataFrame({"equations": prior})
    steels = inputs.filled(X)
    return pd.DataFrame(phase_indices(steels) | {"strength": strength_index(steels)})


@dataclass(frozen=True)
class CreepFeatureMap(FeatureMap, tag="creep-feature-map"):
    """Departures from a Larson-Miller master curve: smooth in the conditions, shared by similar steels."""

    inputs: InputTransform
    prior_mean: LarsonMillerMean
    # The priors are in log10 life. One heat's tests lie close to their curve, which says nothing of the next.
    standardised = False

    def points(self, X: pd.DataFrame, heats: Labels) -> Points:
        conditions = conditions_of(X)
        columns = [condition_columns(self.prior_mean, *conditions), _numbered(heats), self.inputs.matrix(X)]
        return Points(np.column_stack(columns), self.prior_mean.life(*conditions), self.encoder.transform(X))

    def kernel(self) -> gp.Kernel:
        return creep_kernel(self.inputs.minor, broad_only=True)


def _width(encoder: Encoder) -> int:
    return max(len(encoder.sources), 1)


def _numbered(heats: Labels) -> Floats:
    """Return a number for each label that a float holds exactly, whatever the other labels are."""
    return np.asarray(pd.util.hash_array(heats.astype(object)) >> np.uint64(12), dtype=float)


@dataclass(frozen=True)
class Forecast:
    """The normal predictive distribution of one measurement at each point."""

    mean: Floats
    epistemic: Floats  # the variance that tests can remove
    aleatoric: float  # the variance that they cannot

    @property
    def sd(self) -> Floats:
        return np.sqrt(self.epistemic + self.aleatoric)

    def quantile(self, probability: float) -> Floats:
        return np.asarray(self.mean + ndtri(probability) * self.sd)

    @property
    def unlogged_mean(self) -> Floats:
        """The lognormal's mean, exp(mu ln 10 + (sd ln 10)^2 / 2), for a target modelled in log10."""
        return np.asarray(np.exp(np.minimum(_LN10 * self.mean + (_LN10 * self.sd) ** 2 / 2, 300)))


@dataclass(frozen=True)
class Surrogate:
    """The fitted Gaussian process, with the tests that it is conditioned on."""

    gaussian_process: GaussianProcess
    tested: Points
    measured: GaussianProcess  # of the finished tests alone
    feature_map: FeatureMap

    @classmethod
    def of(cls, feature_map: FeatureMap, sample: Sample, earlier: Kernel | None = None) -> Surrogate:
        """Fit to the sample, starting the search from an `earlier` fit's kernel if there is one."""
        tested, runout = feature_map.points(sample.X, sample.heats), sample.runout
        departure = sample.y - tested.prior_mean
        gaussian_process = measured = GaussianProcess(
            earlier or feature_map.kernel(),
            normalise=feature_map.standardised,
            tolerance=_TOLERANCE,
            learning_rows=_LEARNING_ROWS,
        ).fit(tested.matrix[~runout], departure[~runout])
        if runout.any():
            gaussian_process = _with_lower_bounds(gaussian_process, tested.matrix[runout], departure[runout])
        return cls(gaussian_process, tested, measured, feature_map)

    @property
    def kernel(self) -> Kernel:
        return self.gaussian_process.kernel_

    @property
    def aleatoric(self) -> float:
        return self.gaussian_process.noise_variance_

    def points(self, specimens: Specimens) -> Points:
        return self.feature_map.points(specimens.X, specimens.heats)

    def mean(self, points: Points) -> Floats:
        return np.asarray(points.prior_mean + self.gaussian_process.predict(points.matrix))

    def forecast(self, points: Points) -> Forecast:
        mean, variance = self.gaussian_process.mean_and_variance(points.matrix)
        return Forecast(points.prior_mean + mean, variance, self.aleatoric)

    def covariance_with(self, fixed: Points) -> Callable[[Points], Floats]:
        """Return a function that gives the posterior covariance (others, fixed), with one solve for all."""
        standardised = self.gaussian_process.posterior_.covariance_with(fixed.matrix)
        return lambda others: self.gaussian_process.scale_**2 * standardised(others.matrix)

    def local_error_ratio(self, points: Points) -> Floats:
        """Return the ratio of squared leave-one-out errors to their variances, averaged near each point.

        With z_i the standardised error of test i and p_i its prior correlation with the point, the ratio is
        (1 + sum p_i^8 min(z_i^2, 9)) / (1 + sum p_i^8), which is 1 with no test near. It is needed because a
        Gaussian process's variance ignores the results, and so cannot know that some steels are erratic.
        """
        residuals, variances = self.measured.held_out()
        kernel, tests = self.kernel, self.measured.posterior_.X
        squares = kernel(points.matrix, tests) ** 2
        nearness = squares / np.outer(kernel.diagonal(points.matrix), kernel.diagonal(tests))
        for _ in range(2):  # to the eighth power of the correlation, so that only close neighbours count
            nearness *= nearness
        # Capped, since one misreported result would otherwise draw test after test.
        misses = np.minimum(residuals**2 / variances, 9.0)
        return np.asarray((1 + nearness @ misses) / (1 + nearness.sum(axis=1)))

    def with_pending(self, points: Points) -> Surrogate:
        """Condition on pending tests at their predicted means, since variances do not depend on results."""
        if not len(points):
            return self
        gaussian_process = self.gaussian_process.condition(
            points.matrix, self.gaussian_process.predict(points.matrix)
        )
        return Surrogate(gaussian_process, self.tested + points, self.measured, self.feature_map)


def _with_lower_bounds(gaussian_process: GaussianProcess, matrix: Floats, bounds: Floats) -> GaussianProcess:
    """Condition on run-outs, which are right-censored, by one parallel pass of expectation propagation.

    With z = (bound - mu) / sd and h the normal hazard at z, truncation moves the mean by sd h and removes the
    share g = h (h - z) of the variance. A measurement of mu + sd h / g, with the extra noise variance
    sd^2 (1 / g - 1), does the same. A test stopped long before its expected life thus tells next to nothing.
    """
    mean, sd = gaussian_process.predict(matrix, return_std=True)
    z = np.clip((bounds - mean) / sd, -5.0, 30.0)
    excess = hazard(z)
    removed = excess * (excess - z)  # the share of the variance that the bound removes
    extra_noise = sd**2 * (1 / removed - 1)
    return gaussian_process.condition(
        matrix, mean + sd * excess / removed, 1 + extra_noise / gaussian_process.noise_variance_
    )
