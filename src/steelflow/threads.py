"""Spreading independent pieces of array work over the cores that this process may use."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from threadpoolctl import ThreadpoolController

_FEWEST_PIECES = 3  # that repay the threads
_borrowing = threading.Lock()  # BLAS's limit is process-wide, so only one caller at a time gets threads


def in_threads[Piece, PieceResult](
    work: Callable[[Piece], PieceResult], pieces: Sequence[Piece]
) -> list[PieceResult]:
    """The results in order. It takes over BLAS's threads, so a worker that is limited to one stays so."""
    if len(pieces) < _FEWEST_PIECES:
        return list(map(work, pieces))
    first = work(pieces[0])  # alone, so that caches are built once
    with ExitStack() as held:
        if _borrowing.acquire(blocking=False):
            held.callback(_borrowing.release)
            blas = ThreadpoolController().select(user_api="blas")
            if (count := min((library["num_threads"] for library in blas.info()), default=1)) > 1:
                held.enter_context(blas.limit(limits=1))
                return [first, *held.enter_context(ThreadPoolExecutor(count)).map(work, pieces[1:])]
        return [first, *map(work, pieces[1:])]
