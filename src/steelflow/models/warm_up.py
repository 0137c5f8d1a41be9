"""When a prediction turns from NumPy to compiled loops. Both give the same bits, so only time is at stake."""

import sys

LOADING_SECONDS = 0.45  # of Numba and the compiled code
_lost = 0.0  # seconds that this process has lost to NumPy


def use_compiled(gain: float) -> bool:
    """Tell whether to use compiled code, which would save about `gain` seconds now."""
    global _lost
    _lost += gain
    return _lost > LOADING_SECONDS or "numba" in sys.modules


def expect(gain: float) -> None:
    """Give notice of work that comes in many small calls, so that none of them waits for the turn."""
    if gain > LOADING_SECONDS:
        use_compiled(gain)
