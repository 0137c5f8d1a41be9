"""Finding the most probable hyperparameters, by Newton steps on the average information in a trust region."""

import numpy as np
from scipy.optimize import lsq_linear

from steelflow.arrays import Floats
from steelflow.models.gp.kernels import Kernel
from steelflow.models.gp.likelihood import Likelihood
from steelflow.models.gp.precision import ROUGH, single_suffices

ROUGH_START_ROWS = 600  # above this, a third of the rows gives the start, for a tenth of the cost a step
_FIRST_RADIUS, _LONGEST_RADIUS, _SHORTEST_RADIUS = 1.0, 2.0, 1e-4  # of a step, in each logarithm


def learn(
    kernel: Kernel, X: Floats, y: Floats, noise_scale: Floats, max_steps: int, tolerance: float
) -> tuple[Kernel, bool]:
    """Return the best kernel near this one, and whether the search converged. The rows must be shuffled."""
    if not kernel.learnt and len(y) > ROUGH_START_ROWS:
        some = slice(len(y) // 3)
        kernel, _ = learn(kernel, X[some], y[some], noise_scale[some], max_steps, max(tolerance, ROUGH))
    return _climb(kernel, X, y, noise_scale, max_steps, tolerance)


def _climb(
    kernel: Kernel, X: Floats, y: Floats, noise_scale: Floats, max_steps: int, tolerance: float
) -> tuple[Kernel, bool]:
    likelihood = Likelihood(kernel, X, y, noise_scale, single=single_suffices(kernel, X, noise_scale))
    low, high, median, precision = _bounds_and_priors(kernel)

    def log_posterior(theta: Floats) -> float:
        return likelihood.value(kernel.at(theta)) - 0.5 * float(precision @ (theta - median) ** 2)

    theta = kernel.theta
    height = log_posterior(theta)
    radius = np.full(len(theta), _FIRST_RADIUS)
    step = last_slope = np.zeros(len(theta))
    for _ in range(max_steps):
        curvature = likelihood.information() + np.diag(precision)
        slope = likelihood.gradient() - precision * (theta - median)
        curvature = _with_secant(curvature, step, last_slope - slope)
        # The information misjudges weakly determined parameters, so each has its own radius.
        overshot = step * slope < 0
        held_back = ~overshot & (np.abs(step) > 0.99 * radius)
        radius[overshot & (np.abs(step) > 0.5 * radius)] *= 0.5
        radius[held_back] = np.minimum(2.0 * radius[held_back], _LONGEST_RADIUS)
        while True:
            step = _best_step(
                slope, curvature, np.maximum(low - theta, -radius), np.minimum(high - theta, radius)
            )
            promised = slope @ step - 0.5 * step @ curvature @ step
            if promised < tolerance or radius.max() < _SHORTEST_RADIUS:
                return kernel.at(theta), True
            bearable = max(tolerance, min(float(promised) / 2, ROUGH))  # more rounding could hide the gain
            if likelihood.single and not single_suffices(kernel.at(theta + step), X, noise_scale, bearable):
                likelihood, step = Likelihood(kernel, X, y, noise_scale), np.zeros(len(theta))
                reached = log_posterior(theta)
                break
            if (reached := log_posterior(theta + step)) > height:
                break
            radius = np.minimum(radius, 0.4 * np.abs(step).max())
        theta, height, last_slope = theta + step, reached, slope
    return kernel.at(theta), False


def _bounds_and_priors(kernel: Kernel) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the bounds of theta, and the mean and precision of its priors."""
    low, high, median, precision = np.transpose(
        [
            (each.low, each.high, median, each.spread**-2 if each.spread else 0.0)
            for each in kernel.free_parameters
            for median in each.median
        ]
    )
    return np.log(low), np.log(high), np.log(median), precision


def _with_secant(curvature: Floats, step: Floats, fall: Floats) -> Floats:
    """Make a BFGS update, so that the curvature along the last step is that which the slope's fall showed."""
    expected = curvature @ step
    if not 0.2 * (step @ expected) < step @ fall or step @ expected <= 0:
        return curvature
    return np.asarray(
        curvature + np.outer(fall, fall) / (step @ fall) - np.outer(expected, expected) / (step @ expected)
    )


def _best_step(slope: Floats, curvature: Floats, low: Floats, high: Floats) -> Floats:
    """Find the top of a quadratic within a box, as a bounded least-squares problem."""
    sizes, axes = np.linalg.eigh(curvature)
    roots = np.sqrt(np.maximum(sizes, 0.0) + 1e-6)  # a parameter with no effect stays where it is
    return np.asarray(
        lsq_linear(roots[:, None] * axes.T, axes.T @ slope / roots, (low, high), method="bvls").x
    )
