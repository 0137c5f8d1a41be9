"""Gaussian process regression as a scikit-learn estimator on matrices of floats."""

import copy
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from steelflow.arrays import Floats
from steelflow.models.gp import cholesky
from steelflow.models.gp.blocked import BlockedPosterior, BlockedSignal
from steelflow.models.gp.exact import ExactPosterior, with_noise
from steelflow.models.gp.kernels import Kernel, constant, matern, white
from steelflow.storage import Storable
from steelflow.threads import in_threads

EXACT_ROWS = 4000
_CHUNK_CELLS = 2**21  # 16 MB for each array of a prediction, however many rows are asked for


class KernelSearch(NamedTuple):
    kernel: Kernel
    converged: bool
    rows_unseen: int


class GaussianProcess(RegressorMixin, BaseEstimator, Storable, tag="gaussian-process"):
    """Gaussian process regression. To start warm, pass an earlier fit's `kernel_` as `kernel`.

    The search for hyperparameters takes at most `max_steps` (0 keeps the kernel as it is), and ends when a
    step promises less than `tolerance` in log probability. It sees at most `learning_rows`, chosen by `seed`.
    Above `exact_rows` the posterior is approximate, and `notes_` says so. With `normalise` the kernel
    describes the standardised target; results are always in the target's own unit.
    """

    n_features_in_: int
    offset_: float
    scale_: float
    converged_: bool
    rows_unseen_: int
    posterior_: ExactPosterior | BlockedPosterior

    def __init__(
        self,
        kernel: Kernel | None = None,
        *,
        normalise: bool = True,
        max_steps: int = 60,
        tolerance: float = 0.01,
        learning_rows: int = 2500,
        exact_rows: int = EXACT_ROWS,
        seed: int = 0,
    ) -> None:
        self.kernel = kernel
        self.normalise = normalise
        self.max_steps = max_steps
        self.tolerance = tolerance
        self.learning_rows = learning_rows
        self.exact_rows = exact_rows
        self.seed = seed

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        noise_scale: ArrayLike | None = None,
        signal: Floats | BlockedSignal | None = None,
    ) -> Self:
        """Fit the Gaussian process. `noise_scale` (n,) multiplies each row's noise variance.

        A caller that fits one fixed kernel many times may pass its `signal` (n, n), or the lower triangle;
        or, above `exact_rows`, its BlockedSignal.
        """
        if signal is not None and self.max_steps:
            raise ValueError("A signal belongs to one kernel, so it needs max_steps=0.")
        rows, targets, scales = self._measurements(X, y, noise_scale, reset=True)
        self.offset_ = float(targets.mean()) if self.normalise else 0.0
        varies = targets.std() > 1e-14 * abs(self.offset_)
        self.scale_ = float(targets.std()) if self.normalise and varies else 1.0
        targets = (targets - self.offset_) / self.scale_
        kernel, self.converged_, self.rows_unseen_ = self.search(rows, targets, scales)
        self.posterior_ = self._posterior(kernel, rows, targets, scales, signal)
        return self

    def search(self, X: Floats, y: Floats, noise_scale: Floats) -> KernelSearch:
        """Return the hyperparameters alone, for `y` as it stands, and leave the estimator unfitted."""
        kernel = constant() * matern() + white() if self.kernel is None else self.kernel
        if not (self.max_steps and kernel.free_parameters):
            return KernelSearch(kernel, converged=True, rows_unseen=0)
        from steelflow.models.gp.optimiser import learn  # loads Numba

        some = np.random.default_rng(self.seed).permutation(len(y))[: self.learning_rows]
        found = learn(kernel, X[some], y[some], noise_scale[some], self.max_steps, self.tolerance)
        return KernelSearch(*found, rows_unseen=len(y) - len(some))

    @property
    def kernel_(self) -> Kernel:
        return self.posterior_.kernel

    @property
    def log_likelihood_(self) -> float:
        """The log marginal likelihood, without the priors; of the standardised target with `normalise`."""
        return self.posterior_.log_likelihood

    @property
    def noise_variance_(self) -> float:
        """The aleatoric variance of one measurement whose `noise_scale` is 1."""
        return self.kernel_.noise * self.scale_**2

    @property
    def notes_(self) -> tuple[str, ...]:
        """Sentences for a report on what was approximated."""
        notes = []
        if self.rows_unseen_:
            notes.append(f"The Gaussian process learnt its kernel from {self.learning_rows:,} random rows.")
        if isinstance(self.posterior_, BlockedPosterior):
            largest, anchors = max(map(len, self.posterior_.partition.members)), len(self.posterior_.anchors)
            notes.append(
                f"With more than {self.exact_rows:,} rows the Gaussian process is an approximation: exact "
                f"within blocks of up to {largest:,} similar rows, linked through {anchors} rows."
            )
        return tuple(notes)

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """Return the mean (n,) and, with `return_std`, the standard deviation of a new measurement."""
        if return_std:
            mean, variance = self.mean_and_variance(X)
            return mean, np.sqrt(variance + self.noise_variance_)
        means = in_threads(lambda chunk: self.posterior_.predict(chunk, False)[0], self._chunks(X))
        return self.offset_ + self.scale_ * np.concatenate(means)

    def mean_and_variance(self, X: ArrayLike) -> tuple[Floats, Floats]:
        """Return the mean and the epistemic variance, which more tests could remove. It holds no noise."""
        means, variances = zip(
            *in_threads(lambda chunk: self.posterior_.predict(chunk, True), self._chunks(X)), strict=True
        )
        mean = self.offset_ + self.scale_ * np.concatenate(means)
        return mean, self.scale_**2 * np.maximum(np.concatenate(variances), 0.0)

    def covariance(self, A: ArrayLike, B: ArrayLike | None = None) -> Floats:
        """Return the joint covariance (a, b) of the underlying function, without noise. A may be large."""
        others = self._rows(A if B is None else B)
        with_others = self.posterior_.covariance_with(others)
        result = self.scale_**2 * np.concatenate([with_others(chunk) for chunk in self._chunks(A)])
        return (result + result.T) / 2 if B is None else result

    def condition(self, X: ArrayLike, y: ArrayLike, noise_scale: ArrayLike | None = None) -> Self:
        """Return a copy that also knows these rows, with the same kernel and scaling of the target."""
        check_is_fitted(self)
        rows, targets, scales = self._measurements(X, y, noise_scale, reset=False)
        known = self.posterior_
        rows, scales = np.concatenate([known.X, rows]), np.concatenate([known.noise_scale, scales])
        targets = np.concatenate([known.y, (targets - self.offset_) / self.scale_])
        conditioned = copy.copy(self)
        if isinstance(known, ExactPosterior) and len(rows) <= self.exact_rows:
            conditioned.posterior_ = known.extended(rows, targets, scales)
        else:
            conditioned.posterior_ = self._posterior(known.kernel, rows, targets, scales)
        return conditioned

    def held_out(self, groups: ArrayLike | None = None) -> tuple[Floats, Floats]:
        """Return each training row's residual (measured - predicted) when its group is left out, and the
        variance of that residual, noise included. By default each row is its own group.

        The hyperparameters and the target's scaling have still seen every row.
        """
        check_is_fitted(self)
        weights = self.posterior_.weights
        if groups is None:
            variances = 1 / self.posterior_.own_precisions()
            return self.scale_ * variances * weights, self.scale_**2 * variances
        labels = np.asarray(groups)
        if labels.shape != weights.shape:
            raise ValueError(f"There are {len(weights)} training rows but groups has shape {labels.shape}.")
        _, numbers, counts = np.unique(labels, return_inverse=True, return_counts=True)
        members = np.split(np.argsort(numbers, kind="stable"), np.cumsum(counts)[:-1])
        residuals, variances = np.empty(len(weights)), np.empty(len(weights))
        for rows, precision in zip(members, self.posterior_.precisions(members), strict=True):
            covariance = np.linalg.inv(precision)
            residuals[rows], variances[rows] = covariance @ weights[rows], covariance.diagonal()
        return self.scale_ * residuals, self.scale_**2 * variances

    def _posterior(
        self,
        kernel: Kernel,
        X: Floats,
        y: Floats,
        noise_scale: Floats,
        signal: Floats | BlockedSignal | None = None,
    ) -> ExactPosterior | BlockedPosterior:
        if isinstance(signal, BlockedSignal):
            return BlockedPosterior.solved(signal, y, noise_scale)
        if len(y) > self.exact_rows:
            return BlockedPosterior.solved(
                BlockedSignal.of(kernel, X, self.exact_rows, self.seed), y, noise_scale
            )
        if signal is None:
            return ExactPosterior.solved(kernel, X, y, noise_scale)
        factor = cholesky.factorise(lambda: with_noise(signal.copy(), kernel, noise_scale))
        return ExactPosterior.solved(kernel, X, y, noise_scale, factor)

    def _measurements(
        self, X: ArrayLike, y: ArrayLike, noise_scale: ArrayLike | None, reset: bool
    ) -> tuple[Floats, Floats, Floats]:
        rows, targets = validate_data(self, X, y, dtype=np.float64, y_numeric=True, copy=True, reset=reset)
        scales = np.ones(len(rows)) if noise_scale is None else np.array(noise_scale, dtype=float)
        if scales.shape != targets.shape or not ((scales > 0) & np.isfinite(scales)).all():
            raise ValueError("noise_scale needs one positive, finite number for each row.")
        return rows, targets.astype(float), scales

    def _rows(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, dtype=np.float64, reset=False))

    def _chunks(self, X: ArrayLike) -> list[Floats]:
        rows = self._rows(X)
        step = max(1, _CHUNK_CELLS // self.posterior_.width)
        return [rows[start : start + step] for start in range(0, len(rows), step)]
