"""Stacking: the members' weights and the variance calibration, both learnt from out-of-fold predictions.

| Symbol | Shape | Meaning |
|---|---|---|
| m | (members, n) | the members' out-of-fold means |
| w | (members,) | the stacking weights, which are positive and sum to one |
| v | (5, n) | the variances of `MemberPredictions.variances` |
| f | (5,) | their factors |
| z(p) | | how many standard deviations the quantile p lies above the median |

    quantile(p) = w m + z(p) √(f v)

See Breiman, "Stacked regressions", Machine Learning 24 (1996).
"""

from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller

import numpy as np
from scipy.optimize import minimize
from scipy.special import gammaln, ndtr, ndtri, stdtrit

from steelflow.arrays import Bools, Floats, Ints
from steelflow.auto.members import OTHER_COLUMNS, MemberPredictions, StackedEnsemble
from steelflow.sample import Sample
from steelflow.storage import Storable
from steelflow.tuning.training import Checkpoint, Splitting, assign_folds

_FOLDS = 5
# Finished tests held out, and independent ones, after which further folds hardly move the calibration.
_ENOUGH_ROWS, _ENOUGH_UNITS = 1500, 200
_RETUNED_ROWS = 300  # in smaller tables a row's pull on the hyperparameters would flatter its own prediction

_NORMAL_SCORES = np.linspace(0, 4, 41)
_USUAL_FACTORS = np.log([0.7, 0.7, 0.2, 0.5])  # the prior of f, whose last is always one
_USUAL_TAIL = np.log(7.0)  # the prior of Student's degrees of freedom
_PRIOR_ERRORS = 3  # that the members' own variances are worth
_CHANCE_GAIN = 2.0  # the t² that fitted weights show over equal ones by chance


def stacking_weights(means: Floats, y: Floats, independent: int) -> Floats:
    """Return w. The fewer `independent` rows there are, the closer the weights stay to equal.

    The loss is pseudo-Huber, and so absolute for large errors, in order that outliers do not choose.
    """
    equal = np.full(len(means), 1 / len(means))
    if not independent:
        return equal
    errors = means - y
    errors = errors / (np.abs(errors).mean(axis=1).min() or 1.0)

    def loss(weights: Floats) -> tuple[float, Floats]:
        error = weights @ errors
        smooth = np.hypot(error, 0.7)
        pull = (weights - equal) / independent
        return smooth.mean() + pull @ (weights - equal), errors @ (error / smooth) / len(y) + 2 * pull

    whole = {"type": "eq", "fun": lambda weights: weights.sum() - 1, "jac": np.ones_like}
    found = minimize(loss, equal, jac=True, method="SLSQP", bounds=[(0, 1)] * len(means), constraints=whole)
    weights = np.maximum(found.x, 0.0)
    return np.asarray(weights / weights.sum())


def shrunk_to_equal(weights: Floats, errors: Floats, units: Ints) -> Floats:
    """Return a compromise with equal weights, after James and Stein, by the paired t of the gain.

    `errors` (members, n) are independent only between `units` (n,).
    """
    equal = np.full(len(weights), 1 / len(weights))
    gain = np.abs(equal @ errors) - np.abs(weights @ errors)
    if not len(gain) or gain.mean() <= 0:
        return equal
    variance = np.square(np.bincount(units, gain - gain.mean())).sum() / len(gain) ** 2
    trust = max(1 - float(_CHANCE_GAIN * variance / gain.mean() ** 2) ** 2, 0.0)
    return np.asarray(equal + trust * (weights - equal))


@dataclass(frozen=True)
class VarianceCalibration(Storable, tag="variance-calibration"):
    """A standard deviation for each row, and one shape of distribution for all."""

    factors: Floats  # f
    multiples: Floats  # z, at each of the normal scores

    @classmethod
    def fitted(cls, variances: Floats, errors: Floats, independent: int) -> VarianceCalibration:
        """Fit Student's t to out-of-fold `errors` (n,), which are worth `independent` separate ones."""
        weight = independent / max(len(errors), 1)

        def unpack(logarithms: Floats) -> tuple[Floats, float]:
            return np.r_[np.exp(logarithms[:-1]), 1.0], float(np.exp(logarithms[-1]))

        def loss(values: Floats) -> float:
            factors, tail = unpack(values)
            variance = factors @ variances
            density = gammaln((tail + 1) / 2) - gammaln(tail / 2) - 0.5 * np.log(tail * variance)
            density -= (tail + 1) / 2 * np.log1p(errors**2 / variance / tail)
            # Held-out rows rarely extrapolate, so a prior keeps alive the parts that grow when others do.
            moved = values[:-1] - _USUAL_FACTORS
            prior = np.sum((moved - moved.mean()) ** 2) / 0.7**2 + moved.mean() ** 2
            return float(0.5 * (prior + (values[-1] - _USUAL_TAIL) ** 2 / 0.5**2) - weight * density.sum())

        bounds = [(-12, 12)] * len(_USUAL_FACTORS) + [(np.log(2.5), np.log(50))]
        found = minimize(loss, np.r_[_USUAL_FACTORS, _USUAL_TAIL], method="L-BFGS-B", bounds=bounds).x
        factors, tail = unpack(found)
        # The standard deviation is itself an estimate, which fattens the tails as it does Student's.
        multiples = stdtrit(1 / (1 / tail + 1 / (independent / 2 + _PRIOR_ERRORS)), ndtr(_NORMAL_SCORES))
        if len(errors):
            # The errors' own quantiles take over at the levels that enough of them lie either side of.
            levels = 2 * ndtr(_NORMAL_SCORES) - 1
            seen = np.quantile(
                np.abs(errors) / np.sqrt(factors @ variances), np.minimum(levels * (1 + 1 / independent), 1)
            )
            support = independent * levels * (1 - levels)
            multiples += (seen - multiples) * support / (support + _PRIOR_ERRORS)
        multiples[0] = 0.0
        return cls(factors, np.maximum.accumulate(multiples) + 1e-6 * _NORMAL_SCORES)

    def multiple(self, probability: float) -> float:
        """Return z(probability)."""
        score = ndtri(probability)
        beyond = max(abs(score) / _NORMAL_SCORES[-1], 1.0)
        return float(np.sign(score) * beyond * np.interp(abs(score), _NORMAL_SCORES, self.multiples))


