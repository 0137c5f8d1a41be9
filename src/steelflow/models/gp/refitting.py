"""Fitting one kernel many times, to some of one set of rows, with other targets and noise each time."""

from functools import lru_cache

import numpy as np

from steelflow.arrays import Bools, Floats
from steelflow.models.gp.blocked import BlockedSignal
from steelflow.models.gp.exact import lower_signal
from steelflow.models.gp.kernels import Kernel
from steelflow.models.gp.precision import single_suffices
from steelflow.models.gp.process import GaussianProcess


class Refitter:
    """It evaluates the kernel in single precision where that will do, and again in double if `precise`."""

    def __init__(self, kernel: Kernel, X: Floats, noise_scale: Floats, exact_rows: int) -> None:
        self._kernel, self._X, self._exact_rows = kernel, X, exact_rows
        self._is_single = single_suffices(kernel, X, noise_scale)
        rough = _single_signal if self._is_single else lower_signal
        self._signal = rough(kernel, X) if len(X) <= exact_rows else None

        @lru_cache(maxsize=1)
        def blocked(rows: bytes, again: bool) -> BlockedSignal:
            signal = lower_signal if again else rough
            return BlockedSignal.of(kernel, X[np.frombuffer(rows, bool)], exact_rows, signal=signal)

        self._blocked = blocked

    def fit(self, rows: Bools, y: Floats, noise_scale: Floats, *, precise: bool = False) -> GaussianProcess:
        """Fit the chosen `rows`. `y` and `noise_scale` are of all."""
        process = GaussianProcess(self._kernel, normalise=False, max_steps=0, exact_rows=self._exact_rows)
        return process.fit(self._X[rows], y[rows], noise_scale[rows], self._signal_of(rows, precise))

    def _signal_of(self, rows: Bools, precise: bool) -> Floats | BlockedSignal | None:
        again = precise and self._is_single
        if rows.sum() > self._exact_rows:
            return self._blocked(rows.tobytes(), again)
        if self._signal is None or again:
            return None
        return self._signal if rows.all() else self._signal[rows].compress(rows, axis=1)


def _single_signal(kernel: Kernel, X: Floats) -> Floats:
    from steelflow.models.gp.likelihood import Likelihood  # loads Numba

    return Likelihood(kernel, X, np.zeros(len(X)), np.ones(len(X)), single=True).signal().copy()
