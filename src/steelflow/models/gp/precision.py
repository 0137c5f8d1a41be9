"""When single precision will do. It halves the time and the memory of every pass over a covariance matrix.

Rounding K moves the log likelihood by ½ tr((K⁻¹ - weights weightsᵀ) dK). No entry of K⁻¹ exceeds the inverse
of the noise, so the error goes with ε Σ Kᵢᵢ / noise: mostly a tenth of that, and at worst about twice.
"""

import numpy as np

from steelflow.arrays import Floats
from steelflow.models.gp.kernels import Kernel

ROUGH = 0.5  # in log likelihood: too little to change what a fit predicts
_FEWEST_ROWS = 400  # below which there is little time to save
_EPSILON = float(np.finfo(np.float32).eps)


def single_suffices(kernel: Kernel, X: Floats, noise_scale: Floats, tolerance: float = ROUGH) -> bool:
    """Tell whether to use single precision for work that can bear this error in the log likelihood."""
    if len(X) < _FEWEST_ROWS:
        return False
    return bool(_EPSILON * np.sum(kernel.diagonal(X) / noise_scale + kernel.noise) < tolerance * kernel.noise)