@dataclass(frozen=True)
class Stacking(Storable, tag="stacking"):
    """The weights and the calibration for new heats, or those for known ones."""

    weights: Floats
    calibration: VarianceCalibration

    def with_scatter(self, least: float) -> Stacking:
        """Return this with an aleatoric factor of at least `least`, which agreeing trees cannot remove."""
        factors = self.calibration.factors.copy()
        factors[0] = max(factors[0], least)
        return replace(self, calibration=replace(self.calibration, factors=factors))


@dataclass(frozen=True)
class OutOfFold:
    """The members' predictions of rows that they had not seen."""

    rows: Ints  # of the sample
    folds: Ints
    predictions: MemberPredictions
    shrinks_weights: bool

    def take(self, chosen: Bools) -> OutOfFold:
        predictions = MemberPredictions(*(values[..., chosen] for values in vars(self.predictions).values()))
        return replace(self, rows=self.rows[chosen], folds=self.folds[chosen], predictions=predictions)

    def stack(self, sample: Sample, splitting: Splitting) -> Stacking:
        # A run-out shows an error only once it has outlasted its prediction.
        outlasted = sample.y[self.rows] > self.predictions.means.mean(axis=0)
        shown = self.take(~sample.runout[self.rows] | outlasted)
        y, means = sample.y[shown.rows], shown.predictions.means
        units = sample.groups[shown.rows] if splitting == "groups" else shown.rows
        independent = len(np.unique(units))
        weights = stacking_weights(means, y, independent)
        if self.shrinks_weights:
            weights = shrunk_to_equal(weights, means - y, units)
        variances = shown.predictions.variances(weights[:, None])
        return Stacking(weights, VarianceCalibration.fitted(variances, y - weights @ means, independent))

    def quantiles(self, sample: Sample, splitting: Splitting, probabilities: Floats) -> Floats:
        """Return each fold's quantiles (rows, q), by the stacking that the other folds give."""
        found = np.empty((len(self.rows), len(probabilities)))
        for fold in np.unique(self.folds):
            here = self.folds == fold
            stacking, predictions = self.take(~here).stack(sample, splitting), self.take(here).predictions
            multiples = [stacking.calibration.multiple(probability) for probability in probabilities]
            sd = np.sqrt(stacking.calibration.factors @ predictions.variances(stacking.weights[:, None]))
            found[here] = (stacking.weights @ predictions.means)[:, None] + sd[:, None] * multiples
        return found


def inner_cv(
    final: StackedEnsemble[MemberPredictions],
    sample: Sample,
    recipe: str,
    splitting: Splitting,
    seed: int,
    checkpoint: Checkpoint,
) -> OutOfFold:
    """Predict whole groups from the others, or by "rows" the tests of a heat from its other tests."""
    folds = assign_folds(sample, _FOLDS, splitting, seed) if len(sample) > 1 else np.zeros(1, dtype=np.int64)
    retune = splitting == "groups" or len(sample) <= _RETUNED_ROWS

    width = len(final.members) + OTHER_COLUMNS

    def predict(fold: int, rows: Ints) -> Floats:
        ensemble = final.fit_members(sample.take(folds != fold), recipe, seed, final, retune=retune)
        return ensemble.predict_rows(sample.X.iloc[rows], sample.heats[rows], width, methodcaller("columns"))

    rows, found = np.empty(0, dtype=np.int64), [np.empty((0, width))]
    for fold in np.unique(folds).tolist():
        known = np.isin(sample.heats, sample.heats[folds != fold])
        chosen = np.flatnonzero((folds == fold) & (known == (splitting == "rows")))
        chosen = np.setdiff1d(chosen, final.set_aside())  # a slip is no error of the members
        if len(chosen) and not sample.runout[folds != fold].all():
            found.append(checkpoint(f"auto-{splitting}-{fold}", partial(predict, fold, chosen)))
            rows = np.r_[rows, chosen]
        ended = rows[~sample.runout[rows]]
        units = sample.groups[ended] if splitting == "groups" else ended
        if fold and len(ended) >= _ENOUGH_ROWS and len(np.unique(units)) >= _ENOUGH_UNITS:
            break
    predictions = MemberPredictions.from_columns(np.concatenate(found))
    return OutOfFold(rows, folds[rows], predictions, final.shrinks_weights)
