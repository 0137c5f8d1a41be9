"""A second opinion on several trained properties at once: stacked single-target Gaussian processes.

A search pushes one property beyond every test, and there each model falls back towards its table's mean.
The model of toughness does not know that the steel has become stronger, so it errs in the search's favour.
Here each property is fitted twice to its model's tests, the second time with the others' fits as inputs:

    first:   m_j(x), with the epistemic variance v_j(x)
    second:  f_k(x, m_j(x)), whose variance gains (∂f_k/∂m_j)² v_j(x) for each other property j

Each fit is also tried on its highest and its lowest tests, held out together. The bias that it shows on them
is added wherever it predicts such a value.

See Spyromitros-Xioufis et al., "Multi-target regression via input space expansion", Machine Learning (2016).
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtr

from steelflow.answers.design.quantities import Predicted, Quantity, query_of
from steelflow.answers.predictor import Predictor
from steelflow.arrays import Floats
from steelflow.auto.learners import Measurements, amplitude, fit_robustly
from steelflow.domain.possible import confined
from steelflow.models.encoding import Encoder
from steelflow.models.gp import GaussianProcess, Kernel, Parameter, group, linear, matern, white
from steelflow.sample import Sample
from steelflow.space.goals import MEDIAN, SCORES

_MOST_ROWS, _LEARNING_ROWS = 800, 400
_EXTREME = 0.15  # the share of the tests that is held out at each end
_CARRIED = 0.7  # of the bias on those; all of it would carry their scatter too
_WIDEST = 1.25  # times the registered model's usual interval

Features = Callable[[pd.DataFrame], Floats]


@dataclass(frozen=True)
class _Fit:
    """A Gaussian process of standardised results. The last column of its rows numbers the heat."""

    process: GaussianProcess
    means: Floats  # of the features
    sds: Floats
    ends: Floats  # the fitted values beyond which the lowest and the highest tests lie
    biases: Floats  # of those tests when they are held out, in epistemic standard deviations

    @classmethod
    def of(cls, features: Floats, tests: Sample, seed: int, others: int = 0) -> Self:
        """Fit to features whose last `others` columns are the fits of other properties."""
        means, sds = features.mean(axis=0), np.where(np.ptp(features, axis=0), features.std(axis=0), 1.0)
        heats = np.unique(tests.heats, return_inverse=True)[1]
        rows = np.column_stack([(features - means) / sds, heats])
        results = Measurements(rows, tests.y, np.ones(len(rows)), heats, tests.runout)
        ended = results.take(~tests.runout)
        start = _kernel(features.shape[1], others, repeats=int(heats.max()) + 1 < len(heats))
        search = GaussianProcess(start, max_steps=25, tolerance=0.3, learning_rows=_LEARNING_ROWS, seed=seed)
        process = fit_robustly(search.search(ended.X, ended.y, ended.noise_scale).kernel, results).process

        fitted = process.predict(process.posterior_.X)
        ends = np.quantile(fitted, [_EXTREME, 1 - _EXTREME])
        parts = np.digitize(fitted, ends)
        misses, variances = process.held_out(parts)
        epistemic = np.maximum(variances - process.noise_variance_ * process.posterior_.noise_scale, 0)
        # Weighted least squares of each miss on its epistemic standard deviation, with a prior at zero.
        pull, weight = (
            np.bincount(parts, each / variances, 3) for each in (misses * epistemic**0.5, epistemic)
        )
        return cls(process, means, sds, ends, (pull / (weight + 1))[[0, 2]])

    def mean(self, features: Floats) -> Floats:
        return np.asarray(self.process.predict(self._rows(features)))

    def moments(self, features: Floats) -> tuple[Floats, Floats]:
        """Return the mean and the variance for a new heat, without the scatter of its test."""
        return self.process.mean_and_variance(self._rows(features))

    def bias(self, mean: Floats, variance: Floats) -> Floats:
        """Return what to add to a mean that lies among the extreme tests or beyond them."""
        beyond = ndtr((mean[:, None] - self.ends) * [-1, 1] / 0.1)
        return np.asarray(_CARRIED * np.sqrt(variance) * (beyond @ self.biases))

    def _rows(self, features: Floats) -> Floats:
        return np.column_stack([(features - self.means) / self.sds, np.full(len(features), -1.0)])


def _kernel(inputs: int, others: int, *, repeats: bool) -> Kernel:
    own = inputs - others
    scales = Parameter([2 * np.sqrt(own)] * inputs, spread=1.2)
    kernel = amplitude(1.0) * matern(2.5, scales, columns=range(inputs))
    kernel += amplitude(0.3 / own) * linear(columns=range(own))
    if others:
        kernel += amplitude(0.2) * linear(columns=range(own, inputs))
    if repeats:
        kernel += amplitude(0.03) * group(inputs)
    return kernel + white(Parameter(0.05, low=1e-4, spread=2.0))


@dataclass(frozen=True)
class _Property:
    predictor: Predictor
    tests: Sample  # with standardised results
    centre: float
    scale: float
    features: Features
    first: _Fit
    narrowing: float  # of the spread, so that a much better registered model is not held back

    @classmethod
    def of(cls, predictor: Predictor, seed: int) -> Self:
        sample = predictor.domain.sample
        # Copies of one result would pass for a test without scatter.
        rows = np.setdiff1d(np.unique(sample.copies(), return_index=True)[1], predictor.model.set_aside())
        tests = sample.take(np.sort(np.random.default_rng(seed).permutation(rows)[:_MOST_ROWS]))
        centre, scale = float(tests.y.mean()), float(tests.y.std()) or 1.0
        tests = replace(tests, y=(tests.y - centre) / scale)
        # Contents act as they stand or as their roots, whichever explains the tests better.
        fits = [
            (features, _Fit.of(features(tests.X), tests, seed))
            for features in (Encoder.fitted(tests.X).transform, predictor.domain.space.locate)
        ]
        features, first = max(fits, key=lambda pair: pair[1].process.log_likelihood_)
        misses, _ = first.process.held_out(first.process.posterior_.X[:, -1])
        width = 2 * scale * float(np.quantile(np.abs(misses), 0.95))
        narrowing = min(_WIDEST * predictor.domain.usual_width / width, 1.0) if width else 1.0
        return cls(predictor, tests, centre, scale, features, first, narrowing)

    def inputs(self, X: pd.DataFrame) -> Floats:
        return self.features(query_of(X, self.predictor.schema).X)


@dataclass(frozen=True)
class JointModel:
    properties: Mapping[str, _Property]
    seconds: Mapping[str, _Fit]

    @classmethod
    def of(cls, quantities: Mapping[str, Quantity], seed: int) -> Self:
        """Fit the trained properties, except creep lives, whose curves need a model of their own."""
        properties = {
            name: _Property.of(each.predictor, seed)
            for name, each in quantities.items()
            if isinstance(each, Predicted)
            and isinstance(each.predictor, Predictor)
            and not each.predictor.schema.property.is_duration
        }
        seconds = {}
        for name, own in properties.items():
            X = own.tests.X
            others = [each.first.mean(each.inputs(X)) for each in properties.values() if each is not own]
            stacked = np.column_stack([own.inputs(X), *others])
            seconds[name] = _Fit.of(stacked, own.tests, seed, len(others)) if others else own.first
        return cls(properties, seconds)

    def quantiles(self, X: pd.DataFrame) -> dict[str, Floats]:
        """Return each property's quantiles (n, SCORES) for a test of a new heat, in its table's unit."""
        inputs = {name: each.inputs(X) for name, each in self.properties.items()}
        firsts, found = {}, {}
        for name, own in self.properties.items():
            mean, variance = own.first.moments(inputs[name])
            firsts[name] = mean + own.first.bias(mean, variance), variance
        for name, own in self.properties.items():
            second, others = self.seconds[name], [firsts[other] for other in firsts if other != name]
            mean, variance = _chained(second, inputs[name], others) if others else firsts[name]
            sd = own.narrowing * np.sqrt(variance + second.process.noise_variance_)
            quantiles = own.centre + own.scale * (mean[:, None] + np.outer(sd, SCORES))
            found[name] = own.predictor.in_unit(
                confined(quantiles, quantiles[:, MEDIAN], own.predictor.domain.possible)
            )
        return found


def _chained(second: _Fit, inputs: Floats, others: list[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    """Return a second fit's mean and variance, given those of the other properties' first fits."""
    stacked = np.column_stack([inputs, *(mean for mean, _ in others)])
    mean, variance = second.moments(stacked)
    bias = second.bias(mean, variance)
    for column, (_, unsure) in enumerate(others, inputs.shape[1]):
        moved = stacked.copy()
        moved[:, column] += np.sqrt(unsure)
        variance = variance + (second.mean(moved) - mean) ** 2
    return mean + bias, variance
